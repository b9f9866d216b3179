"""The exact scan: the operating point with each fold left out, and with none, under every weighting."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.kernel.rows import Rows, sorted_tables


class Points(NamedTuple):
    """Indexed by weighting, and last by the fold left out. The final entry leaves out nothing."""

    threshold: Floats  # NaN where there is none
    own: Ints  # (weightings, fp or tp, folds + 1): the left-out fold's rows that fire
    every: Ints  # the same over all rows


class Criterion(NamedTuple):
    """A rule, as a test of the counts that fire. The limits are shaped (weightings, folds + 1, 1)."""

    rule: Rule
    fewest_tp: Ints | None = None
    most_fp: Ints | None = None

    def clears(self, tp: Ints, fired: Ints) -> Bools:
        if self.fewest_tp is not None:
            return tp >= self.fewest_tp
        if self.most_fp is not None:
            return fired - tp <= self.most_fp
        return self.rule.clears(tp, fired)


@lru_cache(maxsize=64)
def supports(min_support: int, folds: int) -> Ints:
    """The support that is asked with each fold left out, and with none."""
    return np.array([max(1, -(-min_support * (folds - 1) // folds))] * folds + [min_support])[:, None]


def training(table: Ints, total: Ints) -> tuple[Ints, Ints]:
    """Right and fired rows of the other folds, by subtraction."""
    rest = total - table
    return rest[:, 1], rest[:, 0] + rest[:, 1]


def candidates(tp: Ints, fired: Ints, rule: Rule) -> Bools:
    """Levels that hold a score which may be chosen, whatever its errors."""
    support = supports(rule.min_support, tp.shape[1] - 1)
    enough = fired >= support
    if rule.goal.rate.highest_wins:
        return enough[..., 1:] & (tp[..., 1:] > tp[..., :-1])
    if rule.trim:
        # A trimmed threshold is a positive's score, or the first to have the support. Trimming drops only
        # errors, so the lowest such score that qualifies is the trimmed form of the lowest that qualifies.
        return enough[..., 1:] & ((tp[..., 1:] > tp[..., :-1]) | ~enough[..., :-1])
    return enough[..., 1:] & (fired[..., 1:] > fired[..., :-1])


def last_true(mask: Bools) -> Ints:
    """The 1-based place of the last true value along the last axis, or 0."""
    place: Ints = (mask.shape[-1] - mask[..., ::-1].argmax(axis=-1)) * mask.any(axis=-1)
    return place


def first_true(mask: Bools) -> Ints:
    place: Ints = (mask.argmax(axis=-1) + 1) * mask.any(axis=-1)
    return place


def scan(rows: Rows, above: Ints, criterion: Criterion) -> tuple[Points, Ints]:
    """The winning scores among `rows`, and the counts with all of them fired."""
    weightings, _, sets = above.shape
    points = Points(np.full((weightings, sets), np.nan), np.zeros(above.shape, int), np.zeros(above.shape, int))
    for scores, table in sorted_tables(rows, above):
        total = table.sum(axis=2, keepdims=True)
        tp, fired = training(table, total)
        qualifies = candidates(tp, fired, criterion.rule) & criterion.clears(tp, fired)[..., 1:]
        if criterion.rule.goal.rate.highest_wins:
            level = first_true(qualifies) * np.isnan(points.threshold)
        else:
            level = last_true(qualifies)
        weighting, fold = level.nonzero()
        level = level[weighting, fold]
        points.threshold[weighting, fold] = scores[level - 1] + 0.0  # -0.0 ties with 0.0, in any row order
        points.own[weighting, :, fold] = table[weighting, :, fold, level]
        points.every[weighting, :, fold] = total[weighting, :, 0, level]
        above = table[..., -1]
    return points, above
