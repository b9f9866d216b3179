"""The checks that a calibration decides by itself: `reach`, `folds`, `held_out`, `swing`, the limits and `fire_rate`.

They need nothing but a target and a calibration, so they are also tried at other levels and on half samples.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from statistics import median
from typing import NamedTuple

from pytest_shipgate.checks.advice import (
    describe_fire_rate,
    describe_goal,
    describe_rate,
    describe_rows,
    describe_with_noise,
    design_lines,
    fitting_line,
    loosening_verb,
    suggestion_lines,
)
from pytest_shipgate.checks.reach import explain_reach, explain_unreachable
from pytest_shipgate.config.settings import CheckName, Target
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.stats.bounds import STRICT
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Goal, Rate
from pytest_shipgate.stats.search import Calibration
from pytest_shipgate.stats.shares import beats_chance
from pytest_shipgate.text import figure, goal, percent, quoted
from pytest_shipgate.threshold import safe

_MOST_FOLDS_LISTED = 30


class CalibrationCheck(NamedTuple):
    """A check's name, its test, and the explanation for a class that fails it."""

    name: CheckName
    fails: Callable[[Target, Calibration], bool]
    explain: Callable[[ClassResult, LayerResult], Explanation]


def passes(target: Target, calibration: Calibration) -> bool:
    """Whether a calibration passes all of these checks."""
    return not any(check.fails(target, calibration) for check in CALIBRATION_CHECKS)


def failed_checks(result: ClassResult) -> Iterator[CalibrationCheck]:
    """Yield the checks that a class which misses its target fails."""
    calibration = result.calibration
    for check in CALIBRATION_CHECKS:
        # A class that is kept within its budget has moved to a threshold at which its goal is only likely.
        squeezed = check.name == "fire_rate" and result.measured.keepable and passes(result.target, calibration)
        if squeezed or check.fails(result.target, calibration):
            yield check
        if not (calibration.reached or result.locked):  # the others of these need a threshold that was found
            break


def _fails_reach(target: Target, calibration: Calibration) -> bool:
    """Whether no threshold shows the goal on all rows, or only one that is no better than chance."""
    return not calibration.reached or is_at_chance(target, calibration.all_rows)


def is_at_chance(target: Target, counts: Counts | None) -> bool:
    """Whether a threshold is no better than chance. Random scores can meet any goal of recall or `fpr`."""
    if counts is None or not any(wanted.rate.monotone for wanted in target.goals):
        return False
    return all(counts.label_weights) and not beats_chance(counts, target.confidence)


def _fails_folds(target: Target, calibration: Calibration) -> bool:
    """Whether there is no threshold with some fold left out. The guarantee of `strict` needs no folds."""
    return None in calibration.fold_thresholds and target.rule.bound != STRICT


def _fails_held_out(_: Target, calibration: Calibration) -> bool:
    """Whether the rows that did not choose their threshold refute the goal."""
    return calibration.refuted


def _explain_held_out(result: ClassResult, _: LayerResult) -> Explanation:
    """Explain why thresholds do not carry over to the rows that did not choose them."""
    counts, wanted = result.held_out, result.target.goal
    seen = describe_with_noise(wanted.rate, counts, counts.best_case(wanted.rate, result.target.confidence))
    cause, remedy = "thresholds do not carry between folds", "Check that the folds' scores are on one scale"
    if wanted.rate.counts_misses and None in result.calibration.fold_thresholds:
        cause, remedy = "a fold without a threshold finds nothing", "Label more"
    details = (f"Held out: {seen}, since {cause}.", *suggestion_lines(result))
    return Explanation(f"misses {describe_goal(wanted)} on held-out rows", details, remedy)


def exceeds(value: float | None, limit: float | None) -> bool:
    """Whether a value is over its limit beyond rounding error: 0.8 - 0.7 does not exceed 0.1."""
    return value is not None and limit is not None and value > limit * (1 + 1e-12)


def _fails_swing(target: Target, calibration: Calibration) -> bool:
    """Whether the fold thresholds lie too far apart, in score or in recall."""
    too_far = target.max_swing is not None and exceeds(calibration.swing, target.max_swing)
    return too_far or exceeds(calibration.recall_swing, target.max_recall_swing)


