"""A class's thresholds, and the counts at them."""

from __future__ import annotations

from pytest_shipgate.config.target import Target
from pytest_shipgate.facts import Counts
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.arrays import sum_by
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.calibration import Calibrator


def calibrated(name: str, target: Target, line: int, calibrator: Calibrator) -> ClassResult:
    found, positives = calibrator.calibrate(target.rule), calibrator.column.positive_count
    thresholds = [threshold for threshold in found.fold_thresholds if threshold is not None]
    return ClassResult(
        name,
        target,
        line,
        held_out=Counts(found.held_out_tp, found.held_out_fp, positives - found.held_out_tp),
        threshold=found.threshold,
        all_rows=None if found.threshold is None else Counts(found.tp, found.fp, positives - found.tp),
        fold_thresholds=found.fold_thresholds,
        swing=min(max(thresholds) - min(thresholds), 1.7e308) if thresholds else None,  # JSON has no infinity
        recall_swing=found.swing_positives / positives if thresholds else None,
    )


def counts_at(scores: ClassScores, threshold: float) -> Counts:
    rows = scores.fired(threshold)
    fp, tp = sum_by(rows.truth.astype(int), 2, rows.weight)[0].tolist()
    return Counts(tp, fp, scores.positive_count - tp)
