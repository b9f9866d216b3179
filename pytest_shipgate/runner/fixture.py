"""The `shipgate` fixture, through which a test feeds a layer with scores that it computed."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import pytest

from pytest_shipgate.api import model_output
from pytest_shipgate.config.settings import Layer
from pytest_shipgate.errors import OUT_OF_MEMORY, ShipgateError, without_traceback
from pytest_shipgate.evaluation import Evaluation
from pytest_shipgate.gate import judge_files, judge_layer, judging_order, routes_of
from pytest_shipgate.measure.cascade import Routes
from pytest_shipgate.measure.one_class import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.results import LayerResult
from pytest_shipgate.runner.controller import FED, FED_TWICE, layer_fails
from pytest_shipgate.runner.junit import layer_properties, properties_go_on_suite
from pytest_shipgate.runner.nodes import Case, layer_cases
from pytest_shipgate.runner.options import OPTIONS, Options
from pytest_shipgate.runner.state import WAIVED
from pytest_shipgate.runner.summary import count_shown_in_full
from pytest_shipgate.text import did_you_mean, listed, printable, quoted

_FED_LAYERS = pytest.StashKey["FedLayers"]()  # on pytest's config
_EARLIER_FEEDS = pytest.StashKey[dict[str, LayerResult]]()  # on a test, which a plugin may run several times


class Shipgate:
    """What the `shipgate` fixture gives to one test."""

    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._request = request
        self._item = request.node
        self._layers = request.config.stash.setdefault(_FED_LAYERS, FedLayers(request.config))
        self._layers.begin_test()
        self._fed: set[str] = set()  # in this run of the test
        self._item.stash[WAIVED] = []

    @without_traceback
    def check(
        self,
        layer: str,
        y_true: Any,
        y_scores: Any = None,
        *,
        predictions: Any = None,
        classes: Any = None,
        folds: Any = None,
        groups: Any = None,
        weights: Any = None,
        time: Any = None,
        ids: Any = None,
        slices: Mapping[str, Any] | None = None,
    ) -> Evaluation:
        """Judge a layer by its targets in shipgate.yaml, and fail the test if a class fails, or the layer as a whole.

        The other arguments are those of `evaluate`, and so is the result.
        """
        settings = self._layers.settings(str(layer))
        output, hard_labels = model_output(y_scores, predictions)
        arrays = Arrays(
            y_true, output, classes, folds, groups, ids, slices, weights=weights, predictions=hard_labels, time=time
        )
        result, evaluation = self._layers.judge(settings, arrays)
        feeds = self._item.stash.setdefault(_EARLIER_FEEDS, {})
        if settings.name not in self._fed and settings.name in feeds:  # the test is being rerun
            earlier = feeds[settings.name]
            self._forget_properties(earlier)
            if layer_fails(earlier):  # or a model whose scores vary would be tried until it passed
                result = earlier
        feeds[settings.name] = result
        if self._layers.gated:
            self._send_to_controller(result)
        self._fed.add(settings.name)
        self._record_properties(result)
        cases = layer_cases(result, with_properties=False)
        failed = [case for case in cases if case.failure and not case.waived]
        if failed or evaluation is None:
            raise _failure(failed)
        self._item.stash[WAIVED] += [case.waived for case in cases if case.waived]
        return evaluation

    def _send_to_controller(self, result: LayerResult) -> None:
        """Pass the result on with the test's report. Fail the test if the layer has been fed before."""
        test = self._item.nodeid
        if result.name in self._fed:
            result = LayerResult(result.name, result.file, result.line, f"{FED_TWICE} Fed twice by {test}.")
        self._item.stash.setdefault(FED, []).append(result)
        first_feeder = self._layers.feeders.setdefault(result.name, test)
        if result.name in self._fed or first_feeder != test:
            self._item.stash[_EARLIER_FEEDS][result.name] = result
            pytest.fail(printable(f"{result.name}: {FED_TWICE}"), pytrace=False)

    def _forget_properties(self, earlier: LayerResult) -> None:
        names = {name for name, _ in layer_properties(earlier)}
        self._item.user_properties[:] = [pair for pair in self._item.user_properties if pair[0] not in names]

    def _record_properties(self, result: LayerResult) -> None:
        """Put the layer's figures in the JUnit file."""
        if not properties_go_on_suite(self._item.config):
            self._item.user_properties += layer_properties(result)
        elif not self._layers.gated:  # a gated run adds them at its end, which also works under xdist
            record = self._request.getfixturevalue("record_testsuite_property")
            for name, value in layer_properties(result):
                record(name, value)


def _failure(failed: list[Case]) -> BaseException:
    """Make one test failure of all the messages. It carries a shorter text for the terminal of a gated run."""
    messages = [case.failure for case in sorted(failed, key=lambda case: -case.priority)]
    failure = pytest.fail.Exception("\n\n".join(messages), pytrace=False)
    shown = count_shown_in_full(messages)
    if shown < len(messages):
        rest = f"{len(messages) - shown:,} more classes fail. They are below, and -v shows them whole."
        vars(failure)["shipgate_brief"] = "\n\n".join([*messages[:shown], rest])
    return failure


class FedLayers:
    """Judges the layers that the tests of one process feed.

    When the gate is off, the targets still hold, but there is no baseline and no report.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.gated = OPTIONS in config.stash
        self.feeders: dict[str, str] = {}  # by layer, the node id of the first test that fed it
        self._config = config
        self._routes: Routes | None = None  # the rows that each layer of a cascade passes on

    @property
    def _options(self) -> Options:
        return self._config.stash[OPTIONS] if self.gated else Options(self._config, self._config.option)

    def begin_test(self) -> None:
        """Forget the rows that earlier tests fed to a cascade, so that no result depends on the order of the tests."""
        if self._routes is not None:
            self._routes.forget([name for name, layer in self._options.gate.layers.items() if layer.fed])

    def settings(self, name: str) -> Layer:
        """Look a layer up in the config. Fail the test unless it is there, with `scores: fixture`."""
        options = self._options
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

    def judge(self, layer: Layer, arrays: Arrays) -> tuple[LayerResult, Evaluation | None]:
        """Judge a layer on these arrays. If they cannot be read, the result has the error, and no evaluation."""
        options = self._options
        reference = options.reference if self.gated else None
        if self._routes is None:
            self._routes = routes_of(options.gate, reference)
        routes = self._routes
        # The controller judged the layers upstream too, but perhaps in another process, and kept no rows.
        order = judging_order(options.gate, reference, [layer.name])
        upstream = [other for other in order if other.name not in routes.recorded]
        judge_files(upstream, reference, ReportNeeds(advice=False), routes)
        read = partial(read_arrays, arrays, expected=layer.classes)
        try:
            data = read(layer.source)
            result = judge_layer(layer, data, reference, options.needs, Progress(), routes, read)
        except (ShipgateError, MemoryError) as error:
            problem = str(error) if isinstance(error, ShipgateError) else OUT_OF_MEMORY
            result = LayerResult(layer.name, layer.file, layer.line, problem)
            routes.record(result, None)
            return result, None
        return result, Evaluation(result, layer, data, routes)
