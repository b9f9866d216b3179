"""What the plots of a class need, in a size that does not grow with its rows."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.facts import Picture
from pytest_shipgate.measure.decimals import shortest
from pytest_shipgate.measure.outline import Outline
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.stats.bounds import EXACT
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.evidence import States, states_at
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Rate
from pytest_shipgate.stats.kernel.steps import Steps
from pytest_shipgate.threshold import shortened

_CURVE_POINTS = 150
_HISTOGRAM_BINS = 40
_MARKED_FOLDS = 20
_HALVINGS = 18  # enough that a bound which meets its goal never reads as under it


def picture(result: ClassResult, scores: ClassScores, lower_is_better: bool) -> Picture | None:
    """Both `result` and the picture are in the user's units. Without scores there is none."""
    outline, side = Outline(scores), -1 if lower_is_better else 1
    if outline.lowest > outline.highest:
        return None
    best = result.diagnosis and result.diagnosis.best
    named = [result.shipped and result.shipped.threshold, best and best.threshold, result.threshold]
    marks = [threshold for threshold in named if threshold is not None]
    marked = side * np.array([*marks, *result.found_thresholds[:_MARKED_FOLDS]], float)
    axis = outline.axis(marked[: len(marks)])
    steps = outline.steps(outline.drawn(marked, axis, _CURVE_POINTS))

    below = outline.next_below(steps.threshold)
    below = np.where(steps.threshold > scores.floor, np.maximum(below, scores.floor), below)
    thresholds = side * shortest(steps.threshold, below) + 0.0
    for mark, reach in zip(marks, steps.reach(marked).tolist(), strict=False):
        if reach:  # its step reads as it does in the tables
            thresholds[reach - 1] = shortened(mark)

    edges, positives, negatives = outline.histogram(axis, _HISTOGRAM_BINS)
    lowest, highest = sorted(side * score + 0.0 for score in (outline.lowest, outline.highest))
    return Picture(
        scores=side * steps.threshold + 0.0,
        thresholds=thresholds,
        tp=steps.tp,
        fp=steps.fp,
        rates=_rates(steps, scores),
        bounds=_bounds(result, steps, scores) if scores.positive_count and scores.negative_count else {},
        chance=scores.positive_weight / (scores.positive_weight + scores.negative_weight or 1),
        lower_is_better=lower_is_better,
        edges=side * edges[::side] + 0.0,
        extremes=(lowest, highest),
        positives=positives[::side],
        negatives=negatives[::side],
    )


def _rates(steps: Steps, scores: ClassScores) -> dict[Rate, Floats]:
    rates = {PRECISION: steps.tp_weight / (steps.tp_weight + steps.fp_weight)}
    # Weights summed in another order miss their total by a rounding error, so the rows say when all have fired.
    if scores.positive_count:
        rates[RECALL] = np.where(steps.tp == scores.positive_count, 1, steps.tp_weight / scores.positive_weight)
    if scores.negative_count:
        rates[FPR] = np.where(steps.fp == scores.negative_count, 1, steps.fp_weight / scores.negative_weight)
    return rates


def _bounds(result: ClassResult, steps: Steps, scores: ClassScores) -> dict[Rate, Floats]:
    """By the test that judged the class."""
    target, bounds = result.target, {}
    rows = {"tp": steps.tp, "fp": steps.fp}
    rows |= {"fn": scores.positive_count - steps.tp, "tn": scores.negative_count - steps.fp}
    for rate, _ in target.goals:
        states = (
            States(rows[rate.right], rows[rate.wrong]) if scores.plain else states_at(scores, rate, steps.threshold)
        )
        shown = states.supported(EXACT if result.locked else target.rule.bound, target.confidence, _HALVINGS)
        bounds[rate] = 1 - shown if rate.lower_is_better else shown
    return bounds
