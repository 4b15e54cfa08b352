"""The work that is recorded. A load does a fixed amount, and returns the CPU time that it took."""
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL

import host
from host import BUILD, ROOT, Failure, background, run

Load = Callable[[], int]

EVENTS_PER_TRIP = 3
PIECES = 50
BROWSER_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-sync", "--disable-background-networking", "--disable-component-update",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-port=0",
                 "--window-size=800,600"]
ANIMATION = """data:text/html,<style>@keyframes a{to{margin-left:300px}}</style>
    <p style='animation:a 2s infinite'>ringtap<p id=clock><script>
    (function draw(now) { clock.textContent = now; requestAnimationFrame(draw) })()</script>"""


def pipe(trips: int) -> int:
    before = host.children_cpu_ns()
    run(BUILD / "bench/pingpong", trips)
    return host.children_cpu_ns() - before


def steady_pipe(trips: int) -> int:
    """The same in pieces, all priced as the quickest: a shared machine only ever adds time."""
    return PIECES * min(pipe(trips // PIECES) for _ in range(PIECES))


def paced_pipe_command(events_per_second: int, duration_s: float) -> list[str]:
    trips_per_second = events_per_second // EVENTS_PER_TRIP
    return [str(BUILD / "bench/pingpong"), str(int(trips_per_second * duration_s)),
            str(trips_per_second)]


def parallel_compile(builds: int) -> int:
    """Builds this project's common code from nothing, with twice as many jobs as CPUs."""
    before = host.children_cpu_ns()
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    for _ in range(builds):
        with tempfile.TemporaryDirectory() as folder:
            run("make", "-C", ROOT, f"-j{2 * (os.cpu_count() or 1)}", f"BUILD={folder}",
                "CFLAGS=-O0 -pipe", f"{folder}/libcommon.a", env=env | {"CCACHE_DISABLE": "1"})
    return host.children_cpu_ns() - before


@contextmanager
def browser(duration_s: float) -> Iterator[Load]:
    """Chromium animates a page at 60 Hz throughout. The load is `duration_s` of that."""
    def cpu_ns_by_process() -> dict[int, int]:
        times = {}
        for pid in host.family(process.pid):
            with suppress(OSError):  # it has just ended
                times[pid] = host.cpu_ns(pid)
        return times

    def animate() -> int:
        before = cpu_ns_by_process()
        time.sleep(duration_s)
        if process.poll() is not None:
            raise Failure("Chromium has ended")
        return sum(ns - before.get(pid, 0) for pid, ns in cpu_ns_by_process().items())

    if not (program := shutil.which("chromium")):
        raise Failure("chromium is not installed")
    with (tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
          background(program, *BROWSER_FLAGS, *["--no-sandbox"] * (os.geteuid() == 0),
                     f"--user-data-dir={profile}", ANIMATION, stdout=DEVNULL,
                     stderr=DEVNULL) as process):
        time.sleep(5)  # until it has started
        yield animate
