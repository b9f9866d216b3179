"""Narrowing by score bins: only the bins that can hold an operating point need sorting."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.kernel.rows import Rows, tally
from pytest_shipgate.stats.kernel.scan import candidates, last_true, training

SORT_BELOW = 1500  # rows that cost less to sort than to bin
BIN_CELLS = 12_000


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
    position = highest - rows.score
    position *= (bins - 1) / width
    level = position.astype(np.int16)
    level += 1
    return Bins(rows, level, tally(rows, level, bins, above))


def band(bins: Bins, rule: Rule) -> tuple[Rows, Ints]:
    """The rows still in question, and the counts above them."""
    table = bins.table
    tp, fired = training(table, table.sum(axis=2, keepdims=True))
    eligible = candidates(tp, fired, rule)
    sure = eligible & rule.clears(tp, fired)[..., 1:]
    # At best a bin's positives all come before its negatives.
    maybe = eligible & rule.clears(tp[..., 1:], tp[..., 1:] + (fired - tp)[..., :-1])
    last_maybe, last_sure = last_true(maybe), last_true(sure)
    if not last_maybe.any():
        return bins.rows.take(slice(0)), table[..., 0]
    first = int(np.where(last_sure > 0, last_sure, maybe.argmax(axis=-1) + 1)[last_maybe > 0].min())
    inside = (bins.level >= first) & (bins.level <= int(last_maybe.max()))
    return bins.rows.take(np.flatnonzero(inside)), table[..., first - 1]
