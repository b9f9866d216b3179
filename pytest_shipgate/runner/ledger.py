"""Which promised classes were really judged. Deselecting or skipping a test must not turn the gate green."""

from __future__ import annotations

import base64
import pickle
from dataclasses import replace

import pytest

from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.runner.cases import WHOLE, WHOLE_NODE, Case

FED = pytest.StashKey[list[LayerResult]]()  # on an item, until a report carries it off
FED_TWICE = "It was fed more than once. Call `shipgate.check` once for each layer."
_OUTDATED = (
    "Its files changed during the run, after they were judged. Write them before pytest starts, "
    "or feed the layer from a test with `scores: fixture`."
)


class Ledger:
    def __init__(self, promised: GateResult) -> None:
        self.promised = promised
        self._judged: set[tuple[str, str | None]] = set()
        self._fed: dict[str, list[tuple[str, LayerResult]]] = {}

    def record(self, report: pytest.TestReport) -> None:
        if judged := getattr(report, "shipgate_judged", None):
            self._judged.add((judged[0], judged[1]))
        if fed := getattr(report, "shipgate_fed", None):
            for layer in pickle.loads(base64.b64decode(fed)):  # from this run's own processes
                self._fed.setdefault(layer.name, []).append((report.nodeid, layer))

    def settle(self, outdated: list[str]) -> GateResult:
        layers = [
            LayerResult(layer.name, layer.file, layer.line, _OUTDATED)
            if layer.name in outdated
            else self._settle(layer)
            for layer in self.promised.layers
        ]
        return replace(self.promised, layers=layers)

    def _settle(self, layer: LayerResult) -> LayerResult:
        if feeds := self._fed.get(layer.name):
            tests = ", ".join(sorted(test for test, _ in feeds))
            return (
                feeds[0][1]
                if len(feeds) == 1
                else replace(layer, unreached=False, error=f"{FED_TWICE} Fed by {tests}.")
            )
        if layer.error:
            return replace(layer, unreached=(layer.name, None) not in self._judged)
        not_judged = [result.name for result in layer.classes if (layer.name, result.name) not in self._judged]
        if layer.findings and (layer.name, WHOLE) not in self._judged:
            layer, not_judged = replace(layer, findings=[], waiver=None), [WHOLE_NODE, *not_judged]
        judged = [result for result in layer.classes if (layer.name, result.name) in self._judged]
        return replace(layer, classes=judged, not_judged=not_judged)

    def has_judged(self, cases: list[Case]) -> bool:
        return all((case.layer, case.name) in self._judged for case in cases)
