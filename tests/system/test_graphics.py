"""Real vblanks, fences, scheduling and markers, from the kernel to a file that trace-cmd reads."""
import shlex
import subprocess

import pytest

from support import demo
from support.device_trace import TRACING, Trace, read, top_level_settings
from support.paths import BUILD

pytestmark = pytest.mark.device
FRAMES = 30


def check_flips(trace, shown):
    """`shown` is what `flip` printed: the vblank of each frame, as the driver told it."""
    shown = [int(line) for line in shown.split()]
    assert len(shown) == FRAMES
    assert trace.lost() == 0

    delivered = [int(event["seq"]) for event in trace.named("drm_vblank_event_delivered")]
    assert set(shown) <= set(delivered)
    vblanks = trace.named("drm_vblank_event")
    assert len(vblanks) >= FRAMES
    assert all(abs(int(event["time"]) - event.ts_ns) < 10**9 for event in vblanks)

    begins = [event for event in trace.named("print") if event.text.endswith("|frame")]
    assert [event.comm for event in begins] == ["flip"] * FRAMES
    pid = begins[0].pid
    assert [text for text in trace.markers() if text.startswith("C|")] == [
        f"C|{pid}|number|{frame}" for frame in range(FRAMES)]

    signalled = [event for event in trace.named("dma_fence_signaled") if event["driver"] == "vgem"]
    assert [event.pid for event in signalled] == [pid] * FRAMES
    assert sum(event["prev_pid"] == str(pid) for event in trace.named("sched_switch")) >= FRAMES
    assert sum(event["pid"] == str(pid) for event in trace.named("sched_waking")) >= FRAMES


def test_locally(new):
    shown = new.out(f"ringtap record -o flips.dat -- flip {FRAMES}")
    check_flips(read(new, "flips.dat"), shown)


def test_through_sshd(new, tmp_path):
    done = subprocess.run(
        [BUILD / "ringtap", "--ssh", "device", "--ssh-command", shlex.join(new.ssh_command()),
         "record", "-o", tmp_path / "flips.dat", "--", "sh", "-c", f"flip {FRAMES} >/tmp/shown"],
        capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    check_flips(Trace(tmp_path / "flips.dat"), new.out("cat shown"))


def test_a_pid_filter_narrows_only_scheduling(new):
    other = new.start("while :; do sleep 0.01; done")
    shown = new.out(f"ringtap record --follow -o flips.dat -- flip {FRAMES}")
    other.stop()
    trace = read(new, "flips.dat")
    check_flips(trace, shown)

    pid = str(trace.named("dma_fence_signaled")[-1].pid)
    assert {pid} == set.intersection(
        *({event["prev_pid"], event["next_pid"]} for event in trace.named("sched_switch")))


def test_beside_trace_cmd(new):
    """trace-cmd has the top-level buffer, as by default, and we run inside its recording."""
    theirs = new.start("""exec trace-cmd record -C mono -e drm:drm_vblank_event -o theirs.dat \
        sh -c 'touch recording; until [ -e recorded ]; do sleep 0.1; done'""")
    try:
        new.until("[[ -e recording ]]")
        before = top_level_settings(new)
        shown = new.out(f"ringtap record -o ours.dat -- flip {FRAMES}")
        assert top_level_settings(new) == before
    finally:
        new.run("touch recorded")
        theirs.wait()
        new.run(f"rm recording recorded; echo local >{TRACING}/trace_clock")

    ours, theirs = read(new, "ours.dat"), read(new, "theirs.dat")
    check_flips(ours, shown)
    assert ours.markers() == theirs.markers()
    pairs = list(zip(ours.named("drm_vblank_event"), theirs.named("drm_vblank_event"), strict=True))
    assert all(a.text == b.text and a.cpu == b.cpu for a, b in pairs)
    # Each buffer reads the clock for itself, and the emulator may be paused between the two.
    assert sorted(abs(a.ts_ns - b.ts_ns) for a, b in pairs)[len(pairs) // 2] < 10**6


def test_the_kgsl_set_records_the_stand_in(each):
    each.run(f"adreno probes >{TRACING}/uprobe_events")
    try:
        done = each.run("ringtap record -s kgsl -o kgsl.dat -- adreno 20")
    finally:
        each.run(f": >{TRACING}/uprobe_events")
    trace = read(each, "kgsl.dat")
    for step in ("queued", "submitted", "retired"):
        jobs = [(event["id"], event["timestamp"])
                for event in trace.named(f"adreno_cmdbatch_{step}")]
        assert jobs == [("7", str(job)) for job in range(1, 21)]
    assert "kgsl:adreno_gpu_fault" in done.stderr


def test_the_demo_ends_with_a_page_and_the_causes(device, tmp_path, capfd):
    demo.record_on(device, tmp_path / "demo.dat")
    demo.explain(tmp_path / "demo.dat")
    said = capfd.readouterr().out
    assert str(tmp_path / "demo.html") in said and "blocked" in said
    assert (tmp_path / "demo.html").read_text().lower().startswith("<!doctype html>")
