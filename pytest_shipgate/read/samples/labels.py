"""The true classes of samples, from each way of writing them."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.config.model import PLACEHOLDER
from pytest_shipgate.dataset import Coded, Truth
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.samples.align import SampleTable
from pytest_shipgate.read.samples.flags import are_flags, yes_or_no
from pytest_shipgate.read.samples.roles import label_columns
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.read.table.cells import is_missing, names_of
from pytest_shipgate.read.table.table import Table, flatten
from pytest_shipgate.stats.arrays import Bools, Ints
from pytest_shipgate.text import listed, quoted

_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?[0-9]+(?:\.0*)?|[Tt]rue|[Ff]alse"""
_PRINTED_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM})(?:\s*,\s*|\s+|(?=\])))*\]")


class Labels(NamedTuple):
    coded: Coded
    sample: Ints | None  # None: one label for each sample
    blank: Bools  # samples whose truth is unknown
    place: Callable[[int], str]  # of a sample
    width: int | None = None  # of a multi-hot matrix, whose classes are its column numbers

    def place_of(self, value: str) -> str:
        pair = self.coded.first(value)
        return self.place(pair if self.sample is None else int(self.sample[pair]))

    def truth(self) -> Truth:
        if self.sample is None:
            return Truth(self.coded)
        size = max(len(self.coded.values), 1)
        sample, codes = np.divmod(np.unique(self.sample * size + self.coded.codes), size)
        return Truth(Coded(codes, self.coded.values), sample)


def read_labels(side: SampleTable, settings: SampleSettings, binary: bool) -> Labels:
    column = side.roles.get("label")
    if column is None:
        return _from_correct(side)
    if PLACEHOLDER in column:
        return _from_columns(side, settings)
    # A truth file for long scores has a row per true class. In the score file, a sample's rows repeat its label.
    several = side.owner is not None and "class" not in side.roles
    table = side.table if several else side.per_sample(column)
    if table.schema[column].is_nested():
        labels = _from_lists(table.cells(column), table)
    elif settings.label_separator:
        # Joining no classes gives an empty cell, so that is what one means unless `blank_labels` is set.
        labels = _from_separated(table, column, settings.label_separator, settings.blank_labels is not None)
    else:
        labels = _from_cells(table, column, settings, binary)
    if not several or side.owner is None:
        return labels
    sample = side.owner if labels.sample is None else side.owner[labels.sample]
    return labels._replace(sample=sample, blank=_any_row(side, labels.blank), place=side.by_sample.place)


def _any_row(side: SampleTable, rows: Bools) -> Bools:
    return rows if side.owner is None else np.bincount(side.owner[rows], minlength=side.size) > 0


def _from_cells(table: Table, column: str, settings: SampleSettings, binary: bool) -> Labels:
    coded = table.coded(column)
    filled = [value for value in coded.values if value]
    if filled and all(map(_PRINTED_LIST.fullmatch, filled)):
        lists = [list(map(_unquoted, re.findall(_ITEM, value))) if value else None for value in coded.values]
        return _from_lists(pl.Series(column, lists, pl.List(pl.String)).gather(coded.codes), table)
    skipping = settings.blank_labels == "skip" and not is_missing(settings.positive or "other")
    blank = coded.where(is_missing if binary and (skipping or are_flags(filled)) else lambda value: not value)
    return Labels(coded, None, blank, table.place)


def _unquoted(item: str) -> str:
    if "\\" in item:
        with suppress(ValueError, SyntaxError):
            return str(json.loads(item) if item[0] == '"' else ast.literal_eval(item))
    return item[1:-1] if item[0] in "'\"" else item.removesuffix(".")


def _from_separated(table: Table, column: str, separator: str, blank_is_unknown: bool) -> Labels:
    # As stored, since "1,0" is two classes here and not the number 1.
    cells = table.cells(column) if table.schema[column] == pl.String else table.texts(column)
    lists = cells.str.split(separator).list.eval(pl.element().filter(pl.element().str.strip_chars() != ""))
    items, lengths = flatten(lists)
    return _pairs(table.encode_classes(items), lengths, (lengths == 0) & blank_is_unknown, table)


def _pairs(coded: Coded, lengths: Ints, blank: Bools, table: Table) -> Labels:
    sample = np.repeat(np.arange(len(lengths)), lengths)
    blank[sample[coded.where(lambda value: not value)]] = True
    return Labels(coded, sample, blank, table.place)


def _from_lists(cells: pl.Series, table: Table) -> Labels:
    if not isinstance(cells.dtype, pl.List | pl.Array) or cells.dtype.inner.is_nested():
        raise DataError(
            f"{table.name}: {quoted(cells.name)} holds objects. Give a class, or a list of classes, per row."
        )
    items, lengths = flatten(cells)
    coded, blank, size = table.encode_classes(items), cells.is_null().to_numpy().copy(), int(lengths.max(initial=0))
    # Rows of equal length are multi-hot when they hold only flags, or are a bare matrix of numbers.
    bare_matrix = table.headerless and items.dtype != pl.String
    if size < 2 or (lengths[~blank] != size).any() or not (bare_matrix or are_flags(coded.values)):
        return _pairs(coded, lengths, blank, table)
    rows = np.flatnonzero(~blank)
    hot, missing = yes_or_no(coded, lambda item: table.place(int(rows[item // size])), cells.name)
    blank[rows[missing.reshape(-1, size).any(axis=1)]] = True
    row, codes = hot.reshape(-1, size).nonzero()
    return Labels(Coded(codes, [str(index) for index in range(size)]), rows[row], blank, table.place, size)


def _from_columns(side: SampleTable, settings: SampleSettings) -> Labels:
    columns = label_columns(side.roles, side.table, settings)
    if side.roles["label"] == PLACEHOLDER:  # which also fits columns of text
        columns = {column: name for column, name in columns.items() if _holds_a_flag(side.table, column)}
    if not columns:
        raise DataError(
            f"{side.table.name}: no column fits the label pattern {quoted(side.roles['label'])}. "
            f"Correct it; the columns are {listed(side.table.schema, 30)}."
        )
    blank, positives = np.zeros(side.size, bool), []
    for column in columns:
        table = side.per_sample(column)
        hot, missing = yes_or_no(table.coded(column), table.place, column)
        blank |= missing
        positives.append(np.flatnonzero(hot))
    codes = np.repeat(np.arange(len(columns)), [len(samples) for samples in positives])
    coded = Coded(codes, list(columns)).renamed(names_of(columns.values()))
    return Labels(coded, np.concatenate(positives), blank, side.by_sample.place)


def _holds_a_flag(table: Table, column: str) -> bool:
    return any(are_flags([value]) for value in table.texts(column).head(100))


def _from_correct(side: SampleTable) -> Labels:
    table, column = side.table, side.roles["correct"]
    right, missing = yes_or_no(table.coded(column), table.place, column)
    classes, rows = table.coded(side.roles["class"]), np.flatnonzero(right)
    sample = rows if side.owner is None else side.owner[rows]
    return Labels(Coded(classes.codes[rows], classes.values), sample, _any_row(side, missing), side.by_sample.place)
