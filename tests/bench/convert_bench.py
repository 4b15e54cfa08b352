"""How fast `ringtap convert` writes a file beside `trace-cmd report -N`, and in how much memory."""
import argparse
import os
import sys
import tempfile
from pathlib import Path

from costs import ANALYSIS, Cost, best_of, cost_of, verdict

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.busy_trace import write_busy_trace  # noqa: E402

PEER = "`trace-cmd report -N`"
FORMATS = {"Text": "text", "Perfetto": "perfetto", "JSON": "json", "trace.dat 7": "dat7"}
LEAST_RATIOS = {"Text": 12, "Perfetto": 8, "JSON": 8}
MOST_MB = 64
LONGER = 4


def cost_into_file(name: str, trace: Path) -> Cost:
    """ringtap's time includes syncing the file. trace-cmd's does not."""
    output = trace.with_name("output")
    os.sync()
    try:
        if name != PEER:
            return cost_of(ANALYSIS, "convert", trace, "-o", output, "--format", FORMATS[name])
        with output.open("wb") as out:
            return cost_of("trace-cmd", "report", "-N", trace, out=out)
    finally:
        output.unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a million events, and one round")
    wanted, rounds = (1_000_000, 1) if parser.parse_args().quick else (3_000_000, 5)
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "busy.dat"
        events = write_busy_trace(trace, wanted)
        samples = [{name: cost_into_file(name, trace) for name in (PEER, *FORMATS)}
                   for _ in range(rounds)]
        write_busy_trace(trace, LONGER * wanted)
        longer = {name: cost_into_file(name, trace) for name in FORMATS}

    best = {name: best_of(costs[name] for costs in samples) for name in samples[0]}
    print(f"{events:,} events into a file; the best of {rounds}.\n")
    print(f"| Output | Wall time | CPU time | Times as fast | Peak memory | At {LONGER} times the "
          f"length | Target, in {MOST_MB} MB |\n|---|---|---|---|---|---|---|")
    for name, cost in best.items():
        ratio = best[PEER].wall_s / cost.wall_s
        target = ""
        if least := LEAST_RATIOS.get(name):
            is_small = max(cost.resident_mb, longer[name].resident_mb) <= MOST_MB
            target = f"{least} times: {verdict(ratio >= least and is_small)}"
        grown = f"{longer[name].resident_mb:.0f} MB" if name in longer else ""
        print(f"| {name} | {cost.wall_s:.2f} s | {cost.cpu_s:.2f} s | {ratio:.1f} | "
              f"{cost.resident_mb:.0f} MB | {grown} | {target} |")


if __name__ == "__main__":
    main()
