"""The best level of its goal at which a failing class would pass today."""

from __future__ import annotations

import math
from bisect import bisect_left

from pytest_shipgate.checks.order import passes
from pytest_shipgate.facts import Suggestion
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.goals import PRECISION, Goal
from pytest_shipgate.stats.kernel.calibration import Calibrator, Trial
from pytest_shipgate.stats.kernel.crowd import Ladder
from pytest_shipgate.stats.kernel.points import Found

# False-positive rates in round steps, from one in a billion to one half.
_ERROR_LEVELS = [
    level
    for power in range(-9, 0)
    for step in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
    if (level := float(f"{step}e{power}")) <= 0.5
]
_HUNDREDTHS = [hundredths / 100 for hundredths in range(101)]


def easier_levels(goal: Goal, scores: ClassScores) -> list[float]:
    """The hardest first. A precision at or under the base rate needs no model, so it is left out."""
    if goal.rate.lower_is_better:
        return [level for level in _ERROR_LEVELS if level > goal.level]
    base_rate = scores.positive_weight / (scores.positive_weight + scores.negative_weight)
    lowest = math.floor(base_rate * 100 + 1e-9) if goal.rate == PRECISION else 0
    return _HUNDREDTHS[lowest + 1 : math.ceil(round(goal.level * 100, 6))][::-1]


class Descent:
    """A failing class's way down its easier levels, to the first that passes."""

    def __init__(self, result: ClassResult, calibrator: Calibrator) -> None:
        self._target, self._calibrator = result.target, calibrator
        self._levels = _hopeful_levels(result, calibrator.column)
        self._found: Suggestion | None = None

    def ladder(self) -> Ladder:
        """For trying some of the levels among other classes."""
        return Ladder(self._calibrator.column, self._target.rule, self._levels, self._searched)

    def suggestion(self) -> Suggestion | None:
        for trial in self._calibrator.trials_at(self._target.rule, self._levels.copy()):
            self._tried(trial)
            if not self._levels:
                break
        return self._found

    def _searched(self, found: Found) -> None:
        self._tried(self._calibrator.trial_of(self._target.rule.at(self._levels[0]), found))

    def _tried(self, trial: Trial) -> None:
        """A suggestion must find something, and must leave some negative alone."""
        level = self._levels.pop(0)
        if trial.held_out.tp and trial.held_out.tn and passes(self._target, trial):
            self._found = Suggestion.of(self._target.goal.at(level), trial.held_out)
            self._levels.clear()


def _hopeful_levels(result: ClassResult, scores: ClassScores) -> list[float]:
    diagnosis, goal = result.diagnosis, result.target.goal
    best = diagnosis.best if diagnosis else None
    if result.locked or (diagnosis and diagnosis.cause == "reversed"):
        return []
    if diagnosis and (best is None or best.counts.tally.support < result.target.min_support):
        return []
    levels = easier_levels(goal, scores)
    most = goal.rate.quoted(best.supports) + 1e-8 if best else math.inf
    return levels[bisect_left(levels, True, key=lambda level: goal.rate.quoted(level) <= most) :]
