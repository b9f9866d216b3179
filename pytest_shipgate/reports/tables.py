"""The tables that the terminal, Markdown and HTML reports share, as plain text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pytest_shipgate.checks.waivers import BEHIND
from pytest_shipgate.facts import Counts
from pytest_shipgate.phrases import share_of
from pytest_shipgate.results import ClassResult, failures_first
from pytest_shipgate.snapshots import Change, Snapshot
from pytest_shipgate.stats.goals import PRECISION, RATES, Rate
from pytest_shipgate.text import DASH, goal, percent, points
from pytest_shipgate.threshold import safe

_STATES = {"same": "", "dropped": "DROPPED", "settings": "settings changed"}


class Grid(NamedTuple):
    """The first `words` columns hold words, and the others figures."""

    caption: str
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    words: int = 1


def verdict_cell(result: ClassResult) -> str:
    return "FAIL" if result.status == "fail" else "behind" if result.waiver == BEHIND else result.status


def _folds_cell(result: ClassResult) -> str:
    """A narrow range must not look steady where most folds have no threshold at all."""
    if not (found := result.found_thresholds):
        return DASH
    ends = safe(found[0]) if len(found) == 1 else f"{safe(min(found))} to {safe(max(found))}"
    return f"{ends} ({len(found)}/{len(result.fold_thresholds)})" if None in result.fold_thresholds else ends


def rates_shown(results: Sequence[ClassResult]) -> list[Rate]:
    used = {rate for result in results for rate in result.target.rates}
    return [rate for rate in RATES.values() if rate in used]


def _rate_cells(counts: Counts | None, rates: list[Rate]) -> list[str]:
    return [share_of(rate, counts.rate(rate) if counts else None) for rate in rates]


def target_cell(result: ClassResult) -> str:
    """Precision is the headline, and goes without its name."""
    if [wanted.rate for wanted in result.target.goals] == [PRECISION]:
        return goal(result.target.goal.level)
    return ", ".join(f"{wanted.key} {goal(wanted.level)}" for wanted in result.target.goals)


def class_cells(result: ClassResult, rates: list[Rate]) -> dict[str, str]:
    """By heading. Where nothing has a threshold, nothing was measured, so the rates are dashes."""
    counts = result.held_out
    return {
        "class": result.name,
        "verdict": verdict_cell(result),
        "target": target_cell(result),
        "positives": f"{result.positives:,}",
        "threshold": safe(result.threshold),
        **dict(
            zip((rate.key for rate in rates), _rate_cells(counts if result.has_rates else None, rates), strict=True)
        ),
        "tp/fp/fn": f"{counts.tp:,}/{counts.fp:,}/{counts.fn:,}",
        "fold thresholds": _folds_cell(result),
    }


def class_grid(results: list[ClassResult], hard_labels: bool = False) -> Grid:
    """Columns that would say nothing are left out."""
    rates, estimated = rates_shown(results), any(result.held_out.estimated for result in results)
    idle = {"threshold": hard_labels, "tp/fp/fn": not estimated, "fold thresholds": all(r.locked for r in results)}
    rows = [
        {heading: cell for heading, cell in class_cells(result, rates).items() if not idle.get(heading)}
        for result in failures_first(results)
    ]
    caption = "The rates are estimates for production; tp/fp/fn are the sample's own rows" if estimated else ""
    return Grid(caption, tuple(rows[0]) if rows else (), [tuple(row.values()) for row in rows], words=2)


def shipped_grid(results: list[ClassResult]) -> Grid:
    rates = rates_shown(results)
    rows = [
        (
            result.name,
            safe(result.shipped.threshold),
            *_rate_cells(result.shipped.counts, rates),
            safe(result.threshold),
            *_rate_cells(result.all_rows, rates),
            points(result.recall_gain),
        )
        for result in failures_first(results)
        if result.shipped
    ]
    keys = [rate.key for rate in rates]
    headings = ("class", "shipped", *keys, "calibrated", *keys, "gain")
    return Grid("Shipped and calibrated thresholds, both on all rows; gain in points of recall", headings, rows)


def change_grid(results: list[ClassResult]) -> Grid:
    changes = [(result, result.change) for result in failures_first(results) if result.change]
    figures = " or ".join(dict.fromkeys(change.figure.words for _, change in changes))
    ranked = any(change.ranking_drop is not None for _, change in changes)
    rows = [_change_cells(result, change, ranked) for result, change in changes]
    caption = f"Held-out {figures} against the baseline; `detects` is the smallest drop that would fail"
    if ranked:
        caption = f"Held-out {figures} against the baseline; `noise` and `detects` are in points of the `ranking` score"
    return Grid(caption, tuple(rows[0]) if rows else (), [tuple(row.values()) for row in rows], words=2)


def _state_cell(change: Change) -> str:
    if change.state != "same" or not change.size:
        return _STATES.get(change.state, change.state)
    return "within margin" if change.limits and abs(change.size) <= change.limits.regression_margin else "within noise"


def _change_cells(result: ClassResult, change: Change, ranked: bool) -> dict[str, str]:
    def shown(snapshot: Snapshot | None) -> str:
        if snapshot is None or snapshot.threshold is None or not (result.locked or snapshot.held_out.fired):
            return DASH
        return percent(snapshot.held_out.rate(change.figure))

    def gain(drop: float | None) -> str:
        return points(None if drop is None else -drop)

    moved = f"{safe(change.before.threshold if change.before else None)} -> {safe(result.threshold)}"
    return {
        "class": result.name,
        "change": _state_cell(change),
        "before": shown(change.before),
        "now": shown(change.now),
        "points": gain(change.drop),
        **({"ranking": gain(change.ranking_drop)} if ranked else {}),
        "noise": DASH if change.noise is None else f"{change.noise * 100:.1f}",
        "detects": DASH if change.detectable is None else f"{change.detectable * 100:.1f}",
        "threshold": DASH if result.snapshot and result.snapshot.hard_labels else moved,
    }


def slice_grid(results: list[ClassResult], statuses: tuple[str, ...] = ("fail", "inconclusive", "pass")) -> Grid:
    cells = [(r, cell) for status in statuses for r in results for cell in r.slices if cell.status == status]
    missed = {wanted.rate for _, cell in cells for wanted, _ in cell.refuted}
    rates = [rate for rate in RATES.values() if rate in {*rates_shown(results), *missed}]
    rows = [
        (
            result.name,
            f"{cell.column}={cell.value}",
            "FAIL" if cell.status == "fail" else cell.status,
            f"{cell.counts.tp + cell.counts.fn:,}",
            f"{cell.counts.fired:,}",
            *_rate_cells(cell.counts, rates),
            share_of(result.target.goal.rate, cell.best_case),
        )
        for result, cell in cells
    ]
    headings = ("class", "slice", "verdict", "positives", "fired", *(rate.key for rate in rates), "goal at best")
    return Grid(
        "Slices, held out; an inconclusive one is too small to judge, by `min_support`", headings, rows, words=3
    )


def is_notable(result: ClassResult) -> bool:
    """Whether a class stays in view when passing ones are folded away."""
    moved = result.change is not None and result.change.state in ("improved", "dropped")
    return moved or (result.status != "pass" and result.waiver != BEHIND)
