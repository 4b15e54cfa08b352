"""The work that is recorded."""
import os
import tempfile
import time

from host import BUILD, ROOT, run

EVENTS_PER_TRIP = 3


def pipe(trips: int) -> None:
    run(BUILD / "bench/pingpong", trips)


def paced_pipe_command(events_per_second: int, duration_s: float) -> list[str]:
    trips_per_second = events_per_second // EVENTS_PER_TRIP
    return [str(BUILD / "bench/pingpong"), str(int(trips_per_second * duration_s)),
            str(trips_per_second)]


def parallel_compile(duration_s: float) -> None:
    """Builds this project's common code from nothing, again and again, on twice the CPUs."""
    deadline = time.monotonic() + duration_s
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    while time.monotonic() < deadline:
        with tempfile.TemporaryDirectory() as folder:
            run("make", "-C", ROOT, f"-j{2 * (os.cpu_count() or 1)}", f"BUILD={folder}",
                "CFLAGS=-O0 -pipe", f"{folder}/libcommon.a", env=env)
