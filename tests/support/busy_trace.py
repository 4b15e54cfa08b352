"""A trace.dat of any length, of a busy game on four CPUs. One second is built, and repeated."""
import random
import struct
from pathlib import Path

from .tracedat import TraceBuilder

CPUS, THREADS, PAGE = 4, 120, 4096
SECOND = 1_000_000_000
FRAME = SECOND // 60


def _add_frame(trace: TraceBuilder, number: int, chance: random.Random) -> None:
    start = number * FRAME
    trace.add(start, 0, 0, "drm_vblank_event", seq=number)
    for job in range(8):
        trace.add(start + 2_000_000 * job + 1, 1, 0, "dma_fence_signaled", driver="msm",
                  timeline="ring0", context=7, seqno=8 * number + job)
    for cpu in range(CPUS):
        for at in chance.sample(range(start + 10_000, start + FRAME - 500_000, 400_000), 24):
            tid = 1000 + cpu + CPUS * int(chance.random() ** 3 * THREADS / CPUS)
            pid = tid - tid % 10
            trace.wake(at, cpu, 0, tid, target_cpu=cpu)
            trace.add(at + 2000, cpu, 0, "cpu_idle", state=-1, cpu_id=cpu)
            trace.switch(at + 5000, cpu, 0, tid)
            if chance.random() < 0.5:
                trace.marker(at + 9000, cpu, tid, f"B|{pid}|draw layer {at % 7}")
                trace.marker(at + 90_000, cpu, tid, f"E|{pid}")
                trace.marker(at + 95_000, cpu, tid, f"C|{pid}|queued|{at % 50}")
            trace.switch(at + chance.randrange(100_000, 390_000), cpu, tid, 0)
            trace.add(at + 395_000, cpu, 0, "cpu_idle", state=1, cpu_id=cpu)


def busy_second() -> TraceBuilder:
    trace, chance = TraceBuilder(cpus=CPUS, page_size=PAGE), random.Random(1)
    for tid in range(1000, 1000 + THREADS):
        trace.task(tid, f"worker-{tid}", tgid=tid - tid % 10)
    for number in range(60):
        _add_frame(trace, number, chance)
    return trace


def write_repeated(path: Path, at_least: int, second: TraceBuilder,
                   ends: TraceBuilder | None = None) -> int:
    """Repeats `second`, between two of `ends`, which must have the same types in the same order.

    Returns the number of events that it wrote."""
    parts = [(second, -(-at_least // second.event_count()))]
    if ends:
        parts = [(ends, 1), *parts, (ends, 1)]
    runs = [[(trace.pages("", cpu), count) for trace, count in parts] for cpu in range(second.cpus)]
    with path.open("wb") as out:
        out.write(second.header([""], [[sum(len(run) * n for run, n in cpu) for cpu in runs]]))
        for cpu in runs:
            for number, run in enumerate((run for run, n in cpu for _ in range(n)), 1):
                pages = bytearray(run)
                for at in range(0, len(run), PAGE):
                    struct.pack_into("<Q", pages, at,
                                     struct.unpack_from("<Q", run, at)[0] + number * SECOND)
                out.write(pages)
    return int(sum(trace.event_count() * count for trace, count in parts))


def write_busy_trace(path: Path, at_least: int) -> int:
    return write_repeated(path, at_least, busy_second())
