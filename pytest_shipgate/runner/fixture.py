"""The `shipgate` fixture: a test hands over scores that it computed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pytest

from pytest_shipgate.api.evaluation import Evaluation
from pytest_shipgate.config.model import Layer
from pytest_shipgate.errors import OUT_OF_MEMORY, ShipgateError
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.results import LayerResult
from pytest_shipgate.runner.folding import how_many_whole
from pytest_shipgate.runner.junit import figures_go_on_suite
from pytest_shipgate.runner.ledger import FED, FED_TWICE
from pytest_shipgate.runner.nodes import layer_failure, named_figures, urgency_of, waived_reason
from pytest_shipgate.runner.options import GATED, Options
from pytest_shipgate.runner.state import WAIVED
from pytest_shipgate.text import did_you_mean, listed, printable, quoted

_SEEN = pytest.StashKey[set[str]]()


class Shipgate:
    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._request, self._item = request, request.node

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
        settings = _fed_layer(gated or Options(config, config.option), str(layer))
        outcome, evaluation = _judge(settings, Arrays(y_true, y_scores, classes, folds, groups, ids, slices), gated)
        if gated:
            self._item.stash.setdefault(FED, []).append(outcome)
            if settings.name in (seen := config.stash.setdefault(_SEEN, set())):
                pytest.fail(printable(f"{settings.name}: {FED_TWICE}"), pytrace=False)
            seen.add(settings.name)
        if evaluation is None:
            pytest.fail(layer_failure(outcome), pytrace=False)
        self._record_figures(outcome, bool(gated))
        if any(result.status == "fail" for result in outcome.classes):
            raise _failure(outcome)
        if waived := [waived_reason(outcome, result) for result in outcome.classes if result.waiver]:
            self._item.stash.setdefault(WAIVED, []).extend(waived)
        return evaluation

    def _record_figures(self, outcome: LayerResult, gated: bool) -> None:
        if not figures_go_on_suite(self._item.config):
            self._item.user_properties += named_figures(outcome)
        elif not gated:  # a gated run adds them at its end, which also works under xdist
            record = self._request.getfixturevalue("record_testsuite_property")
            for name, value in named_figures(outcome):
                record(name, value)


def _failure(outcome: LayerResult) -> BaseException:
    """It has every class's message, and a brief form for a terminal on which the gate's section lists them all."""
    failed = sorted((result for result in outcome.classes if result.status == "fail"), key=urgency_of, reverse=True)
    messages = [outcome.message(result) for result in failed]
    failure = pytest.fail.Exception("\n\n".join(messages), pytrace=False)
    if (shown := how_many_whole(messages)) < len(messages):
        rest = f"{len(messages) - shown:,} more classes fail. They are below, and -v shows them whole."
        vars(failure)["shipgate_brief"] = "\n\n".join([*messages[:shown], rest])
    return failure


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
    except MemoryError:
        return LayerResult(layer.name, layer.file, layer.line, OUT_OF_MEMORY), None
    return outcome, Evaluation(outcome, layer, data)
