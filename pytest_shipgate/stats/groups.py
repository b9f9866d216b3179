"""The evidence in grouped or weighted rows: how many independent rows they are worth at each threshold.

That takes five sums over the groups, which the manual's page on the method defines. A group never straddles folds or
half samples, so what a row adds is the same in every set that has it.

It also takes `h`, the heaviest error that is plausible, which is found by looking a little past the threshold. Errors
are let in one score at a time, whatever the floor, and the unscored rows count as one score. That goes on while at most
`AHEAD` more groups err than at the threshold, and in any case until so many do. Then `h` is the largest of:

- any group's wrong weight on the way, beyond what the goal allows it;
- any group's wrong weight at a single score on the way;
- the weighted mean of the groups' right weights, if fewer than `AHEAD` groups can err at all;
- the heaviest row that could err. Under `sampled_by: label` it is sought in the label that errs, under `score` among
  the rows at the threshold and on the side where errors lie, and otherwise among all rows.

In refuting a goal, `h` is the largest right weight of any group.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints, leave_each_out, stable_order
from pytest_shipgate.stats.bounds import Bound
from pytest_shipgate.stats.counts import GroupSums
from pytest_shipgate.stats.curve import Curve, running_totals
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.stats.halves import AllRows
from pytest_shipgate.stats.sweep import ALL_ROWS, Evidence, Sweep

AHEAD = 5  # erring groups past a threshold that count toward its heaviest plausible error
# In a large file every period errs early, so no further ones are found, and the look would go on to the last row.
# There it ends at so many times the errors at the threshold, but not before so many errors.
TIMES_AHEAD, LEAST_AHEAD = 20, 1000


class GroupSweep(Sweep):
    """A sweep whose rows share groups or have weights."""

    def __init__(self, rate: Rate, curve: Curve, samples: AllRows, complete: bool) -> None:
        """`complete` says that the curve has every row that can err, whatever the floor."""
        super().__init__(rate, curve, samples, complete)
        step = np.repeat(np.arange(len(self.thresholds)), np.diff(self.edges))
        if len(self.thresholds) < len(self.rows):  # in a tie, a group's hits must offset its errors
            order = np.argsort(2 * step + ~self.rows.truth, kind="stable")
            self.rows, self.times = self.rows[order], None if self.times is None else self.times[:, order]
        self._weight = np.ones(len(self.rows)) if self.rows.weight is None else self.rows.weight
        self._errors = np.flatnonzero(self.rows.truth == rate.counts_misses)  # the rows that err once passed
        self._follow_groups(step)
        self._look_ahead(step[self._errors])
        self._harm: tuple[Floats, Floats] | None = None

    def _follow_groups(self, step: Ints) -> None:
        """Work out what each row adds to the five sums, and each error's group as it stands after that error."""
        scores, rate, errors = self.scores, self.rate, self._errors
        group = scores.own.group_of(scores.local(self.rows.sample))
        to_wrong = self._weight * (self.rows.truth == rate.counts_misses)
        to_right = -to_wrong if rate.monotone else self._weight - to_wrong
        right, wrong, self._lump = to_right, to_wrong, self._weight[errors]
        self._is_first_error: Bools = np.ones(len(errors), bool)  # of its group
        if scores.own.grouped and len(group):
            order = stable_order(group, scores.own.group_count)
            starts = _changes(group[order])
            right, wrong = _running_in_runs(to_right, order, starts), _running_in_runs(to_wrong, order, starts)
            order = stable_order(group[errors], scores.own.group_count)
            self._is_first_error[order] = starts = _changes(group[errors][order])
            # A lump is a group's wrong weight at a single score.
            self._lump = _running_in_runs(self._lump, order, starts | _changes(step[errors][order]))
        if rate.monotone:
            right = right + scores.label_weights(rate.counts_hits)[group]
        right_before, wrong_before = right - to_right, wrong - to_wrong
        self._adds = GroupSums(
            right=to_right,
            wrong=to_wrong,
            right_squares=to_right * (right + right_before),
            products=to_right * wrong + to_wrong * right_before,
            wrong_squares=to_wrong * (wrong + wrong_before),
        )
        self._group_right, self._group_wrong = right[errors], wrong[errors]

    def _look_ahead(self, error_step: Ints) -> None:
        """Work out, for each number of errors passed, how many errors count toward the heaviest plausible one."""
        size, sets = len(self._errors), self.scores.population.folds + 1
        times = (self.rows.fold[self._errors] != np.arange(sets)[:, None])[None]
        if self.times is not None:
            times = times * self.times[:, None, self._errors]
        self._has_error: Bools = times > 0
        tie_end = error_step.searchsorted(error_step, side="right")
        # The groups that err once so many errors are passed, with the rest of their tie.
        groups = np.zeros((*times.shape[:2], size + 1), np.int64)
        groups[..., 1:] = (times * self._is_first_error).cumsum(axis=-1, dtype=np.int64)[..., tie_end - 1]
        self._few_groups: Bools = groups[..., -1:] < AHEAD
        until_enough = np.append(tie_end, size)[(groups[..., 1:] < AHEAD).sum(axis=-1, keepdims=True)]
        ahead = [line.searchsorted(line + AHEAD, side="right") - 1 for line in groups.reshape(-1, size + 1)]
        counted, is_known = np.reshape(ahead, groups.shape), groups + AHEAD < groups[..., -1:]
        if self.scores.population.time is not None:
            furthest = np.maximum(TIMES_AHEAD * np.arange(size + 1), LEAST_AHEAD)
            counted = np.minimum(counted, np.append(0, tie_end)[np.minimum(furthest, size)])
            is_known |= (furthest < size) & ~self._few_groups
        self._counted: Ints = np.maximum(counted, until_enough)
        self.known_rows = len(self.rows)  # a threshold that passes more would need errors past the curve
        if not self.complete:
            sure = int(is_known.sum(axis=-1).min())
            self.known_rows = int(self._errors[sure - 1]) if sure else -1
            self.edges = self.edges[: max(1, self.edges.searchsorted(self.known_rows, side="right"))]
            self.thresholds = self.thresholds[: len(self.edges) - 1]
            self.complete = bool((self.thresholds[-1:] <= self.scores.floor).any())

    def start(self) -> Floats:
        start = np.zeros((6, *self.most_right.shape))
        if self.rate.monotone:
            start[1], start[3] = self.most_right, self._most_right_squares
        return start

    @cached_property
    def _most_right_squares(self) -> Floats:
        return leave_each_out(self.samples.label_sums(self.rate.counts_hits, power=2))

    def totals(self, edges: Ints) -> Floats:
        """Total what the rows from the first edge up to each edge add to the rows passed, and to the five sums."""
        some = slice(edges[0], edges[-1])
        fold, times = self.rows.fold[some], None if self.times is None else self.times[:, some]
        amounts = [times, *(adds[None, some] if times is None else adds[some] * times for adds in self._adds)]
        by_fold = [running_totals(fold, self.scores.population.folds, edges, each) for each in amounts]
        return leave_each_out(np.array(by_fold), axis=2)

    def evidence(self, totals: Floats, steps: slice) -> Evidence:
        sums = GroupSums(*totals[1:])
        errors = self._errors.searchsorted(self.edges[self.at_threshold][steps])
        least = np.maximum(self._heaviest_row(self.thresholds[steps]), sums.typical * self._few_groups)
        return _EvidenceInSets(self, sums, errors, least)

    def harm_ahead(self, t: Floats) -> Floats:
        """Return the heaviest error that the groups show to be plausible, by the errors passed.

        `t` is shaped (levels, 1, 1, 1), and the result (levels, samples, sets, errors + 1).
        """
        if self._harm is None or not np.array_equal(self._harm[0], t):
            harm = np.maximum(self._lump, self._group_wrong - self._group_right * ((1 - t) / t))
            worst = np.zeros((len(t), *self._counted.shape))
            np.maximum.accumulate(harm * self._has_error, axis=-1, out=worst[..., 1:])
            self._harm = t, np.take_along_axis(worst, self._counted[None], axis=-1)
        return self._harm[1]

    def evidence_at(self, thresholds: Floats) -> GroupEvidence:
        """Return the evidence at any thresholds, on all rows."""
        totals = self.totals_at(thresholds)[1:, 0]
        totals[0] *= totals[0] > 1e-13 * totals[1]  # what rounding leaves behind is nothing
        sums = GroupSums(*totals)
        counted = self._counted[0, -1, self._errors.searchsorted(self.rows_passed(thresholds))]
        lumps = np.maximum.accumulate(np.append(0.0, self._lump))
        least = np.maximum(self._heaviest_row(thresholds)[-1], sums.typical * self._few_groups[0, -1])
        return GroupEvidence(sums, np.maximum(least, lumps[counted]), *self._worst_groups(lumps[1:], counted))

    def _worst_groups(self, lumps: Floats, counted: Ints) -> tuple[Ints, Floats]:
        """List, for each threshold, the groups that could be its most harmful at some level.

        Returns the threshold that each belongs to, and its right and wrong weights.
        """
        notable = np.flatnonzero(self._group_wrong > lumps)
        weights, ends = np.array([self._group_right, self._group_wrong])[:, notable], notable.searchsorted(counted)
        worst, by_end, start = weights[:, :0], {}, 0
        for end in np.unique(ends).tolist():
            worst = np.concatenate([worst, weights[:, start:end]], axis=1)
            worst = worst[:, worst[0].argsort()]
            # One with more right weight and no more wrong weight than another is never the worst.
            worst = by_end[end] = worst[:, worst[1] > np.maximum.accumulate(np.append(0, worst[1]))[:-1]]
            start = end
        own = [by_end[end] for end in ends.tolist()]
        return np.repeat(np.arange(len(own)), [each.shape[1] for each in own]), np.concatenate(own, axis=1)

    def _heaviest_row(self, thresholds: Floats) -> Floats:
        """Return the heaviest row that could err, shaped (sets, thresholds) or (sets, 1).

        A half sample takes that of the whole file, since it describes the design and not the draw.
        """
        scores = self.scores
        if scores.population.sampled_by != "score" or not scores.weighted:
            return self._heaviest_by_label[:, None]
        # Only the rows at the threshold count, and those on the side of it where errors lie.
        rows, side = (scores.everything(), 1) if self.rate.counts_misses else (self.rows, -1)
        assert rows.weight is not None
        distinct, place = np.unique(side * thresholds, return_inverse=True)
        heaviest = np.zeros((scores.population.folds, len(distinct) + 1))
        np.maximum.at(heaviest, (rows.fold, distinct.searchsorted(side * rows.score)), rows.weight)
        return _most_with_each_left_out(np.maximum.accumulate(heaviest, axis=1))[:, place]

    @cached_property
    def _heaviest_by_label(self) -> Floats:
        """The heaviest row of the label that errs, if rows were chosen by label. Else it is the heaviest of all."""
        scores, own = self.scores, self.scores.own
        kind = 2 * own.fold.astype(np.intp)
        kind[scores.local(scores.positives)] += 1
        heaviest, lightest = np.zeros(2 * own.folds), np.full(2 * own.folds, np.inf)
        np.maximum.at(heaviest, kind, own.sample_weights)
        np.minimum.at(lightest, kind, own.sample_weights)
        most = _most_with_each_left_out(heaviest.reshape(-1, 2))
        least = -_most_with_each_left_out(-lightest.reshape(-1, 2))
        by_label = (most <= least).all(axis=1) | (own.sampled_by == "label")
        most *= scores.scale
        return np.where(by_label, most[:, int(self.rate.counts_misses)], most.max(axis=1))


