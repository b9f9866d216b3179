"""Which failures a waiver excuses."""

from __future__ import annotations

from datetime import date

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.config.changes import same_waiver
from pytest_shipgate.config.model import Waiver
from pytest_shipgate.results import ClassResult


def apply_waiver(result: ClassResult, waiver: Waiver, layer: str, reference: Reference | None) -> None:
    at_ref = reference.layer_at_ref(layer) if reference else None
    merged = at_ref is not None and same_waiver(at_ref.settings(result.name).waiver, waiver, "regression")
    ref, updating = (reference.ref, reference.updating) if reference else (None, False)
    dropped = result.change is not None and result.change.state == "dropped" and not updating
    if waiver.until is not None and waiver.until < date.today():
        result.notes.append(f"Its waiver expired on {waiver.until} ({waiver.reason}). Renew or remove it.")
    elif not result.findings:
        pending = waiver.checks and "regression" in waiver.checks and not ref
        when = " once the drop is merged" if pending else ""
        result.notes.append(f"It passes, so its waiver is no longer needed. Remove it{when}.")
    elif uncovered := [f.check for f in result.findings if not (f.waivable and waiver.covers(f.check))]:
        result.notes.append(f"Its waiver does not cover this failure of {', '.join(uncovered)}.")
    elif dropped and not waiver.covers("regression"):  # `reach` is listed alone, and must not hide the drop
        result.notes.append("Its recall has also dropped, and its waiver does not cover `regression`.")
    elif dropped and merged:
        result.notes.append(
            f"Its waiver is already in {ref}, so it cannot accept a new drop in recall. "
            "If this one is intended too, give the waiver a new reason."
        )
    else:
        result.waiver = waiver
        if dropped and ref and reference and reference.recorded(layer, result.name) != result.snapshot:
            result.notes.append("Run `pytest --shipgate-update` too, or every later change will meet this drop again.")
