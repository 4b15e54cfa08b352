"""What the page opens on, and its list of late frames, against `ringtap frames`."""
import re

import pytest

from support import viewer_traces
from support.analysis import report, run
from support.paths import trace_file
from support.tracedat import TraceBuilder
from support.viewer_traces import GAME, LATE_FRAMES, MS, PERIOD, START, frame_start

SUMMARY = re.compile(r"^ +(\d+ ms in \d+ frames?), (\w+): (.*)\n +(next: .*)$", re.M)
LATE_FRAME = re.compile(
    r"^  (At (\S+ s), (.*) (?:took|froze for) (\S+ ms) .*): (\w+)\n((?: {6}.*\n)+)", re.M)


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


def findings(page):
    return list(zip(*(page.texts(f".finding .{part}")
                      for part in ("cost", "cause", "culprit", "advice"))))


@pytest.mark.parametrize("name, options", [
    ("desktop/real-time-hog.dat.zst", []),
    ("recorded/frames-7.2-v6.dat", ["--slice", "frame"]),
    long("recorded/frames-7.2-v6.dat", []),
    long("recorded/lost-7.2-v6.dat", []),
    long("desktop/mpv-slow-disk.dat.zst", []),
    long("desktop/stock-samples.dat.zst", []),
    long("public/android-2012.html.zst", []),
    long("public/android-app.pftrace.zst", []),
    long("public/chrome-frames.json.gz", []),
    long("public/kgsl-adreno3xx.txt.zst", [])])
def test_opens_on_what_the_report_starts_with(show, name, options):
    trace = trace_file(name)
    text = run("frames", trace, *options).stdout
    page = show(trace, *options)
    summary, printed = SUMMARY.findall(text), LATE_FRAME.findall(text)
    assert summary and findings(page)[:len(summary)] == summary

    headline, at, _, took, cause, evidence = printed[0]
    assert [page.text(".verdict .subject"), page.text(".verdict .chip")] == [headline, cause]
    assert page.texts(".evidence") == [
        line.strip() for line in evidence.splitlines() if "to learn more" not in line]
    start = float(at.split()[0]) * 1e9 - report("info", trace)["start_ns"]
    left, right = page.shown()
    assert left <= start + 1000 and start + float(took.split()[0]) * MS - MS <= right
    # Where frames overlap, the path of one is longer than the time since the one before.
    spent = sum(float(value.split()[0]) for key, value in page.fields().items() if "Time: " in key)
    assert right - left < 3 * max(float(took.split()[0]), spent) * MS
    rows, path = page.box("#scroller"), page.run(
        "return document.querySelector('.path.track').getBoundingClientRect().top")
    assert rows["top"] < path < rows["bottom"]

    page.click_on(".mode", "Each frame")
    listed = [(row[0], row[3], row[1], row[4]) for row in page.table("At")
              if not (options and row[3].startswith("CRTC"))]
    assert listed[:len(printed)] == [row[1:5] for row in printed]
    assert len(listed) == int((re.findall(r"of (\d+) late frames", text) or [len(printed)])[0])


def test_the_list_groups_and_sorts(show):
    trace = trace_file("desktop/client-throttled.dat.zst")
    expected = report("frames", trace)
    page = show(trace)
    assert page.table("At") == []
    group = expected["summary"][1]
    page.click_on(".finding:nth-of-type(2)")
    assert [row[4] for row in page.table("At")] == [group["cause"]] * group["count"]
    assert page.text(".verdict .subject").startswith(f"At {group['worst_ts_ns'] // 1000 / 1e6:.6f}")

    page.click_on(".mode", "Each frame")
    times = [f"{late['ts_ns'] // 1000 / 1e6:.6f} s" for late in expected["late"]]
    for heading, column, order in [
            ("At", 0, times), ("At", 0, times[::-1]),
            ("Cause", 4, sorted(late["cause"] for late in expected["late"])),
            ("Took", 1, [f"{ns / MS:.1f} ms" for ns in sorted(
                (late["dur_ns"] for late in expected["late"]), reverse=True)])]:
        page.click_on(".sort", heading)
        assert [row[column] for row in page.table("At")] == order


