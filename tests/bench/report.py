"""Rows of results, and their Markdown table."""
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import mean

import host


@dataclass(frozen=True)
class Plan:
    """How much to measure."""

    rounds: int
    trips: int
    builds: int
    desktop_s: float
    ring_bytes: int
    quiet_s: float
    frames: int  # in one round, under each condition


@dataclass
class Bystanders:
    """How busy other work keeps the machine, looked at between measurements."""

    shares: list[float] = field(default_factory=list)

    def look(self) -> None:
        self.shares.append(host.busy_share())

    def __str__(self) -> str:
        return f"{mean(self.shares):.0%}"


@dataclass(frozen=True)
class Row:
    measure: str
    ours: str
    theirs: str = ""
    ratio: float | None = None
    target: str = ""
    met: bool | None = None

    def cells(self) -> list[str]:
        return [self.measure, self.ours, self.theirs,
                "" if self.ratio is None else f"{self.ratio:.2f}", self.target,
                {None: "", True: "yes", False: "**no**"}[self.met]]


def amount(value: float, unit: str) -> str:
    digits = 0 if value >= 100 or isinstance(value, int) else 1 if value >= 1 else 2
    return f"{value:,.{digits}f} {unit}".strip()


def compared(measure: str, unit: str, ours: float, peer: str, theirs: float,
             most: float | None = None) -> Row:
    """A row whose target, if it has one, is a ratio of at `most`."""
    ratio = ours / theirs
    return Row(measure, amount(ours, unit), f"{peer} {amount(theirs, unit)}", ratio,
               "" if most is None else f"≤ {most:g} ×", None if most is None else ratio <= most)


def limited(measure: str, unit: str, ours: float, below: float) -> Row:
    return Row(measure, amount(ours, unit), target=f"< {below:g} {unit}", met=ours < below)


def none_lost(measure: str, ours: float, theirs: str = "") -> Row:
    return Row(measure, amount(ours, ""), theirs, target="0", met=ours == 0)


def table(rows: Iterable[tuple[Row, Bystanders]]) -> str:
    lines = [["Measure", "ringtap", "Beside", "Ratio", "Target", "Met", "Other load"], ["---"] * 7,
             *([*row.cells(), str(bystanders)] for row, bystanders in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
