"""Why no threshold shows the goal, on all rows or with a fold left out."""

from __future__ import annotations

from pytest_shipgate.checks.explain import advice
from pytest_shipgate.facts import BestPoint, Diagnosis
from pytest_shipgate.phrases import asked, rows_of, supported
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.stats.goals import PRECISION
from pytest_shipgate.stats.planning import error_free_positives, error_free_run, out_of_fold
from pytest_shipgate.text import counted, figure, goal, listed, percent, quoted
from pytest_shipgate.threshold import fires_at


def unreachable(result: ClassResult, layer: LayerResult) -> Explanation:
    target, diagnosis = result.target, result.diagnosis
    assert diagnosis is not None
    if diagnosis.cause in ("reversed", "swapped"):
        return mixed_up(diagnosis, layer)
    if diagnosis.best is None:
        headline = f"has no score over the floor of {figure(layer.floor)}"
        return Explanation(headline, (), "Check the scores, set `floor: none` if such scores count")
    more, details = diagnosis.more, []
    cause, remedy = "the model falls short", "Improve the model"
    if more is not None:
        cause, remedy = f"too few {'labels' if more.kind == 'positives' else more.kind}", advice.label_more(more)
    if result.threshold is not None:
        details.append(_missing_folds(result, layer.fold_names))
        if crowded := _crowded_fold(diagnosis, layer.fold_names):
            details.append(crowded)
            cause, remedy = "too few labels outside one fold", "Label more in the other folds or groups"
    details += [_best_line(result, diagnosis.best), *advice.design_lines(result, layer), *_error_free(result, layer)]
    if more is not None:
        details.append(f"As a rough estimate, {advice.more_labels(more)} would probably do.")
    elif target.goal.rate == PRECISION:
        recall = goal(max(0.1, target.min_recall or 0))
        details.append(f"More labels are unlikely to help: at {recall} recall or more, it is not clear of the target.")
    else:
        details.append("More labels are unlikely to help: no threshold with enough support is clear of the target.")
    details += [*advice.suggestion_lines(result), *advice.false_positive_lines(result.false_positives)]
    where = "" if result.threshold is None else " in every fold"
    return Explanation(f"cannot hold {asked(target.goal)}{where}: {cause}", tuple(details), remedy)


def mixed_up(diagnosis: Diagnosis, layer: LayerResult) -> Explanation:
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


def _missing_folds(result: ClassResult, folds: list[str]) -> str:
    missing = [name for name, threshold in zip(folds, result.fold_thresholds, strict=True) if threshold is None]
    which = f"{'fold' if len(missing) == 1 else 'any of the folds'} {listed(missing)}"
    return f"All rows give a threshold, but there is none when {which} is left out."


def _crowded_fold(diagnosis: Diagnosis, folds: list[str]) -> str:
    by_fold = diagnosis.positives_by_fold
    most, total = max(by_fold), sum(by_fold)
    if most <= max(0.5, 1.5 / len(folds)) * total:
        return ""
    return f"Fold {quoted(folds[by_fold.index(most)])} holds {most:,} of the {total:,} positives."


def _best_line(result: ClassResult, best: BestPoint) -> str:
    target, rate = result.target, result.target.goal.rate
    short = (
        f", but `min_support` asks for {target.min_support:,}" if best.counts.tally.support < target.min_support else ""
    )
    return (
        f"Best today: {rows_of(rate, best.counts)} at {fires_at(best.threshold)}, "
        f"which supports {supported(rate, best.supports)}{short}."
    )


def _error_free(result: ClassResult, layer: LayerResult) -> list[str]:
    """Only independent, equal rows can be counted like this."""
    rule, counts = result.target.rule, result.held_out
    noun, have = ("negative", result.negatives) if rule.goal.rate.right == "tn" else ("positive", result.positives)
    folds, run = len(layer.fold_names), error_free_run(rule)
    least = error_free_positives(rule, folds) if noun == "positive" else out_of_fold(run, folds)
    if layer.grouped or counts.estimated or have >= least:
        return []
    needed = counted(
        max(run, rule.min_support) if noun == "positive" else run, "prediction" if rule.goal.rate == PRECISION else noun
    )
    return [f"An error-free run needs {needed}, and {least:,} out of fold; the class has {counted(have, noun)}."]
