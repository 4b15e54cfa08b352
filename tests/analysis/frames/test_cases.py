"""Frames of inputs that follow real drivers and programs, and of real traces."""
import pytest

from support.analysis import report, run
from support.paths import trace_file
from support.table import Case, table


def figures(name, *flags):
    """Of each series: whose it is, its rate, and how many frames were late."""
    found = report("frames", trace_file(name), *flags)
    return [(series.get("name", "display"), series["fps"] and round(series["fps"]),
             len(series["late"])) for series in [found, *found["others"]]]


@pytest.mark.parametrize("name, expected", [
    ("xorg-sequence.dat.zst", [(57, 5)]),
    ("two-cards.dat.zst", [(57, 5), (144, 0)]),
    ("intel-early-commit.dat.zst", [(60, 0)]),
    ("intel-mixed.dat.zst", [(60, 0)]),
    ("intel-pipe-order.dat.zst", [(60, 0), (60, 0)]),
    ("amdgpu-slow-worker.dat.zst", [(60, 0)]),
    ("dpu-4.19.dat.zst", [(60, 0)]),
    ("cursor-blink.txt", [(60, 0)])])
def test_displays(name, expected):
    assert figures(f"cases/{name}") == [("display", *each) for each in expected]


def test_a_vblanks_own_time_is_used():
    rows = run("frames", trace_file("cases/precise-vblank.txt"), "--csv").stdout.splitlines()[1:]
    assert {round(int(row.split(",")[2]), -3) for row in rows} == {16_667_000}


def test_windows_of_one_refresh_are_one_frame():
    assert [each[1:] for each in figures("cases/three-windows.txt", "--slice=DrawFrame")] == [
        (60, 0)]


GATE = ["verdict"]
test_gate = table({
    "a frame that stays open": Case("cases/freeze-inside-frame.txt",
                                    "frames {} --slice frame --max-late 0", GATE, [("fail",)],
                                    status=3),
    "a stopped client": Case("desktop/client-stopped-2s.dat.zst", "frames {} --max-late 1000",
                             GATE, [("fail",)], status=3),
    "the same, with --idle": Case("desktop/client-stopped-2s.dat.zst",
                                  "frames {} --max-late 1000 --idle 1s", GATE, [("pass",)]),
    "a freeze that the trace's end cuts": Case("desktop/client-stopped-2s.dat.zst",
                                               "frames {} --max-late 1000 --to +2.5s", GATE,
                                               [("fail",)], status=3),
    "a slow window beside a quick one": Case("desktop/slow-client-beside-another.dat.zst",
                                             "frames {} --min-fps 50", ["verdict", "pid"],
                                             [("fail", 1033)], status=3),
    "the quick one by name": Case("desktop/slow-client-beside-another.dat.zst",
                                  "frames {} --min-fps 50 --app weston-simple-shm",
                                  ["verdict", "pid"], [("pass", 1049)]),
    "typing": Case("desktop/typing.dat.zst", "frames {} --max-late 0", GATE, [("pass",)]),
    "a gap that the trace cannot decide": Case("public/kgsl-adreno3xx.txt.zst",
                                               "frames {} --max-late 1000", GATE,
                                               [("inconclusive",)], status=4),
})


@pytest.mark.parametrize("name, longest_ms", [
    ("client-stopped-300ms", 300), ("client-stopped-2s", 2035), ("client-short-of-memory", 2069),
    ("xorg-client-stopped", 350), ("real-time-hog", 334), ("mpv-slow-disk", 567),
    ("client-throttled", 784), ("typing", 0), ("false-hit", 0), ("weston-steady", 0),
    ("weston-deadline", 0), ("slow-client", 0)])
def test_freezes_of_real_programs(name, longest_ms):
    late = report("frames", trace_file(f"desktop/{name}.dat.zst"), "--crtc=0")["late"]
    assert max([round(each["dur_ns"] / 1e6) for each in late if each["freeze"]],
               default=0) == longest_ms


def test_each_miss_of_a_judder_counts():
    found = report("frames", trace_file("desktop/weston-deadline.dat.zst"))
    assert (len(found["late"]), found["missed_vblanks"]) == (77, 77)


@pytest.mark.parametrize("name, pid, frames", [
    ("amdgpu-steamvr.zip", 25118, 213), ("android-2012.html.zst", 655, 181),
    ("kgsl-adreno3xx.txt.zst", 1601, 104), ("chrome-frames.json.gz", 89429, 105),
    ("chrome-frames.json.gz", 89416, 110)])
def test_other_peoples_traces_need_no_flag(name, pid, frames):
    found = report("frames", trace_file(f"public/{name}"))
    assert (pid, frames) in [(each["pid"], each["frames"]) for each in [found, *found["others"]]]
