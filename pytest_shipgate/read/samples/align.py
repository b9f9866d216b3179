"""Rows to samples: the rows of one id, and the join with a truth file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.samples.clues import has_fractions, plain_columns
from pytest_shipgate.read.samples.ids import joined, never_repeat, numbered, positions, runs
from pytest_shipgate.read.samples.repeats import repeated_id
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.stats.arrays import Bools
from pytest_shipgate.text import counted, listed, quoted


def align(sides: list[SampleTable], settings: SampleSettings, left_out: Counter[str]) -> list[SampleTable]:
    """Numbers the samples in the order of the score table. Those that only the truth has come last."""
    scores = _grouped(sides[0], sides[-1], sides[0].is_long)
    if len(sides) == 1:
        return [scores]
    truth = _grouped(sides[1], sides[1], sides[0].is_long)
    if not scores.id_columns or not truth.id_columns:
        _check_lengths(scores, truth)
        if settings.columns.get("id", "").lower() != "none":
            _check_order(scores, truth)
        return [scores, truth]
    sample = positions(truth.ids(), scores.ids()).copy()
    unscored, labelled = sample < 0, np.zeros(scores.size, bool)
    labelled[sample[~unscored]] = True
    if unscored.all():
        raise _missing(truth, scores, unscored, "No id is in both files: check that they spell ids alike.")
    if unscored.any() and settings.blank_scores != "unscored":
        remedy = (
            "Score them, or set `blank_scores: unscored` so that they never fire and their classes count as missed."
        )
        raise _missing(truth, scores, unscored, remedy, Fix("blank_scores", ["unscored"]))
    if not labelled.all():
        if settings.blank_labels != "skip":
            remedy = "Label them, or set `blank_labels: skip` to leave them out."
            if settings.label_separator:  # skipping would also take every empty label for one that is not known
                raise _missing(scores, truth, ~labelled, "Label them, or remove their scores.")
            if scores.is_long:  # whose truth may list only what is present, so that skipping would hide errors
                raise _missing(
                    scores,
                    truth,
                    ~labelled,
                    f"{remedy} If they belong to no class, label them `none`, and `ignore` it.",
                )
            raise _missing(scores, truth, ~labelled, remedy, Fix("blank_labels", ["skip"]))
        kept = scores.keep(labelled)
        left_out["rows that the truth file lacks"] += scores.table.height - kept.table.height
        return align([kept, sides[1]], settings, left_out)
    sample[unscored] = np.arange(scores.size, truth.size)
    order = np.empty_like(sample)
    order[sample] = np.arange(truth.size)
    if truth.owner is None or truth.first is None:
        in_order = (np.diff(order) > 0).all()
        return [scores, truth if in_order else replace(truth, table=truth.table.take(order))]
    return [scores, replace(truth, owner=sample[truth.owner], first=truth.first[order])]


def _grouped(side: SampleTable, truth: SampleTable, several_rows: bool) -> SampleTable:
    if not side.id_columns:
        return side
    if several_rows:  # they mostly lie together, and then only the first of each run needs a closer look
        run, starts = runs(side.table.fetch(side.id_columns))
        side = replace(side, owner=run, first=starts) if len(starts) < len(run) else side
    for column in side.id_columns:
        if (blank := side.by_sample.texts(column) == "").any():
            problem = f"the id in {quoted(column)} is blank. Give every row its id."
            raise side.by_sample.error(blank.arg_true()[0], problem)
    if never_repeat(ids := side.ids()):
        return side
    owner, first = numbered(ids)
    if len(first) == len(ids):
        return side
    if not several_rows:
        raise repeated_id(side, owner, first, truth)
    return replace(side, owner=owner[run], first=starts[first])


def _missing(side: SampleTable, other: SampleTable, missing: Bools, remedy: str, *fixes: Fix) -> DataError:
    sample = int(missing.argmax())
    return side.by_sample.error(
        sample,
        f"id {quoted(side.ids()[sample])} is missing from {other.table.name} "
        f"({counted(missing.sum(), 'such id')} in all). {remedy}",
        *fixes,
    )


def _check_lengths(scores: SampleTable, truth: SampleTable) -> None:
    pairs = [(scores.table.name, scores.size, truth.table.name, truth.size)]
    if len(scores.table.parts) == len(truth.table.parts) and scores.table.rows is None and scores.owner is None:
        pairs += [
            (a.name, a.height, b.name, b.height) for a, b in zip(scores.table.parts, truth.table.parts, strict=True)
        ]
    for name, size, truth_name, truth_size in pairs:
        if size != truth_size:
            remedy = "export both again, or give both an `id` column."
            if shared := _shared_key(scores, truth):
                remedy = f"join them with `columns: {{id: {_typed(shared)}}}`."
            elif abs(size - truth_size) == 1:
                remedy += " One file may have a header that was taken for a row, or none."
            raise DataError(
                f"{name} has {counted(size, 'row')} and {truth_name} has {truth_size:,}: the lengths are unequal from "
                f"row {min(size, truth_size) + 1}. Rows are paired by position; {remedy}",
                *[Fix("columns.id", [tuple(shared)])] * bool(shared),
            )


def _check_order(scores: SampleTable, truth: SampleTable) -> None:
    """Rows are paired by position, so the same unique values in another order are a sign that they should not be."""
    for columns, ours, theirs in _possible_keys(scores, truth):
        if (ours != theirs).any():
            raise scores.by_sample.error(
                (ours != theirs).arg_true()[0],
                f"{truth.table.name} has the values of {listed(columns)} in another order, and no id joins the "
                f"files. Join them with `columns: {{id: {_typed(columns)}}}`, or by position with `id: none`.",
                Fix("columns.id", [tuple(columns)]),
            )


def _possible_keys(scores: SampleTable, truth: SampleTable) -> Iterator[tuple[list[str], pl.Series, pl.Series]]:
    """The columns to name as the id, and their values in each table."""
    theirs = dict(_unique_columns(truth))
    for column, ours in _unique_columns(scores) if theirs else ():
        for other, values in theirs.items():
            if (ours != values).any() and (ours.sort() == values.sort()).all():
                yield [column if truth.id_columns else other], ours, values
    shared = _shared_key(scores, truth)
    # A lone column of numbers may be an index that only one file reset.
    if len(shared) > 1 or (shared and not scores.table.is_numeric(shared[0])):
        yield shared, joined(scores.by_sample, shared), joined(truth.by_sample, shared)


def _may_be_key(side: SampleTable, column: str) -> bool:
    outputs = (side.roles.get(role) for role in ("label", "score", "class", "prediction"))
    return not side.table.schema[column].is_nested() and column not in outputs and not has_fractions(side.table, column)


def _unique_columns(side: SampleTable) -> Iterator[tuple[str, pl.Series]]:
    table = side.by_sample
    for column in table.schema:
        if _may_be_key(side, column) and never_repeat(values := table.texts(column)):
            yield column, values


def _shared_key(scores: SampleTable, truth: SampleTable) -> list[str]:
    """Columns that both tables have, and that together tell their rows apart, as a query and a document do."""
    shared = plain_columns(scores.table, (column for column in scores.table.schema if column in truth.table.schema))
    shared = [column for column in shared if _may_be_key(scores, column) and _may_be_key(truth, column)]
    # One name may stand for different things, as the second field of a search run and of its judgements do.
    shared = [c for c in shared[:10] if scores.table.texts(c).is_in(truth.table.texts(c).unique().implode()).any()]
    told_apart = shared and all(
        never_repeat(joined(side.by_sample, shared)) for side in ([truth] if scores.is_long else [scores, truth])
    )
    return shared if told_apart else []


def _typed(columns: list[str]) -> str:
    return quoted(columns[0]) if len(columns) == 1 else f"[{listed(columns)}]"
