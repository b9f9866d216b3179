"""Each class beside its baseline. This finds what changed; the checks say whether that fails."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_shipgate.baseline import drops, drops_format_1, review
from pytest_shipgate.baseline.drops import Pair
from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.baseline.restore import restored
from pytest_shipgate.config.changes import same_waiver
from pytest_shipgate.config.model import Layer
from pytest_shipgate.errors import DataError
from pytest_shipgate.facts import Counts
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.snapshots import Change, LayerChange, Snapshot
from pytest_shipgate.stats.goals import RATES

# Today's scores under other settings: a snapshot, in the given format, of each class that those settings name.
Remeasure = Callable[[Layer, int], dict[str, Snapshot]]


def compared(facts: LayerResult, layer: Layer, reference: Reference, remeasure: Remeasure) -> LayerResult:
    stored = reference.stored.get(layer.name, {})
    today = {result.name: result.snapshot for result in facts.classes if result.snapshot}
    changes = {name: _untested(name, stored.get(name), now, layer, reference) for name, now in today.items()}
    testable = {name: stored[name] for name, change in changes.items() if _is_testable(change, reference)}
    pairs = _pairs(testable, today, layer, reference, remeasure)
    for name, tested in _tested(pairs, layer, reference).items():
        state = changes[name].state if tested.state == "same" else tested.state
        if state == "improved" and facts.only_detections and pairs[name].now.positives < stored[name].positives:
            state = "same"  # a detector that finds fewer objects has not improved
        changes[name] = tested._replace(state=state, accepted=reference.updating or state == "settings")
    classes = [replace(result, change=changes[result.name]) for result in facts.classes]
    classes += [
        _vanished(name, before, changes, layer, reference) for name, before in stored.items() if name not in today
    ]
    return replace(
        facts,
        classes=[result for result in classes if not (result.vanished and result.change and result.change.accepted)],
        change=_whole(pairs, changes, layer, reference),
        notes=[*facts.notes, *review.rows_note(facts, changes)],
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
    if change.state != "settings":
        return True
    same_kind = change.before.settings.get("hard_labels") == change.now.settings.get("hard_labels")
    return bool(reference.ref and change.accepted and same_kind)


def _pairs(
    stored: Mapping[str, Snapshot],
    today: Mapping[str, Snapshot],
    layer: Layer,
    reference: Reference,
    remeasure: Remeasure,
) -> dict[str, Pair]:
    at_ref, now = reference.layer_at_ref(layer.name), dict(today)
    unlike = {
        name: before
        for name, before in stored.items()
        if before.format != now[name].format or before.settings != now[name].settings
    }
    if unlike:
        *faithful, last = restored(layer, at_ref, unlike)
        version, again = next(iter(unlike.values())).format, None
        for settings in faithful:
            with suppress(DataError):
                again = again or remeasure(settings, version)
        now |= again or remeasure(last, version)
    return {name: Pair((at_ref or layer).settings(name).target, before, now[name]) for name, before in stored.items()}


def _tested(pairs: Mapping[str, Pair], layer: Layer, reference: Reference) -> dict[str, Change]:
    confidence = (reference.layer_at_ref(layer.name) or layer).target.confidence
    if any(pair.before.format == 1 for pair in pairs.values()):
        return drops_format_1.class_changes(pairs, confidence)
    level = drops.levels(reference.stored, confidence).of_class
    return {name: drops.class_change(pair, level) for name, pair in pairs.items()}


def _whole(
    pairs: Mapping[str, Pair], changes: Mapping[str, Change], layer: Layer, reference: Reference
) -> LayerChange | None:
    """A class whose own drop is waived is left out, or that drop would fail the layer in its place."""
    at_ref = reference.layer_at_ref(layer.name)

    def is_waived(name: str) -> bool:
        waiver = layer.settings(name).waiver
        if waiver is None or waiver.expired or not waiver.covers("regression"):
            return False
        return not (at_ref and same_waiver(at_ref.settings(name).waiver, waiver, "regression"))

    counted = {name: pair for name, pair in pairs.items() if pair.before.format > 1 and not is_waived(name)}
    if len(counted) < 2:
        lone = next((changes[name] for name in counted), None)
        return lone and LayerChange(
            "same" if lone.state == "settings" else lone.state,
            lone.size,
            lone.noise or 0,
            lone.p_value or 0,
            accepted=True,
        )
    rules = (at_ref or layer).target
    change = drops.layer_change(
        counted, rules.regression_margin, drops.levels(reference.stored, rules.confidence).of_layer
    )
    fewer = sum(pair.now.positives - pair.before.positives for pair in counted.values()) < 0
    if change.state == "improved" and fewer and "correct" in layer.source.columns:
        change = change._replace(state="same")
    return change._replace(accepted=reference.updating)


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
