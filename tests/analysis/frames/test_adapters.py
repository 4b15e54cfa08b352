"""Each system's frames are found with no flag, and what is no frame stays none."""
import itertools

import pytest

from support.analysis import run
from support.frame_traces import BASE, GAME, LOADER, MS, REFRESH, RIVAL, Display, ns

RENDER = 110


def everything(report):
    return [report, *report["others"]]


class Phone(Display):
    def __init__(self):
        super().__init__()
        self.task(RENDER, "RenderThread", GAME)

    def span(self, start, ms, name, tid=GAME, pid=GAME):
        self.marker(start, 0, tid, f"B|{pid}|{name}")
        self.marker(start + ns(ms), 0, tid, f"E|{pid}")

    def turn(self, number, ui_ms=3, windows=1):
        tick = BASE + number * REFRESH
        self.marker(tick, 1, RIVAL, f"C|{RIVAL}|VSYNC-app|{number % 2}")
        self.span(tick + MS, ui_ms + 0.2, f"Choreographer#doFrame {number}")
        for window in range(windows):
            start = tick + ns(1 + ui_ms + 2 * window)
            self.marker(start, 1, RENDER, f"B|{GAME}|DrawFrames {number}")
            self.span(start + MS, 0.3, "queueBuffer", RENDER)
            self.marker(start + ns(1.5), 1, RENDER, f"E|{GAME}")


def test_an_android_application_that_waits_for_touches_is_not_late(frames):
    phone = Phone()
    for number in [*range(20), *range(60, 65), 200, *range(230, 250)]:
        phone.turn(number, windows=2)
    found = frames(phone)
    assert (found["pid"], found["frames"], found["late"]) == (GAME, 46, [])


def test_an_android_frame_that_overran_is_late_though_none_follows(frames):
    phone = Phone()
    for number in [*range(20), 100, *range(200, 220)]:
        phone.turn(number, ui_ms=30 if number == 100 else 3)
    (late,) = frames(phone)["late"]
    assert late["ts_ns"] == BASE + 100 * REFRESH and not late["freeze"]


def test_a_game_that_queues_its_own_buffers_has_their_rate(frames):
    phone = Phone()
    for number in range(80):
        phone.turn(number, windows=0)
        if number % 2:
            phone.span(BASE + number * REFRESH + 5 * MS, 0.3, "queueBuffer", LOADER)
    found = frames(phone)
    assert (round(found["fps"]), found["late"], found["others"]) == (30, [], [])


@pytest.mark.parametrize("name", ["composite {}", "handleMessageRefresh", "postComposition"])
def test_surfaceflinger(frames, name):
    phone = Phone()
    phone.task(RIVAL, "surfaceflinger", RIVAL)
    for number in range(40):
        phone.marker(BASE + number * REFRESH, 1, RIVAL, f"C|{RIVAL}|VSYNC-sf|{number % 2}")
        phone.span(BASE + number * REFRESH + MS, 3, name.format(number), RIVAL, RIVAL)
    found = frames(phone)
    assert (found["name"], found["frames"], found["late"]) == ("surfaceflinger", 40, [])


@pytest.mark.parametrize("marker, origin", [
    ("[Compositor] End Present", "SteamVR"), ("[Compositor Client] Submit Left", "SteamVR"),
    ("flip commit", "gamescope"), ("paint_all 2 layers", "gamescope")])
def test_markers(frames, marker, origin):
    trace = Display()
    for start in itertools.accumulate([11] * 30 + [33] + [11] * 30):
        trace.marker(BASE + start * MS, 0, GAME, marker)
    found = frames(trace)
    assert origin in found["origin"] and (found["frames"], len(found["late"])) == (61, 1)


@pytest.mark.parametrize("name", ["frame", "Frame {}", "Engine::RenderFrame", "SDL_GL_SwapWindow"])
def test_a_regular_slice_that_is_named_like_a_frame(frames, name):
    assert round(frames(Display().slices([20] * 40, name))["fps"]) == 50


@pytest.mark.parametrize("name, intervals", [
    ("tick", [20] * 40), ("AudioMixer::renderFrame", [20] * 40), ("decode frame", [20] * 40),
    ("framework", [20] * 40), ("frame", [3, 70, 19, 400, 41, 9, 150] * 6)])
def test_any_other_is_no_frame(saved, name, intervals):
    assert "has no frames" in run("frames", saved(Display().slices(intervals, name)),
                                  status=1).stderr


def test_the_series_that_stutters_leads(frames):
    trace = Display().flips([1] * 200).slices([20] * 30 + [80] + [20] * 30, tid=RIVAL)
    assert [each.get("pid") for each in everything(frames(trace))] == [RIVAL, None]


def test_a_still_screen_is_not_told_to_record_what_it_has(saved):
    trace = Display()
    trace.vblanks(range(60))
    message = run("frames", saved(trace), status=1).stderr
    assert "stood still" in message and "record them" not in message
