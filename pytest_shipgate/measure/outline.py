"""A class's curve and histogram in outline. Only scores are sorted, which is much quicker than ordering rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.steps import Steps

_CANDIDATES = 100  # of each kind, from which the steps to draw are chosen
_EVEN = np.linspace(0, 1, _CANDIDATES)


class _Label(NamedTuple):
    """The scored rows of one label."""

    scores: Floats  # ascending
    rows: Ints | None = None  # from each score up, and then 0; None where each score is one row
    weights: Floats | None = None

    def reached(self, thresholds: Floats) -> tuple[Ints, Floats | Ints]:
        """The rows that fire, and their weight."""
        first = self.scores.searchsorted(thresholds)
        rows = len(self.scores) - first if self.rows is None else self.rows[first]
        return rows, rows if self.weights is None else self.weights[first]

    def sampled(self) -> Floats:
        """Scores evenly spaced by rank, and ever more closely toward the top, where a rare class's curve is."""
        last = len(self.scores) - 1
        if last < 2 * _CANDIDATES:
            return self.scores
        return self.scores[np.append(last * _EVEN, last + 1 - last**_EVEN).astype(np.intp)]

    def bulk(self) -> Floats:
        """The lowest and highest score but for a few."""
        size = len(self.scores)
        few = min(max(3, size // 50), size // 4)
        return self.scores[[few, size - 1 - few]] if size else self.scores


def _labels(column: ClassScores) -> tuple[_Label, _Label]:
    if not column.weighted and column.population.counts is None:
        scores = column.all_scores() if column.sample is None and not len(column.hidden) else None
        if scores is not None:
            both = np.sort(scores[column.positives]), np.sort(np.delete(scores, column.positives))
            positives, negatives = (_Label(own[own.searchsorted(-np.inf, "right") :]) for own in both)
            return positives, negatives
    rows = column.scored()

    def label(truth: bool) -> _Label:
        own = np.flatnonzero(rows.truth == truth)
        found = rows.take(own[rows.score[own].argsort()[::-1]])
        times = np.ones(len(own), np.int64) if found.times is None else found.times[:, 0].astype(np.int64)
        weights = np.append(0, (column.weights(found) * times).cumsum())[::-1] if column.weighted else None
        return _Label(found.score[::-1].copy(), np.append(0, times.cumsum())[::-1], weights)

    return label(True), label(False)


class Outline:
    """Every score counts, whatever the floor. Higher is better."""

    def __init__(self, column: ClassScores) -> None:
        self._positives, self._negatives = _labels(column)
        # Two sorted runs, which this kind of sort only has to merge.
        self.scores = np.sort(np.append(self._positives.scores, self._negatives.scores), kind="stable")

    def steps(self, thresholds: Floats) -> Steps:
        (tp, tp_weight), (fp, fp_weight) = self._positives.reached(thresholds), self._negatives.reached(thresholds)
        return Steps(thresholds, tp, fp, tp_weight, fp_weight)

    def lowest_fired(self, thresholds: Floats) -> Floats:
        """The score on which each threshold falls. Those that fire on nothing are left out."""
        first = self.scores.searchsorted(thresholds)
        return self.scores[first[first < len(self.scores)]]

    def next_below(self, scores: Floats) -> Floats:
        first = self.scores.searchsorted(scores)
        return np.where(first > 0, self.scores[first - 1], -np.inf)

    def axis(self, marked: Floats) -> tuple[float, float]:
        """All scores, but for a few extreme ones that would squeeze the rest."""
        lowest, highest = float(self.scores[0]), float(self.scores[-1])
        bulk = np.concatenate([self._positives.bulk(), self._negatives.bulk(), marked.clip(lowest, highest)])
        low, high = float(bulk.min()), float(bulk.max())
        if width := high - low:
            if low - lowest > 2 * width:
                lowest = float(self.scores[self.scores.searchsorted(low - width / 2)])
            if highest - high > 2 * width:
                highest = float(self.scores[self.scores.searchsorted(high + width / 2, "right") - 1])
        return lowest, highest if highest > lowest else highest + (abs(highest) / 2 or 1)

    def drawn(self, marked: Floats, axis: tuple[float, float], points: int) -> Floats:
        """About so many scores, highest first: evenly spaced along the drawn lines, and the marked ones."""
        positives = self._positives.sampled()
        # The score just over a positive's is the corner at which the curve turns.
        corners = self.lowest_fired(np.nextafter(positives, np.inf))
        even = self.lowest_fired(axis[0] * (1 - _EVEN) + axis[1] * _EVEN)
        ends = np.append(self.scores[[0, -1]], self.lowest_fired(marked))
        candidates = np.unique(np.concatenate([positives, corners, self._negatives.sampled(), even, ends]))[::-1]
        if len(candidates) <= points:
            return candidates
        found = self.steps(candidates)
        tp, fp = found.tp_weight, found.fp_weight
        lines = np.array([tp, tp / (tp + fp), np.log1p(found.fp), candidates.clip(*axis) / 2])
        moved = np.abs(np.diff(lines)).cumsum(axis=1)
        travel = np.append(0, (moved / np.maximum(moved[:, -1:], 1e-300)).sum(axis=0))
        spaced = travel[:-1].searchsorted(np.arange(points) * (travel[-1] / points))
        return np.unique(np.append(candidates[spaced], ends))[::-1]

    def histogram(self, axis: tuple[float, float], bins: int) -> tuple[Floats, Ints, Ints]:
        """Edges, and the positives and negatives between them. The end bins also hold what lies beyond."""
        share = np.arange(bins + 1) / bins
        edges = axis[0] * (1 - share) + axis[1] * share
        found = self.steps(np.concatenate([[-np.inf], edges[1:-1], [np.inf]]))
        return edges, found.tp[:-1] - found.tp[1:], found.fp[:-1] - found.fp[1:]
