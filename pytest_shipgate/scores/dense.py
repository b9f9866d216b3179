"""Layouts that score every sample for every class: wide, binary and matrix."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

import polars as pl

from pytest_shipgate.config.model import PLACEHOLDER, Source
from pytest_shipgate.errors import DataError
from pytest_shipgate.scores import limits
from pytest_shipgate.scores.align import Side
from pytest_shipgate.scores.cells import YES_OR_NO, names_of
from pytest_shipgate.scores.form import Batch, Scores
from pytest_shipgate.scores.labels import are_indexes
from pytest_shipgate.scores.patterns import fill, fitting_patterns
from pytest_shipgate.scores.roles import UnclearColumnError, used_columns
from pytest_shipgate.scores.table import Table, flatten
from pytest_shipgate.scores.validate import read_column, read_scores, refuse_repeats
from pytest_shipgate.stats.arrays import in_threads
from pytest_shipgate.text import counted, listed, quoted

BATCH_BYTES = 1 << 26  # of scores in memory at once, so that a columnar file may be larger than memory


def column_scores(table: Table, classes: dict[str, str], source: Source, layout: str, shown: str) -> Scores:
    """`classes` gives the class of each column."""
    columns, names = list(classes), list(classes.values())
    limits.check_classes(len(names), table.name)
    refuse_repeats(names, columns, table.name)
    step = max(1, BATCH_BYTES // (8 * sum(part.height for part in table.parts)))
    allowed = source.blank_scores == "unscored"

    def batch(start: int) -> Batch:
        cells = table.fetch(columns[start : start + step])
        read = in_threads(lambda column: read_column(column, table.place, allowed), cells, table.height > 50_000)
        scores, signed, blanks = zip(*read, strict=True)
        return Batch(names[start : start + step], scores, None, any(signed), sum(blanks))

    return Scores(layout, names, lambda: map(batch, range(0, len(columns), step)), columns, shown)


def matrix_width(table: Table, column: str) -> int:
    dtype = table.schema[column]
    if isinstance(dtype, pl.Array) and len(table.parts) == 1:
        return dtype.size
    return int(flatten(table.cells(column).head(1))[1][0])


def matrix_scores(table: Table, column: str, names: Sequence[str] | None, source: Source) -> Scores:
    cells, width = table.cells(column), matrix_width(table, column)
    items, lengths = flatten(cells)
    if not width or ((isinstance(cells.dtype, pl.List) or cells.null_count()) and (lengths != width).any()):
        row = int((lengths != width).argmax())
        raise table.error(
            row, f"this row has {counted(lengths[row], 'score')} and the first has {width}. Give one score per class."
        )
    limits.check_classes(width, table.name)
    classes = list(names or map(str, range(width)))
    if len(classes) != width:
        raise DataError(
            f"{table.name}: there are {counted(width, 'score column')} and {counted(len(classes), 'class name')}. "
            "Name every column, in order."
        )

    def batches() -> Iterator[Batch]:
        scores, signed, blanks = read_scores(
            items,
            lambda index: table.place(index // width),
            source.blank_scores == "unscored",
            lambda index: f"of class {quoted(classes[index % width])}",
        )
        yield Batch(classes, scores.reshape(-1, width).T, None, signed, blanks)

    return Scores("matrix", classes, batches, [column], column)


def wide_scores(
    side: Side, labels: Sequence[str], names: Sequence[str] | None, expected: Collection[str], source: Source
) -> Scores | None:
    """None where no pattern was given and none fits. `expected` are classes that the config names."""
    table, used = side.table, used_columns(side.roles, side.table, source)
    free = [column for column, dtype in table.schema.items() if column not in used and not dtype.is_nested()]
    numeric = {column for column in free if table.is_numeric(column)}
    pattern = side.roles.get("score")
    if pattern is None:
        # A column of numbers beside bare class names is a class only if something says so.
        if (pattern := _infer_pattern(table, [column for column in free if column in numeric], labels, names)) is None:
            return None
        numeric = numeric if pattern != PLACEHOLDER else set()
    found = fill(pattern, free)
    known = {*labels, *expected, *(names or ())}
    spellings = _spellings(labels, names)
    classes = {column: text if text in known else spellings.get(text, text) for column, text in found.items()}
    extra = [column for column, name in classes.items() if name not in known and column in numeric]
    classes |= zip(extra, names_of(classes[column] for column in extra), strict=True)
    classes = {column: name for column, name in classes.items() if name in known or column in numeric}
    if not classes:
        raise UnclearColumnError(table.name, f"no column of numbers fits {quoted(pattern)}.", "score", free)
    return column_scores(table, classes, source, "wide", pattern)


def _spellings(labels: Sequence[str], names: Sequence[str] | None) -> dict[str, str]:
    """Other ways in which a header may write a class."""
    spellings = {f"{label}.0": label for label in labels if label.lstrip("-").isdecimal()}
    for label in labels:
        if label.lower() in ("true", "false"):
            spellings |= dict.fromkeys((label.lower(), label.title(), label.upper()), label)
    for index, name in enumerate(names or ()):
        spellings |= dict.fromkeys((str(index), f"{index}.0"), name)
    return spellings


def _infer_pattern(table: Table, numeric: list[str], labels: Sequence[str], names: Sequence[str] | None) -> str | None:
    for forms in (labels, _spellings(labels, None), _spellings((), names)):
        patterns = fitting_patterns(numeric, set(forms))
        if forms is labels and patterns and patterns[0].endswith(f"{PLACEHOLDER}.0"):
            continue  # p_1.0 is the class 1
        if len(patterns) > 1 and len(fill(patterns[0], numeric)) > 1:
            raise UnclearColumnError(table.name, "more than one set of columns could be the scores.", "score", patterns)
        # A lone p_1 beside labels of 0 and 1 is a binary file's score, and not half of a wide one.
        lone = len(patterns) == 1 and len(fill(patterns[0], numeric)) == 1
        if len(patterns) == 1 and not (lone and all(label.lower() in YES_OR_NO for label in labels)):
            return patterns[0]
    return None


def check_matrix_labels(labels: Sequence[str], scores: Scores, place: str) -> None:
    """Catches labels that cannot be meant for these columns, where failing every class would hide the cause."""
    width = len(scores.names)
    if labels and not set(labels) & set(scores.names) and not any(label.isdecimal() for label in labels):
        raise DataError(
            f"{place}: the labels ({listed(labels, 5)}) are not the matrix's classes ({listed(scores.names, 5)}). "
            "Name its columns in order, with `class_names` (in Python, `classes`)."
        )
    if scores.names[0] == "0" and "0" not in labels and str(width) in labels and are_indexes(labels, width + 1):
        raise DataError(
            f"{place}: the labels run from 1 to {width}, and the matrix's columns count from 0. "
            f"Name the columns with `class_names: [1, ..., {width}]` (in Python, `classes`)."
        )
