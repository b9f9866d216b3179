"""Rows to samples: `where`, the rows of one id, and the join with a truth file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.samples.roles import USUAL_NAMES, Roles, UnclearColumnError, find_column, no_such_column
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.read.table.cells import matching
from pytest_shipgate.read.table.table import Table, first_alike
from pytest_shipgate.stats.arrays import Bools, Ints
from pytest_shipgate.text import counted, did_you_mean, listed, quoted


class SampleTable(NamedTuple):
    """A table, and the sample that each of its rows belongs to."""

    table: Table
    roles: Roles
    owner: Ints | None = None  # None: row i is sample i
    first: Ints | None = None  # each sample's first row

    @property
    def size(self) -> int:
        return self.table.height if self.first is None else len(self.first)

    @property
    def by_sample(self) -> Table:
        return self.table if self.first is None else self.table.take(self.first)

    def ids(self) -> pl.Series:
        ids = self.table.texts(self.roles["id"])
        return ids if self.first is None else ids.gather(self.first)

    def per_sample(self, column: str) -> Table:
        """A table with a row per sample, once the rows of each sample agree on `column`."""
        if self.owner is not None:
            dtype = self.table.schema[column]
            as_stored = dtype.is_nested() or dtype.is_integer()
            self.check_agree(self.table.cells(column) if as_stored else self.table.texts(column), quoted(column))
        return self.by_sample

    def check_agree(self, cells: pl.Series, what: str) -> None:
        if self.owner is None or self.first is None:
            return
        reference = self.first[self.owner]
        if (differs := cells.ne_missing(cells.gather(reference))).any():
            row = int(differs.arg_true()[0])
            raise self.table.error(
                row,
                f"id {quoted(self.table.texts(self.roles['id'])[row])} has another {what} than at "
                f"{self.table.place(int(reference[row]))}. The rows of one id are one sample, so they must agree.",
            )

    def keep(self, samples: Bools) -> Table:
        return self.table.take(np.flatnonzero(samples if self.owner is None else samples[self.owner]))


def select_rows(sides: list[SampleTable], settings: SampleSettings, left_out: Counter[str]) -> list[SampleTable]:
    """Applies `where`, whose columns may be in either table."""
    masks: list[Bools | None] = [None] * len(sides)
    for name, value in settings.where.items():
        found = [(index, column) for index, side in enumerate(sides) if (column := find_column(name, side.table))]
        if not found:
            raise no_such_column(name, "where", (side.table for side in sides))
        for index, column in found:
            coded = sides[index].table.coded(column, lambda _: None)
            fits, earlier = coded.where(matching(value, coded.values).__contains__), masks[index]
            masks[index] = fits = fits if earlier is None else fits & earlier
            if not fits.any():
                raise DataError(
                    f"{sides[index].table.name}: `where` keeps no row once {quoted(column)} must be {quoted(value)}."
                    f"{did_you_mean(value, coded.values[:1000])} That column holds {listed(coded.values)}."
                )
    if len(sides) == 2:
        masks = [_with_partner(sides[i], masks[i], sides[1 - i], masks[1 - i]) for i in (0, 1)]
    for key, mask in zip(("rows outside `where`", "truth rows outside `where`"), masks, strict=False):
        left_out[key] = 0 if mask is None else int((~mask).sum())
    return [
        side if mask is None else side._replace(table=side.table.take(np.flatnonzero(mask)))
        for side, mask in zip(sides, masks, strict=True)
    ]


def _with_partner(side: SampleTable, own: Bools | None, other: SampleTable, others: Bools | None) -> Bools | None:
    """A row also goes when `where` removed its partner in the other table."""
    if others is None:
        return own
    if "id" in side.roles and "id" in other.roles:
        ids = other.table.texts(other.roles["id"])
        kept, removed = ids.filter(others), ids.filter(~others)
        if kept.is_in(removed.implode()).any():
            return own  # stacked models, each of which must cover every id
        stays = ~side.table.texts(side.roles["id"]).is_in(removed.implode()).to_numpy()
    elif side.table.height == other.table.height:
        stays = others
    else:
        return own
    return stays if own is None else stays & own


def align(sides: list[SampleTable], settings: SampleSettings, long: bool) -> list[SampleTable]:
    """Numbers the samples in the order of the score table, and puts the truth in that order."""
    scores = _grouped(sides[0], several_rows=long)
    if len(sides) == 1:
        return [scores]
    truth = _grouped(sides[1], several_rows=long)
    if "id" not in scores.roles or "id" not in truth.roles:
        _check_lengths(scores, truth)
        if settings.columns.get("id", "").lower() != "none":
            _check_order(scores, truth)
        return [scores, truth]
    sample = _match(truth, scores)
    _match(scores, truth)
    order = np.argsort(sample)
    if truth.owner is None or truth.first is None:
        return [scores, truth._replace(table=truth.table.take(order))]
    return [scores, truth._replace(owner=sample[truth.owner], first=truth.first[order])]


def _grouped(side: SampleTable, several_rows: bool) -> SampleTable:
    table = side.table
    if "id" not in side.roles:
        return SampleTable(table, side.roles)
    ids = table.texts(side.roles["id"])
    if (blank := ids == "").any():
        raise table.error(blank.arg_true()[0], f"the id in {quoted(ids.name)} is blank. Give every row its id.")
    # Sorting hashes is the quickest proof that no id repeats.
    if not several_rows and np.diff(np.sort(ids.hash().to_numpy())).all():
        return SampleTable(table, side.roles)
    earliest = first_alike(ids)
    starts = earliest == np.arange(len(ids))
    if starts.all():
        return SampleTable(table, side.roles)
    if not several_rows:
        row = int(starts.argmin())
        raise table.error(
            row,
            f"id {quoted(ids[row])} is repeated from {table.place(int(earliest[row]))}. Remove the repeat, or pick one "
            "model with `where`. If the rows only belong together, use `columns: {group: NAME, id: none}`.",
            Fix("where"),
            Fix("columns.group"),
        )
    return SampleTable(table, side.roles, (starts.cumsum() - 1)[earliest], np.flatnonzero(starts))


def _match(side: SampleTable, other: SampleTable) -> Ints:
    """For each sample of `side`, the sample of `other` with its id."""
    ids = side.ids()
    found = ids.replace_strict(other.ids(), pl.int_range(other.size, eager=True), default=None, return_dtype=pl.Int64)
    if found.null_count():
        row = int(found.is_null().arg_true()[0])
        raise side.by_sample.error(
            row,
            f"id {quoted(ids[row])} is missing from {other.table.name} ({counted(found.null_count(), 'such id')} in "
            "all). Both files must cover the same samples: add the missing rows, or remove the extra ones.",
        )
    return found.to_numpy()


def _check_lengths(scores: SampleTable, truth: SampleTable) -> None:
    pairs = [(scores.table.name, scores.size, truth.table.name, truth.size)]
    if len(scores.table.parts) == len(truth.table.parts) and scores.table.rows is None and scores.owner is None:
        pairs += [
            (a.name, a.height, b.name, b.height) for a, b in zip(scores.table.parts, truth.table.parts, strict=True)
        ]
    for name, size, truth_name, truth_size in pairs:
        if size != truth_size:
            hint = " If pandas headed a column 0, give it a name." if abs(size - truth_size) == 1 else ""
            raise DataError(
                f"{name} has {counted(size, 'row')} and {truth_name} has {truth_size:,}: the lengths are unequal from "
                f"row {min(size, truth_size) + 1}. Rows are paired by position; export both again, or give both an "
                f"`id` column.{hint}"
            )


def _check_order(scores: SampleTable, truth: SampleTable) -> None:
    """Rows are paired by position, so the same unique values in another order are a sign that they should not be."""
    theirs = dict(_unique_columns(truth))
    for column, ours in _unique_columns(scores) if theirs else ():
        for other, values in theirs.items():
            if (ours != values).any() and (ours.sort() == values.sort()).all():
                name = column if "id" in truth.roles else other
                raise scores.by_sample.error(
                    (ours != values).arg_true()[0],
                    f"{truth.table.name} has the values of {quoted(column)} in another order, and no id joins the "
                    f"files. Join them with `columns: {{id: {quoted(name)}}}`, or by position with `id: none`.",
                    Fix("columns.id", [name, "none"]),
                )


def _unique_columns(side: SampleTable) -> Iterator[tuple[str, pl.Series]]:
    table = side.by_sample
    for column, dtype in table.schema.items():
        if not dtype.is_nested() and column not in (side.roles.get("label"), side.roles.get("score")):
            fractions = table.is_numeric(column) and table.sample(column).str.contains("[.,]").any()
            if not fractions and (values := table.texts(column)).is_unique().all():
                yield column, values


def refuse_predicted_labels(scores: SampleTable, truth: SampleTable) -> None:
    """A top-1 file's `label` is the prediction, and its `score` is that class's, not the positive one's."""
    column = next(
        (
            name
            for name in scores.table.schema
            if name.lower() in USUAL_NAMES["label"] and name != scores.roles["score"]
        ),
        None,
    )
    label = truth.roles["label"]
    if column is None or label not in truth.table.schema or scores.table.schema[column].is_nested():
        return
    if (differs := scores.table.texts(column) != truth.table.texts(label)).any():
        problem = f"{quoted(column)} differs from the label in {truth.table.name}, so it may be the predicted class."
        raise UnclearColumnError(
            scores.table.place(differs.arg_true()[0]), problem, "class", [column], ", or remove it"
        )
