"""The `shipped` check: how the threshold that production uses fares on these rows."""

from __future__ import annotations

from pytest_shipgate.checks.advice import (
    describe_chance,
    describe_goal,
    describe_rate,
    describe_with_noise,
    format_rate,
)
from pytest_shipgate.checks.calibration import exceeds, is_at_chance, misses_limit
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.stats.goals import FPR
from pytest_shipgate.text import counted, goal
from pytest_shipgate.threshold import fires_at, safe

_NEW_POLICY = "the thresholds from --shipgate-report=policy:PATH"


def check_shipped(result: ClassResult, layer: LayerResult) -> Explanation | None:
    """Fail a class whose threshold in production misses its target, or cannot be graded."""
    shipped, shortfalls = result.measured.shipped, [*_shortfalls(result), *_review_shortfalls(result)]
    if shipped is None or not (shortfalls or shipped.lacking):
        return None
    if not shortfalls:
        detail = (
            f"In production, {layer.after} passes on {counted(shipped.lacking, 'row')} that this layer lacks "
            "or leaves out. Each may be a false positive here."
        )
        return Explanation(
            "cannot be graded at the shipped threshold", (detail,), f"Score and label them, ship {_NEW_POLICY}"
        )
    details = [f"Production fires at {fires_at(shipped.threshold)}.", *shortfalls]
    remedy = "Stop serving this class, improve the model"
    if (calibrated := result.calibration.all_rows) is not None:
        rates = " and ".join(describe_rate(rate, calibrated) for rate in result.target.rates)
        kind = "locked" if result.locked else "calibrated"
        details.append(f"The {kind} threshold, {safe(result.threshold)}, gives {rates} on the same rows.")
        remedy = f"Ship {_NEW_POLICY}"
    return Explanation("misses its target at the shipped threshold", tuple(details), remedy)


def _review_shortfalls(result: ClassResult) -> list[str]:
    """List each way in which the review tier in production misses its goal or its budget."""
    target, today = result.target, result.measured.review
    tier = result.measured.shipped.review if result.measured.shipped else None
    if tier is None or target.review is None:
        return []
    wanted, budget, details = target.review, target.max_review_rate, []
    if tier.counts.refutes(wanted, target.confidence):
        seen = describe_with_noise(wanted.rate, tier.counts, tier.counts.best_case(wanted.rate, target.confidence))
        details.append(
            f"With review from {safe(tier.threshold)} it has {seen}, and `review` is {describe_goal(wanted)}."
        )
    same_queue = today is not None and today.rate == tier.fire_rate  # `review` then speaks for both
    if budget is not None and exceeds(tier.fire_rate, budget) and not same_queue:
        queue = format_rate(FPR, tier.fire_rate)
        details.append(f"It sends {queue} of the rows to review, and `max_review_rate` is {goal(budget)}.")
    return details


def _shortfalls(result: ClassResult) -> list[str]:
    """List each way in which the shipped threshold misses the target."""
    if result.measured.shipped is None:
        return []
    target, counts, details = result.target, result.measured.shipped.counts, []
    if counts.support < target.min_support:
        details.append(f"It fires on {counts.support:,} rows, and `min_support` is {target.min_support:,}.")
    for wanted in target.goals:
        if counts.refutes(wanted, target.confidence):
            seen = describe_with_noise(wanted.rate, counts, counts.best_case(wanted.rate, target.confidence))
            details.append(f"It has {seen}, and the target is {describe_goal(wanted)}.")
    if result.fires_as_in_production:  # `reach` and the limits' own checks speak for both
        return details
    if not details and is_at_chance(target, counts):
        details.append(f"It {describe_chance(counts)}.")
    for limit in target.limits:
        if misses_limit(counts, limit):
            details.append(
                f"It has {describe_rate(limit.rate, counts)}, and `{limit.rate.limit_key}` is {goal(limit.level)}."
            )
    fire_rate, budget = result.measured.shipped.fire_rate, target.max_fire_rate
    if budget is not None and exceeds(fire_rate, budget):
        details.append(f"It fires on {format_rate(FPR, fire_rate)} of the rows, and `max_fire_rate` is {goal(budget)}.")
    return details
