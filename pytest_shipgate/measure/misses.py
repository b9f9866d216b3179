"""Where each class's misses went, in a layer whose rows have one class."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pytest_shipgate.dataset import Batch, Dataset
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.arrays import Floats, Ints, sum_by
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import Calibration
from pytest_shipgate.text import natural_key
from pytest_shipgate.threshold import flipped


class MissCounter:
    """Counts, for each class, how many of its held-out misses each other class won.

    A class wins a miss if it has the row's highest score, and that is higher than the true class's own. Among rivals
    that tie, the first by name wins, so that the order of the columns does not show.
    """

    def __init__(self, data: Dataset) -> None:
        self._data, self._applies = data, _classes_compete(data)
        self._names = sorted(data.scores.names, key=natural_key)
        self._codes = {name: code for code, name in enumerate(self._names)}
        size = len(data.samples.population) if self._applies else 0
        self._highest, self._winner = np.full(size, -np.inf), np.zeros(size, np.int32)
        self._missed: dict[str, tuple[Ints, Floats]] = {}  # by class: the samples, and its own scores on them

    def watched(self) -> Dataset:
        """Return the data, such that reading its scores also finds each row's winner. That saves a second reading."""
        scores = self._data.scores
        if not self._applies:
            return self._data
        return replace(self._data, scores=scores._replace(batches=lambda: map(self._watch, scores.batches())))

    def _watch(self, batch: Batch) -> Batch:
        """Let the classes of a batch compete for their rows."""
        for index, name in enumerate(batch.names):
            code, score = self._codes[name], batch.scores[index]
            samples = None if batch.samples is None else batch.samples[index]
            entry = np.flatnonzero(score >= (self._highest if samples is None else self._highest[samples]))
            sample, score = entry if samples is None else samples[entry], score[entry]
            wins = (score > self._highest[sample]) | (code < self._winner[sample])
            self._highest[sample], self._winner[sample[wins]] = score, code
        return batch

    def add(self, name: str, scores: ClassScores, calibration: Calibration) -> None:
        """Note the positives that a class misses out of fold. Its thresholds are in the user's units."""
        if not self._applies:
            return
        by_fold = calibration.fold_thresholds or [calibration.threshold] * scores.population.folds
        lower_is_better = self._data.lower_is_better
        thresholds = np.array([np.inf if found is None else flipped(found, lower_is_better) for found in by_fold])
        positives = scores.positive_rows()
        missed = positives[positives.score < thresholds[positives.fold]]
        self._missed[name] = missed.sample, missed.score

    def with_misses(self, result: ClassResult) -> ClassResult:
        """Give a class its misses by winner, the commonest first. Call it once every class has been read."""
        if not self._applies:
            return result
        sample, score = self._missed[result.name]
        lost = sample[self._highest[sample] > score]
        totals = sum_by(self._winner[lost], 0, self._data.samples.population.counts_of(lost))
        winners = sorted(np.flatnonzero(totals).tolist(), key=lambda code: -totals[code])
        return result.with_measured(misses={self._names[code]: int(totals[code]) for code in winners})


def _classes_compete(data: Dataset) -> bool:
    """Whether no row has several labels, and each has the scores of several classes side by side."""
    counted_by_class = data.samples.population.counts is not None and data.scores.layout == "long"
    if len(data.scores.names) < 2 or data.judged_only or counted_by_class:
        return False
    if data.truth.single_labels is not None:
        return True
    labelled = [data.truth.positives(name) for name in data.truth.names]
    total = sum(map(len, labelled))
    return 0 < total <= len(data.samples.population) and len(np.unique(np.concatenate(labelled))) == total
