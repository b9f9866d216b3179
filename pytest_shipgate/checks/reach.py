"""Explaining why no threshold shows a class's goal: on all rows, with a fold left out, or where it is locked."""

from __future__ import annotations

from pytest_shipgate.checks import advice
from pytest_shipgate.checks.advice import (
    describe_goal,
    describe_rate,
    describe_rows,
    describe_with_noise,
    format_bound,
    loosening_verb,
)
from pytest_shipgate.checks.drift import explain_drift
from pytest_shipgate.measurements import Diagnosis, Verified
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.stats.bounds import EXACT
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.stats.planning import BestPoint, error_free_positives, error_free_run, out_of_fold
from pytest_shipgate.text import counted, did_you_mean, figure, goal, listed, percent, quoted
from pytest_shipgate.threshold import fires_at, safe


def explain_reach(result: ClassResult, layer: LayerResult) -> Explanation:
    """Explain a failure of `reach` by the cause that the diagnosis found."""
    diagnosis = result.advice.diagnosis
    assert diagnosis is not None
    if diagnosis.no_negatives:
        detail = "Every row is a positive, so any threshold is always right, and the scores are not tested."
        return Explanation("has no negatives", (detail,), "Add rows that do not belong to the class")
    if diagnosis.cause in ("reversed", "swapped"):
        return _explain_mixed_up(diagnosis, layer)
    if diagnosis.cause == "drift":
        return explain_drift(result, diagnosis, layer)
    if diagnosis.at_chance:
        return _explain_chance(result, layer)
    if diagnosis.cause not in ("no_positives", "no_scores"):
        return _explain_locked(result, layer) if result.locked else explain_unreachable(result, layer)
    found, change = _explain_absent(result, layer), result.change
    if change is None or change.before is None or change.state != "removed" or change.accepted:
        return found
    lost = f"It had {change.before.positives:,} positives in the baseline."
    remedy = "Restore its labels, or record the loss with `pytest --shipgate-update`"
    return Explanation(found.headline, (*found.details, lost), remedy, waivable=False)


def _explain_chance(result: ClassResult, layer: LayerResult) -> Explanation:
    """Explain a threshold that meets its goal only as random scores would."""
    assert result.threshold is not None
    where = "It" if layer.hard_labels else f"At {fires_at(result.threshold)} it"
    details = (
        f"{where} {advice.describe_chance(result.calibration.all_rows or result.held_out)}.",
        *advice.design_lines(result, layer),
        *advice.suggestion_lines(result),
    )
    goals = " and ".join(describe_goal(wanted) for wanted in result.target.goals)
    remedy = "Check that the scores belong to these rows, improve the model, label more"
    return Explanation(f"is no better than chance at {goals}", details, remedy)


def _explain_absent(result: ClassResult, layer: LayerResult) -> Explanation:
    """Explain a class that has no scores, no positives, or neither."""
    name = result.name
    if result.positives:
        hint = did_you_mean(name, list(layer.scored_classes)[:2000])
        detail = f"It labels {counted(result.positives, 'row')}, and nothing is scored for it.{hint}"
        if len(layer.scored_classes) == 1:
            detail += " If the file has one score for one class, name that class with `positive`."
        return Explanation("has no scores", (detail,), "Score the class, correct the labels, `ignore` it")
    if result.advice.diagnosis and result.advice.diagnosis.absent:
        known = layer.known_classes
        detail = f"The config names it, and the data has {listed(known, 8)}.{did_you_mean(name, known)}"
        return Explanation("is not in the data", (detail,), "Correct the name, remove it")
    detail = f"It has scores, and no row is labelled {quoted(name)}.{did_you_mean(name, layer.labels[:2000])}"
    return Explanation("has no positives", (detail,), "Label some, `ignore` it")


def explain_unreachable(result: ClassResult, layer: LayerResult) -> Explanation:
    """Explain why the search finds no threshold, on all rows or with a fold left out."""
    target, diagnosis = result.target, result.advice.diagnosis
    assert diagnosis is not None
    if diagnosis.cause in ("reversed", "swapped"):
        return _explain_mixed_up(diagnosis, layer)
    if diagnosis.best is None:
        headline = f"has no score over the floor of {figure(layer.floor)}"
        return Explanation(headline, (), "Check the scores, set `floor: none` if such scores count")
    more, details = diagnosis.more, []
    cause, remedy = "the model falls short", "Improve the model"
    if more is not None:
        cause, remedy = f"too few {'labels' if more.kind == 'positives' else more.kind}", advice.labelling_remedy(more)
    if result.calibration.reached:
        details.append(_missing_folds_line(result, layer.fold_names))
        if crowded := _crowded_fold_line(diagnosis, layer.fold_names):
            details.append(crowded)
            cause, remedy = "too few labels outside one fold", "Label more in the other folds or groups"
    details += [
        _best_line(result, diagnosis.best),
        *advice.design_lines(result, layer),
        *_error_free_lines(result, layer),
    ]
    if more is not None:
        details.append(f"As a rough estimate, {advice.describe_more_labels(more)} would probably do.")
    elif not target.goal.rate.monotone:
        recall = goal(max(0.1, target.min_recall or 0))
        details.append(f"More labels are unlikely to help: at {recall} recall or more, it is not clear of the target.")
    else:
        details.append("More labels are unlikely to help: no threshold with enough support is clear of the target.")
    details += [*advice.suggestion_lines(result), *advice.false_positive_lines(result.measured.false_positives)]
    where = " in every fold" if result.calibration.reached else ""
    return Explanation(f"cannot hold {describe_goal(target.goal)}{where}: {cause}", tuple(details), remedy)


