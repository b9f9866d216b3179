"""Excusing failures: by a class's waiver, by its layer's, or because the class is behind or kept."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.checks.calibration import CALIBRATION_CHECKS
from pytest_shipgate.config.changes import ONE_OFF, waiver_accepts
from pytest_shipgate.config.settings import Layer, Waiver
from pytest_shipgate.results import ClassResult, Finding, LayerResult

_OWN_CHECKS = tuple(check.name for check in CALIBRATION_CHECKS)
BEHIND = Waiver("it is behind its target, and must not get worse", checks=(*_OWN_CHECKS, "review"))
KEPT = Waiver("it is kept in the policy, since it shipped before and its goal is still likely", checks=_OWN_CHECKS)
_REVIEW_BEHIND = Waiver("its review tier is behind its target, and must not get worse", checks=("review",))
_REVIEW_KEPT = Waiver(
    "its review tier is kept, since it shipped before and its goal is still likely", checks=("review",)
)


class _Excuse(NamedTuple):
    """A waiver, with the one that stood in its place at the git ref."""

    waiver: Waiver
    at_ref: Waiver | None = None

    def excuses(self, finding: Finding) -> bool:
        """Whether it excuses this finding today."""
        return finding.waivable and waiver_accepts(finding.check, self.waiver, self.at_ref)


def apply_waivers(outcome: LayerResult, layer: Layer, reference: Reference | None) -> LayerResult:
    """Give each class, and the layer as a whole, the waiver that excuses its findings, and notes on unused waivers."""
    at_ref = reference.layer_at_ref(layer.name) if reference else None
    of_layer = [_Excuse(layer.waiver, at_ref.waiver if at_ref else None)] if layer.waiver else []
    classes = [_waive_class(result, layer, of_layer, reference) for result in outcome.classes]
    # Where a class already fails for its own drop, a failure of the whole layer would only repeat it.
    repeated = any(result.status == "fail" and result.dropped for result in classes)
    findings = [] if repeated else outcome.findings
    notes = list(outcome.notes)
    if layer.waiver:
        everything, unexcused = list(findings), _unexcused(findings, of_layer)
        for result in classes:
            everything += result.findings
            if result.status == "fail":
                unexcused += _unexcused(result.findings, of_layer)
        one_per_check = list({finding.check: finding for finding in unexcused}.values())
        notes += _waiver_notes(layer.waiver, everything, one_per_check, reference.ref if reference else None)
    return replace(outcome, classes=classes, findings=findings, waiver=_waiver_for(findings, of_layer), notes=notes)


def _waive_class(
    result: ClassResult, layer: Layer, of_layer: list[_Excuse], reference: Reference | None
) -> ClassResult:
    """Excuse a class as kept, or by its own waiver, its layer's or its mark as behind. What still fails comes first."""
    own = None if result.vanished else layer.settings(result.name).waiver
    if own is None and not result.findings:
        return result
    excuses, notes = list(of_layer), list(result.notes)
    if result.behind:
        excuses.append(_Excuse(BEHIND))
    if result.review_behind:
        excuses.append(_Excuse(_REVIEW_BEHIND))
    if own:
        at_ref = reference.layer_at_ref(layer.name) if reference else None
        excuses.insert(0, _Excuse(own, at_ref.settings(result.name).waiver if at_ref else None))
    if result.review_kept:
        excuses.insert(0, _Excuse(_REVIEW_KEPT))
    if result.kept:
        excuses.insert(0, _Excuse(KEPT))
    unexcused = _unexcused(result.findings, excuses)
    if own:
        notes += _waiver_notes(own, result.findings, unexcused, reference.ref if reference else None)
    waiver = _waiver_for(result.findings, excuses)
    if waiver and "regression" in result.failed and reference and _is_unrecorded(result, layer, reference):
        notes.append("Run `pytest --shipgate-update` too, or every later change will meet this drop again.")
    excused = [finding._replace(excused=True) for finding in result.findings if finding not in unexcused]
    result = result._replace(findings=[*unexcused, *excused], waiver=waiver, notes=notes)
    return result._replace(kept=result.kept and result.ships)


def _is_unrecorded(result: ClassResult, layer: Layer, reference: Reference) -> bool:
    """Whether, in a run against a ref, the working baseline lacks a class's figures of today."""
    recorded, today = reference.recorded(layer.name, result.name), result.measured.snapshot
    return bool(reference.ref and today and not (recorded and recorded.records(today)))


def _unexcused(findings: Sequence[Finding], excuses: list[_Excuse]) -> list[Finding]:
    """Keep the findings that none of the waivers excuses."""
    return [finding for finding in findings if not any(excuse.excuses(finding) for excuse in excuses)]


def _waiver_for(findings: Sequence[Finding], excuses: list[_Excuse]) -> Waiver | None:
    """Return the first waiver that is needed, if together they excuse every finding."""
    if _unexcused(findings, excuses):
        return None
    for excuse in excuses:
        if any(excuse.excuses(finding) for finding in findings):
            return excuse.waiver
    return None


def _waiver_notes(
    waiver: Waiver, findings: Sequence[Finding], unexcused: Sequence[Finding], ref: str | None
) -> list[str]:
    """Say that a waiver has expired, is not needed, or why it leaves a failure unexcused."""
    if waiver.expired:
        return [f"Its waiver expired on {waiver.until} ({waiver.reason}). Renew or remove it."]
    if not findings:
        pending = [ONE_OFF[check] for check in ONE_OFF if check in (waiver.checks or ())]
        when = f" once the {pending[0]} is merged" if pending and not ref else ""
        return [f"It passes, so its waiver is no longer needed. Remove it{when}."]
    if uncovered := [f.check for f in unexcused if not (f.waivable and waiver.covers(f.check))]:
        return [f"Its waiver does not cover this failure of {', '.join(uncovered)}."]
    if unexcused:
        return [
            f"Its waiver is already in {ref}, so it cannot accept a new {ONE_OFF[unexcused[0].check]}. "
            "If this one is intended too, give the waiver a new reason."
        ]
    return []
