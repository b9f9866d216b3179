"""A simulated layer of equal classes, retrained and judged against its baseline as a run of the gate would."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import stats

from benchmarks.shapes import TARGET
from pytest_shipgate.api.keywords import layer_of
from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.baseline.store import baseline_of
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.stats.arrays import Bools, Floats, Ints

CLASSES = 20
RECALL = 0.8  # true, at a precision of TARGET
NO_ADVICE = ReportNeeds(advice=False)


class Rows(NamedTuple):
    truth: Bools  # rows x classes
    groups: Ints | None
    weights: Floats | None


@dataclass(frozen=True)
class Setting:
    """A class's score is noise, raised on its own rows. One row in 20 is its own, however many classes there are."""

    positives: int
    classes: int = CLASSES  # a multiple of 20
    keys: Mapping[str, Any] = field(default_factory=lambda: {"precision": TARGET})
    correlation: float = 0.9  # of the noise of two models
    groups: int = 0
    one_label: bool = False  # whether a group's rows share their label
    shared: float = 0.5  # the part of the noise that a group shares
    weighted: bool = False
    output: Callable[[Floats, Bools, Generator], Floats] = lambda scores, truth, rng: scores
    hard_labels: bool = False

    def rows(self, rng: Generator) -> Rows:
        count = CLASSES * self.positives
        size = count // self.groups if self.one_label else 1
        blocks = [
            rng.permutation(np.arange(count // size) % CLASSES).repeat(size) for _ in range(self.classes // CLASSES)
        ]
        truth = np.hstack([labels[:, None] == np.arange(CLASSES) for labels in blocks])
        groups = np.arange(count) * self.groups // count if self.groups else None
        return Rows(truth, groups, rng.choice([1.0, 5.0], count) if self.weighted else None)

    def noise(self, rng: Generator, rows: Rows) -> Floats:
        own = rng.normal(size=rows.truth.shape)
        if rows.groups is None:
            return own
        of_group = rng.normal(size=(self.groups, self.classes))[rows.groups]
        return math.sqrt(self.shared) * of_group + math.sqrt(1 - self.shared) * own

    def retrained(self, rng: Generator, rows: Rows, noise: Floats) -> Floats:
        return self.correlation * noise + math.sqrt(1 - self.correlation**2) * self.noise(rng, rows)

    def judge(
        self, rng: Generator, rows: Rows, scores: Floats, reference: Reference | None, needs: ReportNeeds = NO_ADVICE
    ) -> LayerResult:
        layer, output = layer_of(self.keys, self.hard_labels), self.output(scores, rows.truth, rng)
        labels = rows.truth.argmax(axis=1) if self.classes == CLASSES else rows.truth
        names = None if self.hard_labels else list(range(self.classes))
        arrays = Arrays(labels, output, names, 5, rows.groups, weights=rows.weights, predictions=self.hard_labels)
        return judge_layer(layer, read_arrays(arrays, layer.source), reference, needs, Progress())


def operating_point(recall: Any) -> Any:
    """The threshold at which a class of this true recall has a true precision of TARGET."""
    return stats.norm.isf(recall * (1 - TARGET) / TARGET / (CLASSES - 1))


def scored(rows: Rows, noise: Floats, recall: Any = RECALL) -> Floats:
    """`recall` is one figure, or one for each class."""
    return noise + rows.truth * (operating_point(recall) + stats.norm.ppf(recall))


def baseline(result: LayerResult) -> Reference:
    return Reference(baseline_of(GateResult([result])))
