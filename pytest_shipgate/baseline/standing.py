"""What the baseline says of a class beside its figures: whether it is behind, and which model made its scores."""

from __future__ import annotations

from dataclasses import replace

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.config.model import Layer
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.snapshots import Origin

_LAGS = (
    "The baseline does not have the hashes of this model and these scores, so `stale` would miss the model's next "
    "change. Run `pytest --shipgate-update`."
)


def behind_in(layer: Layer, reference: Reference) -> frozenset[str]:
    """Against a ref the working baseline decides, so that a pull request can adopt. The reviewer is told."""
    working = reference.working if reference.ref and reference.working else {}
    # The ref's entries are under today's names, and stand in for a class that is renamed and not yet recorded.
    entries = reference.stored.get(layer.name, {}) | working.get(layer.name, {})
    return frozenset(name for name, snapshot in entries.items() if snapshot.behind)


def with_standing(facts: LayerResult, layer: Layer, reference: Reference) -> LayerResult:
    was_behind, stale = behind_in(layer, reference), _outdated_origin(facts, reference)
    accepted = layer.waiver is not None and layer.waiver.accepts("stale")
    origin = stale if stale and not accepted else facts.origin  # an update must not make stale scores look fresh

    def standing(result: ClassResult) -> ClassResult:
        behind = result.name in was_behind
        if reference.updating:
            behind = behind and result.failing_halves != 0
            behind |= reference.adopting and (not result.meets_target or bool(result.fragile)) and not result.mixed_up
        snapshot = result.snapshot and result.snapshot._replace(behind=behind, origin=origin)
        return result._replace(behind=behind, stale=stale is not None, snapshot=snapshot)

    before = _recorded_origin(facts.name, reference.working or reference.stored)
    lags = facts.origin and facts.origin.scores and before != facts.origin and not (stale or reference.updating)
    notes = [*facts.notes, *[_LAGS] * bool(lags)]
    return replace(facts, classes=[standing(result) for result in facts.classes], notes=notes)


def _recorded_origin(layer: str, baseline: Baseline) -> Origin | None:
    return next((snapshot.origin for snapshot in baseline.get(layer, {}).values()), None)


def _outdated_origin(facts: LayerResult, reference: Reference) -> Origin | None:
    """What a baseline recorded, where that has today's score files and another model."""
    now = facts.origin
    if now is None or now.scores is None:
        return None
    for baseline in (reference.stored, reference.working or {}):
        before = _recorded_origin(facts.name, baseline)
        if before is not None and before.scores == now.scores and before.model != now.model:
            return before
    return None
