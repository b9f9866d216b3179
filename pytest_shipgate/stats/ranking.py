"""The figures that baselines store, each on all rows and on the 64 half samples. Their results may never change.

Two are mean heights of the ROC curve in a `Window`. Ties are straight segments, and rows that are unscored or not over
the floor never fire. The third is the ranking score, which is the weighted mean of the positives' credits:

    P, N = the weight of the positives, and of the negatives
    F = the weight of the negatives that score at least as high as this positive
    allowed = P * (1-t) / t for precision, and the level times N for fpr
    c = min(N, max(4 * allowed, 20 * the mean weight of a negative)) / 2
    credit = max(0, 1 - F / (10*c)) / (1 + F / c), or 0 for a positive that cannot fire

For a recall goal, the ranking score is the mean precision over the recalls from 0.2 under the level to 0.1 over it.
Tied positives share the precision of their score, and a recall that cannot be reached counts as 0.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.goals import Goal
from pytest_shipgate.stats.halves import REPLICATES, Draws, HalfSamples, Halves
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import Search

RUNS = 512  # at a time, so that their 65 totals stay in the cache
_TINY = 1e-300
_HIGHEST_GUESS = 0.5  # of a false-positive rate; towards 1, any model finds every positive

Span = tuple[float, float]  # from one false-positive rate to another


class Replicated(NamedTuple):
    """A figure on all rows, and on each half sample."""

    value: float
    replicates: tuple[float, ...]


class Window(NamedTuple):
    """A class's operating point as a false-positive rate, with about one standard error of that rate.

    >>> Window(0.25, 0.0625).near, Window(0.25, 0.0625).below
    ((0.125, 0.4375), (0.25, 3.5))
    """

    rate: float
    error: float

    @property
    def near(self) -> Span:
        """The rates at which the threshold may well lie."""
        return max(0.0, self.rate - 2 * self.error), self.rate + 3 * self.error

    @property
    def below(self) -> Span:
        """The rates of lower thresholds, where positives that slip under the threshold land."""
        return self.rate, 8 * (self.rate + 3 * self.error)


NO_WINDOW = Window(0.0, 0.0)  # of a class whose statistics need none


def window_at(scores: ClassScores, threshold: float | None, goal: Goal) -> Window:
    """Place a window at a threshold. Without one, place it at the false positives that the goal allows."""
    negatives = max(scores.negative_weight, _TINY)
    if threshold is not None:
        fired = scores.fired(threshold)
        errors = fired[~fired.truth]
        weights = np.ones(len(errors)) if errors.weight is None else errors.weight
        rate = float((weights if errors.count is None else weights * errors.count).sum()) / negatives
    elif goal.rate.counts_misses:
        rate = min(scores.positive_weight / negatives, _HIGHEST_GUESS)
    else:
        allowed = goal.level * negatives if goal.rate.monotone else scores.positive_weight * (1 - goal.t) / goal.t
        rate = min(allowed / negatives, _HIGHEST_GUESS)
    rows = max(scores.negative_count, 1)
    # Rounded, so that the order of the rows does not show in the baseline.
    rate = float(f"{rate:.8g}")
    return Window(rate, float(f"{math.sqrt(rate * rows + 1) / rows:.8g}"))


def mean_recalls(scores: ClassScores, spans: Sequence[Span], halves: Halves) -> list[Replicated]:
    """Measure the mean height of the ROC curve over each span of false-positive rates.

    Tied scores make a straight line. Rows that are unscored or not over the floor never fire, so the curve ends flat.

    >>> from pytest_shipgate.stats.scores import Population
    >>> population = Population(fold=np.zeros(4, int), folds=1)
    >>> scores = ClassScores(np.array([0.9, 0.8, 0.7, 0.6]), np.array([0, 2]), population)
    >>> found = mean_recalls(scores, [(0, 0.5), (0, 1)], Halves(population, np.zeros(4, np.uint64)))
    >>> [figure.value for figure in found]
    [0.5, 0.75]
    """
    positives = halves.draws(scores.positive_rows())
    total = positives.total()
    negative_total = halves.negative_total(scores, total)
    negative_total[negative_total <= 0] = 1  # without negatives the curve is flat, on any scale
    limits = {rate: rate * negative_total for span in spans for rate in span}
    areas = _areas_up_to(scores, halves, positives, limits)
    heights = []
    for low, high in spans:
        heights.append((areas[high] - areas[low]) / (limits[high] - limits[low]) / np.maximum(total, _TINY))
    return [_replicated(height) for height in heights]


def _areas_up_to(
    scores: ClassScores, halves: Halves, positives: Draws, limits: dict[float, Floats]
) -> dict[float, Floats]:
    """Measure the area under the curve of found weight against false weight, up to each limit on the false weight.

    Each positive adds its weight times the distance from the negatives over it to the limit.
    """
    if not (positives.score > scores.floor).any():
        return {rate: np.zeros(REPLICATES + 1) for rate in limits}
    negatives, cut = _negatives_up_to(scores, halves, positives, max(limits), limits[max(limits)])
    # In a good model most positives are over every negative, and need no ranking.
    on_top = positives.score > negatives.score[:1].max(initial=cut)
    top_weight, rest = positives.take(on_top).total(), positives.take(~on_top).ranked(cut)
    areas: dict[float, Floats] = {rate: top_weight * limit for rate, limit in limits.items()}
    for gain, start, end in _rises(rest, negatives):
        weight, moment = gain.sum(axis=0), np.einsum("rh,rh->h", gain, start + end) / 2
        for rate, limit in limits.items():
            if (end[-1] <= limit).all():
                areas[rate] += weight * limit - moment
            elif (start[0] < limit).any():
                within = limit.clip(start, end) - start
                distance = np.maximum(limit - end, 0) + within * within / np.maximum(2 * (end - start), _TINY)
                areas[rate] += (gain * distance).sum(axis=0)
    return areas


def _negatives_up_to(
    scores: ClassScores, halves: Halves, positives: Draws, rate: float, weight: Floats
) -> tuple[Draws, float]:
    """Rank the top negatives, until each sample has this weight or no positive is left. Return them and their cut."""
    last_cut = math.nextafter(float(positives.score[positives.score > scores.floor].min()), -math.inf)
    expected = min(rate, 1) * (len(scores.own) - len(scores.positives))
    rows = len(scores.positives) + int(expected + 4 * math.sqrt(expected)) + 1
    while True:
        cut = max(scores.cut_under(rows), last_cut)
        negatives = halves.draws(scores.negatives_over(cut))
        if cut == last_cut or (negatives.total() >= weight).all():
            return negatives.ranked(cut), cut
        rows *= 2


def _rises(positives: Draws, negatives: Draws) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Yield a few rises of the ROC curve at a time: the weight found, and the false weight at its start and its end.

    The two differ where positives tie with negatives. Both kinds of rows are ranked.
    """
    above, with_ties = negatives.fired(np.nextafter(positives.score, np.inf)), negatives.fired(positives.score)
    ends = np.flatnonzero(np.diff(above + with_ties, append=-1)) + 1
    edges = np.column_stack([above[ends - 1], with_ties[ends - 1]]).ravel()
    ends, edges = np.append(0, ends), np.append(0, edges)
    found: Floats = np.zeros((1, REPLICATES + 1))
    errors = found
    for first in range(0, len(ends) - 1, RUNS):
        found = positives.running(ends[first : first + RUNS + 1], ends[first], found[-1])
        errors = negatives.running(edges[2 * first + 1 : 2 * (first + RUNS) + 1], edges[2 * first], errors[-1])
        yield np.diff(found, axis=0), errors[::2], errors[1::2]


