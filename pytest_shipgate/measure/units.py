"""Between the user's units and those of the search, in which higher is always better."""

from __future__ import annotations

from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.threshold import Threshold


def flipped(score: float, lower_is_better: bool) -> float:
    """Either way: it is its own inverse."""
    return (-score if lower_is_better else score) + 0.0


def in_user_units(result: ClassResult, scores: ClassScores, lower_is_better: bool) -> ClassResult:
    """A threshold that was found gets its neighbour, so that it can be shortened. One that was typed stays as typed."""
    best, errors = result.diagnosis and result.diagnosis.best, result.false_positives
    named = [result.threshold, *result.fold_thresholds, best and best.threshold, errors and errors.threshold]
    found = sorted({value for value in named if value is not None})
    below = found if result.locked or not found else scores.next_below_each(found)
    side = -1 if lower_is_better else 1
    shown = {
        value: Threshold(side * value, side * neighbour + 0.0, lower_is_better)
        for value, neighbour in zip(found, below, strict=True)
    }
    diagnosis, shipped, portable = result.diagnosis, result.shipped, result.portable_threshold
    if diagnosis and best:
        diagnosis = diagnosis._replace(best=best._replace(threshold=shown[best.threshold]))
    if errors:
        top = [(name, flipped(score, lower_is_better), true) for name, score, true in errors.top]
        errors = errors._replace(threshold=shown[errors.threshold], top=top)
    threshold = None if result.threshold is None else shown[result.threshold]
    return result._replace(
        threshold=threshold,
        snapshot=result.snapshot and result.snapshot._replace(threshold=threshold),
        fold_thresholds=[None if value is None else shown[value] for value in result.fold_thresholds],
        portable_threshold=None if portable is None else flipped(portable, lower_is_better),
        diagnosis=diagnosis,
        false_positives=errors,
        shipped=shipped and shipped._replace(threshold=Threshold(side * shipped.threshold, None, lower_is_better)),
    )
