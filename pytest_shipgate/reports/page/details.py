"""The tables and sentences under a class's plots, as plain text."""

from __future__ import annotations

from statistics import median_low
from typing import NamedTuple

from pytest_shipgate.checks.explain.advice import independent_rows, lost_lines
from pytest_shipgate.facts import Counts, Verified
from pytest_shipgate.phrases import asked, share_of, supported
from pytest_shipgate.reports import tables
from pytest_shipgate.reports.goals import goal_in_force
from pytest_shipgate.reports.tables import Grid
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.text import DASH, counted, figure, percent, points
from pytest_shipgate.threshold import fires_at, safe

_LONGEST_LABELS = 80
_OPEN_ROWS, _MOST_OPEN_ROWS = 12, 25


class Table(NamedTuple):
    grid: Grid
    open_rows: int = _OPEN_ROWS  # the others are folded away


def detail_tables(result: ClassResult, layer: LayerResult) -> list[Table]:
    if result.vanished:
        return [Table(_without_class(tables.change_grid([result])))]
    grids = [_verified(result), _counts(result, layer), _folds(result)]
    grids += [_without_class(tables.change_grid([result]))] if result.change else []
    found = [*map(Table, grids), *_slices(result), *map(Table, _false_positives(result, layer))]
    return [table for table in found if table.grid.rows]


def detail_notes(result: ClassResult, layer: LayerResult) -> list[str]:
    if result.vanished:
        return []
    notes = [f"Goal: {goal_in_force(result.target)}.", _about_the_curve(result, layer)]
    if result.held_out.estimated:
        notes.append("The rates and the curves are estimates for production. The counts are the sample's own rows.")
    if (rows := independent_rows(result, layer)) is not None:
        notes.append(f"The evidence is worth {counted(rows, 'independent row')}.")
    if result.fragile:
        advice = "" if result.headroom is None else f" A target of {result.headroom:g} has headroom."
        notes.append(f"This pass is fragile: an equally good retrain may lose it.{advice}")
    notes += lost_lines(result, layer)
    if result.recall_gain is not None:
        notes.append(f"Moving from the shipped threshold to this one: {points(result.recall_gain)} points of recall.")
    return list(filter(None, notes))


def _about_the_curve(result: ClassResult, layer: LayerResult) -> str:
    if layer.hard_labels:
        return "Hard labels have no scores, so there is no curve."
    if result.picture is None:
        return "There are no scores to plot."
    if not result.picture.bounds:
        return f"Without {'negatives' if result.positives else 'positives'}, there is no curve."
    if not (unscored := result.positives - int(result.picture.tp[-1])):
        return ""
    causes = ["had no score for this class"]
    causes += ["had another top class"] * bool(layer.decide) + ["never reached this layer"] * bool(layer.after)
    return f"The curve ends early: {counted(unscored, 'positive')} {', or '.join(causes)}."


def _without_class(grid: Grid) -> Grid:
    return Grid(grid.caption, grid.headings[1:], [row[1:] for row in grid.rows], grid.words - 1)


def _verified(result: ClassResult) -> Grid:
    def row(found: Verified) -> tuple[str, ...]:
        rate, verdict = found.goal.rate, "shown" if found.shown else "refuted" if found.refuted else "not yet shown"
        return asked(found.goal), verdict, share_of(rate, result.held_out.rate(rate)), supported(rate, found.supports)

    headings = ("goal", "verdict", "measured", "with confidence")
    return Grid("Goals, by the exact test", headings, list(map(row, result.verified)), words=2)


def _counts(result: ClassResult, layer: LayerResult) -> Grid:
    rates = result.target.rates

    def row(name: str, threshold: str, counts: Counts) -> tuple[str, ...]:
        shares = (share_of(rate, counts.rate(rate)) for rate in rates)
        return (name, threshold, *shares, *(f"{rows:,}" for rows in (counts.tp, counts.fn, counts.fp, counts.tn)))

    rows = [row("held out", "by fold", result.held_out)] if result.has_rates and not result.locked else []
    if result.all_rows:
        name = "all rows" if layer.hard_labels else f"{'locked' if result.locked else 'calibrated'}, all rows"
        rows.append(row(name, DASH if layer.hard_labels else safe(result.threshold), result.all_rows))
    elif result.diagnosis and (best := result.diagnosis.best):
        rows.append(row("closest, all rows", safe(best.threshold), best.counts))
    if result.shipped:
        rows.append(row("shipped, all rows", safe(result.shipped.threshold), result.shipped.counts))
    headings = ("measured", "threshold", *(rate.key for rate in rates), "found", "missed", "false", "rejected")
    return Grid("Counts", headings, rows)


def _folds(result: ClassResult) -> Grid:
    rows: list[tuple[str, ...]] = []
    if found := result.found_thresholds:
        spread = map(safe, (min(found), median_low(found), max(found)))
        rows.append((f"{len(found)} of {len(result.fold_thresholds)}", *spread, percent(result.recall_swing)))
    return Grid("Fold thresholds", ("found", "lowest", "median", "highest", "recall swing"), rows)


def _slices(result: ClassResult) -> list[Table]:
    """Failures come first. Of many slices, only they stay in view."""
    if not result.slices:
        return []
    failures = sum(cell.status == "fail" for cell in result.slices)
    open_rows = min(failures or 5, _MOST_OPEN_ROWS) if len(result.slices) > _OPEN_ROWS else _OPEN_ROWS
    return [Table(_without_class(tables.slice_grid([result])), open_rows)]


def _cut(labels: str) -> str:
    """A multi-label row can have hundreds."""
    return labels if len(labels) <= _LONGEST_LABELS else f"{labels[:_LONGEST_LABELS]}..."


def _false_positives(result: ClassResult, layer: LayerResult) -> list[Grid]:
    if (found := result.false_positives) is None:
        return []
    by_class: list[tuple[str, ...]] = [(name, f"{count:,}") for name, count in found.by_class]
    columns = 2 if layer.hard_labels else 3
    top = [(name, _cut(true) or DASH, figure(score))[:columns] for name, score, true in found.top]
    where = "" if layer.hard_labels else f" at {fires_at(found.threshold)}"
    return [
        Grid("Top false positives", ("row", "labelled", "score")[:columns], top, words=2),
        Grid(f"False positives{where}", ("labelled", "rows"), by_class),
    ]
