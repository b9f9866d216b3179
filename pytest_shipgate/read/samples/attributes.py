"""What each sample carries beside its truth: its key, fold, group, weight, slices and other cells."""

from __future__ import annotations

import json
from functools import cache

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Coded, Samples
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read import limits
from pytest_shipgate.read.samples.folds import in_natural_order, read_folds, read_groups
from pytest_shipgate.read.samples.ids import TextIds
from pytest_shipgate.read.samples.labelled import Labelled
from pytest_shipgate.read.samples.roles import find_column, no_such_column
from pytest_shipgate.read.samples.sample_table import SampleTable, per_sample
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.read.table.cells import as_text
from pytest_shipgate.stats.arrays import Hashes, Ints
from pytest_shipgate.stats.class_scores import Population
from pytest_shipgate.stats.frozen import hashing
from pytest_shipgate.text import quoted


def read_samples(labelled: Labelled, settings: SampleSettings) -> Samples:
    sides, size = labelled.sides, labelled.sides[-1].size
    ids = next((side.ids() for side in sides if side.id_columns and side.size == size), None)
    groups, rows = read_groups(sides), sides[0].by_sample

    @cache
    def hash_keys() -> Hashes:
        if groups is not None:
            return _hash(groups.names)[groups.codes]
        return hashing.hash_positions(size) if ids is None else _hash(ids)

    def names(samples: Ints) -> list[str]:
        return [rows.place(sample) for sample in samples.tolist()] if ids is None else ids.gather(samples).to_list()

    def by_name(samples: Ints) -> Ints:
        return np.argsort(samples) if ids is None else ids.gather(samples).arg_sort().to_numpy()

    if settings.sampled_by == "score" and labelled.weights is None:
        raise DataError(
            f"{rows.name}: rows that were `sampled_by` score need weights, or the figures are not production's. "
            "Name them with `columns: {weight: NAME}` (in Python, `weights`).",
            Fix("columns.weight"),
        )
    folds, given = read_folds(sides, settings, groups, hash_keys)
    # Counted rows are totals, which no longer say what each group added.
    related = (
        groups is not None and len(groups.first) < size and not settings.independent_rows and labelled.counts is None
    )
    codes = groups.codes if groups is not None and related else None
    population = Population(
        folds.codes, len(folds.values), labelled.counts, codes, labelled.weights, settings.sampled_by
    )
    kind = "group" if groups is not None else "position" if ids is None else "id"
    slices = {name: _slice(name, sides) for name in settings.slices}
    return Samples(
        population, folds.values, given, kind, hash_keys, names, by_name, slices, None if ids is None else TextIds(ids)
    )


def _hash(keys: pl.Series) -> Hashes:
    data = np.frombuffer(keys.str.join("").cast(pl.Binary).item(), np.uint8)
    return hashing.hash_texts(data, keys.str.len_bytes().to_numpy())


def _holders(name: str, sides: list[SampleTable]) -> list[tuple[SampleTable, str]]:
    return [(side, column) for side in sides if (column := find_column(name, side.table))]


def _slice(name: str, sides: list[SampleTable]) -> Coded:
    if (found := per_sample(_holders(name, sides), sides[-1])) is None:
        raise no_such_column(name, "slices", (side.table for side in sides))
    table, column = found
    place, remedy = f"{table.name}, column {quoted(column)}", "Slice by a coarser column."
    coded = table.coded(column, lambda size: limits.refuse_over(size, limits.MAX_SLICE_VALUES, place, "slices", remedy))
    return in_natural_order(coded.renamed(value or "(blank)" for value in coded.values))


def show(sides: list[SampleTable], name: str, samples: Ints) -> list[str]:
    """A column's cells as text, from each sample's first row. A sample that the table lacks has a blank."""
    if not (holders := _holders(name, sides)):
        raise no_such_column(name, "--show", (side.table for side in sides))
    side, column = max(holders, key=lambda holder: holder[0].size)
    present = samples < side.size
    cells = side.by_sample.cells(column).gather(samples[present])
    if cells.dtype.is_nested():
        texts = ["" if cell is None else json.dumps(cell, ensure_ascii=False, default=str) for cell in cells.to_list()]
    else:
        texts = (cells.fill_null("") if cells.dtype == pl.String else as_text(cells)).to_list()
    shown = iter(texts)
    return [next(shown) if has_row else "" for has_row in present.tolist()]
