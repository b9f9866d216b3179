"""The policy file: the thresholds to ship. It is written in the oldest format that no reader would misapply."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

from pytest_shipgate.config.keys import recorded
from pytest_shipgate.files import relative_name
from pytest_shipgate.policy import HIGHER
from pytest_shipgate.reports.json_report import dump, rates
from pytest_shipgate.results import ClassResult, GateResult, LayerResult, serving_rule

_PLAIN = {"rule": HIGHER, "decide": "each", "after": None}  # all that format 1 can say


def render_policy(result: GateResult, config: Path) -> str:
    inputs = {config, *(path for layer in result.layers for path in layer.inputs)}
    serving = {layer.name: _serving(layer) for layer in result.layers}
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
            "sha256": dict(sorted((relative_name(path, config.parent), _sha256(path)) for path in inputs)),
        }
    )


def _serving(layer: LayerResult) -> dict[str, Any]:
    return {
        "rule": serving_rule(layer.lower_is_better, layer.hard_labels),
        "decide": layer.decide or "each",
        "after": layer.after and {"layer": layer.after.layer, "class": layer.after.name},
    }


def _entry(result: ClassResult) -> dict[str, Any]:
    return {
        "threshold": result.threshold,
        "portable_threshold": result.portable_threshold,
        "target": recorded(result.target, "policy"),
        "held_out": rates(result.held_out),
    }


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
