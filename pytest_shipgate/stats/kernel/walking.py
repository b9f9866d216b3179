"""Making a walk, of as few of a class's rows as will do."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.goals import PRECISION, Rate
from pytest_shipgate.stats.kernel.rows import Rows
from pytest_shipgate.stats.kernel.walk import Errors, Walk


def walk_of(column: ClassScores, rate: Rate, rows: Rows, complete: bool) -> Walk:
    """`rows` hold whole ties: the highest rows, or for recall the lowest positives."""
    order, level = _ordered(rows, ascending=rate.highest_wins)
    rows = rows.take(order)
    weight, erring = column.weights(rows), rows.truth == rate.highest_wins
    group = column.own.group_of(column.local(rows.sample))
    to_wrong = weight * erring
    # Precision gains right rows as it goes. The other rates start with every row right, and lose them.
    to_right = weight - to_wrong if rate == PRECISION else -to_wrong
    right = to_right if rate == PRECISION else to_right + column.label_weights(rate.highest_wins)[group]
    wrong, place = to_wrong, np.flatnonzero(erring)
    first, lump = np.ones(len(place), bool), weight[place]
    if column.own.grouped and len(group):
        by_group = _stable_order(group)
        earlier_right, earlier_wrong = _earlier(group, by_group, to_right, to_wrong)
        right, wrong = right + earlier_right, wrong + earlier_wrong
        first, lump = _lumps(group[place], level[place], lump)
    steps = np.empty((5, len(weight)))
    steps[0], steps[1] = to_right, to_wrong
    right_before, wrong_before = right - to_right, wrong - to_wrong
    np.multiply(to_right, right + right_before, out=steps[2])
    np.add(to_right * wrong, to_wrong * right_before, out=steps[3])
    np.multiply(to_wrong, wrong + wrong_before, out=steps[4])
    level_end = level[place].searchsorted(level[place], side="right") - 1
    return Walk(rows, weight, steps, Errors(place, first, level_end, lump, right[place], wrong[place]), complete)


def longer_walk(column: ClassScores, rate: Rate, wanted: int, at_least: int) -> Walk:
    """The walk of the whole sample, which is kept with the class."""
    walk = column.walks.get(rate)
    if walk is None or (len(walk.weight) < at_least and not walk.complete):
        walk = column.walks[rate] = walk_of(column, rate, *first_rows(column, rate, wanted, at_least))
    return walk


def first_rows(column: ClassScores, rate: Rate, wanted: int, at_least: int) -> tuple[Rows, bool]:
    """About the first `wanted` rows of a walk, and whether they are all of it."""
    if not rate.highest_wins:
        rows = column.highest(wanted, at_least)
        return rows, len(rows.score) == len(column.own.fold)
    rows, wanted = column.positive_rows(), max(wanted, at_least)
    if wanted < len(rows.score):
        rows = rows.take(np.flatnonzero(rows.score <= np.partition(rows.score, wanted)[wanted]))
    return rows, len(rows.score) == len(column.positives)


def _ordered(rows: Rows, ascending: bool) -> tuple[Ints, Ints]:
    """The order of the rows, with positives first in a tie, and the number of each one's score in that order."""
    order = rows.score.argsort() if ascending else (-rows.score).argsort()
    score = rows.score[order]
    level = np.zeros(len(order), np.intp)
    np.cumsum(score[1:] != score[:-1], out=level[1:])
    if len(order) and level[-1] + 1 < len(order):
        order = order[_stable_order(2 * level + ~rows.truth[order])]
    return order, level


def _stable_order(codes: Ints) -> Ints:
    """A stable argsort. NumPy sorts plain integers several times faster."""
    packed = codes.astype(np.int64) << 32
    packed |= np.arange(len(codes))
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed


def _run_starts(starts: Bools) -> Ints:
    """For each place, where its run starts. `starts` marks those after the first."""
    places = np.arange(len(starts) + 1)
    places[1:] *= starts
    return np.maximum.accumulate(places)


def _earlier(group: Ints, by_group: Ints, *values: Floats) -> list[Floats]:
    """For each row, the totals of the rows of its group that come before it."""
    ordered = group[by_group]
    start = _run_starts(ordered[1:] != ordered[:-1])
    totals: list[Floats] = []
    for value in values:
        running = np.zeros(len(group))
        np.cumsum(value[by_group[:-1]], out=running[1:])
        totals.append(np.empty(len(group)))
        totals[-1][by_group] = running - running[start]
    return totals


def _lumps(group: Ints, level: Ints, weight: Floats) -> tuple[Bools, Floats]:
    """For each error: whether it is its group's first, and its group's wrong weight at its score so far."""
    first, lump = np.ones(len(group), bool), weight.copy()
    if len(group):
        order = _stable_order(group)
        group, level, running = group[order], level[order], weight[order].cumsum()
        first[order[1:]] = another = group[1:] != group[:-1]
        start = _run_starts(another | (level[1:] != level[:-1]))
        lump[order] = running - running[start] + weight[order[start]]
    return first, lump
