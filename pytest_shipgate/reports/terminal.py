"""Results as lines of at most 100 columns."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator

from tabulate import tabulate

from pytest_shipgate.reports import digest, sentences, tables
from pytest_shipgate.reports.tables import Grid
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.text import counted, listed, printable

WIDTH = 100
_NARROWEST = 10  # columns that a long name is wrapped to
ALL_SHOWN = 4  # failing classes that pytest's own section shows whole
_REASONS, _DIGEST_LINES = 5, 42  # the most groups, and the lines that they share; each has four beside its rows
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


def layer_lines(layer: LayerResult, verbose: bool = False, fold: bool = False) -> Iterator[str]:
    """With `fold`, as in a long table, the classes that need no attention become a count."""
    yield from _heading(layer)
    if not layer.judged:
        return
    shown = layer.classes
    if (fold or len(shown) > _FOLD_OVER) and not verbose:
        shown = list(filter(tables.is_notable, shown))
    yield from grid_lines(tables.class_grid(shown, layer.hard_labels))
    if len(shown) < len(layer.classes):
        passed = sum(result.status == "pass" for result in layer.classes) - sum(
            result.status == "pass" for result in shown
        )
        behind = len(layer.classes) - len(shown) - passed
        yield f"  {counted(passed, 'class')} passed{f', {behind:,} behind' if behind else ''}; -v lists them."
    slices = tables.slice_grid(layer.classes)
    folded = ""
    if len(slices.rows) > _FOLD_OVER and not verbose:
        cells = Counter(cell.status for result in layer.classes for cell in result.slices)
        folded = f"  Slices: {cells['pass']:,} passed, {cells['inconclusive']:,} too small to judge; -v lists them."
        slices = tables.slice_grid(layer.classes, ("fail",))
    compared = [result for result in shown if result.change and result.change.state != "new"]  # a note lists those
    for grid in (tables.change_grid(compared), tables.shipped_grid(shown), slices):
        if grid.rows:
            yield from ("", *grid_lines(grid))
    if folded:
        yield folded
    for note in sentences.layer_notes(layer):
        yield from wrapped(note, "  ")


def _heading(layer: LayerResult) -> list[str]:
    text = sentences.layer_summary(layer) if layer.judged else sentences.why_unjudged(layer, "ERROR")
    return wrapped(f"{layer.name}: {text}" if layer.name else text)


def gate_lines(result: GateResult, verbose: bool) -> Iterator[str]:
    if dropped := sentences.what_dropped(result):
        yield from (*wrapped(dropped), "")
    if result.tally["fail"] > digest.MOST_UNGROUPED and not verbose:
        yield from _digest(result)
    else:
        for layer in result.layers:
            yield from (*layer_lines(layer, verbose, fold=result.tally.total() > _FOLD_OVER), "")
        if result.tally["fail"] > ALL_SHOWN and not verbose:
            yield from _reason_lines(result)
    if items := sentences.review_items(result):
        yield f"For the reviewer, since {result.against}:"
        for item in items:
            yield from wrapped(item, "  ")
    for note in sentences.run_notes(result):
        yield from wrapped(note)


def _reason_lines(result: GateResult) -> Iterator[str]:
    for reason in digest.reasons(result):
        names = listed(layer.title(one) for layer, one in reason.classes)
        yield from wrapped(f"{reason.title.removesuffix('.')} ({names}). {reason.advice}")


def _digest(result: GateResult) -> Iterator[str]:
    reasons = digest.reasons(result)
    sizes = [len(reason.classes) for reason in reasons[:_REASONS]]
    rows = max(most for most in range(3, _DIGEST_LINES) if sum(min(size, most) + 4 for size in sizes) <= _DIGEST_LINES)
    for reason in reasons[:_REASONS]:
        yield from (*wrapped(reason.title), *grid_lines(reason.grid(rows)))
        if rest := [layer.title(c) for layer, c in reason.classes[rows:]]:
            yield from wrapped(f"Also {listed(rest, 2)}.", "  ")
        yield from wrapped(reason.advice, "  ")
    if others := sum(len(reason.classes) for reason in reasons[_REASONS:]):
        yield f"For other reasons: {counted(others, 'class')}."
    yield from ("-v shows every class in full, and so does a class's node id.", "")
    notes = [sentences.layer_notes(layer) for layer in result.layers]
    shared = [note for note, times in Counter(note for own in notes for note in set(own)).items() if times > 1]
    for layer, own in zip(result.layers, notes, strict=True):
        yield from _heading(layer)
        yield from (line for note in own if note not in shared for line in wrapped(note, "  "))
    for note in sorted(shared):
        yield from wrapped(
            f"{', '.join(layer.name for layer, own in zip(result.layers, notes, strict=True) if note in own)}: {note}"
        )
