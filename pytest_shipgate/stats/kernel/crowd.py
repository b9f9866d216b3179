"""The exact scan for many small classes at once. Alone, each would spend its time calling NumPy and not in it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints, sum_by
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.criterion import Criterion
from pytest_shipgate.stats.kernel.head import head_for, with_room
from pytest_shipgate.stats.kernel.points import Found
from pytest_shipgate.stats.kernel.rows import TABLE_CELLS, Rows, joined, tally
from pytest_shipgate.stats.kernel.scan import counted, scan
from pytest_shipgate.stats.kernel.weightings import training

_DEEPEST = TABLE_CELLS // 8  # cells of one class, so that some fit in a table
_MOST_ROWS = 5000  # that a class may hold while it waits for the others
_LEVELS = 12  # at a time
_AHEAD = 2.5  # times the rows of its next level that a class brings, for the easier ones


class Ladder(NamedTuple):
    """A class with the levels of its goal that are still to try, the hardest first."""

    column: ClassScores
    rule: Rule
    levels: list[float]
    tried: Callable[[Found], None]  # it takes that level off the list, or all of them

    def wanted(self) -> int:
        """About how many of the top rows its next few levels read."""
        hardest = self._head(self.levels[0])
        return min(int(_AHEAD * hardest), self._head(self.levels[:_LEVELS][-1])) if self.levels[1:] else hardest

    def _head(self, level: float) -> int:
        return head_for(self.rule.goal.at(level), len(self.column.positives), len(self.column.own.fold))

    def depth(self) -> int | None:
        """How many rows it brings to a crowd, or None where it is better searched alone."""
        column = self.column
        if not (self.levels and column.plain) or (column.known is not None and len(column.known) > _MOST_ROWS):
            return None
        wanted = self.wanted()
        depth = with_room(wanted)
        if _cells(column, depth) > _DEEPEST:  # before any row is read, since a window needs an unread class
            return None
        return depth if column.read_if_few(wanted, _MOST_ROWS) else None


def descend_together(ladders: Iterable[tuple[Ladder, int]]) -> None:
    """Each comes with its depth. A level that needs many more rows is left untried, with those after it."""
    by_rule: defaultdict[Rule, list[tuple[Ladder, int]]] = defaultdict(list)
    for pair in ladders:
        by_rule[pair[0].rule].append(pair)
    for waiting in by_rule.values():
        while len(waiting) > 1:
            waiting.sort(key=lambda pair: pair[1])
            deepest, depth = waiting[-1]
            size = TABLE_CELLS // _cells(deepest.column, depth)
            crowd, waiting = [ladder for ladder, _ in waiting[-size:]], waiting[:-size]
            untried = [len(ladder.levels) for ladder in crowd]
            _descend(crowd, depth)
            moved = (ladder for ladder, before in zip(crowd, untried, strict=True) if len(ladder.levels) < before)
            waiting += [(ladder, deeper) for ladder in moved if (deeper := ladder.depth())]


def _cells(column: ClassScores, depth: int) -> int:
    return 2 * (column.population.folds + 1) * depth


def _descend(ladders: list[Ladder], depth: int) -> None:
    """The classes take the place of the weightings."""
    columns, rule = [ladder.column for ladder in ladders], ladders[0].rule
    scores, table, whole = _ranked([column.top(1) for column in columns], depth, columns[0].population.folds + 1)
    piece, complete = counted(scores, table, rule), whole & np.array([column.exhausted for column in columns])
    positives = training(_positives_by_fold(columns))
    negatives = training(np.array([column.own.rows_by_fold for column in columns])) - positives
    count = min(_LEVELS, max(len(ladder.levels) for ladder in ladders))
    # A short ladder repeats its last level, so that all have as many.
    levels = np.array([(ladder.levels + ladder.levels[-1:] * count)[:count] for ladder in ladders]).T
    criterion = Criterion.of(rule, len(ladders), lambda truth: positives if truth else negatives, levels)
    points, counts = scan([piece], table[..., 0], criterion)
    settled = complete | ~criterion.could_change_lower(points, counts, positives).reshape(levels.shape)
    facts = [each.tolist() for each in points.facts()]
    for index, (ladder, usable) in enumerate(zip(ladders, settled.T.tolist(), strict=True)):
        own = (each[index :: len(ladders)] for each in facts)
        for found, is_settled in zip(map(Found, *own), usable, strict=True):
            if not (is_settled and ladder.levels):
                break
            ladder.tried(found)


def _ranked(tops: Sequence[Rows], depth: int, sets: int) -> tuple[Floats, Ints, Bools]:
    """For each class: its distinct scores, highest first; their tally; and whether that has all of its rows."""
    orders = [top.score.argsort()[: -depth - 1 : -1] for top in tops]
    sizes, taken = np.array([len(top.score) for top in tops]), np.array([len(order) for order in orders])
    owner, ends = np.arange(len(tops)).repeat(taken), taken.cumsum()
    rows = joined(tops).take(np.concatenate(orders) + (sizes.cumsum() - sizes)[owner])
    level = np.zeros(len(owner), np.intp)
    np.cumsum(rows.score[1:] != rows.score[:-1], out=level[1:])
    level -= (level[ends - taken] - 1)[owner]
    whole = sizes == taken
    # Where rows were left behind, some may tie with the last score, so that one goes too.
    kept = np.flatnonzero(level < (level[ends - 1] + whole)[owner])
    rows, owner, level = rows.take(kept), owner[kept], level[kept]
    scores = np.zeros((len(tops), level.max(initial=1)))
    scores[owner, level - 1] = rows.score
    # Counting each class's folds as folds of their own makes one tally do for all.
    nothing = np.zeros((1, 2, len(tops) * sets), np.int64)
    table = tally(rows._replace(fold=owner * sets + rows.fold), level, scores.shape[1], nothing)
    table = table if rows.times is not None else table.astype(np.int32)  # half the memory to go through
    return scores, table.reshape(2, len(tops), sets, -1).swapaxes(0, 1), whole


def _positives_by_fold(columns: Sequence[ClassScores]) -> Ints:
    population, samples = columns[0].population, np.concatenate([column.positives for column in columns])
    owner = np.arange(len(columns)).repeat([len(column.positives) for column in columns])
    cell = owner * population.folds + population.fold[samples]
    return sum_by(cell, len(columns) * population.folds, population.times(samples)).reshape(len(columns), -1)
