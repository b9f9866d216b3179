"""The tables and sentences that the terminal, Markdown and HTML reports share, as plain text."""

from __future__ import annotations

from typing import NamedTuple

from pytest_shipgate.results import ClassResult, GateResult, LayerResult, Status, failures_first
from pytest_shipgate.text import DASH, counted, figure, goal, listed, percent, points

_STATES = {"same": "", "dropped": "DROPPED", "settings": "settings changed"}


class Grid(NamedTuple):
    """The first `words` columns hold words, and the others figures."""

    caption: str
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    words: int = 1


def verdict_cell(result: ClassResult) -> str:
    return "FAIL" if result.status == "fail" else result.status


def _folds_cell(result: ClassResult) -> str:
    """A narrow range must not look steady where most folds have no threshold at all."""
    if not (spread := result.fold_range):
        return DASH
    found, folds = len(result.found_thresholds), len(result.fold_thresholds)
    ends = figure(spread[0]) if found == 1 else f"{figure(spread[0])} to {figure(spread[2])}"
    return f"{ends} ({found}/{folds})" if found < folds else ends


def class_grid(results: list[ClassResult]) -> Grid:
    def row(result: ClassResult) -> tuple[str, ...]:
        counts = result.held_out
        return (
            result.name,
            verdict_cell(result),
            goal(result.target.precision),
            f"{result.positives:,}",
            figure(result.threshold),
            percent(counts.precision),
            percent(counts.recall),
            _folds_cell(result),
        )

    headings = ("class", "verdict", "target", "positives", "threshold", "precision", "recall", "fold thresholds")
    return Grid("", headings, [row(result) for result in failures_first(results)], words=2)


def shipped_grid(results: list[ClassResult]) -> Grid:
    rows: list[tuple[str, ...]] = [
        (
            result.name,
            figure(result.shipped.threshold),
            percent(result.shipped.counts.precision),
            percent(result.shipped.counts.recall),
            figure(result.threshold),
            percent(result.all_rows.precision if result.all_rows else None),
            percent(result.all_rows.recall if result.all_rows else None),
            points(result.recall_gain),
        )
        for result in failures_first(results)
        if result.shipped
    ]
    headings = ("class", "shipped", "precision", "recall", "calibrated", "precision", "recall", "gain")
    return Grid("Shipped and calibrated thresholds, both on all rows; gain in points of recall", headings, rows)


def change_grid(results: list[ClassResult]) -> Grid:
    def row(result: ClassResult) -> tuple[str, ...]:
        assert result.change is not None
        state, before, drop, noise, detectable, *_ = result.change
        return (
            result.name,
            _STATES.get(state, state),
            percent(before.held_out.recall if before else None),
            percent(result.held_out.recall),
            points(None if drop is None else -drop),
            DASH if noise is None else f"{noise * 100:.1f}",
            DASH if detectable is None else f"{detectable * 100:.1f}",
            f"{figure(before.threshold if before else None)} -> {figure(result.threshold)}",
        )

    headings = ("class", "change", "before", "now", "points", "noise", "detects", "threshold")
    caption = "Held-out recall against the baseline; `detects` is the smallest drop that would fail"
    return Grid(caption, headings, [row(result) for result in failures_first(results) if result.change], words=2)


def slice_grid(results: list[ClassResult], statuses: tuple[str, ...] = ("fail", "inconclusive", "pass")) -> Grid:
    rows: list[tuple[str, ...]] = [
        (
            result.name,
            f"{cell.column}={cell.value}",
            "FAIL" if status == "fail" else status,
            f"{cell.counts.fired:,}",
            percent(cell.counts.precision),
            percent(cell.upper),
            percent(cell.counts.recall),
        )
        for status in statuses
        for result in results
        for cell in result.slices
        if cell.status == status
    ]
    headings = ("class", "slice", "verdict", "fired", "precision", "at most", "recall")
    return Grid("Slices, held out; one that fired under `min_support` times is inconclusive", headings, rows, words=3)


def is_notable(result: ClassResult) -> bool:
    """Whether a class stays in view when passing ones are folded away."""
    moved = result.change is not None and result.change.state in ("improved", "dropped")
    return result.status != "pass" or moved


def layer_summary(layer: LayerResult) -> str:
    floor = "no floor" if layer.floor is None else f"floor {layer.floor:g}"
    return f"{counted(layer.rows, 'row')}, {len(layer.fold_names)} folds, {floor}; {layer.reading}"


def layer_notes(layer: LayerResult) -> list[str]:
    notes = list(layer.notes)
    if layer.left_out:
        notes.append(f"Left out: {'; '.join(f'{reason} ({count:,})' for reason, count in layer.left_out.items())}.")
    for label, names in (
        ("Numeric columns not used", layer.unused_columns),
        ("Ignored", layer.ignored),
        ("Not shipped", layer.not_shipped),
        ("New since the baseline", [c.name for c in layer.classes if c.change and c.change.state == "new"]),
        ("Not judged in this run", layer.not_judged),
    ):
        notes += [f"{label}: {listed(names)}."] if names else []
    for result in layer.classes:
        if waiver := result.waiver:
            until = f" until {waiver.until}" if waiver.until else ""
            notes.append(f"{result.name} fails {', '.join(result.failed)}, waived{until}: {waiver.reason}")
        notes += [f"{result.name}: {note}" for note in result.notes]
    return notes


def why_unjudged(layer: LayerResult, error_label: str = "Error") -> str:
    if layer.broken:
        return f"{error_label}: {layer.error}"
    if layer.error:
        return "Not judged in this run."
    return "Not judged: no test fed it. Run the test that calls `shipgate.check` for this layer."


def review_items(result: GateResult) -> list[str]:
    return [*result.review, *(item for layer in result.layers for item in layer.review)]


def run_notes(result: GateResult) -> list[str]:
    improved = [layer.title(c) for layer, c in result.classes() if c.change and c.change.state == "improved"]
    if improved and not result.updating:
        return [*result.notes, f"Recall clearly improved for {listed(improved)}. Lock it in: pytest --shipgate-update"]
    return result.notes


def verdict_counts(result: GateResult) -> str:
    tally = result.tally
    words: dict[Status, str] = {"fail": "failed", "pass": "passed", "waived": "waived"}
    parts = [f"{tally[status]:,} {word}" for status, word in words.items() if tally[status]]
    if broken := sum(layer.broken for layer in result.layers):
        parts.append(f"{counted(broken, 'layer')} in error")
    if classes := sum(len(layer.not_judged) for layer in result.layers):
        parts.append(f"{counted(classes, 'class')} not judged")
    if layers := sum(layer.unreached for layer in result.layers):
        parts.append(f"{counted(layers, 'layer')} not judged")
    return ", ".join(parts)
