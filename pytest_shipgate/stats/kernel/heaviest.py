"""The heaviest row that could err, which depends on how rows were chosen for labelling."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.stats.kernel.walk import Walk
from pytest_shipgate.stats.kernel.weightings import WHOLE, training
from pytest_shipgate.stats.population import Population


class HeaviestRow:
    """Sets of rows are numbered by the fold that they leave out. The last leaves out none.

    A half sample takes the heaviest row of the whole file, since that describes the design and not the draw.
    """

    def __init__(self, column: ClassScores, rate: Rate) -> None:
        self._column, self._rate = column, rate
        self._by_score = column.population.sampled_by == "score" and column.weighted
        self._walk: Walk | None = None

    def at(self, walk: Walk, left_out: Ints, threshold: Floats) -> Floats:
        """For pairs of a set and a threshold that lies within the walk."""
        if not self._by_score:
            return self._by_set[left_out]
        if walk is not self._walk:
            self._records, self._walk = self._records_of(walk, threshold.min(initial=np.inf)), walk
        heaviest = np.empty(len(left_out))
        distance = threshold if self._rate.highest_wins else -threshold
        for index in np.flatnonzero(np.bincount(left_out)):
            (met_at, weights), own = self._records[index], left_out == index
            heaviest[own] = weights[met_at.searchsorted(distance[own], side="right")]
        return heaviest

    @cached_property
    def _by_set(self) -> Floats:
        column, population = self._column, self._column.own
        positives = column.local(column.positives)
        erring = int(self._rate.highest_wins)
        if population.weights is None:
            present: Floats = np.sign(training(WHOLE.counts(column, bool(erring)))[0]) * column.scale[erring]
            return present
        if population.sampled_by is None and column.prevalence is None:
            # Where positives' weights vary in two folds they vary in every set, which a few of them usually show.
            most, least = _extremes(population, positives[:1000])
            if np.count_nonzero(most[1] > least[1]) > 1:
                return _most_without(population.heaviest_by_fold)
        most, least = _extremes(population, positives)
        if not (erring and population.sampled_by == "label"):
            order, edges = population.by_fold
            weights = population.sample_weights.copy()
            weights[positives] = np.nan
            filled = np.flatnonzero(edges[1:] > edges[:-1])
            weights = weights[order]
            most[0, filled] = np.fmax(np.fmax.reduceat(weights, edges[filled]), 0)
            least[0, filled] = np.fmin(np.fmin.reduceat(weights, edges[filled]), np.inf)
        heaviest = _most_without(most)
        by_label = (heaviest <= -_most_without(-least)).all(axis=0) | (population.sampled_by == "label")
        heaviest *= np.array(column.scale)[:, None]
        by_set: Floats = np.where(by_label, heaviest[erring], heaviest.max(axis=0))
        return by_set

    def _records_of(self, walk: Walk, lowest: float) -> list[tuple[Floats, Floats]]:
        """For each set: where, from the erring end, a heavier row is met; and the heaviest before and after each."""
        rows, weight, folds = walk.rows, walk.weight, self._column.population.folds
        distance, fold = -rows.score, rows.fold
        if self._rate.highest_wins:  # this walk has no negatives
            rows = self._column.everything()
            weight, passed = self._column.weights(rows), np.zeros(folds)
            # Rows under every positive count at any threshold, and few of the others are heavier.
            low = rows.score <= walk.rows.score.min(initial=lowest)
            np.maximum.at(passed, rows.fold[low], weight[low])
            kept = np.flatnonzero(~low & (weight > _most_without(passed).min()))
            kept = kept[rows.score[kept].argsort()]
            distance, weight = np.append(np.full(folds, -np.inf), rows.score[kept]), np.append(passed, weight[kept])
            fold = np.append(np.arange(folds), rows.fold[kept])
        records = []
        for left_out in range(folds + 1):
            running = np.maximum.accumulate(np.append(0.0, weight * (fold != left_out)))
            rises = np.flatnonzero(running[1:] > running[:-1])
            records.append((distance[rises], running[np.append(0, rises + 1)]))
        return records


def _extremes(population: Population, positives: Ints) -> tuple[Floats, Floats]:
    """The greatest and the least weight, by label and fold. The negatives' are left to be filled in."""
    most, least = np.zeros((2, population.folds)), np.full((2, population.folds), np.inf)
    fold, weights = population.fold[positives], population.sample_weights[positives]
    np.maximum.at(most[1], fold, weights)
    np.minimum.at(least[1], fold, weights)
    return most, least


def _most_without(by_fold: Floats) -> Floats:
    """The largest along the last axis, as each fold and then none is left out."""
    ordered = np.sort(by_fold, axis=-1)
    first, second = ordered[..., -1:], ordered[..., -2:][..., :1]
    return np.concatenate([np.where(by_fold == first, second, first), first], axis=-1)
