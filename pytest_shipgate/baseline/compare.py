"""Each class beside its baseline. This finds what changed; the checks say whether that fails."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pytest_shipgate.baseline import drops, drops_format_1, review
from pytest_shipgate.baseline.drops import Pair
from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.baseline.restore import Remeasure, measured_alike
from pytest_shipgate.baseline.whole import whole_change
from pytest_shipgate.config.model import Layer
from pytest_shipgate.facts import Counts
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.snapshots import Change, Snapshot
from pytest_shipgate.stats.goals import RATES


def compared(facts: LayerResult, layer: Layer, reference: Reference, remeasure: Remeasure) -> LayerResult:
    stored = reference.stored.get(layer.name, {})
    today = {result.name: result.snapshot for result in facts.classes if result.snapshot}
    changes = {name: _untested(name, stored.get(name), now, layer, reference) for name, now in today.items()}
    testable = {name: stored[name] for name, change in changes.items() if _is_testable(change, reference)}
    at_ref = reference.layer_at_ref(layer.name)
    homes = {name: reference.homes.get(name, at_ref) for name in testable} if at_ref else {}
    alike = measured_alike(testable, today, layer, homes, remeasure, facts.rerouting == "restored")
    pairs = {name: Pair((at_ref or layer).settings(name).target, stored[name], alike[name]) for name in testable}
    # A detector that finds fewer objects has not improved.
    fewer = {
        name for name, pair in pairs.items() if facts.only_detections and pair.now.positives < pair.before.positives
    }
    for name, tested in _tested(pairs, layer, reference).items():
        # A missing column is never noise, however few positives the class has.
        if not facts.sparse and name not in facts.scored_classes and pairs[name].before.found_any:
            tested = tested._replace(state="dropped", lost_column=True)
        moved = tested.state == "dropped" or (tested.state == "improved" and name not in fewer)
        state = tested.state if moved else changes[name].state
        changes[name] = tested._replace(state=state, accepted=reference.updating or state == "settings")
    whole = whole_change({name: pair for name, pair in pairs.items() if pair.same_kind}, changes, layer, reference)
    if whole and whole.state == "improved" and fewer:
        whole = whole._replace(state="same")
    classes = [result._replace(change=changes[result.name]) for result in facts.classes]
    classes += [
        _vanished(name, before, changes, layer, reference) for name, before in stored.items() if name not in today
    ]
    untracked = review.untracked_note(facts, classes, reference)
    return replace(
        facts,
        classes=[result for result in classes if not (result.vanished and result.change and result.change.accepted)],
        change=whole,
        notes=[
            *facts.notes,
            *review.rows_note(facts, changes),
            *(f"{note}." for note in untracked if not reference.ref),
        ],
        review=[*reference.review, *review.class_items(facts, classes, reference)],
        against=reference.ref,
    )


def _untested(name: str, before: Snapshot | None, now: Snapshot, layer: Layer, reference: Reference) -> Change:
    if before is None:
        return Change("new", now=now)
    if now.settings_changed_since(before):
        recorded = reference.recorded(layer.name, name)
        accepted = reference.updating or (recorded is not None and not now.settings_changed_since(recorded))
        return Change("settings", before, now, rows_changed=before.rows != now.rows, accepted=accepted)
    if not before.positives:
        return Change("new" if now.positives else "same", now=now)
    if not now.positives:
        return Change("removed", before, now, rows_changed=True, accepted=_accepts_removal(name, layer, reference))
    return Change("same", before, now)


def _is_testable(change: Change, reference: Reference) -> bool:
    """A changed setting is tested only against a ref. Elsewhere an update could accept any drop anyway."""
    if change.before is None or change.now is None or not (change.before.positives and change.now.positives):
        return False
    return change.state != "settings" or bool(reference.ref and change.accepted)


def _tested(pairs: Mapping[str, Pair], layer: Layer, reference: Reference) -> dict[str, Change]:
    confidence = (reference.layer_at_ref(layer.name) or layer).target.confidence
    rough = {name: drops.unpaired_change(pair) for name, pair in pairs.items() if not pair.same_kind}
    paired = {name: pair for name, pair in pairs.items() if pair.same_kind}
    if any(pair.before.format == 1 for pair in paired.values()):
        return rough | drops_format_1.class_changes(paired, confidence)
    level = drops.levels(reference.stored, confidence).of_class
    return rough | {name: drops.class_change(pair, level) for name, pair in paired.items()}


def _vanished(
    name: str, before: Snapshot, changes: Mapping[str, Change], layer: Layer, reference: Reference
) -> ClassResult:
    heirs = (
        new
        for new, change in changes.items()
        if change.state == "new" and change.now and change.now.rows == before.rows
    )
    heir = next(heirs, None) if before.positives else None
    change = Change("removed", before, accepted=_accepts_removal(name, layer, reference), same_rows_as=heir)
    goals: dict[str, Any] = {key: before.settings.get(key) for key in RATES}
    return ClassResult(name, replace(layer.target, **goals), layer.line, Counts(0, 0, 0), change=change, vanished=True)


def _accepts_removal(name: str, layer: Layer, reference: Reference) -> bool:
    if reference.ref is None:
        return reference.updating
    recorded = reference.recorded(layer.name, name)
    return reference.working is not None and (recorded is None or not recorded.positives)
