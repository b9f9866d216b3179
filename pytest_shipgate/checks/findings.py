"""Running every check on a layer's classes, in the order that their findings are listed."""

from __future__ import annotations

from dataclasses import replace

from pytest_shipgate.checks import advice
from pytest_shipgate.checks.calibration import failed_checks
from pytest_shipgate.checks.reading import check_reading
from pytest_shipgate.checks.regression import after_drop, check_layer_regression, check_regression, check_stale
from pytest_shipgate.checks.review import check_review
from pytest_shipgate.checks.shipped import check_shipped
from pytest_shipgate.checks.slices import check_shipped_slices, check_slices, grade_slices
from pytest_shipgate.config.settings import Layer
from pytest_shipgate.results import ClassResult, Finding, LayerResult


def run_checks(layer: LayerResult, settings: Layer) -> LayerResult:
    """Give each class, and the layer as a whole, a finding for each check that it fails.

    >>> from pytest_shipgate import calibrate
    >>> truth, scores = [1] * 200 + [0] * 200, [0.9] * 100 + [0.1] * 300
    >>> calibrate(truth, scores, precision=0.9, min_recall=0.8).failed
    ['recall']
    """
    classes = []
    for result in grade_slices(layer.classes, settings):
        if findings := _check_class(result, layer):
            findings = _with_misses(findings, result)
            first = findings[0]
            findings[0] = first._replace(details=(*first.details, *advice.where_to_look_lines(result, layer)))
            result = result._replace(findings=findings)
        classes.append(result)
    drop = check_layer_regression(layer)
    return replace(layer, classes=classes, findings=[Finding("regression", *drop)] if drop else [])


def _with_misses(findings: list[Finding], result: ClassResult) -> list[Finding]:
    """Say where a class's misses went, once, in the first finding that they bear on. It follows that one's figure."""
    for index, finding in enumerate(findings):
        if finding.check in advice.MISSES_MATTER:
            details, place = finding.details, 1
            while place < len(details) and details[place].startswith(" "):  # a list stays with its first line
                place += 1
            told = finding._replace(details=(*details[:place], *advice.miss_lines(result), *details[place:]))
            return [*findings[:index], told, *findings[index + 1 :]]
    return findings


def _check_class(result: ClassResult, layer: LayerResult) -> list[Finding]:
    """List a class's findings. What changed comes before what was always so."""
    # The comparison has already failed a class whose `renamed_from` is missing or wrong. A drop then means nothing.
    findings = list(result.findings)
    if not findings and (explanation := check_regression(result, layer)):
        findings.append(Finding("regression", *explanation))
    if result.vanished:
        return findings
    if explanation := check_reading(layer):
        findings.insert(0, Finding("reading", *explanation))
    if explanation := check_stale(result, layer):
        findings.append(Finding("stale", *explanation))
    if not result.measured.meets_target:
        for check in failed_checks(result):
            finding = Finding(check.name, *check.explain(result, layer), advice.level_remedy(result))
            hides_drop = result.lost_ground and check.name != "fire_rate"
            findings.append(after_drop(finding, result) if hides_drop else finding)
    findings += check_review(result, layer)
    if explanation := check_shipped(result, layer):
        findings.append(Finding("shipped", *explanation))
    if explanation := check_slices(result, layer):
        findings.append(Finding("slices", *explanation))
    if explanation := check_shipped_slices(result, layer):
        findings.append(Finding("slices", *explanation, in_production=not result.fires_as_in_production))
    return findings
