"""Comparing a run with its baseline. This finds what changed; the checks say whether that fails."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pytest_shipgate.baseline import drops, older_formats, review
from pytest_shipgate.baseline.drops import Pair
from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.baseline.remeasure import Remeasure, measure_as_stored
from pytest_shipgate.baseline.renames import LayerPast, follow_renames
from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.baseline.vanished import check_renames, suggest_layer_key
from pytest_shipgate.config.changes import waiver_accepts
from pytest_shipgate.config.settings import Config, Layer, Place
from pytest_shipgate.measurements import Measurement
from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from pytest_shipgate.snapshots import FORMAT, Change, LayerChange, Origin, Snapshot
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import RATES
from pytest_shipgate.stats.search import Calibration

_HASHES_NOTE = (
    "The baseline does not have the hashes of this model and these scores, so `stale` would miss the model's next "
    "change. Run `pytest --shipgate-update`."
)


def compare_with_baseline(facts: LayerResult, layer: Layer, reference: Reference, remeasure: Remeasure) -> LayerResult:
    """Give each class of a layer, and the layer as a whole, its change since the baseline.

    `reference` is as this layer sees it. A stored class that has vanished is added, unless its removal is accepted.
    """
    stored = reference.stored.get(layer.name, {})
    today = {result.name: result.measured.snapshot for result in facts.classes if result.measured.snapshot}
    changes = {name: _classify(name, stored.get(name), now, layer, reference) for name, now in today.items()}
    testable = {name: stored[name] for name, change in changes.items() if _is_testable(change, reference)}
    pairs = _pair_up(testable, today, facts, layer, reference, remeasure)

    # A detector that finds fewer objects has not improved.
    finds_fewer = set()
    if facts.only_detections:
        finds_fewer = {name for name, pair in pairs.items() if pair.now.positives < pair.before.positives}
    # Losing every score is never noise, however few positives the class has.
    unscored = {result.name for result in facts.classes if _has_no_scores(result, facts)}
    for name, tested in _test_classes(pairs, layer, reference).items():
        if name in unscored and pairs[name].before.found_any and not pairs[name].now.found_any:
            tested = tested._replace(state="dropped", lost_column=True)
        moved = tested.state == "dropped" or (tested.state == "improved" and name not in finds_fewer)
        state = tested.state if moved else changes[name].state
        changes[name] = tested._replace(state=state, accepted=reference.updating or state == "settings")
    whole = _test_layer(pairs, changes, layer, reference)
    if whole and whole.state == "improved" and finds_fewer:
        whole = whole._replace(state="same")

    classes = [result._replace(change=changes[result.name]) for result in facts.classes]
    if reference.updating:
        classes = _with_marks(classes, pairs, whole, layer, reference)
    classes, rename_items = check_renames(classes, layer, reference)
    new_by_rows = {today[name].rows: name for name in reversed(today) if changes[name].state == "new"}
    for name, before in stored.items():
        if name not in today:
            classes.append(_vanished_class(name, before, new_by_rows, layer, reference))
    return replace(
        facts,
        classes=[result for result in classes if not (result.vanished and result.change and result.change.accepted)],
        change=whole,
        notes=[*facts.notes, *review.layer_notes(facts, classes, reference)],
        review=[*rename_items, *review.review_layer(facts, classes, reference)],
        against=reference.ref,
    )


def _has_no_scores(result: ClassResult, facts: LayerResult) -> bool:
    """Whether a class has no column, is in no top list, or has only blanks."""
    diagnosis = result.advice.diagnosis
    return result.name not in facts.scored_classes or (diagnosis is not None and diagnosis.cause == "no_scores")


def _classify(name: str, before: Snapshot | None, now: Snapshot, layer: Layer, reference: Reference) -> Change:
    """Say whether a class is new, removed or has other settings, before any figure is tested."""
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
    """Whether a class's figures can be tested.

    A changed setting is tested only against a ref. Without one, an update could accept any drop anyway.
    """
    if change.before is None or change.now is None or not (change.before.positives and change.now.positives):
        return False
    return change.state != "settings" or bool(reference.ref and change.accepted)


def _pair_up(
    stored: Mapping[str, Snapshot],
    today: Mapping[str, Snapshot],
    facts: LayerResult,
    layer: Layer,
    reference: Reference,
    remeasure: Remeasure,
) -> dict[str, Pair]:
    """Pair each stored class with today's scores under the stored settings. Against a ref, the ref's margins apply."""
    at_ref = reference.layer_at_ref(layer.name)
    layers_at_ref = {name: reference.former_layers.get(name, at_ref) for name in stored} if at_ref else {}
    now = measure_as_stored(stored, today, layer, layers_at_ref, remeasure, facts.rerouting == "restored")
    return {name: Pair((at_ref or layer).settings(name).target, before, now[name]) for name, before in stored.items()}


def _test_classes(pairs: Mapping[str, Pair], layer: Layer, reference: Reference) -> dict[str, Change]:
    """Test each class for a change, by the test that suits its baseline."""
    confidence = (reference.layer_at_ref(layer.name) or layer).target.confidence
    unpaired = {name: drops.compare_unpaired(pair) for name, pair in pairs.items() if not pair.same_kind}
    paired = {name: pair for name, pair in pairs.items() if pair.same_kind}
    if any(pair.before.format < FORMAT for pair in paired.values()):
        return unpaired | older_formats.compare_classes(paired, reference.stored, confidence)
    level = drops.significance_levels(reference.stored, confidence).of_class
    return unpaired | {name: drops.compare_class(pair, level) for name, pair in paired.items()}


def _pooled(pairs: Mapping[str, Pair], layer: Layer, reference: Reference) -> dict[str, Pair]:
    """Choose the classes for the layer's test. One whose own drop is waived would only fail the layer instead."""
    at_ref = reference.layer_at_ref(layer.name)
    counted = {}
    for name, pair in pairs.items():
        waiver_at_ref = at_ref.settings(name).waiver if at_ref else None
        waived = waiver_accepts("regression", layer.settings(name).waiver, waiver_at_ref)
        if pair.same_kind and pair.before.format > 1 and not waived:
            counted[name] = pair
    return counted


