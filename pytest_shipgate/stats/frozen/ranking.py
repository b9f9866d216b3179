"""The figures that baselines of format 2 store, each with its 64 replicates. Their results may never change."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.frozen.draws import REPLICATES, Draws
from pytest_shipgate.stats.frozen.halves import Halves
from pytest_shipgate.stats.goals import PRECISION, RECALL, Goal

RUNS = 512  # at a time, so that their 65 totals stay in the cache
_TINY = 1e-300


class Replicated(NamedTuple):
    value: float
    replicates: tuple[float, ...]


def ranking_score(column: ClassScores, goal: Goal, halves: Halves) -> Replicated:
    """How well the scores rank around the goal's operating point, from 0 to 1. It is smooth, as recall there is not."""
    positives = halves.draws(column, column.positive_rows())
    total = positives.total()
    if not (positives.score > column.floor).any():
        return _replicated(np.zeros(REPLICATES + 1))
    if goal.rate == RECALL:
        positives = positives.ranked(column.floor)
        return _replicated(_mean_precision(column, halves, positives, total, goal.level))
    negatives = halves.negative_total(column, total)
    allowed = total * (1 - goal.level) / goal.level if goal.rate == PRECISION else goal.level * negatives
    typical = column.negative_weight / max(column.negative_count, 1)
    scale = np.maximum(np.minimum(negatives, np.maximum(4 * allowed, 20 * typical)) / 2, 1e-200)
    return _replicated(_credit(column, halves, positives, total, scale) / np.maximum(total, _TINY))


def rates_at(column: ClassScores, threshold: float, halves: Halves) -> tuple[Replicated, Replicated]:
    """The recall and the precision at a locked threshold. Each is 0 where it is undefined."""
    fired = column.fired(threshold)
    fp, tp = (halves.draws(column, fired.take(np.flatnonzero(fired.truth == truth))).total() for truth in (False, True))
    positives = halves.draws(column, column.positive_rows()).total()
    return _replicated(tp / np.maximum(positives, _TINY)), _replicated(tp / np.maximum(tp + fp, _TINY))


def _replicated(values: Floats) -> Replicated:
    """Rounding hides the order in which sums were taken."""
    value, *replicates = values.round(10).tolist()
    return Replicated(value, tuple(replicates))


def _credit(column: ClassScores, halves: Halves, positives: Draws, total: Floats, scale: Floats) -> Floats:
    """A positive earns 1 with no negative over it, about a half with `scale` of them, and none with ten times that."""
    lowest = float(positives.score[positives.score > column.floor].min())
    typical = column.negative_weight / max(column.negative_count, 1)
    reach = min(10 * scale.max() / max(typical, _TINY), len(column.population.fold))
    wanted = len(column.positives) + int(reach + 4 * math.sqrt(reach))
    while True:
        cut = max(column.guess_cut(wanted), float(np.nextafter(lowest, -np.inf)))
        negatives = halves.draws(column, column.negatives_over(cut)).ranked(cut)
        # In a good model most positives are over every negative, and need no ranking.
        rest = positives.take(np.flatnonzero(positives.score <= negatives.score[:1].max(initial=cut)))
        earned, rest = total - rest.total(), rest.ranked(column.floor)
        over = negatives.reach(rest.score)
        # Positives with the same negatives over them earn the same.
        ends = np.flatnonzero(np.diff(over, append=-1)) + 1
        for found, errors in _runs(rest, ends, negatives, over[ends - 1]):
            spent = (errors[-1] >= 10 * scale).all()
            # With x = errors / scale, (1 - x/10) / (1 + x) is 1.1 / (1 + x) - 0.1, which takes fewer passes.
            errors += scale
            credit = np.divide(1.1 * scale, errors, out=errors)
            credit -= 0.1
            earned += np.einsum("rb,rb->b", found[1:] - found[:-1], np.maximum(credit, 0, out=credit))
            if spent:
                return earned
        if cut < lowest:
            return earned
        wanted *= 2


def _mean_precision(column: ClassScores, halves: Halves, positives: Draws, total: Floats, recall: float) -> Floats:
    """Over the recalls from 0.2 under the goal to 0.1 over it, as far as those lie between 0 and 1."""
    low, high = max(recall - 0.2, 0) * total, min(recall + 0.1, 1) * total
    every_end = np.append(np.flatnonzero(positives.score[1:] != positives.score[:-1]) + 1, len(positives.score))
    # Only levels near that range count. Guess which they are, and take them all if that was too few.
    size, spare = len(column.positives), 3 * math.sqrt(len(column.positives))
    near = every_end.searchsorted([(recall - 0.2) * size - spare, (recall + 0.1) * size + spare])
    first, last = min(near[0], len(every_end) - 1), min(near[1] + 1, len(every_end))
    if first and (positives.take(slice(every_end[first])).total() > low).any():
        first = 0
    if last < len(every_end) and (positives.take(slice(every_end[last - 1])).total() < high).any():
        last = len(every_end)
    ends = every_end[first:last]
    cut = float(np.nextafter(positives.score[ends[-1] - 1], -np.inf))
    negatives = halves.draws(column, column.negatives_over(cut)).ranked(cut)
    area = np.zeros(REPLICATES + 1)
    for found, errors in _runs(positives, ends, negatives, negatives.reach(positives.score[ends - 1])):
        precision = found[1:] / np.maximum(found[1:] + errors, _TINY)
        area += np.einsum("rb,rb->b", np.diff(found.clip(low, high), axis=0), precision)
    mean: Floats = area / np.maximum(high - low, _TINY)
    return mean


def _runs(positives: Draws, ends: Ints, negatives: Draws, over: Ints) -> Iterator[tuple[Floats, Floats]]:
    """A few runs of positives at a time: the weight found before the first and after each, and each one's errors."""
    found = errors = np.zeros(REPLICATES + 1)
    ends, over = np.append(0, ends), np.append(0, over)
    for first in range(0, len(ends) - 1, RUNS):
        all_found = positives.running(ends[first : first + RUNS + 1], ends[first], found)
        all_errors = negatives.running(over[first + 1 : first + RUNS + 1], over[first], errors)
        found, errors = all_found[-1], all_errors[-1].copy()
        yield all_found, all_errors
