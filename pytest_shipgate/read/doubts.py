"""Signs that a config reads its files wrongly. Each check returns a `Doubt` or None, and never changes the reading.

A doubt that `flatters` a rate fails the check `reading`. The others are warnings: either the figures can only look
worse than they are, or sound files show the same sign.
"""

from __future__ import annotations

import re

import numpy as np
import polars as pl

from pytest_shipgate.config.source import Source
from pytest_shipgate.dataset import ALL_RATES, Coded, Dataset, Doubt
from pytest_shipgate.read.cells import are_indexes
from pytest_shipgate.read.columns import (
    ENOUGH_ROWS,
    find_label_separator,
    has_fractions,
    holds_classes,
    is_plain,
    is_thresholded_score,
    look_like_folds,
    looks_like_row_numbers,
    named_like,
    plain_columns,
)
from pytest_shipgate.read.design import BLANK_LABELS
from pytest_shipgate.read.files import is_unnamed
from pytest_shipgate.read.repeats import find_repeats
from pytest_shipgate.read.roles import SampleTable, could_be_label
from pytest_shipgate.read.self_labels import FIRST_LOOK, LAST_LOOK, find_prediction_as_truth
from pytest_shipgate.read.unjoined import find_unjoined_rows
from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.stats.goals import FPR
from pytest_shipgate.text import counted, listed, quoted


def find_doubts(data: Dataset, tables: list[SampleTable], unused: list[str], source: Source) -> list[Doubt]:
    """Return every doubt about how a layer was read, in the order that they are shown.

    `unused` are the columns of the score table that have no role.
    """
    found = (
        _row_number_as_score(data, tables[0]),
        _folds_as_groups(data, tables),
        _no_label_is_scored(data),
        _marker_as_class(data),
        _other_spellings(data),
        None if source.label_separator else _joined_labels(data, tables[-1]),
        _empty_labels_as_unknown(data) if source.label_separator else None,
        _counted_rows_as_samples(data, tables[0], unused),
        _top_confidence_as_binary(data, tables, unused),
        _one_class_score_as_top_confidence(data, tables[0]),
        _pooled_classes(data, tables[0], unused),
        None if "id" in source.columns else find_unjoined_rows(data, tables[0], unused),
        find_repeats(data, tables[0], unused),
        _several_opinions(tables),
        find_prediction_as_truth(data, tables[-1]),
    )
    return [doubt for doubt in found if doubt]


def _row_number_as_score(data: Dataset, sample_table: SampleTable) -> Doubt | None:
    column = data.roles.get("score", "")
    if column not in sample_table.table.schema or not looks_like_row_numbers(sample_table.table, column):
        return None
    return Doubt(
        f"The score {quoted(column)} looks like a row number, which says only how the file is sorted. "
        "Name the model's score with `columns: {score: NAME}`.",
        flatters=ALL_RATES if named_like("sample", column) or is_unnamed(column) else (),  # a rank is a sound score
    )


def _folds_as_groups(data: Dataset, tables: list[SampleTable]) -> Doubt | None:
    """Doubt a group column that looks like the model's own folds."""
    if data.samples.folds_given or (sample_table := next((s for s in tables if "group" in s.roles), None)) is None:
        return None
    column = sample_table.roles["group"]
    first = sample_table.table.sample(column).unique().to_list()
    if not (look_like_folds(column, first) or look_like_folds("", first * 2)):
        return None
    return Doubt(
        f"The groups in {quoted(column)} look like the model's own folds, and were dealt into other folds. "
        f"Keep them with `columns: {{fold: {quoted(column)}}}` in place of `group`.",
    )


def _counted_rows_as_samples(data: Dataset, sample_table: SampleTable, unused: list[str]) -> Doubt | None:
    """Doubt a table that looks grouped and counted, and whose counts are not used.

    Such a table has no other column left. Its scores repeat, and its rows do not.
    """
    if (
        len(unused) != 1
        or len(data.scores.columns) != 1
        or sample_table.id_columns
        or data.roles.keys() & {"count", "weight"}
    ):
        return None
    table, column, score = sample_table.table, unused[0], data.scores.columns[0]
    if not (named_like("count", column) and table.is_numeric(column)) or has_fractions(table, column):
        return None
    rows = pl.DataFrame(table.fetch(plain_columns(table, (name for name in table.schema if name != column))))
    if score not in rows.columns or 4 * rows[score].n_unique() > 3 * len(rows) or rows.n_unique() < len(rows):
        return None
    return Doubt(
        f"{quoted(column)} seems to say how many rows each row stands for, and is not used, so common rows count "
        f"as little as rare ones. Name it with `columns: {{count: {quoted(column)}}}`, and count each fold apart.",
        flatters=ALL_RATES,
    )


