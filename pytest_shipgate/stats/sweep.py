"""The evidence for a rate at each threshold of a curve, in each set of rows that is calibrated on.

A *set* is the rows with one fold left out; the last set leaves out none. Arrays here are shaped
(samples, sets, thresholds), where the samples are all rows or the half samples.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints, leave_each_out
from pytest_shipgate.stats.bounds import (
    EXACT,
    WILSON,
    Bound,
    anchor_confidence,
    highest_shown,
    normal_deviate,
    upper_tail,
    wilson_lower,
    z_score,
)
from pytest_shipgate.stats.curve import Curve, running_totals
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.stats.halves import AllRows

ALL_ROWS = slice(-1, None)  # of the sets, the one that leaves out no fold
_BLOCK_CELLS = 1 << 13  # sets x thresholds that are tested at a time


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

    def shows(self, bound: Bound, t: Any, confidence: float) -> Bools:
        """Say at which thresholds the true share that is right is shown to be at least `t`."""
        right, rows = self.effective(t)
        return np.asarray((rows > 0) & bound.shows(right, rows, t, confidence))

    def anchors(self, t: Any, confidence: float, positive_weight: Floats) -> Bools:
        """Say at which thresholds all rows show a precision of `t` despite the search. It leaves out the other sets."""
        right, rows = (value[..., ALL_ROWS, :] for value in self.effective(t))
        # The anchor's own test is slow, so it is left to the thresholds that have a chance at the plain confidence.
        found: Bools = normal_deviate(right, rows, t) > max(z_score(confidence) - 0.001, 0)
        if found.any():
            zeros, positives = np.zeros(found.shape), self._positives(right, positive_weight)
            right, rows, t, positives = ((each + zeros)[found] for each in (right, rows, t, positives))
            found[found] = EXACT.shows(right, rows, t, anchor_confidence(positives, t, confidence))
        return found

    def _positives(self, effective_right: Floats, positive_weight: Floats) -> Floats:
        """Return how many independent positives the class is worth."""
        return positive_weight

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


Test = Callable[[Evidence], Bools]


class Scan:
    """Goes through a sweep in blocks of thresholds, and skips the blocks in which no set can have a margin.

    `t` is shaped (levels, 1, 1, 1). `ceiling` is the highest threshold that has each set's support.
    """

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, steps = sweep, len(sweep.thresholds)
        size = max(_BLOCK_CELLS // sweep.most_right.size, math.isqrt(steps), 16)
        self._starts = [*range(0, steps, size), steps]
        self._totals = sweep.start()[..., None] + sweep.totals(sweep.edges[self._starts])
        self._recent: dict[int, tuple[Evidence, Bools]] = {}

    def is_deep_enough(self, t: Floats) -> bool:
        """Say whether the errors so far rule out `t` in every set, even if all the rows that can be right were."""
        wrong = self._totals[2, ..., -1:]
        return self.sweep.complete or not ((1 - t) * self.sweep.most_right[..., None] > t * wrong).any()

    def last(self, test: Test, t: Floats, ceiling: Floats, sets: slice = slice(None)) -> Ints:
        """Find the last step at which each set passes a test, or -1."""
        hopeful = self._hopeful(t, ceiling)[:, :, sets]
        if self.sweep.scores.plain and hopeful.shape[-1] > 2:  # then more right rows and fewer wrong ones never hurt
            hopeful = hopeful & test(Evidence(*self._best_cases))
        found = np.full(hopeful.shape[:-1], -1)
        for block in np.flatnonzero(hopeful.any(axis=(0, 1, 2)))[::-1].tolist():
            waiting = hopeful[..., block] & (found < 0)
            if waiting.any():
                evidence, allowed = self._block(block, ceiling)
                passing = allowed[:, sets] & test(evidence)
                last = self._starts[block + 1] - 1 - passing[..., ::-1].argmax(axis=-1)
                found = np.where(waiting & passing.any(axis=-1), last, found)
        return found

    def extend(self, steps: Ints, test: Test, ceiling: Floats) -> Ints:
        """On all rows, go on from each step for as long as the next threshold passes a test."""
        going = steps >= 0
        for block in range(len(self._starts) - 1):
            if not (going & (steps + 1 < self._starts[block + 1])).any():
                continue
            evidence, allowed = self._block(block, ceiling)
            step = np.arange(self._starts[block], self._starts[block + 1])
            later = allowed[:, ALL_ROWS] & (step > steps[..., None]) & going[..., None]
            has_failed = np.logical_or.accumulate(later & ~test(evidence)[:, :, ALL_ROWS], axis=-1)
            steps = np.maximum(steps, np.where(later & ~has_failed, step, -1).max(axis=-1))
            going &= ~has_failed[..., -1]
            if not going.any():
                break
        return steps

    def strongest(self, t: Floats, ceiling: Floats, most: float) -> int:
        """On all rows, find the first step with the smallest exact p-value, or -1 if that is over `most`."""
        options = []
        for block in np.flatnonzero(self._hopeful(t, ceiling)[0, 0, -1]).tolist():
            evidence, allowed = self._block(block, ceiling)
            right, rows = (value[..., -1, :].ravel() for value in evidence.effective(t))
            steps = np.flatnonzero(allowed[0, -1] & (right > t.item() * rows))
            if len(steps):
                # A p-value lies between two normal tails that are one row apart, which rules out most steps.
                surely = normal_deviate(right[steps] - 1, rows[steps], t.item())[right[steps] >= 1].max(initial=-np.inf)
                for step in steps[normal_deviate(right[steps], rows[steps], t.item()) >= surely].tolist():
                    p_value = upper_tail(float(right[step]), float(rows[step]), t.item())
                    options.append((p_value, self._starts[block] + step))
        p_value, step = min(options, default=(1.0, -1))
        return int(step) if p_value <= most else -1

    def _hopeful(self, t: Floats, ceiling: Floats) -> Bools:
        """Mark the blocks in which a set may have a margin."""
        right, wrong = self._best_cases
        hopeful: Bools = ((1 - t) * right > t * wrong) & ~np.isnan(ceiling[..., None])
        return hopeful

    @property
    def _best_cases(self) -> tuple[Floats, Floats]:
        """The most right and the least wrong in each block. At best, its right rows all come first."""
        right, wrong = self._totals[1:3]
        return np.maximum(right[..., :-1], right[..., 1:]), wrong[..., :-1]

    def _block(self, block: int, ceiling: Floats) -> tuple[Evidence, Bools]:
        """Return the evidence at a block's thresholds, and which of them each set may choose."""
        sweep, steps = self.sweep, slice(self._starts[block], self._starts[block + 1])
        if block not in self._recent:
            if len(self._recent) >= 8:
                self._recent.clear()
            totals = self._totals[..., block, None] + sweep.totals(sweep.edges[steps.start : steps.stop + 1])
            is_own_score = totals[0, ..., 1:] > totals[0, ..., :-1]
            self._recent[block] = sweep.evidence(totals[..., sweep.at_threshold], steps), is_own_score
        (evidence, is_own_score), thresholds = self._recent[block], sweep.thresholds[steps]
        return evidence, is_own_score & (thresholds > sweep.scores.floor) & (thresholds <= ceiling[..., None])
