"""One class against the rest. It hands out rows from the top down, and reads no more of them than are asked for."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints, Pieces, sum_by
from pytest_shipgate.stats.kernel.head import Head, guess_cuts, head_over
from pytest_shipgate.stats.kernel.rows import Rows


class Population(NamedTuple):
    """What the classes of a layer share."""

    fold: Ints
    folds: int
    counts: Ints | None = None  # how many rows each sample stands for
    groups: Ints | None = None  # dense codes, each within one fold; None for independent rows
    weights: Floats | None = None  # how many production rows each stands for; all positive
    sampled_by: Literal["label", "score"] | None = None  # what decided a sample's chance of being labelled

    @property
    def rows(self) -> int:
        return len(self.fold) if self.counts is None else int(self.counts.sum())

    def weight(self, sample: Ints) -> Ints | None:
        return None if self.counts is None else self.counts[sample][:, None]


class ClassScores:
    def __init__(
        self,
        score: Pieces,
        sample: Ints | None,
        positives: Ints,
        population: Population,
        floor: float,
        head: Head | None = None,
    ) -> None:
        """`sample` says whose each score is, when not every sample has one. `positives` are samples, ascending."""
        self._pieces = score if isinstance(score, list) else [score]
        self.sample, self.positives = sample, positives
        self.population, self.floor = population, floor
        self.positives_by_fold = sum_by(population.fold[positives], population.folds, population.weight(positives))
        self.positive_count = int(self.positives_by_fold.sum())
        self._cut = np.inf
        self._top: Rows | None = None
        if head is not None and head.cut >= floor:
            self._cut, self._top = head.cut, self._rows(head)

    @property
    def exhausted(self) -> bool:
        """Whether the rows handed out last were all those over the floor."""
        return self._cut <= self.floor

    def top(self, wanted: int, at_least: int = 0) -> Rows:
        """The highest rows over the floor, with whole ties: about `wanted` when none are at hand yet."""
        while self._top is None or (len(self._top.score) < at_least and not self.exhausted):
            wanted = max(wanted, at_least, 1)
            cut = max(self.floor, float(guess_cuts(self._pieces, np.array([wanted]))[0]))
            if cut < self._cut:
                self._cut, self._top = cut, self._rows(head_over(self._pieces, cut))
            wanted *= 2
        return self._top

    def fired(self, threshold: float) -> Rows:
        """The rows at or over a threshold, whatever the floor."""
        if self._top is not None and threshold > self._cut:
            return self._top.take(np.flatnonzero(self._top.score >= threshold))
        return self._rows(head_over(self._pieces, float(np.nextafter(threshold, -np.inf))))

    def scored(self) -> Rows:
        return self._rows(head_over(self._pieces, -np.inf))

    def next_below(self, threshold: float) -> float:
        """The highest score between the floor and a threshold, else the floor."""
        near = self.top(1).score
        while not (near < threshold).any() and not self.exhausted:
            near = self.top(1, at_least=len(near) + 1).score
        return float(near[near < threshold].max(initial=self.floor))

    def _rows(self, head: Head) -> Rows:
        sample = head.entry if self.sample is None else self.sample[head.entry]
        fold, weight = self.population.fold[sample], self.population.weight(sample)
        return Rows(head.score.astype(np.float64, copy=False), self._is_positive(sample), fold, weight, sample)

    def _is_positive(self, sample: Ints) -> Bools:
        size = len(self.population.fold)
        if len(self.positives) and len(sample) * 1000 < size:
            found: Bools = self.positives.take(self.positives.searchsorted(sample), mode="clip") == sample
            return found
        mask = np.zeros(size, bool)
        mask[self.positives] = True
        return mask[sample]
