"""The best that a class's rows can show today, and roughly how many more labels its goal needs.

A threshold whose true share of right rows is `p` shows a goal of `t` four times in five with this many rows:

    need = ((z * sqrt(t * (1-t)) + 0.842 * sqrt(p * (1-p))) / (p - t)) ** 2

The exact test takes `1 / (p - t)` rows more, and leaving out one of `k` folds takes `k / (k-1)` times as many. The
anchor and `min_support` have their needs too, and the largest counts. For precision, each threshold that fires on 5
rows or more and has enough recall is tried, with `p = (right + 0.5) / (rows + 1)`. For recall and `fpr`, one threshold
has the best evidence.

If today's labels would have to grow over 20 times, the model is the cause. Rows that are too few for even an error-free
run can neither blame a model nor show how good it is, so they are given `p = (1 + t) / 2`.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.bounds import (
    EXACT,
    STRICT,
    Bound,
    Rule,
    anchor_confidence,
    log_factors,
    wilson_lower,
    z_score,
)
from pytest_shipgate.stats.counts import Counts, count_at
from pytest_shipgate.stats.curve import Curve
from pytest_shipgate.stats.goals import Goal, Rate
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import Search

_Z_POWER = 0.842  # an 80% chance
_FEW_ROWS = 600  # sorting so many costs less than a second look
_HOPELESS = 20  # times today's labels
_TRIED = 200  # thresholds of grouped rows, where each costs more than a look at its counts


class BestPoint(NamedTuple):
    """The threshold that comes closest to the goal."""

    threshold: float
    counts: Counts
    supports: float  # the best level that is shown there, as people quote it

    @property
    def tp(self) -> int:
        return self.counts.tp

    @property
    def fired(self) -> int:
        return self.counts.fired


class MoreLabels(NamedTuple):
    more: int
    kind: Literal["positives", "negatives", "groups"]


def best_point(search: Search, rule: Rule) -> BestPoint | None:
    """Find the threshold whose evidence supports the best level, or None where nothing is over the floor.

    It has `min_support`, unless no threshold that the goal could choose has.
    """
    scores, rate = search.scores, rule.goal.rate
    if not len(scores.top(1)):
        return None
    if scores.plain and not rate.monotone:
        return _best_precision_of_counts(scores, rule)
    highest = float(search.ceilings(rule.min_support)[0, -1])
    positives = scores.positive_rows().score if rate.counts_misses else np.empty(0)
    if (positives > scores.floor).any():
        threshold = float(positives[positives > scores.floor].min())
    elif math.isnan(highest) or rate.counts_misses:
        threshold = float(scores.top(len(scores.own)).thresholds[-1])
    elif rate.monotone:
        threshold = _last_without_new_errors(scores, highest)
    else:
        return _best_precision_of_groups(search, rule, highest)
    supports = search.verify(rule.goal, threshold, rule.confidence, rule.bound).supports
    return BestPoint(threshold + 0.0, count_at(scores, threshold), supports)


def _best_precision_of_counts(scores: ClassScores, rule: Rule) -> BestPoint:
    """Read down to where precision can be neither the target nor the best so far."""
    curve = scores.top(max(_most_fired(scores, rule.goal.t), _FEW_ROWS))
    while True:
        fired = curve.tp + curve.fp
        first = int((fired >= min(rule.min_support, fired[-1])).argmax())
        # A step that adds only errors cannot be the best.
        gains = curve.tp[first + 1 :] > curve.tp[first:-1]
        options = first + np.flatnonzero(np.append(True, gains))
        index, supports = _best_evidence(curve.tp[options], fired[options], scores.positive_count, rule)
        deep_enough = fired[-1] * min(rule.goal.t, max(supports, 0.001)) > scores.positive_count + 1
        if scores.exhausted or (deep_enough and fired[-1] >= rule.min_support):
            tp, fp = int(curve.tp[options[index]]), int(curve.fp[options[index]])
            counts = Counts(tp, fp, scores.positive_count - tp, scores.negative_count - fp)
            return BestPoint(float(curve.thresholds[options[index]]), counts, supports)
        curve = scores.top(2 * len(curve.rows))


def _most_fired(scores: ClassScores, precision: float) -> int:
    """Return a number of rows that is too large to have this precision."""
    return int(len(scores.positives) / precision) + 2


def _best_evidence(tp: Ints, fired: Ints, positives: int, rule: Rule) -> tuple[int, float]:
    """Return which of these counts gives a threshold at the highest precision, and that precision."""

    def shows(right: Any, rows: Any, t: float) -> Any:
        if rule.anchored:
            return EXACT.shows(right, rows, t, float(anchor_confidence(positives, t, rule.confidence)))
        return rule.bound.shows(right, rows, t, rule.confidence)

    # Wilson's bound nearly always picks the best at once. If another shows a higher level, that one takes over.
    lower = wilson_lower(tp, fired, z_score(rule.confidence))
    best = int(lower.argmax())
    while True:
        level = _highest_level(partial(shows, int(tp[best]), int(fired[best])))
        if level >= 0.999 or not (better := shows(tp, fired, round(level + 0.001, 3))).any():
            return best, level
        best = int(np.where(better, lower, -1).argmax())


def _best_precision_of_groups(search: Search, rule: Rule, otherwise: float) -> BestPoint:
    """Take the threshold to ship at the highest level that has one."""

    def threshold_at(level: float) -> float:
        return float(search.thresholds(rule._replace(trim=False), [level])[0, 0, -1])

    level = _highest_level(lambda t: not math.isnan(threshold_at(t)))
    threshold = threshold_at(level) if level else otherwise
    return BestPoint(threshold, count_at(search.scores, threshold), level)


def _highest_level(is_reached: Callable[[float], bool]) -> float:
    """Find the highest precision, in thousandths, that is reached. It is 0 where none is."""
    return bisect_left(range(1, 1000), True, key=lambda thousandths: not is_reached(thousandths / 1000)) / 1000


def _last_without_new_errors(scores: ClassScores, threshold: float) -> float:
    """Return the lowest score that fires on no more negatives than a threshold does."""
    curve = scores.down_to(threshold)
    errors = curve.fp[curve.steps_fired(threshold) - 1]
    while curve.fp[-1] == errors and not scores.exhausted:
        curve = scores.top(2 * len(curve.rows))
    return float(curve.thresholds[curve.fp == errors][-1])


@lru_cache(maxsize=256)
def error_free_rows(bound: Bound, t: float, confidence: float) -> int:
    """Return the fewest independent rows that show `t` when all are right.

    >>> error_free_rows(EXACT, 0.95, 0.95)
    59
    """
    return 1 + bisect_left(range(1, 1 << 40), True, key=lambda n: bool(bound.shows(n, n, t, confidence)))


def error_free_run(rule: Rule, positives: int = 0) -> int:
    """Return the fewest rows without an error that give a threshold to ship, whatever `min_support` asks.

    An anchor needs a longer run in a class that has more `positives` than the run.
    """
    if rule.anchored:
        return _error_free_anchor(rule.goal.t, rule.confidence, positives)
    return error_free_rows(rule.bound, rule.goal.t, rule.confidence)


@lru_cache(maxsize=256)
def _error_free_anchor(t: float, confidence: float, positives: int) -> int:
    rows = error_free_rows(EXACT, t, confidence)
    while not EXACT.shows(rows, rows, t, float(anchor_confidence(max(rows, positives), t, confidence))):
        rows += 1
    return rows


def out_of_fold(rows: int, folds: int) -> int:
    """Return the rows that it takes to have so many with any one fold left out, when they are spread evenly."""
    return -(-rows * folds // (folds - 1))


def error_free_positives(rule: Rule, folds: int) -> int:
    """Return the positives that a perfect model needs to pass out of fold, when they are spread evenly."""
    return max(rule.min_support, _error_free_out_of_fold(rule, folds) if rule.goal.rate.counts_hits else 0)


def _error_free_out_of_fold(rule: Rule, folds: int) -> int:
    """Return the rows without an error that give a threshold in every fold, and one to ship."""
    in_each_fold = error_free_rows(rule.bound, rule.goal.t, rule.confidence)
    return max(out_of_fold(in_each_fold, folds), error_free_run(rule))


def rows_needed(p: Floats, bound: Bound, t: float, confidence: float) -> Floats:
    """Return the independent rows that show `t` four times in five, at each true share `p` over `t`."""
    noise = _Z_POWER * np.sqrt(p * (1 - p))
    if bound != STRICT:
        rows = ((z_score(confidence) * math.sqrt(t * (1 - t)) + noise) / (p - t)) ** 2
        if bound == EXACT:
            error_free = math.ceil(math.log(1 - confidence) / math.log(t) - 1e-9)
            rows = np.maximum(rows + 1 / (p - t), error_free)
        return np.asarray(rows)
    # The first single bet to win: n * drift - sqrt(n) * spread >= bar is a quadratic in sqrt(n).
    root = np.full(len(p), np.inf)
    for stake, hit, error in log_factors(t):
        drift = np.maximum(p * hit + (1 - p) * error, 1e-30)
        spread, bar = noise * (hit - error), -math.log(1 - confidence) - stake
        root = np.minimum(root, (spread + np.sqrt(spread**2 + 4 * drift * bar)) / (2 * drift))
    return np.asarray(root**2)


def _support_needed(min_support: int, folds: int) -> float:
    """Return the support with room for uneven folds."""
    return min_support + 2 * math.sqrt(min_support / (folds - 1))


def growth_needed(rule: Rule, folds: int, p: Floats, rows: Floats, support: Floats, positives: float) -> float:
    """Return by how much a class's labels must grow until one of some thresholds shows a precision goal.

    Each threshold has a true precision `p`, is worth so many independent `rows`, and fires on `support` distinct ones.
    """
    t = rule.goal.t
    evidence = folds / (folds - 1) * rows_needed(p, rule.bound, t, rule.confidence) / rows
    in_folds = np.maximum(evidence, _support_needed(rule.min_support, folds) / support)
    multiplier = max(1.1, float(in_folds.min()))
    # More positives make the anchor a little harder, so this goes round until it has about settled.
    for _ in range(3 if rule.anchored else 0):
        confidence = float(anchor_confidence(positives * min(multiplier, 1e6), t, rule.confidence))
        multiplier = max(1.1, float(np.maximum(in_folds, rows_needed(p, EXACT, t, confidence) / rows).min()))
    return multiplier


def more_labels(search: Search, rule: Rule, least_recall: float) -> MoreLabels | None:
    """Estimate how many more labels would pass out of fold. It is None where the model is the cause.

    Thresholds with less than `least_recall` are of no use, unless the goal is itself a recall.
    """
    scores = search.scores
    if not scores.positive_count:
        return MoreLabels(error_free_positives(rule, scores.population.folds), "positives")
    if rule.goal.rate.monotone:
        return _more_for_monotone_rate(search, rule, least_recall)
    return _more_for_precision(search, rule, least_recall)


def labels_to_show(search: Search, goal: Goal, threshold: float, confidence: float) -> MoreLabels | None:
    """Estimate how many more labels would show a goal at a locked threshold. None where the model is the cause."""
    counts, rate = count_at(search.scores, threshold), goal.rate
    rows = search.verify(goal, threshold, confidence).effective_rows
    right, wrong = counts.weight(rate.right), counts.weight(rate.wrong)
    if (not rows and not rate.monotone) or counts.refutes(goal, confidence, EXACT):
        return None
    if rows < error_free_rows(EXACT, goal.t, confidence):
        p = (1 + goal.t) / 2  # so few rows can neither blame a model nor show how good it is
    elif (p := right / (right + wrong)) <= goal.t * (1 + 1e-12):
        return None
    needed = rows_needed(np.array([p]), EXACT, goal.t, confidence)[0]
    if not rows:
        return MoreLabels(_roughly(needed), "positives" if rate.counts_hits else "negatives")
    return _multiplied(search.scores, rate, max(needed / rows, 1.1))


def _more_for_precision(search: Search, rule: Rule, least_recall: float) -> MoreLabels | None:
    scores, t, folds = search.scores, rule.goal.t, search.scores.population.folds
    curve = _top_of_curve(scores, t)
    steps = _useful_steps(scores, curve, t, least_recall)
    if not len(steps):
        return None
    tp, fp = curve.tp[steps], curve.fp[steps]
    right, rows = search.evidence_at(rule.goal.rate, curve.thresholds[steps]).effective(t)
    distinct, positives = 1.0, float(scores.positive_count)  # the share of rows that are no copies
    if not scores.plain:
        widest = count_at(scores, float(curve.thresholds[steps[-1]]))
        distinct = widest.support / widest.fired
        positives = (right * scores.positive_weight / curve.tp_weight[steps]).max()
    support = (tp + fp) * distinct

    def least_multiplier(p: Floats, some: Bools) -> float:
        return growth_needed(rule, folds, p, rows[some], support[some], positives)

    p = (right + 0.5) / (rows + 1)
    hopeful = (support >= 5) & (p > t)
    multiplier = least_multiplier(p[hopeful], hopeful) if hopeful.any() else math.inf
    reaching = right / rows >= t
    unsupported = scores.positive_count * distinct < rule.min_support
    if (unsupported or positives < _error_free_out_of_fold(rule, folds)) and reaching.any():
        # So few rows can neither blame a model nor show how good it is. Suppose half the errors that are allowed.
        cautious = least_multiplier(np.array([(1 + t) / 2]), reaching)
        if multiplier > _HOPELESS:
            multiplier = cautious
        elif not ((tp == scores.positive_count) & (fp == 0)).any():
            multiplier = max(multiplier, cautious)
    elif multiplier > _HOPELESS:
        return None
    return _multiplied(scores, rule.goal.rate, multiplier, for_support=unsupported)


def _top_of_curve(scores: ClassScores, t: float) -> Curve:
    """Return the curve down to where the errors rule out a precision of `t`."""
    curve, most_weight = scores.top(_most_fired(scores, t)), (scores.positive_weight + scores.plain) / t
    while not scores.exhausted and curve.tp_weight[-1] + curve.fp_weight[-1] <= most_weight:
        curve = scores.top(2 * len(curve.rows))
    return curve


def _useful_steps(scores: ClassScores, curve: Curve, t: float, least_recall: float) -> Ints:
    """Return the steps that have enough recall, and whose precision may be over `t`."""
    useful = curve.tp_weight / scores.positive_weight >= least_recall
    if scores.plain:  # the estimate adds half a row
        return np.flatnonzero(useful & (curve.tp + 0.5 > t * (curve.tp + curve.fp)))
    steps = np.flatnonzero(useful & ((1 - t) * curve.tp_weight > t * curve.fp_weight * (1 + 1e-9)))
    if not len(steps):
        return steps
    last_perfect = steps[curve.fp[steps] == 0][-1:]
    return np.union1d(steps[:: math.ceil(len(steps) / _TRIED)], [*last_perfect, steps[-1]])


def _more_for_monotone_rate(search: Search, rule: Rule, least_recall: float) -> MoreLabels | None:
    """The threshold with the fewest errors that is still of use has the best evidence."""
    scores, goal, folds = search.scores, rule.goal, search.scores.population.folds
    positives = scores.positive_rows()
    curve = Curve(positives[positives.score > scores.floor])
    useful = curve.thresholds[curve.tp_weight >= least_recall * scores.positive_weight * (1 - 1e-12)]
    options = curve.thresholds[-1:] if goal.rate.counts_misses else useful[:1]
    if not len(options):
        return None
    counts = count_at(scores, float(options[0]))
    rows = search.verify(goal, float(options[0]), rule.confidence).effective_rows
    right, wrong = counts.weight(goal.rate.right), counts.weight(goal.rate.wrong)
    run = _support_needed(error_free_run(rule), folds) * folds / (folds - 1)
    if not rows:
        return MoreLabels(math.ceil(run), "negatives")

    def multiplier_at(p: float) -> float:
        needed = rows_needed(np.array([p]), EXACT, goal.t, rule.confidence)[0] if p > goal.t else math.inf
        return float(folds / (folds - 1) * needed / rows)

    multiplier = multiplier_at(right / (right + wrong)) if wrong else run / rows
    if wrong and multiplier > _HOPELESS:
        if rows >= run or counts.refutes(goal, rule.confidence):
            return None
        multiplier = multiplier_at((1 + goal.t) / 2)  # so few rows cannot blame the model
    widest = count_at(scores, float(curve.thresholds[-1]))
    if not goal.rate.counts_misses and rows < run and widest.fp:
        # Negatives overlap the positives, so new ones will bring errors that a run without any has no room for.
        multiplier = max(multiplier, multiplier_at((1 + goal.t) / 2))
    multiplier = max(multiplier, run / rows)
    support = widest.support if goal.rate.counts_misses else widest.tp * widest.support / widest.fired
    for_support = _support_needed(rule.min_support, folds) / support
    return _multiplied(scores, goal.rate, max(1.1, multiplier, for_support), for_support > max(multiplier, 1))


def _multiplied(scores: ClassScores, rate: Rate, multiplier: float, for_support: bool = False) -> MoreLabels:
    """Return the labels that multiply the evidence, or the support, by so much."""
    population = scores.population
    more_negatives = MoreLabels(_roughly(scores.negative_count * (multiplier - 1)), "negatives")
    if not (rate.monotone or for_support or population.sampled_by == "score"):
        # Where a negative stands for many more rows than a positive, nearly all the noise comes from negatives.
        positive_share = scores.positive_weight * scores.negative_count or math.inf
        if scores.negative_weight * scores.positive_count / positive_share >= max(2, min(multiplier, _HOPELESS)):
            return more_negatives
    if population.grouped and population.time is None:  # there are never more periods, only longer ones
        return MoreLabels(_roughly(population.group_count * (multiplier - 1)), "groups")
    if not (rate.counts_hits or for_support):
        return more_negatives
    return MoreLabels(_roughly(scores.positive_count * (multiplier - 1)), "positives")


def _roughly(number: float) -> int:
    """Round up to two digits."""
    whole = math.ceil(round(number, 6))
    step = 10 ** max(0, len(str(whole)) - 2)
    return int(-(-whole // step) * step)