def _explain_mixed_up(diagnosis: Diagnosis, layer: LayerResult) -> Explanation:
    """Explain scores that rank backwards, or that belong to another class."""
    if diagnosis.fitting_column is not None:
        detail = f"The scores of {quoted(diagnosis.fitting_column)} put its positives on top, and its own do not."
        remedy = "Put the score columns, or `class_names`, in the model's order"
        return Explanation("seems to have another class's scores", (detail,), remedy)
    detail = (
        f"A positive outranks a negative only {percent(diagnosis.auc)} of the time, where chance gives 50%. "
        "The column may score the other class, or the direction may be wrong."
    )
    direction = "remove `lower_is_better`" if layer.lower_is_better else "set `lower_is_better: true` for a distance"
    return Explanation("has scores that rank backwards", (detail,), f"Name the right column or `positive`, {direction}")


def _missing_folds_line(result: ClassResult, folds: list[str]) -> str:
    """Name the folds without which there is no threshold."""
    missing = [
        name for name, threshold in zip(folds, result.calibration.fold_thresholds, strict=True) if threshold is None
    ]
    which = f"{'fold' if len(missing) == 1 else 'any of the folds'} {listed(missing)}"
    return f"All rows give a threshold, but there is none when {which} is left out."


def _crowded_fold_line(diagnosis: Diagnosis, folds: list[str]) -> str:
    """Name a fold that holds most of the positives. Empty if none does."""
    by_fold = diagnosis.positives_by_fold
    most, total = max(by_fold), sum(by_fold)
    if most <= max(0.5, 1.5 / len(folds)) * total:
        return ""
    return f"Fold {quoted(folds[by_fold.index(most)])} holds {most:,} of the {total:,} positives."


def _best_line(result: ClassResult, best: BestPoint) -> str:
    """Describe the threshold that comes closest to the goal."""
    target, rate = result.target, result.target.goal.rate
    short = ""
    if best.counts.support < target.min_support:
        short = f", but `min_support` asks for {target.min_support:,}"
    return (
        f"Best today: {describe_rows(rate, best.counts)} at {fires_at(best.threshold)}, "
        f"with {_bound(rate, best.supports)}{short}."
    )


def _bound(rate: Rate, level: float) -> str:
    """Name the confidence bound that must meet a goal, such as "a lower bound of 92.9%"."""
    return f"{'an upper' if rate.lower_is_better else 'a lower'} bound of {format_bound(rate, level)}"


def _error_free_lines(result: ClassResult, layer: LayerResult) -> list[str]:
    """Say that even a perfect model would need more rows. Only independent, equal rows can be counted like this."""
    rule, folds = result.target.rule, len(layer.fold_names)
    run = error_free_run(rule, result.positives)
    if not rule.goal.rate.counts_hits:
        noun, have, needed, least = "negative", result.negatives, run, out_of_fold(run, folds)
    else:
        noun, have = "positive", result.positives
        needed, least = max(run, rule.min_support), error_free_positives(rule, folds)
    if layer.grouped or result.held_out.estimated or have >= least:
        return []
    rows = counted(needed, noun if rule.goal.rate.monotone else "prediction")
    return [f"An error-free run needs {rows}, and {least:,} out of fold; the class has {counted(have, noun)}."]


def _explain_locked(result: ClassResult, layer: LayerResult) -> Explanation:
    """Explain why a locked threshold, or hard labels, do not show the goals."""
    where = "" if layer.hard_labels else f" at the locked threshold, {safe(result.threshold)}"
    support, least = result.held_out.support, result.target.min_support
    too_few = []
    if support < least:
        too_few.append(f"It fires on {counted(support, 'row')}, and `min_support` is {least:,}.")
    if not (open_goals := [found for found in result.measured.verified if not found.shown]):
        return Explanation(f"fires too seldom{where}", tuple(too_few), "Label more, lower `min_support`")
    worst = max(open_goals, key=lambda found: (found.refuted, found.more is None))
    details = [line for found in open_goals for line in _locked_goal_lines(result, found)]
    details += [*too_few, *advice.design_lines(result, layer)]
    remedy = "Improve the model" if worst.more is None else advice.labelling_remedy(worst.more)
    remedy += f", {loosening_verb(worst.goal.rate)} `{worst.goal.key}`"
    if worst.refuted:
        return Explanation(f"misses {describe_goal(worst.goal)}{where}: it is refuted", tuple(details), remedy)
    return Explanation(f"has not yet shown {describe_goal(worst.goal)}{where}", tuple(details), remedy)


def _locked_goal_lines(result: ClassResult, found: Verified) -> list[str]:
    """Say how far one goal is from being shown, and whether more labels would help."""
    counts, rate = result.held_out, found.goal.rate
    if found.refuted:
        best_case = counts.best_case(rate, result.target.confidence, EXACT)
        return [
            f"`{rate.key}` is refuted, so more labels will not help: {describe_with_noise(rate, counts, best_case)}."
        ]
    seen = f"It has {describe_rate(rate, counts)}: {describe_rows(rate, counts)}, with {_bound(rate, found.supports)}."
    if found.more is None:
        return [seen, f"`{rate.key}` is not refuted, but is not clear of its goal, so labels are unlikely to show it."]
    return [seen, f"As a rough estimate, {advice.describe_more_labels(found.more)} would probably show `{rate.key}`."]
