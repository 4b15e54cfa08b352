"""A range: its totals, against `ringtap query --stats`, and how mouse and keys make one."""
import re

import pytest

from support.analysis import report
from support.browser import ALT, SHIFT
from support.paths import trace_file
from support.viewer_traces import MS, START

INNER = 38  # pixels below the top of the game thread's track
UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}


def selected(page):
    """In milliseconds since the start."""
    return tuple(round(float(time) * 1e3 - START / MS, 6)
                 for time in re.findall(r"[\d.]+", page.text("#content .range")))


def test_totals_of_each_kind(game):
    game.drag(game.point("gfx", 55 * MS), game.point("game", 155 * MS, INNER), ALT)
    assert [row[:3] for row in game.table("Slices")] == [
        ["frame", "5", "40.000 ms"], ["present", "5", "25.000 ms"], ["physics", "5", "15.000 ms"]]
    assert [row[:3] for row in game.table("CPU time by thread")] == [
        ["game 100", "5", "50.000 ms"], ["render 101", "5", "10.000 ms"]]
    assert game.table("GPU time by submitter")[0][:3] == ["gfx: game 100", "5", "20.000 ms"]
    assert game.table("Frames") == []


def test_an_item_counts_whole_where_it_starts(game):
    game.click(game.point("game", 43.5 * MS, INNER))
    game.press("m")
    assert game.table("Slices") == [
        ["physics", "1", "3.000 ms", "3.000 ms", "3.000 ms", "3.000 ms (100.0%)"],
        ["frame", "0", "–", "–", "–", "3.000 ms (100.0%)"]]
    assert ["CPU 0 frequency", "800 MHz", "800 MHz", "800 MHz"] in game.table("Counters")

    game.go_to("+283ms to +311ms")
    assert ["frame", "1", "48.000 ms", "48.000 ms", "48.000 ms", "16.000 ms (57.1%)"] in (
        game.table("Slices"))


def as_ns(cell):
    value, unit = cell.rstrip("+").split()
    return pytest.approx(float(value) * UNITS[unit], abs=UNITS[unit] / 1999)


@pytest.mark.parametrize("name, selector, start, end", [
    ("recorded/frames-7.2-v6.dat", "android:", "26.445", "26.9613"),
    pytest.param("public/android-2012.html.zst", "android:", "+2.5s", "+3.9s",
                 marks=pytest.mark.long),
    pytest.param("public/chrome-simple.json", ":", "+0s", "+1s", marks=pytest.mark.long)])
def test_totals_agree_with_query(show, name, selector, start, end):
    trace = trace_file(name)
    page = show(trace)
    page.go_to(f"{start} to {end}")
    page.click_on(".tab", "Selection")
    page.run("document.querySelectorAll('.more').forEach((button) => button.click())")
    expected = {f"{row['category']}:{row['name']}".removeprefix("android:"): row for row in report(
        "query", trace, selector, "--anywhere", "--stats", "--from", start, "--to", end)}
    shown = {row[0]: row[1:5] for row in page.table("Slices") if row[1] != "0"}
    assert len(shown) > 2
    assert {*shown, *(row[0] for row in page.table("Markers"))} == set(expected)
    for name, (count, *times) in shown.items():
        row = expected[name]
        assert [row["count"], row["total_ns"], row["mean_ns"], row["max_ns"]] == [
            int(count), *map(as_ns, times)], name
        assert times[0].endswith("+") == bool(row["unfinished"])


def test_a_drag_snaps_to_vblanks_and_edges(game):
    game.go_to("+30ms to +130ms")
    start, end = game.point("game", 45.3 * MS, INNER), game.point("game", 99.7 * MS, INNER)
    game.drag(start, end)
    assert selected(game) == (45, 100)  # the end of a `physics`, and a vblank

    game.drag(start, end, ALT)
    assert selected(game) == pytest.approx((45.3, 99.7), abs=0.1)
    game.drag(game.point("game", 55 * MS, INNER), game.point("game", 75 * MS, INNER))
    assert selected(game) == pytest.approx((55, 75), abs=0.1)


def test_keys_alone_make_a_range_and_choose_a_row(game):
    step = (game.shown()[1] - game.shown()[0]) / 50 / MS
    for key, modifiers in [("ArrowRight", SHIFT)] * 4 + [("ArrowLeft", SHIFT), ("ArrowLeft", 0)]:
        game.press(key, modifiers)
    assert selected(game) == pytest.approx((24 * step, 27 * step))

    game.press("1")
    game.press("Tab")
    assert game.focused().startswith(game.table("Frames")[0][0])
    game.press("Tab")
    assert game.focused().startswith("gfx: game 100")
    while not game.focused().startswith("frame"):
        before = game.focused()
        game.press("Tab")
        assert before in game.text("#content")
    game.press("ArrowDown")
    game.press("Enter")
    assert game.text("#content .subject") == "present"


@pytest.mark.long
def test_the_name_of_a_track_narrows_a_range_to_it(game):
    game.go_to("+0s to +100ms")
    game.click_on(".track .text", "CPU 1")
    assert selected(game) == (0, 100)
    assert [row[:2] for row in game.table("CPU time by thread")] == [["render 101", "5"]]
