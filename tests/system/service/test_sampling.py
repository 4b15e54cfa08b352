"""What sampling needs of the shipped sandbox: other users' maps, kallsyms and counters."""
import re

import pytest

from support.analysis import report, run

pytestmark = pytest.mark.device


def test_the_confined_daemon_names_a_process_that_was_there_first(service, tmp_path):
    """Its program is in a home folder, which the daemon cannot see."""
    service.run("cp /usr/local/bin/split /home/ann/game")
    game = service.start("exec setpriv --reuid=ann --regid=ann --init-groups /home/ann/game 600000")
    try:
        service.run("""trap 'sysctl kernel.perf_event_paranoid=3' EXIT
            sysctl kernel.perf_event_paranoid=2
            ringtap record -s markers --sample=199 --counter page-faults -t 1 -o game.dat""")
    finally:
        game.stop()
        service.run("rm /home/ann/game")
    path = service.get("game.dat", tmp_path / "game.dat")
    folded = run("flame", path, "--format", "folded").stdout
    assert re.search(r"^game;.*main;split_work;hot_three_quarters \d+$", folded, re.M)
    assert ";do_syscall_64;" in folded
    assert report("info", path)["counts"]["perf_counter"] > 2
