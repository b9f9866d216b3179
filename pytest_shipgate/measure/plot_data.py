"""What the plots of a class need, in a size that does not grow with its rows."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.config.settings import Target
from pytest_shipgate.measurements import Measurement, Picture
from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.bounds import EXACT
from pytest_shipgate.stats.curve import Curve
from pytest_shipgate.stats.goals import RATES, Outcome, Rate
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import Search
from pytest_shipgate.stats.sweep import Evidence
from pytest_shipgate.threshold import Threshold, shortened

_CURVE_POINTS = 150
_FEWEST_POINTS = 40
_CANDIDATES = 100  # of each kind, from which the steps to draw are chosen
_EVEN = np.linspace(0, 1, _CANDIDATES)
_HISTOGRAM_BINS = 40
_MARKED_FOLDS = 20
_HALVINGS = 18  # enough that a bound which meets its goal never reads as under it


def picture(target: Target, measured: Measurement, search: Search, lower_is_better: bool) -> Picture | None:
    """Pick the steps of a class's curve that are worth drawing, and bin its scores. Without scores there is none.

    Both `measured` and the picture are in the user's units. Every score counts, whatever the floor.
    """
    scores, side = search.scores, -1 if lower_is_better else 1
    curve = scores.whole_curve()
    if not len(curve):
        return None
    shipped, best = measured.shipped, measured.advice.diagnosis and measured.advice.diagnosis.best
    named = [shipped and shipped.threshold, best and best.threshold, measured.calibration.threshold]
    marks = [threshold for threshold in named if threshold is not None]
    marked = side * np.array([*marks, *measured.calibration.found_thresholds[:_MARKED_FOLDS]], float)
    by_label = curve.rows.score[curve.rows.truth], curve.rows.score[~curve.rows.truth]
    axis = _axis(curve, by_label, marked[: len(marks)])
    steps = _steps_to_draw(curve, by_label, marked, axis)

    thresholds = side * _short_thresholds(curve, steps, scores.floor) + 0.0
    for mark in marks:
        if drawn := int(steps.searchsorted(curve.steps_fired(side * mark))):  # its step reads as in the tables
            thresholds[drawn - 1] = shortened(mark)
    edges, positives, negatives = _histogram(curve, axis)
    lowest, highest = sorted((side * curve.thresholds[[0, -1]] + 0.0).tolist())
    has_both = scores.positive_count and scores.negative_count
    return Picture(
        scores=side * curve.thresholds[steps] + 0.0,
        thresholds=thresholds,
        tp=curve.tp[steps],
        fp=curve.fp[steps],
        rates=_rates(curve, steps, scores),
        bounds=_bounds(target, bool(measured.verified), search, curve, steps) if has_both else {},
        chance=scores.positive_weight / (scores.positive_weight + scores.negative_weight or 1),
        lower_is_better=lower_is_better,
        edges=side * edges[::side] + 0.0,
        extremes=(lowest, highest),
        positives=positives[::side],
        negatives=negatives[::side],
    )


def _axis(curve: Curve, by_label: tuple[Floats, Floats], marked: Floats) -> tuple[float, float]:
    """Return the range of the scores, but for a few extreme ones that would squeeze the rest."""
    highest, lowest = float(curve.thresholds[0]), float(curve.thresholds[-1])
    bulk = marked.clip(lowest, highest).tolist()
    for score in by_label:
        if len(score):
            few = min(max(3, len(score) // 50), len(score) // 4)
            bulk += [float(score[few]), float(score[-1 - few])]
    low, high = min(bulk), max(bulk)
    if width := high - low:
        if low - lowest > 2 * width:
            lowest = float(curve.thresholds[curve.steps_fired(low - width / 2) - 1])
        if highest - high > 2 * width:
            highest = max(high, float(curve.thresholds[curve.steps_fired(high + width / 2)]))
    return lowest, highest if highest > lowest else highest + (abs(highest) / 2 or 1)


def _steps_to_draw(curve: Curve, by_label: tuple[Floats, Floats], marked: Floats, axis: tuple[float, float]) -> Ints:
    """Choose steps that lie evenly along the drawn lines, and the marked ones."""

    def last_fired(thresholds: Floats) -> Ints:
        steps: Ints = curve.steps_fired(thresholds) - 1
        return steps[steps >= 0]

    positives, negatives = (last_fired(_sampled(score)) for score in by_label)
    corners = positives[positives > 0] - 1  # the curve turns at the score just over a positive's
    even = last_fired(axis[0] * (1 - _EVEN) + axis[1] * _EVEN)
    required = np.append([0, len(curve) - 1], last_fired(marked))
    candidates = np.unique(np.concatenate([positives, corners, negatives, even, required]))
    if len(candidates) <= _CURVE_POINTS:
        return candidates
    tp, fp = curve.tp_weight[candidates], curve.fp_weight[candidates]
    lines = np.array([tp, tp / (tp + fp), np.log1p(curve.fp[candidates]), curve.thresholds[candidates].clip(*axis) / 2])
    moved = np.abs(np.diff(lines)).cumsum(axis=1)
    travel = np.append(0, (moved / np.maximum(moved[:, -1:], 1e-300)).sum(axis=0))
    points = min(_CURVE_POINTS, _FEWEST_POINTS + 2 * len(by_label[0]))  # each positive makes two corners at most
    spaced = travel[:-1].searchsorted(np.arange(points) * (travel[-1] / points))
    return np.union1d(candidates[spaced], required)


def _sampled(descending: Floats) -> Floats:
    """Take scores evenly by rank, and ever more closely toward the top, where a rare class's curve is."""
    last = len(descending) - 1
    if last < 2 * _CANDIDATES:
        return descending
    return descending[::-1][np.append(last * _EVEN, last + 1 - last**_EVEN).astype(np.intp)]


