"""Narrowing to the top of a column: a qualifying threshold fires on at most positives / target rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints, Pieces, gather, grouped, in_threads, split
from pytest_shipgate.stats.goals import PRECISION, Goal

WHOLE_BELOW = 2000  # rows so few that guessing a cut saves nothing
BLOCK_CELLS = 1 << 19


class Head(NamedTuple):
    """Every entry of a column with a score over `cut`."""

    cut: float
    entry: Ints
    score: Floats


def head_for(goal: Goal, positives: int, rows: int) -> int:
    """About how many of a class's top rows a calibration reads. A wrong guess costs only time."""
    if goal.rate == PRECISION:
        # The bound asks for about 1.5 standard errors more than the level, which few positives soon cannot give.
        margin = 1.5 * math.sqrt(1 - goal.t)
        return int((math.sqrt(4 * positives + margin**2) - margin) ** 2 / 4 / goal.t) + 2
    return int(1.2 * positives if goal.rate.highest_wins else positives + (1 - goal.t) * rows) + 2


def with_room(wanted: int) -> int:
    """Enough rows past a head that the answer seldom needs more."""
    return int(1.2 * wanted) + 30


def most_fired(positives: int, precision: float) -> int:
    """More rows than this cannot have that precision."""
    return int(positives / precision) + 2


class CutGuesser:
    """For each column, a score that probably has so many rows over it. A wrong guess costs only time."""

    def __init__(self, pieces: Sequence[Floats]) -> None:
        """Each piece is a stretch of one column, or of a matrix of them."""
        self._size = sum(map(len, pieces))
        self._sample: Floats | None = None
        if self._size >= WHOLE_BELOW:
            picks = picks_among(self._size)
            self._sample = gather(pieces, picks).reshape(len(picks), -1).T.copy()
            self._sample.sort(axis=1)
            self._lowest = np.finfo(self._sample.dtype).min

    def cut(self, wanted: int, column: int = 0) -> float:
        if self._sample is None:
            return -math.inf
        sample = self._sample[column]
        expected = min(wanted, self._size) * (len(sample) / self._size)
        rank = int(expected + 3 * math.sqrt(expected) + 3)
        if rank >= len(sample):
            return -math.inf
        score = sample[-rank]
        # A tie at the cut comes along unless it is huge, as the zeros of a sparse scorer are.
        if 4 * rank < len(sample) and sample[-4 * rank - 1] == score:
            return float(score)
        return float(np.nextafter(score, self._lowest)) if score > self._lowest else -math.inf


@lru_cache(maxsize=16)
def picks_among(size: int) -> Ints:
    """The entries of a sample."""
    # Golden-ratio steps do not fall in with a file that cycles through its classes.
    return np.sort((np.arange(max(1, min(4096, size // 24))) * 0.6180339887498949 % 1 * size).astype(np.intp))


def exceeds(score: Floats, cut: float) -> Bools:
    # The array makes the comparison exact: a bare float would be rounded to a float32 column's type.
    return score > (cut if score.dtype == np.float64 else np.array([cut]))


def head_over(pieces: Sequence[Floats], cut: float) -> Head:
    entries, scores, start = [], [], 0
    for piece in pieces:
        entry = exceeds(piece, cut).nonzero()[0]
        if len(pieces) == 1:
            return Head(cut, entry, piece[entry])
        scores.append(piece[entry])
        entries.append(entry + start)
        start += len(piece)
    return Head(cut, np.concatenate(entries), np.concatenate(scores))


def cut_under(score: Floats, wanted: int) -> float:
    """A cut with so many rows over it, and their ties. It reads every score, so it suits a short column."""
    if len(score) < 2 * wanted:
        return -math.inf
    return math.nextafter(np.partition(score, -wanted)[-wanted], -math.inf)


def first_heads(columns: Sequence[Pieces] | Floats, wanted: Ints) -> Sequence[Head | None]:
    """The heads of a row-major matrix in one pass, since its columns are slow to read one by one."""
    if not isinstance(columns, np.ndarray) or len(columns) < 2 or not columns.T.flags.c_contiguous:
        return [None] * len(columns)
    matrix = columns.T
    size, width = matrix.shape
    # Heads that are most of the matrix would only copy it.
    if size < WHOLE_BELOW or np.minimum(wanted, size).sum() > matrix.size // 3:
        return [None] * width
    guesser = CutGuesser([matrix])
    cuts = np.array([guesser.cut(rows, column) for column, rows in enumerate(wanted.tolist())], matrix.dtype)
    step = max(1, BLOCK_CELLS // width)
    tiled = np.tile(cuts, min(step, size))

    # NumPy finds true values twice as fast once over a tenth are true, so a few more are added and then dropped.
    padding = len(tiled) // 11 if 0.03 < wanted.sum() / matrix.size < 0.1 else 0

    def search(start: int) -> tuple[Ints, Ints, Floats]:
        block = matrix[start : start + step].ravel()
        over = np.ones(len(block) + padding, bool)
        np.greater(block, tiled[: len(block)], out=over[: len(block)])
        found = over.nonzero()[0][: -padding or None]
        row = found // width
        return row + start, found - row * width, block[found]

    def by_column(starts: range) -> tuple[list[Ints], list[Floats]]:
        row, column, score = (np.concatenate(part) for part in zip(*map(search, starts), strict=True))
        order, edges = grouped(column, width)
        return split(row[order], edges), split(score[order], edges)

    starts = range(0, size, step)
    # A share's finds should fit the cache, and be many for each column.
    share = max(2, width // 16)
    parts = in_threads(by_column, [starts[i : i + share] for i in range(0, len(starts), share)])

    def join(i: int) -> Head:
        entry = np.concatenate([entries[i] for entries, _ in parts])
        return Head(float(cuts[i]), entry, np.concatenate([scores[i] for _, scores in parts]))

    return in_threads(join, range(width), worthwhile=size > 200_000)
