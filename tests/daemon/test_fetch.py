"""What Fetch delivers, as trace-cmd reads it."""
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.daemon import Caller, CallError, marker_numbers, report_text, wait_for
from support.paths import scaled

KIB, MIB = 1 << 10, 1 << 20


def record_markers(daemon, count, per_second=None, **options):
    name = daemon.start(sets=["markers"], **options)["name"]
    assert daemon.write_markers(name, count, per_second).wait() == 0
    return name


def test_default_capture_opens_in_trace_cmd_and_is_small(daemon, tmp_path):
    started = daemon.start()
    assert {"sched:sched_switch", "sched:sched_waking"} <= set(started["enabled"])
    daemon.mark(started["name"], "hello")
    report = daemon.fetch(started["name"], tmp_path / "all.dat")
    text = report_text(tmp_path / "all.dat")
    assert "sched_switch:" in text and re.search(r"ringtapd-\d+ .*: hello$", text, re.M)
    assert report["lost"] == 0
    assert daemon.fetch(started["name"], tmp_path / "none.dat", last_ms=1)["size"] < 200_000


def test_a_million_markers_arrive_once_and_in_order_while_fetches_run(daemon, tmp_path):
    count = 1_000_000
    name = daemon.start(sets=["markers"], cpu_buffer_bytes=48 * MIB)["name"]
    writer = daemon.write_markers(name, count)

    def keep_fetching(index):
        with Caller(daemon.bus.address) as caller:
            caller.fetch(name, tmp_path / f"{index}.dat")
            while writer.poll() is None:
                caller.fetch(name, tmp_path / "later.dat", last_ms=50, compression="zstd")

    with ThreadPoolExecutor() as pool:
        list(pool.map(keep_fetching, range(2)))
    status = daemon.stop(name)
    report = daemon.fetch(name, tmp_path / "all.dat")
    assert marker_numbers(tmp_path / "all.dat") == list(range(count))
    assert (status["events"], status["lost"], status["evicted"]) == (count, 0, 0)
    assert (report["events"], report["lost"], report["evicted"]) == (count, 0, 0)
    for index in range(2):
        early = marker_numbers(tmp_path / f"{index}.dat")
        assert early == list(range(len(early)))


@pytest.mark.parametrize("buffer, cpu_buffer", [(16 * KIB, 16 * MIB), (64 * MIB, 8 * KIB),
                                                (16 * KIB, 8 * KIB)])
def test_with_tiny_buffers_every_marker_is_accounted_for(daemon, tmp_path, buffer, cpu_buffer):
    count = scaled(200_000, 1_000_000)
    name = record_markers(daemon, count, buffer_bytes=buffer, cpu_buffer_bytes=cpu_buffer)
    status = daemon.stop(name)
    report = daemon.fetch(name, tmp_path / "trace.dat")
    kept = marker_numbers(tmp_path / "trace.dat")
    assert kept == sorted(set(kept)) and kept[-1] == count - 1
    assert len(kept) == report["events"] < count
    assert len(kept) + report["lost"] + report["evicted"] == count
    assert all(status[key] == report[key] for key in ("events", "lost", "evicted"))
    assert status["held_bytes"] <= buffer
    marked = re.findall(r"\[(\d+) EVENTS DROPPED\]", report_text(tmp_path / "trace.dat"))
    assert sum(map(int, marked)) <= report["lost"] and bool(marked) == bool(report["lost"])


def test_last_ms_keeps_the_newest(daemon, tmp_path):
    name = record_markers(daemon, 1000, 2000)
    daemon.stop(name)
    whole = daemon.fetch(name, tmp_path / "all.dat")
    text = report_text(tmp_path / "all.dat", "-t")
    times = [int(s + ns) for s, ns in re.findall(r" (\d+)\.(\d{9}): print:.* n=\d+$", text, re.M)]
    last_ms = (whole["end_ns"] - times[500]) // 10**6
    part = daemon.fetch(name, tmp_path / "part.dat", last_ms=last_ms)
    assert (part["end_ns"], part["start_ns"]) == (whole["end_ns"], part["end_ns"] - last_ms * 10**6)
    assert marker_numbers(tmp_path / "part.dat") == [
        number for number, ts in enumerate(times) if ts >= part["start_ns"]]
    assert daemon.fetch(name, tmp_path / "more.dat", last_ms=2**64 - 1) == whole


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_max_bytes_counts_what_is_delivered_and_keeps_the_newest(daemon, tmp_path, compression):
    count, budget = 100_000, 200 * KIB
    name = record_markers(daemon, count, cpu_buffer_bytes=16 * MIB)
    daemon.stop(name)
    path = tmp_path / "trace"
    report = daemon.fetch(name, path, max_bytes=budget, compression=compression)
    assert 0.8 * budget < path.stat().st_size <= budget
    assert ("size" in report) == (compression == "none")
    if compression == "zstd":
        path.write_bytes(subprocess.check_output(["zstd", "-dc", path]))
    assert path.stat().st_size == report["raw_size"]
    assert marker_numbers(path) == list(range(count - report["events"], count))
    with pytest.raises(CallError, match="InvalidArgument.*even without events"):
        daemon.fetch(name, path, max_bytes=100, compression=compression)


def test_a_fetch_outlives_eviction_and_release(daemon, tmp_path):
    name = record_markers(daemon, 100_000, buffer_bytes=512 * KIB, cpu_buffer_bytes=16 * MIB)
    pipe, report = daemon.open_fetch(name)
    assert report["size"] > 2 * MIB, "or the pipe would hold it all"
    assert daemon.write_markers(name, 400_000).wait() == 0
    assert daemon.stop(name)["evicted"] > 100_000
    daemon.release(name)
    with pipe:
        (tmp_path / "trace.dat").write_bytes(pipe.read())
    assert marker_numbers(tmp_path / "trace.dat") == list(range(report["evicted"], 100_000))


def test_stalled_and_vanished_readers_cost_nothing(start_daemon, tmp_path):
    daemon = start_daemon("--reader-timeout", "400ms")
    name = record_markers(daemon, 100_000, cpu_buffer_bytes=16 * MIB)
    daemon.open_fetch(name)[0].close()
    stalled, report = daemon.open_fetch(name)
    daemon.mark(name, "the daemon still answers")
    wait_for(lambda: "its reader took nothing" in daemon.log.read_text())
    assert "its reader has gone" in daemon.log.read_text()
    with stalled:
        assert len(stalled.read()) < report["size"]
    daemon.end()
    daemon.flags = ()
    daemon.launch()
    daemon.fetch(name, tmp_path / "trace.dat")
    assert marker_numbers(tmp_path / "trace.dat") == list(range(100_000))


@pytest.mark.parametrize("clock, posix", [
    ("mono", time.CLOCK_MONOTONIC), ("mono_raw", time.CLOCK_MONOTONIC_RAW),
    ("boot", time.CLOCK_BOOTTIME), ("tai", time.CLOCK_TAI), ("local", None)])
def test_clocks_and_date(daemon, tmp_path, clock, posix):
    before, wall_before = time.clock_gettime_ns(posix or 1), time.time()
    name = record_markers(daemon, 1, clock=clock, date=True)
    report = daemon.fetch(name, tmp_path / "trace.dat")
    if posix:
        assert before < report["start_ns"] < report["end_ns"] < time.clock_gettime_ns(posix)
    shown = re.search(r"([\d.]+): print:.* n=0$", report_text(tmp_path / "trace.dat", "-t"), re.M)
    assert wall_before - 0.01 < int(shown[1].replace(".", "")) / 1e9 < time.time() + 0.01
