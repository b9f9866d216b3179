"""Why a goal cannot be shown, on all rows or with a fold left out."""

from __future__ import annotations

import math

from pytest_shipgate.checks.advice import false_positive_lines, lower_target, suggestion_line
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.stats.planning import error_free_positives, error_free_run
from pytest_shipgate.text import counted, figure, goal, listed, percent, quoted


def unreachable(result: ClassResult, layer: LayerResult) -> Explanation:
    diagnosis, folds = result.diagnosis, layer.fold_names
    assert diagnosis is not None
    target, best, more = result.target, diagnosis.best, diagnosis.more_positives
    cause, remedy = ("the model falls short", "Improve the model") if more is None else ("too few labels", "Label more")
    details = []
    if result.threshold is not None:
        missing = [name for name, threshold in zip(folds, result.fold_thresholds, strict=True) if threshold is None]
        which = f"{'fold' if len(missing) == 1 else 'any of the folds'} {listed(missing)}"
        details.append(f"All rows give a threshold, but there is none when {which} is left out.")
        by_fold = diagnosis.positives_by_fold
        if max(by_fold) > max(0.5, 1.5 / len(folds)) * result.positives:
            most = max(by_fold)
            details.append(
                f"Fold {quoted(folds[by_fold.index(most)])} holds {most:,} of the {result.positives:,} positives."
            )
            cause, remedy = "too few labels outside one fold", "Label more in the other folds or groups"
    if best is None:
        headline = f"has no score over the floor of {figure(layer.floor)}"
        return Explanation(headline, (), "Check the scores, set `floor: none` if such scores count")
    short = f", but `min_support` asks for {target.min_support:,}" if best.fired < target.min_support else ""
    details.append(
        f"Best today: {best.tp:,} of {best.fired:,} right at score >= {figure(best.threshold)}, "
        f"which supports {percent(math.floor(best.supports * 1000 + 1e-9) / 1000)}{short}."
    )
    rule = target.rule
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
    details += [suggestion_line(result), *false_positive_lines(result.false_positives)]
    where = " in every fold" if result.threshold is not None else ""
    remedy += lower_target(result)
    return Explanation(f"cannot hold {goal(target.goal.level)} precision{where}: {cause}", tuple(details), remedy)
