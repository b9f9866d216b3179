"""Judging a layer that a test feeds, in the process that runs the test."""

from __future__ import annotations

from functools import cached_property, partial

import pytest

from pytest_shipgate.api.evaluation import Evaluation
from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.config.model import Layer
from pytest_shipgate.errors import OUT_OF_MEMORY, ShipgateError
from pytest_shipgate.gate import judge_files, judge_layer, judging_order, routes_of
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.measure.routes import Routes
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.results import LayerResult
from pytest_shipgate.runner.options import GATED, Options
from pytest_shipgate.text import did_you_mean, listed, printable, quoted


class Feeding:
    """One for each process. Without the gate, the targets still hold, but there is no baseline and no report."""

    def __init__(self, config: pytest.Config) -> None:
        self.gated = GATED in config.stash
        self.seen: set[str] = set()
        self._config = config

    @property
    def _options(self) -> Options:
        return self._config.stash[GATED] if self.gated else Options(self._config, self._config.option)

    @property
    def _reference(self) -> Reference | None:
        return self._options.reference if self.gated else None

    @cached_property
    def _routes(self) -> Routes:
        return routes_of(self._options.gate, self._reference)

    def begin_test(self) -> None:
        """What another test fed passes no rows on, or the result would depend on the order of the tests."""
        if "_routes" in vars(self):
            self._routes.forget([name for name, layer in self._options.gate.layers.items() if layer.fed])

    def layer(self, name: str) -> Layer:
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
        options, reference, routes = self._options, self._reference, self._routes
        # The session judged the layers upstream too, but perhaps in another process, and kept no rows.
        order = judging_order(options.gate, reference, [layer.name])
        upstream = [other for other in order if other.name not in routes.recorded]
        judge_files(upstream, reference, ReportNeeds(advice=False), routes)
        read = partial(read_arrays, arrays, expected=layer.classes)
        try:
            data = read(layer.source)
            outcome = judge_layer(layer, data, reference, options.needs, Progress(), routes, read)
        except (ShipgateError, MemoryError) as error:
            problem = str(error) if isinstance(error, ShipgateError) else OUT_OF_MEMORY
            routes.record(outcome := LayerResult(layer.name, layer.file, layer.line, problem), None)
            return outcome, None
        return outcome, Evaluation(outcome, layer, data, routes)
