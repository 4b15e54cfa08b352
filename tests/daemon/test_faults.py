"""Crashes, damage, and things that the daemon depends on going wrong."""
import os
import random
import shutil
import subprocess
import time

import pytest
from support.daemon import CallError, Daemon, marker_numbers, wait_for
from support.paths import scaled
from support.stores import forget_kernel_and_memory

KIB, MIB = 1 << 10, 1 << 20


def accounted(daemon, name, path):
    """Returns the markers kept, and how many the trace says there were."""
    report = daemon.fetch(name, path)
    kept = marker_numbers(path)
    assert kept == sorted(set(kept)) and len(kept) == report["events"]
    return kept, len(kept) + report["lost"] + report["evicted"]


@pytest.mark.parametrize("mode, cpu_buffer", [("ring", 16 * MIB), ("stream", 32 * KIB)])
def test_after_sigkill_every_marker_is_there_or_counted(daemon, tmp_path, mode, cpu_buffer):
    count, chance = scaled(150_000, 1_500_000), random.Random(3)
    daemon.start(name="c", sets=["markers"], mode=mode, cpu_buffer_bytes=cpu_buffer)
    writer = daemon.write_markers("c", count, 100_000)
    while writer.poll() is None:
        time.sleep(chance.uniform(0, 0.1))
        daemon.kill()
        daemon.launch()
    kept, total = accounted(daemon, "c", tmp_path / "trace.dat")
    assert total == count and (len(kept) == count or cpu_buffer < MIB)


def test_a_deadline_that_passes_during_an_outage_holds(daemon):
    daemon.start(name="c", sets=["markers"], duration_ms=500)
    daemon.kill()
    time.sleep(0.5)
    daemon.launch()
    assert daemon.next_signal("Stopped") == ("c", "duration")
    assert daemon.captures()["c"]["held_ms"] == 500


def test_a_torn_last_chunk_costs_only_itself(daemon, tmp_path):
    count = 100_000
    daemon.start(name="c", sets=["markers"], cpu_buffer_bytes=16 * MIB)
    daemon.write_markers("c", count).wait()
    daemon.fetch("c", tmp_path / "trace.dat")
    daemon.kill()
    stream = max(daemon.folder("c").glob("main*"), key=os.path.getsize)
    os.truncate(stream, stream.stat().st_size - 10)
    daemon.launch()
    kept, total = accounted(daemon, "c", tmp_path / "trace.dat")
    assert total == count and count - 256 * KIB // 24 <= len(kept) < count


