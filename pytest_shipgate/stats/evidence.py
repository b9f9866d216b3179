"""What the rows show at thresholds that are given, and not searched for."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints, sum_by
from pytest_shipgate.stats.bounds import EXACT, WILSON, Bound, wilson_lower, z_score
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.effective import Sums, highest_shown
from pytest_shipgate.stats.goals import PRECISION, Goal, Rate
from pytest_shipgate.stats.kernel.heaviest import HeaviestRow
from pytest_shipgate.stats.kernel.steps import steps
from pytest_shipgate.stats.kernel.subsets import Lookahead, TooShortError
from pytest_shipgate.stats.kernel.walk import Errors, Walk
from pytest_shipgate.stats.kernel.walking import longer_walk
from pytest_shipgate.stats.kernel.weightings import WHOLE


class Evidence(NamedTuple):
    shown: bool
    supports: float  # the best level that is shown, as people quote it
    effective_rows: float  # how many independent rows the right and wrong ones are worth


def verify(column: ClassScores, goal: Goal, threshold: float, confidence: float, bound: Bound = EXACT) -> Evidence:
    """At one threshold, whatever the floor and the support."""
    states = states_at(column, goal.rate, np.array([threshold]))
    right, rows = (float(value[0]) for value in states.effective(goal.t))
    supported = float(states.supported(bound, confidence)[0])
    shown = bool(rows and bound.shows(right, rows, goal.t, confidence))
    return Evidence(shown, goal.rate.quoted(supported), rows or states.rows_without_margin(supported))


def effective_rows(column: ClassScores, goal: Goal, threshold: float) -> float:
    """As `verify` gives them where the observed rate is better than the goal, for less work. Otherwise 0."""
    return float(states_at(column, goal.rate, np.array([threshold])).effective(goal.t)[1][0])


class States:
    """The right and wrong rows at some thresholds, where they are independent and weigh the same."""

    def __init__(self, right: Any, wrong: Any) -> None:
        self.right, self.wrong = right, wrong

    def effective(self, t: Any) -> tuple[Floats, Floats]:
        """The right rows and all the rows that each state is worth against `t`."""
        return self.right, self.right + self.wrong

    def supported(self, bound: Bound, confidence: float, halvings: int = 36) -> Floats:
        """The highest share that each state shows to be right."""
        if bound == WILSON and type(self) is States:
            lower: Floats = wilson_lower(self.right, self.right + self.wrong, z_score(confidence))
            return lower

        def shown(t: Floats) -> Any:
            right, rows = self.effective(t)
            return (rows > 0) & bound.shows(right, rows, t, confidence)

        return np.asarray(highest_shown(shown, np.zeros(len(self.right)), halvings))

    def rows_without_margin(self, supported: float) -> float:
        return 0.0


class WalkStates(States):
    """The same for any design, read off a walk."""

    def __init__(self, column: ClassScores, rate: Rate, walk: Walk, thresholds: Floats) -> None:
        score, errors = walk.rows.score, walk.errors
        passed = score.searchsorted(thresholds) if rate.highest_wins else (-score).searchsorted(-thresholds, "right")
        if not walk.complete and passed.max() == len(score):
            raise TooShortError
        times = np.ones((1, len(score)), np.uint8) if walk.rows.times is None else walk.rows.times.T
        lookahead = Lookahead(walk, times)
        reach = lookahead.reach(np.zeros(len(passed), np.intp), errors.place.searchsorted(passed))
        totals = np.zeros((5, len(passed)))
        if rate != PRECISION:
            totals[0], totals[2] = (WHOLE.label_sums(column, rate.highest_wins, power).sum() for power in (1, 2))
        edges, place = np.unique(np.append(0, passed), return_inverse=True)
        if len(edges) > 1:
            added = walk.steps if walk.rows.times is None else walk.steps * times
            between = np.add.reduceat(added[:, : edges[-1]], edges[:-1], axis=1)
            totals += np.pad(between.cumsum(axis=1), ((0, 0), (1, 0)))[:, place[1:]]
        totals[0] *= totals[0] > 1e-13 * totals[1]  # what rounding leaves behind is nothing
        self._sums = Sums(*totals)
        super().__init__(*totals[:2])
        lumps = np.maximum.accumulate(np.append(0.0, errors.lump))
        row = HeaviestRow(column, rate).at(walk, np.full(len(passed), column.population.folds), thresholds)
        self._least = np.maximum(np.maximum(lumps[reach], row), self._sums.typical * lookahead.few)
        self._owner, self._worst = _worst_groups(errors, lumps[1:], reach)

    def effective(self, t: Any) -> tuple[Floats, Floats]:
        return self._sums.effective(t, self.heaviest(t))

    def heaviest(self, t: Any) -> Floats:
        """The heaviest plausible error."""
        odds = np.broadcast_to((1 - t) / t, self._least.shape)[self._owner]
        heaviest: Floats = self._least.copy()
        np.maximum.at(heaviest, self._owner, self._worst[1] - self._worst[0] * odds)
        return heaviest

    def rows_without_margin(self, supported: float) -> float:
        """The rows against the level that is shown; where none is right, Kish's effective size of the wrong ones."""
        if supported:
            return float(self.effective(supported)[1][0])
        return float(self.wrong[0] ** 2 / self._sums.wrong_squares[0]) if self.wrong[0] else 0.0


