"""What one run of a program takes, for the benchmarks of the analysis."""
import os
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple

ANALYSIS = Path(os.environ.get("RINGTAP_BUILD", "build")) / "ringtap-analysis"


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    resident_mb: float


def cost_of(*command: str | Path, out: IO[bytes] | int = subprocess.DEVNULL) -> Cost:
    """time(1) stands between, since a child's peak memory starts at that of its parent."""
    start_s = time.monotonic()
    done = subprocess.run(["time", "--format", "%U %S %M", *command], text=True, stdout=out,
                          stderr=subprocess.PIPE)
    wall_s = time.monotonic() - start_s
    # A trace without frames is an answer too.
    if done.returncode and "has no frames" not in done.stderr:
        raise SystemExit(f"{' '.join(map(str, command))}: {done.stderr}")
    user_s, system_s, resident_kb = map(float, done.stderr.split()[-3:])
    return Cost(wall_s, user_s + system_s, resident_kb / 1024)


def best_of(costs: Iterable[Cost]) -> Cost:
    """The least times, since other work only adds to them, and the most memory."""
    walls, cpus, residents = zip(*costs)
    return Cost(min(walls), min(cpus), max(residents))


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**no**"
