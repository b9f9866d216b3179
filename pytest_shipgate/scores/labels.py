"""The true classes of samples, from each way of writing them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.config.model import PLACEHOLDER, Source
from pytest_shipgate.errors import DataError
from pytest_shipgate.scores import limits
from pytest_shipgate.scores.align import Side
from pytest_shipgate.scores.cells import MISSING, YES_OR_NO, Coded, encode, names_of, same_value
from pytest_shipgate.scores.form import Truth
from pytest_shipgate.scores.roles import label_columns
from pytest_shipgate.scores.table import Table, flatten
from pytest_shipgate.stats.arrays import Bools, Ints
from pytest_shipgate.text import counted, listed, quoted

_ITEM = r"""'[^']*'|"[^"]*"|-?[0-9]+(?:\.0)?"""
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


def read_labels(side: Side, source: Source, binary: bool, width: int | None) -> Labels:
    """`width` is the number of score columns, where they are a matrix."""
    column = side.roles.get("label")
    if column is None:
        return _from_correct(side)
    if PLACEHOLDER in column:
        return _from_columns(side, source)
    # A truth file for long scores has a row per true class. In the score file, a sample's rows repeat its label.
    several = side.owner is not None and "class" not in side.roles
    table = side.table if several else side.per_sample(column)
    if table.schema[column].is_nested():
        labels = _from_lists(table, column, width)
    else:
        labels = _from_cells(table, column, source, binary)
    if not several or side.owner is None:
        return labels
    sample = side.owner if labels.sample is None else side.owner[labels.sample]
    return labels._replace(sample=sample, blank=_any_row(side, labels.blank), place=side.by_sample.place)


def _any_row(side: Side, rows: Bools) -> Bools:
    return rows if side.owner is None else np.bincount(side.owner[rows], minlength=side.size) > 0


def _is_missing(value: str) -> bool:
    return value.lower() in (*MISSING, "nan")


def _blank(coded: Coded, test: Callable[[str], bool]) -> Bools:
    return coded.where(test) if any(map(test, coded.values)) else np.zeros(len(coded.codes), bool)


def _from_cells(table: Table, column: str, source: Source, binary: bool) -> Labels:
    coded = table.coded(column, (lambda _: None) if source.label_separator else None)
    filled = [value for value in coded.values if value]
    # Among yes and no, NA is R's blank. Anywhere else it may be a class.
    words = binary and all(value.lower() in YES_OR_NO or _is_missing(value) for value in filled)
    blank = _blank(coded, _is_missing if words else lambda value: not value)
    if source.label_separator:
        lists = [[part for part in value.split(source.label_separator) if part.strip()] for value in coded.values]
        if source.blank_labels is None:
            blank[:] = False  # joining no classes gives an empty cell
    elif filled and all(map(_PRINTED_LIST.fullmatch, filled)):
        lists = [[item.strip("'\"") for item in re.findall(_ITEM, value)] for value in coded.values]
    else:
        return Labels(coded, None, blank, table.place)
    cells = pl.Series(column, lists, pl.List(pl.String)).gather(coded.codes)
    return _pairs(*flatten(cells), blank, table)


def _pairs(items: pl.Series, lengths: Ints, blank: Bools, table: Table) -> Labels:
    coded = encode(items, lambda size: limits.check_classes(size, table.name))
    sample = np.repeat(np.arange(len(lengths)), lengths)
    blank[sample[coded.where(lambda value: not value)]] = True
    return Labels(coded, sample, blank, table.place)


