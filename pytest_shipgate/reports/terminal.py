"""Results as lines of at most 100 columns."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator

from tabulate import tabulate

from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.reports import tables
from pytest_shipgate.reports.tables import Grid
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.text import counted, percent, printable

WIDTH = 100
_NARROWEST = 10  # columns that a long name is wrapped to
_FOLD_OVER = 40  # rows; in a longer table, passing classes become a count


def wrapped(text: str, indent: str = "") -> list[str]:
    lines = textwrap.wrap(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=indent + "  ", break_on_hyphens=False
    )
    return list(map(printable, lines))  # a break may have put :: first


def grid_lines(grid: Grid) -> list[str]:
    if not grid.rows:
        return []
    # The headings go in as a row, since tabulate pads real ones by two more columns.
    rows = [tuple(map(printable, row)) for row in (grid.headings, *grid.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    limits: list[int | None] = [None] * len(widths)
    if (excess := sum(widths) + 2 * len(widths) - WIDTH) > 0:
        widest = widths.index(max(widths[: grid.words]))
        limits[widest] = max(_NARROWEST, widths[widest] - excess)
    align = ["left" if index < grid.words else "right" for index in range(len(widths))]
    table = tabulate(rows, tablefmt="plain", disable_numparse=True, colalign=align, maxcolwidths=limits)
    return [*wrapped(grid.caption, "  "), *(printable(f"  {line}".rstrip()) for line in table.split("\n"))]


def layer_lines(layer: LayerResult, verbose: bool = False) -> Iterator[str]:
    title = f"{layer.name}: " if layer.name else ""
    if not layer.judged:
        yield from wrapped(title + tables.why_unjudged(layer, "ERROR"))
        return
    yield from wrapped(title + tables.layer_summary(layer))
    shown = layer.classes
    if len(shown) > _FOLD_OVER and not verbose:
        shown = list(filter(tables.is_notable, shown))
    yield from grid_lines(tables.class_grid(shown))
    if hidden := len(layer.classes) - len(shown):
        yield f"  {counted(hidden, 'class')} passed; -v lists them."
    slices = tables.slice_grid(layer.classes)
    folded = ""
    if len(slices.rows) > _FOLD_OVER and not verbose:
        cells = Counter(cell.status for result in layer.classes for cell in result.slices)
        folded = f"  Slices: {cells['pass']:,} passed, {cells['inconclusive']:,} inconclusive; -v lists them."
        slices = tables.slice_grid(layer.classes, ("fail",))
    for grid in (tables.shipped_grid(shown), tables.change_grid(shown), slices):
        if grid.rows:
            yield from ("", *grid_lines(grid))
    if folded:
        yield folded
    for note in tables.layer_notes(layer):
        yield from wrapped(note, "  ")


def gate_lines(result: GateResult, verbose: bool) -> Iterator[str]:
    for layer in result.layers:
        yield from (*layer_lines(layer, verbose), "")
    if items := tables.review_items(result):
        yield f"For the reviewer, since {result.against}:"
        for item in items:
            yield from wrapped(item, "  ")
    for note in tables.run_notes(result):
        yield from wrapped(note)


def accepted_lines(old: Baseline, new: Baseline) -> Iterator[str]:
    """What an update accepts, class by class."""
    for layer in {**new, **old}:
        before, after = old.get(layer, {}), new.get(layer, {})
        for name in {**after, **before}:
            if name not in after:
                change = "removed"
            elif name not in before:
                change = f"new, recall {percent(after[name].held_out.recall)}"
            elif before[name] != after[name]:
                change = f"recall {percent(before[name].held_out.recall)} -> {percent(after[name].held_out.recall)}"
                change += f"; {settings}" if (settings := after[name].settings_changed_since(before[name])) else ""
            else:
                continue
            yield from wrapped(f"{layer} / {name}: {change}", "  ")
