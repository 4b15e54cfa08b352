"""Files that are easy to misread."""
import json

import pytest

from support.analysis import convert, report
from support.paths import trace_file
from support.table import Case, table

MS, SECOND = 1_000_000, 1_000_000_000
WHO = ["pid", "tid", "thread"]


def lines(*events):
    """Each is (comm-tid, tgid, flags, ms, text)."""
    return "".join(f"{thread:>22} ({tgid or '-----':>5}) [000] {flags} {100 + ms / 1000:.6f}: "
                   f"{text}\n" for thread, tgid, flags, ms, text in events)


def markers(*events):
    return lines(*((thread, tgid, "....", ms, f"tracing_mark_write: {text}")
                   for thread, tgid, ms, text in events))


test_pages = table({
    "systrace.py's own events are on another clock": Case(
        "cases/systrace-host-clock.html", "info {}", ["events", "start_ns", "end_ns"],
        [(13, 100 * SECOND, 100_083_833_000)]),
    "a real page lasts under a second": Case(
        "public/android-surfaceflinger.html.zst", "info {}",
        ["events", "start_ns", "end_ns", "counts.sched_switch"],
        [(2506, 538_064_659_000, 538_802_729_000, 715)]),
    "the process list names threads": Case(
        "cases/systrace-process-dump.html", "query {} android:frame", WHO,
        [(100, 120, "RenderThread")] * 4),
    "so does that of JSON": Case(
        json.dumps({"androidProcessDump": "PROCESS DUMP\nUSER PID TID CMD\nroot 5 7 Binder 2\n",
                    "systemTraceEvents": markers(("<...>-7", 0, 0, "hello"))}) + "\n",
        "query {} android:", WHO, [(5, 7, "Binder 2")]),
})

test_chrome = table({
    "an array need not be closed": Case(
        '[{"ph":"X","cat":"c","name":"a","pid":1,"tid":2,"ts":5,"dur":7},\n', "query {} c:",
        ["tid", "ts_ns", "dur_ns"], [(2, 5000, 7000)]),
    "parent_ts aligns it with the kernel": Case(
        "cases/chrome-system-clock-sync.json", "query {} gfx:draw", ["ts_ns"], [(100_010 * MS,)]),
    "two processes have one tid": Case(
        "cases/chrome-same-tid.json", "query {} c:", WHO, [(10, 1, "alpha"), (20, 1, "beta")]),
    "a tid is negative": Case(
        "cases/chrome-negative-tid.json", "query {} c:", ["tid", "dur_ns"],
        [(-1, 100_000), (3, 750_000)]),
})

test_text = table({
    "PREEMPT_RT has seven flags": Case(
        "cases/rt-flags-waker.txt", "query {} state:sleeping --to +1ms",
        ["args.interrupt", "args.waker"], [(True, None)]),
    "ticks give no rate": Case(
        "cases/tsc.txt", "frames {} --slice frame --min-fps 1", ["frames", "fps"], [(0, None)],
        status=4, says="its clock counts ticks"),
    "function_graph is named": Case("cases/funcgraph.txt", "query {}", status=1,
                                    says="function_graph"),
    "a backtick is no digit": Case(
        lines(("a-1", 0, "....", 0, "cpu_frequency: state=100`0 cpu_id=0")),
        "query {} frequency:", ["args.khz"], [(100,)]),
})

test_markers = table({
    "two programs call themselves pid 2": Case(
        "cases/pid-namespace-notgid.txt", "frames {} --slice frame",
        ["pid", "fps", "others.0.pid", "others.0.fps"], [(5001, 60, 6001, 60)]),
    "their asynchronous slices stay apart": Case(
        markers(("a-5001", 5001, 0, "S|2|load|1"), ("b-6001", 6001, 1, "S|2|load|1"),
                ("b-6001", 6001, 2, "F|2|load|1"), ("a-5001", 5001, 5, "F|2|load|1")),
        "query {} android:", ["pid", "dur_ns"], [(5001, 5 * MS), (6001, 1 * MS)]),
    "and so do their counters": Case(
        markers(("a-5001", 5001, 0, "C|2|n|1"), ("b-6001", 6001, 1, "C|2|n|7")),
        "query {} counter:", ["pid", "args.value"], [(5001, 1), (6001, 7)]),
    "an interrupt's marker belongs to no thread": Case(
        "cases/marker-in-irq.txt", "frames {} --slice panel_done", ["frames", "others"],
        [(30, [])]),
    "nor does it end the slice of the thread that it interrupts": Case(
        markers(("a-7", 7, 0, "B|7|work")) +
        lines(("a-7", 7, "d.h1", 1, "tracing_mark_write: E|7")) + markers(("a-7", 7, 3, "E|7")),
        "query {} android:", ["name", "dur_ns"], [("work", 3 * MS)]),
})

test_gpu = table({
    "rings are named by their addresses": Case(
        "cases/sched-only-5.15.dat.zst", "query {} gpu:", ["name", "dur_ns"],
        [("ffff888100001000", 7_980_000), ("ffff888100002000", 5_980_000)]),
})


@pytest.mark.parametrize("ending", ["txt", "json"])
def test_chrome_is_aligned_once(ending, tmp_path):
    copy = trace_file("cases/chrome-system-clock-sync.json")
    for n in range(2):
        copy = convert(copy, tmp_path / f"{n}.{ending}")
        assert [row["ts_ns"] for row in report("query", copy, ":draw")] == [100_010 * MS]


def test_the_daemons_rows_are_counted_apart():
    info = report("info", trace_file("desktop/stock-samples.dat.zst"))
    own = ("coverage", "task", "clock_snapshot", "meminfo", "vmstat", "cpu_times", "forks")
    assert info["added_events"] == sum(info["counts"].get(name, 0) for name in own) > 0
    assert info["events"] + info["added_events"] == sum(info["counts"].values())