def _top_confidence_as_binary(data: Dataset, tables: list[SampleTable], unused: list[str]) -> Doubt | None:
    """Doubt a binary file's score that looks like the confidence of whichever class was predicted."""
    table, truth, label, score = tables[0].table, tables[-1].table, tables[-1].roles.get("label", ""), data.scores.shown
    if data.scores.layout != "binary" or data.hard_labels or not is_plain(truth, label):
        return None
    labels, others = truth.coded(label).values, plain_columns(table, unused)[:200]
    if not others or _least_top_score(data.scores.excerpt(FIRST_LOOK).score, len(labels)) is None:
        return None
    if not (others := [column for column in others if holds_classes(table, column, labels)]):
        return None
    every = data.scores.excerpt(table.height).score
    others = [column for column in others if not is_thresholded_score(table.coded(column), every)]
    if not others or (least := _least_top_score(every, len(labels))) is None:
        return None
    predicted = [column for column in others if named_like("prediction", column)]
    return Doubt(
        f"The score {quoted(score)} is never under {least:.2g}, and {listed(predicted or others, 3)} also "
        "holds classes, so it is probably the confidence of the predicted class, whichever that is. Name the column of "
        "predictions with `columns: {class: NAME}`, and the truth as the `label`.",
    )


def _least_top_score(scores: Floats, classes: int) -> float | None:
    """Return 1/k, the least probability that the likeliest of k classes can have, if no score is under it."""
    scores = scores[scores > -np.inf]
    if len(scores) < ENOUGH_ROWS or classes < 2:
        return None
    certainty = 1 if scores.max() <= 1 else 100
    return certainty / classes if certainty / classes <= scores.min() and scores.max() <= certainty else None


def _one_class_score_as_top_confidence(data: Dataset, sample_table: SampleTable) -> Doubt | None:
    """Doubt a `class` column that is only the score cut at a threshold."""
    if not sample_table.is_long or sample_table.owner is not None or len(data.scores.names) != 2:
        return None
    first = data.scores.excerpt(LAST_LOOK)
    if not is_thresholded_score(Coded(first.code, data.scores.names), first.score):
        return None
    return Doubt(
        f"The class in {quoted(sample_table.roles['class'])} is only {quoted(data.scores.shown)} cut in two, so that "
        "is one class's score on every row, and not the confidence of each row's class. "
        "Remove `class` from `columns`.",
    )


def _pooled_classes(data: Dataset, sample_table: SampleTable, unused: list[str]) -> Doubt | None:
    """Doubt a binary file whose label says that a prediction was right, beside a column that may name its class."""
    if data.scores.layout != "binary" or data.hard_labels:
        return None
    table, label = sample_table.table, data.roles.get("label", "")
    if not any(named_like("verdict", name) for name in (label, *data.truth.names)):
        return None
    texts = [column for column in plain_columns(table, unused) if not table.is_numeric(column)]
    if not (columns := [column for column in texts if could_be_label(table, column)]):
        return None
    return Doubt(
        f"The label seems to say whether a prediction was right, and {listed(columns, 3)} may name the predicted "
        "class, so all classes share one threshold. To gate each, use `columns: {correct: NAME, class: NAME}` in "
        "place of `label`."
    )


def _no_label_is_scored(data: Dataset) -> Doubt | None:
    labels, names = data.truth.names, data.scores.names
    if data.scores.layout == "binary" or set(labels) & set(names):
        return None
    problem = f"No label ({listed(labels, 3)}) is spelt as a scored class ({listed(names, 3)})."
    if labels and are_indexes(labels, len(names)):
        remedy = (
            "If the labels are the classes' numbers, list the classes in that order under `class_names`. "
            "If only one of these is a score, name its column or path with `columns: {score: NAME}`."
        )
    else:
        remedy = "Spell them alike, or name another column, path or pattern with `columns: {score: NAME}`."
    return Doubt(f"{problem} {remedy}")


