"""Telling a ring that wrapped, or filled, from a CPU that was quiet."""
import pytest

from support.analysis import convert, report
from support.paths import trace_file
from support.table import Case, table
from support.tracedat import TraceBuilder

MS, BASE = 1_000_000, 100_000_000_000
COVERAGE = ["covered_start_ns", "covered_end_ns", "gaps"]


def busy(*cpus, wakeups=()):
    """Each CPU switches at those milliseconds. CPU 0 sends the wake-ups to CPU 1."""
    trace = TraceBuilder(cpus=len(cpus))
    for cpu, times in enumerate(cpus):
        for n, ms in enumerate(times):
            trace.switch(BASE + ms * MS, cpu, *((10 + cpu, 0) if n % 2 else (0, 10 + cpu)))
    for ms in wakeups:
        trace.wake(BASE + ms * MS, 0, 10, 11, target_cpu=1, event="sched_wakeup")
    return trace


def covers(trace, start_ms, end_ms, gaps=0):
    return Case(trace, "info {}", COVERAGE, [(BASE + start_ms * MS, BASE + end_ms * MS, gaps)])


test_coverage = table({
    "rings of one size wrapped": covers(busy(range(0, 2001, 4), range(1500, 2001)), 1500, 2000),
    "rings of one size filled": covers(busy(range(0, 2001, 4), range(501)), 0, 500, gaps=1),
    "wake-ups went unanswered": covers(
        busy(range(2001), range(1800, 2001), wakeups=(100, 200, 300)), 1800, 2000),
    "a CPU was quiet at first": covers(busy(range(2001), range(1800, 2001)), 0, 2000),
    "a CPU was quiet at last": covers(busy(range(2001), range(200)), 0, 2000),
    "a CPU was nearly silent": covers(busy(range(2001), (1900, 1901)), 0, 2000),
    "the work moved": covers(busy(range(1000), range(1000, 2000)), 0, 1999),
})


@pytest.mark.parametrize("ending", ["", ".dat", ".txt", ".json"])
def test_a_real_wrap_that_the_statistics_hide(ending, tmp_path):
    path = trace_file("public/amdgpu-steamvr.zip")
    path = convert(path, tmp_path / f"copy{ending}") if ending else path
    assert report("info", path)["covered_start_ns"] // 1000 == 630660_288800
    series = report("frames", path, "--slice", "[Compositor] End Present")
    assert (series["frames"], round(series["fps"], 1), series["late"]) == (213, 89.5, [])


@pytest.mark.parametrize("name", ["public/android-2012.html.zst", "public/arm32-thermal.dat.zst",
                                  "recorded/v4l2-7.2-v7-zstd.dat", "recorded/trace-6.1-tgid.txt"])
def test_whole_traces_are_not_shortened(name):
    info = report("info", trace_file(name))
    assert [info[key] for key in COVERAGE] == [info["start_ns"], info["end_ns"], 0]
