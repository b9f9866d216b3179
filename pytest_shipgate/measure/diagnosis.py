"""Why a class cannot show its goal."""

from __future__ import annotations

import math

import numpy as np

from pytest_shipgate.dataset import Dataset
from pytest_shipgate.facts import BestPoint, Counts, Diagnosis, FalsePositives
from pytest_shipgate.measure.calibration import lacks_negatives, sampling_is_unknown
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.advice import more_labels
from pytest_shipgate.stats.best import best_point
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.curves import auc
from pytest_shipgate.stats.evidence import verify
from pytest_shipgate.stats.kernel.rows import highest
from pytest_shipgate.text import natural_key

_LISTED = 5


def diagnosed(result: ClassResult, scores: ClassScores, data: Dataset) -> ClassResult:
    """Only a class that lacks a threshold, on all rows or in a fold that needs one, gets a cause."""
    result = result._replace(sampling_unknown=sampling_is_unknown(scores))
    target = result.target
    if result.trial.threshold is not None and (target.method == "strict" or None not in result.fold_thresholds):
        return result
    if not scores.positive_count:
        return result._replace(diagnosis=Diagnosis("no_positives", absent=result.name not in data.classes))
    if lacks_negatives(scores, target, data):
        return result._replace(diagnosis=Diagnosis("labels", no_negatives=True))
    if not data.hard_labels and not len(scores.top(1, at_least=1).score) and not len(scores.scored().score):
        return result._replace(diagnosis=Diagnosis("no_scores"))
    result = _at_locked(result) if result.locked else _searched(result, scores)
    threshold = top_threshold(scores)
    errors = None if threshold is None else false_positives(scores, threshold, data)
    diagnosis = result.diagnosis
    if diagnosis and not data.hard_labels and (backwards := _auc_if_backwards(scores, errors)) is not None:
        diagnosis = diagnosis._replace(cause="reversed", more=None, auc=backwards)
    if result.locked and result.threshold is not None:
        errors = false_positives(scores, result.threshold, data)
    return result._replace(diagnosis=diagnosis, false_positives=errors)


def _at_locked(result: ClassResult) -> ClassResult:
    needs = [found.more for found in result.verified if not found.shown]
    if None in needs:
        return result._replace(diagnosis=Diagnosis("model"))
    return result._replace(diagnosis=Diagnosis("labels", max(filter(None, needs), default=None)))


def _searched(result: ClassResult, scores: ClassScores) -> ClassResult:
    rule, rows = result.target.rule, result.effective_rows
    found = best_point(scores, rule)
    best = found and BestPoint(found.threshold, Counts.of(found.tally), found.supports)
    more = best and more_labels(scores, rule, max(0.1, result.target.min_recall or 0))
    if rows is None and best and not scores.plain:
        rows = verify(scores, rule.goal, best.threshold, rule.confidence, rule.bound).effective_rows
    diagnosis = Diagnosis(
        "model" if more is None else "labels", more, best, tuple(scores.positives_by_fold[0].tolist())
    )
    return result._replace(diagnosis=diagnosis, effective_rows=rows)


def top_threshold(scores: ClassScores) -> float | None:
    """That of as many top rows as there are positives. A perfect model has no error there."""
    curve = scores.top_steps(len(scores.positives), len(scores.positives))
    while len(curve.tp) and curve.tp[-1] + curve.fp[-1] < scores.positive_count and not scores.exhausted:
        curve = scores.top_steps(1, 2 * len(scores.top(1).score))  # counted rows stand for unequal numbers
    if not len(curve.tp):
        return None
    return float(
        curve.threshold[min(int((curve.tp + curve.fp).searchsorted(scores.positive_count)), len(curve.tp) - 1)]
    )


def _auc_if_backwards(scores: ClassScores, errors: FalsePositives | None) -> float | None:
    """Beyond what chance gives. All rows are ranked only where the top ones are no better than a guess."""
    positives, negatives = scores.positive_count, scores.negative_count
    if errors is None or errors.hits * negatives >= errors.total * positives:
        return None
    area, noise = auc(scores), math.sqrt((positives + negatives + 1) / (12 * positives * negatives))
    unscored = not np.isfinite(scores.positive_rows().score).all()  # they rank last, which is no reversal
    return area if area is not None and not unscored and area < min(0.4, 0.5 - 3 * noise) else None


def false_positives(scores: ClassScores, threshold: float, data: Dataset) -> FalsePositives | None:
    fired = scores.fired(threshold)
    rows = fired.take(np.flatnonzero(~fired.truth))
    if not len(rows.score):
        return None
    names = data.truth.names
    owner, codes = data.truth.classes_of(rows.sample)
    totals = np.bincount(codes, None if rows.times is None else rows.times[owner, 0]).astype(np.int64)
    present = totals.nonzero()[0]
    by_class = [(names[code], count) for code, count in zip(present.tolist(), totals[present].tolist(), strict=True)]
    by_class.sort(key=lambda pair: (-pair[1], natural_key(pair[0])))
    near = highest(rows, _LISTED)
    by_name = data.samples.by_name(near.sample)
    near = near.take(by_name[(-near.score[by_name]).argsort(kind="stable")[:_LISTED]])
    labels: list[list[str]] = [[] for _ in near.sample]
    for index, code in zip(*(found.tolist() for found in data.truth.classes_of(near.sample)), strict=True):
        labels[index].append(names[code])
    true = [", ".join(sorted(some)[:_LISTED]) + " and others" * (len(some) > _LISTED) for some in labels]
    top = list(zip(data.samples.names(near.sample), near.score.tolist(), true, strict=True))
    total, every = (len(some.score) if some.times is None else int(some.times.sum()) for some in (rows, fired))
    return FalsePositives(threshold, total, every - total, [] if data.negative_is_stand_in else by_class[:10], top)