def test_a_stream_is_read_after_a_power_cut(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"], mode="stream")
    daemon.write_markers("c", 1000).wait()
    daemon.fetch("c", tmp_path / "trace.dat")
    daemon.kill()
    instance = daemon.instance("c")
    forget_kernel_and_memory(daemon, ["c"])
    daemon.launch()
    assert daemon.captures()["c"]["reason"] == "interrupted"
    assert accounted(daemon, "c", tmp_path / "trace.dat") == (list(range(1000)), 1000)
    assert not list(instance.parent.glob(instance.name + "*"))


def test_other_peoples_instances_are_left_alone(daemon, tracefs):
    other = tracefs / "instances" / f"ringtap-c-{os.getpid():08x}"
    other.mkdir()
    try:
        daemon.start(name="c", sets=["markers"], mode="stream")
        daemon.kill()
        (daemon.folder("c") / "manifest").write_text("")
        daemon.launch()
        daemon.release("c")
    finally:
        other.rmdir()


def test_captures_go_on_while_the_bus_restarts(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"])
    daemon.start(name="tied", sets=["markers"], stop_with_caller=True)
    daemon.bus.stop()
    daemon.write_markers("c", 1000).wait()
    daemon.bus.start()
    daemon.reconnect()
    wait_for(daemon.has_name)
    assert accounted(daemon, "c", tmp_path / "trace.dat") == (list(range(1000)), 1000)
    assert daemon.captures()["tied"]["reason"] == "caller gone"


@pytest.fixture
def small_disk(tracefs, bus, tmp_path):
    """A daemon whose files are on a tmpfs, and a function that leaves it so many bytes."""
    state = tmp_path / "state"
    state.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8M", "small", state], check=True)

    def leave(free_bytes):
        with open(state / "ballast", "wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(state).free - free_bytes)

    daemon = Daemon(bus, state)
    yield daemon, leave
    daemon.close()
    subprocess.run(["umount", state], check=True)


def test_a_full_disk_stops_a_stream_and_keeps_it(small_disk, tmp_path):
    daemon, leave = small_disk
    daemon.start(name="c", sets=["markers"], mode="stream", cpu_buffer_bytes=16 * MIB)
    leave(64 * KIB)
    # On several CPUs, the markers that fit need not be the first.
    daemon.write_markers("c", 200_000, cpu=min(os.sched_getaffinity(0))).wait()
    assert daemon.next_signal("Stopped") == ("c", "disk full")
    kept, total = accounted(daemon, "c", tmp_path / "trace.dat")
    assert kept[:1000] == list(range(1000)) and total > len(kept)
    leave(0)
    with pytest.raises(CallError, match="Failed.*No space left"):
        daemon.start(name="more")
    assert list(daemon.captures()) == ["c"]


def test_a_ring_on_a_full_disk_makes_do_and_a_failed_save_says_why(small_disk, tmp_path):
    daemon, leave = small_disk
    daemon.start(name="c", sets=["markers"], cpu_buffer_bytes=16 * MIB, after_ms=0)
    leave(192 * KIB)
    daemon.write_markers("c", 300_000).wait()
    kept, total = accounted(daemon, "c", tmp_path / "trace.dat")
    assert total == 300_000 > len(kept) and kept[-1] == 299_999
    leave(0)
    daemon.trigger("c", "no room")
    assert "No space left" in wait_for(lambda: daemon.captures()["c"]["save_error"])
    assert not list(daemon.state_dir.glob("lib/captures/*"))


def test_no_tracefs(start_daemon, tmp_path):
    daemon = start_daemon("--tracefs", tmp_path)
    for call in (daemon.start, daemon.sets):
        with pytest.raises(CallError, match="Unavailable.*mount -t tracefs"):
            call()


def test_no_permission_for_tracefs(start_daemon):
    read_only = 'mount -o remount,bind,ro /sys/kernel/tracing && exec "$@"'
    daemon = start_daemon(prefix=["unshare", "-m", "sh", "-c", read_only, "-"])
    with pytest.raises(CallError, match="Denied.*no permission.*tracefs writable"):
        daemon.start()
    assert not list(daemon.state_dir.glob("*/captures/*"))


def capture_save_and_fetch(daemon, path):
    """A step may fail, saying why. What was delivered must add up."""
    try:
        daemon.start(name="c", sets=["markers"], after_ms=0, cpu_buffer_bytes=2 * MIB)
    except CallError as error:
        assert "No space left" in error.text and daemon.captures() == {}
        assert not list(daemon.state_dir.glob("*/captures/*"))
        return
    daemon.write_markers("c", 20_000).wait()
    daemon.trigger("c", "save")
    wait_for(lambda: len(daemon.captures()) == 2 or daemon.captures()["c"]["save_error"])
    daemon.stop("c")
    names = list(daemon.captures())
    assert sorted(names) == sorted(each.name for each in daemon.state_dir.glob("*/captures/*"))
    for name in names:
        assert accounted(daemon, name, path)[1] == 20_000


@pytest.mark.parametrize("call", ["pwrite64", "pwritev", "fallocate", "sendfile", "fdatasync",
                                  "fsync", "renameat"])
def test_each_write_fails_in_turn(tracefs, bus, tmp_path, call):
    """strace counts each thread's calls apart, so a save's and a fetch's writes fail too."""
    turns = scaled(random.Random(call).sample(range(1, 4), 1) + [9], range(1, 1000))
    for turn in turns:
        log = tmp_path / f"{turn}.strace"
        daemon = Daemon(bus, tmp_path / str(turn), prefix=[
            "strace", "-D", "-f", "--seccomp-bpf", "-o", log, "-e", f"trace={call}",
            "-e", f"inject={call}:error=ENOSPC:syscall=getpid:when={turn}"])
        try:
            capture_save_and_fetch(daemon, tmp_path / "trace.dat")
        finally:
            daemon.close()
        if "INJECTED" not in log.read_text():
            assert turn > 1, f"the daemon never calls {call}"
            break


def test_a_hit_is_saved_after_a_crash_and_options_come_back_exactly(daemon):
    daemon.start(name="c", sets=["markers"], triggers=["marker: "], after_ms=3600_000)
    daemon.mark("c", "with a blank")
    daemon.kill()
    daemon.launch()
    daemon.stop("c")
    assert daemon.next_signal("Saved")[2] == "marker: with a blank"
    daemon.end()
    daemon.launch()
    assert len(daemon.captures()) == 2 and not daemon.captures()["c"]["saving"]
