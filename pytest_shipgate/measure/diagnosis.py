"""Why a class cannot reach its target, and what would pass."""

from __future__ import annotations

import math

import numpy as np

from pytest_shipgate.checks.order import CALIBRATION_CHECKS, failing
from pytest_shipgate.config.model import Target
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.facts import BestPoint, Diagnosis, FalsePositives, Suggestion
from pytest_shipgate.measure.calibration import calibrated
from pytest_shipgate.stats import planning
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.curves import Steps, steps
from pytest_shipgate.stats.kernel.calibration import Calibrator, head_size
from pytest_shipgate.text import natural_key

_HOPELESS = 20  # times today's labels
_LISTED = 5


def diagnose(column: ClassScores, target: Target, data: Dataset) -> tuple[Diagnosis, FalsePositives | None]:
    if not column.positive_count:
        return Diagnosis("no_positives"), None
    if not len(column.top(1, at_least=1).score) and not len(column.scored().score):
        return Diagnosis("no_scores"), None
    rule = target.rule
    curve, best = _top_of_curve(column, rule)
    more = _more_positives(curve, column, rule, max(0.1, target.min_recall or 0))
    diagnosis = Diagnosis(
        "model" if more is None else "labels", more, best, tuple(column.positives_by_fold[0].tolist())
    )
    if not len(curve.tp):
        return diagnosis, None
    # The errors among as many top rows as there are positives. A perfect model has none there.
    step = min(int((curve.tp + curve.fp).searchsorted(column.positive_count)), len(curve.tp) - 1)
    return diagnosis, false_positives(column, float(curve.threshold[step]), data)


def _top_of_curve(column: ClassScores, rule: Rule) -> tuple[Steps, BestPoint | None]:
    """Down to where precision can be neither the target nor the best so far."""
    at_least = 1
    while True:
        rows = column.top(head_size(len(column.positives), rule.goal.level), at_least)
        curve = steps(rows)
        if not len(curve.tp):
            return curve, None
        fired = curve.tp + curve.fp
        enough = fired >= min(rule.min_support, fired[-1])
        first = int(enough.argmax())
        # A step that adds only errors cannot be the best.
        options = np.append(first, first + 1 + np.flatnonzero(np.diff(curve.tp[first:])))
        index, supports = planning.best_evidence(curve.tp[options], fired[options], rule)
        index = options[index]
        best = BestPoint(float(curve.threshold[index]), int(curve.tp[index]), int(fired[index]), supports)
        deep_enough = fired[-1] * min(rule.goal.level, supports) > column.positive_count + 1
        if column.exhausted or (deep_enough and fired[-1] >= rule.min_support):
            return curve, best
        at_least = 2 * len(rows.score)


def _more_positives(curve: Steps, column: ClassScores, rule: Rule, least_recall: float) -> int | None:
    """About how many more would do, or None where the model is the cause."""
    positives, folds = column.positive_count, column.population.folds
    useful = curve.tp / positives >= least_recall
    tp, fired = curve.tp[useful], (curve.tp + curve.fp)[useful]
    p = (tp + 0.5) / (fired + 1)
    hopeful = (fired >= 5) & (p > rule.goal.level)
    needed = planning.predictions_needed(p[hopeful], rule, folds)
    multiplier = max(1.1, (needed / fired[hopeful]).min(initial=math.inf))
    reaching = tp / fired >= rule.goal.level
    if positives < planning.error_free_positives(rule, folds) and reaching.any():
        # So few rows can neither blame a model nor show how good it is. Suppose half the errors that are allowed.
        supposed = planning.predictions_needed(np.array([(1 + rule.goal.level) / 2]), rule, folds)[0]
        cautious = max(1.1, supposed / fired[reaching].max())
        if multiplier > _HOPELESS:
            multiplier = cautious
        elif not ((tp == positives) & (fired == positives)).any():
            multiplier = max(multiplier, cautious)
    elif multiplier > _HOPELESS:
        return None
    more = math.ceil(round(positives * (multiplier - 1), 6))
    step = 10 ** max(0, len(str(more)) - 2)  # two digits, since it is rough
    return int(-(-more // step) * step)


def false_positives(column: ClassScores, threshold: float, data: Dataset) -> FalsePositives | None:
    rows = column.fired(threshold)
    rows = rows.take(np.flatnonzero(~rows.truth))
    if not len(rows.score):
        return None
    names = data.truth.names
    owner, codes = data.truth.classes_of(rows.sample)
    present, codes = np.unique(codes, return_inverse=True)
    totals = np.bincount(codes, None if rows.weight is None else rows.weight[owner, 0]).astype(int)
    by_class = sorted(
        zip((names[code] for code in present), totals.tolist(), strict=True), key=lambda c: (-c[1], natural_key(c[0]))
    )
    lowest = np.sort(rows.score)[-_LISTED:][0]
    near = rows.take(np.flatnonzero(rows.score >= lowest))
    near = near.take(data.samples.by_name(near.sample))
    near = near.take(np.argsort(-near.score, kind="stable")[:_LISTED])
    owner, codes = data.truth.classes_of(near.sample)
    labels = (sorted(names[code] for code in codes[owner == index]) for index in range(len(near.sample)))
    true = [", ".join(some[:_LISTED]) + " and others" * (len(some) > _LISTED) for some in labels]
    top = list(zip(data.samples.names(near.sample), near.score.tolist(), true, strict=True))
    total = len(rows.score) if rows.weight is None else int(rows.weight.sum())
    return FalsePositives(threshold, total, by_class[:10], top)


def suggest(calibrator: Calibrator, target: Target, diagnosis: Diagnosis | None) -> Suggestion | None:
    """The highest lower target, in steps of 0.01, at which the calibration's own checks all pass."""
    highest = math.ceil(round(target.goal.level * 100, 6)) - 1
    if diagnosis is not None:
        if diagnosis.best is None or diagnosis.best.fired < target.min_support:
            return None
        highest = min(highest, math.floor(diagnosis.best.supports * 100 + 1e-6))
    for hundredths in range(highest, 0, -1):
        trial = calibrated("", target.at(hundredths / 100), 0, calibrator)
        if not failing(trial, CALIBRATION_CHECKS):
            return Suggestion(hundredths / 100, trial.held_out.recall or 0.0)
    return None
