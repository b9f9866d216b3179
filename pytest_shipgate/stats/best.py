"""The most that a class's rows can show, at any threshold."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats import planning
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.decisions import tally_at
from pytest_shipgate.stats.evidence import verify
from pytest_shipgate.stats.goals import PRECISION
from pytest_shipgate.stats.kernel.head import most_fired
from pytest_shipgate.stats.kernel.walk_search import WalkSearch, ceilings
from pytest_shipgate.stats.kernel.weightings import WHOLE
from pytest_shipgate.stats.tally import Tally


class Best(NamedTuple):
    threshold: float
    tally: Tally
    supports: float  # the best level that is shown there, as people quote it


def best_point(column: ClassScores, rule: Rule) -> Best | None:
    """The threshold whose evidence supports the best level, or None where nothing is over the floor.

    It has `min_support`, unless no threshold that the goal could choose has.
    """
    rate = rule.goal.rate
    if rate == PRECISION and column.plain:
        return _best_of_counts(column, rule)
    if not len(column.top(1, at_least=1).score):
        return None
    highest = float(ceilings(column, WHOLE, rule)[0, -1])
    positives = column.positive_rows().score if rate.highest_wins else np.empty(0)
    if (positives > column.floor).any():
        threshold = float(positives[positives > column.floor].min())
    elif np.isnan(highest) or rate.highest_wins:
        threshold = float(column.top(1, at_least=len(column.own.fold)).score.min())
    elif rate == PRECISION:
        threshold = _best_of_walk(column, rule, highest)
    else:
        threshold = _last_without_errors(column, highest)
    supports = verify(column, rule.goal, threshold, rule.confidence, rule.bound).supports
    return Best(threshold + 0.0, tally_at(column, threshold), supports)


def _best_of_counts(column: ClassScores, rule: Rule) -> Best | None:
    """It reads down to where precision can be neither the target nor the best so far."""
    at_least = 1
    while True:
        curve = column.top_steps(most_fired(len(column.positives), rule.goal.t), at_least)
        if not len(curve.tp):
            return None
        fired = curve.tp + curve.fp
        first = int((fired >= min(rule.min_support, fired[-1])).argmax())
        # A step that adds only errors cannot be the best.
        gains = curve.tp[first + 1 :] > curve.tp[first:-1]
        options = first + np.concatenate([[True], gains]).nonzero()[0]
        index, supports = planning.best_evidence(curve.tp[options], fired[options], rule)
        deep_enough = fired[-1] * min(rule.goal.t, supports) > column.positive_count + 1
        if column.exhausted or (deep_enough and fired[-1] >= rule.min_support):
            tp, fp = int(curve.tp[options[index]]), int(curve.fp[options[index]])
            tally = Tally(tp, fp, column.positive_count - tp, column.negative_count - fp, tp + fp)
            return Best(float(curve.threshold[options[index]]), tally, supports)
        at_least = 2 * len(column.top(1).score)


def _best_of_walk(column: ClassScores, rule: Rule, otherwise: float) -> float:
    """The operating point at the highest level, in thousandths, that has one."""
    search = WalkSearch(column, PRECISION, WHOLE)

    def threshold(thousandths: int) -> float:
        return float(search.thresholds(rule.at(thousandths / 1000)._replace(trim=False))[0, -1])

    highest = bisect_left(range(1, 1000), True, key=lambda thousandths: bool(np.isnan(threshold(thousandths))))
    return threshold(highest) if highest else otherwise


def _last_without_errors(column: ClassScores, threshold: float) -> float:
    """The lowest score that fires on no more negatives than a threshold does."""
    rows = column.top(1)
    while not (errs := ~rows.truth & (rows.score < threshold)).any() and not column.exhausted:
        rows = column.top(1, at_least=2 * len(rows.score))
    return float(rows.score[rows.score > rows.score[errs].max(initial=-np.inf)].min())
