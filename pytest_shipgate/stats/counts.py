"""A confusion matrix, and how a class's decisions are counted into one: as a whole, or in each slice."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints, remainder, sum_by
from pytest_shipgate.stats.bounds import WILSON, Bound, highest_shown, refuting_bound, wilson_upper, z_score
from pytest_shipgate.stats.curve import Rows
from pytest_shipgate.stats.goals import FPR, PRECISION, RATES, RECALL, Goal, Outcome, Rate, RateKey
from pytest_shipgate.stats.hashing import identities
from pytest_shipgate.stats.scores import ClassScores, Population

OUTCOMES: tuple[Outcome, ...] = ("tp", "fp", "fn", "tn")
_TINY = 1e-300


class GroupSums(NamedTuple):
    """Over groups with right weight a and wrong weight b: the sums of a, b, a*a, a*b and b*b. Numbers or arrays.

    The manual's page on the method derives the effective rows from them.
    """

    right: Any
    wrong: Any
    right_squares: Any
    products: Any
    wrong_squares: Any

    def swapped(self) -> GroupSums:
        """Return the sums with right and wrong exchanged."""
        return GroupSums(self.wrong, self.right, self.wrong_squares, self.products, self.right_squares)

    @property
    def typical(self) -> Any:
        """The right weight of the group that a unit of right weight lies in, on average."""
        return self.right_squares / np.maximum(self.right, _TINY)

    def margin(self, t: Any) -> Any:
        """Return the weight by which the rows are better than `t` asks."""
        return (1 - t) * self.right - t * self.wrong

    def effective(self, t: Any, heaviest: Any) -> tuple[Any, Any]:
        """Return how many independent right rows, and rows in all, these are worth against `t`.

        The variance is that between groups, plus that of the errors which `t` allows and the sample lacks, were
        they to arrive in lumps of the `heaviest` plausible error. Both results are 0 without a margin.

        >>> [round(float(rows)) for rows in GroupSums(90, 0, 900, 0, 0).effective(0.5, heaviest=10)]
        [9, 9]
        """
        margin, total = self.margin(t), self.right + self.wrong
        between = (1 - t) ** 2 * self.right_squares - 2 * t * (1 - t) * self.products + t * t * self.wrong_squares
        lumps = margin * t * heaviest
        variance = lumps + np.maximum(between - margin * (1 - t) * np.minimum(heaviest, self.typical), 0)
        has_margin = margin > 1e-13 * np.abs(self.right)  # more than rounding leaves
        per_weight = has_margin * total * t * (1 - t) / np.maximum(variance, _TINY)
        return self.right * per_weight, total * per_weight


class Spread(NamedTuple):
    """How the right and the wrong weight of one rate lie in groups."""

    sums: GroupSums
    heaviest_right: float

    def refutes(self, t: float, confidence: float, bound: Bound) -> bool:
        """Say whether the true share is under `t`. That is showing `1 - t`, with right and wrong swapped."""
        swapped = self.sums.swapped()
        wrong, rows = swapped.effective(1 - t, self.heaviest_right or swapped.typical)
        return bool(rows > 0 and bound.shows(wrong, rows, 1 - t, confidence))


@dataclass(frozen=True, slots=True)
class Counts:
    """A confusion matrix. The counts are rows of the sample; the rates are estimates for production, if it differs.

    >>> counts = Counts(tp=45, fp=5, fn=15, tn=935)
    >>> counts.precision, counts.recall
    (0.9, 0.75)
    """

    tp: int
    fp: int
    fn: int
    tn: int
    copies: int = 0  # the rows that fire and repeat the group, score and label of another
    weights: Mapping[Outcome, float] | None = None  # in production, where there are weights or a prevalence
    spreads: Mapping[RateKey, Spread] | None = None  # None where rows are independent and weigh the same

    def __repr__(self) -> str:
        return f"Counts(tp={self.tp}, fp={self.fp}, fn={self.fn}, tn={self.tn})"

    @property
    def fired(self) -> int:
        return self.tp + self.fp

    @property
    def support(self) -> int:
        """The rows that fire, with copies counted once."""
        return self.fired - self.copies

    @property
    def estimated(self) -> bool:
        """Whether the rates are estimates for production, and not shares of the counts."""
        return self.weights is not None

    @property
    def precision(self) -> float | None:
        return self.rate(PRECISION)

    @property
    def recall(self) -> float | None:
        return self.rate(RECALL)

    @property
    def fpr(self) -> float | None:
        return self.rate(FPR)

    def weight(self, outcome: Outcome) -> float:
        """Return the size of an outcome in production, as far as that is known."""
        return getattr(self, outcome) if self.weights is None else self.weights[outcome]

    @property
    def label_weights(self) -> tuple[float, float]:
        """The weight of the positives, and of the negatives."""
        return self.weight("tp") + self.weight("fn"), self.weight("fp") + self.weight("tn")

    def rows(self, rate: Rate) -> tuple[int, int]:
        """Return the sample's right and wrong rows for a rate."""
        return getattr(self, rate.right), getattr(self, rate.wrong)

    def rate(self, rate: Rate) -> float | None:
        """Return a rate as people quote it, or None where no row is either right or wrong."""
        right, wrong = self.weight(rate.right), self.weight(rate.wrong)
        if not right + wrong:
            return None
        return (wrong if rate.lower_is_better else right) / (right + wrong)

    def refutes(self, goal: Goal, confidence: float, bound: Bound | None = None) -> bool:
        """Say whether the true rate is worse than the goal, beyond noise. The bound defaults to the rate's own."""
        if not 0 < goal.t < 1:  # a limit that allows any error, or none
            return goal.t >= 1 and self.weight(goal.rate.wrong) > 0
        return self._refutes(goal.rate, goal.t, confidence, bound or refuting_bound(goal.rate))

    def best_case(self, rate: Rate, confidence: float, bound: Bound | None = None) -> float:
        """Return the best level that is not refuted: an upper bound, or a lower one where lower is better."""
        test = bound or refuting_bound(rate)
        right, wrong = self.weight(rate.right), self.weight(rate.wrong)
        if not wrong:
            return rate.quoted(1.0)
        if self.spreads is None and test == WILSON:
            return rate.quoted(wilson_upper(int(right), int(right + wrong), z_score(confidence)))
        errors = highest_shown(lambda share: self._refutes(rate, 1 - share, confidence, test))
        return rate.quoted(1 - float(errors))

    def _refutes(self, rate: Rate, t: float, confidence: float, bound: Bound) -> bool:
        if self.spreads is not None:
            return self.spreads[rate.key].refutes(t, confidence, bound)
        right, wrong = self.weight(rate.right), self.weight(rate.wrong)
        return right < t * (right + wrong) and bound.refutes(right, right + wrong, t, confidence)


