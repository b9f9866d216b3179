"""The policy file: the thresholds to ship. It is written in the oldest format that no reader would misapply."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pytest_shipgate.config.keys import recorded
from pytest_shipgate.files import relative_name
from pytest_shipgate.policy import HIGHER, model_hash
from pytest_shipgate.reports.json_report import dump, rates
from pytest_shipgate.results import ClassResult, GateResult, serving_of

_PLAIN = {"rule": HIGHER, "decide": "each", "after": None}  # all that format 1 can say


def render_policy(result: GateResult, config: Path) -> str:
    inputs = {config, *(path for layer in result.layers for path in layer.inputs)}
    serving = {
        layer.name: serving_of(layer.lower_is_better, layer.hard_labels, layer.decide, layer.after)
        for layer in result.layers
    }
    plain = all(found == _PLAIN for found in serving.values())
    models = {layer.name: layer.origin.model for layer in result.layers if layer.origin}
    return dump(
        {
            **({"format": 1, "rule": HIGHER} if plain else {"format": 2, "rule": "see serving", "serving": serving}),
            "verdict": result.verdict,
            "layers": {layer.name: {c.name: _entry(c) for c in layer.classes if c.ships} for layer in result.layers},
            "left_out": {
                layer.name: {c.name: c.status for c in layer.classes if not c.ships}
                | dict.fromkeys(layer.ignored, "ignored")
                for layer in result.layers
            },
            **({"models": models} if models else {}),
            "sha256": dict(sorted((relative_name(path, config.parent), model_hash(path)) for path in inputs)),
        }
    )


def _entry(result: ClassResult) -> dict[str, Any]:
    return {
        "threshold": result.threshold,
        "portable_threshold": result.portable_threshold,
        "target": recorded(result.target, "policy"),
        "held_out": rates(result.held_out),
    }
