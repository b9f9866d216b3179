"""Out-of-fold calibration: the head and the band narrow the rows, and the exact scan decides."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.goals import PRECISION, Goal
from pytest_shipgate.stats.kernel.band import Bins, band, binned
from pytest_shipgate.stats.kernel.rows import Rows, nothing_above
from pytest_shipgate.stats.kernel.scan import Points, scan


class OutOfFold(NamedTuple):
    threshold: float | None
    tp: int  # at the threshold, on all rows
    fp: int
    fold_thresholds: list[float | None]
    held_out_tp: int
    held_out_fp: int
    swing_positives: int  # positives from the lowest fold threshold up to, but without, the highest


def head_for(goal: Goal, positives: int, rows: int) -> int:
    """About how many of a class's top rows a calibration reads. A wrong guess costs only time."""
    if goal.rate == PRECISION:
        return head_size(positives, goal.t)
    return int(1.2 * positives if goal.rate.highest_wins else positives + (1 - goal.t) * rows) + 2


def head_size(positives: int, precision: float) -> int:
    return int(positives / precision) + 2


class Calibrator:
    """Calibrates one column, under as many rules as asked, and keeps the work that they share."""

    def __init__(
        self, column: ClassScores, reweigh: Callable[[Rows], Rows] | None = None, positives_by_fold: Ints | None = None
    ) -> None:
        self.column = column
        self._reweigh = reweigh
        by_fold = column.positives_by_fold if positives_by_fold is None else positives_by_fold
        self._positives = by_fold.sum(axis=1, keepdims=True).repeat(by_fold.shape[1] + 1, axis=1)
        self._positives[:, :-1] -= by_fold  # those left to calibrate on, as each fold and then none is left out
        self._top: Rows | None = None
        self._bins: Bins | None = None

    def points(self, rule: Rule) -> Points:
        wanted, at_least = head_size(len(self.column.positives), rule.goal.t), 0
        while True:
            top = self.column.top(wanted, at_least)
            points, counts = self._solve(top, rule)
            if self.column.exhausted or not self._could_qualify_lower(counts, rule):
                return points
            at_least = max(wanted, 2 * len(top.score) + 1)

    def calibrate(self, rule: Rule) -> OutOfFold:
        points = self.points(rule)
        *thresholds, threshold = (None if value != value else value for value in points.threshold[0].tolist())
        (own_fp, own_tp), (fp, tp) = points.own[0].tolist(), points.every[0].tolist()
        reached = [tp[fold] for fold, value in enumerate(thresholds) if value is not None] or [0]
        return OutOfFold(threshold, tp[-1], fp[-1], thresholds, sum(own_tp), sum(own_fp), max(reached) - min(reached))

    def _solve(self, top: Rows, rule: Rule) -> tuple[Points, Ints]:
        if top is not self._top:
            self._top = top
            self._rows = self._reweigh(top) if self._reweigh else top
            self._nothing = nothing_above(self._rows, self.column.population.folds)
            self._bins = binned(self._rows, self._nothing)
        if self._bins is None:
            return scan(self._rows, self._nothing, rule)
        bins: Bins | None = self._bins
        while bins is not None:
            rows, above = band(bins, rule)
            bins = binned(rows, above) if len(rows.score) < 0.8 * len(bins.rows.score) else None
        return scan(rows, above, rule)[0], self._bins.table[..., -1]

    def _could_qualify_lower(self, counts: Ints, rule: Rule) -> bool:
        """At best, every remaining positive comes next and no negative does."""
        errors = counts[:, 0].sum(axis=1, keepdims=True) - counts[:, 0]
        return bool(rule.clears(self._positives, self._positives + errors).any())
