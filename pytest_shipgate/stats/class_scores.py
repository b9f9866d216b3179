"""One class against the rest. It hands out rows from the top down, and reads no more of them than are asked for."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints, Pieces, gather, remainder, sum_by
from pytest_shipgate.stats.kernel.head import CutGuesser, Head, exceeds, head_over
from pytest_shipgate.stats.kernel.rows import Rows
from pytest_shipgate.stats.kernel.steps import Steps, steps
from pytest_shipgate.stats.population import Population

if TYPE_CHECKING:
    from pytest_shipgate.stats.goals import Rate
    from pytest_shipgate.stats.kernel.walk import Walk

__all__ = ["ClassScores", "Population"]
_NONE: Ints = np.empty(0, np.intp)


class ClassScores:
    def __init__(
        self,
        score: Pieces,
        sample: Ints | None,
        positives: Ints,
        population: Population,
        floor: float,
        head: Head | None = None,
        prevalence: float | None = None,
        hidden: Ints | None = None,
    ) -> None:
        """`sample` says whose each score is, when not every sample has one. `positives` are samples, ascending.

        `hidden` samples have no known truth for this class, and do not exist for it. A `prevalence` takes effect
        only where there are both positives and negatives.
        """
        self._pieces = score if isinstance(score, list) else [score]
        self.sample, self.population, self.floor, self.prevalence = sample, population, floor, prevalence
        self.hidden = _NONE if hidden is None else np.unique(hidden)
        self.positives = positives[~self._among(self.hidden, positives)] if len(self.hidden) else positives
        self.positives_by_fold = self._by_fold(self.positives)
        self.positive_count = int(self.positives_by_fold.sum())
        self.weighted = population.weights is not None or prevalence is not None
        self.plain = not self.weighted and not population.grouped  # so counts of rows are all the evidence there is
        self.walks: dict[Rate, Walk] = {}  # the longest so far, which searching and verifying share
        self._cut = np.inf
        self._top: Rows | None = None
        self._steps: tuple[Rows, Steps] | None = None
        if head is not None and head.cut >= floor:
            self._cut, self._top = head.cut, self._rows(head)

    @cached_property
    def negatives_by_fold(self) -> Ints:
        return self.population.rows_by_fold - self.positives_by_fold - self._by_fold(self.hidden)

    @property
    def negative_count(self) -> int:
        hidden = int(self._by_fold(self.hidden).sum()) if len(self.hidden) else 0
        return self.population.rows - self.positive_count - hidden

    @property
    def positive_weight(self) -> float:
        return self._unscaled[1] * self.scale[1]

    @property
    def negative_weight(self) -> float:
        return self._unscaled[0] * self.scale[0]

    @cached_property
    def scale(self) -> tuple[float, float]:
        """What the prevalence multiplies the weights of negatives and of positives by. Their total stays."""
        if self.prevalence is None or not all(self._unscaled):
            return 1.0, 1.0
        negative, positive = self._unscaled
        total = negative + positive
        return (1 - self.prevalence) * total / negative, self.prevalence * total / positive

    def weights(self, rows: Rows) -> Floats:
        """How many production rows each stands for. For a counted row, that is each of its copies."""
        weights = self.population.sample_weights[rows.sample]
        return weights if self.prevalence is None else weights * np.where(rows.truth, self.scale[1], self.scale[0])

    def label_weights(self, truth: bool) -> Floats:
        """Each group's weight of one label."""
        weights = self._label_weights[truth]
        return weights if self.prevalence is None else weights * self.scale[truth]

    @property
    def exhausted(self) -> bool:
        """Whether the rows handed out last were all those over the floor."""
        return self._cut <= self.floor

    def top(self, wanted: int, at_least: int = 0) -> Rows:
        """The highest rows over the floor, with whole ties: about `wanted` when none are at hand yet."""
        while self._top is None or (len(self._top.score) < at_least and not self.exhausted):
            wanted = max(wanted, at_least, 1)
            cut = max(self.floor, self.guess_cut(wanted))
            if cut < self._cut:
                self._cut, self._top = cut, self._rows(head_over(self._pieces, cut))
            wanted *= 2
        return self._top

    def top_steps(self, wanted: int, at_least: int = 0) -> Steps:
        """The curve of `top`."""
        rows = self.top(wanted, at_least)
        if self._steps is None or self._steps[0] is not rows:
            self._steps = rows, self.steps_of(rows)
        return self._steps[1]

    def steps_of(self, rows: Rows) -> Steps:
        return steps(rows, self.weights(rows) if self.weighted else None)

    def highest(self, wanted: int, at_least: int) -> Rows:
        """As `top`, but going on under the floor, and at last to the unscored rows."""
        rows, cut = self.top(wanted, at_least), self._cut
        wanted = max(wanted, at_least, 1)
        while len(rows.score) < at_least:
            if cut == -np.inf:
                return self.everything()
            if (lower := self.guess_cut(wanted)) < cut:
                rows, cut = self._rows(head_over(self._pieces, lower)), lower
            wanted *= 2
        return rows

    def fired(self, threshold: float) -> Rows:
        """The rows at or over a threshold, whatever the floor."""
        if self._top is not None and threshold > self._cut:
            return self._top.take(np.flatnonzero(self._top.score >= threshold))
        return self._rows(head_over(self._pieces, float(np.nextafter(threshold, -np.inf))))

    def scored(self) -> Rows:
        return self._rows(head_over(self._pieces, -np.inf))

    def everything(self) -> Rows:
        """Every row, the unscored ones at -inf."""
        return self._rows_of(np.delete(np.arange(len(self.population.fold)), self.hidden), self.all_scores())

    def positive_rows(self) -> Rows:
        """Every positive, the unscored ones at -inf."""
        sample, population = self.positives, self.population
        if self.sample is None:
            score = gather(self._pieces, sample).astype(float, copy=False)
        else:
            entry = np.flatnonzero(self._among(sample, self.sample))
            score = np.full(len(sample), -np.inf)
            score[sample.searchsorted(self.sample[entry])] = gather(self._pieces, entry)
        return Rows(score, np.ones(len(sample), bool), population.fold[sample], population.times(sample), sample)

    def negatives_over(self, cut: float) -> Rows:
        """They are not kept, since they may be most of the column."""
        if self._top is not None and cut >= self._cut:
            return self._top.take(np.flatnonzero((self._top.score > cut) & ~self._top.truth))
        over = np.concatenate([exceeds(piece, cut) for piece in self._pieces])
        for sample in (self.positives, self.hidden):
            over[sample if self.sample is None else self._among(sample, self.sample)] = False
        entry = np.flatnonzero(over)
        sample, population = entry if self.sample is None else self.sample[entry], self.population
        score = gather(self._pieces, entry).astype(float, copy=False)
        return Rows(score, np.zeros(len(entry), bool), population.fold[sample], population.times(sample), sample)

    def all_scores(self) -> Floats:
        """A copy of the scores of the samples that are not hidden, in order."""
        score = np.concatenate(self._pieces, dtype=float)
        if self.sample is not None:
            given, score = score, np.full(len(self.population.fold), -np.inf)
            score[self.sample] = given
        return np.delete(score, self.hidden) if len(self.hidden) else score

    def next_below(self, threshold: float) -> float:
        """The highest score between the floor and a threshold, else the floor."""
        near = self.top(1).score
        while not len(under := (near < threshold).nonzero()[0]) and not self.exhausted:
            near = self.top(1, at_least=len(near) + 1).score
        return float(near[under].max(initial=self.floor))

    @cached_property
    def _guesser(self) -> CutGuesser:
        return CutGuesser(self._pieces)

    @cached_property
    def _label_weights(self) -> tuple[Floats, Floats]:
        population = self.population
        positive = population.weights_by_group(self.positives)
        others = positive + population.weights_by_group(self.hidden) if len(self.hidden) else positive
        return remainder(population.group_weights, others), positive

    @cached_property
    def _unscaled(self) -> tuple[float, float]:
        if self.population.weights is None:
            return self.negative_count, self.positive_count
        negative, positive = self._label_weights
        return float(negative.sum()), float(positive.sum())

    def guess_cut(self, wanted: int) -> float:
        """A score that probably has `wanted` rows over it."""
        return self._guesser.cut(wanted)

    def _by_fold(self, sample: Ints) -> Ints:
        return sum_by(self.population.fold[sample], self.population.folds, self.population.times(sample))

    def _rows(self, head: Head) -> Rows:
        sample, score = head.entry if self.sample is None else self.sample[head.entry], head.score
        if len(self.hidden):
            known = ~self._among(self.hidden, sample)
            sample, score = sample[known], score[known]
        return self._rows_of(sample, score.astype(np.float64, copy=False))

    def _rows_of(self, sample: Ints, score: Floats) -> Rows:
        fold, times = self.population.fold[sample], self.population.times(sample)
        return Rows(score, self._among(self.positives, sample), fold, times, sample)

    def _among(self, ascending: Ints, sample: Ints) -> Bools:
        size = len(self.population.fold)
        if len(ascending) and len(sample) * 1000 < size:
            found: Bools = ascending.take(ascending.searchsorted(sample), mode="clip") == sample
            return found
        mask = np.zeros(size, bool)
        mask[ascending] = True
        return mask[sample]
