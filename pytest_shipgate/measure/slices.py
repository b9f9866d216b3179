"""Held-out counts within each value of a column."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pytest_shipgate.dataset import Coded
from pytest_shipgate.facts import Cell, Counts
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.arrays import sum_by
from pytest_shipgate.stats.class_scores import ClassScores


def measure_slices(column: ClassScores, fold_thresholds: list[float | None], slices: dict[str, Coded]) -> list[Cell]:
    """Each row is decided by the threshold that was found without its fold."""
    thresholds = np.array([np.inf if threshold is None else threshold for threshold in fold_thresholds])
    rows = column.fired(float(thresholds.min()))
    rows = rows.take(np.flatnonzero(rows.score >= thresholds[rows.fold]))
    cells = []
    for name, (codes, values) in slices.items():
        size = len(values)
        fp, tp = sum_by(rows.truth * size + codes[rows.sample], 2 * size, rows.weight).reshape(2, size).tolist()
        positives = sum_by(codes[column.positives], size, column.population.weight(column.positives))[0].tolist()
        counts = map(Counts, tp, fp, (all_ - found for all_, found in zip(positives, tp, strict=True)))
        cells += [Cell(name, value, count) for value, count in zip(values, counts, strict=True) if any(count)]
    return cells


def graded(results: list[ClassResult], confidence: float) -> list[ClassResult]:
    """The allowed chance of a false alarm is shared among all the layer's judged cells (Bonferroni)."""

    def is_judged(result: ClassResult, cell: Cell) -> bool:
        return result.threshold is not None and cell.counts.fired >= result.target.min_support

    cells = sum(is_judged(result, cell) for result in results for cell in result.slices)

    def grade(result: ClassResult, cell: Cell) -> Cell:
        if not is_judged(result, cell):
            return cell
        upper = cell.counts.upper_bound(1 - (1 - confidence) / cells)
        return cell._replace(upper=upper, status="fail" if upper < result.target.goal.level else "pass")

    return [replace(r, slices=[grade(r, cell) for cell in r.slices]) for r in results] if cells else results
