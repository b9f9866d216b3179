"""A class's rows, and the table of counts that every calibration works from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Hashes, Ints, sum_by
from pytest_shipgate.stats.frozen.hashing import splitmix64
from pytest_shipgate.stats.population import Population

# A table is cut into pieces of about this many cells, which bounds memory however many folds and weightings it has.
TABLE_CELLS = 1 << 17


class Rows(NamedTuple):
    score: Floats
    truth: Bools
    fold: Ints
    times: Ints | None  # how many independent rows each counts as, shaped (rows, weightings); None for 1
    sample: Ints  # the row's place in the layer

    def take(self, index: Ints | slice) -> Rows:
        times = None if self.times is None else self.times[index]
        return Rows(self.score[index], self.truth[index], self.fold[index], times, self.sample[index])


def joined(parts: Sequence[Rows]) -> Rows:
    score, truth, fold, times, sample = zip(*parts, strict=True)
    join = np.concatenate
    return Rows(join(score), join(truth), join(fold), None if times[0] is None else join(times), join(sample))


def highest(rows: Rows, count: int) -> Rows:
    """So many of the highest rows, and those that tie with them."""
    if len(rows.score) <= count:
        return rows
    return rows.take((rows.score >= np.partition(rows.score, -count)[-count]).nonzero()[0])


def identities(rows: Rows, group: Ints) -> Hashes:
    """Equal for rows with one group, score and label."""
    return splitmix64(
        splitmix64((rows.score + 0.0).view(np.uint64)) ^ (2 * group.astype(np.int64) + rows.truth).astype(np.uint64)
    )


def without_copies(rows: Rows, population: Population) -> Rows:
    """One of each set of rows with the same group, score and label. Only these count as support."""
    if not population.grouped:
        return rows
    return rows.take(np.unique(identities(rows, population.group_of(rows.sample)), return_index=True)[1])


def nothing_above(rows: Rows, folds: int) -> Ints:
    return np.zeros((1 if rows.times is None else rows.times.shape[1], 2, folds + 1), np.int64)


def tally(rows: Rows, level: Ints, levels: int, above: Ints) -> Ints:
    """Running counts from the top, shaped (weightings, negative or positive, folds + 1, levels + 1).

    Level 0 holds `above`, the rows over all of these; `level` counts from 1. The last fold is empty, so that
    leaving it out calibrates on all rows.
    """
    weightings, _, folds = above.shape
    cells = 2 * folds * (levels + 1)
    cell = np.multiply(rows.truth, folds, dtype=np.int16 if cells < 1 << 15 else np.intp)
    np.add(cell, rows.fold, out=cell, casting="unsafe")
    cell *= levels + 1
    cell += level
    table = sum_by(cell, cells, rows.times).reshape(weightings, 2, folds, levels + 1)
    table[..., 0] = above
    return table.cumsum(axis=-1, out=table)


def sorted_tables(rows: Rows, above: Ints) -> Iterator[tuple[Floats, Ints]]:
    """The distinct scores, highest first, with their tally, piece by piece."""
    if not len(rows.score):
        return
    rows = rows.take(rows.score.argsort()[::-1])
    first = np.empty(len(rows.score), bool)
    first[0] = True
    np.not_equal(rows.score[1:], rows.score[:-1], out=first[1:])
    level, scores = first.cumsum(), rows.score[first]
    step = max(16, TABLE_CELLS // above.size)
    if len(scores) <= step:
        yield scores, tally(rows, level, len(scores), above)
        return
    for start in range(0, len(scores), step):
        piece = slice(*level.searchsorted([start + 1, start + step + 1]))
        table = tally(rows.take(piece), level[piece] - start, len(scores[start : start + step]), above)
        yield scores[start : start + step], table
        above = table[..., -1]
