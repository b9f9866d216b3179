"""Finding rows that are copies of each other, from one class's scores alone.

Honest coarse scores tie too. But rows that tie by chance differ in their labels as often as rows at neighbouring
scores do, and copies never differ.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.scores import ClassScores

_BEYOND_CHANCE = 4
_LEAST_REPEATED = 0.2  # of the rows; most real data has a few duplicates, which hardly move a bound
_DEEP_ROWS = 4000  # a small class is searched well under its positives, but no deeper than this
_ENOUGH_SCORES = 15


class _Ties(NamedTuple):
    """The distinct scores of some rows, from the highest down, with the positives and negatives at each."""

    score: Floats
    positives: Ints
    negatives: Ints


def has_copies(scores: ClassScores) -> bool:
    """Say whether many of a class's rows are copies. Only the top rows are read, which the search has sorted already.

    >>> from pytest_shipgate.stats.scores import Population
    >>> score, truth = np.random.default_rng(0).random((2, 200))
    >>> def repeated(times):
    ...     positives = np.flatnonzero(np.tile(truth < score, times))
    ...     return ClassScores(np.tile(score, times), positives, Population(np.zeros(200 * times, int), 1))
    >>> has_copies(repeated(1)), has_copies(repeated(2))
    (False, True)
    """
    positives = len(scores.positives)
    if positives < _ENOUGH_SCORES:
        return False
    if scores.top(positives).edges.searchsorted(positives) > 0.99 * positives:
        return False  # hardly any scores tie, which is usual and quick to see
    top = _top_ties(scores, positives)
    if max(_repeated_share(top.positives), _repeated_share(top.positives + top.negatives)) < _LEAST_REPEATED:
        return False
    ties = _top_ties(scores, max(positives, min(4 * positives, _DEEP_ROWS)))
    return _ties_agree_too_well(ties) or _positives_are_multiplied(ties)


def _top_ties(scores: ClassScores, rows: int) -> _Ties:
    """Count the ties among the highest rows."""
    curve = scores.top(rows)
    steps = int(curve.edges.searchsorted(rows))
    return _Ties(curve.thresholds[:steps], np.diff(curve.tp[:steps], prepend=0), np.diff(curve.fp[:steps], prepend=0))


def _repeated_share(sizes: Ints) -> float:
    """Return the share of rows whose score an earlier row has too."""
    return 1 - np.count_nonzero(sizes) / int(sizes.sum()) if sizes.any() else 0.0


def _ties_agree_too_well(ties: _Ties) -> bool:
    """Whether two rows that tie differ in their label far less often than two rows at neighbouring scores do."""
    size = ties.positives + ties.negatives
    share = ties.positives / size
    tied = np.flatnonzero(size[1:-1] > 1) + 1
    own, beside = share[tied], (share[tied - 1] + share[tied + 1]) / 2
    within = float((2 * own * (1 - own) * size[tied] / (size[tied] - 1)).sum())
    between = float((own * (1 - beside) + beside * (1 - own)).sum())
    # With many ties, the uneven leaves of a tree are beyond chance too, but not by a factor of two.
    return 2 * (math.sqrt(between) - math.sqrt(within)) > _BEYOND_CHANCE and between > 2 * within


def _positives_are_multiplied(ties: _Ties) -> bool:
    """Whether the positives all come several times. This finds the copies of a model that makes too few errors to tell.

    Rounding also ties scores, but leaves them evenly spaced. A tree's leaves differ in size, and tie its negatives too.
    """
    present = ties.positives > 0
    sizes, gaps = ties.positives[present], -np.diff(ties.score[present])
    if len(sizes) < _ENOUGH_SCORES:
        return False
    uneven = np.maximum(gaps[1:], gaps[:-1]) > 2.5 * np.minimum(gaps[1:], gaps[:-1])
    if uneven.mean() < 0.25:
        return False
    if np.gcd.reduce(sizes) > 1:
        return True
    negatives_differ = ties.negatives.sum() >= _ENOUGH_SCORES and _repeated_share(ties.negatives) < 0.1
    return bool(negatives_differ and (sizes > 1).mean() >= 0.75)
