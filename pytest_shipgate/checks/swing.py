"""The `swing` check: the folds agree on the threshold."""

from __future__ import annotations

from statistics import median

from pytest_shipgate.checks.check import CalibrationCheck
from pytest_shipgate.checks.explain.advice import design_lines
from pytest_shipgate.config.target import Target
from pytest_shipgate.results import ClassResult, Explanation, LayerResult, swing_of
from pytest_shipgate.stats.kernel.calibration import Trial
from pytest_shipgate.text import figure, percent, quoted
from pytest_shipgate.threshold import safe

_MOST_FOLDS_LISTED = 30


def _exceeds(value: float | None, limit: float | None) -> bool:
    """Beyond rounding error: 0.8 - 0.7 does not exceed 0.1."""
    return value is not None and limit is not None and value > limit * (1 + 1e-12)


def _fails(target: Target, trial: Trial) -> bool:
    too_far = target.max_swing is not None and _exceeds(swing_of(trial.fold_thresholds), target.max_swing)
    return too_far or _exceeds(trial.recall_swing, target.max_recall_swing)


def _explain(result: ClassResult, layer: LayerResult) -> Explanation:
    target, details, keys = result.target, [], []
    if _exceeds(result.swing, target.max_swing):
        details.append(f"They lie {figure(result.swing)} apart, and `max_swing` is {target.max_swing:g}.")
        keys.append("`max_swing`")
    if _exceeds(result.recall_swing, target.max_recall_swing):
        details.append(
            f"{percent(result.recall_swing)} of the positives lie between the lowest and the highest, "
            f"and `max_recall_swing` is {target.max_recall_swing:g}."
        )
        keys.append("`max_recall_swing`")
    pairs = list(zip(layer.fold_names, result.fold_thresholds, strict=True))
    shown = [f"{name}: {safe(threshold)}" for name, threshold in pairs[:_MOST_FOLDS_LISTED]]
    details.append(f"With each fold left out: {', '.join(shown)}{' and so on' if len(pairs) > len(shown) else ''}.")
    found = {name: threshold for name, threshold in pairs if threshold is not None}
    if len(found) > 2:
        middle = median(found.values())
        odd = max(found, key=lambda name: abs(found[name] - middle))
        details.append(f"The odd one out is fold {quoted(odd)} ({safe(found[odd])}).")
        if target.goal.rate.wrong == "fp":
            fires_more = (found[odd] < middle) != layer.lower_is_better
            details.append(f"It {'may hold confident errors' if fires_more else 'holds much of the evidence'}.")
    details += design_lines(result, layer)
    remedy = f"Check those labels, label more, raise {' and '.join(keys)}"
    return Explanation("has fold thresholds that swing too much", tuple(details), remedy)


CHECK = CalibrationCheck("swing", _fails, _explain)
