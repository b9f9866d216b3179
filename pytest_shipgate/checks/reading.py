"""The check `reading`: the rows look misread, in a way that could flatter the model."""

from __future__ import annotations

from pytest_shipgate.results import Explanation, LayerResult

_WAIVE = "If the rows are right as they are, give the layer `waive: {reason: ..., checks: [reading]}`."
_WAIVE_IN_PYTHON = 'If the rows are right as they are, pass `waive={"reason": ..., "checks": ["reading"]}`.'


def check_reading(layer: LayerResult) -> Explanation | None:
    """Fail every class of a layer that looks misread, since they all share its rows."""
    if not layer.misreadings:
        return None
    details = (*layer.misreadings, _WAIVE if layer.file else _WAIVE_IN_PYTHON)
    return Explanation("is judged on rows that look misread", details, "Mend the reading")
