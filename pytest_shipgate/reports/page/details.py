"""The tables and sentences under a class's plots, as plain text."""

from __future__ import annotations

from pytest_shipgate.facts import Counts
from pytest_shipgate.reports import tables
from pytest_shipgate.reports.tables import Grid
from pytest_shipgate.results import ClassResult
from pytest_shipgate.text import DASH, counted, figure, percent, points

_LONGEST_LABELS = 80


def detail_grids(result: ClassResult, fold_names: list[str]) -> list[Grid]:
    grids = (
        _counts(result),
        _folds(result, fold_names),
        _without_class(tables.change_grid([result])),
        _without_class(tables.slice_grid([result])),
        *_false_positives(result),
    )
    return [grid for grid in grids if grid.rows]


def detail_notes(result: ClassResult) -> list[str]:
    picture, notes = result.picture, []
    if picture is None or not picture.thresholds:
        notes.append("There are no scores to plot.")
    elif not result.positives:
        notes.append("Without positives, recall is undefined and there is no curve.")
    else:
        if unscored := result.positives - picture.tp[-1]:
            notes.append(f"The curve ends early: {counted(unscored, 'positive')} had no score for this class.")
        if result.target.method == "strict":
            notes.append("The lower bound drawn is Wilson's; the strict method chose the threshold by its own test.")
    if result.recall_gain is not None:
        notes.append(
            f"Moving from the shipped threshold to the calibrated one: {points(result.recall_gain)} points of recall."
        )
    return notes


def _without_class(grid: Grid) -> Grid:
    return Grid(grid.caption, grid.headings[1:], [row[1:] for row in grid.rows], grid.words - 1)


def _counts(result: ClassResult) -> Grid:
    def row(name: str, threshold: str, counts: Counts) -> tuple[str, ...]:
        return (name, threshold, percent(counts.precision), percent(counts.recall), *(f"{n:,}" for n in counts))

    rows = [row("held out", "by fold" if result.fold_range else DASH, result.held_out)]
    if result.all_rows:
        rows.append(row("calibrated, all rows", str(result.threshold), result.all_rows))
    if result.shipped:
        rows.append(row("shipped, all rows", str(result.shipped.threshold), result.shipped.counts))
    return Grid("Counts", ("measured", "threshold", "precision", "recall", "right", "wrong", "missed"), rows)


def _folds(result: ClassResult, names: list[str]) -> Grid:
    rows: list[tuple[str, ...]] = []
    if spread := result.fold_range:
        found = len(result.found_thresholds)
        rows.append((f"{found} of {len(names)}", *map(figure, spread), percent(result.recall_swing)))
    return Grid("Fold thresholds", ("found", "lowest", "mean", "highest", "recall swing"), rows)


def _cut(labels: str) -> str:
    """A multi-label row can have hundreds."""
    return labels if len(labels) <= _LONGEST_LABELS else f"{labels[:_LONGEST_LABELS]}..."


def _false_positives(result: ClassResult) -> list[Grid]:
    if (found := result.false_positives) is None:
        return []
    top: list[tuple[str, ...]] = [(name, _cut(true) or DASH, figure(score)) for name, score, true in found.top]
    by_class: list[tuple[str, ...]] = [(name, f"{count:,}") for name, count in found.by_class]
    return [
        Grid("Top false positives", ("row", "labelled", "score"), top, words=2),
        Grid(f"False positives at score >= {figure(found.threshold)}", ("labelled", "rows"), by_class),
    ]
