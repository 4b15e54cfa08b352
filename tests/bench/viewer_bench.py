"""How fast the viewer opens a million events, and pans over them, in a browser without a GPU."""
import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.browser import Browser  # noqa: E402
from support.chromium import Chromium  # noqa: E402
from support.firefox import Firefox  # noqa: E402

BUILD = Path(os.environ.get("RINGTAP_BUILD", "build"))
CPUS, THREADS, PERIOD_US = 8, 200, 16_667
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


def frame_events(number: int, running: list[int], chance: random.Random) -> list[tuple[int, str]]:
    """About 1,000 events, with their microseconds into the frame: a busy game on eight CPUs."""
    events = []

    def add(at: int, cpu: int, text: str) -> None:
        tid = running[cpu]
        task = f"worker-{tid} ({tid - tid % 10:7})" if tid else "<idle>-0 (-------)"
        events.append((at, f"{task} [{cpu:03}] ..... %s: {text}\n"))

    add(0, 0, f"drm_vblank_event: crtc=0, seq={number}")
    if number % 97:
        add(0, 0, f"drm_vblank_event_delivered: file=1, crtc=0, seq={number}")
    for job in range(4):
        fence = f"timeline=gfx, context=5, seqno={4 * number + job}"
        for delay, name in enumerate(["amdgpu_cs_ioctl", "amdgpu_sched_run_job",
                                      "dma_fence_signaled"]):
            add(4000 * job + 1200 * delay, 0, f"{name}: {fence}")
    for cpu in range(CPUS):
        for at in sorted(chance.sample(range(10, PERIOD_US - 200, 200), 36)):
            old = running[cpu]
            new = 0 if old and chance.random() < 0.3 else 1000 + cpu + CPUS * int(
                chance.random() ** 3 * THREADS / CPUS)
            if new == old:
                continue
            if new:
                add(at - 5, cpu, f"sched_waking: comm=worker pid={new} prio=120 target_cpu={cpu}")
            add(at, cpu, f"sched_switch: prev_comm=worker prev_pid={old} prev_prio=120 "
                         f"prev_state=S ==> next_comm=worker next_pid={new} next_prio=120")
            running[cpu] = new
            if new and chance.random() < 0.6:
                pid = new - new % 10
                for delay, text in [(5, f"B|{pid}|task"), (20, f"B|{pid}|step {at % 7}"),
                                    (90, f"E|{pid}"), (150, f"E|{pid}"),
                                    (160, f"C|{pid}|queued|{at % 50}")]:
                    add(at + delay, cpu, f"tracing_mark_write: {text}")
    return sorted(events, key=lambda event: event[0])


def lines() -> Iterator[str]:
    running, chance = [0] * CPUS, random.Random(1)
    for number in count():
        for at, line in frame_events(number, running, chance):
            yield line % f"{100 + (number * PERIOD_US + at) / 1e6:.6f}"


def make_page(folder: Path, events: int) -> Path:
    text, page = folder / f"{events}.txt", folder / f"{events}.html"
    with text.open("w") as file:
        file.write("# tracer: nop\n")
        file.writelines(islice(lines(), events))
    subprocess.run([BUILD / "ringtap-analysis", "convert", text, "-o", page], check=True,
                   stderr=subprocess.DEVNULL)
    return page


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
    return [page.stat().st_size / 1e6, opening,
            *(panning_fps(browser, zoom, 1 if quick else 4) for zoom in (2, 8))]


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
        ("Size of the page", "{:.1f} MB", ""), ("Opening", "{:.2f} s", "≤ 3 s"),
        ("Panning, a quarter in view", "{:.0f} fps", "≥ 30 fps"),
        ("Panning, 1/256 in view", "{:.0f} fps", "≥ 30 fps"),
    ], large, small):
        print(f"| {name} | {form.format(ours)} | {form.format(control)} | {ours / control:.2f} | "
              f"{target} |")


if __name__ == "__main__":
    main()
