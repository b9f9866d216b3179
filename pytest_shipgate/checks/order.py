"""The checks, in the order that their findings are listed."""

from __future__ import annotations

from dataclasses import replace

from pytest_shipgate.checks import folds, held_out, limits, reach, regression, shipped, slices, stale, swing
from pytest_shipgate.checks.check import CalibrationCheck, Check
from pytest_shipgate.checks.explain import advice
from pytest_shipgate.config.model import Layer
from pytest_shipgate.config.target import Target
from pytest_shipgate.results import ClassResult, Finding, LayerResult
from pytest_shipgate.stats.kernel.calibration import Trial

CALIBRATION_CHECKS = (reach.CHECK, folds.CHECK, held_out.CHECK, swing.CHECK, *limits.CHECKS)
# What changed comes before what was always so.
CHECKS: tuple[Check | CalibrationCheck, ...] = (
    regression.CHECK,
    stale.CHECK,
    *CALIBRATION_CHECKS,
    shipped.CHECK,
    slices.CHECK,
)
_OTHERS = tuple(check for check in CHECKS if check not in CALIBRATION_CHECKS)


def passes(target: Target, trial: Trial) -> bool:
    for check in CALIBRATION_CHECKS:  # noqa: SIM110  (it runs for every level and half sample, and `any` is slower)
        if check.fails_trial(target, trial):
            return False
    return True


def checked(layer: LayerResult, settings: Layer) -> LayerResult:
    whole = regression.layer_drop(layer)
    classes = [_checked(result, layer) for result in slices.graded(layer.classes, settings)]
    return replace(layer, classes=classes, findings=[Finding("regression", *whole)] if whole else [])


def _failing(result: ClassResult) -> list[Check | CalibrationCheck]:
    if result.vanished:
        return [regression.CHECK]
    if result.meets_target:
        return [check for check in _OTHERS if check.fails(result)]
    # Without a threshold, the later checks are skipped. That includes `shipped`, which has no better one to offer.
    checks = CHECKS if result.threshold is not None else CHECKS[: CHECKS.index(reach.CHECK) + 1]
    return [check for check in checks if check.fails(result)]


def _checked(result: ClassResult, layer: LayerResult) -> ClassResult:
    if not (failing := _failing(result)):
        return result
    findings = [
        Finding(
            check.name, *check.explain(result, layer), advice.other_level(result) if check in CALIBRATION_CHECKS else ""
        )
        for check in failing
    ]
    first = findings[0]
    findings[0] = first._replace(details=(*first.details, *advice.tracing_lines(result, layer)))
    return result._replace(findings=findings)