def ranking_score(scores: ClassScores, goal: Goal, halves: Halves) -> Replicated:
    """Measure how well the scores rank around the goal's operating point, from 0 to 1.

    It is smooth, as the recall at that point is not. The manual's page on the method defines it.
    """
    positives = halves.draws(scores.positive_rows())
    total = positives.total()
    if not (positives.score > scores.floor).any():
        return _replicated(np.zeros(REPLICATES + 1))
    if goal.rate.counts_misses:
        return _replicated(_mean_precision(scores, halves, positives.ranked(scores.floor), total, goal.level))
    negatives = halves.negative_total(scores, total)
    allowed = goal.level * negatives if goal.rate.monotone else total * (1 - goal.level) / goal.level
    typical = scores.negative_weight / max(scores.negative_count, 1)
    scale = np.maximum(np.minimum(negatives, np.maximum(4 * allowed, 20 * typical)) / 2, 1e-200)
    return _replicated(_credit(scores, halves, positives, total, scale) / np.maximum(total, _TINY))


def rates_at(scores: ClassScores, threshold: float, halves: Halves) -> tuple[Replicated, Replicated]:
    """Measure the recall and the precision at a locked threshold. Each is 0 where it is undefined."""
    fired = scores.fired(threshold)
    tp, fp = halves.draws(fired[fired.truth]).total(), halves.draws(fired[~fired.truth]).total()
    positives = halves.draws(scores.positive_rows()).total()
    return _replicated(tp / np.maximum(positives, _TINY)), _replicated(tp / np.maximum(tp + fp, _TINY))


