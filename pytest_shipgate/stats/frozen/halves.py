"""The 64 fixed half samples, which measure how much of a figure is noise.

Stored baselines depend on how they are drawn. That may never change.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Hashes, Ints, run_sums, sum_by
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.frozen.hashing import replicate_bits, splitmix64
from pytest_shipgate.stats.kernel.rows import Rows, identities
from pytest_shipgate.stats.kernel.weightings import Weightings
from pytest_shipgate.stats.population import Population

REPLICATES = 64
BLOCK = 1 << 14  # rows whose 64 weights are spelled out at a time


class Draws(NamedTuple):
    """Rows of one label, with what decides how often each half sample has them."""

    score: Floats
    seed: Hashes  # the replicate bits, or for counted rows a hash of their values
    count: Ints | None  # type: ignore[assignment]
    weight: Floats | None

    def take(self, index: Ints | slice) -> Draws:
        count, weight = (None if values is None else values[index] for values in (self.count, self.weight))
        return Draws(self.score[index], self.seed[index], count, weight)  # type: ignore[arg-type]

    def ranked(self, floor: float) -> Draws:
        """Those over a floor, highest first."""
        return self.take(self.score.argsort()[::-1][: np.count_nonzero(self.score > floor)])

    def reach(self, thresholds: Floats) -> Ints:
        """How many of these ranked rows each threshold fires."""
        return len(self.score) - self.score[::-1].searchsorted(thresholds[::-1])[::-1]

    def total(self) -> Floats:
        total: Floats = self.sums(np.array([len(self.score)]))[0]
        return total

    def sums(self, ends: Ints, start: int = 0) -> Floats:
        """The weight of the rows from each end to the next: in the whole sample, and then in each half."""
        sums, edges = np.zeros((len(ends), REPLICATES + 1)), np.append(start, ends)
        for first in range(start, ends[-1], BLOCK):
            some = self.take(slice(first, min(first + BLOCK, ends[-1])))
            within = (edges - first).clip(0, len(some.score))
            filled = np.flatnonzero(within[1:] > within[:-1])
            starts = within[filled]
            whole = np.ones(len(some.score)) if some.count is None else some.count
            times = doubled(some.seed) if some.count is None else 2 * half_binomial(some.count, some.seed)
            if some.weight is None:
                sums[filled, 0] += np.add.reduceat(whole, starts)
                sums[filled, 1:] += run_sums(times, starts)
            else:
                sums[filled, 0] += np.add.reduceat(whole * some.weight, starts)
                sums[filled, 1:] += np.add.reduceat(times * some.weight[:, None], starts)
        return sums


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
        rows, count, seeds = _merged(rows)
        return rows._replace(times=2 * half_binomial(count, seeds))

    def draws(self, column: ClassScores, rows: Rows) -> Draws:
        if self.population.counts is None:
            count, seeds = None, self.bits[rows.sample]
        else:
            rows, count, seeds = _merged(rows)
        return Draws(rows.score, seeds, count, column.weights(rows) if column.weighted else None)

    def negative_total(self, column: ClassScores) -> Floats:
        """The weight of the negatives, as `Draws.total` gives it."""
        if self.population.counts is not None:
            rows = column.everything()
            return self.draws(column, rows.take(np.flatnonzero(~rows.truth))).total()
        others = np.concatenate([column.positives, column.hidden])
        return np.maximum(self._whole_total - self._total(others), 0) * column.scale[0]

    def counts(self, column: ClassScores, truth: bool) -> Ints:
        if self.population.counts is not None:
            rows = column.positive_rows() if truth else column.everything()
            return self._drawn_by_fold(rows.take(np.flatnonzero(rows.truth == truth)))
        positives = self._by_fold(column.positives)
        return positives if truth else self._rows_by_fold - positives - self._by_fold(column.hidden)

    def group_sums(self, column: ClassScores, group: Ints, values: Floats) -> Floats:
        sample, folds = self.population.members[group], self.population.folds
        sums = np.zeros((folds, 8, 256))
        # A byte of bits at a time: the total for each of its values, and then for each of its bits.
        cell = self.population.fold[sample].astype(np.intp) * 256
        for place, byte in enumerate(self.bits[sample].astype("<u8", copy=False).view(np.uint8).reshape(-1, 8).T):
            sums[:, place] = np.bincount(cell + byte, values, folds * 256).reshape(folds, 256)
        kept = doubled(np.arange(256, dtype=np.uint64))[:, :8].astype(float)
        by_bit: Floats = np.einsum("fpv,vb->pbf", sums, kept).reshape(REPLICATES, folds)
        return by_bit

    def group_times(self, column: ClassScores, weighting: int) -> Ints:
        if self.population.counts is None:
            return 2 * (self.bits[self.population.members] >> np.uint64(weighting) & np.uint64(1)).astype(np.uint8)
        rows, count, seeds = _merged(column.everything())
        times = np.zeros(len(self.bits), np.int64)
        for start in range(0, len(count), BLOCK):
            block = slice(start, start + BLOCK)
            times[rows.sample[block]] = 2 * half_binomial(count[block], seeds[block])[:, weighting]
        return times

    @cached_property
    def _whole_total(self) -> Floats:
        return self._total(slice(None))

    def _total(self, sample: Ints | slice) -> Floats:
        bits, weights = self.bits[sample], self.population.sample_weights[sample]
        return Draws(weights, bits, None, None if self.population.weights is None else weights).total()

    @cached_property
    def _rows_by_fold(self) -> Ints:
        return self._by_fold(np.arange(len(self.bits)))

    def _by_fold(self, sample: Ints) -> Ints:
        totals = np.zeros((REPLICATES, self.population.folds), np.int64)
        for start in range(0, len(sample), BLOCK):
            block = sample[start : start + BLOCK]
            totals += sum_by(self.population.fold[block], self.population.folds, doubled(self.bits[block]))
        return totals

    def _drawn_by_fold(self, rows: Rows) -> Ints:
        rows, count, seeds = _merged(rows)
        totals = np.zeros((REPLICATES, self.population.folds), np.int64)
        for start in range(0, len(count), BLOCK):
            block = slice(start, start + BLOCK)
            totals += sum_by(rows.fold[block], self.population.folds, 2 * half_binomial(count[block], seeds[block]))
        return totals


def doubled(bits: Hashes) -> Ints:
    """Twice each of the 64 bits, shaped (rows, replicates)."""
    times = np.unpackbits(bits.astype("<u8", copy=False).view(np.uint8), bitorder="little")
    times += times
    return times.reshape(-1, REPLICATES)


def _merged(rows: Rows) -> tuple[Rows, Ints, Hashes]:
    """Counted rows have no key, so their values seed them. Equal rows would draw alike and overstate the noise."""
    seeds, first, merged = np.unique(identities(rows, rows.fold), return_index=True, return_inverse=True)
    return rows.take(first), sum_by(merged, len(seeds), rows.times)[0], seeds


def half_binomial(count: Ints, seeds: Hashes) -> Ints:
    """64 draws of Binomial(count, 1/2) for each row: exact up to a count of 64, and near-normal beyond."""
    seeds = replicate_bits(splitmix64(seeds) ^ count.astype(np.uint64))
    states: Hashes = np.add.outer(seeds, np.arange(REPLICATES, dtype=np.uint64))
    coins = splitmix64(states.ravel()).reshape(-1, REPLICATES)
    heads = _ones(coins >> (64 - np.clip(count, 1, 64)).astype(np.uint64)[:, None]) * (count > 0)[:, None]
    many = np.flatnonzero(count > 64)
    # 64 coins and a uniform dither, scaled to the binomial's spread, in arithmetic that every machine rounds alike.
    dither = (splitmix64(coins[many].ravel()) >> np.uint64(11)).reshape(-1, REPLICATES) / 2.0**53 - 0.5
    size = count[many, None]
    drawn = size / 2 + (heads[many] - 32 + dither) * np.sqrt(size / 4 / (16 + 1 / 12))
    heads[many] = np.clip(np.rint(drawn), 0, size)
    return heads


def _ones(words: Hashes) -> Ints:
    per_byte = np.array([byte.bit_count() for byte in range(256)], np.uint8)
    ones: Ints = per_byte[words.view(np.uint8)].reshape(*words.shape, 8).sum(axis=-1, dtype=np.int64)
    return ones
