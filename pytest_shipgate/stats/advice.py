"""Roughly how many more labels would show a goal, and of which kind."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np

from pytest_shipgate.stats import planning
from pytest_shipgate.stats.arrays import Bools, Floats
from pytest_shipgate.stats.best import Best, best_point
from pytest_shipgate.stats.bounds import EXACT, Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.decisions import tally_at
from pytest_shipgate.stats.evidence import states_at, verify
from pytest_shipgate.stats.goals import FPR, PRECISION, Goal, Rate
from pytest_shipgate.stats.kernel.head import most_fired
from pytest_shipgate.stats.kernel.steps import Steps, steps

__all__ = ["Best", "MoreLabels", "best_point", "labels_to_show", "more_labels"]
_HOPELESS = 20  # times today's labels
_TRIED = 200  # thresholds, where each costs more than a look at its counts


class MoreLabels(NamedTuple):
    more: int
    kind: Literal["positives", "negatives", "groups"]


def more_labels(column: ClassScores, rule: Rule, least_recall: float) -> MoreLabels | None:
    """About how many more would pass out of fold, or None where the model is the cause.

    Thresholds with less than `least_recall` are of no use, unless the goal is itself a recall.
    """
    if not column.positive_count:
        return MoreLabels(planning.error_free_positives(rule, column.population.folds), "positives")
    if rule.goal.rate == PRECISION:
        return _for_precision(column, rule, least_recall)
    return _for_monotone_rate(column, rule, least_recall)


def labels_to_show(column: ClassScores, goal: Goal, threshold: float, confidence: float) -> MoreLabels | None:
    """About how many more would show the goal at a locked threshold, or None where the model is the cause."""
    tally, rows = tally_at(column, threshold), verify(column, goal, threshold, confidence).effective_rows
    right, wrong = tally.outcomes.of(goal.rate)
    if (not rows and goal.rate == PRECISION) or tally.refutes(goal, confidence, EXACT):
        return None
    if rows < planning.error_free_rows(EXACT, goal.t, confidence):
        p = (1 + goal.t) / 2  # so few rows can neither blame a model nor show how good it is
    elif (p := right / (right + wrong)) <= goal.t * (1 + 1e-12):
        return None
    needed = planning.rows_needed(np.array([p]), EXACT, goal.t, confidence)[0]
    if not rows:
        return MoreLabels(_roughly(needed), "negatives" if goal.rate == FPR else "positives")
    return _more(column, goal.rate, max(needed / rows, 1.1))


def _for_precision(column: ClassScores, rule: Rule, least_recall: float) -> MoreLabels | None:
    t, folds = rule.goal.t, column.population.folds
    curve = _top_of_curve(column, t)
    useful = curve.tp_weight / column.positive_weight >= least_recall
    if column.plain:  # no other threshold reaches `t`, even with the half row that the estimate adds
        useful &= curve.tp + 0.5 > t * (curve.tp + curve.fp)
    if not useful.any():
        return None
    curve = curve.take(useful.nonzero()[0])
    if column.plain:
        right, rows = curve.tp, curve.tp + curve.fp
        support, positives, merged = rows * 1.0, float(column.positive_count), 1.0
    else:
        over = np.flatnonzero((1 - t) * curve.tp_weight > t * curve.fp_weight * (1 + 1e-9))
        if not len(over):
            return None
        perfect = over[curve.fp[over] == 0][-1:]
        curve = curve.take(np.union1d(over[:: -(-len(over) // _TRIED)], [*perfect, over[-1]]))
        right, rows = states_at(column, PRECISION, curve.threshold).effective(t)  # type: ignore[assignment]
        widest = tally_at(column, float(curve.threshold[-1]))
        merged = widest.support / widest.fired
        support, positives = (curve.tp + curve.fp) * merged, (right * column.positive_weight / curve.tp_weight).max()

    def least_multiplier(p: Floats, some: Bools) -> float:
        """With which one of some thresholds has both the evidence and the support."""
        evidence = folds / (folds - 1) * planning.rows_needed(p, rule.bound, t, rule.confidence) / rows[some]
        both = np.maximum(evidence, planning.support_needed(rule.min_support, folds) / support[some])
        return max(1.1, float(both.min()))

    p = (right + 0.5) / (rows + 1)
    hopeful = (support >= 5) & (p > t)
    multiplier = least_multiplier(p[hopeful], hopeful) if hopeful.any() else math.inf
    reaching = right / rows >= t
    run = planning.out_of_fold(planning.error_free_run(rule), folds)
    unsupported = column.positive_count * merged < rule.min_support
    if (unsupported or positives < run) and reaching.any():
        # So few rows can neither blame a model nor show how good it is. Suppose half the errors that are allowed.
        cautious = least_multiplier(np.array([(1 + t) / 2]), reaching)
        if multiplier > _HOPELESS:
            multiplier = cautious
        elif not ((curve.tp == column.positive_count) & (curve.fp == 0)).any():
            multiplier = max(multiplier, cautious)
    elif multiplier > _HOPELESS:
        return None
    return _more(column, PRECISION, multiplier, for_support=unsupported)


def _top_of_curve(column: ClassScores, t: float) -> Steps:
    """Down to where the errors rule out a precision of `t`."""
    at_least, allowed = 1, (column.positive_weight + column.plain) / t
    while True:
        curve = column.top_steps(most_fired(len(column.positives), t), at_least)
        if column.exhausted or curve.tp_weight[-1] + curve.fp_weight[-1] > allowed:
            return curve
        at_least = 2 * len(column.top(1).score)


def _for_monotone_rate(column: ClassScores, rule: Rule, least_recall: float) -> MoreLabels | None:
    """The threshold with the fewest errors that is still of use has the best evidence."""
    goal, folds = rule.goal, column.population.folds
    positives = column.positive_rows()
    positives = positives.take(np.flatnonzero(positives.score > column.floor))
    curve = steps(positives, column.weights(positives))
    useful = curve.threshold[curve.tp_weight >= least_recall * column.positive_weight * (1 - 1e-12)]
    options = curve.threshold[-1:] if goal.rate.highest_wins else useful[:1]
    if not len(options):
        return None
    tally, rows = tally_at(column, float(options[0])), verify(column, goal, options[0], rule.confidence).effective_rows
    right, wrong = tally.outcomes.of(goal.rate)
    run = planning.support_needed(planning.error_free_run(rule), folds) * folds / (folds - 1)
    if not rows:
        return MoreLabels(math.ceil(run), "negatives")

    def multiplier_at(p: float) -> float:
        needed = planning.rows_needed(np.array([p]), EXACT, goal.t, rule.confidence)[0] if p > goal.t else math.inf
        return float(folds / (folds - 1) * needed / rows)

    multiplier = multiplier_at(right / (right + wrong)) if wrong else run / rows
    if wrong and multiplier > _HOPELESS:
        if rows >= run or tally.refutes(goal, rule.confidence):
            return None
        multiplier = multiplier_at((1 + goal.t) / 2)  # so few rows cannot blame the model
    widest = tally_at(column, float(curve.threshold[-1]))
    if goal.rate == FPR and rows < run and widest.fp:
        # Negatives overlap the positives, so new ones will bring errors that a run without any has no room for.
        multiplier = max(multiplier, multiplier_at((1 + goal.t) / 2))
    multiplier = max(multiplier, run / rows)
    support = widest.support if goal.rate.highest_wins else widest.tp * widest.support / widest.fired
    for_support = planning.support_needed(rule.min_support, folds) / support
    return _more(column, goal.rate, max(1.1, multiplier, for_support), for_support > max(multiplier, 1))


def _more(column: ClassScores, rate: Rate, multiplier: float, for_support: bool = False) -> MoreLabels:
    """The labels that multiply the evidence, or the support, by so much."""
    population = column.population
    # Where a negative stands for many more rows than a positive, nearly all the noise comes from negatives.
    heavier = (
        column.negative_weight * column.positive_count / (column.positive_weight * column.negative_count or math.inf)
    )
    sampled = rate == PRECISION and population.sampled_by != "score" and heavier >= max(2, min(multiplier, _HOPELESS))
    if sampled and not for_support:
        return MoreLabels(_roughly(column.negative_count * (multiplier - 1)), "negatives")
    if population.grouped:
        return MoreLabels(_roughly(population.group_count * (multiplier - 1)), "groups")
    if rate == FPR and not for_support:
        return MoreLabels(_roughly(column.negative_count * (multiplier - 1)), "negatives")
    return MoreLabels(_roughly(column.positive_count * (multiplier - 1)), "positives")


def _roughly(number: float) -> int:
    """Rounded up to two digits."""
    whole = math.ceil(round(number, 6))
    step = 10 ** max(0, len(str(whole)) - 2)
    return int(-(-whole // step) * step)
