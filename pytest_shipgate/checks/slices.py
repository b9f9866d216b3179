"""The `slices` check: held-out precision within each value of a column."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.checks.calibrated import upper_bound
from pytest_shipgate.dataset import Coded
from pytest_shipgate.results import Cell, ClassResult, Counts, Finding
from pytest_shipgate.stats.arrays import sum_by
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.text import goal, percent, quoted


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


def judge_slices(results: list[ClassResult], confidence: float) -> None:
    """The allowed chance of a false alarm is shared among all the layer's judged cells (Bonferroni)."""
    judged = [
        (result, index)
        for result in results
        for index, cell in enumerate(result.slices)
        if result.threshold is not None and cell.counts.fired >= result.target.min_support
    ]
    for result, index in judged:
        cell = result.slices[index]
        upper = upper_bound(cell.counts, 1 - (1 - confidence) / len(judged))
        result.slices[index] = cell._replace(upper=upper, status="fail" if upper < result.target.precision else "pass")
    for result in results:
        if failed := sorted(
            (cell for cell in result.slices if cell.status == "fail"), key=lambda cell: cell.upper or 0
        ):
            details = tuple(
                f"Where {quoted(cell.column)} is {quoted(cell.value)}, {cell.counts.tp:,} of {cell.counts.fired:,} "
                f"held-out predictions are right ({percent(cell.counts.precision)}, at most {percent(cell.upper)} "
                "allowing for noise)."
                for cell in failed[:10]
            )
            where = "a slice" if len(failed) == 1 else f"{len(failed)} slices"
            remedy = "Improve the model there, gate the slice as a layer of its own with `where`"
            headline = f"misses {goal(result.target.precision)} precision in {where}"
            result.findings.append(Finding("slices", headline, details, remedy))
