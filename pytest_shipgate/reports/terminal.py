"""The report in the terminal, as lines of at most 100 columns."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import islice
from typing import Any

from tabulate import tabulate

from pytest_shipgate.baseline.renames import rename_baseline
from pytest_shipgate.baseline.store import Baseline, is_adopted
from pytest_shipgate.config.settings import Config
from pytest_shipgate.reports.blocks import Changes, Failures, Layer, Listing, Reason, Section, layer_block, run_blocks
from pytest_shipgate.reports.sentences import Note
from pytest_shipgate.reports.tables import Table
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.text import DASH, counted, listed, percent, printable

WIDTH = 100
_NARROWEST = 10  # columns that a long name is wrapped to
_LONGEST_TABLE = 40  # rows; in a longer one, those that are no news become a count
_MOST_REASONS = 8
_REASON_ROWS = 30  # which the tables of those reasons share
_FEWEST_ROWS = 3  # of one reason


def wrapped(text: str, indent: str = "") -> list[str]:
    """Break text into printable lines. All but the first are indented further.

    >>> [len(line) for line in wrapped("word " * 25)]
    [99, 26]
    """
    lines = textwrap.wrap(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=indent + "  ", break_on_hyphens=False
    )
    return [printable(line) for line in lines]  # a break may have put :: first


def table_lines(table: Table) -> list[str]:
    """Lay out a table. If it is too wide, names are the last to be broken.

    First its headings take two lines, and then its last columns of words move under their rows.

    >>> table_lines(Table("", ("class", "recall"), [("kick", "9.5%")]))
    ['  class  recall', '  kick     9.5%']
    """
    if not table.rows:
        return []
    # The headings go in as a row, since tabulate pads real ones by two more columns.
    rows = [[printable(cell) for cell in row] for row in (table.headings, *table.rows)]
    if _excess(rows) > 0:
        for index, (heading, *cells) in enumerate(zip(*rows, strict=True)):
            rows[0][index] = textwrap.fill(heading, max(map(len, cells + heading.split())))
    fitting = len(table.headings)  # the columns that stay in the table
    while fitting > len(table.headings) - table.last_words and _excess([row[:fitting] for row in rows]) > 0:
        fitting -= 1
    rows = [row[:fitting] for row in rows]
    words = [index for index in range(fitting) if table.holds_words(index)]
    _wrap_words(rows, words)
    align = ["left" if index in words else "right" for index in range(fitting)]
    text = iter(tabulate(rows, tablefmt="plain", disable_numparse=True, colalign=align).split("\n"))
    lines = wrapped(table.caption, "  ")
    for row, whole in zip(rows, [(), *table.rows], strict=True):
        height = max(cell.count("\n") for cell in row) + 1
        lines += [printable(f"  {line}".rstrip()) for line in islice(text, height)]
        for heading, cell in zip(table.headings[fitting:], whole[fitting:], strict=False):
            if cell != DASH:
                lines += wrapped(f"{heading}: {cell}", "    ")
    return lines


def _widths(rows: list[list[str]]) -> list[int]:
    """Give each column's width, which is that of its longest line."""
    return [max(len(line) for cell in column for line in cell.split("\n")) for column in zip(*rows, strict=True)]


def _excess(rows: list[list[str]]) -> int:
    """Count the characters by which a table is too wide."""
    return sum(width + 2 for width in _widths(rows)) - WIDTH


def _wrap_words(rows: list[list[str]], words: list[int]) -> None:
    """Wrap the widest of these columns, in place, until the table fits."""
    widths = _widths(rows)
    for _ in range(_excess(rows)):
        widest = max(words, key=widths.__getitem__)
        if widths[widest] > _NARROWEST:
            widths[widest] -= 1
    for row in rows:
        for index in words:
            if len(row[index]) > widths[index]:  # tabulate's own wrapping would read a name such as False as a value
                row[index] = textwrap.fill(row[index], widths[index])


def gate_lines(result: GateResult, verbose: bool) -> Iterator[str]:
    """Lay out a run's blocks. A terminal is read from the bottom, so lists and notes come last.

    The headline is left to the caller, who colours it. A cascade has no diagram here, only each layer's note.
    """
    blocks = run_blocks(result)
    layers = [block for block in blocks if isinstance(block, Layer)]
    failures = next((block for block in blocks if isinstance(block, Failures)), Failures([], grouped=False))
    for block in blocks:
        if isinstance(block, Changes) and block.brief:
            yield from wrapped(block.brief)
            yield ""
    grouped = failures.grouped and not verbose
    if grouped:
        yield from _reason_tables(failures.reasons)
    classes, brief = sum(len(layer.classes.items) for layer in layers), []
    for layer in layers:
        if grouped or (layer.quiet and not verbose):
            brief.append(layer)
        else:
            yield from _layer_in_full(layer, classes, verbose)
            yield ""
    yield from _layers_in_brief(brief)
    for block in blocks:
        if isinstance(block, Section):
            yield from wrapped(f"{block.title}:")
            for item in block.items:
                yield from wrapped(item, "  ")
        elif isinstance(block, Note):
            yield from wrapped(block.text)


