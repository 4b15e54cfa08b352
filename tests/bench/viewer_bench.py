"""How fast the viewer opens a million events, and pans over them, in a browser without a GPU."""
import argparse
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.browser import Browser  # noqa: E402
from support.busy_game import make_page  # noqa: E402
from support.chromium import Chromium  # noqa: E402
from support.firefox import Firefox  # noqa: E402

SMALL = 1000

# Counts the frames that show a new place.
COUNT_FRAMES = """
    const [seconds, done] = arguments;
    const shown = document.getElementById('shown').dataset;
    const began = performance.now();
    let frames = 0, last = shown.from;
    (function frame() {
        frames += shown.from !== last;
        last = shown.from;
        const elapsed = (performance.now() - began) / 1000;
        if (elapsed < seconds) requestAnimationFrame(frame);
        else done([frames, elapsed]);
    })();"""


def opening_s(browser: Browser, page: Path) -> float:
    """From the start of navigation to the end of the first paint of the tracks."""
    browser.visit("about:blank")
    if browser.open(page) != "ready":
        sys.exit(f"{page} did not open: {browser.errors()}")
    return float(browser.run("return performance.getEntriesByName('ready')[0].startTime")) / 1000


def panning_fps(browser: Browser, zoom: int, seconds: float) -> float:
    """Holds D and A in turn, `zoom` halvings in from the whole trace."""
    browser.press("0")
    browser.wheel(browser.point("CPU 0", browser.shown()[1] / 2), -240 * zoom)
    frames, elapsed = 0, 0.0
    while elapsed < seconds:
        for key in "daad":
            browser.key("down", key)
            more = browser.wait_for(COUNT_FRAMES, 0.3)
            browser.key("up", key)
            frames, elapsed = frames + more[0], elapsed + more[1]
    return frames / elapsed


def measure(browser: Browser, page: Path, quick: bool) -> list[float]:
    opening = median(opening_s(browser, page) for _ in range(1 if quick else 5))
    seconds = 1 if quick else 4
    # The densest tracks fill the window.
    browser.open(page, "#top=CPUs")
    plain = [panning_fps(browser, zoom, seconds) for zoom in (2, 8)]
    browser.open(page, "#top=CPUs&search=step+3")
    return [page.stat().st_size / 1e6, opening, *plain, panning_fps(browser, 2, seconds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one round, and shorter pans")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--firefox", action="store_true", help="in place of Chromium")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pages = [make_page(Path(folder), events) for events in (SMALL, arguments.events)]
        browser = (Firefox if arguments.firefox else Chromium)(1920, 1080)
        try:
            small, large = (measure(browser, page, arguments.quick) for page in pages)
        finally:
            browser.close()
    print(f"{browser.name}, 1920×1080, no GPU, load average {os.getloadavg()[0]:.1f}.\n")
    print(f"| Measure | {arguments.events:,} events | {SMALL:,} events | Ratio | Target |")
    print("|---|---|---|---|---|")
    for (name, form, target), ours, control in zip([
        ("Size of the page", "{:.1f} MB", ""),
        ("Opening", "{:.2f} s", f"≤ {3 * arguments.events / 1e6:g} s"),
        ("Panning, a quarter in view", "{:.0f} fps", "≥ 30 fps"),
        ("Panning, 1/256 in view", "{:.0f} fps", "≥ 30 fps"),
        ("Panning, a quarter in view, with a search", "{:.0f} fps", "≥ 30 fps"),
    ], large, small):
        print(f"| {name} | {form.format(ours)} | {form.format(control)} | {ours / control:.2f} | "
              f"{target} |")


if __name__ == "__main__":
    main()
