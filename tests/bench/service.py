"""The daemon as a background service: long captures, fetches, and what it does to a frame loop."""
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from statistics import median, quantiles

import host
import loads
from host import (BUILD, MIB, ROOT, Failure, background, instances_open_in, run, seconds,
                  wait_for)
from recorders import Ringtap
from report import Bystanders, Plan, Row, amount, compared, limited, none_lost

EVENTS_PER_SECOND = 20_000
LAST_S = 10


def fetch_all(ringtap: Ringtap) -> None:
    ringtap.call("fetch", "bench", "-o", ringtap.folder / "all.dat")


def save(ringtap: Ringtap) -> None:
    ringtap.call("trigger", "bench", "by the benchmark")
    wait_for("the save", lambda: len(ringtap.captures()) > 1, period_s=0.1)
    ringtap.call("release", "bench-*")


def growth(ringtap: Ringtap, trips: int) -> Iterator[Row]:
    """Records the pipe load, then nine more of it."""
    def totals() -> tuple[float, float]:
        return (ringtap.cpu_ns() - cpu_before) / 1e6, host.peak_rss_bytes(ringtap.pid) / MIB

    cpu_before = ringtap.cpu_ns()
    loads.pipe(trips)
    once_ms, once_mb = totals()
    loads.pipe(9 * trips)
    tenfold_ms, tenfold_mb = totals()
    yield compared("Ten times the pipe load: CPU", "ms", tenfold_ms, "once", once_ms, 12)
    yield compared("Ten times the pipe load: daemon's peak RSS", "MB", tenfold_mb, "once", once_mb,
                   1.2)
    yield none_lost("Ten times the pipe load: events lost", ringtap.lost())


def recent_fetch(ringtap: Ringtap, plan: Plan) -> Row:
    path = ringtap.folder / "last.dat"
    with background(*loads.paced_pipe_command(EVENTS_PER_SECOND, 600)):
        time.sleep(LAST_S)
        times = [seconds(lambda: ringtap.call("fetch", "bench", "--last", LAST_S, "-o", path))
                 for _ in range(2 * plan.rounds + 1)]
    return limited(f"Fetch of the last {LAST_S} s ({path.stat().st_size / MIB:.0f} MB) of a full "
                   f"{plan.ring_bytes // MIB} MB ring", "ms", median(times) * 1e3, 100)


def large_fetch(ringtap: Ringtap) -> Iterator[Row]:
    status = ringtap.status()
    with background(BUILD / "bench/bus_probe", env=ringtap.env, stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE) as probe:
        fetch_s = seconds(lambda: run(BUILD / "ringtap", "fetch", "bench", "-o", "-",
                                      env=ringtap.env, stdout=subprocess.DEVNULL))
        replies_ns = list(map(int, probe.communicate()[0].split()))
        if probe.returncode:
            raise Failure("a call failed during the fetch")
    yield Row(f"Fetch of that whole ring, {status['events'] / 1e6:.0f} million events",
              amount(fetch_s, "s"))
    yield limited("Slowest D-Bus reply during that fetch", "ms", max(replies_ns) / 1e6, 50)


