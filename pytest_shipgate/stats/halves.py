"""The 64 fixed half samples of a layer, which measure how much of a figure is noise.

A half sample holds about half of the rows, each twice, so it varies about as a new sample of the full size would.
Stored baselines depend on how they are drawn. That may never change.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Hashes, Ints, remainder, sum_by
from pytest_shipgate.stats.curve import Rows
from pytest_shipgate.stats.hashing import identities, replicate_bits, splitmix64
from pytest_shipgate.stats.scores import ClassScores, Population

REPLICATES = 64
BLOCK = 1 << 12  # rows whose 64 draws are held at a time
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf((half + 0.5) / REPLICATES) for half in range(REPLICATES)])


class Draws(NamedTuple):
    """Rows with their draws. Their totals come as 65 figures: on all rows, and then in each half sample."""

    score: Floats
    seed: Hashes  # a bit for each half sample, or for counted rows a hash of their values
    counts: Ints | None
    weight: Floats | None

    def take(self, index: Ints | Bools | slice) -> Draws:
        counts = None if self.counts is None else self.counts[index]
        return Draws(self.score[index], self.seed[index], counts, None if self.weight is None else self.weight[index])

    def ranked(self, floor: float) -> Draws:
        """Return those over a floor, highest first."""
        return self.take(self.score.argsort()[::-1][: np.count_nonzero(self.score > floor)])

    def fired(self, thresholds: Floats) -> Ints:
        """Count the ranked rows that each of some descending thresholds fires on."""
        return len(self.score) - self.score[::-1].searchsorted(thresholds[::-1])[::-1]

    def times(self) -> Ints:
        """Return how often each half sample has each row, shaped (rows, 64)."""
        return 2 * (_unpacked(self.seed) if self.counts is None else half_binomial(self.counts, self.seed))

    def total(self) -> Floats:
        """Total the weight of the rows."""
        if self.counts is not None or len(self.seed) < 300:
            total: Floats = self.running(np.array([len(self.seed)]), 0, np.zeros(REPLICATES + 1))[0]
            return total
        whole = len(self.seed) if self.weight is None else self.weight.sum()
        return np.append(whole, half_totals(self.seed, self.weight)[:, 0])

    def running(self, ends: Ints, start: int, before: Floats) -> Floats:
        """Add to `before` the weight of the rows from `start` up to each of some ascending ends."""
        totals = np.tile(before, (len(ends), 1))
        for first in range(start, int(ends[-1]), BLOCK):
            block = self.take(slice(first, min(first + BLOCK, ends[-1])))
            inside = slice(*ends.searchsorted([first, first + BLOCK], side="right"))
            stops = np.unique(np.append(ends[inside] - first, len(block.seed)))
            running = before + block._sums(np.append(0, stops[:-1])).cumsum(axis=0)
            totals[inside], before = running[stops.searchsorted(ends[inside] - first)], running[-1]
        return totals

    def _sums(self, starts: Ints) -> Floats:
        """Total the weight of one block's rows, from each start to the next."""
        once = np.ones(len(self.seed), np.int64) if self.counts is None else self.counts
        weight = 1 if self.weight is None else self.weight
        sums = np.empty((len(starts), REPLICATES + 1))
        sums[:, 0] = np.add.reduceat(once * weight, starts, dtype=float)
        if self.weight is not None:
            sums[:, 1:] = np.add.reduceat(self.times() * self.weight[:, None], starts)
        else:  # a block of single rows has a small total, and narrow integers add faster
            sums[:, 1:] = np.add.reduceat(self.times(), starts, dtype=np.int16 if self.counts is None else np.int64)
        return sums


