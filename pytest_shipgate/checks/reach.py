"""The `reach` check: some threshold shows the goal on all rows."""

from __future__ import annotations

from pytest_shipgate.checks.check import CalibrationCheck
from pytest_shipgate.checks.explain.locked import not_shown
from pytest_shipgate.checks.explain.unreachable import mixed_up, unreachable
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.text import counted, did_you_mean, listed, quoted


def _explain(result: ClassResult, layer: LayerResult) -> Explanation:
    diagnosis = result.diagnosis
    assert diagnosis is not None
    if diagnosis.no_negatives:
        detail = "Every row is a positive, so any threshold is always right, and the scores are not tested."
        return Explanation("has no negatives", (detail,), "Add rows that do not belong to the class")
    if diagnosis.cause in ("reversed", "swapped"):
        return mixed_up(diagnosis, layer)
    if diagnosis.cause not in ("no_positives", "no_scores"):
        return not_shown(result, layer) if result.locked else unreachable(result, layer)
    found, change = _absent(result, layer), result.change
    if change is None or change.before is None or change.state != "removed" or change.accepted:
        return found
    lost = f"It had {change.before.positives:,} positives in the baseline."
    remedy = "Restore its labels, or record the loss with `pytest --shipgate-update`"
    return Explanation(found.headline, (*found.details, lost), remedy, waivable=False)


def _absent(result: ClassResult, layer: LayerResult) -> Explanation:
    name = result.name
    if result.positives:
        hint = did_you_mean(name, list(layer.scored_classes)[:2000])
        detail = f"It labels {counted(result.positives, 'row')}, and nothing is scored for it.{hint}"
        if len(layer.scored_classes) == 1:
            detail += " If the file has one score for one class, name that class with `positive`."
        return Explanation("has no scores", (detail,), "Score the class, correct the labels, `ignore` it")
    if result.diagnosis and result.diagnosis.absent:
        known = layer.known_classes
        detail = f"The config names it, and the data has {listed(known, 8)}.{did_you_mean(name, known)}"
        return Explanation("is not in the data", (detail,), "Correct the name, remove it")
    detail = f"It has scores, and no row is labelled {quoted(name)}.{did_you_mean(name, layer.labels[:2000])}"
    return Explanation("has no positives", (detail,), "Label some, `ignore` it")


CHECK = CalibrationCheck("reach", lambda _, trial: trial.threshold is None, _explain)
