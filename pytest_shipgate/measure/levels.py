"""Trying a class at easier levels of its goal, and on half samples, which stand in for equally good retrains."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from pytest_shipgate.checks.calibration import is_over_budget, passes
from pytest_shipgate.config.settings import Target
from pytest_shipgate.measure.decision import with_fire_rate
from pytest_shipgate.measure.diagnosis import top_threshold
from pytest_shipgate.measurements import Diagnosis, Measurement, Suggestion
from pytest_shipgate.results import FRAGILE_OVER
from pytest_shipgate.stats.counts import count_at
from pytest_shipgate.stats.goals import Goal
from pytest_shipgate.stats.halves import HalfSamples
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import Calibration, Search
from pytest_shipgate.stats.shares import beats_chance

# False-positive rates in round steps, from one in a billion to one half.
_ERROR_LEVELS = [
    level
    for power in range(-9, 0)
    for step in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
    if (level := float(f"{step}e{power}")) <= 0.5
]
_HUNDREDTHS = [hundredths / 100 for hundredths in range(101)]
_NEAR_ONE = [0.992, 0.995, 0.998, 0.999]
_ROOMY = 2  # failing half samples; with so few, no easier level is tried
_FURTHER = 2  # levels that are tried past the first one that is not fragile
_TRIED_ONE_BY_ONE = 6  # easier levels; after these, only every third is tried until one is not fragile
_MOST_POSITIVES = 10_000  # over this, the search for headroom would take seconds, and noise is small anyway


def easier_levels(goal: Goal, scores: ClassScores) -> list[float]:
    """List the levels that are easier than a goal's, the hardest first."""
    if goal.rate.lower_is_better:
        return [level for level in _ERROR_LEVELS if level > goal.level]
    lowest = 0
    if not goal.rate.monotone:  # a precision at or under the base rate needs no model
        lowest = math.floor(scores.positive_weight / (scores.positive_weight + scores.negative_weight) * 100 + 1e-9)
    return _HUNDREDTHS[lowest + 1 : math.ceil(round(goal.level * 100, 6))][::-1]


def other_levels(target: Target, decided: Measurement, scores: ClassScores) -> list[float]:
    """List the levels that may help a failing class, the nearest first. Over its budget, those that fire less."""
    goal = target.goal
    if not (scores.positive_count and scores.negative_count):
        return []
    if goal.rate.counts_misses or not is_over_budget(target, decided.calibration):
        return easier_levels(goal, scores)
    if goal.rate.lower_is_better:
        return [level for level in reversed(_ERROR_LEVELS) if level < goal.level]
    return [level for level in (*_HUNDREDTHS[:-1], *_NEAR_ONE) if level > goal.level]


def suggest_level(
    search: Search,
    target: Target,
    diagnosis: Diagnosis | None,
    levels: list[float],
    suits: Callable[[float], bool] = lambda level: True,
) -> Suggestion | None:
    """Find the first of some levels at which a failing class passes today, and which `suits` its other tier."""
    levels, rate = levels if _may_pass(target, diagnosis) else [], target.goal.rate
    if diagnosis and diagnosis.best:
        most = rate.quoted(diagnosis.best.supports) + 1e-8
        levels = [level for level in levels if rate.quoted(level) <= most]
    for level, calibration in zip(levels, search.at_levels(target.rule, levels), strict=True):
        if not _is_useful(target, calibration, search.scores):
            continue
        if rate.monotone and not _ranks_over_chance(search.scores):
            return None  # among so many levels, random scores may well pass one
        # Only a full calibration knows how the rows lie in groups, which the test against chance needs.
        holds = search.scores.plain or not rate.monotone or passes(target, search.calibrate(target.rule.at(level)))
        if holds and suits(level):
            return _suggestion(target, level, calibration)
    return None


def _suggestion(target: Target, level: float, calibration: Calibration) -> Suggestion:
    """Give a level with its price. Under drift, the folds' thresholds would understate that of the one to ship."""
    counts = calibration.all_rows if calibration.drifting else None
    return Suggestion.of(target.goal.at(level), counts or calibration.held_out)