class Halves:
    """A layer's half samples. Make it once, since its classes share the work."""

    def __init__(self, population: Population, bits: Hashes) -> None:
        """`bits` holds each sample's `replicate_bits`. The samples of a group have the same."""
        self.population, self.bits = population, bits

    @cached_property
    def of_whole_groups(self) -> Halves:
        """The half samples that the search takes, which no group may straddle.

        They differ only where the groups are periods. Those shift when rows are added, so a baseline cannot use them.
        """
        population = self.population
        if population.time is None or population.groups is None:
            return self
        return Halves(population, replicate_bits(np.arange(population.group_count, dtype=np.uint64))[population.groups])

    def draws(self, rows: Rows) -> Draws:
        """Return some rows with their draws. They must hold whole ties of each label that they have."""
        if rows.count is None:
            return Draws(rows.score, self.bits[rows.sample], None, rows.weight)
        # Counted rows have no key, so their values seed them. Equal rows would draw alike and overstate the noise,
        # so the first of them takes the counts of all.
        seeds = identities(rows, rows.fold)
        _, first, merged = np.unique(seeds, return_index=True, return_inverse=True)
        return Draws(rows.score, seeds, sum_by(first[merged], len(rows), rows.count), rows.weight)

    def negative_total(self, scores: ClassScores, positive_total: Floats) -> Floats:
        """Total the weight of a class's negatives, given that of its positives as `Draws.total` has it."""
        if self.population.counts is not None:
            rows = scores.everything()
            return self.draws(rows[~rows.truth]).total()
        whole = self._whole_total if scores.known is None else self._total(scores.known)
        return remainder(whole, positive_total / scores.scale[1]) * scores.scale[0]

    @cached_property
    def _whole_total(self) -> Floats:
        return self._total(slice(None))

    def _total(self, sample: Ints | slice) -> Floats:
        bits, weights = self.bits[sample], self.population.sample_weights[sample]
        return Draws(weights, bits, None, None if self.population.weights is None else weights).total()

    @cached_property
    def rows_by_fold(self) -> Floats:
        return self.by_fold(slice(None))

    def by_fold(self, sample: Ints | slice, values: Floats | None = None) -> Floats:
        """Count some samples, or total a value for each, shaped (64, folds)."""
        return half_totals(self.bits[sample], values, self.population.fold[sample], self.population.folds)


class AllRows:
    """The one sample that has each of a class's rows as often as the file does.

    The search runs on several samples side by side. Its arrays have an axis for them, of length `size`.
    """

    size = 1

    def __init__(self, scores: ClassScores) -> None:
        self.scores = scores

    def of(self, scores: ClassScores) -> AllRows:
        """Return the same samples of some of the class's rows."""
        return AllRows(scores)

    def z_scores(self, z: float) -> Floats:
        """Return what a test statistic of all rows, whose standard error is 1, is taken to be in each sample."""
        return np.array([z])

    def times(self, rows: Rows) -> Ints | None:
        """Return how often each sample has each row, shaped (samples, rows). None is once."""
        return None if rows.count is None else rows.count[None]

    def group_times(self, sample: int) -> Ints | None:
        """Return how often one sample has each group. None is once."""
        return self.scores.own.counts

    def label_rows(self, truth: bool) -> Floats | Ints:
        """Count the rows of one label, shaped (samples, folds)."""
        positives = self.scores.positives_by_fold
        return (positives if truth else self.scores.own.rows_by_fold - positives)[None]

    def label_sums(self, truth: bool, power: int = 1) -> Floats:
        """Total a power of each group's weight of one label, shaped (samples, folds)."""
        own = self.scores.own
        if own.weights is None and not own.grouped:
            return np.asarray(self.label_rows(truth) * self.scores.scale[truth] ** power, float)
        return self._group_sums(truth, power)

    def _group_sums(self, truth: bool, power: int) -> Floats:
        own = self.scores.own
        sums = np.bincount(own.fold[own.members], self.scores.label_weights(truth) ** power, own.folds)
        return sums.astype(float)[None]