def _test_layer(
    pairs: Mapping[str, Pair], changes: Mapping[str, Change], layer: Layer, reference: Reference
) -> LayerChange | None:
    """Test the layer as a whole."""
    if not (counted := _pooled(pairs, layer, reference)):
        return None
    if len(counted) == 1:  # the class's own test says it all
        lone = changes[next(iter(counted))]
        state = "same" if lone.state == "settings" else lone.state
        return LayerChange(state, lone.size, lone.noise or 0, lone.p_value or 0, accepted=True, lone=True)
    target = (reference.layer_at_ref(layer.name) or layer).target
    if any(pair.before.format < FORMAT for pair in counted.values()):
        whole = older_formats.compare_layer(counted, reference.stored, target.regression_margin, target.confidence)
    else:
        level = drops.significance_levels(reference.stored, target.confidence).of_layer
        whole = drops.compare_layer(counted, target.regression_margin, level)
    return whole._replace(accepted=reference.updating)


def _with_marks(
    classes: list[ClassResult], pairs: Mapping[str, Pair], whole: LayerChange | None, layer: Layer, reference: Reference
) -> list[ClassResult]:
    """Give each class the snapshot that an update stores: with its old window and mark, unless they move to today."""
    marked = {name: pair for name, pair in pairs.items() if pair.before.format == FORMAT}
    dropped = {result.name for result in classes if result.dropped}
    pooled = _pooled(marked, layer, reference)
    if whole and whole.state == "dropped":
        dropped.update(pooled)
    levels = drops.significance_levels(reference.stored, layer.target.confidence)
    keeping = marked.keys() - drops.marks_to_move(marked, dropped, pooled, layer.target.regression_margin, levels)
    updated = []
    for result in classes:
        snapshot = result.measured.snapshot
        if snapshot and result.name in keeping:
            snapshot = snapshot.keeping_mark_of(marked[result.name].before)
        elif snapshot:
            snapshot = snapshot.in_window(*snapshot.windows)
        updated.append(result.with_measured(snapshot=snapshot))
    return updated


