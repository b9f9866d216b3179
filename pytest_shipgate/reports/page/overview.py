"""The table of every class: the terminal's cells, and the numbers to sort them by."""

from __future__ import annotations

from typing import NamedTuple

from pytest_shipgate.reports import tables
from pytest_shipgate.results import STATUSES, ClassResult, GateResult, LayerResult
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.text import DASH, points


class Cell(NamedTuple):
    text: str
    key: float | None = None  # without one, words sort as text and figures go last


class Row(NamedTuple):
    layer: LayerResult
    result: ClassResult
    cells: dict[str, Cell]  # by heading


def overview(gate: GateResult) -> list[Row]:
    """Failures first, across layers. Columns that would say nothing are left out."""
    pairs = sorted(gate.classes(), key=lambda pair: STATUSES.index(pair[1].status))
    rates = tables.rates_shown([result for _, result in pairs])
    unused = {
        "tp/fp/fn": not any(result.held_out.estimated for _, result in pairs),
        "layer": len(gate.layers) == 1,
        "failed checks": not any(result.findings for _, result in pairs),
        "recall change": not any(result.change for _, result in pairs),
    }
    return [
        Row(
            layer,
            result,
            {heading: cell for heading, cell in _cells(layer, result, rates).items() if not unused.get(heading)},
        )
        for layer, result in pairs
    ]


def _cells(layer: LayerResult, result: ClassResult, rates: list[Rate]) -> dict[str, Cell]:
    keys: dict[str, float | None] = {
        "verdict": STATUSES.index(result.status),
        "target": result.target.goal.level,
        "positives": result.positives,
        "threshold": result.threshold,
        **{str(rate.key): result.held_out.rate(rate) for rate in rates},
        "fold thresholds": result.fold_range[0] if result.fold_range else None,
    }
    cells = {heading: Cell(text, keys.get(heading)) for heading, text in tables.class_cells(result, rates).items()}
    return {
        "class": cells.pop("class"),
        "layer": Cell(layer.name),
        "verdict": cells.pop("verdict"),
        "failed checks": Cell(", ".join(result.failed)),
        **cells,
        "recall change": _change(result),
    }


def _change(result: ClassResult) -> Cell:
    if result.change is None:
        return Cell(DASH)
    state, drop = tables.change_grid([result]).rows[0][1], result.change.drop
    return Cell(state or DASH) if drop is None else Cell(f"{state} {points(-drop)}".strip(), -drop)
