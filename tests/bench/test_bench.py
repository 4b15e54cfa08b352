"""The benchmark still runs. No test here depends on a time."""
import os
import re
import subprocess
import sys

import pytest
from support.paths import BUILD, ROOT
from support.peers import peer


def bench(*arguments, **env):
    usual = {"RINGTAP_BUILD": str(BUILD), "RINGTAP_PEERS": str(peer("bin/perfetto").parents[1])}
    return subprocess.run([sys.executable, "-B", ROOT / "tests/bench/run.py", "--quick",
                           "--rounds", "1", *arguments], capture_output=True, text=True,
                          env=os.environ | usual | env)


def verdicts(done):
    assert done.returncode == 0, done.stderr
    return dict(re.findall(r"^\| (.*?) \|.* \| (yes|\*\*no\*\*) \| \d+% \|$", done.stdout, re.M))


def test_scheduler_events_are_held_in_fewer_bytes_than_perfetto_needs(tracefs):
    assert verdicts(bench("pipe"))["Pipe, same events: bytes held"] == "yes"


def test_a_missing_peer_is_named_and_fails_the_run(tracefs, tmp_path):
    done = bench("compile", RINGTAP_PEERS=str(tmp_path))
    assert done.returncode == 1
    assert f"there is no {tmp_path}/bin/traced: set RINGTAP_PEERS" in done.stderr


@pytest.mark.long
@pytest.mark.parametrize("part, targets", [
    ("compile", 5), ("desktop", 5), ("long", 5), ("redaction", 2), ("stacks", 2),
    ("neighbours", 1), ("quiet", 1), ("frames", 3), ("small", 2),
    pytest.param("emulated", 1, marks=pytest.mark.device),
    pytest.param("background", 2, marks=pytest.mark.device)])
def test_each_part_judges_its_targets(tracefs, part, targets):
    # The whole cost has a verdict only on a quiet machine.
    assert len([name for name in verdicts(bench(part)) if "whole cost" not in name]) == targets
