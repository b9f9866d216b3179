"""The words for the calibration's own checks."""

from __future__ import annotations

import math
from statistics import median

from pytest_shipgate.checks.calibrated import exceeds, rule_of, upper_bound
from pytest_shipgate.config.model import CheckName
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.results import ClassResult, Diagnosis, FalsePositives, Finding
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.planning import error_free_positives, error_free_run
from pytest_shipgate.text import counted, did_you_mean, figure, goal, listed, percent, quoted

_MOST_FOLDS_LISTED = 30


def explain(check: CheckName, result: ClassResult, column: ClassScores, data: Dataset) -> Finding:
    if check in ("reach", "folds") and result.diagnosis:
        if result.diagnosis.cause in ("no_positives", "no_scores"):
            return _absent(result, data)
        return _unreachable(check, result, result.diagnosis, column, data.samples.fold_names)
    if check == "swing":
        return _swing(result, data.samples.fold_names)
    return _held_out(result) if check == "held_out" else _recall(result)


def _absent(result: ClassResult, data: Dataset) -> Finding:
    name = result.name
    if result.positives:
        hint = did_you_mean(name, data.scores.names[:2000])
        detail = f"It labels {counted(result.positives, 'row')}, and nothing is scored for it.{hint}"
        return Finding("reach", "has no scores", (detail,), "Score the class, correct the labels, `ignore` it")
    if name not in data.scores.names:
        detail = f"The config names it, and the data has {listed(data.classes, 8)}.{did_you_mean(name, data.classes)}"
        return Finding("reach", "is not in the data", (detail,), "Correct the name, remove it")
    detail = f"It has scores, and no row is labelled {quoted(name)}.{did_you_mean(name, data.truth.names[:2000])}"
    return Finding("reach", "has no positives", (detail,), "Label some, `ignore` it")


def _unreachable(
    check: CheckName, result: ClassResult, diagnosis: Diagnosis, column: ClassScores, folds: list[str]
) -> Finding:
    target, best, more = result.target, diagnosis.best, diagnosis.more_positives
    cause, remedy = ("the model falls short", "Improve the model") if more is None else ("too few labels", "Label more")
    details = []
    if check == "folds":
        missing = [name for name, threshold in zip(folds, result.fold_thresholds, strict=True) if threshold is None]
        which = f"{'fold' if len(missing) == 1 else 'any of the folds'} {listed(missing)}"
        details.append(f"All rows give a threshold, but there is none when {which} is left out.")
        by_fold = column.positives_by_fold[0]
        if by_fold.max() > max(0.5, 1.5 / len(folds)) * result.positives:
            details.append(
                f"Fold {quoted(folds[by_fold.argmax()])} holds {by_fold.max():,} of the {result.positives:,} positives."
            )
            cause, remedy = "too few labels outside one fold", "Label more in the other folds or groups"
    if best is None:
        headline = f"has no score over the floor of {figure(column.floor)}"
        return Finding(check, headline, (), "Check the scores, set `floor: none` if such scores count")
    short = f", but `min_support` asks for {target.min_support:,}" if best.fired < target.min_support else ""
    details.append(
        f"Best today: {best.tp:,} of {best.fired:,} right at score >= {figure(best.threshold)}, "
        f"which supports {percent(math.floor(best.supports * 1000 + 1e-9) / 1000)}{short}."
    )
    rule = rule_of(target)
    if result.positives < (least := error_free_positives(rule, len(folds))):
        run = max(error_free_run(rule), target.min_support)
        details.append(
            f"An error-free run needs {run:,} predictions, and {least:,} out of fold; "
            f"the class has {counted(result.positives, 'positive')}."
        )
    if more is None:
        recall = goal(max(0.1, target.min_recall or 0))
        details.append(f"More labels are unlikely to help: at {recall} recall or more, it is not clear of the target.")
    else:
        details.append(f"As a rough estimate, about {counted(more, 'more positive')} would probably do.")
    details += [_suggestion(result), *_false_positives(result.false_positives)]
    where = " in every fold" if check == "folds" else ""
    remedy += _lower_target(result)
    return Finding(check, f"cannot hold {goal(target.precision)} precision{where}: {cause}", tuple(details), remedy)


def _suggestion(result: ClassResult) -> str:
    if (found := result.suggestion) is None:
        return "No lower target passes today."
    return f"The highest target that passes today is {found.precision:g}, with {percent(found.recall)} recall."


def _lower_target(result: ClassResult) -> str:
    return f", lower `precision` to {result.suggestion.precision:g}" if result.suggestion else ""


def _false_positives(found: FalsePositives | None) -> list[str]:
    if found is None:
        return []
    line = f"At score >= {figure(found.threshold)} it has {counted(found.total, 'false positive')}"
    if classes := [f"{quoted(name)} ({count:,})" for name, count in found.by_class[:5] if name != "negative"]:
        line += f", by true class: {', '.join(classes)}{' and others' if len(found.by_class) > 5 else ''}"
    rows = [
        f"  {name} (score {figure(score)}{f', labelled {quoted(true)}' if true else ''})"
        for name, score, true in found.top
    ]
    return [f"{line}.", "The highest, which are often label errors:", *rows]


def _held_out(result: ClassResult) -> Finding:
    counts, target = result.held_out, result.target
    detail = (
        f"{counts.tp:,} of {counts.fired:,} were right ({percent(counts.precision)}, at most "
        f"{percent(upper_bound(counts, target.confidence))} allowing for noise), "
        "so thresholds do not carry between folds."
    )
    remedy = f"Check that the folds' scores are on one scale{_lower_target(result)}"
    headline = f"misses {goal(target.precision)} precision on held-out rows"
    return Finding("held_out", headline, (detail, _suggestion(result)), remedy)


def _swing(result: ClassResult, folds: list[str]) -> Finding:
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
    pairs = list(zip(folds, result.fold_thresholds, strict=True))
    shown = [f"{name}: {figure(threshold)}" for name, threshold in pairs[:_MOST_FOLDS_LISTED]]
    details.append(f"With each fold left out: {', '.join(shown)}{' and so on' if len(pairs) > len(shown) else ''}.")
    found = {name: threshold for name, threshold in pairs if threshold is not None}
    if len(found) > 2:
        middle = median(found.values())
        odd = max(found, key=lambda name: abs(found[name] - middle))
        effect = "may hold high-scoring errors" if found[odd] < middle else "holds much of the evidence"
        details.append(f"The odd one out is fold {quoted(odd)} ({figure(found[odd])}); it {effect}.")
    remedy = f"Check those labels, label more{_lower_target(result)}, raise {' and '.join(keys)}"
    return Finding("swing", "has fold thresholds that swing too much", tuple(details), remedy)


def _recall(result: ClassResult) -> Finding:
    counts, target = result.held_out, result.target
    detail = (
        f"At {goal(target.precision)} precision it finds {counts.tp:,} of {result.positives:,} held-out positives "
        f"({percent(counts.recall)})."
    )
    remedy = f"Improve the model{_lower_target(result)}, lower `min_recall`"
    headline = f"finds too little: `min_recall` is {goal(target.min_recall or 0)}"
    return Finding("recall", headline, (detail, _suggestion(result)), remedy)
