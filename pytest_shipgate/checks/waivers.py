"""Which failures are excused: by a class's waiver, by its layer's, or because the class is behind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.checks.order import CALIBRATION_CHECKS
from pytest_shipgate.config.changes import ONE_OFF, waiver_accepts
from pytest_shipgate.config.model import Layer
from pytest_shipgate.config.waiver import Waiver
from pytest_shipgate.results import ClassResult, Finding, LayerResult

BEHIND = Waiver("it is behind its target, and may not get worse", checks=tuple(c.name for c in CALIBRATION_CHECKS))


class _Excuse:
    """A waiver, and the same one as the git ref had it."""

    def __init__(self, waiver: Waiver, at_ref: Waiver | None = None) -> None:
        self.waiver, self._at_ref = waiver, at_ref

    def excuses(self, finding: Finding) -> bool:
        return finding.waivable and waiver_accepts(finding.check, self.waiver, self._at_ref)

    def notes(self, findings: Sequence[Finding], open_findings: Sequence[Finding], ref: str | None) -> list[str]:
        waiver = self.waiver
        if waiver.expired:
            return [f"Its waiver expired on {waiver.until} ({waiver.reason}). Renew or remove it."]
        if not findings:
            pending = [ONE_OFF[check] for check in ONE_OFF if check in (waiver.checks or ())]
            when = f" once the {pending[0]} is merged" if pending and not ref else ""
            return [f"It passes, so its waiver is no longer needed. Remove it{when}."]
        if uncovered := [f.check for f in open_findings if not (f.waivable and waiver.covers(f.check))]:
            return [f"Its waiver does not cover this failure of {', '.join(uncovered)}."]
        if open_findings:
            return [
                f"Its waiver is already in {ref}, so it cannot accept a new {ONE_OFF[open_findings[0].check]}. "
                "If this one is intended too, give the waiver a new reason."
            ]
        return []


def waived(outcome: LayerResult, layer: Layer, reference: Reference | None) -> LayerResult:
    at_ref, ref = (reference.layer_at_ref(layer.name), reference.ref) if reference else (None, None)
    shared = [_Excuse(layer.waiver, at_ref.waiver if at_ref else None)] if layer.waiver else []

    def apply(result: ClassResult) -> ClassResult:
        waiver = None if result.vanished else layer.settings(result.name).waiver
        if waiver is None and not result.findings:
            return result
        own = [_Excuse(waiver, at_ref.settings(result.name).waiver if at_ref else None)] if waiver else []
        used, left = _excused(result.findings, [*own, *shared, *[_Excuse(BEHIND)] * result.behind])
        notes = [note for excuse in own for note in excuse.notes(result.findings, left, ref)]
        unrecorded = reference and ref and reference.recorded(layer.name, result.name) != result.snapshot
        if used and unrecorded and "regression" in result.failed:
            notes.append("Run `pytest --shipgate-update` too, or every later change will meet this drop again.")
        return result._replace(waiver=used, notes=[*result.notes, *notes])

    classes = [apply(result) for result in outcome.classes]
    # Where a class already fails for its own drop, a second failure would only repeat it.
    repeated = any(result.status == "fail" and result.dropped for result in classes)
    findings = [] if repeated else outcome.findings
    used, left = _excused(findings, shared)
    everything = [*findings, *(finding for result in classes for finding in result.findings)]
    left += [f for result in classes if result.status == "fail" for f in _excused(result.findings, shared)[1]]
    notes = [
        note for excuse in shared for note in excuse.notes(everything, list({f.check: f for f in left}.values()), ref)
    ]
    return replace(outcome, classes=classes, findings=findings, waiver=used, notes=[*outcome.notes, *notes])


def _excused(findings: Sequence[Finding], excuses: list[_Excuse]) -> tuple[Waiver | None, list[Finding]]:
    """The first waiver that is needed, if together they excuse everything; and the findings that none excuses."""
    left = [finding for finding in findings if not any(excuse.excuses(finding) for excuse in excuses)]
    used = (excuse.waiver for excuse in excuses if any(map(excuse.excuses, findings)))
    return None if left else next(used, None), left
