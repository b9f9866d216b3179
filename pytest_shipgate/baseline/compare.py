"""Each class beside its baseline. This finds what changed; the `regression` check says whether that fails."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.config.changes import loosened
from pytest_shipgate.config.model import Config, Layer
from pytest_shipgate.config.target import Target
from pytest_shipgate.facts import Change, ChangeState, Counts, Snapshot
from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from pytest_shipgate.stats import paired
from pytest_shipgate.text import percent


class _Pair(NamedTuple):
    limits: Target
    before: Snapshot
    now: Snapshot


def compared(facts: LayerResult, layer: Layer, reference: Reference) -> LayerResult:
    stored, rules = reference.stored.get(layer.name, {}), reference.layer_at_ref(layer.name) or layer
    changes: dict[str, Change] = {}
    pairs: dict[str, _Pair] = {}
    review: list[str] = []

    def removal(result: ClassResult, before: Snapshot) -> Change:
        accepted = _accepts_removal(layer.name, result.name, reference)
        if accepted and reference.ref:
            review.append(f"{facts.title(result)}: class removed")
        return Change("removed", before, rows_changed=not result.vanished, accepted=accepted)

    for result in facts.classes:
        before, now = stored.get(result.name), result.snapshot
        assert now is not None
        if before is not None and (settings := now.settings_changed_since(before)):
            recorded = reference.recorded(layer.name, result.name)
            if is_recorded := recorded is not None and not now.settings_changed_since(recorded):
                recalls = f"recall {percent(before.held_out.recall)} -> {percent(now.held_out.recall)}"
                review.append(
                    f"{facts.title(result)}: not tested against {reference.ref} ({recalls}), since {settings}"
                )
            changes[result.name] = Change("settings", before, accepted=is_recorded or reference.updating)
        elif before is None or before.held_out.recall is None:
            changes[result.name] = Change("new" if before is None or now.held_out.recall is not None else "same")
        elif now.held_out.recall is None:
            changes[result.name] = removal(result, before)
        else:
            pairs[result.name] = _Pair(rules.settings(result.name).target, before, now)
    changes |= zip(pairs, _tested(list(pairs.values()), 1 - rules.target.confidence, reference.updating), strict=True)
    classes = [replace(result, change=changes[result.name]) for result in facts.classes]
    notes = list(facts.notes)
    if changed := sum(change.rows_changed for change in changes.values()):
        notes.append(
            f"The evaluation rows or labels changed since the baseline ({changed} of {len(classes)} classes), "
            "so a change in recall may come from them, and small drops are harder to detect."
        )
    for name, before in stored.items():
        if name not in changes:
            target = layer.target.at(before.settings["precision"])
            gone = ClassResult(name, target, layer.line, Counts(0, 0, 0), vanished=True)
            if not (change := removal(gone, before)).accepted:
                classes.append(replace(gone, change=change))
    return replace(facts, classes=classes, notes=notes, review=review, against=reference.ref)


def _tested(pairs: list[_Pair], alpha: float, accepted: bool) -> list[Change]:
    drops = [(pair.before.held_out.recall or 0) - (pair.now.held_out.recall or 0) for pair in pairs]
    noises = [paired.standard_error(pair.before.replicates, pair.now.replicates) for pair in pairs]
    tests = [
        (drop, pair.limits.regression_margin, noise) for pair, drop, noise in zip(pairs, drops, noises, strict=True)
    ]
    p_values = [paired.p_value(*test) for test in tests]
    dropped = paired.holm(p_values, alpha)
    improved = paired.holm([paired.p_value(-drop, margin, noise) for drop, margin, noise in tests], alpha)
    changes = []
    for index, (limits, before, now) in enumerate(pairs):
        drop, noise = drops[index], noises[index]
        capped = limits.max_recall_drop is not None and round(drop - limits.max_recall_drop, 12) > 0
        detectable = limits.regression_margin + paired.t_critical(alpha / len(pairs)) * noise
        detectable = min(detectable, 1.0 if limits.max_recall_drop is None else limits.max_recall_drop)
        state: ChangeState = "dropped" if dropped[index] or capped else "improved" if improved[index] else "same"
        rows_changed = before.rows != now.rows
        changes.append(
            Change(state, before, drop, noise, detectable, p_values[index], rows_changed, limits, capped, accepted)
        )
    return changes


def _accepts_removal(layer: str, name: str, reference: Reference) -> bool:
    if reference.ref is None:
        return reference.updating
    recorded = reference.recorded(layer, name)
    return reference.working is not None and (recorded is None or recorded.held_out.recall is None)


def compared_gate(layers: list[LayerResult], config: Config, reference: Reference) -> GateResult:
    """With a failure for each layer that only the baseline has, unless its removal is recorded."""
    failures, removed = [], []
    for name in reference.stored:
        if name in config.layers or reference.updating:
            continue
        if reference.working is not None and name not in reference.working:
            removed.append(f"{name}: layer removed")
        else:
            error = (
                f"This layer is in the baseline and has vanished from {config.file}. "
                "Restore it, or record its removal with `pytest --shipgate-update`."
            )
            failures.append(LayerResult(name, config.file, 1, error))
    changes = loosened(reference.config, config) if reference.config else ()
    review = list(dict.fromkeys([*reference.review, *changes, *removed]))
    return GateResult([*layers, *failures], reference.updating, reference.ref, review, list(reference.notes))
