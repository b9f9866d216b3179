"""The exact scan: the operating point with each fold left out, and with none, under every weighting."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.bounds import Rule, allowed_errors
from pytest_shipgate.stats.goals import PRECISION, RECALL
from pytest_shipgate.stats.kernel.rows import Rows, sorted_tables


class Found(NamedTuple):
    """One case of `Points`, in built-in types."""

    threshold: list[float]
    held_out: list[int]  # fp and tp, out of fold
    every: list[list[int]]


class Points(NamedTuple):
    """Indexed by case, and last by the fold left out. The final entry leaves out nothing.

    The cases are the weightings, or several levels of the goal under one weighting.
    """

    threshold: Floats  # NaN where there is none
    own: Ints  # (cases, fp or tp, folds + 1): the left-out fold's rows that fire
    every: Ints  # the same over all rows

    def each(self) -> Iterator[Found]:
        return map(Found, self.threshold.tolist(), self.own.sum(axis=2).tolist(), self.every.tolist())


class Criterion(NamedTuple):
    """A rule, as a test of the counts that fire. Its arrays broadcast to (cases, folds + 1, 1)."""

    rule: Rule
    cases: int
    t: float | Floats
    fewest_tp: Ints | None = None
    most_fp: Ints | None = None

    @classmethod
    def of(
        cls, rule: Rule, weightings: int, labelled: Callable[[bool], Ints], easier: Sequence[float] = ()
    ) -> Criterion:
        """`labelled` gives the rows of one label that are left to calibrate on. Each easier level is a further case."""
        rate, cases = rule.goal.rate, weightings + len(easier)
        shares = [rule.goal.t, *map(rate.quoted, easier)]
        t = np.array(shares)[:, None, None] if easier else rule.goal.t
        if rate == PRECISION:
            return cls(rule, cases, t)
        # The rows that a recall or a false-positive rate is a share of do not depend on the threshold.
        rows = labelled(rate == RECALL)
        each = [allowed_errors(n, share, rule.confidence) for share in shares for n in rows.ravel().tolist()]
        allowed = np.array(each).reshape(cases, -1, 1)
        if rate == RECALL:
            return cls(rule, cases, t, fewest_tp=rows[..., None] - allowed)
        return cls(rule, cases, t, most_fp=allowed)

    def clears(self, tp: Ints, fired: Ints) -> Bools:
        if self.fewest_tp is not None:
            return tp >= self.fewest_tp
        if self.most_fp is not None:
            return fired - tp <= self.most_fp
        return self.rule.bound.shows(tp, fired, self.t, self.rule.confidence)

    def could_change_lower(self, points: Points, counts: Ints, positives: Ints) -> Bools:
        """For each case, past the rows that gave `counts`. At best, every remaining positive comes next."""
        errors = counts[:, 0].sum(axis=1, keepdims=True) - counts[:, 0]
        could = self.clears(positives[..., None], (positives + errors)[..., None])[..., 0]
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
    total = table.sum(axis=2, keepdims=True)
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


def scan(pieces: Iterable[Counted], above: Ints, criterion: Criterion) -> tuple[Points, Ints]:
    """The winning scores among the pieces, and the counts with all of their rows fired."""
    weightings, _, sets = above.shape
    shape = criterion.cases, 2, sets
    points = Points(np.full(shape[::2], np.nan), np.zeros(shape, int), np.zeros(shape, int))
    for piece in pieces:
        (scores, table, total, tp, fired, candidates, _), some = piece, piece.hopeful(criterion.t)
        qualifies = candidates[..., some] & criterion.clears(tp[..., 1:][..., some], fired[..., 1:][..., some])
        if criterion.rule.goal.rate.highest_wins:
            level = first_true(qualifies) * np.isnan(points.threshold)
        else:
            level = last_true(qualifies)
        case, fold = level.nonzero()
        if len(case):
            level, weighting = level[case, fold] + some.start, case % weightings
            points.threshold[case, fold] = scores[case % len(scores), level - 1] + 0.0  # -0.0 ties with 0.0
            points.own[case, :, fold] = table[weighting, :, fold, level]
            points.every[case, :, fold] = total[weighting, :, 0, level]
        above = table[..., -1]
    return points, above
