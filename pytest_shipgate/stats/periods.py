"""Rows in time: their periods, and the tests of whether errors grow or come in runs."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_shipgate.stats.arrays import Bools, Floats, Hashes, Ints
from pytest_shipgate.stats.curve import Curve, Rows
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.stats.hashing import splitmix64
from pytest_shipgate.stats.scores import ClassScores

Times = NDArray[Any]  # numbers, of which only the order matters

PERIODS = 40
GROWING = 1.645  # the z of a trend over which errors are growing
_TOP = 1.25  # rows for each positive, among which the trend of precision is tested
_LEAST_ERRORS = 20  # rows that the trend of recall or `fpr` takes as errors, however few the goal allows


def rows_before(times: Times, counts: Ints | None = None) -> Ints:
    """Count, for each row, the rows that are strictly earlier.

    >>> rows_before(np.array([7, 3, 3, 9])).tolist()
    [2, 0, 0, 3]
    """
    place = np.unique(times, return_inverse=True)[1]
    sizes = np.bincount(place, counts).astype(np.int64)
    before: Ints = (sizes.cumsum() - sizes)[place]
    return before


def periods_of(times: Times, counts: Ints | None = None) -> Ints:
    """Cut the rows into 40 periods of equally many. Equal times stay together, so some periods may be empty.

    >>> periods_of(np.array([7, 3, 3, 9])).tolist()
    [20, 0, 0, 30]
    """
    rows = len(times) if counts is None else int(counts.sum())
    return (rows_before(times, counts) * PERIODS // rows).astype(np.uint8)


def renumbered(codes: Ints) -> Ints:
    """Number small codes from 0 without gaps, in their order."""
    present = np.bincount(codes) > 0
    numbers: Ints = (present.cumsum() - 1).astype(np.min_scalar_type(len(present)))[codes]
    return numbers


def runs_of(period: Ints, runs: int) -> Ints:
    """Join neighbouring periods into so many runs, such as folds. Where some would be empty, there are fewer.

    >>> runs_of(np.array([0, 9, 10, 39]), 4).tolist()
    [0, 0, 1, 2]
    """
    return renumbered(period.astype(np.int32) * runs // PERIODS)


def folds_of(period: Ints, folds: int) -> Ints:
    """Deal whole periods into folds, in order. There are fewer folds only where there are fewer periods."""
    fold = runs_of(period, folds)
    if fold.max() + 1 == folds:
        return fold
    place = renumbered(period).astype(np.int32)
    return renumbered(place * folds // (place.max() + 1))


def lasting_keys(times: Times) -> Hashes:
    """Key each row by a stretch of time that it stays in when later rows are added, as it does not in its period.

    Counted from the first row, each stretch holds a fortieth as many rows as all those before it, so none is longer
    than a period. Stored baselines depend on these keys, and they may never change.
    """
    starts = [0]
    while starts[-1] < len(times):
        starts.append(starts[-1] + 1 + starts[-1] // 40)
    return splitmix64(np.searchsorted(starts, rows_before(times), side="right").astype(np.uint64))


class Trend:
    """Tests whether a class's errors of one rate come later than its right rows do.

    For precision, the errors are the negatives among the top rows. For recall and `fpr`, they are the worst of one
    label's rows: twice as many as the goal allows. No threshold is needed, so a class without one has a trend too.
    """

    def __init__(self, scores: ClassScores, rate: Rate, period: Ints) -> None:
        """`period` has the period of each of the layer's samples."""
        self._scores, self._rate, self._period = scores, rate, period
        self._known: dict[float | None, float] = {}

    def z(self, t: float) -> float:
        """Return the trend in standard errors, for a goal that a share `t` be right."""
        key = t if self._rate.monotone else None
        if key not in self._known:
            self._known[key] = self._of_label(t) if self._rate.monotone else self._of_top_rows()
        return self._known[key]

    def _of_top_rows(self) -> float:
        scores, wanted = self._scores, _TOP * self._scores.positive_weight * (1 - 1e-12)
        curve = scores.top(math.ceil(_TOP * len(scores.positives)) + 1)
        while not scores.exhausted and curve.tp_weight[-1] + curve.fp_weight[-1] < wanted:
            curve = scores.top(2 * len(curve.rows))
        steps = min(int((curve.tp_weight + curve.fp_weight).searchsorted(wanted)) + 1, len(curve))
        top = curve.rows[: curve.edges[steps]]
        return _later(self._by_period(top[~top.truth]), self._by_period(top))

    def _of_label(self, t: float) -> float:
        scores, of_positives = self._scores, self._rate.counts_hits
        rows = scores.positive_count if of_positives else scores.negative_count
        share = min(0.5, max(2 * (1 - t), _LEAST_ERRORS / max(rows, 1)))
        worst, pool = self._worst_positives if of_positives else self._worst_negatives(share)
        # A tie is taken whole or not at all, whichever is nearer. It may hold nearly every row, as with hard labels.
        ends = np.flatnonzero(worst.score != np.append(worst.score[1:], np.nan)) + 1
        taken = _amounts(worst)[1].cumsum()[ends - 1] / max(pool[1].sum(), 1e-300)
        ends, taken = ends[taken < 1 - 1e-9], taken[taken < 1 - 1e-9]
        if not len(ends):
            return 0.0
        return _later(self._by_period(worst[: ends[np.abs(taken - share).round(12).argmin()]]), pool)

    @cached_property
    def _worst_positives(self) -> tuple[Rows, Floats]:
        """The positives from the lowest up, and their totals."""
        rows = Curve(self._scores.positive_rows()).rows[::-1]
        return rows, self._by_period(rows)

    def _worst_negatives(self, share: float) -> tuple[Rows, Floats]:
        """Return more than a share of the negatives from the highest down, and the totals of all negatives."""
        scores = self._scores
        curve = scores.top(len(scores.positives) + int(share * len(scores.own)) + 2)
        while not scores.exhausted and curve.fp_weight[-1] < share * scores.negative_weight:
            curve = scores.top(2 * len(curve.rows))
        return curve.rows[~curve.rows.truth], self._all_negatives

    @cached_property
    def _all_negatives(self) -> Floats:
        rows = self._scores.everything()
        return self._by_period(rows[~rows.truth])

    def _by_period(self, rows: Rows) -> Floats:
        """Total the rows, their weights and their squared weights, shaped (3, periods)."""
        period = self._period[rows.sample]
        return np.array([np.bincount(period, amount, PERIODS) for amount in _amounts(rows)], float)


