"""What has changed since the ref or the baseline, with which the page and the pull-request summary begin."""

from __future__ import annotations

from pytest_shipgate.reports import sentences
from pytest_shipgate.results import GateResult
from pytest_shipgate.text import listed

_FEW = 6
_STATES = {"improved": "Improved", "new": "New", "removed": "Removed", "settings": "Under other settings"}


def since(gate: GateResult) -> str:
    return f"Since {gate.against or 'the baseline'}"


def change_lines(gate: GateResult) -> list[str]:
    """Empty where nothing was compared."""
    changes = [(layer, result, result.change.state) for layer, result in gate.classes() if result.change]
    if all(state == "new" for *_, state in changes):
        return []
    lines = [sentences.what_dropped(gate) or "No class has dropped."]
    for wanted, words in _STATES.items():
        if titles := [layer.title(result) for layer, result, state in changes if state == wanted]:
            lines.append(f"{words}: {listed(titles, _FEW)}.")
    lines += [f"{layer.name}: {note}" for layer in gate.layers if (note := sentences.whole_layer_note(layer))]
    return lines
