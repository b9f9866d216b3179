"""A layer as a whole beside its baseline."""

from __future__ import annotations

from collections.abc import Mapping

from pytest_shipgate.baseline import drops
from pytest_shipgate.baseline.drops import Pair
from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.config.changes import waiver_accepts
from pytest_shipgate.config.model import Layer
from pytest_shipgate.snapshots import Change, LayerChange


def whole_change(
    pairs: Mapping[str, Pair], changes: Mapping[str, Change], layer: Layer, reference: Reference
) -> LayerChange | None:
    """A class whose own drop is waived is left out, or that drop would fail the layer in its place."""
    at_ref = reference.layer_at_ref(layer.name)
    counted = {
        name: pair for name, pair in pairs.items() if pair.before.format > 1 and not _is_waived(name, layer, at_ref)
    }
    if not counted:
        return None
    if len(counted) == 1:  # the class's own test says it all
        lone = changes[next(iter(counted))]
        state = "same" if lone.state == "settings" else lone.state
        return LayerChange(state, lone.size, lone.noise or 0, lone.p_value or 0, accepted=True, lone=True)
    rules = (at_ref or layer).target
    level = drops.levels(reference.stored, rules.confidence).of_layer
    return drops.layer_change(counted, rules.regression_margin, level)._replace(accepted=reference.updating)


def _is_waived(name: str, layer: Layer, at_ref: Layer | None) -> bool:
    return waiver_accepts("regression", layer.settings(name).waiver, at_ref.settings(name).waiver if at_ref else None)
