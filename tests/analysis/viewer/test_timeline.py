"""Tracks, details, totals, search and navigation, on a trace whose figures are known."""
from pytest import approx

from support.browser import SHIFT
from support.viewer_traces import FRAMES, MS, PERIOD, frame_start

WHOLE = frame_start(FRAMES)
# Pixels below the top of the game thread's track.
STATE, OUTER, INNER = 7, 20, 38


def subject(page):
    return page.text("#content .subject")


def test_tracks_and_details(game):
    assert game.texts(".group .text") == ["Display", "GPU", "CPUs", "game", "Other events"]
    assert game.texts(".track .text") == [
        "Frames of CRTC 0", "Frames of game (100)", "CRTC 0 vblanks", "gfx", "Fence signals",
        "CPU 0", "CPU 1", "CPU 0 frequency", "present", "enemies", "game", "render"]
    assert {"50.0 Hz", "40 jobs, 18.2% busy"} <= set(game.texts(".track .note"))
    assert game.shown() == (0, WHOLE)

    for track, time, down, name, fields in [
        ("game", 47, OUTER, "frame", {
            "Duration": "8.000 ms", "Start": "5.041000000 s",
            "Since the first event": "0.041000000 s", "Self time": "5.000 ms",
            "Running": "8.000 ms (100.0%)"}),
        ("game", 43.5, INNER, "physics", {"Duration": "3.000 ms", "Thread": "game 100"}),
        ("game", 56, STATE, "Sleeping", {"Duration": "9.000 ms"}),
        ("present", 47, 10, "present", {"Duration": "5.000 ms", "Id": "2"}),
        ("enemies", 50, 10, "enemies", {"Value": "2"}),
        ("CPU 1", 50, 10, "render 101", {"Duration": "2.000 ms", "Then": "Sleeping"}),
        ("CPU 0", 55, 26, "Idle state 2", {"Duration": "9.000 ms"}),
        ("CPU 0 frequency", 200, 10, "CPU 0 frequency", {"Value": "2,400 MHz"}),
        ("CRTC 0", 60, 10, "Vblank 3", {"Since the last": "20.000 ms"}),
    ]:
        game.click(game.point(track, time * MS, down))
        assert subject(game) == name
        assert fields.items() <= game.fields().items()

    game.hover(game.point("game", 47 * MS, OUTER))
    assert game.text("#tooltip") == "8.000 ms frame"


def test_items_are_drawn_at_their_times(game):
    game.press("v")
    drawn = [game.pixel(game.point("CPU 0", time * MS))[3] for time in (303, 330, 349, 355)]
    assert drawn == [255, 255, 255, 0]
    on_vblank = game.point("CPU 1", 3 * PERIOD)
    assert game.pixel(on_vblank)[3] == 0
    game.press("v")
    assert game.pixel(on_vblank)[3] > 0


def test_job_and_waker_lead_to_their_threads(game):
    game.click(game.point("gfx", 50 * MS))
    assert {"Context:seqno": "7:1002", "Waited in the driver": "2.000 ms", "Ran": "4.000 ms",
            "Submit to finish": "6.000 ms"}.items() <= game.fields().items()
    game.click_on(".group .name", "game")
    game.click_on("#content .link", "game 100")
    assert (subject(game), game.fields()["Start"]) == ("Submit to gfx", "5.046000000 s")
    assert "render" in game.texts(".track .text")

    game.click(game.point("gfx", 47 * MS, 28))
    assert (game.text("#content .note"), game.fields()["Duration"]) == (
        "GPU job, waiting", "2.000 ms")

    game.click(game.point("render", 42 * MS))
    game.click_on("#content .link", "game 100")
    assert (subject(game), game.fields()["Start"]) == ("frame", "5.041000000 s")


def test_zoom_and_pan(game):
    pointer = game.point("CPU 0", WHOLE / 4)
    game.wheel(pointer, -480)
    assert game.shown() == approx((3 * WHOLE / 16, 7 * WHOLE / 16), abs=MS)

    start, end = game.shown()
    game.drag(game.point("CPU 0", 300 * MS), game.point("CPU 0", 250 * MS), SHIFT)
    assert game.shown() == approx((start + 50 * MS, end + 50 * MS), abs=MS)

    for key, moves in [("w", (1, -1)), ("s", (-1, 1)), ("a", (-1, -1)), ("d", (1, 1))]:
        before = game.shown()
        game.press(key)
        assert [(new - old) * sign > 0 for new, old, sign in zip(game.shown(), before, moves)] == [
            True, True], key

    game.press("0")
    game.wheel(pointer, 2000)
    assert game.shown() == (0, WHOLE)

    game.click(game.point("game", 47 * MS, OUTER))
    game.press("ArrowRight")
    game.press("f")
    assert game.shown() == (55 * MS, 75 * MS)

    box = game.box("#overview")
    game.drag(*((box["left"] + box["width"] * share, box["top"] + 10) for share in (0.5, 0.75)))
    assert game.shown() == approx((WHOLE / 2, 3 * WHOLE / 4), abs=MS)


