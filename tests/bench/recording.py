"""What recording costs, beside Perfetto and a bare splice."""
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from statistics import median

import loads
from host import MIB, Failure, seconds
from recorders import Perfetto, Recorder, Ringtap, Splice
from report import Bystanders, Plan, Row, amount, compared, none_lost


@dataclass(frozen=True)
class Cost:
    idle_mb: float
    start_ms: float
    ns_per_event: float
    bytes_per_event: float
    memory_mb: float
    events: float
    lost: float


def record(recorder: Recorder, load: Callable[[], None]) -> Cost:
    with recorder:
        time.sleep(0.1)
        idle = recorder.pss_bytes()
        start_s = seconds(recorder.start)
        time.sleep(0.1)
        events_before = recorder.events()
        cpu_before = recorder.cpu_ns()
        load()
        memory = recorder.pss_bytes() + recorder.outside_bytes()
        recorder.finish()
        cpu = recorder.cpu_ns() - cpu_before
        events, lost = recorder.events(), recorder.lost()
        if events <= events_before:
            raise Failure(f"{recorder.name} recorded nothing")
        return Cost(idle / MIB, start_s * 1e3, cpu / (events - events_before),
                    recorder.held_bytes() / events, memory / MIB, events, lost)


def interleave(recorders: Sequence[Recorder], load: Callable[[], None], rounds: int,
               bystanders: Bystanders) -> list[Cost]:
    """Returns each recorder's medians, but the sum of its losses."""
    costs: list[list[Cost]] = [[] for _ in recorders]
    for turn in range(rounds):
        for place in range(len(recorders)):
            index = (turn + place) % len(recorders)
            bystanders.look()
            costs[index].append(record(recorders[index], load))
    return [Cost(*([median(column) for column in zip(*map(astuple, runs))][:-1] +
                   [sum(cost.lost for cost in runs)])) for runs in costs]


def losses(load: str, ours: Cost, perfetto: Cost) -> Row:
    return none_lost(f"{load}: events lost, in all rounds", ours.lost,
                     f"Perfetto {amount(perfetto.lost, '')}")


def start_ms_with(*options: str) -> float:
    with Ringtap() as ringtap:
        time.sleep(0.1)
        return seconds(lambda: ringtap.start(*options)) * 1e3


def pipe(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    ours, perfetto, splice = interleave([Ringtap(), Perfetto(), Splice()],
                                        lambda: loads.pipe(plan.trips), plan.rounds, bystanders)
    yield compared(f"Pipe, {ours.events / 1e6:.1f} million events: CPU per event", "ns",
                   ours.ns_per_event, "Perfetto", perfetto.ns_per_event, 0.5)
    yield compared("Pipe: CPU per event", "ns", ours.ns_per_event, "splice", splice.ns_per_event)
    yield compared("Pipe: bytes held per event", "B", ours.bytes_per_event,
                   "Perfetto", perfetto.bytes_per_event, 0.6)
    yield compared("Pipe: memory, with store and kernel rings", "MB", ours.memory_mb,
                   "Perfetto", perfetto.memory_mb)
    yield losses("Pipe", ours, perfetto)
    yield compared("Idle memory (PSS)", "MB", ours.idle_mb, "Perfetto", perfetto.idle_mb, 0.4)
    yield compared("Request until events flow", "ms", ours.start_ms,
                   "Perfetto", perfetto.start_ms, 0.5)
    yield compared("Request until events flow", "ms", ours.start_ms, "splice", splice.start_ms)
    yield compared("Request until events flow, with `--clock local`", "ms",
                   median(start_ms_with("--clock", "local") for _ in range(plan.rounds)),
                   "Perfetto", perfetto.start_ms)


def compiling(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    perfetto, ours = interleave([Perfetto(), Ringtap()],
                                lambda: loads.parallel_compile(plan.compile_s), plan.rounds,
                                bystanders)
    yield compared(f"Compile, {ours.events / 1e3:.0f} thousand events: CPU per event", "ns",
                   ours.ns_per_event, "Perfetto", perfetto.ns_per_event, 1)
    yield compared("Compile: bytes held per event", "B", ours.bytes_per_event,
                   "Perfetto", perfetto.bytes_per_event, 1)
    yield losses("Compile", ours, perfetto)
