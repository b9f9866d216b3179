"""What the plots of a class need, in a size that does not grow with its rows."""

from __future__ import annotations

from pytest_shipgate.facts import Picture
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats import curves
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.evidence import levels_shown
from pytest_shipgate.stats.goals import PRECISION

_CURVE_POINTS = 150
_HISTOGRAM_BINS = 40


def picture(result: ClassResult, scores: ClassScores, lower_is_better: bool) -> Picture:
    """Both `result` and the picture are in the user's units."""
    curve, target, side = curves.curve_of(scores), result.target, -1 if lower_is_better else 1
    shipped = result.shipped.threshold if result.shipped else None
    best = result.diagnosis.best.threshold if result.diagnosis and result.diagnosis.best else None
    marked = [side * t for t in (result.threshold, shipped, best, *result.fold_thresholds[:20]) if t is not None]
    thin = curves.thinned(curve, marked, _CURVE_POINTS, roc=target.goal.rate != PRECISION)
    edges, positives, negatives = (line[::side] for line in curves.histogram(curve, _HISTOGRAM_BINS))
    return Picture(
        thresholds=(side * thin.threshold + 0.0).tolist(),
        tp=thin.tp.tolist(),
        fp=thin.fp.tolist(),
        lower=levels_shown(scores, target.rule, thin.threshold).tolist() if len(thin.tp) else [],
        edges=(side * edges + 0.0).tolist(),
        positives=positives.tolist(),
        negatives=negatives.tolist(),
        chance=scores.positive_weight / (scores.positive_weight + scores.negative_weight or 1),
        weights=(thin.tp_weight.tolist(), thin.fp_weight.tolist()) if scores.weighted else None,
    )
