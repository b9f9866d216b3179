"""The simulations' command line, and their results as Markdown."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterable


def runs_asked(description: str | None) -> int | None:
    """The value of `--runs`, or `None` for the numbers of runs that the docs were made with."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--runs", type=int, help="the runs behind each figure; fewer are quicker and rougher")
    runs = parser.parse_args().runs
    if runs is not None and runs < 2:
        parser.error("--runs must be at least 2")
    return runs


def rate(hits: int, runs: int) -> str:
    """A percentage and its standard error. Half a run is added to each side, so that 0 of n is not shown as certain."""
    if not runs:
        return "-"
    share = (hits + 0.5) / (runs + 1)
    return f"{100 * hits / runs:.1f} ± {100 * math.sqrt(share * (1 - share) / runs):.1f}"


def rate_of(outcomes: Iterable[bool]) -> str:
    found = list(outcomes)
    return rate(sum(found), len(found))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(map(_line, (header, ["---"] * len(header), *rows)))


def show(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    """Each row is printed once it is known, since one may take a minute."""
    print(f"\n{title}\n\n{markdown(header, [])}", flush=True)
    for row in rows:
        print(_line(row), flush=True)


def _line(row: list[str]) -> str:
    return f"| {' | '.join(row)} |"