def _explain_swing(result: ClassResult, layer: LayerResult) -> Explanation:
    """List the fold thresholds, and name the fold that is furthest from the others."""
    target, details, keys = result.target, [], []
    if exceeds(result.calibration.swing, target.max_swing):
        details.append(f"They lie {figure(result.calibration.swing)} apart, and `max_swing` is {target.max_swing:g}.")
        keys.append("`max_swing`")
    if exceeds(result.calibration.recall_swing, target.max_recall_swing):
        details.append(
            f"{percent(result.calibration.recall_swing)} of the positives lie between the lowest and the highest, "
            f"and `max_recall_swing` is {target.max_recall_swing:g}."
        )
        keys.append("`max_recall_swing`")
    pairs = list(zip(layer.fold_names, result.calibration.fold_thresholds, strict=True))
    shown = [f"{name}: {safe(threshold)}" for name, threshold in pairs[:_MOST_FOLDS_LISTED]]
    details.append(f"With each fold left out: {', '.join(shown)}{' and so on' if len(pairs) > len(shown) else ''}.")
    found = {name: threshold for name, threshold in pairs if threshold is not None}
    if len(found) > 2:
        middle = median(found.values())
        odd = max(found, key=lambda name: abs(found[name] - middle))
        details.append(f"The odd one out is fold {quoted(odd)} ({safe(found[odd])}).")
        if not target.goal.rate.counts_misses:
            fires_more = (found[odd] < middle) != layer.lower_is_better
            details.append(f"It {'may hold confident errors' if fires_more else 'holds much of the evidence'}.")
    details += design_lines(result, layer)
    remedy = f"Check those labels, label more, raise {' and '.join(keys)}"
    return Explanation("has fold thresholds that swing too much", tuple(details), remedy)


def misses_limit(counts: Counts, limit: Goal) -> bool:
    """Whether the observed rate breaks the limit, without allowing for noise. An undefined rate counts as 0."""
    excess = (counts.rate(limit.rate) or 0.0) - limit.level
    return (excess if limit.rate.lower_is_better else -excess) > 1e-13 * limit.level  # sums of weights are rounded


def _limit_check(rate: Rate, trouble: str) -> CalibrationCheck:
    """Make the check that a rate is within its limit. `trouble` starts its headline."""
    key = rate.limit_key

    def fails(target: Target, calibration: Calibration) -> bool:
        """Whether the target limits this rate, and it breaks that limit held out or at the threshold to ship."""
        limits = [limit for limit in target.limits if limit.rate == rate]
        graded = (calibration.held_out, calibration.all_rows or calibration.held_out)
        return any(misses_limit(counts, limit) for limit in limits for counts in graded)

    def explain(result: ClassResult, layer: LayerResult) -> Explanation:
        """Give the rate beside its limit."""
        counts, target = result.held_out, result.target
        where = "It has" if result.locked else f"At {describe_goal(target.goal)}, held-out rows give"
        if result.calibration.all_rows and not misses_limit(counts, Goal(rate, getattr(target, key))):
            counts = result.calibration.all_rows
            where = f"Held-out rows keep the limit, but the threshold to ship, {safe(result.threshold)}, gives"
        details = (
            f"{where} {describe_rate(rate, counts)}: {describe_rows(rate, counts)}.",
            *design_lines(result, layer),
            *suggestion_lines(result),
        )
        remedy = f"Improve the model, {loosening_verb(rate)} `{key}`"
        return Explanation(f"{trouble}: `{key}` is {goal(getattr(target, key))}", details, remedy)

    return CalibrationCheck(rate.key, fails, explain)


def is_over_budget(target: Target, calibration: Calibration) -> bool:
    """Whether the threshold to ship takes a larger share of the rows than `max_fire_rate`."""
    return exceeds(calibration.fire_rate, target.max_fire_rate)


def _explain_fire_rate(result: ClassResult, _: LayerResult) -> Explanation:
    """Give the share of rows that a class fires on, beside its budget."""
    target = result.target
    assert target.max_fire_rate is not None
    details = [f"It fires on {describe_fire_rate(result)}."]
    if not result.locked:
        details = [f"At {describe_goal(target.goal)}, it fires on {describe_fire_rate(result)}.", fitting_line(result)]
    headline = f"fires on too many rows: `max_fire_rate` is {goal(target.max_fire_rate)}"
    return Explanation(headline, tuple(details), "Raise `max_fire_rate`")


# In the order that their findings are listed.
CALIBRATION_CHECKS = (
    CalibrationCheck("reach", _fails_reach, explain_reach),
    CalibrationCheck("folds", _fails_folds, explain_unreachable),
    CalibrationCheck("held_out", _fails_held_out, _explain_held_out),
    CalibrationCheck("swing", _fails_swing, _explain_swing),
    _limit_check(RECALL, "finds too little"),
    _limit_check(PRECISION, "is wrong too often"),
    _limit_check(FPR, "fires on too many negatives"),
    CalibrationCheck("fire_rate", is_over_budget, _explain_fire_rate),
)
