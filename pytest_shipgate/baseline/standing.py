"""What the baseline says of a class beside its figures: whether it is behind, and which model made its scores."""

from __future__ import annotations

from dataclasses import replace

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.config.model import Layer
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.snapshots import Origin


def behind_in(layer: Layer, reference: Reference) -> frozenset[str]:
    """Against a ref the working baseline decides, so that a pull request can adopt. The reviewer is told."""
    baseline = (
        reference.working
        if reference.ref and reference.working and layer.name in reference.working
        else reference.stored
    )
    return frozenset(name for name, snapshot in baseline.get(layer.name, {}).items() if snapshot.behind)


def with_standing(facts: LayerResult, layer: Layer, reference: Reference) -> LayerResult:
    was_behind, stale = behind_in(layer, reference), _outdated_origin(facts, reference)
    accepted = layer.waiver is not None and not layer.waiver.expired and layer.waiver.covers("stale")
    origin = stale if stale and not accepted else facts.origin  # an update must not make stale scores look fresh

    def standing(result: ClassResult) -> ClassResult:
        behind = result.name in was_behind
        if reference.updating:
            behind = behind and result.failing_halves != 0
            behind |= reference.adopting and (not result.meets_target or bool(result.fragile))
        snapshot = result.snapshot and result.snapshot._replace(behind=behind, origin=origin)
        return replace(result, behind=behind, stale=stale is not None, snapshot=snapshot)

    return replace(facts, classes=[standing(result) for result in facts.classes])


def _outdated_origin(facts: LayerResult, reference: Reference) -> Origin | None:
    """What a baseline recorded, where that has today's score files and another model."""
    now = facts.origin
    if now is None or now.scores is None:
        return None
    for baseline in (reference.stored, reference.working or {}):
        before = next((snapshot.origin for snapshot in baseline.get(facts.name, {}).values()), None)
        if before is not None and before.scores == now.scores and before.model != now.model:
            return before
    return None
