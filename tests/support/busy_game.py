"""A page of any number of events, of a game that keeps 200 threads busy on eight CPUs."""
import random
import subprocess
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from .paths import BUILD

CPUS, THREADS, PERIOD_US = 8, 200, 16_667
START_S = 100
FLIP_IS_MISSED_EVERY = 97


def frame_events(number: int, running: list[int], chance: random.Random) -> list[tuple[int, str]]:
    """About 1,000 events, with their microseconds into the frame."""
    events = []

    def add(at: int, cpu: int, text: str) -> None:
        tid = running[cpu]
        task = f"worker-{tid} ({tid - tid % 10:7})" if tid else "<idle>-0 (-------)"
        events.append((at, f"{task} [{cpu:03}] ..... %s: {text}\n"))

    add(0, 0, f"drm_vblank_event: crtc=0, seq={number}")
    if number % FLIP_IS_MISSED_EVERY:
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
            yield line % f"{START_S + (number * PERIOD_US + at) / 1e6:.6f}"


def make_page(folder: Path, events: int) -> Path:
    text, page = folder / f"{events}.txt", folder / f"{events}.html"
    with text.open("w") as file:
        file.write("# tracer: nop\n")
        file.writelines(islice(lines(), events))
    subprocess.run([BUILD / "ringtap-analysis", "convert", text, "-o", page], check=True,
                   stderr=subprocess.DEVNULL)
    text.unlink()
    return page