def layer_lines(layer: LayerResult, verbose: bool = False) -> Iterator[str]:
    """Lay out one layer outside a run, as `init` and `evaluate` show it."""
    return _layer_in_full(layer_block(layer), len(layer.classes), verbose)


def _layer_in_full(layer: Layer, classes_in_run: int, verbose: bool) -> Iterator[str]:
    """Lay out a layer's tables and notes. The tables of classes are folded if the run has many classes."""
    yield from _heading(layer)
    if not layer.result.judged:
        return
    for listing in layer.listings:
        length = classes_in_run if listing.by_class else len(listing.items)
        fold = length > _LONGEST_TABLE and not verbose
        yield from _listing_lines(listing, fold, first=listing is layer.classes)
    for note in layer.notes:
        yield from wrapped(note.text, "  ")


def _heading(layer: Layer) -> list[str]:
    """Give a layer's name and summary. An error is in capitals, as pytest's own are."""
    summary = layer.summary.replace("Error", "ERROR", 1) if layer.result.broken else layer.summary
    return wrapped(f"{layer.name}: {summary}" if layer.name else summary)


def _listing_lines(listing: Listing[Any], fold: bool, first: bool) -> Iterator[str]:
    """Lay out one table of a layer. With `fold`, the rows that are no news become a count."""
    table = listing.table("open") if fold else listing.table()
    if table.rows and not first:
        yield ""
    yield from table_lines(table)
    if listing.folded_count and len(table.rows) < len(listing.items):
        yield f"  {listing.folded_count}; -v lists them."


def _reason_tables(reasons: list[Reason]) -> Iterator[str]:
    """Give the commonest reasons, each with a table of its first classes, on about one screen."""
    shown, rows = reasons[:_MOST_REASONS], _REASON_ROWS
    while rows > _FEWEST_ROWS and sum(min(len(reason.classes), rows) for reason in shown) > _REASON_ROWS:
        rows -= 1
    for reason in shown:
        yield from wrapped(reason.title)
        yield from table_lines(reason.table(rows))
        if others := reason.names[rows:]:
            yield from wrapped(f"Also {listed(others, 2)}.", "  ")
        for line in (*reason.details, reason.advice(rows)):
            yield from wrapped(line, "  ")
    if untold := sum(len(reason.classes) for reason in reasons[_MOST_REASONS:]):
        yield f"For other reasons: {counted(untold, 'class')}."
    yield "-v shows every class in full, and so does a class's node id."
    yield ""


def _layers_in_brief(layers: list[Layer]) -> Iterator[str]:
    """Give each layer a line, and its prominent notes. A note that several layers share stands once, at the end."""
    layers_by_note: dict[str, list[str]] = {}
    for layer in layers:
        for text in {note.text for note in layer.notes if note.prominent}:
            layers_by_note.setdefault(text, []).append(layer.name)
    for layer in layers:
        yield from wrapped(f"{layer.name}: {layer.brief}") if layer.result.judged else _heading(layer)
        for note in layer.notes:
            if layers_by_note.get(note.text) == [layer.name]:
                yield from wrapped(note.text, "  ")
    for text, names in sorted(layers_by_note.items()):
        if len(names) > 1:
            yield from wrapped(f"{', '.join(names)}: {text}")


def accepted_lines(stored: Baseline, new: Baseline, config: Config) -> Iterator[str]:
    """List what an update of the baseline accepts, class by class. The new layers of a large one are only counted."""
    old, former_names = rename_baseline(stored, new, config)
    if stored and is_adopted(new) and not is_adopted(stored):
        yield "  the gate is adopted"
    for title, name in former_names.items():
        yield from wrapped(f"{title}: renamed from {name}", "  ")
    large = sum(len(classes) for classes in new.values()) > _LONGEST_TABLE
    for layer in {**new, **old}:
        before, after = old.get(layer, {}), new.get(layer, {})
        if large and not before:
            count = counted(len(after), "new class")
            if behind := sum(snapshot.behind for snapshot in after.values()):
                count += f", {behind:,} behind"
            yield from wrapped(f"{layer}: {count}", "  ")
            continue
        for name in {**after, **before}:
            if before.get(name) != after.get(name):
                yield from wrapped(f"{layer} / {name}: {_describe_update(before.get(name), after.get(name))}", "  ")


def _describe_update(before: Snapshot | None, after: Snapshot | None) -> str:
    """Say how an update changes the baseline's entry for one class."""
    if after is None:
        return "removed"
    rate = after.figure
    now = percent(after.held_out.rate(rate))
    if before is None:
        return f"new, {rate.words} {now}; behind" if after.behind else f"new, {rate.words} {now}"
    parts = [f"{rate.words} {percent(before.held_out.rate(rate))} -> {now}"]
    if settings := after.settings_changed_since(before):
        parts.append(settings)
    if before.behind != after.behind:
        parts.append("now behind" if after.behind else "no longer behind")
    if before.shipped is not None and before.shipped != after.shipped:
        parts.append("enters the policy" if after.shipped else "leaves the policy")
    return "; ".join(parts)
