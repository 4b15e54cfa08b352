"""Traces of any length, in the shapes that cost `frames` most. Each repeats one second."""
import random
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .busy_trace import FRAME, SECOND, busy_second, write_repeated
from .tracedat import TraceBuilder

US = 1_000
GAME, RIVAL, CPUS = 100, 200, 4
IN_INTERRUPT = 8


def _machine() -> TraceBuilder:
    trace = TraceBuilder(cpus=CPUS)
    trace.task(GAME, "game", tgid=GAME)
    trace.task(RIVAL, "rival", tgid=RIVAL)
    trace.define("drm:drm_vblank_event_delivered", "void *file; int crtc; u32 seq")
    for event in "amdgpu_cs_ioctl", "amdgpu_sched_run_job":
        trace.define(f"amdgpu:{event}", "string timeline; u32 context; u32 seqno")
    for event in "print", "sched_switch", "sched_waking", "dma_fence_signaled":
        trace.fields(event)
    return trace


def _add_game(trace: TraceBuilder, late_every: int) -> TraceBuilder:
    """On CPU 0. The last frame of each `late_every` refreshes runs through two of them."""
    for number in range(60):
        at, place = number * FRAME, number % late_every
        if place == late_every - 1:
            continue
        done = at + (22_000 if place == late_every - 2 else 6_000) * US
        trace.add(at, 0, 0, "drm_vblank_event_delivered", file=1, _flags=IN_INTERRUPT)
        trace.wake(at + 5 * US, 0, 0, GAME, _flags=IN_INTERRUPT)
        trace.switch(at + 20 * US, 0, 0, GAME)
        trace.marker(at + 30 * US, 0, GAME, f"B|{GAME}|frame")
        trace.marker(done, 0, GAME, f"E|{GAME}")
        trace.switch(done + 10 * US, 0, GAME, 0)
    return trace


def _add_workers(trace: TraceBuilder, threads: int) -> TraceBuilder:
    """On each of the other CPUs, a thread wakes the next and leaves the CPU to it."""
    chance = random.Random(1)
    for tid in range(1000, 1000 + threads):
        trace.task(tid, f"worker-{tid}", tgid=tid - tid % 10)
    for cpu in range(1, CPUS):
        own = range(999 + cpu, 1000 + threads, CPUS - 1)
        turns = [own[turn % len(own)] for turn in range(10_000)]
        for turn, tid in enumerate(turns):
            at = turn * 100 * US + chance.randrange(80 * US)
            trace.wake(at, cpu, turns[turn - 1], tid, target_cpu=cpu)
            trace.switch(at + 5 * US, cpu, turns[turn - 1], tid)
    return trace


def _add_jobs(trace: TraceBuilder) -> TraceBuilder:
    for number in range(10_000):
        at, job = number * 100 * US, dict(timeline="gfx", context=7, seqno=number)
        trace.add(at, 1, RIVAL, "amdgpu_cs_ioctl", **job)
        trace.add(at + 10 * US, 2, 0, "amdgpu_sched_run_job", **job)
        trace.add(at + 90 * US, 3, 0, "dma_fence_signaled", driver="amdgpu", **job)
    return trace


def _add_struggle(trace: TraceBuilder) -> TraceBuilder:
    """The game never gets to its next frame, and shares CPU 0 with a rival meanwhile."""
    for at in range(0, SECOND, 100 * US):
        trace.switch(at, 0, RIVAL, GAME, "R")
        trace.switch(at + 30 * US, 0, GAME, RIVAL, "R")
    return trace


def _stall_ends() -> TraceBuilder:
    trace = _add_game(_machine(), 60)
    trace.switch(SECOND - 20 * US, 0, 0, GAME)
    trace.switch(SECOND - 10 * US, 0, GAME, RIVAL, "R")
    return trace


class Shape(NamedTuple):
    second: Callable[[], TraceBuilder]
    ends: Callable[[], TraceBuilder] | None = None
    options: tuple[str, ...] = ()  # that `frames` needs

    def write(self, path: Path, at_least: int) -> int:
        return write_repeated(path, at_least, self.second(), self.ends() if self.ends else None)


SHAPES = {
    "No frames": Shape(busy_second),
    "12 programs, often late": Shape(busy_second, options=("--slice", "draw layer")),
    "Scheduling, rarely late": Shape(lambda: _add_workers(_add_game(_machine(), 60), 120)),
    "Scheduling, often late": Shape(lambda: _add_workers(_add_game(_machine(), 6), 120)),
    "30,000 threads": Shape(lambda: _add_workers(_add_game(_machine(), 6), 30_000)),
    "GPU jobs": Shape(lambda: _add_jobs(_add_game(_machine(), 6))),
    "One stall, waiting": Shape(lambda: _add_workers(_machine(), 120), _stall_ends),
    "One stall, running": Shape(lambda: _add_struggle(_machine()), _stall_ends),
    "Frames alone": Shape(lambda: _add_game(_machine(), 60)),
}
