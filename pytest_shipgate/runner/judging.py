"""Judging the layers that read files, before any test runs, and seeing afterwards that it still holds."""

from __future__ import annotations

from dataclasses import replace

from pytest_shipgate.config.model import Config
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.runner.inputs import stamps
from pytest_shipgate.runner.isolation import can_isolate, isolated
from pytest_shipgate.runner.options import Options


class Judging:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._stamps: dict[str, object] = {}
        self._promised = GateResult([])

    def start(self, isolate: bool) -> GateResult:
        """`isolate` says that the user's own tests may follow in this process."""
        gate = self._options.gate
        self._stamps = self._stamp()
        self._options.reference  # noqa: B018  (read here, so that a child process does not keep it to itself)
        self._promised = isolated(lambda: self._judge(gate)) if isolate and can_isolate() else self._judge(gate)
        return self._promised

    def outdated(self) -> list[str]:
        """Layers whose files a test rewrote after they were judged, so that their verdict no longer holds."""
        touched = {name for name, now in self._stamp().items() if now != self._stamps[name]}
        again = self._judge(self._options.gate).layers if touched else []
        promised = {layer.name: layer for layer in self._promised.layers}
        return [layer.name for layer in again if _without_pictures(layer) != _without_pictures(promised[layer.name])]

    def _judge(self, gate: Config) -> GateResult:
        from pytest_shipgate.gate import run_gate  # it loads Polars, which `isolated` keeps out of this process

        return run_gate(gate, self._options.reference, self._options.needs)

    def _stamp(self) -> dict[str, object]:
        return {name: stamps(layer) for name, layer in self._options.gate.layers.items()}


def _without_pictures(layer: LayerResult) -> LayerResult:
    """Arrays cannot be compared with `==`, and they decide nothing."""
    return replace(layer, classes=[result._replace(picture=None) for result in layer.classes])
