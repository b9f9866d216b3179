"""How many times each row counts, in each of the samples that are calibrated side by side."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.rows import Rows


class Weightings:
    """The sample as it is, and no other. Totals are shaped (weightings, folds)."""

    size = 1

    def reweigh(self, rows: Rows) -> Rows:
        return rows

    def counts(self, column: ClassScores, truth: bool) -> Ints:
        """The rows that have one label."""
        return column.positives_by_fold if truth else column.negatives_by_fold

    def group_sums(self, column: ClassScores, group: Ints | slice, values: Floats) -> Floats:
        """The totals of one value for each of some groups."""
        population = column.own
        return np.bincount(population.group_folds[group], values, population.folds)[None].astype(float)

    def group_times(self, column: ClassScores, weighting: int) -> Ints | None:
        """How many times each group counts. None is once."""
        return column.own.counts

    def label_sums(self, column: ClassScores, truth: bool, power: int = 1) -> Floats:
        """The totals of a power of each group's weight of one label."""
        if column.own.weights is None and not column.own.grouped:
            return self.counts(column, truth) * column.scale[truth] ** power
        weights = column.label_weights(truth)
        group = np.flatnonzero(weights) if truth else slice(None)
        return self.group_sums(column, group, weights[group] ** power)


WHOLE = Weightings()


def training(by_fold: NDArray[Any]) -> NDArray[Any]:
    """What is left to calibrate on, as each fold and then none is left out. The last axis grows by one."""
    rest: NDArray[Any] = by_fold.sum(axis=-1, keepdims=True).repeat(by_fold.shape[-1] + 1, axis=-1)
    rest[..., :-1] -= by_fold
    return rest
