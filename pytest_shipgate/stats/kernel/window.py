"""Narrowing for a class that is much of a large layer: the rows over a window of scores are counted, and not copied."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Ints, gather, sum_by
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.criterion import Criterion
from pytest_shipgate.stats.kernel.head import exceeds, picks_among
from pytest_shipgate.stats.kernel.rows import Rows
from pytest_shipgate.stats.kernel.steps import steps

_MARGIN = 64  # steps of a sample of 4,096 rows, on each side


class Window(NamedTuple):
    rows: Rows
    above: Ints  # the rows over these, as `tally` takes them


def window(column: ClassScores, criterion: Criterion) -> Window | None:
    """Around where a sample puts the operating points. That is a guess, which the search has to confirm."""
    population, size = column.population, len(column.population.fold)
    if column.sample is not None or column.known is not None or population.counts is not None:
        return None
    truth = np.zeros(size, bool)
    truth[column.positives] = True

    def rows_of(sample: Ints) -> Rows:
        score = gather(column.pieces, sample).astype(float, copy=False)
        return Rows(score, truth[sample], population.fold[sample], None, sample)

    if (edges := _edges(rows_of(picks_among(size)), column, criterion)) is None:
        return None
    over, above = (np.concatenate([exceeds(piece, edge) for piece in column.pieces]) for edge in edges)
    rows = rows_of((over ^ above).nonzero()[0])
    column.adjacent = rows.score
    # Rows that are not above fall in the first cell, which is then dropped.
    cell = np.multiply(truth, population.folds, dtype=np.min_scalar_type(2 * population.folds))
    np.add(cell, population.fold, out=cell, casting="unsafe")
    cell += 1
    cell *= above
    counts = np.zeros((1, 2, population.folds + 1), np.int64)
    counts[..., :-1] = sum_by(cell, 2 * population.folds + 1, None)[:, 1:].reshape(2, -1)
    return Window(rows, counts)


def _edges(sample: Rows, column: ClassScores, criterion: Criterion) -> tuple[float, float] | None:
    """From over the step that wins in the sample, to under the last that might."""
    curve = steps(sample)
    if not curve.tp[-1] or not curve.fp[-1]:
        return None
    tp = curve.tp * column.positive_count // curve.tp[-1]
    fp = curve.fp * column.negative_count // curve.fp[-1]
    on_all_rows = criterion.on_all_rows()
    if not len(clearing := on_all_rows.clears(tp, tp + fp).nonzero()[0]):
        return None
    first = last = clearing[0]
    if not criterion.rule.goal.rate.highest_wins:
        first, last = clearing[-1], np.count_nonzero(on_all_rows.clears(tp[-1:], tp[-1] + fp))
    if first < _MARGIN or last + _MARGIN >= len(tp):
        return None
    low, high = curve.threshold[[last + _MARGIN, first - _MARGIN]].tolist()
    return (low, high) if low >= column.floor else None
