"""What recording costs in all, beside Perfetto and a bare splice."""
import time
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache
from statistics import median

import loads
from host import MIB, Failure, seconds
from loads import Load
from recorders import Perfetto, Recorder, Ringtap, Splice
from report import Bystanders, Plan, Row, amount, compared, none_lost


@dataclass(frozen=True)
class Cost:
    idle_mb: float
    start_ms: float
    recorder_ms: float
    load_ms: float
    held_kb: float
    memory_mb: float
    events: float
    lost: float


@dataclass(frozen=True)
class Contest:
    """Medians, but the sums of losses."""

    costs: list[Cost]  # of each recorder
    unrecorded_ms: list[float]  # the load alone, in each round

    def slowdown_ms(self, index: int) -> float:
        return self.costs[index].load_ms - median(self.unrecorded_ms)

    def is_clear(self, index: int) -> bool:
        """Whether that slowdown stands out from the noise."""
        return self.costs[index].load_ms > max(self.unrecorded_ms)


def record(recorder: Recorder, load: Load) -> Cost:
    with recorder:
        time.sleep(0.1)
        idle = recorder.pss_bytes()
        start_s = seconds(recorder.start)
        time.sleep(0.1)
        events_before = recorder.events()
        cpu_before = recorder.cpu_ns()
        load_ns = load()
        memory = recorder.pss_bytes() + recorder.outside_bytes()
        recorder.finish()
        cpu = recorder.cpu_ns() - cpu_before
        events, lost = recorder.events() - events_before, recorder.lost()
        if events <= 0:
            raise Failure(f"{recorder.name} recorded nothing")
        return Cost(idle / MIB, start_s * 1e3, cpu / 1e6, load_ns / 1e6,
                    recorder.held_bytes() / 1024, memory / MIB, events, lost)


def interleave(recorders: Sequence[Recorder], load: Load, rounds: int,
               bystanders: Bystanders) -> Contest:
    costs: list[list[Cost]] = [[] for _ in recorders]
    unrecorded_ms = []
    for turn in range(rounds):
        unrecorded_ms.append(load() / 1e6)
        for place in range(len(recorders)):
            index = (turn + place) % len(recorders)
            bystanders.look()
            costs[index].append(record(recorders[index], load))
    return Contest([replace(Cost(*(median(each) for each in zip(*map(astuple, runs)))),
                            lost=sum(cost.lost for cost in runs)) for runs in costs], unrecorded_ms)


def rivals() -> list[Recorder]:
    """ringtap and Perfetto with the same events, then each with its usual configuration."""
    return [kind(is_usual) for is_usual in (False, True) for kind in (Ringtap, Perfetto)]


@cache
def pipe_contest(plan: Plan) -> tuple[Contest, Bystanders]:
    bystanders = Bystanders()
    return interleave([*rivals(), Splice()], lambda: loads.steady_pipe(plan.trips),
                      plan.rounds, bystanders), bystanders


def rows_of(load: str, contest: Contest, plan: Plan, most_cpu: float,
            most_bytes: float) -> Iterator[Row]:
    """Only the pipe slows down by more than its noise, so it gives the price of an event."""
    pipe, _ = pipe_contest(plan)

    def whole_ms(index: int) -> float:
        cost = contest.costs[index]
        return cost.recorder_ms + cost.events * pipe.slowdown_ms(index) / pipe.costs[index].events

    alone = contest.unrecorded_ms
    yield Row(f"{load}: its own CPU, unrecorded",
              f"{amount(median(alone), 'ms')} ({min(alone):,.0f} to {max(alone):,.0f})")
    for first, setting in [(0, "same events"), (2, "usual")]:
        ours, theirs = contest.costs[first:first + 2]
        name = f"{load}, {setting}"
        yield Row(f"{name}: events", amount(round(ours.events), ""),
                  f"Perfetto {amount(round(theirs.events), '')}")
        yield Row(f"{name}: slowed down by", f"{contest.slowdown_ms(first):,.0f} ms",
                  f"Perfetto {contest.slowdown_ms(first + 1):,.0f} ms")
        yield compared(f"{name}: recorder's CPU", "ms", ours.recorder_ms, "Perfetto",
                       theirs.recorder_ms, most_cpu)
        if pipe.is_clear(first) and pipe.is_clear(first + 1):
            yield compared(f"{name}: **whole cost**", "ms", whole_ms(first), "Perfetto",
                           whole_ms(first + 1), 0.85)
        else:
            yield Row(f"{name}: **whole cost**", "the machine is too noisy to tell")
        yield compared(f"{name}: bytes held", "KB", ours.held_kb, "Perfetto", theirs.held_kb,
                       most_bytes)
    yield none_lost(f"{load}: events lost, in all rounds",
                    sum(cost.lost for cost in contest.costs[0:4:2]),
                    f"Perfetto {amount(sum(cost.lost for cost in contest.costs[1:4:2]), '')}")


def start_ms_with(*options: str) -> float:
    with Ringtap() as ringtap:
        time.sleep(0.1)
        return seconds(lambda: ringtap.start(*options)) * 1e3


def pipe(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    contest, seen = pipe_contest(plan)
    bystanders.shares += seen.shares
    ours, perfetto, ours_usual, perfetto_usual, splice = contest.costs
    yield from rows_of("Pipe", contest, plan, 0.4, 0.5)
    yield compared("Pipe, same events: recorder's CPU", "ms", ours.recorder_ms, "splice",
                   splice.recorder_ms)
    yield compared("Pipe: memory, with store and kernel rings", "MB", ours.memory_mb,
                   "Perfetto", perfetto.memory_mb)
    yield compared("Idle memory (PSS)", "MB", ours.idle_mb, "Perfetto", perfetto.idle_mb, 0.4)
    yield compared("Request until events flow, same events", "ms", ours.start_ms,
                   "Perfetto", perfetto.start_ms, 0.3)
    yield compared("Request until events flow, usual", "ms", ours_usual.start_ms,
                   "Perfetto", perfetto_usual.start_ms, 0.3)
    yield compared("Request until events flow, same events and `--clock local`", "ms",
                   median(start_ms_with("--clock", "local") for _ in range(plan.rounds)),
                   "Perfetto", perfetto.start_ms)


def compiling(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    contest = interleave(rivals(), lambda: loads.parallel_compile(plan.builds), plan.rounds,
                         bystanders)
    yield from rows_of("Compile", contest, plan, 0.5, 0.5)


def desktop(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    with loads.browser(plan.desktop_s) as load:
        contest = interleave(rivals(), load, plan.rounds, bystanders)
    yield from rows_of("Desktop", contest, plan, 0.5, 0.5)
