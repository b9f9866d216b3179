"""The table of every class: the terminal's cells, the numbers to sort them by, and the tags to filter them by."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple
from urllib.parse import urlencode

from pytest_shipgate.reports import tables
from pytest_shipgate.reports.digest import Reason
from pytest_shipgate.reports.typed import as_typed
from pytest_shipgate.results import STATUSES, ClassResult, GateResult, LayerResult, place_in_reports
from pytest_shipgate.stats.goals import Rate, RateKey
from pytest_shipgate.text import DASH, goal, points
from pytest_shipgate.threshold import safe

WORDS = ("class", "layer", "verdict", "failed checks")  # the other columns hold figures
_TAGS = ("fail", "waived", "behind", "pass", "fragile", "changed")


class Cell(NamedTuple):
    text: str
    key: float | None = None  # without one, words sort as text and figures go last


class Row(NamedTuple):
    layer: LayerResult
    result: ClassResult
    cells: dict[str, Cell]  # by heading
    tags: list[str]


def class_key(layer: LayerResult, result: ClassResult) -> str:
    """What the address calls a class. It is made of names, so a link still works in the next run's report."""
    return as_typed(layer.name).replace("%", "%25").replace("/", "%2F") + "/" + as_typed(result.name)


def link(layer: LayerResult, result: ClassResult) -> str:
    return "#" + urlencode({"open": class_key(layer, result)}, safe="/")


def overview(gate: GateResult, reasons: list[Reason]) -> list[Row]:
    """Failures first, across layers. Columns that would say nothing are left out."""
    pairs = sorted(gate.classes(), key=lambda pair: place_in_reports(pair[1]))
    results = [result for _, result in pairs]
    rates, change = tables.rates_shown(results), _change_heading(results)
    goal_keys = {wanted.key for result in results for wanted in result.target.goals}
    unused = {
        "layer": len(gate.layers) == 1,
        "failed checks": not any(result.findings for result in results),
        "threshold": all(layer.hard_labels for layer, _ in pairs),
        "shipped": not any(result.shipped for result in results),
        "tp/fp/fn": not any(result.held_out.estimated for result in results),
        "fold thresholds": all(result.locked for result in results),
        change: not any(result.change for result in results),
    }
    reason_of = {id(result): number for number, reason in enumerate(reasons, 1) for _, result in reason.classes}
    rows = []
    for layer, result in pairs:
        cells = _cells(layer, result, rates, goal_keys) | {change: _change(result)}
        used = {heading: cell for heading, cell in cells.items() if not unused.get(heading)}
        rows.append(Row(layer, result, used, _tags(result, reason_of.get(id(result)))))
    return rows


def choices(rows: list[Row]) -> dict[str, dict[str, str]]:
    """What the table can be narrowed to: for each group of choices, the tags and their words."""
    counts = Counter(tag for row in rows for tag in row.tags)
    groups = {
        "verdict": {tag: tag for tag in _TAGS if counts[tag]},
        "failed check": {tag: tag.removeprefix("check-") for tag in counts if tag.startswith("check-")},
        "as listed above": {tag: tag.replace("-", " ") for tag in sorted(counts) if tag.startswith("reason-")},
    }
    return {
        name: {tag: f"{words} ({counts[tag]:,})" for tag, words in own.items()} for name, own in groups.items() if own
    }


def _tags(result: ClassResult, reason: int | None) -> list[str]:
    changed = result.change is not None and result.change.state != "same"
    flags = {"behind": result.behind, "fragile": result.fragile, "changed": changed, f"reason-{reason}": reason}
    return [result.status, *(tag for tag, on in flags.items() if on), *(f"check-{check}" for check in result.failed)]


def _cells(layer: LayerResult, result: ClassResult, rates: list[Rate], goal_keys: set[RateKey]) -> dict[str, Cell]:
    texts, shipped = tables.class_cells(result, rates), result.shipped and result.shipped.threshold
    remark = ", behind" if result.behind and texts["verdict"] != "behind" else ", fragile" if result.fragile else ""
    threshold = None if layer.hard_labels else result.threshold
    locked = " locked" * (result.locked and not layer.hard_labels)
    return {
        "class": Cell(result.name),
        "layer": Cell(layer.name),
        "verdict": Cell(texts["verdict"] + remark, STATUSES.index(result.status) - 0.5 * bool(remark)),
        "failed checks": Cell(", ".join(result.failed)),
        **_target(result, goal_keys),
        "positives": Cell(texts["positives"], result.positives),
        "threshold": Cell(DASH if threshold is None else texts["threshold"] + locked, threshold),
        "shipped": Cell(safe(shipped), shipped),
        **{
            str(rate.key): Cell(texts[rate.key], None if texts[rate.key] == DASH else result.held_out.rate(rate))
            for rate in rates
        },
        "tp/fp/fn": Cell(texts["tp/fp/fn"], result.held_out.tp),
        "fold thresholds": Cell(texts["fold thresholds"], min(result.found_thresholds, default=None)),
    }


def _target(result: ClassResult, goal_keys: set[RateKey]) -> dict[str, Cell]:
    """The heading names the rate, where all classes have the same."""
    goals, shared = result.target.goals, len(goal_keys) == 1
    text = ", ".join(goal(level) if shared else f"{rate.key} {goal(level)}" for rate, level in goals)
    return {f"{min(goal_keys)} target" if shared else "target": Cell(text, goals[0].level if goals else None)}


def _change_heading(results: list[ClassResult]) -> str:
    changes = [result.change for result in results if result.change and result.change.drop is not None]
    return f"{' or '.join(dict.fromkeys(change.figure.key for change in changes))} change".strip()


def _change(result: ClassResult) -> Cell:
    if result.change is None:
        return Cell(DASH)
    state, drop = tables.change_grid([result]).rows[0][1], result.change.drop
    return Cell(state or DASH) if drop is None else Cell(f"{points(-drop)} {state}".strip(), -drop)