def test_search(game):
    other = game.point("game", 347.5 * MS, OUTER + 7)
    assert game.pixel(other)[3] == 255
    game.press("/")
    game.type("PHYS")
    assert game.text("#matches") == "40 found"
    assert game.pixel(other)[3] < 128
    assert game.pixel(game.point("game", 335 * MS, INNER + 7))[3] == 255

    for modifiers, status, start in [(0, "1 of 40", 2), (0, "2 of 40", 22), (SHIFT, "1 of 40", 2),
                                     (SHIFT, "40 of 40", 862)]:
        game.press("Enter", modifiers)
        assert (game.text("#matches"), game.fields()["Start"]) == (status, f"5.{start:03}000000 s")

    # In a closed group, by the value of a field.
    game.run("document.getElementById('search').select()")
    game.type("status=4242")
    game.press("Enter")
    assert (game.text("#matches"), subject(game)) == ("1 of 1", "adreno_gpu_fault")
    assert "adreno_gpu_fault" in game.texts(".track .text")

    game.type("x")
    assert game.text("#matches") == "0 found"


def test_escape_ends_a_search_and_a_filter(game):
    other = game.point("game", 347.5 * MS, OUTER + 7)
    game.press("/")
    game.type("physics")
    assert game.pixel(other)[3] < 128
    game.press("Escape")
    assert (game.text("#matches"), game.pixel(other)[3]) == ("", 255)

    tracks = game.texts(".track .text")
    game.click_on("#filter")
    game.type("cpu 1")
    assert game.texts(".track .text") == ["CPU 1"]
    game.press("Escape")
    assert game.texts(".track .text") == tracks
    assert game.run("return [...document.querySelectorAll('input')].map((box) => box.value)") == [
        "", "", ""]


def test_groups_pins_and_filter(game):
    game.click_on(".group .name", "CPUs")
    assert "CPU 0" not in game.texts(".track .text")
    game.click_on(".group .name", "CPUs")
    game.click_on(".track:has([title^='render']) .pin")
    assert game.texts(".track .text")[0] == "render"

    game.click_on("#filter")
    game.type("cpu 1")
    assert game.texts(".track .text") == ["render", "CPU 1"]
    for track in "render", "CPU 1":
        game.click(game.point(track, 50 * MS))
        assert game.fields()["Start"] == "5.049000000 s"


def test_help_and_themes(game):
    game.press("?")
    assert game.box("#help")["width"] > 0
    game.press("Escape")
    assert game.box("#help")["width"] == 0

    background = "return getComputedStyle(document.body).backgroundColor"
    light = game.run(background)
    game.press("t")
    assert (light, game.run(background)) == ("rgb(255, 255, 255)", "rgb(21, 24, 30)")


def test_starts_dark_where_the_system_is(browser, show, game_trace):
    browser.prefer_dark(True)
    try:
        assert show(game_trace).run(
            "return getComputedStyle(document.body).backgroundColor") == "rgb(21, 24, 30)"
    finally:
        browser.prefer_dark(False)


def test_a_screen_of_fractional_density(browser, game_page):
    usual = browser.run("return [innerWidth, innerHeight, devicePixelRatio]")
    browser.resize(1000, 900, 1.5)
    try:
        browser.open(game_page, "#tab=selection")
        assert browser.pixel(browser.point("game", 330 * MS, OUTER + 7))[3] == 255
        assert browser.pixel(browser.point("game", 355 * MS, OUTER + 7))[3] == 0
    finally:
        browser.resize(*usual)


def test_canvases_have_a_pixel_for_each_of_the_screen(game):
    assert game.run("""return [...document.querySelectorAll('canvas')].map((canvas) =>
        canvas.width / canvas.getBoundingClientRect().width / devicePixelRatio)""") == [1, 1, 1]
