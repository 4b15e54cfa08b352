"""Pages at and beyond the limits of a browser. tests/bench/viewer_bench.py has their speed."""
import subprocess

import pytest

from support.analysis import run
from support.busy_game import FLIP_IS_MISSED_EVERY, PERIOD_US, make_page

pytestmark = pytest.mark.long
PERIOD = PERIOD_US * 1000


@pytest.fixture(scope="session")
def large_page(tmp_path_factory):
    return make_page(tmp_path_factory.mktemp("large"), 10_000_000)


def test_ten_million_events_open_on_the_answer_and_pan(browser, large_page):
    assert browser.open(large_page) == "ready"
    assert "10,000,000 events" in browser.text("#facts")
    assert "CRTC 0 took 33.3 ms" in browser.text(".verdict .subject") and browser.texts(".path")

    browser.press("Escape")
    browser.press("0")
    whole = browser.shown()[1]
    assert browser.text(".tab[aria-pressed=true]") == (
        f"Late frames ({int(whole / PERIOD / FLIP_IS_MISSED_EVERY)})")
    browser.wheel(browser.point("CPU 7", whole / 2), -480)
    before = browser.shown()
    browser.press("d")
    start, end = browser.shown()
    assert start > before[0] and end - start == pytest.approx(whole / 4)
    assert all(browser.pixel(browser.point("CPU 7", start + share * (end - start)))[3]
               for share in (0.01, 0.5, 0.99))

    browser.go_to(f"+{9000 * PERIOD}ns to +{9100 * PERIOD}ns")
    assert sum(int(row[1].replace(",", "")) for row in browser.table("Slices")) > 10_000
    browser.press("/")
    browser.type("5:36000")
    browser.press("Enter")
    assert browser.text("#content .note").startswith("GPU job")
    assert browser.fields()["Since the first event"].startswith("150.00")
    browser.visit("about:blank")


def test_convert_says_how_to_cut_a_trace_that_is_too_long(tmp_path):
    trace, page = tmp_path / "long.txt", tmp_path / "long.html"
    with trace.open("w") as file:
        file.write("# tracer: nop\n")
        file.flush()
        subprocess.run(["seq", "-f", "a-1 [000] %.6f: e: x=1", "1", "0.000001", "21.1"],
                       stdout=file, check=True)
    refusal = run("convert", trace, "-o", page, status=1).stderr
    assert "too many for a browser" in refusal and "--from TIME --to TIME" in refusal
    assert not page.exists()
    for end, is_large in ("+1.1s", False), ("+6.1s", True):
        warning = run("convert", trace, "-o", page, "--from", "+1s", "--to", end).stderr
        assert ("may pan slowly; `ringtap convert --from TIME" in warning) == is_large
        page.unlink()
    trace.unlink()