def _marker_as_class(data: Dataset) -> Doubt | None:
    """Doubt a label such as -100, with which training code marks rows to skip."""
    names = data.scores.names
    unscored = data.classes[len(names) :]
    markers = [name for name in unscored if re.fullmatch("-[0-9]+", name)]
    if len(markers) != 1 or len(data.truth.names) < 3:
        return None
    faint = len(markers[0]) < 3  # -1 as often means none of the classes, and those rows must stay
    return Doubt(
        f"The label {markers[0]} has no scores, and its rows count as negatives of every class, even if it is ignored. "
        f"If it means not known, leave them out with `unlabelled: [{markers[0]}]`.",
        faint=faint,
        flatters=() if faint else [FPR],
    )


def _other_spellings(data: Dataset) -> Doubt | None:
    """Doubt labels that differ from a scored class only in letter case or spaces, as `Spam` does from `spam`."""
    spellings: dict[str, list[str]] = {}
    for label in dict.fromkeys([*data.scores.names, *data.truth.names]):
        spellings.setdefault("".join(label.casefold().split()), []).append(label)
    letters = sum(len(label) == 1 and label.isalpha() for label in data.truth.names)
    alike = [names for key, names in spellings.items() if len(names) > 1 and not (len(key) == 1 and letters >= 10)]
    if not alike:  # an alphabet's classes differ by case
        return None
    scored = set(data.scores.names)
    if data.hard_labels:  # where every label is a class, whether it is ever predicted or not
        scored = {data.scores.names[code] for code in np.unique(data.scores.excerpt(LAST_LOOK).code)}
    for names in alike:
        labels = [name for name in names if len(data.truth.positives(name))]
        name = next((label for label in labels if label in scored), None)
        if name is None or not (others := [label for label in labels if label not in scored]):
            continue
        rows = sum(len(data.truth.positives(label)) for label in others)
        remedy = "Spell them alike in the `label` column, or leave them out with `unlabelled`."
        if data.scores.layout == "binary":
            remedy = f"Spell them alike, or list them all: `positive: [{listed([name, *others])}]`."
        return Doubt(
            f"Only letter case or spaces part {listed(others, 5)} ({counted(rows, 'row')}) from the class "
            f"{quoted(name)}. Such rows count as its negatives, so its misses among them vanish. {remedy}",
            flatters=ALL_RATES,
        )
    return None


def _joined_labels(data: Dataset, sample_table: SampleTable) -> Doubt | None:
    """Doubt labels such as `owl|frog`, which may list several classes."""
    table, column = sample_table.table, sample_table.roles.get("label", "")
    if not is_plain(table, column):
        return None
    labels = table.coded(column).values
    if set(data.truth.names).isdisjoint(labels) and data.scores.layout != "binary":
        return None  # they were read as lists
    if (separator := find_label_separator(labels, () if data.hard_labels else data.scores.names)) is None:
        return None
    joined, scored = [label for label in labels if separator in label], set(data.scores.names)
    hides_positives = any(part.strip() in scored for label in set(joined) - scored for part in label.split(separator))
    return Doubt(
        f"A label such as {quoted(joined[0])} is taken whole, so its rows "
        f"are negatives of the classes in it. If it lists several, set `label_separator: {quoted(separator)}`.",
        flatters=ALL_RATES if hides_positives else (),
    )


def _empty_labels_as_unknown(data: Dataset) -> Doubt | None:
    """Doubt skipping empty lists of labels, which may be the negatives."""
    if not (rows := data.left_out.get(BLANK_LABELS)):
        return None
    return Doubt(
        f"`blank_labels: skip` left out {counted(rows, 'row')} with an empty label. If that means no class, they are "
        "the negatives, and precision is too high without them. Then remove the key, or give them a label to `ignore`.",
        faint=True,
    )


def _several_opinions(tables: list[SampleTable]) -> Doubt | None:
    """Doubt a truth file that labels most samples several times. One with a row per true class names no class twice."""
    truth, column = tables[-1], tables[-1].roles.get("label", "")
    if len(tables) == 1 or truth.owner is None or not is_plain(truth.table, column):
        return None
    pairs = pl.DataFrame({"sample": truth.owner, "label": truth.table.coded(column).codes})
    differing = pairs.n_unique() - truth.size
    if not differing or 2 * pairs.filter(pairs.is_duplicated())["sample"].n_unique() < truth.size:
        return None
    return Doubt(
        f"{truth.table.name} labels most samples more than once, and not always alike. Each of a sample's labels "
        "counts as true, so precision is too high if they are several opinions or versions. Keep one row for each "
        "true class, or pick one opinion with `where`.",
        flatters=ALL_RATES,
    )
