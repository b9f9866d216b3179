"""The facts of one layer."""

from __future__ import annotations

import math

from pytest_shipgate.config.model import Layer
from pytest_shipgate.config.policy import read_policy
from pytest_shipgate.config.target import goal_problem
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import DataError
from pytest_shipgate.measure.classes import Visit
from pytest_shipgate.measure.measurer import Measurer, ReportNeeds, Tracking
from pytest_shipgate.measure.mixups import with_swaps
from pytest_shipgate.measure.notes import layer_notes, mix_doubts
from pytest_shipgate.measure.origin import origin_of
from pytest_shipgate.progress import Progress
from pytest_shipgate.results import ClassResult, LayerResult, serving_of
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.stats.arrays import Bools
from pytest_shipgate.text import listed


def measure_layer(
    layer: Layer, data: Dataset, routed: Bools | None, needs: ReportNeeds, tracking: Tracking | None, progress: Progress
) -> LayerResult:
    """`data` is after firing. With `tracking`, each class gets a snapshot."""
    ignored = [name for name in data.classes if layer.ignores(name)]
    names = gated_classes(layer, data)
    inputs, policy = list(data.inputs), {}
    if layer.shipped_policy is not None:
        inputs.append(layer.source.folder / layer.shipped_policy)
        serving = serving_of(data.lower_is_better, data.hard_labels, layer.decide, layer.after)
        policy = read_policy(inputs[-1], layer.shipped_policy, layer.name, serving, layer.renamed_from)
    visit = Visit[ClassResult](layer, data, progress)
    measurer = Measurer(layer, data, needs, tracking, policy, routed)
    measured = visit.all(names, measurer.measure, measurer.restart)
    population, doubts = data.samples.population, [doubt.message for doubt in data.doubts if not layer.fed]
    classes = with_swaps(list(measured.values()), population.rows)
    return LayerResult(
        layer.name,
        layer.file,
        layer.line,
        classes=classes,
        rows=population.rows,
        fold_names=data.samples.fold_names,
        floor=visit.floor if visit.floor > -math.inf else None,
        reading=data.reading,
        left_out=data.left_out | ({"blank scores, taken as unscored": visit.blanks} if visit.blanks else {}),
        unused_columns=data.unused_columns,
        ignored=ignored,
        not_shipped=[c.name for c in classes if c.shipped is None] if layer.shipped_policy is not None else [],
        shipped_not_gated=[name for name in policy if name not in measured],
        doubts=[*doubts, *mix_doubts(layer, data)],
        notes=[
            *(note for note in data.notes if note not in doubts),
            *layer_notes(layer, data, classes, tracked=tracking is not None),
        ],
        inputs=inputs,
        known_classes=data.classes,
        scored_classes=dict.fromkeys(data.scores.names),
        sparse=data.sparse,
        labels=data.truth.names,
        grouped=population.grouped,
        lower_is_better=data.lower_is_better,
        hard_labels=data.hard_labels,
        only_detections=data.judged_only,
        lists_rows=not layer.fed and population.counts is None,
        decide=layer.decide,
        after=layer.after,
        routed=None if routed is None else int(routed.sum()),
        coverage=measurer.coverage.shares() if measurer.coverage else None,
        origin=origin_of(layer),
    )


def measure_snapshots(layer: Layer, data: Dataset, version: int, progress: Progress) -> dict[str, Snapshot]:
    """Of the classes that the layer names, in a baseline's own format."""
    measurer = Measurer(layer, data, ReportNeeds(advice=False), Tracking(format=version))
    return Visit[Snapshot](layer, data, progress).each(list(layer.classes), measurer.snapshot)


def gated_classes(layer: Layer, data: Dataset) -> list[str]:
    names = [name for name in dict.fromkeys([*data.classes, *layer.classes]) if not layer.ignores(name)]
    place = f"{layer.file}:{layer.line}"
    if not names:
        raise DataError(f"{place}: every class is ignored, so the gate is empty. Narrow `ignore`, or remove the layer.")
    if not layer.target.goals and (bare := [name for name in names if name not in layer.classes]):
        raise DataError(f"{place}: no goal is set for {listed(bare)}. Set `precision` for the layer, or `ignore` them.")
    for name in names:
        if problem := goal_problem(layer.settings(name).target, data.hard_labels):
            raise DataError(f"{place}: class {listed([name])} {problem}.")
    return names