class HalfSamples(AllRows):
    """A class's half samples, all 64 or some of them."""

    def __init__(self, scores: ClassScores, halves: Halves) -> None:
        self.scores, self._halves = scores, halves.of_whole_groups
        self.size, self._which = REPLICATES, slice(0, REPLICATES)
        self._totals: dict[tuple[bool, int], Floats] = {}  # of all 64, by label and power; power 0 counts rows

    def of(self, scores: ClassScores) -> HalfSamples:
        other = copy.copy(self)
        other.scores, other._totals = scores, {}
        return other

    def z_scores(self, z: float) -> Floats:
        scattered: Floats = z + _NORMAL_QUANTILES[self._which]
        return scattered

    def in_parts(self, size: int) -> Iterator[HalfSamples]:
        """Yield them so many at a time, which bounds the memory that a large class takes."""
        for start in range(0, REPLICATES, size):
            part = copy.copy(self)
            part.size, part._which = min(size, REPLICATES - start), slice(start, start + size)
            yield part

    def times(self, rows: Rows) -> Ints:
        draws = self._halves.draws(rows)
        blocks = [draws.take(slice(start, start + BLOCK)) for start in range(0, max(len(rows), 1), BLOCK)]
        return np.concatenate([block.times()[:, self._which].T.copy() for block in blocks], axis=1)

    def group_times(self, sample: int) -> Ints:
        half = self._which.start + sample
        if self.scores.population.counts is None:
            return 2 * (self._halves.bits[self._members()] >> np.uint64(half) & np.uint64(1)).astype(np.uint8)
        one = copy.copy(self)
        one._which = slice(half, half + 1)
        times: Ints = one.times(self.scores.everything())[0]
        return times

    def label_rows(self, truth: bool) -> Floats:
        if (truth, 0) not in self._totals:
            self._totals[truth, 0] = self._count_label(truth)
        return self._totals[truth, 0][self._which]

    def _count_label(self, truth: bool) -> Floats:
        scores, halves = self.scores, self._halves
        if scores.population.counts is not None:
            rows = scores.everything()
            rows = rows[rows.truth == truth]
            return np.transpose([halves.draws(rows[rows.fold == fold]).total()[1:] for fold in range(scores.own.folds)])
        positives = halves.by_fold(scores.positives)
        if truth:
            return positives
        return (halves.rows_by_fold if scores.known is None else halves.by_fold(scores.known)) - positives

    def _group_sums(self, truth: bool, power: int) -> Floats:
        if (truth, power) not in self._totals:
            weights = self.scores.label_weights(truth)
            groups = np.flatnonzero(weights)
            self._totals[truth, power] = self._halves.by_fold(self._members()[groups], weights[groups] ** power)
        return self._totals[truth, power][self._which]

    def _members(self) -> Ints:
        """Return one sample of each of the class's groups."""
        members = self.scores.own.members
        return members if self.scores.known is None else self.scores.known[members]


def _unpacked(bits: Hashes) -> Ints:
    """Spell out each number's 64 bits, from the least significant."""
    return np.unpackbits(bits.astype("<u8", copy=False).view(np.uint8), bitorder="little").reshape(-1, REPLICATES)


_BITS_OF_BYTE = _unpacked(np.arange(256, dtype=np.uint64))[:, :8].astype(float)


def half_totals(bits: Hashes, values: Floats | None, kind: Ints | None = None, kinds: int = 1) -> Floats:
    """Total the values of each kind in each half sample, shaped (64, kinds). None counts rows.

    >>> half_totals(np.array([0b01, 0b11], np.uint64), np.array([1.0, 10.0]))[:3, 0].tolist()
    [22.0, 20.0, 0.0]
    """
    # A byte at a time: the total for each of its 256 values, and from those the total for each of its 8 bits.
    by_byte = np.zeros((8, kinds * 256))
    for start in range(0, len(bits), 16 * BLOCK):
        some = slice(start, start + 16 * BLOCK)
        offset = 0 if kind is None else kind[some].astype(np.intp) * 256
        own = None if values is None else values[some]
        for place, byte in enumerate(bits[some].astype("<u8", copy=False).view(np.uint8).reshape(-1, 8).T):
            by_byte[place] += np.bincount(offset + byte, own, kinds * 256)
    by_bit = by_byte.reshape(8, kinds, 256) @ _BITS_OF_BYTE
    totals: Floats = 2 * by_bit.transpose(0, 2, 1).reshape(REPLICATES, kinds)
    return totals


def half_binomial(count: Ints, seeds: Hashes) -> Ints:
    """Draw Binomial(count, 1/2) 64 times for each row: exactly up to a count of 64, and near-normally beyond."""
    seeds = replicate_bits(splitmix64(seeds) ^ count.astype(np.uint64))
    states: Hashes = np.add.outer(seeds, np.arange(REPLICATES, dtype=np.uint64))
    coins = splitmix64(states.ravel()).reshape(-1, REPLICATES)
    heads = _count_ones(coins >> (64 - np.clip(count, 1, 64)).astype(np.uint64)[:, None]) * (count > 0)[:, None]
    many = np.flatnonzero(count > 64)
    # 64 coins and a uniform dither, scaled to the binomial's spread, in arithmetic that every machine rounds alike.
    dither = (splitmix64(coins[many].ravel()) >> np.uint64(11)).reshape(-1, REPLICATES) / 2.0**53 - 0.5
    size = count[many, None]
    drawn = size / 2 + (heads[many] - 32 + dither) * np.sqrt(size / 4 / (16 + 1 / 12))
    heads[many] = np.clip(np.rint(drawn), 0, size)
    return heads


def _count_ones(words: Hashes) -> Ints:
    per_byte = _BITS_OF_BYTE.sum(axis=1).astype(np.uint8)
    ones: Ints = per_byte[words.view(np.uint8)].reshape(*words.shape, 8).sum(axis=-1, dtype=np.int64)
    return ones
