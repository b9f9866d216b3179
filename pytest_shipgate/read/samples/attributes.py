"""What each sample carries beside its truth: its key, fold, count and slices."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

from pytest_shipgate.config.model import MAX_FOLDS
from pytest_shipgate.dataset import Coded, Samples
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read import limits
from pytest_shipgate.read.samples.align import SampleTable
from pytest_shipgate.read.samples.roles import find_column, no_such_column
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.read.table.cells import as_numbers, encode, is_missing
from pytest_shipgate.read.table.table import Table, first_alike
from pytest_shipgate.stats.arrays import Hashes, Ints, narrow
from pytest_shipgate.stats.class_scores import Population
from pytest_shipgate.stats.frozen import hashing
from pytest_shipgate.text import natural_key, quoted


def read_samples(sides: list[SampleTable], settings: SampleSettings, count: Ints | None) -> Samples:
    ids = next((side.ids() for side in sides if "id" in side.roles), None)
    groups = _groups(sides)
    keys = ids if groups is None else groups[1]
    size, rows = sides[0].size, sides[0].by_sample

    @cache
    def hash_keys() -> Hashes:
        return hashing.hash_positions(size) if keys is None else _hash(keys)

    def names(samples: Ints) -> list[str]:
        return [rows.place(sample) for sample in samples.tolist()] if ids is None else ids.gather(samples).to_list()

    def by_name(samples: Ints) -> Ints:
        return np.argsort(samples) if ids is None else ids.gather(samples).arg_sort().to_numpy()

    given = _given_folds(sides, settings)
    if given is None and count is not None:
        raise DataError(f"{rows.name}: rows with a `count` cannot be dealt into folds. Add a `fold` column.")
    folds = given or encode(pl.Series(hashing.fold_of(hash_keys(), settings.fold_count)), lambda _: None)
    if len(folds.values) < 2:
        remedy = "Give scores from every fold, or let the gate make folds: `columns: {fold: none}`."
        if settings.folds == "files" or given is None:
            remedy = "Give at least two files." if given else "Give more rows, or more groups."
        raise DataError(
            f"{rows.name}: every row is in a single fold, {quoted(folds.values[0])}, "
            f"and holding one out needs at least two folds. {remedy}",
            *[Fix("columns.fold", ["none"])] * (given is not None and settings.folds != "files"),
        )
    folds = _in_natural_order(folds)
    if given and groups is not None:
        _refuse_straddling(*groups, folds)
    kind = "group" if groups is not None else "position" if ids is None else "id"
    population = Population(folds.codes, len(folds.values), count)
    slices = {name: _slice(name, sides) for name in settings.slices}
    return Samples(population, folds.values, given is not None, kind, hash_keys, names, by_name, slices)


def _column(role: str, sides: list[SampleTable]) -> tuple[Table, str] | None:
    return next(((side.per_sample(side.roles[role]), side.roles[role]) for side in sides if role in side.roles), None)


def _hash(keys: pl.Series) -> Hashes:
    data = np.frombuffer(keys.str.join("").cast(pl.Binary).item(), np.uint8)
    return hashing.hash_texts(data, keys.str.len_bytes().to_numpy())


def _groups(sides: list[SampleTable]) -> tuple[Table, pl.Series] | None:
    if (found := _column("group", sides)) is None:
        return None
    table, column = found
    groups = table.texts(column)
    if (blank := groups == "").any():
        raise table.error(blank.arg_true()[0], f"the group in {quoted(column)} is blank. Give every row its group.")
    return table, groups


def _fold_limit(place: str) -> Callable[[int], None]:
    remedy = "Check that these are folds; for related rows, use a `group` column."
    return lambda size: limits.refuse_over(size, MAX_FOLDS, place, "folds", remedy)


def _given_folds(sides: list[SampleTable], settings: SampleSettings) -> Coded | None:
    if settings.folds == "files":
        side = sides[0]
        side.check_agree(pl.Series(side.table.files().codes), "file")
        files = side.by_sample.files()
        _fold_limit(side.table.name)(len(files.values))
        return files
    if (found := _column("fold", sides)) is None:
        return None
    table, column = found
    folds = table.coded(column, _fold_limit(f"{table.name}, column {quoted(column)}"))
    numbered = all(value.isdecimal() or is_missing(value) for value in folds.values)
    for blank in (value for value in folds.values if (is_missing(value) if numbered else not value)):
        raise table.error(folds.first(blank), f"the fold in {quoted(column)} is blank. Give every row its fold.")
    return folds


def _in_natural_order(coded: Coded) -> Coded:
    values = sorted(coded.values, key=natural_key)
    if values == coded.values:
        return Coded(narrow(coded.codes, len(values)), values)
    rank = {value: index for index, value in enumerate(values)}
    return Coded(narrow(np.array([rank[value] for value in coded.values]), len(values)).take(coded.codes), values)


def _refuse_straddling(table: Table, groups: pl.Series, folds: Coded) -> None:
    first = first_alike(groups)
    if (straddles := folds.codes != folds.codes[first]).any():
        row = int(straddles.argmax())
        here, there = (quoted(folds.values[folds.codes[index]]) for index in (row, first[row]))
        raise table.error(
            row,
            f"group {quoted(groups[row])} straddles folds: it is in {here} here and in {there} at "
            f"{table.place(int(first[row]))}, so held-out rows would not be new. Make the folds by group, "
            "or let the gate make them: `columns: {fold: none}`.",
            Fix("columns.fold", ["none"]),
        )


def _slice(name: str, sides: list[SampleTable]) -> Coded:
    for side in sides:
        if column := find_column(name, side.table):
            place = f"{side.table.name}, column {quoted(column)}"

            def check(size: int, place: str = place) -> None:
                limits.refuse_over(size, limits.MAX_SLICE_VALUES, place, "slices", "Slice by a coarser column.")

            coded = side.per_sample(column).coded(column, check)
            return _in_natural_order(coded.renamed(value or "(blank)" for value in coded.values))
    raise no_such_column(name, "slices", (side.table for side in sides))


def read_counts(sides: list[SampleTable]) -> Ints | None:
    if (found := _column("count", sides)) is None:
        return None
    table, column = found
    cells = table.cells(column)
    counts = as_numbers(cells, table.place)[0]
    bad = ~((counts >= 0) & (counts == np.floor(counts)) & np.isfinite(counts))
    if cells.dtype == pl.String:
        bad |= cells.str.contains(r"[.,][0-9]{3}\s*$").fill_null(False).to_numpy()  # 1.000 may be a thousand
    if bad.any():
        row = int(bad.argmax())
        raise table.error(
            row, f"{quoted(cells[row])} in {quoted(column)} is not a count. Write a whole number, with digits only."
        )
    total = int(counts.sum(dtype=np.float64))
    limits.refuse_over(total, limits.MAX_TOTAL_COUNT, table.name, "counted rows", "Check the `count` column.")
    return counts.astype(np.int64)