def _vanished_class(
    name: str, before: Snapshot, new_by_rows: Mapping[str, str], layer: Layer, reference: Reference
) -> ClassResult:
    """Make the result of a class that only the baseline has."""
    lookalike = new_by_rows.get(before.rows) if before.positives else None
    change = Change("removed", before, accepted=_accepts_removal(name, layer, reference), same_rows_as=lookalike)
    goals: dict[str, Any] = {key: before.settings.get(key) for key in RATES}
    nothing = Measurement(Calibration(None, [], Counts(0, 0, 0, 0)))
    return ClassResult(name, replace(layer.target, **goals), layer.line, nothing, change=change, vanished=True)


def _accepts_removal(name: str, layer: Layer, reference: Reference) -> bool:
    """Whether this run's update, or against a ref the working baseline, records that the class is gone."""
    if reference.ref is None:
        return reference.updating
    recorded = reference.recorded(layer.name, name)
    return reference.working is not None and (recorded is None or not recorded.positives)


def mark_stale(facts: LayerResult, layer: Layer, reference: Reference) -> LayerResult:
    """Mark every class if the scores are from an older model."""
    stale_origin = _stale_origin(facts, reference)
    origin = facts.origin
    if stale_origin and not (layer.waiver and layer.waiver.accepts("stale")):
        origin = stale_origin  # an update must not make stale scores look fresh
    classes = []
    for result in facts.classes:
        snapshot = result.measured.snapshot and result.measured.snapshot._replace(origin=origin)
        classes.append(result.with_measured(snapshot=snapshot)._replace(stale=stale_origin is not None))
    notes = list(facts.notes)
    recorded = _recorded_origin(facts.name, reference.working or reference.stored)
    is_recorded = origin and recorded and origin.has_model_of(recorded) and origin.has_scores_of(recorded)
    if origin and not (is_recorded or stale_origin or reference.updating):
        notes.append(_HASHES_NOTE)
    return replace(facts, classes=classes, notes=notes)


def _recorded_origin(layer: str, baseline: Baseline) -> Origin | None:
    """Return the hashes that a baseline has of a layer's model and scores."""
    return next((snapshot.origin for snapshot in baseline.get(layer, {}).values()), None)


def _stale_origin(facts: LayerResult, reference: Reference) -> Origin | None:
    """Return the recorded hashes, if they are those of today's scores and of another model."""
    now = facts.origin
    if now is None:
        return None
    for baseline in (reference.stored, reference.working or {}):
        before = _recorded_origin(facts.name, baseline)
        if before is not None and now.has_scores_of(before) and not now.has_model_of(before):
            return before
    return None


def compare_gate(layers: list[LayerResult], config: Config, reference: Reference) -> GateResult:
    """Finish a run's result. A layer that only the baseline has fails, unless its removal is recorded."""
    failures, removed = [], []
    for name in _vanished_layers(reference.pasts or follow_renames(config, reference.stored), reference.stored):
        if reference.working is not None and (name not in reference.working or name in config.layers):
            removed.append(f"{name}: layer removed")
        elif not reference.updating:
            error = (
                f"This layer is in the baseline and has vanished from {config.file}. Restore it, or record its "
                f"removal with `pytest --shipgate-update`.{suggest_layer_key(name, layers, reference.stored)}"
            )
            failures.append(LayerResult(name, config.file, 1, error))
    items = list(dict.fromkeys([*reference.review, *review.review_config(layers, config, reference), *removed]))
    notes = list(reference.notes)
    if not reference.updating:
        notes += older_formats.format_notes(reference.stored)
    return GateResult([*layers, *failures], reference.updating, reference.ref, items, notes, tracked=True)


def _vanished_layers(pasts: Mapping[str, LayerPast], stored: Baseline) -> list[str]:
    """List the stored layers that no layer continues, and that have a class which moved nowhere."""
    continued = {past.layer for past in pasts.values()}
    moved = {old for past in pasts.values() for old in past.renamed.values()}
    return [
        layer
        for layer, classes in stored.items()
        if layer not in continued and any(Place(layer, name) not in moved for name in classes)
    ]
