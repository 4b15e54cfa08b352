"""Real compositors and programs that draw, with their own logs as the judge."""
import bisect
import csv

import pytest

from support.analysis import run

pytestmark = pytest.mark.device
MS = 10**6


def test_flips_agree_with_a_clients_own_log(desktop, tmp_path):
    desktop.start_weston()
    desktop.run("ringtap start --name a")
    client = desktop.start_client("weston-presentation-shm -f", protocol=True)
    client.until_logged("p2p", 120)
    client.stop()
    desktop.run("ringtap stop a; ringtap fetch a -o weston.dat; ringtap release a")
    path = desktop.get("weston.dat", tmp_path / "weston.dat")

    rows = list(csv.DictReader(run("frames", path, "--csv").stdout.splitlines()))
    flips = sorted({int(row["ts_ns"]) + later for row in rows if row["kind"] == "displayed"
                    for later in (0, int(row["dur_ns"]))})
    presented = client.presented_ns()
    assert len(presented) >= 120
    matched = [flips[bisect.bisect(flips, ns - MS)] for ns in presented]
    assert max(abs(ours - theirs) for ours, theirs in zip(matched, presented)) < MS
    for earlier, later, logged in zip(matched, matched[1:], client.presentations()[1:]):
        assert abs(later - earlier - logged.interval_ns) < MS


def test_keys_reach_a_terminal(desktop):
    desktop.start_weston()
    terminal = desktop.start_client("weston-terminal --shell=/bin/sh", protocol=True)
    terminal.until_logged(r"wl_keyboard@[0-9]+\.enter")
    desktop.press("touch typed\n")
    terminal.until("[[ -e typed ]]")
