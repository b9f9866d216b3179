"""Signs that a column plays another part than it was given."""

from __future__ import annotations

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Coded, Dataset, Doubt
from pytest_shipgate.errors import Fix
from pytest_shipgate.read.doubts.too_good import FIRST_LOOK, LAST_LOOK
from pytest_shipgate.read.samples.clues import (
    ENOUGH_ROWS,
    are_folds,
    cuts_in_two,
    has_fractions,
    holds_classes,
    named_as_truth,
    named_like,
    numbers_the_rows,
    plain_columns,
)
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.text import listed, quoted


def row_number_as_score(data: Dataset, side: SampleTable) -> Doubt | None:
    column = data.roles.get("score", "")
    if column not in side.table.schema or not numbers_the_rows(side.table, column):
        return None
    return Doubt(
        f"The score {quoted(column)} looks like a row number, which says only how the file is sorted. "
        "Name the model's score with `columns: {score: NAME}`.",
        [Fix("columns.score")],
    )


def folds_as_groups(data: Dataset, sides: list[SampleTable]) -> Doubt | None:
    if data.samples.folds_given or (side := next((s for s in sides if "group" in s.roles), None)) is None:
        return None
    column = side.roles["group"]
    first = side.table.sample(column).unique().to_list()
    if not (are_folds(column, first) or are_folds("", first * 2)):
        return None
    return Doubt(
        f"The groups in {quoted(column)} look like the model's own folds, and were dealt into other folds. "
        f"Keep them with `columns: {{fold: {quoted(column)}}}` in place of `group`.",
        [Fix("columns.fold", [column], {"columns.group": None})],
    )


def counted_rows_as_samples(data: Dataset, side: SampleTable, unused: list[str]) -> Doubt | None:
    """A table that was grouped and counted has no other column left. Its scores repeat, and its rows do not."""
    if len(unused) != 1 or len(data.scores.columns) != 1 or side.id_columns or data.roles.keys() & {"count", "weight"}:
        return None
    table, column, score = side.table, unused[0], data.scores.columns[0]
    if not (named_like("count", column) and table.is_numeric(column)) or has_fractions(table, column):
        return None
    rows = pl.DataFrame(table.fetch(plain_columns(table, (name for name in table.schema if name != column))))
    if score not in rows.columns or 4 * rows[score].n_unique() > 3 * len(rows) or rows.n_unique() < len(rows):
        return None
    return Doubt(
        f"{quoted(column)} seems to say how many rows each row stands for, and is not used, so common rows count "
        f"as little as rare ones. Name it with `columns: {{count: {quoted(column)}}}`, and count each fold apart.",
        [Fix("columns.count", [column])],
    )


def top_confidence_as_binary(data: Dataset, sides: list[SampleTable], unused: list[str]) -> Doubt | None:
    table, truth, label, score = sides[0].table, sides[-1].table, sides[-1].roles.get("label", ""), data.scores.shown
    if data.scores.layout != "binary" or data.hard_labels or label not in plain_columns(truth, truth.schema):
        return None
    labels, others = truth.coded(label).values, plain_columns(table, unused)[:200]
    if not others or _least_top_score(data.scores.excerpt(FIRST_LOOK).score, len(labels)) is None:
        return None
    if not (others := [column for column in others if holds_classes(table, column, labels)]):
        return None
    every = data.scores.excerpt(table.height).score
    others = [column for column in others if not cuts_in_two(table.coded(column), every)]
    if not others or (least := _least_top_score(every, len(labels))) is None:
        return None
    predicted = [column for column in others if named_like("prediction", column)]
    fix = Fix("columns.class", predicted or others, {"positive": None})
    if not predicted and len(sides) == 1 and label.lower() == "label":  # which may as well be the prediction
        true = [column for column in others if named_as_truth(column)]
        fix = Fix("columns.label", true, {"columns.class": label if true else "", "positive": None})
    return Doubt(
        f"The score {quoted(score)} is never under {least:.2g}, and {listed(predicted or others, 3)} also "
        "holds classes, so it is probably the confidence of the predicted class, whichever that is. Name the column of "
        "predictions with `columns: {class: NAME}`, and the truth as the `label`.",
        [fix],
    )


def _least_top_score(scores: Floats, classes: int) -> float | None:
    """The likeliest of k classes has a probability of 1/k or more. That bound, if these scores all keep to it."""
    scores = scores[scores > -np.inf]
    if len(scores) < ENOUGH_ROWS or classes < 2:
        return None
    certainty = 1 if scores.max() <= 1 else 100
    return certainty / classes if certainty / classes <= scores.min() and scores.max() <= certainty else None


def one_class_score_as_top_confidence(data: Dataset, side: SampleTable) -> Doubt | None:
    if not side.is_long or side.owner is not None or len(data.scores.names) != 2:
        return None
    first = data.scores.excerpt(LAST_LOOK)
    if not cuts_in_two(Coded(first.code, data.scores.names), first.score):
        return None
    return Doubt(
        f"The class in {quoted(side.roles['class'])} is only {quoted(data.scores.shown)} cut in two, so that is one "
        "class's score on every row, and not the confidence of each row's class. Remove `class` from `columns`.",
        [Fix("columns.class", [None])],
    )
