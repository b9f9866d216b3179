"""The checks that a calibration decides by itself: reach, folds, held_out, swing and recall."""

from __future__ import annotations

from pytest_shipgate.config.model import CheckName, Target
from pytest_shipgate.results import ClassResult, Counts
from pytest_shipgate.stats.bounds import Rule, wilson_upper, z_score
from pytest_shipgate.stats.goals import PRECISION, Goal
from pytest_shipgate.stats.kernel.calibration import Calibrator


def rule_of(target: Target) -> Rule:
    return Rule(
        Goal(PRECISION, target.precision),
        target.min_support,
        "strict" if target.method == "strict" else "wilson",
        target.confidence,
        target.trim,
    )


def calibrated(name: str, target: Target, line: int, calibrator: Calibrator) -> ClassResult:
    found, positives = calibrator.calibrate(rule_of(target)), calibrator.column.positive_count
    held_out = Counts(found.held_out_tp, found.held_out_fp, positives - found.held_out_tp)
    result = ClassResult(name, target, line, held_out, found.threshold, fold_thresholds=found.fold_thresholds)
    if found.threshold is not None:
        result.all_rows = Counts(found.tp, found.fp, positives - found.tp)
    if thresholds := result.found_thresholds:
        result.swing = min(max(thresholds) - min(thresholds), 1.7e308)  # JSON has no infinity
        result.recall_swing = found.swing_positives / positives
    return result


def upper_bound(counts: Counts, confidence: float) -> float:
    return wilson_upper(counts.tp, counts.fired, z_score(confidence))


def exceeds(value: float | None, limit: float | None) -> bool:
    """Beyond rounding error: 0.8 - 0.7 does not exceed 0.1."""
    return value is not None and limit is not None and value > limit * (1 + 1e-12)


def misses_recall(counts: Counts, target: Target) -> bool:
    return target.min_recall is not None and (counts.recall or 0) < target.min_recall


def failed_checks(result: ClassResult) -> list[CheckName]:
    if result.threshold is None:
        return ["reach"]
    target, held_out = result.target, result.held_out
    failing: dict[CheckName, object] = {
        "folds": target.method != "strict" and None in result.fold_thresholds,
        "held_out": held_out.fired and upper_bound(held_out, target.confidence) < target.precision,
        "swing": exceeds(result.swing, target.max_swing) or exceeds(result.recall_swing, target.max_recall_swing),
        "recall": misses_recall(held_out, target),
    }
    return [check for check, failed in failing.items() if failed]
