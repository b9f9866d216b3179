"""Whether an equally good retrain would pass too. The 64 half samples stand in for such retrains."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import islice

from pytest_shipgate.checks.order import passes
from pytest_shipgate.config.target import Target
from pytest_shipgate.measure.suggestion import easier_levels
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.frozen.halves import Halves
from pytest_shipgate.stats.kernel.calibration import Calibrator, Trial
from pytest_shipgate.stats.locked import locked_trials

_ROOMY = 2  # the most half samples that may fail at a target with headroom
_MOST_POSITIVES = 10_000  # over this, the search would take seconds, and noise is small anyway


def with_fragility(result: ClassResult, scores: ClassScores, halves: Callable[[], Halves], advise: bool) -> ClassResult:
    """For a class that meets its target."""
    if _is_plainly_steady(result):
        return result._replace(failing_halves=0)
    target = result.target
    if result.locked and result.threshold is not None:
        rules = [target.rule._replace(goal=goal) for goal in target.goals]
        trials: Iterable[Trial] = locked_trials(scores, rules, result.threshold, halves())
    else:
        trials = Calibrator(scores, halves()).trials(target.rule)
    result = result._replace(failing_halves=sum(not passes(target, trial) for trial in trials))
    return with_headroom(result, scores, halves) if advise and result.fragile else result


def with_headroom(result: ClassResult, scores: ClassScores, halves: Callable[[], Halves]) -> ClassResult:
    """Easier levels fail in fewer half samples, so the search strides down and then bisects."""
    target, suggestion = result.target, result.suggestion
    if result.locked or not (suggestion or result.fragile) or result.positives > _MOST_POSITIVES:
        return result
    levels = easier_levels(target.goal, scores)
    levels = levels[levels.index(suggestion.goal.level) :] if suggestion else levels
    in_halves, whole = Calibrator(scores, halves()), Calibrator(scores)

    def is_roomy(level: float) -> bool:
        rule = target.rule.at(level)
        trial = whole.trial(rule)
        useful = bool(trial.held_out.tp and trial.held_out.tn) and passes(target, trial)
        return useful and not _fail_more_than(_ROOMY, target, in_halves.trials(rule))

    low = 0
    while low < len(levels):
        high = min(2 * low + 3, len(levels) - 1)
        if is_roomy(levels[high]):
            return result._replace(headroom=levels[bisect_left(levels, True, low, high, key=is_roomy)])
        low = high + 1
    return result


def _fail_more_than(most: int, target: Target, trials: Iterable[Trial]) -> bool:
    return any(islice((True for trial in trials if not passes(target, trial)), most, None))


def _is_plainly_steady(result: ClassResult) -> bool:
    """A large class whose folds agree, far from every limit. Its half samples are the dearest, and all pass."""
    target, counts, swing = result.target, result.held_out, result.recall_swing
    if swing is None or None in result.fold_thresholds or (result.effective_rows or 0) < 2000:
        return False
    room = 5 * swing + 0.02
    return (
        counts.tp >= max(2000, 4 * target.min_support)
        and room < min(counts.recall or 0, target.max_recall_swing or 1)
        and (target.max_swing is None or 5 * (result.swing or 0) < target.max_swing)
        and all(limit.rate.wrong == "fn" and (counts.recall or 0) - room > limit.level for limit in target.limits)
    )
