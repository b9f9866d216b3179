"""The figures that baselines store, each on all rows and on the 64 half samples. Their results may never change."""

from __future__ import annotations

import math
from collections.abc import Iterator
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


class Replicated(NamedTuple):
    """A figure on all rows, and on each half sample."""

    value: float
    replicates: tuple[float, ...]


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
