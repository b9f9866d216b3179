"""Out-of-fold calibration, for any goal and any design."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats import decisions
from pytest_shipgate.stats.arrays import Floats, Ints, remainder
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.stats.kernel.count_search import CountSearch
from pytest_shipgate.stats.kernel.points import Found
from pytest_shipgate.stats.kernel.walk_search import WalkSearch
from pytest_shipgate.stats.kernel.weightings import WHOLE, Weightings
from pytest_shipgate.stats.tally import Outcomes, Tally

_CELLS = 1 << 18  # rows x weightings that are decided at a time


class Trial(NamedTuple):
    """As much of a calibration as its own checks need."""

    threshold: float | None
    fold_thresholds: Sequence[float | None]
    recall_swing: float | None  # the share of positives from the lowest fold threshold up to, but without, the highest
    refuted: bool  # whether the held-out decisions refute the goal
    held_out: Outcomes


class OutOfFold(NamedTuple):
    """A `Trial` with whole tallies."""

    threshold: float | None
    fold_thresholds: list[float | None]
    recall_swing: float | None
    refuted: bool
    held_out: Tally
    all_rows: Tally | None  # at the threshold


class Calibrator:
    """Calibrates one class, under as many rules as asked, and keeps the work that they share."""

    def __init__(self, column: ClassScores, weightings: Weightings = WHOLE) -> None:
        """With `Halves`, `trials` calibrates each half sample."""
        self.column, self._weightings = column, weightings
        self._walks: dict[Rate, WalkSearch] = {}

    def calibrate(self, rule: Rule, found: Found | None = None) -> OutOfFold:
        """`found` is what a search among other classes gave."""
        column = self.column
        if column.plain:
            found = found or Found(*(each[0].tolist() for each in self._counts.points(rule).facts()))
            (*by_fold, threshold), (fp, tp), swing = _optional(found.threshold), found.every, found.swing
            tally, all_rows = self._plain_tally(*found.held_out), self._plain_tally(fp, tp)
        else:
            thresholds = self._walk(rule.goal.rate).thresholds(rule)
            *by_fold, threshold = _optional(thresholds[0].tolist())
            tally, all_rows, swing = decisions.tally_calibration(column, by_fold, threshold)
        share = None if by_fold.count(None) == len(by_fold) else swing / (column.positive_weight or 1)
        refuted = tally.refutes(rule.goal, rule.confidence)
        return OutOfFold(threshold, by_fold, share, refuted, tally, None if threshold is None else all_rows)

    def trial(self, rule: Rule) -> Trial:
        return next(self.trials(rule))

    def trial_of(self, rule: Rule, found: Found) -> Trial:
        return self._trial(rule, 0, found.threshold, found.held_out, found.swing)

    def trials(self, rule: Rule) -> Iterator[Trial]:
        """One for each weighting. Stopping early saves some work."""
        return (self._trial(rule, weighting, *facts) for weighting, facts in enumerate(self._cases(rule)))

    def trials_at(self, rule: Rule, levels: Sequence[float]) -> Iterator[Trial]:
        """`trial` at each of some levels, hardest first. Those of a small class are worked out many at a time."""
        done, batch = 0, 12
        while done < len(levels):
            for facts in self._cases(rule.at(levels[done]), levels[done + 1 : done + batch]):
                yield self._trial(rule.at(levels[done]), 0, *facts)
                done += 1
            batch *= 2

    def _cases(self, rule: Rule, easier: Sequence[float] = ()) -> Iterator[tuple[list[float], list[float], float]]:
        thresholds, held_out, swing = self._counted(rule, easier) if self.column.plain else self._weighed(rule)
        return zip(thresholds.tolist(), held_out.tolist(), swing.tolist(), strict=True)

    def _trial(
        self, rule: Rule, weighting: int, thresholds: list[float], held_out: Sequence[float], swing: float
    ) -> Trial:
        *by_fold, threshold = _optional(thresholds)
        (fp, tp), (negatives, positives) = held_out, self._totals[weighting]
        rest = remainder if self.column.weighted else operator.sub
        outcomes = Outcomes(tp, fp, rest(positives, tp), rest(negatives, fp))
        share = None if by_fold.count(None) == len(by_fold) else swing / (positives or 1)
        return Trial(threshold, by_fold, share, self._refuted(rule, outcomes, by_fold, weighting), outcomes)

    @cached_property
    def _counts(self) -> CountSearch:
        return CountSearch(self.column, self._weightings)

    @cached_property
    def _totals(self) -> list[list[float]]:
        """The weight of the negatives and of the positives, in each weighting."""
        if self._weightings is WHOLE:
            return [[self.column.negative_weight, self.column.positive_weight]]
        totals = [self._weightings.label_sums(self.column, truth).sum(axis=1) for truth in (False, True)]
        return np.transpose(totals).tolist()  # type: ignore[no-any-return]

    def _walk(self, rate: Rate) -> WalkSearch:
        if rate not in self._walks:
            self._walks[rate] = WalkSearch(self.column, rate, self._weightings)
        return self._walks[rate]

    def _plain_tally(self, fp: int, tp: int) -> Tally:
        return Tally(tp, fp, self.column.positive_count - tp, self.column.negative_count - fp, tp + fp)

    def _counted(self, rule: Rule, easier: Sequence[float] = ()) -> tuple[Floats, Ints, Floats]:
        """The thresholds; the held-out fp and tp; and the positives in the swing."""
        return self._counts.points(rule, easier).facts()[:3]

    def _weighed(self, rule: Rule) -> tuple[Floats, Floats, Floats]:
        """As `_counted`, in weights."""
        column, thresholds = self.column, self._walk(rule.goal.rate).thresholds(rule)
        by_fold = thresholds[:, :-1]
        held_out, swing = np.zeros((len(by_fold), 2)), np.zeros(len(by_fold))
        if np.isnan(by_fold).all():
            return thresholds, held_out, swing
        low, high = np.fmin.reduce(by_fold, axis=1), np.fmax.reduce(by_fold, axis=1)
        rows = self._weightings.reweigh(column.fired(float(np.nanmin(low))))
        step = _CELLS // len(by_fold)
        for start in range(0, len(rows.score), step):
            some = rows.take(slice(start, start + step))
            weight, score = column.weights(some), some.score[:, None]
            times = 1 if some.times is None else some.times
            fired, between = (score >= by_fold.T[some.fold]) * times, ((score >= low) & (score < high)) * times
            held_out += np.einsum("lr,rw->wl", np.array([weight * ~some.truth, weight * some.truth]), fired)
            swing += np.einsum("r,rw->w", weight * some.truth, between)
        return thresholds, held_out, swing

    def _refuted(self, rule: Rule, outcomes: Outcomes, fold_thresholds: list[float | None], weighting: int) -> bool:
        column, goal = self.column, rule.goal
        right, wrong = outcomes.of(goal.rate)
        if (1 - goal.t) * right >= goal.t * wrong:
            return False
        if column.plain:
            return bool(rule.refuting_bound.refutes(right, right + wrong, goal.t, rule.confidence))
        fired = decisions.fired_out_of_fold(column, fold_thresholds)
        parts = decisions.whole(column.own)._replace(times=self._weightings.group_times(column, weighting))
        spread = decisions.spreads(decisions.outcome_weights(column, fired, parts), goal.rate, parts)[0]
        return spread.refutes(goal.t, rule.confidence, rule.refuting_bound)


def _optional(values: list[float]) -> list[float | None]:
    return [None if value != value else value for value in values]
