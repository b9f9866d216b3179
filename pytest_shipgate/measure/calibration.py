"""A class's thresholds, and the counts at them."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.checks.order import passes
from pytest_shipgate.config.model import ClassConfig
from pytest_shipgate.config.target import Target
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.facts import Counts, Verified
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.advice import labels_to_show
from pytest_shipgate.stats.bounds import EXACT, Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.decisions import tally_at
from pytest_shipgate.stats.evidence import effective_rows, verify
from pytest_shipgate.stats.goals import FPR, Goal
from pytest_shipgate.stats.kernel.calibration import Calibrator, Trial
from pytest_shipgate.stats.kernel.crowd import Ladder
from pytest_shipgate.stats.kernel.points import Found
from pytest_shipgate.stats.tally import Tally


class Search:
    """A class whose thresholds may be found among other classes. Without a rule, nothing is searched."""

    def __init__(self, name: str, scores: ClassScores, rule: Rule | None) -> None:
        self.name, self.scores, self._rule = name, scores, rule
        self.found: Found | None = None
        self._levels = [rule.goal.level] if rule else []

    def ladder(self) -> Ladder | None:
        return self._rule and Ladder(self.scores, self._rule, self._levels, self._tried)

    def _tried(self, found: Found) -> None:
        self.found = found
        self._levels.clear()


def lacks_negatives(scores: ClassScores, target: Target, data: Dataset) -> bool:
    """A class whose judged detections are all right, beside others, shows its precision. It shows nothing else."""
    only_precision = FPR not in target.rates and target.prevalence is None
    if "correct" in data.roles and only_precision:
        return scores.positive_count == scores.population.rows
    return not scores.negative_count


def untestable(name: str, settings: ClassConfig, scores: ClassScores) -> ClassResult:
    """Without positives or without negatives, no threshold can be told from another."""
    nothing = Counts.of(Tally(0, 0, scores.positive_count, scores.negative_count, 0))
    return ClassResult(name, settings.target, settings.line, nothing, fold_thresholds=[None] * scores.population.folds)


def calibrated(name: str, settings: ClassConfig, calibrator: Calibrator, searched: Found | None) -> ClassResult:
    target = settings.target
    found = calibrator.calibrate(target.rule, searched)
    trial = Trial(found.threshold, found.fold_thresholds, found.recall_swing, found.refuted, found.held_out.outcomes)
    all_rows = None if found.all_rows is None else Counts.of(found.all_rows)
    return ClassResult(
        name,
        target,
        settings.line,
        held_out=Counts.of(found.held_out),
        threshold=found.threshold,
        all_rows=all_rows,
        fold_thresholds=found.fold_thresholds,
        recall_swing=found.recall_swing,
        refuted=found.refuted,
        meets_target=passes(target, trial),
        effective_rows=_effective_rows(calibrator.column, target.goal, found.threshold, all_rows),
    )


def _effective_rows(scores: ClassScores, goal: Goal, threshold: float | None, counts: Counts | None) -> float | None:
    if threshold is None or counts is None:
        return None
    return float(sum(counts.rows(goal.rate))) if scores.plain else effective_rows(scores, goal, threshold)


def verified(name: str, settings: ClassConfig, scores: ClassScores, threshold: float) -> ClassResult:
    """Nothing was chosen on these rows, so all of them are held out."""
    target, counts = settings.target, counts_at(scores, threshold)
    goals, rows = [], []
    for goal in target.goals:
        evidence = verify(scores, goal, threshold, target.confidence)
        refuted = not evidence.shown and counts.tally.refutes(goal, target.confidence, EXACT)
        more = None if evidence.shown or refuted else labels_to_show(scores, goal, threshold, target.confidence)
        goals.append(Verified(goal, evidence.shown, refuted, evidence.supports, more))
        rows.append(evidence.effective_rows)
    result = ClassResult(
        name, target, settings.line, counts, threshold, counts, verified=tuple(goals), effective_rows=min(rows)
    )
    return result._replace(meets_target=passes(target, result.trial))


def counts_at(scores: ClassScores, threshold: float) -> Counts:
    return Counts.of(tally_at(scores, threshold))


def sampling_is_unknown(scores: ClassScores) -> bool:
    """Whether rows of one label weigh unequally, for no stated reason."""
    weights = scores.population.weights
    if weights is None or scores.population.sampled_by is not None:
        return False
    negatives = np.delete(weights, np.append(scores.positives, scores.hidden))
    return any(len(some) and some.min() < some.max() for some in (weights[scores.positives], negatives))
