"""A class's curve and histogram in outline. Only scores are sorted, which is much quicker than ordering rows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.steps import Steps

_CANDIDATES = 100  # of each kind, from which the steps to draw are chosen
_FEWEST = 40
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


def _distinct(*scores: Floats) -> Floats:
    """Highest first. `np.unique` takes several times as long on so few."""
    every = np.sort(np.concatenate(scores))[::-1]
    distinct: Floats = every[np.concatenate([[True], every[1:] != every[:-1]])]
    return distinct


def _finite(ascending: Floats) -> Floats:
    return ascending[ascending.searchsorted(-np.inf, "right") :]


def _labels(column: ClassScores) -> tuple[_Label, _Label]:
    if not (column.weighted or len(column.hidden)) and column.population.counts is None and column.sample is None:
        negatives = column.all_scores()
        positives = np.sort(negatives[column.positives])
        negatives[column.positives] = -np.inf
        negatives.sort()
        return _Label(_finite(positives)), _Label(_finite(negatives))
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
        self._sorted = [label.scores for label in (self._positives, self._negatives) if len(label.scores)]
        self.lowest = min((float(scores[0]) for scores in self._sorted), default=math.inf)
        self.highest = max((float(scores[-1]) for scores in self._sorted), default=-math.inf)

    def steps(self, thresholds: Floats) -> Steps:
        (tp, tp_weight), (fp, fp_weight) = self._positives.reached(thresholds), self._negatives.reached(thresholds)
        return Steps(thresholds, tp, fp, tp_weight, fp_weight)

    def lowest_fired(self, thresholds: Floats) -> Floats:
        """The score on which each threshold falls. Those that fire on nothing are left out."""
        thresholds = thresholds[thresholds <= self.highest]
        found = np.full(len(thresholds), self.highest)
        for own in self._sorted:
            near = own.take(own.searchsorted(thresholds), mode="clip")
            np.minimum(found, near, out=found, where=near >= thresholds)
        return found

    def next_below(self, scores: Floats) -> Floats:
        found = np.full(len(scores), -np.inf)
        for own in self._sorted:
            near = own[own.searchsorted(scores) - 1]
            np.maximum(found, near, out=found, where=near < scores)
        return found

    def axis(self, marked: Floats) -> tuple[float, float]:
        """All scores, but for a few extreme ones that would squeeze the rest."""
        lowest, highest = self.lowest, self.highest
        bulk = np.concatenate([self._positives.bulk(), self._negatives.bulk(), marked.clip(lowest, highest)])
        low, high = float(bulk.min()), float(bulk.max())
        if width := high - low:
            if low - lowest > 2 * width:
                lowest = float(self.lowest_fired(np.array([low - width / 2]))[0])
            if highest - high > 2 * width:
                highest = max(high, float(self.next_below(np.array([high + width / 2]))[0]))
        return lowest, highest if highest > lowest else highest + (abs(highest) / 2 or 1)

    def drawn(self, marked: Floats, axis: tuple[float, float], points: int) -> Floats:
        """Up to about so many scores, highest first: evenly spaced along the drawn lines, and the marked ones."""
        positives = self._positives.sampled()
        # The score just over a positive's is the corner at which the curve turns.
        corners = self.lowest_fired(np.nextafter(positives, np.inf))
        even = self.lowest_fired(axis[0] * (1 - _EVEN) + axis[1] * _EVEN)
        ends = np.concatenate([[self.lowest, self.highest], self.lowest_fired(marked)])
        candidates = _distinct(positives, corners, self._negatives.sampled(), even, ends)
        if len(candidates) <= points:
            return candidates
        found = self.steps(candidates)
        tp, fp = found.tp_weight, found.fp_weight
        lines = np.array([tp, tp / (tp + fp), np.log1p(found.fp), candidates.clip(*axis) / 2])
        moved = np.abs(np.diff(lines)).cumsum(axis=1)
        travel = np.append(0, (moved / np.maximum(moved[:, -1:], 1e-300)).sum(axis=0))
        points = min(points, _FEWEST + 2 * len(self._positives.scores))  # each positive makes two corners at most
        spaced = travel[:-1].searchsorted(np.arange(points) * (travel[-1] / points))
        return _distinct(candidates[spaced], ends)

    def histogram(self, axis: tuple[float, float], bins: int) -> tuple[Floats, Ints, Ints]:
        """Edges, and the positives and negatives between them. The end bins also hold what lies beyond."""
        share = np.arange(bins + 1) / bins
        edges = axis[0] * (1 - share) + axis[1] * share
        found = self.steps(np.concatenate([[-np.inf], edges[1:-1], [np.inf]]))
        return edges, found.tp[:-1] - found.tp[1:], found.fp[:-1] - found.fp[1:]
