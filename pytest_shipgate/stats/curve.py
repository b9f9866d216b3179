"""A class's rows sorted by score, with the counts at every threshold."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_shipgate.stats.arrays import Bools, Floats, Ints


@dataclass(frozen=True, slots=True)
class Rows:
    """Some rows of one class. Indexing gives some of them."""

    score: Floats  # higher is better, and -inf is unscored
    truth: Bools  # whether it is a positive
    fold: Ints
    sample: Ints  # its place in the layer
    count: Ints | None = None  # how many independent rows it stands for; None for 1
    weight: Floats | None = None  # how many production rows each of those stands for; None for 1

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, index: Ints | Bools | slice) -> Rows:
        count = None if self.count is None else self.count[index]
        weight = None if self.weight is None else self.weight[index]
        return Rows(self.score[index], self.truth[index], self.fold[index], self.sample[index], count, weight)

    @property
    def total(self) -> int:
        """How many rows these stand for."""
        return len(self) if self.count is None else int(self.count.sum())


class Curve:
    """Rows sorted from the highest score down, and the counts at each distinct score. It never changes.

    Equal scores fire together, so they make one step. A curve may hold only the top of a class, in whole steps.

    >>> score, truth = np.array([0.2, 0.9, 0.7, 0.7]), np.array([False, True, True, False])
    >>> curve = Curve(Rows(score, truth, fold=np.zeros(4, int), sample=np.arange(4)))
    >>> curve.thresholds.tolist(), curve.tp.tolist(), curve.fp.tolist()
    ([0.9, 0.7, 0.2], [1, 2, 2], [0, 1, 2])
    """

    def __init__(self, rows: Rows) -> None:
        self.rows = rows[rows.score.argsort()[::-1]]
        score = self.rows.score
        is_edge = np.ones(len(score) + 1, bool)
        is_edge[1:-1] = score[1:] != score[:-1]
        self.edges: Ints = np.flatnonzero(is_edge)  # step i holds the rows from edges[i] to edges[i + 1]
        self.thresholds: Floats = score[self.edges[:-1]] + 0.0  # adding 0 turns -0.0 into 0.0

    def __len__(self) -> int:
        return len(self.thresholds)

    @cached_property
    def tp(self) -> Ints:
        return self._running(self.rows.truth)

    @cached_property
    def fp(self) -> Ints:
        return self._running(~self.rows.truth)

    @cached_property
    def tp_weight(self) -> Floats | Ints:
        return self.tp if self.rows.weight is None else self._running(self.rows.truth * self.rows.weight)

    @cached_property
    def fp_weight(self) -> Floats | Ints:
        return self.fp if self.rows.weight is None else self._running(~self.rows.truth * self.rows.weight)

    def _running(self, values: NDArray[Any]) -> NDArray[Any]:
        if self.rows.count is not None:
            values = values * self.rows.count.astype(np.int64)
        running: NDArray[Any] = values.cumsum()[self.edges[1:] - 1]
        return running

    def steps_fired(self, thresholds: Any) -> Any:
        """Count the steps that a threshold fires on, for a number or an array. NaN fires on none."""
        return len(self) - self.thresholds[::-1].searchsorted(thresholds)

    def fired(self, threshold: float) -> Rows:
        """Return the rows at or over a threshold."""
        return self.rows[: self.edges[self.steps_fired(threshold)]]


def running_totals(kind: Ints, kinds: int, edges: Ints, amounts: NDArray[Any] | None) -> NDArray[Any]:
    """Total the rows of each kind, such as each fold, from the first edge up to each edge.

    `kind` and `amounts` cover just those rows. `amounts` has a line for each sample, such as each half sample, and
    None counts each row once. The result is shaped (samples, kinds, edges).

    >>> running_totals(np.array([0, 1, 0]), 2, np.array([0, 2, 3]), None).tolist()
    [[[0, 1, 2], [0, 1, 1]]]
    """
    size = kinds * len(edges)
    cell = np.repeat(np.arange(1, len(edges)), edges[1:] - edges[:-1])
    cell += np.multiply(kind, len(edges), dtype=np.intp)
    if amounts is None:
        totals = np.bincount(cell, minlength=size)
    else:
        cells = cell + size * np.arange(len(amounts))[:, None]
        totals = np.bincount(cells.ravel(), amounts.ravel(), size * len(amounts))
    return totals.reshape(-1, kinds, len(edges)).cumsum(axis=-1)