def false_positive_rate_at(scores: ClassScores, threshold: float, halves: Halves) -> Replicated:
    """Measure the false-positive rate at a locked threshold. It is 0 without negatives."""
    fired = scores.fired(threshold)
    negatives = halves.negative_total(scores, halves.draws(scores.positive_rows()).total())
    return _replicated(halves.draws(fired[~fired.truth]).total() / np.maximum(negatives, _TINY))


def held_out_recalls(scores: ClassScores, rule: Rule, halves: Halves) -> list[float]:
    """Measure the held-out recall of each half sample, which baselines of format 1 store.

    Rows are taken as independent and unweighted. A half sample without positives has a recall of 0.
    """
    scores = scores.as_independent()
    return [found.held_out.recall or 0.0 for found in Search(scores).on_halves(rule, HalfSamples(scores, halves))]


def _replicated(values: Floats) -> Replicated:
    """Round the 65 figures, which hides the order in which their sums were taken."""
    value, *replicates = values.round(10).tolist()
    return Replicated(value, tuple(replicates))


def _ranked_negatives(scores: ClassScores, halves: Halves, cut: float) -> Draws:
    """Return the negatives over a cut, highest first."""
    return halves.draws(scores.negatives_over(cut)).ranked(cut)


def _credit(scores: ClassScores, halves: Halves, positives: Draws, total: Floats, scale: Floats) -> Floats:
    """Total the positives' credit: 1 with no negative over it, about half with `scale`, and none with ten times it."""
    lowest = float(positives.score[positives.score > scores.floor].min())
    typical = scores.negative_weight / max(scores.negative_count, 1)
    negatives_that_count = min(10 * scale.max() / max(typical, _TINY), len(scores.population))
    rows = len(scores.positives) + int(negatives_that_count + 4 * math.sqrt(negatives_that_count))
    while True:
        cut = max(scores.cut_under(rows), math.nextafter(lowest, -math.inf))
        negatives = _ranked_negatives(scores, halves, cut)
        # In a good model most positives are over every negative, and need no ranking.
        rest = positives.take(positives.score <= negatives.score[:1].max(initial=cut))
        earned, rest = total - rest.total(), rest.ranked(scores.floor)
        over = negatives.fired(rest.score)
        # Positives with the same negatives over them earn the same.
        ends = np.flatnonzero(np.diff(over, append=-1)) + 1
        for found, errors in _runs(rest, ends, negatives, over[ends - 1]):
            credit = np.maximum(1 - errors / (10 * scale), 0) / (1 + errors / scale)
            earned += (np.diff(found, axis=0) * credit).sum(axis=0)
            if (errors[-1] >= 10 * scale).all():
                return earned
        if cut < lowest:
            return earned
        rows *= 2


def _mean_precision(scores: ClassScores, halves: Halves, positives: Draws, total: Floats, recall: float) -> Floats:
    """Average the precision over the recalls from 0.2 under the goal to 0.1 over it, within 0 and 1."""
    low, high = max(recall - 0.2, 0) * total, min(recall + 0.1, 1) * total
    ends = np.append(np.flatnonzero(positives.score[1:] != positives.score[:-1]) + 1, len(positives.score))
    negatives = _ranked_negatives(scores, halves, math.nextafter(positives.score[-1], -math.inf))
    area = np.zeros(REPLICATES + 1)
    for found, errors in _runs(positives, ends, negatives, negatives.fired(positives.score[ends - 1])):
        precision = found[1:] / np.maximum(found[1:] + errors, _TINY)
        area += (np.diff(found.clip(low, high), axis=0) * precision).sum(axis=0)
        if (found[-1] >= high).all():
            break
    mean: Floats = area / np.maximum(high - low, _TINY)
    return mean


def _runs(positives: Draws, ends: Ints, negatives: Draws, over: Ints) -> Iterator[tuple[Floats, Floats]]:
    """Yield a few runs of positives at a time: the weight found before the first and after each, and their errors.

    Each run stops at one of `ends`, and has as many negatives above it as `over` says.
    """
    found = errors = np.zeros(REPLICATES + 1)
    ends, over = np.append(0, ends), np.append(0, over)
    for first in range(0, len(ends) - 1, RUNS):
        all_found = positives.running(ends[first : first + RUNS + 1], ends[first], found)
        all_errors = negatives.running(over[first + 1 : first + RUNS + 1], over[first], errors)
        found, errors = all_found[-1], all_errors[-1]
        yield all_found, all_errors
