"""On what share of a layer's rows no class fires, and several do."""

from __future__ import annotations

import threading

import numpy as np

from pytest_shipgate.dataset import Dataset
from pytest_shipgate.facts import Coverage
from pytest_shipgate.measure.firing import fired_samples
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.stats.class_scores import ClassScores


class CoverageCounter:
    def __init__(self, data: Dataset) -> None:
        self._data, self._lock = data, threading.Lock()
        # How many classes fire on each sample.
        self._classes = np.zeros(len(data.samples.population.fold), np.min_scalar_type(len(data.classes)))
        self._partly_hidden: dict[str, float] = {}

    def add(self, name: str, scores: ClassScores, threshold: float) -> None:
        if scores.known is not None:  # it fires on those rows too, so it is looked at again
            self._partly_hidden[name] = threshold
        else:
            self._count(scores.fired_samples(threshold))

    def shares(self) -> Coverage:
        for _, samples in fired_samples(self._data, self._partly_hidden):
            self._count(samples)
        population = self._data.samples.population
        weights = population.counts if population.weights is None else population.sample_weights
        masks = self._classes == 0, self._classes > 1
        if weights is None:
            return Coverage(*(int(np.count_nonzero(mask)) / len(mask) for mask in masks))
        return Coverage(*(float(np.average(mask, weights=weights)) for mask in masks))

    def _count(self, samples: Ints) -> None:
        with self._lock:
            self._classes[samples] += 1
