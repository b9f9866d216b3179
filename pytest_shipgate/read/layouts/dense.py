"""Layouts that score every sample for every class: wide, binary and matrix."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Batch, Excerpt, Scores
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read import limits
from pytest_shipgate.read.layouts.settings import LayoutSettings
from pytest_shipgate.read.layouts.validate import read_column, read_scores, refuse_repeats
from pytest_shipgate.read.samples.clues import unclear_column
from pytest_shipgate.read.samples.labels import Labels
from pytest_shipgate.read.samples.naming import are_indexes, flags_as_classes
from pytest_shipgate.read.samples.roles import USUAL_NAMES
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.table.cells import flatten, names_of
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.stats.arrays import Floats, in_threads, one_ahead
from pytest_shipgate.text import counted, listed, quoted

BATCH_BYTES = 1 << 26  # of scores in memory at once, so that a columnar file may be larger than memory
_PAGES = 32  # of a columnar file, which take about as much as a batch
_MANY = 256  # columns


def column_scores(table: Table, classes: dict[str, str], settings: LayoutSettings, layout: str, shown: str) -> Scores:
    """`classes` gives the class of each column."""
    columns, names = list(classes), list(classes.values())
    limits.check_classes(len(names), table.name)
    refuse_repeats(names, columns, table.name)
    step = max(1, BATCH_BYTES // (8 * sum(part.height for part in table.parts)))

    def batch(start: int) -> Batch:
        cells = table.fetch(columns[start : start + step])
        read = in_threads(lambda column: read_column(column, table.place, settings), cells, table.height > 50_000)
        scores, signed, blanks = zip(*read, strict=True)
        return Batch(names[start : start + step], scores, None, any(signed), sum(blanks))

    def excerpt(size: int, some: list[str] = columns) -> Excerpt:
        first = table.take(np.arange(min(size, table.height)))
        # Even a few rows bring a whole page of each column into memory.
        most = max(step, _PAGES)
        found = (cells for start in range(0, len(some), most) for cells in first.fetch(some[start : start + most]))
        return _excerpt(np.stack([read_scores(cells, first.place, settings)[0] for cells in found], 1))

    def batches() -> Iterator[Batch]:
        starts = range(0, len(columns), step)
        # A column that fills a batch by itself may be all that there is memory for.
        return one_ahead(batch, starts) if len(starts) > 1 and step > 1 else map(batch, starts)

    glimpse = partial(excerpt, some=columns[: len(columns) // 16]) if len(columns) >= _MANY else None
    return Scores(layout, names, batches, columns, shown, excerpt, glimpse=glimpse)


def _excerpt(matrix: Floats) -> Excerpt:
    size, width = matrix.shape
    return Excerpt(np.repeat(np.arange(size), width), np.tile(np.arange(width), size), matrix.ravel())


def matrix_scores(side: SampleTable, labels: Labels, settings: LayoutSettings) -> Scores:
    table, column, names = side.table, side.roles["score"], settings.class_names
    cells = table.cells(column)
    items, lengths = flatten(cells)
    width = int(lengths[0])
    if not width or ((isinstance(cells.dtype, pl.List) or cells.null_count()) and (lengths != width).any()):
        row = int((lengths != width).argmax())
        raise table.error(
            row, f"this row has {counted(lengths[row], 'score')} and the first has {width}. Give one score per class."
        )
    limits.check_classes(width, table.name)
    classes = list(names or map(str, range(width)))
    stated, values = _stated_classes(table, width), set(labels.coded.values)
    named_by_file = not names and values <= set(stated) and not are_indexes(list(values), width)
    if len(set(stated)) == len(stated) == width and not labels.width and (set(stated) == set(classes) or named_by_file):
        classes = stated
    if len(classes) != width:
        raise DataError(
            f"{table.name}: it has {counted(width, 'score column')}, with {counted(len(classes), 'class name')}. "
            "Name every column, in order."
        )

    _check_labels(labels, classes)

    def matrix(size: int) -> tuple[Floats, bool, int]:
        scores, signed, blanks = read_scores(
            items.head(size * width),
            lambda index: table.place(index // width),
            settings,
            lambda index: f"of class {quoted(classes[index % width])}",
        )
        return scores.reshape(-1, width), signed, blanks

    def batches() -> Iterator[Batch]:
        scores, signed, blanks = matrix(table.height)
        _refuse_ranked(side, scores)
        yield Batch(classes, scores.T, None, signed, blanks)

    return Scores("matrix", classes, batches, [column], column, lambda size: _excerpt(matrix(size)[0]))


def _stated_classes(table: Table, width: int) -> list[str]:
    """What the first file says its columns are. The files become one matrix, so no other may say otherwise."""
    stated = [(part.name, names_of(part.stated_classes)) for part in table.parts]
    naming = [(file, classes) for file, classes in stated if len(set(classes)) == len(classes) == width]
    for file, classes in naming:
        if classes != naming[0][1]:
            raise DataError(
                f"{file}: its classes are {listed(classes, 5)}, and those of {naming[0][0]} are "
                f"{listed(naming[0][1], 5)}. Save every file with the same classes in the same order."
            )
    return stated[0][1]


def _refuse_ranked(side: SampleTable, matrix: Floats) -> None:
    """Top-k and zero-shot output sorts each row's scores, and says in another list whose they are."""
    table, column = side.table, side.roles["score"]
    others = [name for name, dtype in table.schema.items() if dtype.is_nested() and name != column]
    others = [
        name for name in others if name.lower() not in (side.roles.get("label", "").lower(), *USUAL_NAMES["label"])
    ]
    if others and (matrix[:, :-1] >= matrix[:, 1:]).all():
        problem = f"every row of {quoted(column)} is sorted, so another list must name the classes."
        raise unclear_column(table.name, problem, "class", others)


def _check_labels(labels: Labels, classes: Sequence[str]) -> None:
    """Catches labels that cannot be meant for these columns, where failing every class would hide the cause."""
    values, width, place = flags_as_classes(labels.coded.values, classes), len(classes), labels.place(0)
    if labels.width not in (None, width):
        raise DataError(
            f"{place}: the truth has {labels.width} columns and the scores have {width}. Give both one per class."
        )
    if values and not set(values) & set(classes) and not any(value.isdecimal() for value in values):
        raise DataError(
            f"{place}: the labels ({listed(values, 5)}) are not the matrix's classes ({listed(classes, 5)}). "
            "Name its columns in order, with `class_names` (in Python, `classes`).",
            Fix("class_names"),
        )
    if classes[0] == "0" and "0" not in values and str(width) in values and are_indexes(values, width + 1):
        raise DataError(
            f"{place}: the labels run from 1 to {width}, and the matrix's columns count from 0. "
            f"Name the columns with `class_names: [1, ..., {width}]` (in Python, `classes`).",
            Fix("class_names", [tuple(str(number + 1) for number in range(width))]),
        )
