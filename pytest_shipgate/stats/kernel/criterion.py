"""A rule in the form that the search tests counts against."""

from __future__ import annotations

from collections.abc import Callable
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.bounds import Rule, allowed_errors
from pytest_shipgate.stats.goals import PRECISION, RECALL
from pytest_shipgate.stats.kernel.points import Points


class Criterion(NamedTuple):
    """A rule, as a test of the counts that fire. Its arrays broadcast to (weightings, folds + 1, 1).

    With several levels of the goal, they have one more axis before those.
    """

    rule: Rule
    cases: int
    t: float | Floats
    fewest_tp: Ints | None = None
    most_fp: Ints | None = None

    @classmethod
    def of(
        cls, rule: Rule, weightings: int, labelled: Callable[[bool], Ints], levels: Floats | None = None
    ) -> Criterion:
        """`labelled` gives the rows of a label that are left to calibrate on.

        `levels` stand in for the rule's own, and are shaped (levels, weightings).
        """
        rate, cases = rule.goal.rate, weightings if levels is None else levels.size
        t: Any = rule.goal.t if levels is None else rate.quoted(levels)[..., None, None]
        if rate == PRECISION:
            return cls(rule, cases, t)
        # The rows that a recall or a false-positive rate is a share of do not depend on the threshold.
        rows, shares = np.broadcast_arrays(labelled(rate == RECALL)[..., None], t)
        each = map(allowed_errors, rows.ravel().tolist(), shares.ravel().tolist(), repeat(rule.confidence))
        allowed = np.array(list(each)).reshape(rows.shape)
        if rate == RECALL:
            return cls(rule, cases, t, fewest_tp=rows - allowed)
        return cls(rule, cases, t, most_fp=allowed)

    def clears(self, tp: Ints, fired: Ints) -> Bools:
        if self.fewest_tp is not None:
            return tp >= self.fewest_tp
        if self.most_fp is not None:
            return fired - tp <= self.most_fp
        return self.rule.bound.shows(tp, fired, self.t, self.rule.confidence)

    def on_all_rows(self) -> Criterion:
        """For one case, with no fold left out. It takes counts of any shape."""
        fewest_tp, most_fp = (None if each is None else each[0, -1] for each in (self.fewest_tp, self.most_fp))
        return self._replace(fewest_tp=fewest_tp, most_fp=most_fp)

    def could_change_lower(self, points: Points, counts: Ints, positives: Ints) -> Bools:
        """For each case, past the rows that gave `counts`. At best, every remaining positive comes next."""
        errors = counts[:, 0].sum(axis=1, keepdims=True) - counts[:, 0]
        could = self.clears(positives[..., None], (positives + errors)[..., None]).reshape(self.cases, -1)
        if self.rule.goal.rate.highest_wins:
            could &= np.isnan(points.threshold)
        return np.asarray(could.any(axis=1))
