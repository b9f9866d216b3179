"""A class's whole curve, and the thinned form of it that plots use."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.steps import Steps, steps

__all__ = ["Steps", "auc", "curve_of", "histogram", "steps", "thinned"]


def curve_of(column: ClassScores) -> Steps:
    """Every score, whatever the floor. The class has the totals, with its unscored rows."""
    return column.steps_of(column.scored())


def auc(column: ClassScores) -> float | None:
    """The chance that a positive outscores a negative in production, or None without both. Unscored rows tie last."""
    if not (column.positive_count and column.negative_count):
        return None
    if column.population.weights is None and column.population.counts is None:
        score, own = column.all_scores(), np.sort(column.positive_rows().score)
        score.sort()
        # Twice the rows under each positive, with ties counting half; less the pairs of positives.
        under = int((score.searchsorted(own) + score.searchsorted(own, side="right")).sum())
        return (under - len(own) ** 2) / (2 * len(own) * column.negative_count)
    curve = curve_of(column)
    tp = np.concatenate([[0], curve.tp_weight / column.positive_weight, [1]])
    fp = np.concatenate([[0], curve.fp_weight / column.negative_weight, [1]])
    return float((np.diff(fp) * (tp[1:] + tp[:-1])).sum() / 2)


def thinned(curve: Steps, marked: Iterable[float], points: int, roc: bool = False) -> Steps:
    """About `points` steps, evenly spaced along the drawn lines, and those that the marked thresholds fall on."""
    if len(curve.tp) <= points:
        return curve
    travel = np.zeros(len(curve.tp))
    tp, fp = curve.tp_weight, curve.fp_weight
    for line in (tp, tp / (tp + fp), curve.threshold / 2, *([fp] if roc else [])):
        moved = np.abs(np.diff(line, prepend=line[0])).cumsum()
        travel += moved / (moved[-1] or 1)
    even = travel.searchsorted(np.linspace(0, travel[-1], points))
    kept = np.concatenate([even, curve.reach(np.array(list(marked), float)) - 1, [len(travel) - 1]])
    return curve.take(np.unique(kept.clip(0, len(travel) - 1)))


def histogram(curve: Steps, bins: int) -> tuple[Floats, Ints, Ints]:
    """Edges, and the positives and negatives between them."""
    if not len(curve.tp):
        return np.empty(0), curve.tp, curve.fp
    low, high = float(curve.threshold[-1]), float(curve.threshold[0])
    if low == high:
        high += abs(high) / 2 or 1
    share = np.linspace(0, 1, bins + 1)
    edges = low * (1 - share) + high * share
    reached = np.append(curve.reach(edges[:-1]), 0)
    positives, negatives = (-np.diff(np.append(0, counts)[reached]) for counts in (curve.tp, curve.fp))
    return edges, positives, negatives
