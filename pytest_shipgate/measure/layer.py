"""The facts of one layer."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from pytest_shipgate.config.model import Layer, matches
from pytest_shipgate.config.policy import read_policy
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import DataError
from pytest_shipgate.measure.classes import columns_of, unscored
from pytest_shipgate.measure.measurer import Measurer, ReportNeeds
from pytest_shipgate.measure.slices import graded
from pytest_shipgate.progress import Progress
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.stats.arrays import in_threads
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.text import did_you_mean, listed, quoted

_THREADS_PAY_FROM = 10_000  # positives in a class; under that, Python's own work is most of the time


class _Measured(NamedTuple):
    classes: dict[str, ClassResult]
    floor: float
    blanks: int


def measure_layer(layer: Layer, data: Dataset, needs: ReportNeeds, tracked: bool, progress: Progress) -> LayerResult:
    ignored = [name for name in data.classes if layer.ignores(name)]
    names = _gated_classes(layer, data, set(ignored))
    inputs, policy, notes = list(data.inputs), {}, [*data.notes, *_idle_patterns(layer, data)]
    if layer.shipped_policy is not None:
        inputs.append(layer.source.folder / layer.shipped_policy)
        policy = read_policy(inputs[-1], layer.shipped_policy, layer.name)
    measured = _measure_all(names, Measurer(layer, data, policy, needs, tracked), progress)
    classes = graded([measured.classes[name] for name in names], layer.target.confidence)
    if unknown := [name for name in policy if name not in measured.classes]:
        notes.append(f"The policy ships {listed(unknown)}, which this run does not gate.")
    blanks = {"blank scores, taken as unscored": measured.blanks} if measured.blanks else {}
    return LayerResult(
        layer.name,
        layer.file,
        layer.line,
        classes=classes,
        rows=data.samples.population.rows,
        fold_names=data.samples.fold_names,
        floor=measured.floor if measured.floor > -math.inf else None,
        reading=data.reading,
        left_out=data.left_out | blanks,
        unused_columns=data.unused_columns,
        ignored=ignored,
        not_shipped=[c.name for c in classes if c.shipped is None] if layer.shipped_policy is not None else [],
        notes=notes,
        inputs=inputs,
        known_classes=data.classes,
        scored_classes=data.scores.names,
        labels=data.truth.names,
    )


def _idle_patterns(layer: Layer, data: Dataset) -> list[str]:
    return [
        f"`ignore` has {quoted(pattern)}, which fits no class.{did_you_mean(pattern, data.classes)}"
        for pattern in layer.ignore
        if not any(matches(name, pattern) for name in data.classes)
    ]


def _gated_classes(layer: Layer, data: Dataset, ignored: set[str]) -> list[str]:
    names = [name for name in dict.fromkeys([*data.classes, *layer.classes]) if name not in ignored]
    place = f"{layer.file}:{layer.line}"
    if not names:
        raise DataError(f"{place}: every class is ignored, so the gate is empty. Narrow `ignore`, or remove the layer.")
    if not layer.target.goal.level and (bare := [name for name in names if name not in layer.classes]):
        raise DataError(f"{place}: no `precision` is set for {listed(bare)}. Set it for the layer, or `ignore` them.")
    return names


def _measure_all(names: list[str], measurer: Measurer, progress: Progress) -> _Measured:
    layer, data, gated = measurer.layer, measurer.data, set(names)
    floor = {"auto": 0.0, "none": -math.inf}[layer.floor] if isinstance(layer.floor, str) else layer.floor
    measured: dict[str, ClassResult] = {}
    blanks = 0

    def measure(named: tuple[str, Callable[[], ClassScores]]) -> None:
        measured[named[0]] = measurer.measure(named[0], named[1]())
        progress.step = f"{layer.name or 'calibrating'}: {len(measured):,} of {len(names):,} classes"

    batches = data.scores.batches()
    while (batch := next(batches, None)) is not None:
        if layer.floor == "auto" and batch.signed and floor == 0:
            floor = -math.inf
            if measured:  # the first negative score came late, so the earlier classes had the wrong floor
                measured.clear()
                batches, blanks = data.scores.batches(), 0
                continue
        blanks += batch.blanks
        large = len(data.samples.population.fold) >= _THREADS_PAY_FROM * len(data.classes)
        in_threads(measure, list(columns_of(batch, gated, layer, data, floor)), large or bool(measurer.snapshots))
        del batch  # before the next one is read
    in_threads(measure, list(columns_of(unscored(gated - measured.keys()), gated, layer, data, floor)), False)
    return _Measured(measured, floor, blanks)
