"""Deciding one threshold: searching for it or verifying a locked one, and keeping one that has shipped."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from pytest_shipgate.checks.calibration import is_at_chance, is_over_budget, passes
from pytest_shipgate.config.settings import Target
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.measure.diagnosis import lacks_negatives
from pytest_shipgate.measurements import Measurement, Verified
from pytest_shipgate.stats.bounds import EXACT
from pytest_shipgate.stats.counts import Counts, count_at
from pytest_shipgate.stats.planning import labels_to_show
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import KEEP, Calibration, Search
from pytest_shipgate.threshold import flipped

_HARD_LABEL = 1.0  # the score of a predicted class


def decide(
    search: Search, target: Target, data: Dataset, plain: bool = False, acts_from: float = math.inf
) -> Measurement:
    """Find a class's thresholds, or verify its locked one. They are in the units of the search.

    For a review tier, `acts_from` is the first threshold. The rows that reach it do not count against the budget.
    """
    scores = search.scores
    if not scores.positive_count or lacks_negatives(scores, target, data):
        # No threshold can be told from another.
        nothing = Counts(0, 0, scores.positive_count, scores.negative_count)
        return Measurement(Calibration(None, [None] * scores.population.folds, nothing))
    if data.hard_labels:
        return verify(search, target, _HARD_LABEL)
    if target.threshold is not None:
        return verify(search, target, flipped(target.threshold, data.lower_is_better))
    calibration, rows = (
        with_fire_rate(search.calibrate(target.rule._replace(plain=plain)), target, scores, acts_from),
        None,
    )
    if calibration.threshold is not None and calibration.all_rows is not None:
        rows = float(sum(calibration.all_rows.rows(target.goal.rate)))
        if not scores.plain:
            evidence = search.evidence_at(target.goal.rate, np.array([calibration.threshold]))
            rows = float(evidence.effective(target.goal.t)[1][0])
    return Measurement(calibration, passes(target, calibration), effective_rows=rows)


def verify(search: Search, target: Target, threshold: float) -> Measurement:
    """Test each goal at a locked threshold. Nothing was chosen on these rows, so all of them are held out."""
    counts, goals, rows = count_at(search.scores, threshold), [], []
    for goal in target.goals:
        verdict = search.verify(goal, threshold, target.confidence)
        refuted = not verdict.shown and counts.refutes(goal, target.confidence, EXACT)
        more = None if verdict.shown or refuted else labels_to_show(search, goal, threshold, target.confidence)
        goals.append(Verified(goal, verdict.shown, refuted, verdict.supports, more))
        rows.append(verdict.effective_rows)
    reached = all(goal.shown for goal in goals) and counts.support >= target.min_support
    calibration = with_fire_rate(Calibration(threshold, [], counts, counts, reached=reached), target, search.scores)
    return Measurement(calibration, passes(target, calibration), tuple(goals), min(rows))


def with_keeping(search: Search, target: Target, decided: Measurement, acts_from: float = math.inf) -> Measurement:
    """Find whether a class that shipped, and now misses its target, is good enough to stay, and at which threshold.

    Its goal must still be likely, and no limit or budget may be refuted. One that may not stay is returned as it was.
    """
    calibration, scores = decided.calibration, search.scores
    threshold, counts = calibration.threshold, calibration.all_rows
    if threshold is None and scores.positive_count and scores.negative_count:
        threshold = search.kept_threshold(target.rule)
        counts = None if threshold is None else count_at(scores, threshold)
    elif threshold is not None and is_over_budget(target, calibration) and not decided.verified:
        # A recall goal that need only be likely takes fewer rows.
        likely = search.kept_threshold(target.rule)
        if likely is not None and likely > threshold:
            threshold, counts = likely, count_at(scores, likely)
    if threshold is None or counts is None or counts.support < target.min_support or is_at_chance(target, counts):
        return decided
    if not all(found.shown or search.verify(found.goal, threshold, 1 - KEEP).shown for found in decided.verified):
        return decided
    if any(counts.refutes(limit, target.confidence, EXACT) for limit in target.limits):
        return decided
    kept = with_fire_rate(replace(calibration, threshold=threshold, all_rows=counts), target, scores, acts_from)
    if is_over_budget(target, kept) and _refutes_budget(scores, target, threshold, acts_from):
        return decided
    return decided._replace(calibration=kept, keepable=True)


def with_fire_rate(
    calibration: Calibration, target: Target, scores: ClassScores, acts_from: float = math.inf
) -> Calibration:
    """Add the share of rows that the threshold to ship takes, for a target with a budget and for a review tier."""
    if calibration.threshold is None or (target.max_fire_rate is None and acts_from == math.inf):
        return calibration
    return replace(calibration, fire_rate=scores.share_between(calibration.threshold, acts_from))


def _refutes_budget(scores: ClassScores, target: Target, threshold: float, acts_from: float) -> bool:
    """Say whether the rows from a threshold up to `acts_from` are over the budget beyond noise.

    They count as so many equal, independent rows as would have the same noise.
    """
    assert target.max_fire_rate is not None
    population, (sample, share) = scores.population, scores.shares_between(threshold, acts_from)
    counts = population.counts_of(sample)
    squares = np.bincount(population.group_of(sample), share) ** 2 if counts is None else share**2 / counts
    rate = min(1.0, float(share.sum()))
    rows = rate / float(squares.sum())
    return not target.max_fire_rate or EXACT.refutes(
        (1 - rate) * rows, rows, 1 - target.max_fire_rate, target.confidence
    )
