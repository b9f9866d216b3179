"""Results as lines of at most 100 columns."""

from __future__ import annotations

import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterator

from tabulate import tabulate

from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.reports import tables
from pytest_shipgate.reports.tables import Grid
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.text import counted, percent, printable

WIDTH = 100
_FOLD_OVER = 40  # rows; in a longer table, passing classes become a count


def wrapped(text: str, indent: str = "") -> list[str]:
    lines = textwrap.wrap(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=indent + "  ", break_on_hyphens=False
    )
    return list(map(printable, lines))  # a break may have put :: first


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _shortened(text: str, room: int) -> str:
    """Long names often differ only at the end, so the middle goes."""
    keep = room - 2
    short = text
    while _width(short) > room:
        short = f"{text[: keep - keep // 2]}..{text[len(text) - keep // 2 :]}"
        keep -= 1
    return short


def grid_lines(grid: Grid) -> list[str]:
    if not grid.rows:
        return []
    rows = [tuple(map(printable, row)) for row in (grid.headings, *grid.rows)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    while sum(widths) + 2 * len(widths) > WIDTH and (widest := max(widths[: grid.words])) > 7:
        widths[widths.index(widest)] = max(7, widest - 1 - widest // 200)
    cells = [[_shortened(cell, room) for cell, room in zip(row, widths, strict=True)] for row in rows]
    align = ["left" if index < grid.words else "right" for index in range(len(widths))]
    # The headings go in as a row, since tabulate pads real ones by two more columns.
    table = tabulate(cells, tablefmt="plain", disable_numparse=True, colalign=align)
    return [*wrapped(grid.caption, "  "), *(f"  {line}".rstrip() for line in table.split("\n"))]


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
