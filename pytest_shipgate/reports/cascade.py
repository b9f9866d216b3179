"""Where a cascade loses its rows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from pytest_shipgate.results import GateResult, LayerResult

FATES = ("found", "lost here", "lost upstream")
CAPTION = "What becomes of each layer's positives, in held-out rows"


class Stage(NamedTuple):
    layer: LayerResult
    depth: int  # how many layers come before it
    fates: tuple[int, int, int]  # of its classes' positives, in the order of FATES

    @property
    def way_in(self) -> str:
        layer = self.layer
        if layer.after is None or layer.routed is None:
            return f"all {layer.rows:,} rows"
        return f"{layer.routed:,} of {layer.rows:,} rows, from {layer.after}"


def stages(gate: GateResult) -> list[Stage]:
    """Each layer is followed by those that it passes rows to. Layers that stand alone are left out."""
    judged = [layer for layer in gate.layers if layer.judged]
    following: dict[str, list[LayerResult]] = {}
    for layer in judged:
        if layer.after:
            following.setdefault(layer.after.layer, []).append(layer)

    def branch(layer: LayerResult, depth: int) -> Iterator[Stage]:
        upstream = sum(result.lost_upstream or 0 for result in layer.classes)
        found, missed = sum(c.held_out.tp for c in layer.classes), sum(c.held_out.fn for c in layer.classes)
        yield Stage(layer, depth, (found, missed - upstream, upstream))
        for later in following.get(layer.name, []):
            yield from branch(later, depth + 1)

    names = {layer.name for layer in judged}
    roots = [layer for layer in judged if (layer.after.layer not in names if layer.after else layer.name in following)]
    return [stage for root in roots for stage in branch(root, 0)]
