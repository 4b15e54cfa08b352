"""The path of the selected frame, and its deadline."""
import pytest

from support import viewer_traces
from support.analysis import report
from support.frame_traces import Game
from support.paths import trace_file
from support.viewer_traces import GAME, MS

STATE = 24  # pixels below the top of a thread's track on a path, under its steps


def is_red(pixel):
    red, green, _, alpha = pixel
    return alpha == 255 and red > 1.5 * green


def steps(page):
    """Who, what and how many milliseconds."""
    page.click_on(".tab", "Selection")
    return [(who, what, float(time.split()[0]) * {"ms": 1, "µs": 1e-3, "ns": 1e-6}[time.split()[1]])
            for who, what, _, time in page.table("Path")]


def test_a_late_frame_leads_to_its_thread_and_its_code(show):
    trace = viewer_traces.game(viewer_traces.Sampled())
    for time in range(281, 351):
        trace.sample_in(time * MS + MS // 2, GAME, "main", "collide" if time >= 300 else "update")
    page = show(trace)
    assert page.texts(".row .text")[:3] == ["Display", "Frames of CRTC 0", "Why frame 15 was late"]
    assert {"game", "game samples"} <= set(page.texts(".path .text"))
    assert page.fields()["Time: cpu"] == "50.0 ms, usually 10.0 ms"
    assert is_red(page.pixel(page.point("game", 333 * MS)))
    page.press("v")
    assert [is_red(page.pixel(page.point("Why", time * MS, 1, ".path")))
            for time in (319, 320, 321)] == [False, True, False]

    page.click_on(".verdict .link", "Flame graph")
    assert (page.text(".samples"), page.texts(".call")) == (
        "51 samples", ["all", "main", "collide"])
    page.click(page.point("game", 330 * MS, 55))
    assert (page.text("#content .subject"), page.fields()["Duration"]) == ("physics", "43.000 ms")
    page.click_on(".tab", "Flame graph")
    assert page.text(".samples") == "43 samples"
    page.press("Escape")
    assert page.texts(".path") == []

    page.go_to("+300ms")
    page.click_on(".tab", "Flame graph")
    assert page.text(".samples") == "51 samples"


def test_the_path_crosses_threads_and_a_fence(show):
    trace = trace_file("recorded/frames-7.2-v6.dat")
    late = next(late for late in report("frames", trace)["late"] if late["cause"] == "fence")
    page = show(trace)
    page.go_to(str(late["ts_ns"]))
    assert {"work", "Fences", "Display", late["thread"]["name"]} <= set(page.texts(".path .text"))
    path = steps(page)
    assert sum(ms for _, _, ms in path) >= late["dur_ns"] / MS - 0.05
    assert sum(ms for _, what, ms in path if what.startswith("Waiting for fence")) == (
        pytest.approx(late["spent_ns"]["fence"] / MS, abs=0.01))

    page.click_on("#content td", "Fences")
    page.click_on("#content .link", "Fence ")
    assert page.text("#content .note") == "Fence signal"


def test_the_path_crosses_a_gpu_job(show):
    trace = Game("worker")
    trace.calm()
    trace.frame(behind_ms=30)
    trace.calm()
    page = show(trace)
    assert "rival" in page.texts(".path .text")
    path = steps(page)
    assert [(what, round(ms)) for who, what, ms in path if who == "gfx GPU queue"] == [
        ("Job 100:14 queued", 30), ("Job 100:14 running", 5)]
    page.click_on("#content td", "Job 100:14 queued")
    assert page.fields()["Counts as"] == "gpu, and it made the frame late"
    page.click_on("#content .link", "game 100 · job")
    assert page.fields()["Ran"] == "5.000 ms"


@pytest.mark.long
def test_hand_overs_are_drawn_between_tracks(show):
    page = show(trace_file("desktop/real-time-hog.dat.zst"))
    assert page.texts(".path .text")[1:] == [
        "weston-presenta", "weston", "kworker/u8:1", "Display", "sh", "CPU 1"]
    page.click_on(".tab", "Selection")
    origin = report("info", trace_file("desktop/real-time-hog.dat.zst"))["start_ns"]
    at = next(float(row[2].split()[0]) * 1e9 - origin
              for row in page.table("Path") if row[0] == "weston 281")
    between = [page.point("weston", at + off, -2, ".path:nth-child(5)") for off in (0, -8 * MS)]
    assert [page.pixel(point)[:3] == (27, 33, 43) for point in between] == [True, False]


def test_a_blocked_frame_is_blocked_on_its_track(show):
    trace = trace_file("recorded/frames-7.2-v6.dat")
    page = show(trace)
    assert page.text(".verdict .chip") == "blocked"
    middle = 28.26e9 - report("info", trace)["start_ns"]
    for down, name in (10, "Blocked until Web Content 186 woke it"), (STATE, "Blocked (sleeping)"):
        assert page.pixel(page.point("work", middle, down))[3] == 255
        page.click(page.point("work", middle, down))
        assert page.text("#content .subject") == name
    # The thread that it waited for slept too, and that is not left blank.
    assert page.pixel(page.point("Web Content", middle, 7))[3] == 255

    page.press("Escape")
    assert page.pixel(page.point("work", middle, 7))[3] == 255
    page.click(page.point("work", middle, 7))
    assert page.text("#content .subject") == "Blocked (sleeping)"


@pytest.mark.long
def test_a_frame_on_time_has_a_path_too(game):
    game.click(game.point("Frames of CRTC 0", 110 * MS, 45))
    assert game.text(".path .text") == "Path of frame 5"
    assert [step for step in steps(game) if step[0] == "game 100"][:2] == [
        ("game 100", "Waiting for an idle CPU", 1), ("game 100", "Running on CPU 0", 10)]
