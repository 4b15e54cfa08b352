"""Measures ringtap beside its peers, and prints the tables of docs/performance.md."""
import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import emulated
import footprint
import host
import recording
import sampling
import service
from report import Bystanders, Plan, Row, table

FULL = Plan(rounds=5, trips=1_000_000, builds=4, desktop_s=10, ring_bytes=64 * host.MIB,
            quiet_s=20, frames=300)
QUICK = Plan(rounds=3, trips=300_000, builds=1, desktop_s=3, ring_bytes=16 * host.MIB, quiet_s=5,
             frames=100)

PARTS: dict[str, Callable[[Plan, Bystanders], Iterator[Row]]] = {
    "pipe": recording.pipe,
    "compile": recording.compiling,
    "desktop": recording.desktop,
    "long": service.long_capture,
    "redaction": service.redaction,
    "stacks": sampling.stacks,
    "neighbours": service.neighbours,
    "small": service.small_rings,
    "quiet": service.quiet,
    "frames": service.frame_times,
    "emulated": emulated.beside_trace_cmd,
    "background": footprint.left_on,
}
EMULATED = ("emulated", "background")
# Programs of their own, which print their own tables.
SCRIPTS = {path.name.removesuffix("_bench.py"): path
           for path in sorted(Path(__file__).parent.glob("*_bench.py"))}


def parse_arguments() -> argparse.Namespace:
    names = [*PARTS, *SCRIPTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true",
                        help="smaller loads, fewer rounds, and no emulator unless it is named")
    parser.add_argument("--rounds", type=int, metavar="N", help="of the recording parts")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(names)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(names):
        parser.error(f"there is no part {unknown.pop()!r}; choose from {', '.join(names)}")
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    arguments.parts = arguments.parts or [name for name in names
                                          if not (arguments.quick and name in EMULATED)]
    if set(arguments.parts) & set(PARTS) and os.geteuid() != 0:
        parser.error("recording needs root")
    return arguments


def measure(names: list[str], plan: Plan) -> bool:
    """Prints what could be measured, and returns whether that was everything."""
    rows: list[tuple[Row, Bystanders]] = []
    complete = True
    for name in names:
        print(f"measuring: {name}", file=sys.stderr)
        bystanders = Bystanders()
        try:
            rows += [(row, bystanders) for row in PARTS[name](plan, bystanders)]
        except host.Failure as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            complete = False
    print(f"{host.description()}; rounds: {plan.rounds}.\n\n{table(rows)}\n", flush=True)
    return complete


def main() -> int:
    arguments = parse_arguments()
    complete = True
    if parts := [name for name in arguments.parts if name in PARTS]:
        host.enter_private_mounts()
        plan = QUICK if arguments.quick else FULL
        complete = measure(parts, replace(plan, rounds=arguments.rounds or plan.rounds))
    for name in arguments.parts:
        if name in SCRIPTS:
            command = [sys.executable, "-B", str(SCRIPTS[name])] + ["--quick"] * arguments.quick
            complete &= subprocess.run(command).returncode == 0
            print(flush=True)
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
