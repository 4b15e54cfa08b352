"""How fast `ringtap convert` is beside `trace-cmd report -N`, and in how much memory."""
import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.busy_trace import write_busy_trace  # noqa: E402

BUILD = Path(os.environ.get("RINGTAP_BUILD", "build"))
PEER = "`trace-cmd report -N`"
FORMATS = {"Text": "text", "Perfetto": "perfetto", "JSON": "json", "trace.dat 7": "dat7"}
WITH_TARGET = ("Text", "Perfetto")
LEAST_RATIO, MOST_MB = 8, 64
LONGER = 4


class Cost(NamedTuple):
    cpu_s: float
    resident_mb: float


def cost_of(*command: str | Path) -> Cost:
    """time(1) stands between, since a child's peak memory starts at that of its parent."""
    done = subprocess.run(["time", "--format", "%U %S %M", *command], check=True, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    user_s, system_s, resident_kb = map(float, done.stderr.split()[-3:])
    return Cost(user_s + system_s, resident_kb / 1024)


def cost_of_all(trace: Path, with_peer: bool) -> dict[str, Cost]:
    costs = {PEER: cost_of("trace-cmd", "report", "-N", trace)} if with_peer else {}
    return costs | {name: cost_of(BUILD / "ringtap-analysis", "convert", trace, "-o", "-",
                                  "--format", option) for name, option in FORMATS.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a million events, and one round")
    wanted, rounds = (1_000_000, 1) if parser.parse_args().quick else (3_000_000, 3)
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "busy.dat"
        events = write_busy_trace(trace, wanted)
        samples = [cost_of_all(trace, with_peer=True) for _ in range(rounds)]
        write_busy_trace(trace, LONGER * wanted)
        longer = cost_of_all(trace, with_peer=False)

    best = {name: min(costs[name] for costs in samples) for name in samples[0]}
    print(f"{events:,} events; CPU time, the best of {rounds}.\n")
    print(f"| Output | Million events/s | Times as fast | Peak memory | At {LONGER} times the "
          f"length | {LEAST_RATIO} times, {MOST_MB} MB |\n|---|---|---|---|---|---|")
    for name, cost in best.items():
        ratio = best[PEER].cpu_s / cost.cpu_s
        met = ""
        if name in WITH_TARGET:
            is_small = max(cost.resident_mb, longer[name].resident_mb) <= MOST_MB
            met = "met" if ratio >= LEAST_RATIO and is_small else "**no**"
        grown = f"{longer[name].resident_mb:.0f} MB" if name in longer else ""
        print(f"| {name} | {events / cost.cpu_s / 1e6:.2f} | {ratio:.1f} | "
              f"{cost.resident_mb:.0f} MB | {grown} | {met} |")


if __name__ == "__main__":
    main()
