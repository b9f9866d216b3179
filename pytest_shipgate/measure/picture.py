"""What the plots of a class need, in a size that does not grow with its rows."""

from __future__ import annotations

from pytest_shipgate.facts import Picture
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats import curves
from pytest_shipgate.stats.bounds import wilson_lower, z_score
from pytest_shipgate.stats.class_scores import ClassScores

_CURVE_POINTS = 150
_HISTOGRAM_BINS = 40


def picture(result: ClassResult, column: ClassScores) -> Picture:
    curve = curves.steps(column.scored())
    shipped = result.shipped.threshold if result.shipped else None
    best = result.diagnosis.best.threshold if result.diagnosis and result.diagnosis.best else None
    marked = [t for t in (result.threshold, shipped, best, *result.fold_thresholds[:20]) if t is not None]
    thin = curves.thinned(curve, marked, _CURVE_POINTS)
    lower = wilson_lower(thin.tp, thin.tp + thin.fp, z_score(result.target.confidence))
    edges, positives, negatives = curves.histogram(curve, _HISTOGRAM_BINS)
    lines = (thin.threshold, thin.tp, thin.fp, lower, edges, positives, negatives)
    return Picture(*(line.tolist() for line in lines), chance=result.positives / column.population.rows)  # type: ignore[misc]
