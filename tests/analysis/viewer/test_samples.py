"""Sample tracks, the flame graph of a selection, and perf counters."""
import pytest

from support.viewer_traces import MS, profile


@pytest.fixture
def page(show):
    return show(profile())


def boxes(page):
    """Each box of the graph as its level, name and share of the width, in order."""
    return sorted((level, name, round(share, 2)) for level, name, share in page.run("""
        const whole = document.querySelector('.graph').getBoundingClientRect();
        return [...document.querySelectorAll('.call')].map((node) => {
            const {top, width} = node.getBoundingClientRect();
            return [Math.round((top - whole.top) / 18), node.textContent, width / whole.width];
        });"""))


def functions(page):
    return {name: (int(own), int(total)) for name, own, _, total, _ in page.table("Function")}


def test_opens_on_the_process_sampled_last(page):
    assert page.text(".tab[aria-pressed=true]") == "Flame graph"
    assert page.text(".samples") == "10 samples"
    assert boxes(page) == [(0, "all", 1), (1, "main", 1), (2, "compress", 1)]


def test_flame_graph_is_of_exactly_the_selection(page):
    page.drag(page.point("game samples", 50 * MS), page.point("game samples", 70 * MS))
    assert functions(page) == {"physics": (10, 10), "ai": (10, 10), "update": (0, 20),
                               "main": (0, 20)}

    # Another thread's samples of that time stay out, and recursion counts once.
    page.drag(page.point("render samples", 35 * MS), page.point("render samples", 10 * MS))
    assert functions(page) == {"draw": (25, 25), "main": (0, 25)}

    # The process's track and its threads' tracks hold the same samples, which count once.
    page.click_on("#filter")
    page.type("game")
    page.drag(page.point("Process samples", 20 * MS), page.point("render samples", 80 * MS))
    assert page.text(".samples") == "80 samples"
    assert boxes(page) == [
        (0, "all", 1), (1, "main", 1), (2, "draw", .25), (2, "update", .75), (3, "ai", .25),
        (3, "draw", .25), (3, "physics", .5), (4, "draw", .25)]

    page.click_on(".call", "update")
    assert boxes(page) == [(0, "all", 1), (1, "main", 1), (2, "update", 1), (3, "ai", .33),
                           (3, "physics", .67)]

    page.drag(page.point("game samples", 85 * MS), page.point("game samples", 95 * MS))
    assert (page.text(".samples"), page.texts(".call")) == ("0 samples", [])


def test_a_sample_shows_its_stack(page):
    page.click(page.point("game samples", 70.5 * MS))
    assert page.fields()["Stack"].splitlines() == [
        f"{name}  (libengine.so)" for name in ("ai", "update", "main")]


def test_perf_counters_are_rates(page):
    assert page.texts(".group .text")[0] == "Perf Counters"
    page.click(page.point("page-faults, CPU 1", 25 * MS))
    assert page.fields()["Value"] == "600 /s"
    page.drag(page.point("page-faults, CPU 0", 0.2 * MS), page.point("page-faults, CPU 1", 35 * MS))
    assert [(name, least, most) for name, least, _, most in page.table("Counters")] == [
        ("page-faults, CPU 0", "100 /s", "400 /s"), ("page-faults, CPU 1", "200 /s", "800 /s")]


def opacities(page, track, *times):
    return [page.pixel(page.point(track, time * MS, 8))[3] for time in times]


def test_search_matches_whole_stacks(page):
    page.press("/")
    page.type("update")
    assert page.text("#matches") == "80 found"
    assert opacities(page, "game samples", 10.5) == [255]
    assert 0 < opacities(page, "render samples", 10.5)[0] < 128
    page.press("Enter")
    assert "update" in page.fields()["Stack"]


def test_a_box_or_a_function_lights_up_its_samples(page):
    page.drag(page.point("game samples", 50 * MS), page.point("game samples", 70 * MS))
    for selector, name, lit in [(".call", "ai", [False, True]),
                                ("#content td", "physics", [True, False]),
                                (".call", "update", [True, True])]:
        page.click_on(selector, name)
        assert [alpha == 255 for alpha in opacities(page, "game samples", 10.5, 75.5)] == lit
        assert opacities(page, "render samples", 10.5)[0] < 128
    page.press("Escape")
    assert (opacities(page, "render samples", 10.5), page.text(".samples")) == ([255], "20 samples")

    # Where no lit sample is in view, the view goes to the range.
    page.wheel(page.point("game samples", 20 * MS), -720)
    assert page.shown()[1] < 50 * MS
    page.click_on(".call", "update")
    assert page.shown() == pytest.approx((49 * MS, 71 * MS), abs=0.6 * MS)


def test_keys_move_through_the_graph(page):
    page.drag(page.point("game samples", 50 * MS), page.point("game samples", 75 * MS))
    page.press("2")
    visited = []
    for key in "Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter", "ArrowUp":
        page.press(key)
        visited.append(page.focused())
    assert visited == ["all", "main", "update", "ai", "physics", "physics", "update"]
    assert boxes(page)[-1] == (3, "physics", 1)