def states_at(column: ClassScores, rate: Rate, thresholds: Floats) -> States:
    thresholds = thresholds.astype(float)
    if column.plain:
        tp, fp = _counts_at(column, thresholds)
        counts = {"tp": tp, "fp": fp, "fn": column.positive_count - tp, "tn": column.negative_count - fp}
        return States(counts[rate.right], counts[rate.wrong])
    return walk_states(column, rate, thresholds)


def walk_states(column: ClassScores, rate: Rate, thresholds: Floats) -> WalkStates:
    at_least = 0
    while True:
        if rate not in column.walks and rate.highest_wins:
            at_least = int(np.count_nonzero(column.positive_rows().score < thresholds.max())) + 50
        elif rate not in column.walks:
            at_least = len(column.fired(float(thresholds.min())).score) + 50
        walk = longer_walk(column, rate, at_least, at_least)
        try:
            return WalkStates(column, rate, walk, thresholds)
        except TooShortError:
            at_least = 2 * len(walk.weight) + 1


def _counts_at(column: ClassScores, thresholds: Floats) -> tuple[Ints, Ints]:
    rows = column.fired(float(thresholds.min()))
    if len(thresholds) == 1:
        fp, tp = sum_by(rows.truth.view(np.uint8), 2, rows.times).T
        return tp, fp
    curve = steps(rows)
    reach = curve.reach(thresholds)
    return np.append(0, curve.tp)[reach], np.append(0, curve.fp)[reach]


def _worst_groups(errors: Errors, lumps: Floats, reach: Ints) -> tuple[Ints, Floats]:
    """For each state, the right and wrong weights among its errors that could be the most harmful at some level."""
    notable = np.flatnonzero(errors.wrong > lumps)
    weights, ends = np.array([errors.right[notable], errors.wrong[notable]]), notable.searchsorted(reach)
    front, fronts, start = weights[:, :0], {}, 0
    for end in np.unique(ends).tolist():
        front = np.concatenate([front, weights[:, start:end]], axis=1)
        front = front[:, front[0].argsort()]
        # One with more right weight and no more wrong weight than another is never the worst.
        front = fronts[end] = front[:, front[1] > np.maximum.accumulate(np.append(0, front[1]))[:-1]]
        start = end
    own = [fronts[end] for end in ends.tolist()]
    return np.repeat(np.arange(len(own)), [each.shape[1] for each in own]), np.concatenate(own, axis=1)
