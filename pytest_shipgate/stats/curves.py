"""A class's whole curve, and the area under it."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.steps import Steps, steps

__all__ = ["Steps", "auc", "curve_of", "steps"]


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
