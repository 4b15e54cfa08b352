"""The time and memory of `frames` and `query` on long traces, beside the first release's."""
import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from costs import ANALYSIS, Cost, best_of, cost_of, verdict

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.long_traces import SHAPES  # noqa: E402
from support.paths import CACHE, ROOT  # noqa: E402

RELEASE = "92bdcf2"
MOST_RATIO, FRAMES_MB, PERFETTO_MB, WINDOW_MB, STATS_MB = 0.5, 200, 300, 32, 100
EXPORTED = "12 programs, often late"
WINDOW = ("--from", "+5s", "--to", "+5.01s")
# For each shape, the selectors that find most in it.
QUERIED = {EXPORTED: (":", "state:"), "30,000 threads": ("state:",), "GPU jobs": ("gpu:",)}


def build_release() -> Path:
    """From the repository's history, once."""
    folder = CACHE / f"release-{RELEASE}"
    program = folder / "build/ringtap-analysis"
    if not program.exists():
        sources = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], check=True,
                                 stdout=subprocess.PIPE).stdout
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x", "-C", folder], input=sources, check=True)
        subprocess.run(["make", "-C", folder, "-j2", "BUILD=build", "build/ringtap-analysis"],
                       check=True, stdout=subprocess.DEVNULL)
    return program


def frames_row(name: str, ours: Cost, theirs: Cost | None, most_mb: int) -> str:
    beside = "| | |"
    if theirs:
        ratio = ours.cpu_s / theirs.cpu_s
        beside = (f"{theirs.cpu_s:.1f} s | {theirs.resident_mb:.0f} MB | "
                  f"{ratio:.2f}: {verdict(ratio <= MOST_RATIO)} |")
    return (f"| {name} | {ours.cpu_s:.1f} s | {ours.resident_mb:.0f} MB | "
            f"{most_mb} MB: {verdict(ours.resident_mb <= most_mb)} | {beside}")


def query_row(name: str, trace: Path, selector: str) -> str:
    cells = [f"{cost.cpu_s:.1f} s | {cost.resident_mb:.0f} MB: {verdict(cost.resident_mb <= most)}"
             for options, most in ((WINDOW, WINDOW_MB), (("--stats",), STATS_MB))
             for cost in [cost_of(ANALYSIS, "query", trace, selector, *options)]]
    return f"| {name} | `{selector}` | {' | '.join(cells)} |"


def measure(name: str, trace: Path, release: Path, rounds: int) -> list[str]:
    """Prints a shape's rows of `frames`, and returns those of `query`."""
    options = SHAPES[name].options
    ours, theirs = zip(*([cost_of(program, "frames", trace, *options)
                          for program in (ANALYSIS, release)] for _ in range(rounds)))
    print(frames_row(name, best_of(ours), best_of(theirs), FRAMES_MB), flush=True)
    queries = [query_row(name, trace, selector) for selector in QUERIED.get(name, ())]
    if name == EXPORTED:
        exported, title = trace.with_suffix(".pftrace"), "The same, in Perfetto's format"
        cost_of(ANALYSIS, "convert", trace, "-o", exported)
        cost = best_of(cost_of(ANALYSIS, "frames", exported, *options) for _ in range(rounds))
        print(frames_row(title, cost, None, PERFETTO_MB), flush=True)
        queries.append(query_row(title, exported, "state:"))
    return queries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a million events, and one round")
    parser.add_argument("--rounds", type=int, metavar="N")
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"any of {list(SHAPES)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.shapes) - set(SHAPES):
        parser.error(f"there is no shape {unknown.pop()!r}")
    events, rounds = (1_000_000, 1) if arguments.quick else (10_000_000, 3)
    rounds = max(arguments.rounds or rounds, 1)
    release, queries = build_release(), []

    print(f"{events:,} events; CPU time, the best of {rounds}.\n")
    print(f"| `frames` on | Time | Peak memory | Target | {RELEASE}: time | Memory | "
          f"Ratio of times, at most {MOST_RATIO} |\n|---|---|---|---|---|---|---|")
    for name in arguments.shapes or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder) / "long.dat"
            SHAPES[name].write(trace, events)
            queries += measure(name, trace, release, rounds)
    print(f"\n| `query` on | Selector | 10 ms: time | Memory, at most {WINDOW_MB} MB | `--stats`: "
          f"time | Memory, at most {STATS_MB} MB |\n|---|---|---|---|---|---|")
    print("\n".join(queries))


if __name__ == "__main__":
    main()
