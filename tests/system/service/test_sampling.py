"""What sampling needs of the shipped sandbox: other users' maps, kallsyms and counters."""
import pytest

from support.confinement import assert_names_a_running_program

pytestmark = pytest.mark.device


def test_the_confined_daemon_names_a_process_that_was_there_first(service, tmp_path):
    assert_names_a_running_program(service, tmp_path)
