"""The exact scan: the operating point with each fold left out, and with none, under every weighting."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.bounds import WILSON, Rule, allowed_errors, wilson_lower, z_score
from pytest_shipgate.stats.goals import PRECISION, RECALL
from pytest_shipgate.stats.kernel.rows import Rows, sorted_tables


class Found(NamedTuple):
    """One case of `Points`, in built-in types."""

    threshold: list[float]
    held_out: list[int]  # fp and tp, out of fold
    swing: float  # the positives between the lowest and the highest fold threshold, or NaN
    every: list[int]  # fp and tp, at the threshold of all rows


class Points(NamedTuple):
    """Indexed by case, and last by the fold left out. The final entry leaves out nothing.

    The cases are the weightings, and with several levels of the goal, all of those for each level in turn.
    """

    threshold: Floats  # NaN where there is none
    own: Ints  # (cases, fp or tp, folds + 1): the left-out fold's rows that fire
    every: Ints  # the same over all rows

    def facts(self) -> tuple[Floats, Ints, Floats, Ints]:
        """The fields of `Found`, for every case."""
        reached = np.where(self.threshold == self.threshold, self.every[:, 1], np.nan)[:, :-1]
        swing = np.fmax.reduce(reached, axis=1) - np.fmin.reduce(reached, axis=1)
        return self.threshold, self.own.sum(axis=2), swing, self.every[..., -1]


class Criterion(NamedTuple):
    """A rule, as a test of the counts that fire. Its arrays broadcast to (weightings, folds + 1, 1).

    With several levels of the goal, they have one more axis before those.
    """

    rule: Rule
    cases: int
    t: float | Floats
    fewest_tp: Ints | None = None
    most_fp: Ints | None = None

    @classmethod
    def of(
        cls, rule: Rule, weightings: int, labelled: Callable[[bool], Ints], levels: Floats | None = None
    ) -> Criterion:
        """`labelled` gives the rows of a label that are left to calibrate on.

        `levels` stand in for the rule's own, and are shaped (levels, weightings).
        """
        rate, cases = rule.goal.rate, weightings if levels is None else levels.size
        t: Any = rule.goal.t if levels is None else rate.quoted(levels)[..., None, None]
        if rate == PRECISION:
            return cls(rule, cases, t)
        # The rows that a recall or a false-positive rate is a share of do not depend on the threshold.
        rows, shares = np.broadcast_arrays(labelled(rate == RECALL)[..., None], t)
        each = map(allowed_errors, rows.ravel().tolist(), shares.ravel().tolist(), repeat(rule.confidence))
        allowed = np.array(list(each)).reshape(rows.shape)
        if rate == RECALL:
            return cls(rule, cases, t, fewest_tp=rows - allowed)
        return cls(rule, cases, t, most_fp=allowed)

    def clears(self, tp: Ints, fired: Ints) -> Bools:
        if self.fewest_tp is not None:
            return tp >= self.fewest_tp
        if self.most_fp is not None:
            return fired - tp <= self.most_fp
        return self.rule.bound.shows(tp, fired, self.t, self.rule.confidence)

    def on_all_rows(self) -> Criterion:
        """For one case, with no fold left out. It takes counts of any shape."""
        fewest_tp, most_fp = (None if each is None else each[0, -1] for each in (self.fewest_tp, self.most_fp))
        return self._replace(fewest_tp=fewest_tp, most_fp=most_fp)

    def could_change_lower(self, points: Points, counts: Ints, positives: Ints) -> Bools:
        """For each case, past the rows that gave `counts`. At best, every remaining positive comes next."""
        errors = counts[:, 0].sum(axis=1, keepdims=True) - counts[:, 0]
        could = self.clears(positives[..., None], (positives + errors)[..., None]).reshape(self.cases, -1)
        if self.rule.goal.rate.highest_wins:
            could &= np.isnan(points.threshold)
        return np.asarray(could.any(axis=1))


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
    shown = wilson_lower(piece.tp[..., 1:], piece.fired[..., 1:], z_score(criterion.rule.confidence))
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
