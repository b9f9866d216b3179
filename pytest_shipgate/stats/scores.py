"""The samples of a layer, and one class's scores on them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints, remainder, sum_by
from pytest_shipgate.stats.curve import Curve, Rows


class Timeline(NamedTuple):
    """When the samples of a layer happened."""

    period: Ints  # from 0 to 39, by each sample's own time
    quarter: Ints  # numbered without gaps; equal times may leave fewer than four
    groups: Ints | None = None  # those that the user gave, each of which lies within one of the population's

    @property
    def latest(self) -> int:
        """The number of the latest quarter."""
        return int(self.quarter.max())


@dataclass(frozen=True, eq=False)
class Population:
    """The samples of a layer, and how they were drawn. What is worked out from them serves all its classes."""

    fold: Ints
    folds: int
    counts: Ints | None = None  # how many independent rows each sample stands for; never with groups or weights
    groups: Ints | None = None  # dense codes, each within one fold; None for independent rows
    weights: Floats | None = None  # how many production rows each stands for; all positive
    sampled_by: Literal["label", "score"] | None = None  # what decided a sample's chance of being labelled
    time: Timeline | None = None  # with it, the groups are periods, unless the rows are counted

    def __len__(self) -> int:
        return len(self.fold)

    @cached_property
    def rows(self) -> int:
        """How many rows the samples stand for."""
        return len(self) if self.counts is None else int(self.counts.sum())

    @cached_property
    def rows_by_fold(self) -> Ints:
        return sum_by(self.fold, self.folds, self.counts)

    @cached_property
    def group_count(self) -> int:
        return len(self) if self.groups is None else int(self.groups.max(initial=0)) + (len(self) > 0)

    @property
    def grouped(self) -> bool:
        """Whether any samples share a group."""
        return self.group_count < len(self)

    @cached_property
    def untimed(self) -> Population:
        """The same samples, in only the groups that the user gave."""
        return self if self.time is None else replace(self, groups=self.time.groups, time=None)

    @cached_property
    def ungrouped(self) -> Population:
        """The same samples, in neither groups nor periods."""
        return replace(self, groups=None, time=None)

    def among(self, sample: Ints) -> Population:
        """Return some of the samples, numbered afresh."""
        groups = np.unique(self.group_of(sample), return_inverse=True)[1] if self.grouped else None
        weights = None if self.weights is None else self.sample_weights[sample]
        return Population(self.fold[sample], self.folds, self.counts_of(sample), groups, weights, self.sampled_by)

    def counts_of(self, sample: Ints) -> Ints | None:
        return None if self.counts is None else self.counts[sample]

    def group_of(self, sample: Ints) -> Ints:
        """Return the samples' groups. Where no samples share a group, each is its own."""
        return self.groups[sample] if self.groups is not None and self.grouped else sample

    def weights_by_group(self, sample: Ints) -> Floats:
        """Total the weight that some samples give each group."""
        weights = None if self.weights is None else self.sample_weights[sample]
        return np.bincount(self.group_of(sample), weights, self.group_count).astype(float, copy=False)

    @cached_property
    def members(self) -> Ints:
        """One sample of each group."""
        samples = np.arange(len(self))
        members = np.zeros(self.group_count, np.intp)
        members[self.group_of(samples)] = samples
        return members

    @cached_property
    def sample_weights(self) -> Floats:
        """Each sample's weight. Only ratios matter, so weights whose squares would overflow are scaled."""
        if self.weights is None:
            return np.broadcast_to(1.0, len(self))
        heaviest = float(self.weights.max(initial=0))
        return self.weights.astype(float, copy=False) if 1e-60 < heaviest < 1e60 else self.weights / heaviest

    @cached_property
    def group_weights(self) -> Floats:
        if self.groups is None or not self.grouped:
            return self.sample_weights
        return np.bincount(self.groups, self.sample_weights).astype(float, copy=False)


