"""One class against the rest. It hands out rows from the top down, and reads no more of them than are asked for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints, Pieces, gather, remainder, sum_by
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.stats.kernel.head import WHOLE_BELOW, CutGuesser, Head, cut_under, exceeds, head_over, with_room
from pytest_shipgate.stats.kernel.rows import Rows
from pytest_shipgate.stats.kernel.steps import Steps, steps
from pytest_shipgate.stats.kernel.walk import Walk
from pytest_shipgate.stats.population import Population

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
        known: Ints | None = None,
    ) -> None:
        """`sample` says whose each score is, when not every sample has one. `positives` are samples, ascending.

        `hidden` samples have no known truth for this class, and do not exist for it. Where they are most of the
        layer, give the others as `known` instead, ascending. A `prevalence` takes effect only with both labels.
        """
        self.pieces = score if isinstance(score, list) else [score]
        self.sample, self.population, self.floor, self.prevalence = sample, population, floor, prevalence
        if known is None and hidden is not None and len(hidden):
            known = np.delete(np.arange(len(population.fold)), hidden)
        self.known = known
        self.own = population if known is None else population.among(known)  # the samples that exist for this class
        self.positives = positives if known is None else positives[self._among(known, positives)]
        counts = population.counts
        self.positive_count = len(self.positives) if counts is None else int(counts[self.positives].sum())
        self.weighted = population.weights is not None or prevalence is not None
        self.plain = not self.weighted and not population.grouped  # so counts of rows are all the evidence there is
        self.walks: dict[Rate, Walk] = {}  # the longest so far, which searching and verifying share
        self.adjacent: Floats | None = None  # all the scores in some range, which a search has come by
        self._is_long = sum(map(len, self.pieces)) >= WHOLE_BELOW
        self._cut = np.inf
        self._top: Rows | None = None
        self._steps: tuple[Rows, Steps] | None = None
        if head is not None and head.cut >= floor:
            self._cut, self._top = head.cut, self._rows(head)

    @cached_property
    def positives_by_fold(self) -> Ints:
        population = self.population
        return sum_by(population.fold[self.positives], population.folds, population.times(self.positives))

    @cached_property
    def negatives_by_fold(self) -> Ints:
        return self.own.rows_by_fold - self.positives_by_fold

    @property
    def hidden(self) -> Ints:
        return _NONE if self.known is None else np.delete(np.arange(len(self.population.fold)), self.known)

    def local(self, sample: Ints) -> Ints:
        """Samples as `own` numbers them."""
        return sample if self.known is None else self.known.searchsorted(sample)

    @property
    def negative_count(self) -> int:
        return self.own.rows - self.positive_count

    @property
    def positive_weight(self) -> float:
        return self._unscaled[1] * self.scale[1] if self.weighted else float(self.positive_count)

    @property
    def negative_weight(self) -> float:
        return self._unscaled[0] * self.scale[0] if self.weighted else float(self.negative_count)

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
        """The weight of one label in each group of `own`."""
        weights = self._label_weights[truth]
        return weights if self.prevalence is None else weights * self.scale[truth]

    @property
    def exhausted(self) -> bool:
        """Whether the rows handed out last were all those over the floor."""
        return self._cut <= self.floor

    @property
    def unread(self) -> bool:
        return self._top is None

    def top(self, wanted: int, at_least: int = 0) -> Rows:
        """The highest rows over the floor, with whole ties: about `wanted` when none are at hand yet."""
        while self._top is None or (len(self._top.score) < at_least and not self.exhausted):
            wanted = max(wanted, at_least, 1)
            cut = max(self.floor, self.guess_cut(wanted))
            if cut < self._cut:
                self._read(cut)
            wanted *= 2
        return self._top

    def read_if_few(self, wanted: int, most: int) -> bool:
        """Reads `top` down to the rows that are wanted, and says whether they are few. If not, it goes back."""
        before = self._cut, self._top
        if self._top is None and not self._is_long and len(self.pieces) == 1:
            self._read(max(self.floor, cut_under(self.pieces[0], with_room(wanted))))
        size = len(self.top(wanted, at_least=wanted).score)
        if size > most and before[1] is not None:
            self._cut, self._top = before
        return 0 < size <= most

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
                rows, cut = self._rows(head_over(self.pieces, lower)), lower
            wanted *= 2
        return rows

    def fired(self, threshold: float) -> Rows:
        """The rows at or over a threshold, whatever the floor."""
        if self._top is not None and threshold > self._cut:
            return self._top.take((self._top.score >= threshold).nonzero()[0])
        return self._rows(head_over(self.pieces, float(np.nextafter(threshold, -np.inf))))

    def fired_samples(self, threshold: float) -> Ints:
        if self._top is not None and threshold > self._cut:
            return self._top.sample[self._top.score >= threshold]
        return self.fired(threshold).sample

    def scored(self) -> Rows:
        return self._rows(head_over(self.pieces, -np.inf))

    def everything(self) -> Rows:
        """Every row, the unscored ones at -inf."""
        return self._rows_of(np.arange(len(self.own.fold)) if self.known is None else self.known, self.all_scores())

    def positive_rows(self) -> Rows:
        """Every positive, the unscored ones at -inf."""
        sample, population = self.positives, self.population
        if self.sample is None:
            score = gather(self.pieces, sample).astype(float, copy=False)
        else:
            entry = np.flatnonzero(self._among(sample, self.sample))
            score = np.full(len(sample), -np.inf)
            score[sample.searchsorted(self.sample[entry])] = gather(self.pieces, entry)
        return Rows(score, np.ones(len(sample), bool), population.fold[sample], population.times(sample), sample)

    def negatives_over(self, cut: float) -> Rows:
        """They are not kept, since they may be most of the column."""
        if self._top is not None and cut >= self._cut:
            return self._top.take(np.flatnonzero((self._top.score > cut) & ~self._top.truth))
        over = np.concatenate([exceeds(piece, cut) for piece in self.pieces])
        over[self.positives if self.sample is None else self._among(self.positives, self.sample)] = False
        if self.known is not None:
            over &= self._among(self.known, np.arange(len(over)) if self.sample is None else self.sample)
        entry = np.flatnonzero(over)
        sample, population = entry if self.sample is None else self.sample[entry], self.population
        score = gather(self.pieces, entry).astype(float, copy=False)
        return Rows(score, np.zeros(len(entry), bool), population.fold[sample], population.times(sample), sample)

    def all_scores(self) -> Floats:
        """A copy of the scores of the samples that are not hidden, in order."""
        score = np.concatenate(self.pieces, dtype=float)
        if self.sample is None:
            return score if self.known is None else score[self.known]
        kept = slice(None) if self.known is None else self._among(self.known, self.sample)
        every = np.full(len(self.own.fold), -np.inf)
        every[self.local(self.sample[kept])] = score[kept]
        return every

    def next_below(self, threshold: float) -> float:
        """The highest score between the floor and a threshold, else the floor."""
        return self.next_below_each([threshold])[0]

    def next_below_each(self, ascending: Sequence[float]) -> list[float]:
        while True:
            near = self.adjacent
            if near is None or not (near.min(initial=np.inf) < ascending[0] and ascending[-1] <= near.max()):
                near = self.top(1).score
            if len(near) > 2000:  # sort only those among the thresholds, and the next one down
                near = near[(near < ascending[-1]).nonzero()[0]]
                low = near < ascending[0]
                near = np.append(near[~low], near[low].max() if low.any() else [])
            near = np.sort(near)
            under = near.searchsorted(ascending).tolist()
            if under[0] or self.exhausted:
                return [float(near[count - 1]) if count else self.floor for count in under]
            self.top(1, at_least=len(self.top(1).score) + 1)

    @cached_property
    def _guesser(self) -> CutGuesser:
        return CutGuesser(self.pieces)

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

    def guess_cut(self, wanted: int) -> float:
        """A score that probably has `wanted` rows over it."""
        return self._guesser.cut(wanted) if self._is_long else -np.inf

    def _read(self, cut: float) -> None:
        self._cut, self._top = cut, self._rows(head_over(self.pieces, cut))

    def _rows(self, head: Head) -> Rows:
        sample, score = head.entry if self.sample is None else self.sample[head.entry], head.score
        if self.known is not None:
            known = self._among(self.known, sample)
            sample, score = sample[known], score[known]
        return self._rows_of(sample, score.astype(np.float64, copy=False))

    def _rows_of(self, sample: Ints, score: Floats) -> Rows:
        fold, times = self.population.fold[sample], self.population.times(sample)
        return Rows(score, self._among(self.positives, sample), fold, times, sample)

    def _among(self, ascending: Ints, sample: Ints) -> Bools:
        size = len(self.population.fold)
        if len(ascending) and len(sample) * 300 < size:
            found: Bools = ascending.take(ascending.searchsorted(sample), mode="clip") == sample
            return found
        mask = np.zeros(size, bool)
        mask[ascending] = True
        return mask[sample]
