"""The search on independent, unweighted rows: the head and the band narrow them, and the exact scan decides."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.goals import PRECISION
from pytest_shipgate.stats.kernel.band import SORT_BELOW, Bins, band, binned
from pytest_shipgate.stats.kernel.criterion import Criterion
from pytest_shipgate.stats.kernel.head import head_for, with_room
from pytest_shipgate.stats.kernel.points import Points
from pytest_shipgate.stats.kernel.rows import Rows, highest, nothing_above
from pytest_shipgate.stats.kernel.scan import Counted, counted, in_pieces, scan
from pytest_shipgate.stats.kernel.weightings import WHOLE, Weightings, training
from pytest_shipgate.stats.kernel.window import window

_KEPT_CELLS = 1 << 21  # the largest table that is kept for further levels
_WINDOW_FROM = 100_000  # rows in a head
_LEVEL_CELLS = 1 << 16  # the most that several levels may fill together


class CountSearch:
    """It searches under as many rules as asked, and keeps the work that they share."""

    def __init__(self, column: ClassScores, weightings: Weightings) -> None:
        self.column, self._weightings = column, weightings
        self._depth = -1  # how many top rows are at hand
        self._bins: Bins | None = None
        self._kept: tuple[Rule, list[Counted]] | None = None

    @cached_property
    def positives(self) -> Ints:
        return training(self._weightings.counts(self.column, True))

    @cached_property
    def negatives(self) -> Ints:
        return training(self._weightings.counts(self.column, False))

    def points(self, rule: Rule, easier: Sequence[float] = ()) -> Points:
        """Under one weighting, as many of some `easier` levels as cost little come along, each as a further case."""
        wanted = head_for(rule.goal, len(self.column.positives), len(self.column.own.fold))
        if not easier and (points := self._in_window(rule, wanted)) is not None:
            return points
        if self._depth < 0:
            self._read(wanted, 0)
        if easier and not self._complete and self._depth < 2 * wanted < SORT_BELOW // 2:
            self._read(wanted, 2 * wanted)  # or the easier levels would be worked out in vain
        while True:
            along = 0 if self._bins else _LEVEL_CELLS // (self._nothing.size * (self._depth + 1))
            levels = np.array([rule.goal.level, *easier[:along]])[:, None] if easier and along else None
            criterion = Criterion.of(rule, self._weightings.size, self._labelled, levels)
            points, counts = self._solve(criterion)
            if self._complete or self._is_plainly_deep(counts, criterion):
                return points
            if not (unsettled := criterion.could_change_lower(points, counts, self.positives)).any():
                return points
            if easier and (settled := unsettled.argmax()):
                return Points(points.threshold[:settled], points.own[:settled], points.every[:settled])
            self._read(wanted, max(wanted, 2 * self._depth + 1))

    def _read(self, wanted: int, at_least: int) -> None:
        rows = top = self.column.top(wanted, at_least)
        # Reading a few more rows than needed costs little, but not 64 times over.
        enough = max(with_room(wanted), at_least)
        if (len(top.score) - 1.5 * enough) * self._weightings.size > 1000:
            rows = highest(top, enough)
        self._depth, self._complete = len(rows.score), self.column.exhausted and len(rows.score) == len(top.score)
        self._rows = self._weightings.reweigh(rows)
        self._nothing = nothing_above(self._rows, self.column.population.folds)
        self._bins, self._kept = binned(self._rows, self._nothing), None

    def _labelled(self, truth: bool) -> Ints:
        return self.positives if truth else self.negatives

    def _in_window(self, rule: Rule, wanted: int) -> Points | None:
        pays = wanted >= max(_WINDOW_FROM, len(self.column.own.fold) // 4)
        if self._weightings is not WHOLE or not self.column.unread or not pays:
            return None
        criterion = Criterion.of(rule, 1, self._labelled)
        if (found := window(self.column, criterion)) is None:
            return None
        points, counts = _narrowed(found.rows, found.above, binned(*found), criterion)
        # The window was a guess, so it counts only with these three proofs.
        over = counted(np.empty(0), found.above[..., None], rule)
        every_fold_has_one = not np.isnan(points.threshold).any()
        none_wins_above = not (rule.goal.rate.highest_wins and criterion.clears(over.tp, over.fired).any())
        none_wins_below = (
            self._is_plainly_deep(counts, criterion)
            or not criterion.could_change_lower(points, counts, self.positives).any()
        )
        return points if every_fold_has_one and none_wins_above and none_wins_below else None

    def _solve(self, criterion: Criterion) -> tuple[Points, Ints]:
        if self._bins is None:
            return scan(self._pieces(criterion.rule), self._nothing, criterion)
        return _narrowed(self._rows, self._nothing, self._bins, criterion)

    def _pieces(self, rule: Rule) -> Iterable[Counted]:
        if self._nothing.size * self._depth > _KEPT_CELLS:
            return in_pieces(self._rows, self._nothing, rule)
        if self._kept is None or self._kept[0] != rule.at(0):
            self._kept = rule.at(0), list(in_pieces(self._rows, self._nothing, rule))
        elif rule.goal.rate == PRECISION and self._weightings.size > 1:
            self._kept[1][:] = [piece.with_best() if piece.best is None else piece for piece in self._kept[1]]
        return self._kept[1]

    def _is_plainly_deep(self, counts: Ints, criterion: Criterion) -> bool:
        """The usual case, in a few steps: whichever fold is left out, the errors rule out the precision."""
        if criterion.cases > 1 or criterion.rule.goal.rate != PRECISION:
            return False
        errors, t = counts[0, 0].tolist(), criterion.rule.goal.t
        return bool((sum(errors) - max(errors)) * t > self.column.positive_count * (1 - t) + 1)


def _narrowed(rows: Rows, above: Ints, bins: Bins | None, criterion: Criterion) -> tuple[Points, Ints]:
    """As `scan`, of the band that the bins leave."""
    every = None if bins is None else bins.table[..., -1]
    while bins is not None:
        rows, above = band(bins, criterion)
        bins = binned(rows, above) if len(rows.score) < 0.8 * len(bins.rows.score) else None
    points, counts = scan(in_pieces(rows, above, criterion.rule), above, criterion)
    return points, counts if every is None else every
