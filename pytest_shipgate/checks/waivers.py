"""Which failures a waiver excuses."""

from __future__ import annotations

from dataclasses import replace
from datetime import date

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.config.changes import same_waiver
from pytest_shipgate.config.model import Layer, Waiver
from pytest_shipgate.results import ClassResult, LayerResult


def waived(outcome: LayerResult, layer: Layer, reference: Reference | None) -> LayerResult:
    def apply(result: ClassResult) -> ClassResult:
        waiver = None if result.vanished else layer.settings(result.name).waiver
        return result if waiver is None else _with_waiver(result, waiver, layer.name, reference)

    return replace(outcome, classes=[apply(result) for result in outcome.classes])


def _with_waiver(result: ClassResult, waiver: Waiver, layer: str, reference: Reference | None) -> ClassResult:
    at_ref = reference.layer_at_ref(layer) if reference else None
    merged = at_ref is not None and same_waiver(at_ref.settings(result.name).waiver, waiver, "regression")
    ref, updating = (reference.ref, reference.updating) if reference else (None, False)
    dropped = result.change is not None and result.change.state == "dropped" and not updating
    notes: list[str] = []
    if waiver.until is not None and waiver.until < date.today():
        notes.append(f"Its waiver expired on {waiver.until} ({waiver.reason}). Renew or remove it.")
    elif not result.findings:
        pending = waiver.checks and "regression" in waiver.checks and not ref
        when = " once the drop is merged" if pending else ""
        notes.append(f"It passes, so its waiver is no longer needed. Remove it{when}.")
    elif uncovered := [f.check for f in result.findings if not (f.waivable and waiver.covers(f.check))]:
        notes.append(f"Its waiver does not cover this failure of {', '.join(uncovered)}.")
    elif dropped and not waiver.covers("regression"):  # `reach` is listed alone, and must not hide the drop
        notes.append("Its recall has also dropped, and its waiver does not cover `regression`.")
    elif dropped and merged:
        notes.append(
            f"Its waiver is already in {ref}, so it cannot accept a new drop in recall. "
            "If this one is intended too, give the waiver a new reason."
        )
    else:
        result = replace(result, waiver=waiver)
        if dropped and ref and reference and reference.recorded(layer, result.name) != result.snapshot:
            notes.append("Run `pytest --shipgate-update` too, or every later change will meet this drop again.")
    return replace(result, notes=[*result.notes, *notes])
