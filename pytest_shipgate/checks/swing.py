"""The `swing` check: the folds agree on the threshold."""

from __future__ import annotations

from statistics import median

from pytest_shipgate.checks.advice import lower_target
from pytest_shipgate.checks.check import Check, exceeds
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.text import figure, percent, quoted

_MOST_FOLDS_LISTED = 30


def _fails(result: ClassResult) -> bool:
    target = result.target
    return exceeds(result.swing, target.max_swing) or exceeds(result.recall_swing, target.max_recall_swing)


def _explain(result: ClassResult, layer: LayerResult) -> Explanation:
    target, details, keys = result.target, [], []
    if exceeds(result.swing, target.max_swing):
        details.append(f"They lie {figure(result.swing)} apart, and `max_swing` is {target.max_swing:g}.")
        keys.append("`max_swing`")
    if exceeds(result.recall_swing, target.max_recall_swing):
        details.append(
            f"{percent(result.recall_swing)} of the positives lie between the lowest and the highest, "
            f"and `max_recall_swing` is {target.max_recall_swing:g}."
        )
        keys.append("`max_recall_swing`")
    pairs = list(zip(layer.fold_names, result.fold_thresholds, strict=True))
    shown = [f"{name}: {figure(threshold)}" for name, threshold in pairs[:_MOST_FOLDS_LISTED]]
    details.append(f"With each fold left out: {', '.join(shown)}{' and so on' if len(pairs) > len(shown) else ''}.")
    found = {name: threshold for name, threshold in pairs if threshold is not None}
    if len(found) > 2:
        middle = median(found.values())
        odd = max(found, key=lambda name: abs(found[name] - middle))
        effect = "may hold high-scoring errors" if found[odd] < middle else "holds much of the evidence"
        details.append(f"The odd one out is fold {quoted(odd)} ({figure(found[odd])}); it {effect}.")
    remedy = f"Check those labels, label more{lower_target(result)}, raise {' and '.join(keys)}"
    return Explanation("has fold thresholds that swing too much", tuple(details), remedy)


CHECK = Check("swing", _fails, _explain)
