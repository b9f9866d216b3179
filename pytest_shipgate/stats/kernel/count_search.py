"""The search on independent, unweighted rows: the head and the band narrow them, and the exact scan decides."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.stats.bounds import Rule, allowed_errors
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.goals import PRECISION, RECALL
from pytest_shipgate.stats.kernel.band import Bins, band, binned
from pytest_shipgate.stats.kernel.head import head_for
from pytest_shipgate.stats.kernel.rows import Rows, nothing_above
from pytest_shipgate.stats.kernel.scan import Criterion, Points, scan
from pytest_shipgate.stats.kernel.weightings import Weightings, training


class CountSearch:
    """It searches under as many rules as asked, and keeps the work that they share."""

    def __init__(self, column: ClassScores, weightings: Weightings) -> None:
        self.column, self._weightings = column, weightings
        self.positives = training(weightings.counts(column, True))
        self._top: Rows | None = None
        self._bins: Bins | None = None

    @cached_property
    def negatives(self) -> Ints:
        return training(self._weightings.counts(self.column, False))

    def points(self, rule: Rule) -> Points:
        criterion, column = self._criterion(rule), self.column
        wanted, at_least = head_for(rule.goal, len(column.positives), len(column.population.fold)), 0
        while True:
            top = column.top(wanted, at_least)
            points, counts = self._solve(top, criterion)
            if column.exhausted or not self._could_change_lower(points, counts, criterion):
                return points
            at_least = max(wanted, 2 * len(top.score) + 1)

    def _criterion(self, rule: Rule) -> Criterion:
        if rule.goal.rate == PRECISION:
            return Criterion(rule)
        # The rows that a recall or a false-positive rate is a share of do not depend on the threshold.
        rows = self.positives if rule.goal.rate == RECALL else self.negatives
        allowed = np.array([allowed_errors(n, rule.goal.t, rule.confidence) for n in rows.ravel().tolist()])
        allowed = allowed.reshape(*rows.shape, 1)
        if rule.goal.rate == RECALL:
            return Criterion(rule, fewest_tp=rows[..., None] - allowed)
        return Criterion(rule, most_fp=allowed)

    def _solve(self, top: Rows, criterion: Criterion) -> tuple[Points, Ints]:
        if top is not self._top:
            self._top = top
            self._rows = self._weightings.reweigh(top)
            self._nothing = nothing_above(self._rows, self.column.population.folds)
            self._bins = binned(self._rows, self._nothing)
        if self._bins is None:
            return scan(self._rows, self._nothing, criterion)
        bins: Bins | None = self._bins
        while bins is not None:
            rows, above = band(bins, criterion)
            bins = binned(rows, above) if len(rows.score) < 0.8 * len(bins.rows.score) else None
        return scan(rows, above, criterion)[0], self._bins.table[..., -1]

    def _could_change_lower(self, points: Points, counts: Ints, criterion: Criterion) -> bool:
        """At best, every remaining positive comes next and no negative does."""
        errors = counts[:, 0].sum(axis=1, keepdims=True) - counts[:, 0]
        could = criterion.clears(self.positives[..., None], (self.positives + errors)[..., None])[..., 0]
        if criterion.rule.goal.rate.highest_wins:
            could &= np.isnan(points.threshold)
        return bool(could.any())