class _EvidenceInSets(Evidence):
    """The evidence at a run of a sweep's steps, in every set."""

    def __init__(self, sweep: GroupSweep, sums: GroupSums, errors: Ints, least: Floats) -> None:
        super().__init__(sums.right, sums.wrong)
        self._sweep, self._sums, self._errors, self._least = sweep, sums, errors, least

    def effective(self, t: Any) -> tuple[Floats, Floats]:
        return self._sums.effective(t, np.maximum(self._least, self._sweep.harm_ahead(t)[..., self._errors]))

    def _positives(self, effective_right: Floats, positive_weight: Floats) -> Floats:
        """Return the effective right rows, divided by the recall."""
        return np.asarray(effective_right * positive_weight / np.maximum(self.right[..., ALL_ROWS, :], 1e-300))


class GroupEvidence(Evidence):
    """The evidence at some thresholds on all rows. Each threshold may be tested against a level of its own."""

    def __init__(self, sums: GroupSums, least: Floats, owner: Ints, worst_groups: Floats) -> None:
        super().__init__(sums.right, sums.wrong)
        self._sums, self._least, self._owner, self._worst_groups = sums, least, owner, worst_groups

    def effective(self, t: Any) -> tuple[Floats, Floats]:
        return self._sums.effective(t, self.heaviest(t))

    def heaviest(self, t: Any) -> Floats:
        """Return the heaviest plausible error at each threshold."""
        odds = np.broadcast_to((1 - t) / t, self._least.shape)[self._owner]
        right, wrong = self._worst_groups
        heaviest: Floats = self._least.copy()
        np.maximum.at(heaviest, self._owner, wrong - right * odds)
        return heaviest

    def supported(self, bound: Bound, confidence: float, halvings: int = 36) -> Floats:
        return self._bisected(bound, confidence, halvings)

    def rows_without_margin(self, supported: float) -> float:
        """Return the rows against the level that is shown, or with none right, Kish's size of the wrong ones."""
        if supported:
            return float(self.effective(supported)[1][0])
        return float(self.wrong[0] ** 2 / self._sums.wrong_squares[0]) if self.wrong[0] else 0.0


def _changes(values: Ints) -> Bools:
    """Mark each value that differs from the one before it, and the first."""
    return np.asarray(np.diff(values, prepend=-1) != 0)


def _running_in_runs(values: Floats, order: Ints, starts: Bools) -> Floats:
    """Return running totals that go through the values in an order, and begin anew at each start."""
    ordered = values[order]
    earlier = np.append(0.0, ordered.cumsum())[:-1]
    totals = np.empty(len(values))
    totals[order] = ordered + (earlier - earlier[np.maximum.accumulate(np.arange(len(order)) * starts)])
    return totals


def _most_with_each_left_out(by_fold: Floats) -> Floats:
    """Return the largest value along the first axis, with each fold left out and then with none."""
    ordered = np.sort(by_fold, axis=0)
    first, second = ordered[-1:], ordered[-2:][:1]
    return np.concatenate([np.where(by_fold == first, second, first), first])
