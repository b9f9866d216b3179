"""The search on grouped or weighted rows. Their bound is not monotone, so it has a head and no band."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.goals import PRECISION, Rate
from pytest_shipgate.stats.kernel.head import head_for
from pytest_shipgate.stats.kernel.heaviest import HeaviestRow
from pytest_shipgate.stats.kernel.rows import highest, nothing_above, sorted_tables, without_copies
from pytest_shipgate.stats.kernel.scan import supports
from pytest_shipgate.stats.kernel.subsets import Subsets, TooShortError
from pytest_shipgate.stats.kernel.walk import Walk
from pytest_shipgate.stats.kernel.walking import first_rows, longer_walk, walk_of
from pytest_shipgate.stats.kernel.weightings import WHOLE, Weightings, training

SUBSET_CELLS = 1 << 22  # subsets x rows at a time, which bounds memory however many folds and weightings there are
SPARE_POSITIVES = 200


class WalkSearch:
    """It searches for one rate under as many rules as asked, and keeps the work that they share."""

    def __init__(self, column: ClassScores, rate: Rate, weightings: Weightings) -> None:
        self._column, self._rate, self._weightings = column, rate, weightings
        self._sets = column.population.folds + 1
        self._heaviest_row = HeaviestRow(column, rate)
        # The right weight is at most that of the label which can be right.
        label = rate.right == "tp"
        self._most_right = training(weightings.label_sums(column, label)).ravel()
        self._start = np.zeros((len(self._most_right), 5))
        if rate != PRECISION:
            self._start[:, 0] = self._most_right
            self._start[:, 2] = training(weightings.label_sums(column, label, power=2)).ravel()
        self._ceilings: dict[int, Floats] = {}
        self._walk: Walk | None = None
        self._kept: Subsets | None = None

    def thresholds(self, rule: Rule) -> Floats:
        """Shaped (weightings, folds + 1), with NaN where there is none."""
        walk = self._walk or self._lengthen(rule, 0)
        if rule.min_support not in self._ceilings:
            self._ceilings[rule.min_support] = ceilings(self._column, self._weightings, rule).ravel()
        ceiling = self._ceilings[rule.min_support]
        while True:
            try:
                found = [self._solve(subsets, some, rule, ceiling[some]) for some, subsets in self._subsets(walk)]
                return np.concatenate(found).reshape(-1, self._sets) + 0.0
            except TooShortError:
                walk = self._lengthen(rule, 2 * self._rows_walked + 1)

    def _lengthen(self, rule: Rule, at_least: int) -> Walk:
        column = self._column
        wanted = head_for(rule.goal, len(column.positives), len(column.own.fold))
        if self._rate.highest_wins:
            wanted = int(1.5 * (1 - rule.goal.t) * len(column.positives)) + SPARE_POSITIVES
        if self._weightings is WHOLE:
            self._walk = longer_walk(column, self._rate, wanted, at_least)
            self._rows_walked = len(self._walk.weight)
        else:
            rows, complete = first_rows(column, self._rate, wanted, at_least)
            self._walk = walk_of(column, self._rate, self._weightings.reweigh(rows), complete)
            self._rows_walked = len(rows.score)  # counted rows may be merged in the walk
        self._kept = None
        return self._walk

    def _subsets(self, walk: Walk) -> Iterator[tuple[slice, Subsets]]:
        rows, count = walk.rows, len(self._start)
        step = max(1, SUBSET_CELLS // (len(rows.score) + 1))
        if self._kept is not None:
            yield slice(None), self._kept
            return
        by_weighting = None if rows.times is None else np.ascontiguousarray(rows.times.T)
        for first in range(0, count, step):
            some = slice(first, first + step)
            weighting, left_out = np.divmod(np.arange(count)[some], self._sets)
            times: Ints = (rows.fold != left_out[:, None]).view(np.uint8)
            if by_weighting is not None:
                times = by_weighting[weighting] * times
            subsets = Subsets(walk, self._rate.highest_wins, times, left_out, self._start[some])
            if step >= count:
                self._kept = subsets
            yield some, subsets

    def _solve(self, subsets: Subsets, some: slice, rule: Rule, ceiling: Floats) -> Floats:
        rows, floor, t = subsets.walk.rows, self._column.floor, rule.goal.t
        ascending = self._rate.highest_wins
        if not subsets.walk.complete:
            # At best, all the weight that can be right is right, and no further row errs.
            could = ((1 - t) * self._most_right[some] > t * subsets.totals[1, :, -1]) & ~np.isnan(ceiling)
            if could.any() and (ascending or not len(rows.score) or rows.score[-1] > floor):
                raise TooShortError
        found = subsets.furthest(rule, self._heaviest_row, floor, ceiling)
        if ascending:
            return found
        # A score that only other subsets have gives way to the next that this one has, with the same outcomes.
        places = np.flatnonzero(rows.truth) if rule.trim else np.arange(len(rows.score))
        raised = _next_own(found, rows.score, places[::-1], subsets.times)
        return np.where(np.isnan(found), np.nan, np.fmin(raised, ceiling))


def _next_own(thresholds: Floats, score: Floats, places: Ints, times: Ints) -> Floats:
    """Each subset's lowest score at or over its threshold, or NaN. The scores at `places` ascend."""
    own, start = np.full(len(thresholds), np.nan), score[places].searchsorted(thresholds)
    waiting, width = np.flatnonzero(start < len(places)), 16
    while len(waiting):
        near = places.take(start[waiting, None] + np.arange(width), mode="clip")
        kept = times[waiting[:, None], near] > 0
        met = kept.any(axis=1)
        own[waiting[met]] = score[near[met, kept[met].argmax(axis=1)]]
        start += width
        waiting, width = waiting[~met & (start[waiting] < len(places))], 2 * width
    return own


def ceilings(column: ClassScores, weightings: Weightings, rule: Rule) -> Floats:
    """The highest score over the floor that has the support, shaped as the thresholds are."""
    population = column.population
    support, wanted = supports(rule.min_support, population.folds), 8 * rule.min_support
    while True:
        top = column.top(wanted, at_least=wanted)
        rows = highest(top, wanted)
        complete = column.exhausted and len(rows.score) == len(top.score)
        wanted = 4 * len(rows.score)
        rows = weightings.reweigh(without_copies(rows, population))
        found = np.full((weightings.size, population.folds + 1), np.nan)
        for scores, table in sorted_tables(rows, nothing_above(rows, population.folds)):
            fired = table.sum(axis=1)[..., 1:]
            enough = fired.sum(axis=1, keepdims=True) - fired >= support
            found = np.fmax(found, np.where(enough.any(axis=-1), scores[enough.argmax(axis=-1)], np.nan))
        if complete or not np.isnan(found).any():
            return found
