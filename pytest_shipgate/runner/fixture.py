"""The `shipgate` fixture: a test hands over scores that it computed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pytest

from pytest_shipgate.api.evaluation import Evaluation
from pytest_shipgate.config.model import Layer
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.results import LayerResult
from pytest_shipgate.runner.nodes import figures_of, layer_failure, waived_reason
from pytest_shipgate.runner.options import Options
from pytest_shipgate.runner.state import WAIVED
from pytest_shipgate.text import did_you_mean, listed, printable, quoted

GATED = pytest.StashKey[Options]()  # on the config, when the gate is on
FED = pytest.StashKey[list[LayerResult]]()  # on an item, until a report carries it off
_SEEN = pytest.StashKey[set[str]]()
FED_TWICE = "It was fed more than once. Call `shipgate.check` once for each layer."


class Shipgate:
    def __init__(self, item: pytest.Item) -> None:
        self._item = item

    def check(
        self,
        layer: str,
        y_true: Any,
        y_scores: Any,
        *,
        classes: Any = None,
        folds: Any = None,
        groups: Any = None,
        ids: Any = None,
        slices: Mapping[str, Any] | None = None,
    ) -> Evaluation:
        """Judge a layer by its targets in shipgate.yaml, and fail the test if a class fails.

        The other arguments are those of `evaluate`, and so is the result.
        """
        config = self._item.config
        gated = config.stash.get(GATED, None)
        settings = _fed_layer(gated or Options(config), str(layer))
        outcome, evaluation = _judge(settings, Arrays(y_true, y_scores, classes, folds, groups, ids, slices), gated)
        if gated:
            self._item.stash.setdefault(FED, []).append(outcome)
            if settings.name in (seen := config.stash.setdefault(_SEEN, set())):
                pytest.fail(printable(f"{settings.name}: {FED_TWICE}"), pytrace=False)
            seen.add(settings.name)
        if evaluation is None:
            pytest.fail(layer_failure(outcome), pytrace=False)
        for result in outcome.classes:
            figures = figures_of(result).items()
            self._item.user_properties += [(f"{outcome.title(result)}: {key}", value) for key, value in figures]
        if failures := [outcome.message(result) for result in outcome.classes if result.status == "fail"]:
            pytest.fail("\n\n".join(failures), pytrace=False)
        if waived := [waived_reason(outcome, result) for result in outcome.classes if result.waiver]:
            self._item.stash.setdefault(WAIVED, []).extend(waived)
        return evaluation


def _fed_layer(options: Options, name: str) -> Layer:
    try:
        layers = options.gate.layers
    except ShipgateError as error:
        raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
    if name not in layers:
        problem = f"there is no layer {quoted(name)}, only {listed(layers)}.{did_you_mean(name, layers)}"
        pytest.fail(f"{options.file}: {problem} Add it with `scores: fixture`.", pytrace=False)
    if not layers[name].fed:
        problem = f"layer {quoted(name)} reads files. Set `scores: fixture` to feed it from a test."
        pytest.fail(f"{options.file}:{layers[name].line}: {problem}", pytrace=False)
    return layers[name]


def _judge(layer: Layer, arrays: Arrays, gated: Options | None) -> tuple[LayerResult, Evaluation | None]:
    """Without the gate, the targets still hold, but there is no baseline and no report."""
    reference, needs = (gated.reference, gated.needs) if gated else (None, ReportNeeds())
    try:
        data = read_arrays(arrays, layer.source, layer.classes)
        outcome = judge_layer(layer, data, reference, needs, Progress())
    except ShipgateError as error:
        return LayerResult(layer.name, layer.file, layer.line, str(error)), None
    return outcome, Evaluation(outcome, layer, data)