def _from_lists(table: Table, column: str, width: int | None) -> Labels:
    cells = table.cells(column)
    if isinstance(cells.dtype, pl.Struct) or cells.dtype.inner.is_nested():  # type: ignore[attr-defined]
        raise DataError(f"{table.name}: {quoted(column)} holds objects. Give a class, or a list of classes, per row.")
    items, lengths = flatten(cells)
    blank = cells.is_null().to_numpy().copy()
    size = int(lengths.max(initial=0))
    if size < 2 or (lengths[~blank] != size).any():
        return _pairs(items, lengths, blank, table)
    coded = encode(items, lambda size: limits.check_classes(size, table.name))
    flags = all(value.lower() in YES_OR_NO or not value for value in coded.values)
    # Lists of equal length are multi-hot when they hold only flags, unless they could be the classes 0 and 1.
    if not (table.headerless and items.dtype != pl.String) and not (
        flags and (size > 2 or width == 2 or table.headerless)
    ):
        return _pairs(items, lengths, blank, table)
    rows = np.flatnonzero(~blank)
    hot, missing = yes_or_no(coded, lambda item: table.place(int(rows[item // size])), column)
    blank[rows[missing.reshape(-1, size).any(axis=1)]] = True
    row, codes = hot.reshape(-1, size).nonzero()
    return Labels(Coded(codes, [str(index) for index in range(size)]), rows[row], blank, table.place, size)


def _from_columns(side: Side, source: Source) -> Labels:
    columns = label_columns(side.roles, side.table, source)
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


def _from_correct(side: Side) -> Labels:
    table, column = side.table, side.roles["correct"]
    right, missing = yes_or_no(table.coded(column), table.place, column)
    classes, rows = table.coded(side.roles["class"]), np.flatnonzero(right)
    sample = rows if side.owner is None else side.owner[rows]
    return Labels(Coded(classes.codes[rows], classes.values), sample, _any_row(side, missing), side.by_sample.place)


def _flags(coded: Coded, place: Callable[[int], str], column: str, remedy: str) -> list[bool | None]:
    for value in coded.values:
        if value.lower() not in YES_OR_NO and not _is_missing(value):
            raise DataError(
                f"{place(coded.first(value))}: {quoted(value)} in {quoted(column)} is not one of 0/1, -1/+1, "
                f"true/false or yes/no. {remedy}"
            )
    if "0" in coded.values and "-1" in coded.values:
        rarer = min(("-1", "0"), key=lambda value: int((coded.codes == coded.values.index(value)).sum()))
        raise DataError(
            f"{place(coded.first(rarer))}: {quoted(column)} holds both 0 and -1, and one of them may mean "
            f"unlabelled. Leave unlabelled rows blank. {remedy}"
        )
    return [YES_OR_NO.get(value.lower()) for value in coded.values]


def yes_or_no(coded: Coded, place: Callable[[int], str], column: str) -> tuple[Bools, Bools]:
    """Which cells say yes, and which are blank."""
    flags = _flags(coded, place, column, "Correct the cell, or name another column.")
    return np.array([flag is True for flag in flags], bool).take(coded.codes), _blank(coded, _is_missing)


def one_against_rest(labels: Labels, column: str, positive: str | None) -> tuple[Labels, str]:
    """The labels of a binary file, and the name of its class."""
    values = labels.coded.values
    if positive is not None:
        fits = same_value(positive)
        if (
            positive.lower() in YES_OR_NO
            and not any(map(fits, values))
            and {v.lower() for v in values} <= YES_OR_NO.keys()
        ):
            names = [positive if YES_OR_NO[v.lower()] == YES_OR_NO[positive.lower()] else v for v in values]
        else:
            names = [positive if fits(value) else value for value in values]
        return labels._replace(coded=labels.coded.renamed(names)), positive
    remedy = f"With one score column, set `positive` to the label that it scores, among {listed(values)}."
    flags = _flags(labels.coded, lambda pair: labels.place_of(values[labels.coded.codes[pair]]), column, remedy)
    return labels._replace(coded=labels.coded.renamed("positive" if flag else "negative" for flag in flags)), "positive"


def are_indexes(values: Sequence[str], size: int) -> bool:
    return all(value.isdecimal() and value == str(int(value[:9])) and int(value) < size for value in values)


def name_indexes(values: Sequence[str], names: Sequence[str], place_of: Callable[[str], str]) -> list[str]:
    """Integer classes by their `class_names`. Classes that are names already stay."""
    renumbered = set(values) <= set(names) and not are_indexes(names, len(names))  # names such as 1, 2, 3
    if are_indexes(values, len(names)) and not renumbered:
        return [names[int(value)] for value in values]
    if all(re.fullmatch("-?[0-9]+", value) for value in values) and not set(values) & set(names):
        odd = next(value for value in values if not are_indexes([value], len(names)))
        raise DataError(
            f"{place_of(odd)}: the class {odd} has no name, since there are {counted(len(names), 'class name')} "
            "and they count from 0. Add the name, or correct the class."
        )
    return list(values)