def _ranks_over_chance(scores: ClassScores) -> bool:
    """Say whether the area under the ROC curve is three standard errors over one half, or the top rows are as good."""
    positives, negatives = scores.positive_count, scores.negative_count
    if (top := top_threshold(scores)) is not None and beats_chance(count_at(scores, top), 0.99):
        return True
    return (scores.auc() or 0) > 0.5 + 3 * math.sqrt((positives + negatives + 1) / (12 * positives * negatives))


def _may_pass(target: Target, diagnosis: Diagnosis | None) -> bool:
    """Say whether an easier level could help a class with this diagnosis."""
    if diagnosis is None or (diagnosis.at_chance and diagnosis.cause != "reversed"):
        return True
    best = diagnosis.best
    return diagnosis.cause != "reversed" and best is not None and best.counts.support >= target.min_support


def _passes(target: Target, calibration: Calibration, scores: ClassScores) -> bool:
    """Say whether a calibration that was only tried passes, with its budget too."""
    return passes(target, with_fire_rate(calibration, target, scores))


def _is_useful(target: Target, calibration: Calibration, scores: ClassScores) -> bool:
    """Say whether a calibration passes, finds some positive, and leaves some negative alone."""
    return bool(calibration.held_out.tp and calibration.held_out.tn) and _passes(target, calibration, scores)


def count_failing_halves(search: Search, target: Target, decided: Measurement, halves: HalfSamples) -> int:
    """Count the half samples in which a class that meets its target would not."""
    threshold = decided.calibration.threshold
    if decided.verified and threshold is not None:
        rules = [target.rule._replace(goal=goal) for goal in target.goals]
        calibrations = search.locked_on_halves(rules, threshold, halves)
    else:
        calibrations = search.on_halves(target.rule, halves)
    return sum(not _passes(target, calibration, search.scores) for calibration in calibrations)


def is_plainly_steady(target: Target, decided: Measurement) -> bool:
    """Say whether a class is so large, and so far from every limit, that all its half samples would pass."""
    calibration = decided.calibration
    counts, swing = calibration.held_out, calibration.recall_swing
    if swing is None or None in calibration.fold_thresholds or (decided.effective_rows or 0) < 2000:
        return False
    if calibration.drifting:  # then it rests on a quarter of its rows
        return False
    room = 5 * swing + 0.02
    return (
        counts.tp >= max(2000, 4 * target.min_support)
        and room < min(counts.recall or 0, target.max_recall_swing or 1)
        and (target.max_swing is None or 5 * (calibration.swing or 0) < target.max_swing)
        and (target.max_fire_rate is None or 2 * (calibration.fire_rate or 0) < target.max_fire_rate)
        and all(limit.rate.counts_misses and (counts.recall or 0) - room > limit.level for limit in target.limits)
    )


def find_headroom(
    search: Search, target: Target, suggestion: Suggestion | None, halves: HalfSamples
) -> Suggestion | None:
    """Find an easier level that a retrain should keep too, from the suggested one on.

    It is the steadiest of the first few that are not fragile. Steadiness can level off, or fall again, further down.
    """
    if search.scores.positive_count > _MOST_POSITIVES:
        return None
    levels = easier_levels(target.goal, search.scores)
    if suggestion:
        levels = levels[levels.index(suggestion.goal.level) :]
    best, fewest, last = None, FRAGILE_OVER + 1, len(levels)
    for index, calibration in enumerate(search.at_levels(target.rule, levels)):
        is_skipped = best is None and index > _TRIED_ONE_BY_ONE and index % 3 != 0
        if not is_skipped and _is_useful(target, calibration, search.scores):
            on_halves = search.on_halves(target.rule.at(levels[index]), halves, at_a_time=16)
            failing = _count_failing(target, on_halves, search.scores, fewest)
            if failing < fewest:
                best, fewest = _suggestion(target, levels[index], calibration), failing
                last = min(last, index + _FURTHER)
        if fewest <= _ROOMY or index == last:
            break
    return best


def _count_failing(target: Target, calibrations: Iterable[Calibration], scores: ClassScores, most: int) -> int:
    """Count the calibrations that fail, and stop at `most`."""
    failing = 0
    for calibration in calibrations:
        failing += not _passes(target, calibration, scores)
        if failing == most:
            break
    return failing
