"""Held-out recall on 64 fixed half samples, which measures how much of a change in recall is noise.

Stored baselines depend on how the weights are drawn. That may never change.
"""

from __future__ import annotations

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Hashes, Ints, sum_by
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.frozen.hashing import replicate_bits, splitmix64
from pytest_shipgate.stats.kernel.calibration import Calibrator
from pytest_shipgate.stats.kernel.rows import Rows

REPLICATES = 64


def replicate_recalls(column: ClassScores, rule: Rule, bits: Hashes) -> Floats:
    """`bits` holds each sample's `replicate_bits`. A half sample without positives counts as recall 0."""
    population = column.population
    if population.counts is None:

        def reweigh(rows: Rows) -> Rows:
            return rows._replace(times=_halves(bits[rows.sample]))

        fold, weight = population.fold[column.positives], _halves(bits[column.positives])
        by_fold = sum_by(fold, population.folds, weight)
    else:
        reweigh = _halve_counts
        positives = reweigh(_positive_rows(column))
        by_fold = sum_by(positives.fold, population.folds, positives.weight)
    found = Calibrator(column, reweigh, by_fold).points(rule).own[:, 1].sum(axis=1)
    recalls: Floats = found / np.maximum(by_fold.sum(axis=1), 1)
    return recalls


def _halves(bits: Hashes) -> Ints:
    weight = np.unpackbits(bits.astype("<u8", copy=False).view(np.uint8), bitorder="little")
    weight += weight
    return weight.reshape(-1, REPLICATES)


def _positive_rows(column: ClassScores) -> Rows:
    """Every positive, the unscored ones at -inf."""
    sample, scored = column.positives, column.scored()
    score = np.full(len(sample), -np.inf)
    score[sample.searchsorted(scored.sample[scored.truth])] = scored.score[scored.truth]
    population = column.population
    return Rows(score, np.ones(len(sample), bool), population.fold[sample], population.weight(sample), sample)


def _halve_counts(rows: Rows) -> Rows:
    """Equal rows are merged first, since they would draw alike and overstate the noise."""
    score_bits: Hashes = (rows.score + 0.0).view(np.uint64)
    kind: Hashes = (2 * rows.fold.astype(np.int64) + rows.truth).astype(np.uint64)
    values = splitmix64(splitmix64(score_bits) ^ kind)
    values, first, merged = np.unique(values, return_index=True, return_inverse=True)
    count = sum_by(merged, len(values), rows.weight)[0]
    return rows.take(first)._replace(times=2 * half_binomial(count, values))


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
