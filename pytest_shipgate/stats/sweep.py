"""The evidence for a rate at each threshold of a curve, in each set of rows that is calibrated on.

A *set* is the rows with one fold left out; the last set leaves out none. Arrays here are shaped
(samples, sets, thresholds), where the samples are all rows or the half samples.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints, leave_each_out
from pytest_shipgate.stats.bounds import WILSON, Bound, highest_shown, wilson_lower, z_score
from pytest_shipgate.stats.curve import Curve, running_totals
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.stats.halves import AllRows


class Evidence:
    """The right and the wrong rows at some thresholds, where rows are independent and weigh the same.

    >>> Evidence(np.array([190]), np.array([10])).supported(WILSON, 0.95).round(3).tolist()
    [0.918]
    """

    def __init__(self, right: Any, wrong: Any) -> None:
        self.right, self.wrong = right, wrong

    def effective(self, t: Any) -> tuple[Floats, Floats]:
        """Return how many independent right rows, and rows in all, each threshold has against `t`."""
        return self.right, self.right + self.wrong

    def shows(self, bound: Bound, t: Any, confidence: Any) -> Any:
        """Say at which thresholds the true share that is right is shown to be at least `t`."""
        right, rows = self.effective(t)
        return (rows > 0) & bound.shows(right, rows, t, confidence)

    def supported(self, bound: Bound, confidence: float, halvings: int = 36) -> Floats:
        """Return the highest share that each threshold shows to be right."""
        if bound == WILSON:
            return np.asarray(wilson_lower(self.right, self.right + self.wrong, z_score(confidence)))
        return self._bisected(bound, confidence, halvings)

    def _bisected(self, bound: Bound, confidence: float, halvings: int) -> Floats:
        zeros = np.zeros(np.shape(self.right))
        return np.asarray(highest_shown(lambda t: self.shows(bound, t, confidence), zeros, halvings))

    def rows_without_margin(self, supported: float) -> float:
        """Return what the first threshold's rows are worth, where `effective` gives none against the goal."""
        return 0.0


class Sweep:
    """A curve's thresholds in the order that adds errors, so that the last one that qualifies is the best.

    For precision and the false-positive rate it goes down the scores, and each row that it passes fires. For recall
    it goes up the positives, and each row that it passes is missed.
    """

    def __init__(self, rate: Rate, curve: Curve, samples: AllRows, complete: bool) -> None:
        """`complete` says that no threshold that could be chosen lies past the curve."""
        self.rate, self.samples, self.scores, self.complete = rate, samples, samples.scores, complete
        self.rows, self.edges, self.thresholds = curve.rows, curve.edges, curve.thresholds
        if rate.counts_misses:
            self.rows, self.thresholds = self.rows[::-1], self.thresholds[::-1]
            self.edges = len(self.rows) - self.edges[::-1]
        self.times = samples.times(self.rows)
        self.most_right: Floats = leave_each_out(samples.label_sums(rate.counts_hits))
        # Of the totals at a step's two edges, those that its threshold has. A row at the threshold fires.
        self.at_threshold = slice(None, -1) if rate.counts_misses else slice(1, None)

    def start(self) -> Floats:
        """Return the totals before any row is passed, as `totals` stacks them."""
        nothing = np.zeros(self.most_right.shape)
        # A monotone rate starts with every row right, and loses them. Precision gains right rows as it goes.
        return np.array([nothing, self.most_right if self.rate.monotone else nothing, nothing])

    def totals(self, edges: Ints) -> Floats:
        """Total what the rows from the first edge up to each edge add to: the rows passed, the right, the wrong."""
        negatives, positives = self._passed_by_label(edges)
        wrong = positives if self.rate.counts_misses else negatives
        return np.array([negatives + positives, -wrong if self.rate.monotone else positives, wrong])

    def _passed_by_label(self, edges: Ints) -> Floats:
        some, folds = slice(edges[0], edges[-1]), self.scores.population.folds
        kind = self.rows.truth[some] * folds + self.rows.fold[some]
        totals = running_totals(kind, 2 * folds, edges, None if self.times is None else self.times[:, some])
        return leave_each_out(totals.reshape(-1, 2, folds, len(edges)).swapaxes(0, 1), axis=2)

    def evidence(self, totals: Floats, steps: slice) -> Evidence:
        """Return the evidence at some steps in every set, from their totals."""
        return Evidence(totals[1], totals[2])

    def rows_passed(self, thresholds: Floats) -> Ints:
        """Count the rows that are passed at each threshold."""
        if self.rate.counts_misses:
            return self.rows.score.searchsorted(thresholds)
        return len(self.rows) - self.rows.score[::-1].searchsorted(thresholds)

    def totals_at(self, thresholds: Floats) -> Floats:
        """Return the totals at any thresholds with no fold left out, shaped (totals, samples, thresholds)."""
        edges, place = np.unique(np.append(0, self.rows_passed(thresholds)), return_inverse=True)
        totals: Floats = self.start()[:, :, -1, None] + self.totals(edges)[:, :, -1, place[1:]]
        return totals
