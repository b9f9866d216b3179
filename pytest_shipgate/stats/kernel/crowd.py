"""The exact scan for many small classes at once. Alone, each would spend its time calling NumPy and not in it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints, sum_by
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.head import head_for, with_room
from pytest_shipgate.stats.kernel.rows import TABLE_CELLS, Rows, joined, tally
from pytest_shipgate.stats.kernel.scan import Criterion, counted, scan
from pytest_shipgate.stats.kernel.weightings import training

_FEWEST = 8  # classes that must fit in one table
_MOST_ROWS = 5000  # that a class may hold while it waits for the others


def depth_in_crowd(column: ClassScores, rule: Rule) -> int | None:
    """How many of its top rows a class brings to a crowd, or None where it is better searched alone."""
    if not column.plain or (column.known is not None and len(column.known) > _MOST_ROWS):
        return None
    wanted = head_for(rule.goal, len(column.positives), len(column.own.fold))
    if _FEWEST * _cells(column, with_room(wanted)) > TABLE_CELLS:
        return None
    return with_room(wanted) if 0 < len(column.top(wanted).score) <= _MOST_ROWS else None


def search_together(depths: dict[ClassScores, int], rule: Rule) -> None:
    """Each class whose top rows settle its operating points keeps them in `found`. The others are left as they were."""
    waiting = sorted(depths, key=depths.__getitem__)
    while len(waiting) > 1:
        depth = depths[waiting[-1]]
        size = TABLE_CELLS // _cells(waiting[-1], depth)
        _search(waiting[-size:], rule, depth)
        del waiting[-size:]


def _cells(column: ClassScores, depth: int) -> int:
    return 2 * (column.population.folds + 1) * depth


def _search(columns: Sequence[ClassScores], rule: Rule, depth: int) -> None:
    """The classes take the place of the weightings."""
    tops = [column.top(1) for column in columns]
    scores, table, whole = _ranked(tops, depth, columns[0].population.folds + 1)
    by_fold = _positives_by_fold(columns)
    positives, rows = training(by_fold), training(np.array([column.own.rows_by_fold for column in columns]))
    criterion = Criterion.of(rule, len(columns), lambda truth: positives if truth else rows - positives)
    points, counts = scan([counted(scores, table, rule)], table[..., 0], criterion)
    complete = whole & np.array([column.exhausted for column in columns])
    settled = complete | ~criterion.could_change_lower(points, counts, positives)
    for column, found, is_settled in zip(columns, points.each(), settled.tolist(), strict=True):
        if is_settled:
            column.found[rule] = found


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
    return scores, table.reshape(2, len(tops), sets, -1).swapaxes(0, 1), whole


def _positives_by_fold(columns: Sequence[ClassScores]) -> Ints:
    population, samples = columns[0].population, np.concatenate([column.positives for column in columns])
    owner = np.arange(len(columns)).repeat([len(column.positives) for column in columns])
    cell = owner * population.folds + population.fold[samples]
    return sum_by(cell, len(columns) * population.folds, population.times(samples)).reshape(len(columns), -1)
