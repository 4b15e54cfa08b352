"""Real compositors and programs that draw, with their own logs as the judge."""
import bisect
import csv
import subprocess

import pytest

from support.analysis import PROGRAM, report, run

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


@pytest.mark.long
def test_compare_tells_a_disturbed_weston_from_a_calm_one(desktop, tmp_path):
    desktop.start_weston()
    desktop.start_client("weston-presentation-shm -f").until_logged("p2p", 60)
    disturb = "while :; do pkill -STOP weston-pres; sleep 0.04; pkill -CONT weston-pres; " \
              "sleep 0.15; done"
    for number in range(3):
        for side in ("before", "again", "after"):
            rival = desktop.start(disturb) if side == "after" else None
            desktop.run("ringtap record -t 8 -o run.dat")
            if rival:
                rival.stop()
                desktop.run("pkill -CONT weston-pres")
            (tmp_path / side).mkdir(exist_ok=True)
            desktop.get("run.dat", tmp_path / side / f"{number}.dat")
    calm = subprocess.run([PROGRAM, "compare", tmp_path / "before", tmp_path / "again"],
                          capture_output=True, text=True)
    print(calm.stdout, run("compare", tmp_path / "before", tmp_path / "after", status=3).stdout)
    assert calm.returncode in (0, 4)
    found = report("compare", tmp_path / "before", tmp_path / "after", status=3)
    assert found["causes"][0]["name"] == "stopped"


@pytest.mark.long
def test_westons_samples_in_pixman_show_their_callers(desktop_daemon, tmp_path):
    desktop_daemon.start_weston()
    desktop_daemon.start_client("weston-presentation-shm -f")
    desktop_daemon.run("ringtap record -s markers --sample=250 -t 8 -o stacks.dat")
    path = desktop_daemon.get("stacks.dat", tmp_path / "stacks.dat")
    stacks = [line.rsplit(" ", 1) for line in
              run("flame", path, "--process", "weston", "--format", "folded").stdout.splitlines()
              if "pixman" in line]
    counts = [sum(int(count) for stack, count in stacks if caller in stack)
              for caller in ("", ";wl_display_run;")]
    # The emulator is slow to open the libraries, so the first samples may not be unwound.
    missed = report("flame", path, "--process", "weston")["not_unwound"]
    assert counts[0] > 20 and counts[1] >= max(0.7 * counts[0], 0.98 * counts[0] - missed)
