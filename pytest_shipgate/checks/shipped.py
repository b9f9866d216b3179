"""The `shipped` check: how the threshold that production uses fares on these rows."""

from __future__ import annotations

from pytest_shipgate.checks.check import Check
from pytest_shipgate.checks.limits import misses
from pytest_shipgate.config.target import LIMIT_KEYS
from pytest_shipgate.phrases import asked, measured, with_noise
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.text import goal
from pytest_shipgate.threshold import fires_at, safe


def _shortfalls(result: ClassResult) -> list[str]:
    if result.shipped is None or result.all_rows is None:
        return []
    target, counts, details = result.target, result.shipped.counts, []
    if counts.tally.support < target.min_support:
        details.append(f"It fires on {counts.tally.support:,} rows, and `min_support` is {target.min_support:,}.")
    for wanted in target.goals:
        if counts.tally.refutes(wanted, target.confidence):
            seen = with_noise(wanted.rate, counts, counts.tally.best_case(wanted.rate, target.confidence))
            details.append(f"It has {seen}, and the target is {asked(wanted)}.")
    # Where production already fires as the calibrated threshold does, the limits' own checks speak for both.
    # Otherwise a policy could fail on the very rows that it passed on.
    for limit in target.limits if counts != result.all_rows else ():
        if misses(counts.tally.outcomes, limit):
            details.append(
                f"It has {measured(limit.rate, counts)}, and `{LIMIT_KEYS[limit.rate]}` is {goal(limit.level)}."
            )
    return details


def _explain(result: ClassResult, _: LayerResult) -> Explanation:
    assert result.shipped is not None
    assert result.all_rows is not None
    rates = " and ".join(measured(rate, result.all_rows) for rate in result.target.rates)
    kind = "locked" if result.locked else "calibrated"
    instead = f"The {kind} threshold, {safe(result.threshold)}, gives {rates} on the same rows."
    headline = "misses its target at the shipped threshold"
    return Explanation(
        headline,
        (f"Production fires at {fires_at(result.shipped.threshold)}.", *_shortfalls(result), instead),
        "Ship the thresholds from --shipgate-report=policy:PATH",
    )


CHECK = Check("shipped", lambda result: bool(_shortfalls(result)), _explain)
