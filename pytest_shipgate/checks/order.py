"""The checks, in the order that their findings are listed."""

from __future__ import annotations

from dataclasses import replace

from pytest_shipgate.checks import folds, held_out, reach, recall, regression, shipped, slices, swing
from pytest_shipgate.checks.check import Check
from pytest_shipgate.results import ClassResult, Finding, LayerResult

# Those that a calibration decides by itself, so that another level of the goal may pass them.
CALIBRATION_CHECKS = (reach.CHECK, folds.CHECK, held_out.CHECK, swing.CHECK, recall.CHECK)
CHECKS = (*CALIBRATION_CHECKS, shipped.CHECK, slices.CHECK, regression.CHECK)


def failing(result: ClassResult, checks: tuple[Check, ...] = CHECKS) -> list[Check]:
    if result.vanished:
        return [regression.CHECK]
    if reach.CHECK.fails(result):  # without a threshold, the others have nothing to judge
        return [reach.CHECK]
    return [check for check in checks if check.fails(result)]


def checked(layer: LayerResult) -> LayerResult:
    def with_findings(result: ClassResult) -> ClassResult:
        findings = [Finding(check.name, *check.explain(result, layer)) for check in failing(result)]
        return replace(result, findings=findings) if findings else result

    return replace(layer, classes=[with_findings(result) for result in layer.classes])
