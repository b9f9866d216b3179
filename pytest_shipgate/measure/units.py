"""Between the user's units and those of the search, in which higher is always better."""

from __future__ import annotations

from dataclasses import replace

from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.threshold import Threshold


def flipped(score: float, lower_is_better: bool) -> float:
    """Either way: it is its own inverse."""
    return (-score if lower_is_better else score) + 0.0


def in_user_units(result: ClassResult, scores: ClassScores, lower_is_better: bool) -> ClassResult:
    """A threshold that was found gets its neighbour, so that it can be shortened. One that was typed stays as typed."""
    best, errors = result.diagnosis and result.diagnosis.best, result.false_positives
    found = {
        result.threshold,
        *result.fold_thresholds,
        best.threshold if best else None,
        errors.threshold if errors else None,
    }
    below = _next_below(scores, sorted(value for value in found if value is not None)) if not result.locked else {}

    def shown(value: float, shorten: bool = True) -> Threshold:
        neighbour = below.get(value, value) if shorten else value
        return Threshold(flipped(value, lower_is_better), flipped(neighbour, lower_is_better), lower_is_better)

    def optional(value: float | None) -> Threshold | None:
        return None if value is None else shown(value)

    diagnosis, shipped, portable = result.diagnosis, result.shipped, result.portable_threshold
    if diagnosis and best:
        diagnosis = diagnosis._replace(best=best._replace(threshold=shown(best.threshold)))
    if errors:
        top = [(name, flipped(score, lower_is_better), true) for name, score, true in errors.top]
        errors = errors._replace(threshold=shown(errors.threshold), top=top)
    threshold = optional(result.threshold)
    return replace(
        result,
        threshold=threshold,
        snapshot=result.snapshot and result.snapshot._replace(threshold=threshold),
        fold_thresholds=[optional(value) for value in result.fold_thresholds],
        portable_threshold=None if portable is None else flipped(portable, lower_is_better),
        diagnosis=diagnosis,
        false_positives=errors,
        shipped=shipped and shipped._replace(threshold=shown(shipped.threshold, shorten=False)),
    )


def _next_below(scores: ClassScores, ascending: list[float]) -> dict[float, float]:
    return dict(zip(ascending, scores.next_below_each(ascending), strict=True)) if ascending else {}
