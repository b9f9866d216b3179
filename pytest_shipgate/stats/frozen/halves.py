"""The 64 fixed half samples of a layer, which measure how much of a figure is noise.

Stored baselines depend on how they are drawn. That may never change.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Hashes, Ints, remainder, sum_by
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.frozen.draws import BLOCK, REPLICATES, Draws, doubled, doubled_sums, half_binomial
from pytest_shipgate.stats.kernel.rows import Rows, identities
from pytest_shipgate.stats.kernel.weightings import Weightings
from pytest_shipgate.stats.population import Population

__all__ = ["REPLICATES", "Halves"]


class Halves(Weightings):
    """Each row that is kept counts twice, so a half sample varies about as a new sample of the full size would.

    Make it once for a layer: its classes share the work.
    """

    size = REPLICATES

    def __init__(self, population: Population, bits: Hashes) -> None:
        """`bits` holds each sample's `replicate_bits`. The samples of a group have the same."""
        self.population, self.bits = population, bits

    def reweigh(self, rows: Rows) -> Rows:
        if self.population.counts is None:
            return rows._replace(times=doubled(self.bits[rows.sample]))
        rows, counts, seeds = _merged(rows)
        return rows._replace(times=2 * half_binomial(counts, seeds))

    def draws(self, column: ClassScores, rows: Rows) -> Draws:
        if self.population.counts is None:
            counts, seeds = None, self.bits[rows.sample]
        else:
            rows, counts, seeds = _merged(rows)
        return Draws(rows.score, seeds, counts, column.weights(rows) if column.weighted else None)

    def negative_total(self, column: ClassScores, positive_total: Floats) -> Floats:
        """The weight of the negatives, from that of the positives. Both are as `Draws.total` gives them."""
        if self.population.counts is not None:
            return self.draws(column, _labelled(column, False)).total()
        whole = self._whole_total if column.known is None else self._total(column.known)
        return remainder(whole, positive_total / column.scale[1]) * column.scale[0]

    def counts(self, column: ClassScores, truth: bool) -> Ints:
        if self.population.counts is not None:
            return self._drawn_by_fold(_labelled(column, truth))
        positives = self._by_fold(column.positives)
        if truth:
            return positives
        return (self._rows_by_fold if column.known is None else self._by_fold(column.known)) - positives

    def group_sums(self, column: ClassScores, group: Ints | slice, values: Floats) -> Floats:
        sample = _members(column)[group]
        return doubled_sums(self.bits[sample], values, self.population.fold[sample], self.population.folds)

    def group_times(self, column: ClassScores, weighting: int) -> Ints:
        if self.population.counts is None:
            return 2 * (self.bits[_members(column)] >> np.uint64(weighting) & np.uint64(1)).astype(np.uint8)
        rows, counts, seeds = _merged(column.everything())
        times = np.zeros(len(column.own.fold), np.int64)
        for start in range(0, len(counts), BLOCK):
            block = slice(start, start + BLOCK)
            times[column.local(rows.sample[block])] = 2 * half_binomial(counts[block], seeds[block])[:, weighting]
        return times

    @cached_property
    def _whole_total(self) -> Floats:
        return self._total(slice(None))

    def _total(self, sample: Ints | slice) -> Floats:
        bits, weights = self.bits[sample], self.population.sample_weights[sample]
        return Draws(weights, bits, None, None if self.population.weights is None else weights).total()

    @cached_property
    def _rows_by_fold(self) -> Ints:
        return self._by_fold(slice(None))

    def _by_fold(self, sample: Ints | slice) -> Ints:
        population = self.population
        return doubled_sums(self.bits[sample], None, population.fold[sample], population.folds).astype(np.int64)

    def _drawn_by_fold(self, rows: Rows) -> Ints:
        rows, counts, seeds = _merged(rows)
        totals = np.zeros((REPLICATES, self.population.folds), np.int64)
        for start in range(0, len(counts), BLOCK):
            block = slice(start, start + BLOCK)
            totals += sum_by(rows.fold[block], self.population.folds, 2 * half_binomial(counts[block], seeds[block]))
        return totals


def _members(column: ClassScores) -> Ints:
    """One sample of each of a class's groups."""
    return column.own.members if column.known is None else column.known[column.own.members]


def _labelled(column: ClassScores, truth: bool) -> Rows:
    rows = column.positive_rows() if truth else column.everything()
    return rows.take(np.flatnonzero(rows.truth == truth))


def _merged(rows: Rows) -> tuple[Rows, Ints, Hashes]:
    """Counted rows have no key, so their values seed them. Equal rows would draw alike and overstate the noise."""
    seeds, first, merged = np.unique(identities(rows, rows.fold), return_index=True, return_inverse=True)
    return rows.take(first), sum_by(merged, len(seeds), rows.times)[0], seeds
