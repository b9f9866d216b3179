"""Signs that a file is read wrongly, above all in ways that would pass a bad model. Each looks at few rows."""

from __future__ import annotations

import re

import numpy as np
import polars as pl

from pytest_shipgate.config.source import Source
from pytest_shipgate.dataset import Coded, Dataset, Doubt
from pytest_shipgate.errors import Fix
from pytest_shipgate.read.layouts.candidates import about_pairs, numbered_pairs
from pytest_shipgate.read.repeated import copied_file, repeated_runs, several_opinions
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
    separator_in,
)
from pytest_shipgate.read.samples.labelled import BLANK_LABELS
from pytest_shipgate.read.samples.naming import are_indexes
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.too_good import FIRST_LOOK, LAST_LOOK, prediction_as_truth
from pytest_shipgate.read.unjoined import unjoined_rows
from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.text import counted, listed, natural_key, quoted


def find_doubts(data: Dataset, sides: list[SampleTable], unused: list[str], source: Source) -> list[Doubt]:
    """`unused` are the columns of the score table that have no part."""
    found = (
        _row_number_as_score(data, sides[0]),
        _folds_as_groups(data, sides),
        _no_label_is_scored(data, sides[0], unused),
        _marker_as_class(data),
        None if source.label_separator else _joined_labels(data, sides[-1]),
        _empty_labels_as_unknown(data) if source.label_separator else None,
        _counted_rows_as_samples(data, sides[0], unused),
        _top_confidence_as_binary(data, sides, unused),
        _one_class_score_as_top_confidence(data, sides[0]),
        None if "id" in source.columns else unjoined_rows(data, sides[0], unused),
        copied_file(sides[0]),
        repeated_runs(data, sides[0], unused),
        several_opinions(sides),
        prediction_as_truth(data, sides),
    )
    return [doubt for doubt in found if doubt]


def _row_number_as_score(data: Dataset, side: SampleTable) -> Doubt | None:
    column = data.roles.get("score", "")
    if column not in side.table.schema or not numbers_the_rows(side.table, column):
        return None
    return Doubt(
        f"The score {quoted(column)} looks like a row number, which says only how the file is sorted. "
        "Name the model's score with `columns: {score: NAME}`.",
        [Fix("columns.score")],
    )


def _folds_as_groups(data: Dataset, sides: list[SampleTable]) -> Doubt | None:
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


def _no_label_is_scored(data: Dataset, side: SampleTable, unused: list[str]) -> Doubt | None:
    labels, names = data.truth.names, data.scores.names
    if data.scores.layout == "binary" or set(labels) & set(names):
        return None
    problem = f"No label ({listed(labels, 3)}) is spelt as a scored class ({listed(names, 3)})."
    if fix := numbered_pairs(side.table, [*unused, *data.scores.columns], labels):
        return Doubt(f"{problem} {about_pairs(fix)}", [fix])
    paths = [f"{data.scores.shown}.{name}" for name in names if named_like("score", name)]
    if paths and data.scores.layout == "long" and "class" not in side.roles:
        remedy = f"If the score is one of these fields, name its path with `columns: {{score: PATH}}`: {listed(paths)}."
        return Doubt(f"{problem} {remedy}", [Fix("columns.score", paths)])
    if not labels or not are_indexes(labels, len(names)):
        return Doubt(f"{problem} Spell them alike, or name other `columns`.")
    ordered = tuple(sorted(names, key=natural_key))
    # Only names such as LABEL_0 say which number each stands for.
    numbered = all(re.findall("[0-9]+", name)[-1:] == [str(index)] for index, name in enumerate(ordered))
    remedy = "If the labels are the classes' numbers, list the classes in that order under `class_names`."
    return Doubt(f"{problem} {remedy}", [Fix("class_names", [ordered] if numbered else ())])


def _marker_as_class(data: Dataset) -> Doubt | None:
    """Training code marks rows to skip with a label such as -100."""
    names = data.scores.names
    unscored = data.classes[len(names) :]
    markers = [name for name in unscored if re.fullmatch("-[0-9]+", name)]
    if len(markers) != 1 or len(data.truth.names) < 3:
        return None
    return Doubt(
        f"The label {markers[0]} has no scores, and its rows count as negatives of every class, even if it is ignored. "
        f"If it means not known, leave them out with `unlabelled: [{markers[0]}]`.",
        [Fix("unlabelled", markers)],
        faint=len(markers[0]) < 3,  # -1 as often means none of the classes, and those rows must stay
    )


def _joined_labels(data: Dataset, side: SampleTable) -> Doubt | None:
    if (column := side.roles.get("label", "")) not in plain_columns(side.table, side.table.schema):
        return None
    labels = side.table.coded(column).values
    if set(data.truth.names).isdisjoint(labels) and data.scores.layout != "binary":
        return None  # they were read as lists
    if (separator := separator_in(labels, () if data.hard_labels else data.scores.names)) is None:
        return None
    return Doubt(
        f"A label such as {quoted(next(label for label in labels if separator in label))} is taken whole, so its rows "
        f"are negatives of the classes in it. If it lists several, set `label_separator: {quoted(separator)}`.",
        [Fix("label_separator", [separator])],
    )


def _empty_labels_as_unknown(data: Dataset) -> Doubt | None:
    if not (rows := data.left_out.get(BLANK_LABELS)):
        return None
    return Doubt(
        f"`blank_labels: skip` left out {counted(rows, 'row')} with an empty label. If that means no class, they are "
        "the negatives, and precision is too high without them. Then remove the key, or give them a label to `ignore`.",
        faint=True,
    )


def _counted_rows_as_samples(data: Dataset, side: SampleTable, unused: list[str]) -> Doubt | None:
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


def _top_confidence_as_binary(data: Dataset, sides: list[SampleTable], unused: list[str]) -> Doubt | None:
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


def _one_class_score_as_top_confidence(data: Dataset, side: SampleTable) -> Doubt | None:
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
