"""Real compositors and programs that draw, with their own logs as the judge."""
import bisect
import csv

import pytest

from support.analysis import run
from support.device_trace import read

pytestmark = pytest.mark.device
MS = 10**6
PAGE = ("data:text/html,<style>@keyframes a{to{margin-left:300px}}</style>"
        "<p style='animation:a 2s infinite'>ringtap")
CHROMIUM = ("chromium --no-sandbox --no-first-run --disable-gpu --ozone-platform=wayland "
            f'--user-data-dir=/tmp/chromium --window-size=480,360 "--app={PAGE}"')
VIDEO = "mpv --no-config --really-quiet av://lavfi:testsrc=size=160x120:rate=24"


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
@pytest.mark.parametrize("display, command", [
    ("weston", "weston-simple-shm"), ("weston", "weston-simple-egl"),
    ("weston", "es2gears_wayland"), ("weston", "vkcube-wayland --width 200 --height 200"),
    ("weston", f"{VIDEO} --vo=wlshm"), ("weston", CHROMIUM), ("sway", "weston-simple-shm")],
    ids=lambda text: text.split()[0])
def test_wayland_programs_draw(desktop, display, command):
    getattr(desktop, f"start_{display}")()
    desktop.run("ringtap start --name a -s vblank")
    client = desktop.start_client(command, protocol=True)
    client.until_logged(r"wl_surface@[0-9]+\.attach", 30)
    desktop.run("ringtap fetch a -o drawn.dat; ringtap release a")
    assert len(client.commits_ns()) >= 29
    assert len(read(desktop, "drawn.dat").named("drm_vblank_event_delivered")) >= 10


@pytest.mark.long
@pytest.mark.parametrize("command", [
    "glxgears", "es2gears_x11", "vkcube --width 200 --height 200", f"{VIDEO} --vo=x11"],
    ids=lambda text: text.split()[0])
def test_x11_programs_change_the_screen(desktop, command):
    desktop.start_xorg()
    client = desktop.start_client(command)
    client.until("xwd -root -silent | cksum >>screens; (($(sort -u screens | wc -l) > 5))")
    desktop.run("rm screens")