def _amounts(rows: Rows) -> tuple[Floats, Floats, Floats]:
    """Return what each row adds to the count of rows, to their weight, and to their squared weight."""
    count = np.ones(len(rows)) if rows.count is None else rows.count.astype(float)
    return (count, count, count) if rows.weight is None else (count, count * rows.weight, count * rows.weight**2)


def _later(errors: Floats, pool: Floats) -> float:
    """Return the z of "the errors come later than the rest of the pool". Both are totals by period.

    With equal weights it is the correlation of being an error with the period, times the root of the rows less one.
    """
    (rows, weight, squares), (error_rows, error_weight, error_squares) = pool, errors
    if np.count_nonzero(rows) < 2 or not 0 < error_rows.sum() < rows.sum():
        return 0.0
    share = error_weight.sum() / weight.sum()
    offset = np.arange(PERIODS) - np.average(np.arange(PERIODS), weights=weight)
    squared_residuals = (1 - share) ** 2 * error_squares.sum() + share**2 * (squares.sum() - error_squares.sum())
    variance = squared_residuals * np.average(offset**2, weights=weight) * rows.sum() / (rows.sum() - 1)
    return float(error_weight @ offset / math.sqrt(variance)) if variance > 0 else 0.0


def likeness_in_time(scores: ClassScores, times: Times) -> float:
    """Return the correlation in rank between each positive's score and that of the next one in time."""
    rows = scores.positive_rows()
    # Equal times are shuffled, since a file may be sorted by score.
    order = np.lexsort((splitmix64(rows.sample.astype(np.uint64)), times[rows.sample]))
    rank = (rows_before(rows.score) - rows_before(-rows.score))[order]
    if len(rank) < 3 or not (np.ptp(rank[1:]) and np.ptp(rank[:-1])):
        return 0.0
    return float(np.corrcoef(rank[1:], rank[:-1])[0, 1])


def stricter(rate: Rate, thresholds: Floats, latest: Floats, growing: Bools) -> Floats:
    """Where errors are `growing`, take the threshold that makes fewer of them. It is NaN where either is."""
    both = np.minimum(thresholds, latest) if rate.counts_misses else np.maximum(thresholds, latest)
    return np.where(growing, both, thresholds)
