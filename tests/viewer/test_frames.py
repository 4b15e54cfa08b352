"""The frames track and the list of late frames, against `ringtap frames`."""
from support.analysis import report
from support.paths import shared
from support.viewer_traces import LATE_FRAMES, MS, PERIOD, frame_start


def test_each_late_frame_is_listed_and_zoomed_to(game):
    assert game.text(".tab[aria-pressed=true]") == "Late frames (2)"
    assert [row[:4] for row in game.table("Frame")] == [
        ["15", "0.300 s", "60.0 ms", "cpu"], ["30", "0.640 s", "60.0 ms", "cpu"]]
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


def test_recorded_frames_agree_with_the_report(show):
    trace = shared("traces/recorded/frames-7.2-v6.dat")
    late = report("frames", trace)["late"]
    assert "fence" in [frame["cause"] for frame in late]
    assert [row[2:4] for row in show(trace).table("Frame")] == [
        [f"{frame['dur_ns'] / MS:.1f} ms", frame["cause"]] for frame in late]


def test_frames_of_a_slice(show, game_trace):
    page = show(game_trace, "--slice", "frame")
    assert page.texts(".track .text").count("Frames") == 2
    assert [row[1] for row in page.table("Frame") if "cpu" in row] == ["0.301 s", "0.641 s"]
