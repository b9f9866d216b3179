"""Config in, results out. The plugin, the fixture and the API all come through here."""

from __future__ import annotations

import math
from collections.abc import Callable

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.checks.regression import judge_regression, vanished_layers
from pytest_shipgate.checks.slices import judge_slices
from pytest_shipgate.checks.waivers import apply_waiver
from pytest_shipgate.config.changes import loosened
from pytest_shipgate.config.model import Config, Layer, matches
from pytest_shipgate.config.policy import read_policy
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import DataError, ShipgateError
from pytest_shipgate.measure.classes import columns_of, unscored
from pytest_shipgate.measure.measurer import Measurer, ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.layer import read_layer
from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from pytest_shipgate.stats.arrays import in_threads
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.text import did_you_mean, listed, quoted

_THREADS_PAY_FROM = 10_000  # positives in a class; under that, Python's own work is most of the time


def run_gate(config: Config, reference: Reference | None, needs: ReportNeeds) -> GateResult:
    """A layer that a test feeds is left `unreached`."""
    result = GateResult([])
    with Progress() as progress:
        for layer in config.layers.values():
            progress.step = f"reading {layer.name}"
            if layer.fed:
                result.layers.append(LayerResult(layer.name, layer.file, layer.line, unreached=True))
            else:
                result.layers.append(_judge_files(layer, reference, needs, progress))
    if reference is not None:
        failures, removed = vanished_layers(set(config.layers), config.file, reference)
        result.layers += failures
        result.updating, result.against, result.notes = reference.updating, reference.ref, list(reference.notes)
        changes = loosened(reference.config, config) if reference.config else ()
        result.review = list(dict.fromkeys([*reference.review, *changes, *removed]))
    return result


def _judge_files(layer: Layer, reference: Reference | None, needs: ReportNeeds, progress: Progress) -> LayerResult:
    """Unreadable data is this layer's result, so that the others are still judged."""
    try:
        return judge_layer(layer, read_layer(layer.source, layer.classes), reference, needs, progress)
    except ShipgateError as error:
        return LayerResult(layer.name, layer.file, layer.line, str(error))


def judge_layer(
    layer: Layer, data: Dataset, reference: Reference | None, needs: ReportNeeds, progress: Progress
) -> LayerResult:
    outcome = LayerResult(layer.name, layer.file, layer.line)
    outcome.rows = data.samples.population.rows
    outcome.fold_names, outcome.reading, outcome.inputs = data.samples.fold_names, data.reading, list(data.inputs)
    outcome.left_out, outcome.unused_columns, outcome.notes = dict(data.left_out), data.unused_columns, list(data.notes)
    names = _gated_classes(layer, data, outcome)
    policy = {}
    if layer.shipped_policy is not None:
        outcome.inputs.append(layer.source.folder / layer.shipped_policy)
        policy = read_policy(outcome.inputs[-1], layer.shipped_policy, layer.name)
    measurer = Measurer(layer, data, policy, needs, tracked=reference is not None)
    measured = _measure_all(names, measurer, outcome, progress)
    outcome.classes = [measured[name] for name in names]
    if layer.shipped_policy is not None:
        outcome.not_shipped = [result.name for result in outcome.classes if result.shipped is None]
        if unknown := [name for name in policy if name not in measured]:
            outcome.notes.append(f"The policy ships {listed(unknown)}, which this run does not gate.")
    judge_slices(outcome.classes, layer.target.confidence)
    if reference is not None:
        judge_regression(layer, outcome, reference)
    for name, settings in layer.classes.items():
        if settings.waiver is not None:
            apply_waiver(measured[name], settings.waiver, layer.name, reference)
    return outcome


def _gated_classes(layer: Layer, data: Dataset, outcome: LayerResult) -> list[str]:
    outcome.ignored = [name for name in data.classes if layer.ignores(name)]
    for pattern in layer.ignore:
        if not any(matches(name, pattern) for name in data.classes):
            outcome.notes.append(
                f"`ignore` has {quoted(pattern)}, which fits no class.{did_you_mean(pattern, data.classes)}"
            )
    ignored = set(outcome.ignored)
    names = [name for name in dict.fromkeys([*data.classes, *layer.classes]) if name not in ignored]
    place = f"{layer.file}:{layer.line}"
    if not names:
        raise DataError(f"{place}: every class is ignored, so the gate is empty. Narrow `ignore`, or remove the layer.")
    if not layer.target.precision and (bare := [name for name in names if name not in layer.classes]):
        raise DataError(f"{place}: no `precision` is set for {listed(bare)}. Set it for the layer, or `ignore` them.")
    return names


def _measure_all(
    names: list[str], measurer: Measurer, outcome: LayerResult, progress: Progress
) -> dict[str, ClassResult]:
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
    outcome.floor = floor if floor > -math.inf else None
    if blanks:
        outcome.left_out["blank scores, taken as unscored"] = blanks
    return measured
