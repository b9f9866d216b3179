"""Each sample's fold, given or hashed, and the groups that must not straddle folds."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.config.values import MAX_FOLDS
from pytest_shipgate.dataset import Coded
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read import limits
from pytest_shipgate.read.samples.ids import numbered
from pytest_shipgate.read.samples.sample_table import SampleTable, find_role
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.read.table.cells import as_text, encode, is_missing
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.stats.arrays import Hashes, Ints, narrow
from pytest_shipgate.stats.frozen import hashing
from pytest_shipgate.text import natural_key, quoted


class Groups(NamedTuple):
    table: Table  # with a row for each sample
    codes: Ints
    first: Ints  # each group's first sample
    names: pl.Series


def read_groups(sides: list[SampleTable]) -> Groups | None:
    if (found := find_role("group", sides)) is None:
        return None
    table, column = found
    whole = table.schema[column].is_integer()  # such groups are told apart without spelling them all out
    cells = table.cells(column) if whole else table.texts(column)
    codes, first = numbered(cells)
    names = as_text(cells.gather(first)) if whole else cells.gather(first)
    if (blank := names == "").any():
        row = int(first[blank.arg_true()[0]])
        raise table.error(row, f"the group in {quoted(column)} is blank. Give every row its group.")
    return Groups(table, codes, first, names)


def read_folds(
    sides: list[SampleTable], settings: SampleSettings, groups: Groups | None, keys: Callable[[], Hashes]
) -> tuple[Coded, bool]:
    """The folds, in natural order, and whether they were given."""
    given, name = _given_folds(sides, settings), sides[0].table.name
    if given is None and any("count" in side.roles for side in sides):
        raise DataError(
            f"{name}: rows with a `count` cannot be dealt into folds. Add a `fold` column.", Fix("columns.fold")
        )
    folds = given or encode(pl.Series(hashing.fold_of(keys(), settings.fold_count)), lambda _: None)
    if len(folds.values) < 2:
        problem = (
            f"{name}: every row is in a single fold, {quoted(folds.values[0])}, "
            "and holding one out needs at least two folds."
        )
        if settings.folds == "files" or given is None:
            raise DataError(f"{problem} {'Give at least two files.' if given else 'Give more rows, or more groups.'}")
        remedy = "Give scores from every fold, or let the gate make folds: `columns: {fold: none}`."
        raise DataError(f"{problem} {remedy}", Fix("columns.fold", ["none"]))
    folds = in_natural_order(folds)
    if given and groups is not None:
        _refuse_straddling(groups, folds)
    return folds, given is not None


def _fold_limit(place: str) -> Callable[[int], None]:
    remedy = "Check that these are folds; for related rows, use a `group` column."
    return lambda size: limits.refuse_over(size, MAX_FOLDS, place, "folds", remedy)


def _given_folds(sides: list[SampleTable], settings: SampleSettings) -> Coded | None:
    if settings.folds == "files":
        side = sides[0]
        if side.size < sides[-1].size:
            raise sides[-1].by_sample.error(
                side.size, "this sample is in no score file, so its fold is unknown. Give the truth a `fold` column."
            )
        side.check_agree(pl.Series(side.table.files().codes), "file")
        files = side.by_sample.files()
        _fold_limit(side.table.name)(len(files.values))
        return files
    if (found := find_role("fold", sides)) is None:
        return None
    table, column = found
    folds = table.coded(column, _fold_limit(f"{table.name}, column {quoted(column)}"))
    numbered = all(value.isdecimal() or is_missing(value) for value in folds.values)
    for blank in (value for value in folds.values if (is_missing(value) if numbered else not value)):
        raise table.error(folds.first(blank), f"the fold in {quoted(column)} is blank. Give every row its fold.")
    return folds


def in_natural_order(coded: Coded) -> Coded:
    values = sorted(coded.values, key=natural_key)
    if values == coded.values:
        return Coded(narrow(coded.codes, len(values)), values)
    rank = {value: index for index, value in enumerate(values)}
    return Coded(narrow(np.array([rank[value] for value in coded.values]), len(values)).take(coded.codes), values)


def _refuse_straddling(groups: Groups, folds: Coded) -> None:
    table, first = groups.table, groups.first[groups.codes]
    if (straddles := folds.codes != folds.codes[first]).any():
        row = int(straddles.argmax())
        name = groups.names[int(groups.codes[row])]
        here, there = (quoted(folds.values[folds.codes[index]]) for index in (row, first[row]))
        raise table.error(
            row,
            f"group {quoted(name)} straddles folds: it is in {here} here and in {there} at "
            f"{table.place(int(first[row]))}, so held-out rows would not be new. Make the folds by group, "
            "or let the gate make them: `columns: {fold: none}`.",
            Fix("columns.fold", ["none"]),
        )
