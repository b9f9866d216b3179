"""The policy file: the thresholds to ship. Every later release must read format 1."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

from pytest_shipgate.config.keys import recorded
from pytest_shipgate.config.policy import POLICY_FORMAT
from pytest_shipgate.files import relative_name
from pytest_shipgate.reports.json_report import dump, rates
from pytest_shipgate.results import ClassResult, GateResult


def render_policy(result: GateResult, config: Path) -> str:
    inputs = {config, *(path for layer in result.layers for path in layer.inputs)}
    return dump(
        {
            "format": POLICY_FORMAT,
            "rule": "score >= threshold",
            "verdict": result.verdict,
            "layers": {
                layer.name: {c.name: _entry(c) for c in layer.classes if c.status == "pass"} for layer in result.layers
            },
            "left_out": {
                layer.name: {c.name: c.status for c in layer.classes if c.status != "pass"}
                | dict.fromkeys(layer.ignored, "ignored")
                for layer in result.layers
            },
            "sha256": dict(sorted((relative_name(p, config.parent), _sha256(p)) for p in inputs)),
        }
    )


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
