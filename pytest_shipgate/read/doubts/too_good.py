"""Labels that follow exactly from the scores. They are usually the model's own predictions, and pass any target."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.config.source import PLACEHOLDER
from pytest_shipgate.dataset import Dataset, Doubt, Excerpt
from pytest_shipgate.errors import Fix
from pytest_shipgate.read.samples.clues import (
    ENOUGH_ROWS,
    gap,
    holds_classes,
    named_as_truth,
    plain_columns,
)
from pytest_shipgate.read.samples.flags import are_flags
from pytest_shipgate.read.samples.no_label import label_candidates
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.stats.arrays import Bools, Ints
from pytest_shipgate.text import quoted

FIRST_LOOK, LAST_LOOK = 1 << 12, 1 << 21  # scores
_CLEAR_GAP = 0.05  # of the range of the scores


def prediction_as_truth(data: Dataset, sides: list[SampleTable]) -> Doubt | None:
    side = sides[-1]
    if "label" not in side.roles or (found := _margin(data)) is None:
        return None
    margin, seen = found
    extent = "" if seen == len(data.samples.population.fold) else f" on the first {seen:,} rows"
    label, rivals = side.roles["label"], _rivals(data, side)
    fixes = [Fix("columns.label", rivals), Fix("truth")]
    return Doubt(
        f"The label {quoted(label)} follows exactly from {quoted(data.scores.shown)}{extent}, so it may be the "
        "model's own prediction, which passes any target. Unless the model is perfect, name the true class with "
        "`columns: {label: NAME}` or a `truth` file.",
        fixes if rivals else fixes[::-1],
        settled_by=["columns.label", "truth"],
        # A prediction leaves scores close to the cut on both sides, and is written after the scores that it came from.
        faint=margin >= _CLEAR_GAP and not rivals and _placed_as_truth(data, side),
    )


def _rivals(data: Dataset, side: SampleTable) -> list[str]:
    """Other columns that may hold the truth."""
    table, label = side.table, side.roles["label"]
    if PLACEHOLDER in label or table.schema[label].is_nested():
        return []
    others = label_candidates(table, {*side.roles.values(), *side.id_columns, *data.scores.columns})
    values = table.coded(label).values

    def is_alike(column: str) -> bool:
        both_flags = len(values) == 2 and are_flags(table.sample(column).unique())
        return both_flags or named_as_truth(column) or holds_classes(table, column, values)

    return list(filter(is_alike, plain_columns(table, others)))


def _placed_as_truth(data: Dataset, side: SampleTable) -> bool:
    label, scores = side.roles["label"], set(data.scores.columns)
    first = next((column for column in side.table.schema if column == label or column in scores), label)
    return first == label or (named_as_truth(label) and label.lower() != "target")  # as submissions call theirs


def _margin(data: Dataset) -> tuple[float, int] | None:
    """By what share of the scores' range a threshold for each class, or each row's top score, gives the labels.

    And on how many samples. None where neither does. The first error ends the search, so little is read.
    """
    samples, classes = len(data.samples.population.fold), len(data.scores.names)
    width = max(min(classes, 8) if data.sparse else classes, 1)
    # Each look reads the start of the file again, so a large file gets a larger first one.
    size = max(FIRST_LOOK // width, 8, min(samples // 128, LAST_LOOK // 16 // width))
    scored_as, last = _scored_as(data), min(samples, -(-LAST_LOOK // width))
    if data.scores.glimpse and _has_errors(data, _scored(data.scores.glimpse(last)), last, scored_as):
        return None
    while True:
        size = min(size, last)
        first = _scored(data.scores.excerpt(size))
        true = are_true(data, first, scored_as)
        owner, labels = data.truth.classes_of(np.arange(size))
        positives = int((scored_as[labels] >= 0).sum())
        one_each = data.scores.layout != "binary" and size == positives and np.array_equal(owner, np.arange(size))
        gaps = [gap(first.sample, size, first.score, true)] if one_each else []
        if classes <= 2 or not one_each:  # one of many classes is picked by rank, and not by thresholds
            gaps.append(gap(first.code, classes, first.score, true))
        margin = max((found for found in gaps if found is not None), default=None)
        if margin is None or true.sum() < positives:
            return None
        if size == last:
            enough = size >= ENOUGH_ROWS and min(positives, size * classes - positives) >= ENOUGH_ROWS // 4
            return (margin / (float(np.ptp(first.score)) or 1), size) if enough else None
        size *= 4


def _scored(pairs: Excerpt) -> Excerpt:
    return pairs if (scored := pairs.score > -np.inf).all() else pairs.only(scored)


def _has_errors(data: Dataset, pairs: Excerpt, size: int, scored_as: Ints) -> bool:
    """Both by rank and by threshold, so that no further class could mend it. A tie is no error."""
    true = are_true(data, pairs, scored_as)
    score = np.where(true, np.nextafter(pairs.score, np.inf, dtype=float), pairs.score)
    return gap(pairs.sample, size, score, true) is None and gap(pairs.code, len(data.scores.names), score, true) is None


def _scored_as(data: Dataset) -> Ints:
    """For each label, its index among the scored classes, or -1."""
    index = {name: code for code, name in enumerate(data.scores.names)}
    return np.array([index.get(name, -1) for name in data.truth.names], np.int64)


def are_true(data: Dataset, pairs: Excerpt, scored_as: Ints | None = None) -> Bools:
    scored_as = _scored_as(data) if scored_as is None else scored_as
    owner, labels = data.truth.classes_of(pairs.sample)
    true = np.zeros(len(pairs.sample), bool)
    true[owner[scored_as[labels] == pairs.code[owner]]] = True
    return true