def test_each_stall_is_listed_once_and_zoomed_to(game):
    for track in "Frames of CRTC 0", "Frames of game":
        for time, is_red in (305, True), (285, False):
            red, green, _, _ = game.pixel(game.point(track, time * MS, 49))
            assert (red > green) == is_red

    game.press("2")
    assert game.text(".tab[aria-pressed=true]") == "Late frames (2)"
    assert "p50 20.0 ms" in game.text(".figures")
    game.click_on(".mode", "Each frame")
    assert [row[:5] for row in game.table("At")] == [
        [at, "60.0 ms", "40.0 ms", "CRTC 0", "cpu"] for at in ("5.300000 s", "5.640000 s")]
    for number, at in zip(LATE_FRAMES, ("5.3", "5.64")):
        game.click_on(".late td", at)
        start = frame_start(number)
        assert game.shown() == (start - 45 * MS, start + 3 * PERIOD + 45 * MS)
        assert game.text(".current td").startswith(at)
    game.press("p")
    assert game.text(".current td") == "5.300000 s"

    # The game's own late frame is the same stall.
    game.click(game.point("Frames of game", 330 * MS, 45))
    assert game.text(".current td") == "5.300000 s"
    game.click_on(".verdict .link", "Counted with frame 15 of CRTC 0")
    game.click_on(".tab", "Selection")
    assert {"Outcome": "late: cpu", "Thread": "game 100", "Missed vblanks": "2"}.items() <= (
        game.fields().items())


def test_beside_a_slice_the_display_keeps_its_causes(show, game_trace):
    page = show(game_trace, "--slice", "frame")
    page.click_on(".mode", "Each frame")
    assert [(row[0], *row[3:5]) for row in page.table("At")] == [
        ("5.301000 s", "game (100)", "cpu"), ("5.641000 s", "game (100)", "cpu")]
    page.click(page.point("Frames of CRTC 0", 330 * MS, 45))
    assert page.text(".verdict h2") == "At 5.300000 s, CRTC 0 took 60.0 ms instead of 20.0cpu"


@pytest.mark.long
def test_a_stall_of_the_display_alone_is_listed_beside_a_slice(show):
    page = show(trace_file("recorded/frames-7.2-v6.dat"), "--slice", "frame")
    # It comes after the last `frame` slice.
    assert ("98 ms in 1 frame", "blocked", "CRTC 0 was late where the slice was not", "") in (
        findings(page))


@pytest.mark.long
def test_a_slow_program_opens_on_its_budget(show):
    trace = trace_file("desktop/slow-client.dat.zst")
    page = show(trace)
    assert "CRTC 0 is steadily slow, at 12.0 fps" in page.text(".finding .culprit")
    assert page.texts(".verdict dt") == [
        f"{part['dur_ns'] / MS:.1f} ms" for part in report("frames", trace)["budget"]["parts"]]
    assert {"Frames of CRTC 0", "Frames of weston-presentation-shm (1033)"} <= set(
        page.texts(".track .text"))


def test_a_save_opens_on_the_frame_that_fired(show):
    trace = viewer_traces.game()
    trace.define("ringtap:trigger", "u64 at_ns; string reason")
    trace.add(START + 701 * MS, 0, 0, "trigger", _buffer="ringtap", reason="a flip took 60 ms",
              at_ns=START + 700 * MS)
    page = show(trace)
    assert page.text(".trigger") == "Saved at 5.700000 s for this: a flip took 60 ms"
    assert page.text(".verdict .subject").startswith("At 5.640000 s, ")


def test_a_trace_without_flips_suggests_a_slice(show):
    trace = TraceBuilder()
    for n in range(30):
        trace.marker(n * PERIOD + MS, 0, GAME, "B|100|redraw")
        trace.marker(n * PERIOD + 2 * MS, 0, GAME, "E|100")
    page = show(trace)
    page.click_on(".tab", "Trace")
    assert page.fields()["Frames"].endswith("such as: redraw")


@pytest.mark.parametrize("output", ["trace.html", "trace.pftrace"])
def test_a_mistyped_slice_is_an_error(game_trace, tmp_path, output):
    done = run("convert", game_trace, "-o", tmp_path / output, "--slice", "fram", status=1)
    assert "'fram' does not start twice" in done.stderr and "include 'frame'" in done.stderr
    assert list(tmp_path.iterdir()) == []
