"""How often each of the 64 half samples has a row, and totals over many rows.

Stored baselines depend on how rows are drawn. That may never change.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Hashes, Ints
from pytest_shipgate.stats.frozen.hashing import replicate_bits, splitmix64

REPLICATES = 64
BLOCK = 1 << 12  # rows whose 64 draws are spelled out at a time. Twice as many must fit in 16 bits.
_SHIFTS, _NIBBLES = (np.array(shifts, np.uint64)[:, None, None] for shifts in ((0, 1, 2, 3), (0, 4)))
_FEW = 300  # rows that cost less to spell out than to count by their bytes


def doubled(bits: Hashes) -> Ints:
    """Twice each of the 64 bits, shaped (rows, replicates)."""
    times = np.unpackbits(bits.astype("<u8", copy=False).view(np.uint8), bitorder="little")
    times += times
    return times.reshape(-1, REPLICATES)


_BITS_OF_BYTE = doubled(np.arange(256, dtype=np.uint64))[:, :8].astype(float)


def doubled_sums(bits: Hashes, values: Floats | None, cell: Ints | None = None, cells: int = 1) -> Floats:
    """The totals of `doubled(bits)` times the values, shaped (replicates, cells)."""
    sums = np.zeros((8, cells * 256))
    # A byte at a time: the total for each of its values, and from those the total for each of its bits.
    for start in range(0, len(bits), 16 * BLOCK):
        some = slice(start, start + 16 * BLOCK)
        offset = None if cell is None else cell[some].astype(np.intp) * 256
        own = None if values is None else values[some]
        for place, byte in enumerate(bits[some].astype("<u8", copy=False).view(np.uint8).reshape(-1, 8).T):
            sums[place] += np.bincount(byte if offset is None else offset + byte, own, cells * 256)
    by_bit: Floats = (sums.reshape(8, cells, 256) @ _BITS_OF_BYTE).transpose(0, 2, 1).reshape(REPLICATES, cells)
    return by_bit


def _set_bits(bits: Hashes) -> Ints:
    """How many of the words have each of the 64 bits. Fields of a word are added side by side, and then widened."""
    ones = np.zeros((8, 8), np.int64)  # by byte, and by bit of the byte
    for start in range(0, len(bits), 255 * 128):
        block = bits[start : start + 255 * 128]
        block = np.concatenate([block, np.zeros(-len(block) % 255, np.uint64)]).reshape(15, -1)
        fours = (block >> _SHIFTS & np.uint64(0x1111111111111111)).sum(axis=1)  # 15 words fit in four bits
        eights = (fours >> _NIBBLES & np.uint64(0x0F0F0F0F0F0F0F0F)).reshape(8, 17, -1).sum(axis=1)  # and 255 in eight
        ones += eights.astype("<u8", copy=False).view(np.uint8).reshape(8, -1, 8).sum(axis=1, dtype=np.int64).T
    return ones.ravel()


class Draws(NamedTuple):
    """Rows of one label. Their totals come as 65 figures: in the whole sample, and then in each half."""

    score: Floats
    seed: Hashes  # the replicate bits, or for counted rows a hash of their values
    counts: Ints | None
    weight: Floats | None

    def take(self, index: Ints | slice) -> Draws:
        counts = None if self.counts is None else self.counts[index]
        return Draws(self.score[index], self.seed[index], counts, None if self.weight is None else self.weight[index])

    def ranked(self, floor: float) -> Draws:
        """Those over a floor, highest first."""
        return self.take(self.score.argsort()[::-1][: np.count_nonzero(self.score > floor)])

    def reach(self, thresholds: Floats) -> Ints:
        """How many of these ranked rows each of some descending thresholds fires."""
        return len(self.score) - self.score[::-1].searchsorted(thresholds[::-1])[::-1]

    def total(self) -> Floats:
        total = np.zeros(REPLICATES + 1)
        if self.counts is None and len(self.seed) > _FEW:
            total[0] = len(self.seed) if self.weight is None else self.weight.sum()
            total[1:] = 2 * _set_bits(self.seed) if self.weight is None else doubled_sums(self.seed, self.weight)[:, 0]
            return total
        for start in range(0, len(self.seed), BLOCK):
            whole, halves = self.take(slice(start, start + BLOCK))._spelled_out()
            total[0] += whole.sum()
            total[1:] += halves.sum(axis=0)
        return total

    def running(self, ends: Ints, start: int, before: Floats) -> Floats:
        """`before`, plus the total of the rows from `start` up to each of some ascending ends."""
        totals, done = np.empty((len(ends), REPLICATES + 1)), 0
        while done < len(ends):
            if ends[done] == start or ends[done] > start + BLOCK:
                if ends[done] > start:
                    before, start = before + self.take(slice(start, ends[done])).total(), int(ends[done])
                stop = int(ends.searchsorted(start, side="right"))
                totals[done:stop] = before
            else:
                stop = int(ends.searchsorted(start + BLOCK, side="right"))
                whole, halves = self.take(slice(start, ends[stop - 1]))._spelled_out()
                last = ends[done:stop] - (start + 1)
                totals[done:stop, 0], totals[done:stop, 1:] = whole.cumsum()[last], _running(halves, last)
                totals[done:stop] += before
                before, start = totals[stop - 1], int(ends[stop - 1])
            done = stop
        return totals

    def _spelled_out(self) -> tuple[Floats | Ints, Floats | Ints]:
        whole = np.ones(len(self.seed), np.int64) if self.counts is None else self.counts
        halves = doubled(self.seed) if self.counts is None else 2 * half_binomial(self.counts, self.seed)
        return (whole, halves) if self.weight is None else (whole * self.weight, halves * self.weight[:, None])


def _running(values: Floats | Ints, last: Ints) -> Floats | Ints:
    """The totals down to some rows."""
    if values.dtype != np.uint8:
        return values.cumsum(axis=0).take(last, axis=0)
    words = values.astype(np.uint16).view(np.uint64)  # four small totals add up side by side in one word
    return np.cumsum(words, axis=0, out=words).take(last, axis=0).view(np.uint16)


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
