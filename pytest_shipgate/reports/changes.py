"""What has changed since the ref or the baseline, with which the page and the pull-request summary begin."""

from __future__ import annotations

from pytest_shipgate.reports.sentences import what_dropped
from pytest_shipgate.results import GateResult
from pytest_shipgate.text import points, quoted

_FEW = 5
_STATES = {
    "dropped": "Dropped",
    "improved": "Improved",
    "removed": "Removed",
    "settings": "Under other settings",
    "new": "New",
}


def since(gate: GateResult) -> str:
    return f"Since {gate.against or 'the baseline'}"


def change_lines(gate: GateResult) -> list[str]:
    """Empty where nothing was compared."""
    classes = [(layer.title(result), result.change) for layer, result in gate.classes() if result.change]
    layers = [(layer.name, layer.change) for layer in gate.layers if layer.change and not layer.change.lone]
    if all(change.state == "new" for _, change in classes):
        return []
    lines = []
    for state, words in _STATES.items():
        for whole, changes in (("", classes), (" as a whole", layers)):
            if sizes := {name: change.size for name, change in changes if change.state == state}:
                lines.append(f"{words}{whole}: {_largest_first(sizes)}.")
    return lines if what_dropped(gate) else ["Nothing has dropped.", *lines]


def _largest_first(drops: dict[str, float]) -> str:
    names = sorted(drops, key=lambda name: -abs(drops[name]))
    shown = [quoted(name) + f" ({points(-drops[name])} points)" * bool(drops[name]) for name in names[:_FEW]]
    return ", ".join(shown) + f" and {len(names) - _FEW:,} more" * (len(names) > _FEW)
