"""Narrowing by score bins: only the bins that can hold an operating point need sorting."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.stats.kernel.criterion import Criterion
from pytest_shipgate.stats.kernel.rows import Rows, tally
from pytest_shipgate.stats.kernel.scan import counted, first_true, last_true, supports

SORT_BELOW = 1500  # rows that cost less to sort than to bin
BIN_CELLS = 12_000
_BLOCK = 1 << 15  # rows that stay in the cache


class Bins(NamedTuple):
    rows: Rows
    level: Ints
    table: Ints


def binned(rows: Rows, above: Ints) -> Bins | None:
    """None where bins would not pay, or the scores cannot be spread over them."""
    if len(rows.score) < SORT_BELOW:
        return None
    bins = max(64, BIN_CELLS // above.size)
    highest = float(rows.score.max())
    width = highest - float(rows.score.min())
    if not 0 < width < math.inf or math.isinf(bins / width):
        return None
    # Each step is monotone under rounding, so bins keep the order of scores and never part a tie.
    level = np.empty(len(rows.score), np.int16)
    for start in range(0, len(level), _BLOCK):
        position = highest - rows.score[start : start + _BLOCK]
        position *= (bins - 1) / width
        level[start : start + _BLOCK] = position
    level += 1
    return Bins(rows, level, tally(rows, level, bins, above))


def band(bins: Bins, criterion: Criterion) -> tuple[Rows, Ints]:
    """The rows still in question, and the counts above them."""
    table, rule = bins.table, criterion.rule
    *_, tp, fired, eligible, _ = counted(np.empty(0), table, rule)
    # At best a bin's positives all come before its negatives.
    maybe = eligible & criterion.clears(tp[..., 1:], tp[..., 1:] + (fired - tp)[..., :-1])
    first, last = first_true(maybe), last_true(maybe)
    if not last.any():
        return bins.rows.take(slice(0)), table[..., 0]
    if rule.goal.rate.highest_wins:
        sure = first_true(maybe & (fired[..., :-1] >= supports(rule.min_support, tp.shape[1] - 1)))
        last = np.where(sure > 0, sure, last)
    else:
        sure = last_true(eligible & criterion.clears(tp, fired)[..., 1:])
        first = np.where(sure > 0, sure, first)
    start = int(first[last > 0].min())
    inside = (bins.level >= start) & (bins.level <= int(last.max()))
    return bins.rows.take(np.flatnonzero(inside)), table[..., start - 1]
