"""The set `apps`: each unmodified program has its frames, at the times of its own log."""
import bisect
import csv
import json

import pytest

from support.analysis import report, run
from support.desktop import CHROMIUM, VIDEO
from support.device_trace import TRACING

pytestmark = pytest.mark.device
MS = 10**6
OWN_LIBRARY = "/home/player/game/libEGL.so.1"


def probes(device):
    return device.out(f"cat {TRACING}/uprobe_events").splitlines()


def finish(device, tmp_path):
    device.run("ringtap stop a; ringtap fetch a -o apps.dat; ringtap release a")
    assert probes(device) == []
    return device.get("apps.dat", tmp_path / "apps.dat")


def frame_times(path, pid):
    rows = csv.DictReader(run("frames", path, "--pid", pid, "--csv").stdout.splitlines())
    return sorted({int(row["ts_ns"]) + later for row in rows for later in (0, int(row["dur_ns"]))})


def test_frames_match_a_clients_own_log(desktop_daemon, tmp_path):
    device = desktop_daemon
    device.start_weston()
    device.run("ringtap start --name a")
    client = device.start_client("weston-simple-shm", protocol=True)
    client.until_logged(r"wl_surface@[0-9]+\.attach", 100)
    client.stop()
    ours = frame_times(finish(device, tmp_path), client.pid)

    # Its first commit has no buffer. Its log counts from there, and is written within the call.
    logged = client.commits_ns()[1:]
    assert len(ours) - len(logged) in (0, 1)
    offsets = sorted(frame - line for frame, line in zip(ours, logged))
    usual = offsets[len(offsets) // 2]
    assert sum(abs(offset - usual) > MS for offset in offsets) <= len(offsets) // 20


@pytest.mark.long
def test_a_slow_program_beside_a_quick_one_fails_the_gate(desktop_daemon, tmp_path):
    device = desktop_daemon
    device.start_weston()
    device.start_client("weston-simple-shm")
    slow = device.start_client("weston-presentation-shm -f -d 60")
    slow.until_logged("p2p", 3)
    device.run("ringtap start --name a; sleep 3")
    path = finish(device, tmp_path)
    found = report("frames", path, "--min-fps", 15, status=3)
    assert (found["pid"], found["inferred"]) == (slow.pid, False) and found["fps"] < 15
    assert report("frames", path, "--min-fps", 15, "--app", "weston-simple-*")["fps"] > 15


@pytest.mark.parametrize("library", [OWN_LIBRARY, ""], ids=["own library", "linked in"])
def test_a_program_that_brings_its_own_code(each, tmp_path, library):
    each.run(f"""install -d -m 700 -o daemon /home/player
        install -D /usr/local/bin/libEGL.so.1 {OWN_LIBRARY}
        ringtap start --name a -s apps,sched""")
    job = each.start(f"exec setpriv --reuid=daemon presenter 120 50 {library}")
    calls = [tuple(map(int, line.split())) for line in job.wait().stdout.splitlines()]
    path = finish(each, tmp_path)
    each.run("rm -r /home/player")
    ours = frame_times(path, job.pid)
    assert 60 < len(ours) and ours[-1] > calls[-1][0]
    for frame in ours:
        before, after = calls[bisect.bisect(calls, (frame, 0)) - 1]
        assert before <= frame <= after
    assert "loaded libraries of its own" in run("info", path).stdout


def test_probes_outlive_a_crash_only_with_their_capture(desktop_daemon, tmp_path):
    device = desktop_daemon
    device.start_weston()
    client = device.start_client("weston-presentation-shm -f")
    device.run("ringtap start --name a")
    before = probes(device)
    device.daemon.send_signal(9)
    device.daemon.wait(check=False)
    device.daemon = device.start_daemon()
    assert sorted(probes(device)) == sorted(before) != []
    client.until_logged("p2p", len(client.presentations()) + 30)
    assert json.loads(device.out("ringtap status a --json"))[0]["state"] == "running"
    assert len(frame_times(finish(device, tmp_path), client.pid)) >= 30


@pytest.mark.long
@pytest.mark.parametrize("display, command, source", [
    ("weston", "weston-simple-egl", "egl_swap"),
    ("weston", "vkcube-wayland --width 200 --height 200", "wayland_commit"),
    ("weston", f"{VIDEO} --vo=wlshm", "wayland_commit"),
    ("sway", "weston-presentation-shm -f", "wayland_commit"),
    ("xorg", "glxgears", "glx_swap"),
    ("xorg", "es2gears_x11", "egl_swap"),
    ("xorg", "vkcube --width 200 --height 200", "x11_put_image"),
    ("xorg", f"{VIDEO} --vo=x11", "x11_put_image")], ids=lambda text: text.split()[0])
def test_each_interface(desktop_daemon, tmp_path, display, command, source):
    """vkcube takes vkQueuePresentKHR from the driver, so it shows at the lower level."""
    device = desktop_daemon
    getattr(device, f"start_{display}")()
    device.run("ringtap start --name a")
    client = device.start_client(command)
    device.until(f"""sleep 2; ringtap fetch a -o now.txt.dat
        (($(trace-cmd report -N now.txt.dat | grep -c ' {source}') > 40))""", timeout=240)
    found = report("frames", finish(device, tmp_path))
    ours = [series for series in [found, *found["others"]] if series["source"] == source]
    assert max(series["frames"] for series in ours) >= 30
    assert [series["pid"] for series in ours] == [client.pid]


@pytest.mark.long
def test_chromium_has_no_probe_and_shows_through_its_display(desktop_daemon, tmp_path):
    """Its libwayland is linked in, and has no symbols."""
    device = desktop_daemon
    device.start_weston()
    client = device.start_client(CHROMIUM, protocol=True)
    client.until(f"sleep 3; (($(grep -c '[.]presented(' {client.log_path}) > 30))")
    device.run("ringtap start --name a; sleep 15")
    path = finish(device, tmp_path)
    rows = csv.DictReader(run("frames", path, "--csv").stdout.splitlines())
    flips = [int(row["ts_ns"]) for row in rows]
    shown = [ns for ns in client.presented_ns() if flips[0] <= ns <= flips[-1]]
    assert len(shown) >= 10
    assert sum(min(abs(ns - flip) for flip in flips) < 8 * MS for ns in shown) >= 0.9 * len(shown)
    assert "wayland_commit" not in report("info", path)["counts"]