def count_at(scores: ClassScores, threshold: float) -> Counts:
    """Count all of a class's rows at one threshold, whatever the floor."""
    return count(scores, scores.fired(threshold))


def fired_out_of_fold(scores: ClassScores, fold_thresholds: Sequence[float | None]) -> Rows:
    """Return the rows that fire at the threshold which was found without their fold. None fires nothing."""
    thresholds = np.array([np.inf if threshold is None else threshold for threshold in fold_thresholds])
    rows = scores.fired(float(thresholds.min()))
    return rows[rows.score >= thresholds[rows.fold]]


def count(scores: ClassScores, fired: Rows) -> Counts:
    """Count a class's rows, given those that fire."""
    fp, tp = sum_by(fired.truth.view(np.uint8), 2, fired.count).tolist()
    counts = Counts(tp, fp, scores.positive_count - tp, scores.negative_count - fp)
    if scores.plain:
        return counts
    counts = replace(counts, copies=len(fired) - len(without_copies(fired, scores.population)))
    return _weighed([counts], scores, weights_by_group(scores, fired), scores.own.counts, np.zeros(1, np.intp))[0]


def without_copies(rows: Rows, population: Population) -> Rows:
    """Keep one of each set of rows with the same group, score and label. Only these count as support."""
    population = population.untimed  # rows that only share a period are no copies
    if not population.grouped:
        return rows
    score = np.sort(rows.score)
    if not (score[1:] == score[:-1]).any():
        return rows
    return rows[np.sort(np.unique(identities(rows, population.group_of(rows.sample)), return_index=True)[1])]


def weights_by_group(scores: ClassScores, fired: Rows) -> dict[Outcome, Floats]:
    """Return each group's weight in each outcome."""
    tp = scores.own.weights_by_group(scores.local(fired.sample[fired.truth])) * scores.scale[1]
    fp = scores.own.weights_by_group(scores.local(fired.sample[~fired.truth])) * scores.scale[0]
    fn, tn = remainder(scores.label_weights(True), tp), remainder(scores.label_weights(False), fp)
    return {"tp": tp, "fp": fp, "fn": fn, "tn": tn}


