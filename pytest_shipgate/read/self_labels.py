"""Signs that the labels are the model's own predictions, by which it passes any target."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.dataset import ALL_RATES, Dataset, Doubt, Excerpt
from pytest_shipgate.read.cells import are_flags, flag_of
from pytest_shipgate.read.columns import (
    ENOUGH_ROWS,
    holds_classes,
    is_plain,
    named_as_truth,
    named_like,
    plain_columns,
    separation_margin,
)
from pytest_shipgate.read.roles import SampleTable, label_candidates
from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.text import listed, quoted

FIRST_LOOK, LAST_LOOK = 2**12, 2**21  # how many scores are checked first, and at most
_CLEAR_GAP = 0.05  # of the range of the scores
_CROWD = 60  # scores near a cut, which no real model gets all right


def find_prediction_as_truth(data: Dataset, sample_table: SampleTable) -> Doubt | None:
    """Doubt labels that are the model's own predictions, and so pass any target.

    A model may also be perfect on a small file. So labels that follow exactly from the scores fail only with a second
    sign: the column's name, another column that could be the truth, or scores that crowd up to the cut.
    """
    if "label" not in sample_table.roles:
        return None
    label, perfect = sample_table.roles["label"], _find_perfect(data)
    named = named_like("own prediction", label) and not named_like("truth", label)
    if perfect is None and not named:
        return None
    rivals = _other_truth_columns(data, sample_table)
    likely = [] if named_as_truth(label) else [c for c in rivals if _is_the_likelier_truth(sample_table, c)]
    if perfect is None:
        if not (likely := list(filter(named_as_truth, likely))):
            return None
        seen = f"The label {quoted(label)} is named like a prediction"
    else:
        extent = "" if perfect.samples == len(data.samples.population) else f" on the first {perfect.samples:,} rows"
        seen = f"The label {quoted(label)} follows exactly from {quoted(data.scores.shown)}{extent}"
        if perfect.crowded:
            seen += ", even where the scores are close"
    if likely:
        seen += f", and {listed(likely, 3)} could be the truth"
    flatters = named or bool(likely) or (perfect is not None and perfect.crowded)
    # A prediction leaves scores close to the cut on both sides, and is written after the scores that it came from.
    clear = perfect is not None and perfect.margin >= _CLEAR_GAP and not rivals and _placed_as_truth(data, sample_table)
    return Doubt(
        f"{seen}, so it may be the model's own prediction, which passes any target. Unless the model is perfect, name "
        "the true class with `columns: {label: NAME}` or a `truth` file.",
        settled_by=() if flatters else ["columns.label", "truth"],
        faint=clear and not flatters,
        flatters=ALL_RATES if flatters else (),
    )


def _other_truth_columns(data: Dataset, sample_table: SampleTable) -> list[str]:
    table, label = sample_table.table, sample_table.roles["label"]
    if not is_plain(table, label):
        return []
    others = label_candidates(table, {*sample_table.roles.values(), *sample_table.id_columns, *data.scores.columns})
    values = table.coded(label).values

    def is_alike(column: str) -> bool:
        both_flags = len(values) == 2 and are_flags(table.sample(column).unique())
        return both_flags or named_as_truth(column) or holds_classes(table, column, values)

    return list(filter(is_alike, plain_columns(table, others)))


def _is_the_likelier_truth(sample_table: SampleTable, column: str) -> bool:
    """Whether a column goes with the label as the truth goes with a prediction: closely, but not on every row.

    One that is named as the truth need not go closely, since the model may be poor.
    """
    table = sample_table.table
    ours, theirs = table.coded(sample_table.roles["label"]), table.coded(column, lambda _: None)
    pairs = pl.DataFrame({"ours": ours.codes, "theirs": theirs.codes})
    if pairs.n_unique() == pairs["theirs"].n_unique():  # it implies the label, so the model is right by it too
        return False
    if named_as_truth(column):
        return True
    if named_like("run", column):  # as `old_model` is
        return False
    meaning = [
        np.array([str(value.lower() if (flag := flag_of(value)) is None else flag) for value in coded.values])
        for coded in (ours, theirs)
    ]
    names, code = np.unique(np.concatenate(meaning), return_inverse=True)
    label, other = code[ours.codes], code[len(ours.values) :][theirs.codes]
    chance = np.bincount(label, minlength=len(names)) @ np.bincount(other, minlength=len(names)) / table.height**2
    return bool((label == other).mean() - chance > max(0.3, 3 / math.sqrt(table.height)) * (1 - chance))


def _placed_as_truth(data: Dataset, sample_table: SampleTable) -> bool:
    """Whether the label column stands before the scores, or is plainly named as the truth."""
    label, scores = sample_table.roles["label"], set(data.scores.columns)
    first = next((column for column in sample_table.table.schema if column == label or column in scores), label)
    return first == label or (named_as_truth(label) and label.lower() != "target")  # as submissions call theirs


class _Perfect(NamedTuple):
    """How labels follow from the scores without one error."""

    margin: float  # as a share of the scores' range
    samples: int  # that were checked
    crowded: bool  # whether scores lie as densely at the cut as further from it


def _find_perfect(data: Dataset) -> _Perfect | None:
    """Check whether a threshold per class, or each row's top score, gives exactly the labels.

    Ever more samples are read, and the first error ends the search.
    """
    samples, classes = len(data.samples.population.fold), len(data.scores.names)
    width = max(min(classes, 8) if data.sparse else classes, 1)
    size = max(FIRST_LOOK // width, 8)
    scored_as = _class_of_label(data)
    last = min(samples, math.ceil(LAST_LOOK / width))
    while True:
        size = min(size, last)
        first = data.scores.excerpt(size)
        first = first.only(first.score > -np.inf)
        true = are_positives(data, first)
        owner, labels = data.truth.classes_of(np.arange(size))
        positives = int((scored_as[labels] >= 0).sum())
        one_each = data.scores.layout != "binary" and size == positives and np.array_equal(owner, np.arange(size))
        gaps = [separation_margin(first.sample, size, first.score, true)] if one_each else []
        if classes <= 2 or not one_each:  # one of many classes is picked by rank, and not by thresholds
            gaps.append(separation_margin(first.code, classes, first.score, true))
        margin = max((found for found in gaps if found is not None), default=None)
        if margin is None or true.sum() < positives:
            return None
        if size == last:
            enough = size >= ENOUGH_ROWS and min(positives, size * classes - positives) >= ENOUGH_ROWS // 4
            if not enough:
                return None
            span = float(np.ptp(first.score.astype(float))) or 1
            by_rank = one_each and gaps[0] is not None
            leads = _leads(first, true, size) if by_rank else _distances_to_cuts(first, true, classes)
            crowded = _is_crowded(leads / span, both_sides=not by_rank) and not _are_ranks(first.score[first.code == 0])
            return _Perfect(margin / span, size, crowded)
        size *= 4


def _are_ranks(scores: Floats) -> bool:
    """Whether scores are evenly spaced, as ranks are. Those leave no gap at the cut, however good the model is."""
    gaps = np.diff(np.sort(scores))
    return len(gaps) > 0 and bool(gaps.max() < 2.5 * gaps.min())


def _leads(pairs: Excerpt, true: Bools, size: int) -> Floats:
    """Return by how much each sample's own class outscores the next."""
    runner_up = np.full(size, -np.inf)
    np.maximum.at(runner_up, pairs.sample[~true], pairs.score[~true])
    leads: Floats = pairs.score[true] - runner_up[pairs.sample[true]]
    return leads


