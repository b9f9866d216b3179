"""Counts at every threshold, and the thinned form of them that plots use."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.kernel.rows import Rows, nothing_above, sorted_tables


class Steps(NamedTuple):
    """One entry per distinct score, highest first."""

    threshold: Floats
    tp: Ints
    fp: Ints

    def take(self, index: Ints) -> Steps:
        return Steps(self.threshold[index], self.tp[index], self.fp[index])

    def reach(self, thresholds: Floats) -> Ints:
        """How many steps each threshold fires."""
        return (-self.threshold).searchsorted(-thresholds, side="right")


def steps(rows: Rows) -> Steps:
    unfolded = rows._replace(fold=np.zeros(len(rows.score), np.uint8))
    scores: list[Floats] = [np.empty(0)]
    counts: list[Ints] = [np.empty((2, 0), np.int64)]
    for piece, table in sorted_tables(unfolded, nothing_above(rows, 0)):
        scores.append(piece)
        counts.append(table[0, :, 0, 1:])
    fp, tp = np.concatenate(counts, axis=1)
    return Steps(np.concatenate(scores) + 0.0, tp, fp)


def thinned(curve: Steps, marked: Iterable[float], points: int) -> Steps:
    """About `points` steps, evenly spaced along the drawn lines, and those that the marked thresholds fall on."""
    if len(curve.tp) <= points:
        return curve
    travel = np.zeros(len(curve.tp))
    for line in (curve.tp, curve.tp / (curve.tp + curve.fp), curve.threshold / 2):
        moved = np.abs(np.diff(line, prepend=line[0])).cumsum()
        travel += moved / (moved[-1] or 1)
    even = travel.searchsorted(np.linspace(0, travel[-1], points))
    kept = np.concatenate([even, curve.reach(np.array(list(marked), float)) - 1, [len(travel) - 1]])
    return curve.take(np.unique(kept.clip(0, len(travel) - 1)))


def histogram(curve: Steps, bins: int) -> tuple[Floats, Ints, Ints]:
    """Edges, and the positives and negatives between them."""
    if not len(curve.tp):
        return np.empty(0), curve.tp, curve.fp
    low, high = float(curve.threshold[-1]), float(curve.threshold[0])
    if low == high:
        high += abs(high) / 2 or 1
    share = np.linspace(0, 1, bins + 1)
    edges = low * (1 - share) + high * share
    reached = np.append(curve.reach(edges[:-1]), 0)
    positives, negatives = (-np.diff(np.append(0, counts)[reached]) for counts in (curve.tp, curve.fp))
    return edges, positives, negatives
