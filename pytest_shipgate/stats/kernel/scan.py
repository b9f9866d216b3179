"""The exact scan: the operating point with each fold left out, and with none, under every weighting."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.bounds import WILSON, Rule, wilson_of_counts, z_score
from pytest_shipgate.stats.kernel.criterion import Criterion
from pytest_shipgate.stats.kernel.points import Points
from pytest_shipgate.stats.kernel.rows import Rows, sorted_tables


class Counted(NamedTuple):
    """Running counts down some scores, with all that the scan needs and that does not depend on the goal's level."""

    scores: Floats  # shaped (1, levels) where the weightings share them
    table: Ints  # as `tally` gives it
    total: Ints  # over the folds
    tp: Ints  # of the other folds
    fired: Ints
    candidates: Bools
    best: Floats | None = None  # at each score, the highest precision of any candidate

    def with_best(self) -> Counted:
        """It pays where several levels of precision are tried under many weightings."""
        precision = self.tp[..., 1:] / np.maximum(self.fired[..., 1:], 1)
        return self._replace(best=(precision * self.candidates).max(axis=(0, 1)))

    def hopeful(self, t: float | Floats) -> slice:
        """The stretch of scores that may qualify."""
        if self.best is None:
            return slice(0, self.scores.shape[1])
        over = (self.best >= t * (1 - 1e-9)).nonzero()[0]
        return slice(over[0], over[-1] + 1) if len(over) else slice(0, 1)


@lru_cache(maxsize=64)
def supports(min_support: int, folds: int) -> Ints:
    """The support that is asked with each fold left out, and with none."""
    return np.array([max(1, -(-min_support * (folds - 1) // folds))] * folds + [min_support])[:, None]


def counted(scores: Floats, table: Ints, rule: Rule) -> Counted:
    total = table.sum(axis=2, keepdims=True, dtype=table.dtype)
    tp = total[:, 1] - table[:, 1]
    fired = total[:, 0] - table[:, 0]
    fired += tp
    return Counted(scores, table, total, tp, fired, _candidates(tp, fired, rule))


def in_pieces(rows: Rows, above: Ints, rule: Rule) -> Iterator[Counted]:
    return (counted(scores[None], table, rule) for scores, table in sorted_tables(rows, above))


def _candidates(tp: Ints, fired: Ints, rule: Rule) -> Bools:
    """Levels that hold a score which may be chosen, whatever its errors."""
    enough = fired >= supports(rule.min_support, tp.shape[1] - 1)
    if rule.goal.rate.highest_wins:
        return enough[..., 1:] & (tp[..., 1:] > tp[..., :-1])
    if rule.trim:
        # A trimmed threshold is a positive's score, or the first to have the support. Trimming drops only
        # errors, so the lowest such score that qualifies is the trimmed form of the lowest that qualifies.
        return enough[..., 1:] & ((tp[..., 1:] > tp[..., :-1]) | ~enough[..., :-1])
    return enough[..., 1:] & (fired[..., 1:] > fired[..., :-1])


def last_true(mask: Bools) -> Ints:
    """The 1-based place of the last true value along the last axis, or 0."""
    places = np.arange(1, mask.shape[-1] + 1, dtype=np.min_scalar_type(mask.shape[-1]))
    place: Ints = (mask.view(np.uint8) * places).max(axis=-1).astype(np.intp)
    return place


def first_true(mask: Bools) -> Ints:
    place: Ints = (mask.argmax(axis=-1) + 1) * mask.any(axis=-1)
    return place


def _winners(piece: Counted, criterion: Criterion) -> Ints:
    """The 1-based place of the score that wins in this piece, or 0."""
    several = np.ndim(criterion.t) and criterion.cases > len(piece.tp)
    if several and criterion.rule.bound == WILSON and (sieved := _last_shown(piece, criterion)) is not None:
        return sieved
    some = piece.hopeful(criterion.t)
    tp, fired = piece.tp[..., 1:][..., some], piece.fired[..., 1:][..., some]
    qualifies = piece.candidates[..., some] & criterion.clears(tp, fired)
    place = first_true(qualifies) if criterion.rule.goal.rate.highest_wins else last_true(qualifies)
    return np.where(place, place + some.start, 0) if some.start else place


def _last_shown(piece: Counted, criterion: Criterion) -> Ints | None:
    """For all levels at the cost of about two: each score's bound is worked out once, and the levels are looked up.

    It is None where a bound lies so near a level that rounding might decide.
    """
    weightings, sets, size = piece.candidates.shape
    shown = wilson_of_counts(piece.tp[..., 1:], piece.fired[..., 1:], z_score(criterion.rule.confidence))
    shown *= piece.candidates
    rising = np.maximum.accumulate(shown[..., ::-1], axis=-1)
    # Set apart, the rows make one ascending array to search.
    row = np.arange(weightings * sets).reshape(weightings, sets, 1)
    rising += 2 * row
    low, high = (rising.ravel().searchsorted(criterion.t + 2 * row + nudge) for nudge in (-1e-9, 1e-9))
    return (row + 1) * size - low if np.array_equal(low, high) else None


def scan(pieces: Iterable[Counted], above: Ints, criterion: Criterion) -> tuple[Points, Ints]:
    """The winning scores among the pieces, and the counts with all of their rows fired."""
    weightings, _, sets = above.shape
    shape = criterion.cases, 2, sets
    points = Points(np.full(shape[::2], np.nan), np.zeros(shape, int), np.zeros(shape, int))
    for piece in pieces:
        scores, table, total = piece[:3]
        level = _winners(piece, criterion).reshape(-1, sets)
        if criterion.rule.goal.rate.highest_wins:
            level *= np.isnan(points.threshold)
        case, fold = level.nonzero()
        if len(case):
            level, weighting = level[case, fold], case % weightings
            points.threshold[case, fold] = scores[case % len(scores), level - 1] + 0.0  # -0.0 ties with 0.0
            points.own[case, :, fold] = table[weighting, :, fold, level]
            points.every[case, :, fold] = total[weighting, :, 0, level]
        above = table[..., -1]
    return points, above