def _short_thresholds(curve: Curve, steps: Ints, floor: float) -> Floats:
    """Return, for each step, the shortest decimal that decides the rows alike."""
    score, below = curve.thresholds[steps], np.append(curve.thresholds, -np.inf)[steps + 1]
    below = np.where(score > floor, np.maximum(below, floor), below)
    return np.array([Threshold(*pair).shortest for pair in zip(score.tolist(), below.tolist(), strict=True)])


def _histogram(curve: Curve, axis: tuple[float, float]) -> tuple[Floats, Ints, Ints]:
    """Return the bins' edges, and the positives and negatives in each. The end bins also hold what lies beyond."""
    share = np.arange(_HISTOGRAM_BINS + 1) / _HISTOGRAM_BINS
    edges = axis[0] * (1 - share) + axis[1] * share
    steps = curve.steps_fired(np.concatenate([[-np.inf], edges[1:-1], [np.inf]]))
    return edges, -np.diff(np.append(0, curve.tp)[steps]), -np.diff(np.append(0, curve.fp)[steps])


def _rates(curve: Curve, steps: Ints, scores: ClassScores) -> dict[Rate, Floats]:
    """Return each rate that is defined, at each step."""
    tp, fp = curve.tp_weight[steps], curve.fp_weight[steps]
    # Weights summed in another order miss their total by a rounding error, so the rows say when all have fired.
    fn = np.where(curve.tp[steps] == scores.positive_count, 0, scores.positive_weight - tp)
    tn = np.where(curve.fp[steps] == scores.negative_count, 0, scores.negative_weight - fp)
    weights: dict[Outcome, Floats | Ints] = {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
    rates = {}
    for rate in RATES.values():
        right, wrong = weights[rate.right], weights[rate.wrong]
        if (right + wrong).all():
            rates[rate] = (wrong if rate.lower_is_better else right) / (right + wrong)
    return rates


def _bounds(target: Target, locked: bool, search: Search, curve: Curve, steps: Ints) -> dict[Rate, Floats]:
    """Return, for each goal, the best level that each step shows by the test that judged the class."""
    scores, tp, fp, bounds = search.scores, curve.tp[steps], curve.fp[steps], {}
    rows = {"tp": tp, "fp": fp, "fn": scores.positive_count - tp, "tn": scores.negative_count - fp}
    for rate, _ in target.goals:
        if scores.plain:
            evidence = Evidence(rows[rate.right], rows[rate.wrong])
        else:
            evidence = search.evidence_at(rate, curve.thresholds[steps])
        shown = evidence.supported(EXACT if locked else target.rule.bound, target.confidence, _HALVINGS)
        bounds[rate] = rate.quoted(shown)
    return bounds
