"""Figures as Markdown tables, for the terminal and for the docs."""

import math
import re
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from bench import BenchError


@dataclass(frozen=True)
class Figure:
    """One value a repeat."""

    values: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        spread = (max(self.values) - min(self.values)) / 2 / self.median
        return number(self.median) + (f" ±{spread:.0%}" if len(self.values) > 1 else "")


@dataclass(frozen=True)
class Target:
    measure: str
    value: float
    limit: float


@dataclass
class Result:
    title: str
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    cpu: dict[str, dict[str, Figure]] = field(default_factory=dict)  # For the chart: by workload, then proxy.

    def add(self, *cells: str | float | Figure | None) -> None:
        shown = ("" if cell is None else cell for cell in cells)
        self.rows.append([number(cell) if isinstance(cell, float) else str(cell) for cell in shown])

    def table(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.columns, *self.rows, strict=True)]
        rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
        lines = []
        for label, *cells in (self.columns, rule, *self.rows):
            padded = [label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]
            lines.append(f"| {' | '.join(padded)} |")
        return "\n".join(lines)


def number(value: float) -> str:
    """Three significant digits, or all of the whole ones, and never an exponent."""
    places = 2 - math.floor(math.log10(abs(value) or 1))
    return f"{value:,.{min(max(places, 0), 3)}f}"


def verdicts(results: Iterable[Result]) -> Result:
    summary = Result("Targets", ["measure", "measured", "at most", "verdict"])
    for target in (target for result in results for target in result.targets):
        verdict = "met" if target.value <= target.limit else "NOT MET"
        summary.add(target.measure, target.value, f"{target.limit:g}", verdict)
    return summary


def rewritten(page: str, blocks: Mapping[str, str]) -> str:
    """The page with each block put between its markers, `<!-- name -->` and `<!-- /name -->`."""
    for name, block in blocks.items():
        found = re.search(f"<!-- {name} -->\n(.*?)<!-- /{name} -->", page, re.DOTALL)
        if found is None:
            raise BenchError(f"The page has no <!-- {name} --> block to rewrite.")
        page = f"{page[: found.start(1)]}\n{block}\n\n{page[found.end(1) :]}"
    return page