def spreads(weights: Mapping[Outcome, Floats], rate: Rate, times: Ints | None, starts: Ints) -> list[Spread]:
    """Sum up each run of groups, from one start to the next. `times` says how often each group counts."""
    right, wrong = weights[rate.right], weights[rate.wrong]
    if not len(right):
        return [Spread(GroupSums(0.0, 0.0, 0.0, 0.0, 0.0), 0.0)]
    all_right, all_wrong = (right, wrong) if times is None else (right * times, wrong * times)
    terms = (all_right, all_wrong, all_right * right, all_right * wrong, all_wrong * wrong)
    sums = np.transpose([np.add.reduceat(term, starts) for term in terms]).tolist()
    heaviest = np.maximum.reduceat(right if times is None else right * (times > 0), starts).tolist()
    return [Spread(GroupSums(*values), most) for values, most in zip(sums, heaviest, strict=True)]


def _weighed(
    counts: list[Counts], scores: ClassScores, weights: Mapping[Outcome, Floats], times: Ints | None, starts: Ints
) -> list[Counts]:
    """Give each of some counts the weights and the spreads of its run of groups."""
    by_rate = {key: spreads(weights, rate, times, starts) for key, rate in RATES.items()}
    weighed = []
    for index, unweighted in enumerate(counts):
        own = {key: found[index] for key, found in by_rate.items()}
        totals: dict[Outcome, float] = {}
        for key, rate in RATES.items():
            totals[rate.right], totals[rate.wrong] = own[key].sums[:2]
        weighed.append(replace(unweighted, weights=totals if scores.weighted else None, spreads=own))
    return weighed


class Slicing:
    """A layer's samples by the value of one column. Make it once, since its classes share the work."""

    def __init__(self, population: Population, codes: Ints, size: int) -> None:
        """Each code under `size` occurs."""
        self._population, self._codes, self._size = population, codes, size
        self._rows = sum_by(codes, size, population.counts)

    def count(self, scores: ClassScores, fired: Rows) -> list[Counts]:
        """Count a class's rows within each value, given those that fire."""
        tp, fp = self._rows_among(fired.sample[fired.truth]), self._rows_among(fired.sample[~fired.truth])
        positives = self._rows_among(scores.positives)
        rows = self._rows if scores.known is None else self._rows_among(scores.known)
        copies = np.zeros(self._size, np.int64)
        if (untimed := self._population.untimed).grouped:
            group = untimed.group_of(fired.sample).astype(np.int64) * self._size + self._codes[fired.sample]
            _, first = np.unique(identities(fired, group), return_index=True)
            copies = tp + fp - self._rows_among(fired.sample[first])
        table = np.transpose([tp, fp, positives - tp, rows - positives - fp, copies])
        counts = [Counts(*values) for values in table.tolist()]
        if scores.plain:
            return counts
        return _weighed(counts, scores, self._weights(scores, fired), self._groups.counts, self._groups.starts)

    def _rows_among(self, sample: Ints) -> Ints:
        return sum_by(self._codes[sample], self._size, self._population.counts_of(sample))

    @cached_property
    def _groups(self) -> _SliceGroups:
        population, groups = self._population, self._population.group_count
        pairs = self._codes.astype(np.int64) * groups + population.group_of(np.arange(len(population)))
        pairs, member, group = np.unique(pairs, return_index=True, return_inverse=True)
        weight = np.bincount(group, population.sample_weights).astype(float)
        return _SliceGroups(
            group, weight, population.counts_of(member), pairs.searchsorted(np.arange(self._size) * groups)
        )

    def _weights(self, scores: ClassScores, fired: Rows) -> dict[Outcome, Floats]:
        """Return the weight of each group of each slice in each outcome."""
        groups, sample_weights = self._groups, self._population.sample_weights

        def by_group(sample: Ints, truth: bool) -> Floats:
            weights = np.bincount(groups.of_sample[sample], sample_weights[sample], len(groups.weight))
            return weights * scores.scale[truth]

        positive = by_group(scores.positives, True)
        not_negative = by_group(np.concatenate([scores.positives, scores.hidden]), False)
        negative = remainder(groups.weight * scores.scale[0], not_negative)
        tp, fp = by_group(fired.sample[fired.truth], True), by_group(fired.sample[~fired.truth], False)
        return {"tp": tp, "fp": fp, "fn": remainder(positive, tp), "tn": remainder(negative, fp)}


class _SliceGroups(NamedTuple):
    """The groups, cut where they cross from one slice to another, in order of their slice."""

    of_sample: Ints
    weight: Floats
    counts: Ints | None
    starts: Ints  # of each slice
