"""The 64 fixed half samples, which measure how much of a figure is noise.

Stored baselines depend on how they are drawn. That may never change.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Hashes, Ints, sum_by
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.frozen.hashing import replicate_bits, splitmix64
from pytest_shipgate.stats.kernel.rows import Rows, identities
from pytest_shipgate.stats.kernel.weightings import Weightings
from pytest_shipgate.stats.population import Population

REPLICATES = 64
BLOCK = 1 << 14  # rows whose 64 weights are spelled out at a time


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
