"""Config in, results out: read, measure, compare, check, waive. The plugin, the fixture and the API all come here."""

from __future__ import annotations

from pytest_shipgate.baseline.compare import compared, compared_gate
from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.checks.order import checked
from pytest_shipgate.checks.waivers import waived
from pytest_shipgate.config.model import Config, Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.measure.layer import measure_layer
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.layer import read_layer
from pytest_shipgate.results import GateResult, LayerResult


def run_gate(config: Config, reference: Reference | None, needs: ReportNeeds) -> GateResult:
    with Progress() as progress:
        layers = [_judge_files(layer, reference, needs, progress) for layer in config.layers.values()]
    return GateResult(layers) if reference is None else compared_gate(layers, config, reference)


def _judge_files(layer: Layer, reference: Reference | None, needs: ReportNeeds, progress: Progress) -> LayerResult:
    """Unreadable data is this layer's result, so that the others are still judged. A fed layer is left `unreached`."""
    if layer.fed:
        return LayerResult(layer.name, layer.file, layer.line, unreached=True)
    progress.step = f"reading {layer.name}"
    try:
        return judge_layer(layer, read_layer(layer.source, layer.classes), reference, needs, progress)
    except ShipgateError as error:
        return LayerResult(layer.name, layer.file, layer.line, str(error))


def judge_layer(
    layer: Layer, data: Dataset, reference: Reference | None, needs: ReportNeeds, progress: Progress
) -> LayerResult:
    facts = measure_layer(layer, data, needs, reference is not None, progress)
    if reference is not None:
        facts = compared(facts, layer, reference)
    return waived(checked(facts), layer, reference)
