"""The position in the address, Back, and going to a time."""
import re

import pytest

from support.analysis import convert, report, run
from support.paths import trace_file
from support.viewer_traces import MS, START, profile

INNER = 38  # pixels below the top of the game thread's track


def seen(page):
    """All that a second reader should see too."""
    return {"view": [round(time) for time in page.shown()], "rows": page.texts(".row .text"),
            "tab": page.text(".tab[aria-pressed=true]"), "panel": page.text("#content"),
            "matches": page.text("#matches"), "notice": page.text("#notice")}


def assert_reopens(page, path):
    before = seen(page)
    assert page.open(path, page.position()) == "ready"
    assert seen(page) == before


def test_view_selection_search_and_pins_are_in_the_address(game, game_page):
    game.click_on(".track:has([title^='render']) .pin")
    game.click_on(".group .name", "GPU")
    game.click(game.point("game", 43.5 * MS, INNER))
    game.wheel(game.point("CPU 0", 100 * MS), -500)
    game.press("/")
    game.type("phys & #")
    assert game.texts(".track .text")[0] == "render" and "gfx" not in game.texts(".track .text")
    assert (game.text("#content .subject"), game.text("#matches")) == ("physics", "0 found")
    assert_reopens(game, game_page)

    game.drag(game.point("CPU 0", 95 * MS), game.point("enemies", 155 * MS))
    assert "5 tracks" in game.text("#content h2")
    assert_reopens(game, game_page)


@pytest.mark.long
def test_a_step_of_a_path_and_the_list_are_in_the_address(browser, game_page):
    browser.open(game_page)
    browser.press("n")
    browser.click_on(".mode", "Each frame")
    browser.click_on(".sort", "Lost")
    assert_reopens(browser, game_page)
    browser.click(browser.point("game", 670 * MS))
    assert browser.text("#content .subject") == "Running on CPU 0"
    assert_reopens(browser, game_page)
    browser.click_on(".path .name", "Why")
    assert len(browser.texts(".path")) == 1
    assert_reopens(browser, game_page)


@pytest.mark.long
def test_a_lit_call_is_in_the_address(show, tmp_path):
    page = show(profile())
    page.click_on(".call", "compress")
    assert page.text(".lit").endswith("compress")
    assert_reopens(page, tmp_path / "trace.html")


@pytest.mark.long
def test_an_address_holds_for_another_part_of_the_trace(game, game_trace, tmp_path):
    game.go_to("5.302")
    before = game.fields()["Start"], game.text("#shown"), "physics"
    game.open(convert(game_trace, tmp_path / "part.html", "--from", "+200ms"), game.position())
    assert (game.fields()["Start"], game.text("#shown"), game.text("#content .subject")) == before


def test_back_and_forward_stay_in_the_page(browser, game_page):
    browser.open(game_page)
    opened = seen(browser)
    browser.press("n")
    browser.position()
    stepped = seen(browser)
    # Several turns of the wheel are one step.
    for _ in range(2):
        browser.wheel(browser.point("CPU 0", 660 * MS), -200)
        browser.position()
    zoomed = seen(browser)
    assert opened != stepped != zoomed
    for steps, expected in (-1, stepped), (-1, opened), (2, zoomed):
        browser.travel(steps)
        assert seen(browser) == expected


@pytest.mark.parametrize("position", [
    "#view=9_8&item=slice_1_2&track=game/game&pin=nothing&path=5_x&call=7_f&tab=x&sort=__proto__",
    f"#range=5.1_{'9' * 400}&through=game/game&view=&item=constructor&function=-1_undefined"])
def test_an_address_of_another_trace_says_so(browser, game_page, position):
    assert browser.open(game_page, position) == "ready"
    assert "lacks part of" in browser.text("#notice")
    assert browser.shown() == (0, 880 * MS) and "Click anything" in browser.text("#content")
    browser.click_on(".tab", "Late frames")
    assert browser.texts(".finding")


def test_go_to_takes_the_times_that_commands_print(show):
    trace = trace_file("recorded/frames-7.2-v6.dat")
    page = show(trace)
    headline = re.findall(r"^  (At .* s,) (.*): \w+$", run("frames", trace).stdout, re.M)[3]
    page.go_to(headline[0])
    assert page.text(".verdict .subject") == " ".join(headline)

    late = report("frames", trace)["late"][1]
    page.go_to(str(late["ts_ns"]))
    assert f"Why frame {late['frame']} was late" in page.texts(".group .text")

    selector = "android:frame/android:render"
    page.go_to(run("query", trace, selector).stdout.splitlines()[50].split()[0])
    start = report("query", trace, selector)[49]["ts_ns"]
    assert (page.text("#content .subject"), page.fields()["Start"]) == (
        "render", f"{start / 1e9:.9f} s")


def test_go_to_any_moment(game):
    for text, time in ("+415ms", 415), ("-0.305 s", 575), ("5.2355", 235.5), ("0.155", 155):
        game.go_to(text)
        assert game.shown() == ((time - 100) * MS, (time + 100) * MS)
        assert game.text("#content .subject") == f"At {(START / MS + time) / 1e3:.9f} s"
    for text, complaint in ("77", "runs from 5.000000 s to 5.880000 s"), ("soon", "no time"):
        game.go_to(text)
        assert complaint in game.text("#notice") and game.shown() == (55 * MS, 255 * MS)
        game.press("Escape")