def _distances_to_cuts(pairs: Excerpt, true: Bools, classes: int) -> Floats:
    """Return how far each score lies over the point half-way between its class's positives and negatives."""
    lowest, highest = np.full(classes, np.inf), np.full(classes, -np.inf)
    np.minimum.at(lowest, pairs.code[true], pairs.score[true])
    np.maximum.at(highest, pairs.code[~true], pairs.score[~true])
    has_cut = (np.isfinite(lowest) & np.isfinite(highest))[pairs.code]
    code = pairs.code[has_cut]
    distances: Floats = pairs.score[has_cut] - (lowest[code] / 2 + highest[code] / 2)
    return distances


def _is_crowded(distances: Floats, both_sides: bool) -> bool:
    """Whether many scores lie evenly right up to the cut. A truly perfect model's scores thin out on the way there.

    `distances` are shares of the scores' range.
    """
    near = np.sort(np.abs(distances[np.abs(distances) <= 0.2]))
    steps = np.unique(near.round(9))
    if len(near) < _CROWD or len(steps) < _CROWD // 4:
        return False
    reach = max(near[_CROWD - 1], steps[_CROWD // 4 - 1])  # rounded scores need room for several steps
    closest = distances[np.abs(distances) <= reach / 4]
    if both_sides and 10 * min((closest > 0).sum(), (closest < 0).sum()) < len(closest):
        return False
    return bool(near[0] <= reach / 10 and 7 * len(closest) >= (near <= reach).sum())


def _class_of_label(data: Dataset) -> Ints:
    """Return, for each label, its index among the scored classes, or -1."""
    index = {name: code for code, name in enumerate(data.scores.names)}
    return np.array([index.get(name, -1) for name in data.truth.names], np.int64)


def are_positives(data: Dataset, pairs: Excerpt) -> Bools:
    """Mark the pairs of a sample and a class in which the sample belongs to the class."""
    owner, labels = data.truth.classes_of(pairs.sample)
    true = np.zeros(len(pairs.sample), bool)
    true[owner[_class_of_label(data)[labels] == pairs.code[owner]]] = True
    return true
