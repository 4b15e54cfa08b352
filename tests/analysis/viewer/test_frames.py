"""The frames track and the list of late frames, against `ringtap frames`."""
import pytest

from support import viewer_traces
from support.analysis import report, run
from support.paths import trace_file
from support.tracedat import TraceBuilder
from support.viewer_traces import GAME, LATE_FRAMES, MS, PERIOD, frame_start


def test_each_late_frame_is_listed_and_zoomed_to(game):
    assert game.text(".tab[aria-pressed=true]") == "Late frames (4)"
    assert [row[:5] for row in game.table("Frame")] == [
        ["15", "0.300 s", "60.0 ms", "CRTC 0", "cpu"],
        ["15", "0.301 s", "60.0 ms", "game (100)", "cpu"],
        ["30", "0.640 s", "60.0 ms", "CRTC 0", "cpu"],
        ["30", "0.641 s", "60.0 ms", "game (100)", "cpu"]]
    assert "p50 20.0 ms" in game.text(".figures")

    red, green, _, _ = game.pixel(game.point("Frames", 305 * MS, 49))
    assert red > green
    red, green, _, _ = game.pixel(game.point("Frames", 285 * MS, 49))
    assert red < green

    for number in LATE_FRAMES:
        game.click_on(".late td", str(number))
        start = frame_start(number)
        assert game.shown() == (start - 45 * MS, start + 3 * PERIOD + 45 * MS)
        assert game.text(".current td") == str(number)
    game.press("p")
    assert game.text(".current td") == str(LATE_FRAMES[0])

    game.click_on(".tab", "Selection")
    assert {"Outcome": "late: cpu", "Thread": "game 100", "Missed vblanks": "2"}.items() <= (
        game.fields().items())


def test_a_late_frame_leads_to_its_thread_and_its_code(show):
    trace = viewer_traces.game(viewer_traces.Sampled())
    for time in range(281, 351):
        trace.sample_in(time * MS + MS // 2, GAME, "main", "collide" if time >= 300 else "update")
    page = show(trace)
    usual = page.texts(".row .text")
    assert page.text(".samples") == "70 samples"
    page.click_on(".tab", "Late frames")
    page.click_on(".late td", "15")
    assert page.texts(".row .text") == [
        *usual[:4], "Why frame 15 was late", "game", "game samples", *usual[4:]]
    assert page.fields()["Time: cpu"] == "50.0 ms, usually 10.0 ms"

    page.click_on(".evidence .link", "Flame graph")
    assert (page.text(".samples"), page.texts(".call")) == (
        "51 samples", ["all", "main", "collide"])
    page.click(page.point("game", 330 * MS, 38))
    assert page.fields()["Duration"] == "43.000 ms"
    page.press("Escape")
    assert page.texts(".row .text") == usual


def test_a_trace_without_flips_suggests_a_slice(show):
    trace = TraceBuilder()
    for n in range(30):
        trace.marker(n * PERIOD + MS, 0, GAME, "B|100|redraw")
        trace.marker(n * PERIOD + 2 * MS, 0, GAME, "E|100")
    page = show(trace)
    page.click_on(".tab", "Trace")
    assert page.fields()["Frames"].endswith("such as: redraw")


def test_recorded_frames_agree_with_the_report(show):
    trace = trace_file("recorded/frames-7.2-v6.dat")
    first = report("frames", trace)
    late = sorted((frame for series in (first, *first["others"]) for frame in series["late"]),
                  key=lambda frame: frame["ts_ns"])
    assert "fence" in [frame["cause"] for frame in late]
    assert [(row[2], row[4]) for row in show(trace).table("Frame")] == [
        (f"{frame['dur_ns'] / MS:.1f} ms", frame["cause"]) for frame in late]


def test_frames_of_a_slice(show, game_trace):
    page = show(game_trace, "--slice", "frame")
    assert page.texts(".track .text").count("Frames") == 2
    assert [row[4] for row in page.table("Frame")] == ["cpu"] * 4


@pytest.mark.parametrize("output", ["trace.html", "trace.pftrace"])
def test_a_mistyped_slice_is_an_error(game_trace, tmp_path, output):
    done = run("convert", game_trace, "-o", tmp_path / output, "--slice", "fram", status=1)
    assert "'fram' does not start twice" in done.stderr and "include 'frame'" in done.stderr
    assert list(tmp_path.iterdir()) == []