class ClassScores:
    """One class against the rest. It sorts only as many of its top rows as are asked for, and keeps that curve.

    >>> population = Population(fold=np.array([0, 1, 0, 1]), folds=2)
    >>> scores = ClassScores(np.array([0.1, 0.9, 0.8, 0.0]), np.array([1]), population)
    >>> scores.top(2).thresholds.tolist(), scores.negative_count
    ([0.9, 0.8], 3)
    """

    def __init__(
        self,
        score: Floats,
        positives: Ints,
        population: Population,
        floor: float = 0.0,
        sample: Ints | None = None,
        known: Ints | None = None,
        prevalence: float | None = None,
    ) -> None:
        """`positives` are samples, ascending. `sample` says whose each score is, where not every sample has one.

        Where some samples have no known truth for this class, `known` lists the others, ascending. A `prevalence`
        takes effect only with both labels.
        """
        self.population, self.floor, self.known, self.prevalence = population, floor, known, prevalence
        self.own = population  # the samples that exist for this class
        self._with_hidden = None  # every score and whose it is, where some have no known truth
        if known is not None:
            self._with_hidden = score, sample
            self.own = population.among(known)
            positives = positives[self._among(known, positives)]
            kept = known if sample is None else np.flatnonzero(self._among(known, sample))
            score, sample = score[kept], known if sample is None else sample[kept]
        self.positives, self._sample = positives, sample
        self._score = np.ascontiguousarray(score, np.float64)
        counts = population.counts_of(positives)
        self.positive_count = len(positives) if counts is None else int(counts.sum())
        self.negative_count = self.own.rows - self.positive_count
        self.weighted = population.weights is not None or prevalence is not None
        self.plain = not self.weighted and not population.grouped  # so counts of rows are all the evidence there is
        self._curve: Curve | None = None
        self._cut = math.inf  # the curve has every row over this score

    def as_independent(self) -> ClassScores:
        """Return the same scores, with their rows taken as independent and unweighted."""
        population = replace(self.population, groups=None, weights=None, time=None)
        return ClassScores(self._score, self.positives, population, self.floor, self._sample, self.known)

    def in_quarter(self, quarter: int) -> ClassScores:
        """Return the scores of one quarter of the layer's time, with their rows taken as independent."""
        assert self.population.time is not None
        inside = self.population.time.quarter == quarter
        known = np.flatnonzero(inside) if self.known is None else self.known[inside[self.known]]
        population = self.population.ungrouped
        return ClassScores(self._score, self.positives, population, self.floor, self._sample, known, self.prevalence)

    def local(self, sample: Ints) -> Ints:
        """Number samples as `own` does."""
        return sample if self.known is None else self.known.searchsorted(sample)

    @property
    def hidden(self) -> Ints:
        """The samples that have no known truth for this class."""
        return np.empty(0, np.intp) if self.known is None else np.delete(np.arange(len(self.population)), self.known)

    @cached_property
    def positives_by_fold(self) -> Ints:
        population = self.population
        return sum_by(population.fold[self.positives], population.folds, population.counts_of(self.positives))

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

    def label_weights(self, truth: bool) -> Floats:
        """Return the weight of one label in each group of `own`."""
        weights = self._label_weights[truth]
        return weights if self.prevalence is None else weights * self.scale[truth]

    @cached_property
    def _label_weights(self) -> tuple[Floats, Floats]:
        positive = self.own.weights_by_group(self.local(self.positives))
        return remainder(self.own.group_weights, positive), positive

    @cached_property
    def _unscaled(self) -> tuple[float, float]:
        if self.population.weights is None:
            return self.negative_count, self.positive_count
        negative, positive = self._label_weights
        return float(negative.sum()), float(positive.sum())

    def top(self, rows: int) -> Curve:
        """Return the curve of at least so many of the highest rows, or of all those over the floor."""
        if self._curve is None or (len(self._curve.rows) < rows and not self.exhausted):
            self._cut = max(self.floor, self.cut_under(rows))
            self._curve = Curve(self.rows_over(self._cut))
        return self._curve

    @property
    def exhausted(self) -> bool:
        """Whether the curve that `top` gave last has every row over the floor."""
        return self._cut <= self.floor

    def top_past_floor(self, rows: int) -> Curve:
        """Return a curve as `top` does, but go on under the floor, and at last to the unscored rows."""
        curve = self.top(rows)
        if len(curve.rows) >= rows:
            return curve
        scored = self.rows_over(self.cut_under(rows))
        return Curve(scored if len(scored) >= rows else self.everything())

    def down_to(self, threshold: float) -> Curve:
        """Return a curve that has every row at or over a threshold, whatever the floor."""
        if self._curve is not None and threshold > self._cut:
            return self._curve
        cut = math.nextafter(threshold, -math.inf)
        curve = Curve(self.rows_over(cut))
        if cut >= self.floor:
            self._cut, self._curve = cut, curve
        return curve

    def whole_curve(self) -> Curve:
        """Return the curve of every scored row, whatever the floor."""
        return Curve(self.rows_over(-math.inf))

    def cut_under(self, rows: int) -> float:
        """Return the highest number that has so many scores over it, or -inf where there are no more than that."""
        if rows >= len(self._score):
            return -math.inf
        return math.nextafter(np.partition(self._score, -rows)[-rows], -math.inf)

    def rows_over(self, cut: float) -> Rows:
        """Return the rows with a score over a cut, unsorted."""
        entry = np.flatnonzero(self._score > cut)
        return self._rows(entry if self._sample is None else self._sample[entry], self._score[entry])

    def negatives_over(self, cut: float) -> Rows:
        """Return the negatives with a score over a cut, unsorted."""
        over = self._score > cut
        over[self.positives if self._sample is None else self._among(self.positives, self._sample)] = False
        entry = np.flatnonzero(over)
        sample = entry if self._sample is None else self._sample[entry]
        return self._rows(sample, self._score[entry], np.zeros(len(entry), bool))

    def fired(self, threshold: float) -> Rows:
        """Return the rows at or over a threshold, whatever the floor."""
        if self._curve is not None and threshold > self._cut:
            return self._curve.fired(threshold)
        return self.rows_over(math.nextafter(threshold, -math.inf))

    def shares_between(self, low: float, high: float = math.inf) -> tuple[Ints, Floats]:
        """Return the samples that score from `low` up to under `high`, with each one's share of production rows.

        Samples without a known truth count too, unless a prevalence has to weigh each by its truth.
        """
        population = self.population
        if self._with_hidden is None or self.prevalence is not None:
            rows = self.fired(low)
            rows = rows[rows.score < high]
            sample, total = rows.sample, self.positive_weight + self.negative_weight
            weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        else:
            score, whose = np.asarray(self._with_hidden[0], np.float64), self._with_hidden[1]
            entry = np.flatnonzero((score >= low) & (score < high))
            sample = entry if whose is None else whose[entry]
            weight = population.sample_weights[sample]
            total = population.rows if population.weights is None else float(population.sample_weights.sum())
        counts = population.counts_of(sample)
        return sample, (weight if counts is None else weight * counts) / total

    def share_between(self, low: float, high: float = math.inf) -> float:
        """Return the share of production rows that score from `low` up to under `high`.

        >>> population = Population(fold=np.zeros(4, int), folds=1)
        >>> ClassScores(np.array([0.9, 0.6, 0.5, 0.1]), np.array([0]), population).share_between(0.5, 0.9)
        0.5
        """
        return min(1.0, float(self.shares_between(low, high)[1].sum()))

    def everything(self) -> Rows:
        """Return every row, with the unscored ones at -inf."""
        sample = np.arange(len(self.own)) if self.known is None else self.known
        return self._rows(sample, self.scores_of(sample))

    def positive_rows(self) -> Rows:
        """Return every positive, with the unscored ones at -inf."""
        return self._rows(self.positives, self.scores_of(self.positives), np.ones(len(self.positives), bool))

    def scores_of(self, ascending: Ints) -> Floats:
        """Return the scores of some samples, with -inf for the unscored ones."""
        if self._sample is None:
            return self._score[ascending]
        entry = np.flatnonzero(self._among(ascending, self._sample))
        score = np.full(len(ascending), -np.inf)
        score[ascending.searchsorted(self._sample[entry])] = self._score[entry]
        return score

    def next_below(self, threshold: float) -> float:
        """Return the highest score between the floor and a threshold, or else the floor."""
        if self._curve is not None and (step := self._curve.steps_fired(threshold)) < len(self._curve):
            return float(self._curve.thresholds[step])
        return float(self._score[self._score < threshold].max(initial=self.floor))

    def auc(self) -> float | None:
        """Return the chance that a positive outscores a negative in production. Unscored rows tie last."""
        if not (self.positive_count and self.negative_count):
            return None
        curve = self.whole_curve()
        tp = np.concatenate([[0], curve.tp_weight / self.positive_weight, [1]])
        fp = np.concatenate([[0], curve.fp_weight / self.negative_weight, [1]])
        return float((np.diff(fp) * (tp[1:] + tp[:-1])).sum() / 2)

    def _rows(self, sample: Ints, score: Floats, truth: Bools | None = None) -> Rows:
        population, weight = self.population, None
        if truth is None:
            truth = self._among(self.positives, sample)
        if self.weighted:
            weight = population.sample_weights[sample]
        if self.prevalence is not None:
            weight = weight * np.where(truth, self.scale[1], self.scale[0])
        return Rows(score, truth, population.fold[sample], sample, population.counts_of(sample), weight)

    def _among(self, ascending: Ints, sample: Ints) -> Bools:
        """Say which samples are among some others."""
        # A small class of a large layer must not pay for a mask of the whole layer.
        if len(ascending) and len(sample) * 300 < len(self.population):
            found: Bools = ascending.take(ascending.searchsorted(sample), mode="clip") == sample
            return found
        mask = np.zeros(len(self.population), bool)
        mask[ascending] = True
        return mask[sample]
