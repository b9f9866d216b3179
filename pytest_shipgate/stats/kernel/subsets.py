"""The scan of a walk for several subsets of its rows at once, from the far end back and a few blocks at a time."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.effective import Sums
from pytest_shipgate.stats.kernel.heaviest import HeaviestRow
from pytest_shipgate.stats.kernel.walk import AHEAD, Walk

BLOCK = 32
ROUND_CELLS = 1 << 16


class TooShortError(Exception):
    """The answer depends on rows past the end of the walk."""


class Lookahead:
    """Which of a walk's errors count toward the heaviest plausible one, in each subset."""

    def __init__(self, walk: Walk, times: Ints) -> None:
        errors, subsets = walk.errors, len(times)
        self._complete, self._size = walk.complete, len(errors.place)
        times = times[:, errors.place]
        self.kept: Bools = times > 0
        # The groups that err once so many errors are passed, with the rest of their tie.
        self._groups = np.zeros((subsets, self._size + 1), np.int64)
        self._groups[:, 1:] = (times * errors.first).cumsum(axis=1, dtype=np.int64)[:, errors.level_end]
        self.few: Bools = self._groups[:, -1] < AHEAD
        fifth = (self._groups[:, 1:] < AHEAD).sum(axis=1)
        self._least = np.append(errors.level_end + 1, self._size)[fifth]
        # Set apart, the subsets' counts make one ascending array to search.
        self._groups += np.arange(subsets)[:, None] * (int(self._groups[:, -1].max()) + AHEAD + 1)

    def reach(self, subset: Ints, passed: Ints) -> Ints:
        """How many errors count at a threshold that has `passed` of them."""
        groups, start = self._groups.ravel(), subset * (self._size + 1)
        reach = groups.searchsorted(groups[start + passed] + AHEAD, side="right") - start - 1
        counted: Ints = np.maximum(reach, self._least[subset])
        if not self._complete and (counted == self._size).any():
            raise TooShortError
        return counted


class Subsets:
    """Each subset is a weighting with one fold, or none, left out. What does not depend on the level is kept."""

    def __init__(self, walk: Walk, ascending: bool, times: Ints, left_out: Ints, start: Floats) -> None:
        """`times` is (subsets, rows), and `start` (subsets, the five `Sums`) before any row is passed."""
        self.walk, self.times, self._left_out = walk, times, left_out
        self._lookahead = Lookahead(walk, times)
        size, score = len(walk.weight), walk.rows.score
        blocks = size // BLOCK + 1

        def in_blocks(values: NDArray[Any]) -> NDArray[Any]:
            """Place p is the state in which p rows are passed, so the first holds no row."""
            padded = np.zeros((len(values), blocks * BLOCK), values.dtype)
            padded[:, 1 : size + 1] = values
            return padded.reshape(len(values), blocks, BLOCK)

        self._steps, self._times = in_blocks(walk.steps), in_blocks(times)
        self._passed = (
            in_blocks(np.equal(walk.rows.truth, ascending).view(np.uint8)[None])
            .cumsum(dtype=np.intp)
            .reshape(-1, BLOCK)
        )
        # A recall threshold is the score of the next row, and any other that of the last.
        threshold, changes = np.full(blocks * BLOCK, np.nan), np.ones(size, bool)
        if ascending:
            changes[1:] = score[1:] != score[:-1]
            threshold[:size] = np.where(changes, score, np.nan)
            self._own = np.zeros((len(times), blocks, BLOCK), bool)  # whether the subset has a positive there
            if len(starts := np.flatnonzero(changes)):
                self._own.reshape(len(times), -1)[:, starts] = np.maximum.reduceat(times, starts, axis=1)
        else:
            self._own = np.broadcast_to(True, (len(times), blocks, BLOCK))
            changes[:-1] = score[1:] != score[:-1]
            threshold[1 : size + 1] = np.where(changes, score, np.nan)
        self._threshold = threshold.reshape(blocks, BLOCK)
        self._lowest, self._highest = np.fmin.reduce(self._threshold, axis=1), np.fmax.reduce(self._threshold, axis=1)
        totals = np.empty((blocks + 1, len(times), 5))
        totals[0] = start
        step = max(1, ROUND_CELLS // (len(times) * BLOCK))
        for first in range(0, blocks, step):
            some = slice(first, first + step)
            own = self._times[:, some].astype(float).transpose(1, 0, 2)
            np.matmul(own, self._steps[:, some].transpose(1, 2, 0), out=totals[1:][some])
        self.totals: Floats = totals.cumsum(axis=0, out=totals).transpose(2, 1, 0)  # (sums, subsets, blocks + 1)

    def furthest(self, rule: Rule, heaviest_row: HeaviestRow, floor: float, ceiling: Floats) -> Floats:
        """For each subset, the last threshold of the walk that qualifies, from `ceiling` down to `floor`; else NaN."""
        t, (right, wrong) = rule.goal.t, self.totals[:2]
        hopeful = (1 - t) * np.maximum(right[:, :-1], right[:, 1:]) > t * wrong[:, :-1]
        hopeful &= (self._lowest <= ceiling[:, None]) & (self._highest > floor)
        found = np.full(len(ceiling), np.nan)
        subsets, blocks = hopeful.nonzero()
        if not len(subsets):
            return found
        harm = np.zeros((len(ceiling), len(self.walk.errors.place) + 1))
        np.multiply(self._lookahead.kept, self.walk.errors.harm(t), out=harm[:, 1:])
        np.maximum.accumulate(harm, axis=1, out=harm)
        from_end = subsets.searchsorted(subsets, side="right") - np.arange(len(subsets))
        depth, width = 0, 2
        while len(subsets):
            depth, width = depth + width, min(2 * width, max(2, ROUND_CELLS // (BLOCK * len(ceiling))))
            now = from_end <= depth
            subset, threshold, sums, passed = self._states(subsets[now], blocks[now], t, floor, ceiling)
            heaviest = harm[subset, self._lookahead.reach(subset, passed)]
            heaviest = np.maximum(heaviest, heaviest_row.at(self.walk, self._left_out[subset], threshold))
            heaviest = np.maximum(heaviest, sums.typical * self._lookahead.few[subset])
            cleared = rule.clears(*sums.effective(t, heaviest))
            furthest = np.fmax if rule.goal.rate.highest_wins else np.fmin
            furthest.at(found, subset[cleared], threshold[cleared])
            later = ~now & np.isnan(found)[subsets]
            subsets, blocks, from_end = subsets[later], blocks[later], from_end[later]
        return found

    def _states(
        self, subsets: Ints, blocks: Ints, t: float, floor: float, ceiling: Floats
    ) -> tuple[Ints, Floats, Sums, Ints]:
        """The thresholds in these blocks that have a margin: subset, threshold, sums and the errors passed."""
        sums = self._steps[:, blocks] * self._times[subsets, blocks]
        sums[..., 0] += self.totals[:, subsets, blocks]
        np.cumsum(sums, axis=2, out=sums)
        threshold = self._threshold[blocks]
        usable = (threshold > floor) & (threshold <= ceiling[subsets, None]) & self._own[subsets, blocks]
        cell = np.flatnonzero(usable & (Sums(*sums).margin(t) > 1e-13 * sums[0]))
        sums = sums.reshape(5, -1).take(cell, axis=1)
        return subsets[cell // BLOCK], threshold.ravel()[cell], Sums(*sums), self._passed[blocks].ravel()[cell]