def long_capture(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    with Ringtap(buffer_bytes=plan.ring_bytes) as ringtap:
        bystanders.look()
        ringtap.start()
        yield from growth(ringtap, plan.trips)
        while not ringtap.status()["evicted"]:
            loads.pipe(plan.trips)
        bystanders.look()
        yield recent_fetch(ringtap, plan)
        bystanders.look()
        yield from large_fetch(ringtap)
        bystanders.look()


def redaction(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    """Every marker is different, which is the worst case for pseudonyms."""
    def fetch_ms(*flags: str) -> float:
        return 1e3 * seconds(lambda: ringtap.call("fetch", "bench", *flags, "-o",
                                                  ringtap.folder / "fetched.dat"))

    def write_markers() -> None:
        instance = min(instances_open_in(ringtap.pid), key=lambda each: len(each.path.name))
        run(BUILD / "tests/markers", instance.path / "trace_marker", plan.trips, 1_000_000)

    def write_pipe() -> None:
        loads.pipe(plan.trips)

    for name, load in [("the pipe load", write_pipe), ("markers", write_markers)]:
        with Ringtap() as ringtap:
            ringtap.start("-s", "markers")
            load()
            ringtap.call("stop", "bench")
            bystanders.look()
            plain, redacted = zip(*((fetch_ms(), fetch_ms("--redact")) for _ in range(plan.rounds)))
            yield compared(f"Redacted fetch of {name}", "ms", median(redacted), "plain",
                           median(plain), 2)
            yield Row(f"Redacted fetch of {name}: daemon's peak RSS",
                      amount(host.peak_rss_bytes(ringtap.pid) / MIB, "MB"))


def neighbours(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    bystanders.look()
    with Ringtap() as ringtap:
        ringtap.start()
        with background(BUILD / "bench/pingpong", 1000 * plan.trips):
            for _ in range(2 * plan.rounds):
                ringtap.call("release", ringtap.call("start", "-s", "markers").strip())
        ringtap.finish()
        yield none_lost(f"Pipe, while {2 * plan.rounds} other captures start and stop: events lost",
                        ringtap.lost())


def small_rings(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    """The background profile, with the sets that may be used outside an emulator."""
    bystanders.look()
    with Ringtap(is_usual=True, buffer_bytes=16 * MIB) as ringtap:
        ringtap.start("--profile", str(ROOT / "init/background.conf"))
        ring_bytes = sum(each.ring_bytes() for each in instances_open_in(ringtap.pid))
        for _ in range(plan.rounds):
            loads.pipe(plan.trips)
        ringtap.finish()
        yield limited("Background profile: kernel rings of each CPU", "MB",
                      ring_bytes / MIB / (os.cpu_count() or 1), 1.5)
        yield none_lost("Background profile, pipe: events lost", ringtap.lost())


def quiet(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    with Ringtap() as ringtap:
        ringtap.start()
        time.sleep(1)
        before = host.wake_ups(ringtap.pid)
        duration_s = seconds(lambda: time.sleep(plan.quiet_s))
        rate = (host.wake_ups(ringtap.pid) - before) / duration_s
    bystanders.look()
    yield limited("Wake-ups of a quiet ring, counters off", "a second", rate, 1)


@contextmanager
def all_the_time(action: Callable[[Ringtap], None], ringtap: Ringtap) -> Iterator[None]:
    def repeat() -> None:
        while not enough.is_set():
            action(ringtap)

    enough = threading.Event()
    with ThreadPoolExecutor() as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            enough.set()
        repeating.result()


@contextmanager
def every_cpu_busy() -> Iterator[None]:
    with ExitStack() as spinners:
        for _ in range(os.cpu_count() or 1):
            spinners.enter_context(background("sh", "-c", "while :; do :; done"))
        yield


def frame_times(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    """Each round has two runs with no capture. How much those differ is the noise."""
    def p99_ms() -> float:
        times_ns = list(map(int, run(BUILD / "bench/frame_loop", plan.frames).split()))
        return quantiles(times_ns, n=100, method="inclusive")[98] / 1e6

    off, on, fetching, saving = [], [], [], []
    calm_s, busy_s = [], []
    with Ringtap() as ringtap:
        for _ in range(plan.rounds):
            bystanders.look()
            off.append(p99_ms())
            ringtap.start("--before", "60s", "--after", "0", "--cooldown", "0")
            loads.pipe(plan.trips // 4)
            on.append(p99_ms())
            with all_the_time(fetch_all, ringtap):
                fetching.append(p99_ms())
            with all_the_time(save, ringtap):
                saving.append(p99_ms())
            calm_s.append(seconds(lambda: fetch_all(ringtap)))
            with every_cpu_busy():
                busy_s.append(seconds(lambda: fetch_all(ringtap)))
            ringtap.release()
            off.append(p99_ms())
    usual = f"off {median(off):.2f} ms ({min(off):.2f} to {max(off):.2f})"
    for condition, times in [("capture on", on), ("during fetches", fetching),
                             ("during saves", saving)]:
        yield Row(f"p99 frame time at 60 Hz, {condition}", f"{median(times):.2f} ms", usual,
                  median(times) / median(off), "≤ the worst when off",
                  median(times) <= max(off))
    yield compared("That fetch, with every CPU busy", "ms", median(busy_s) * 1e3, "calm",
                   median(calm_s) * 1e3)
