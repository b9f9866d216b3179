"""The `shipped` check: how the threshold that production uses fares on these rows."""

from __future__ import annotations

from pytest_shipgate.checks.check import Check
from pytest_shipgate.checks.limits import misses
from pytest_shipgate.config.target import LIMIT_KEYS
from pytest_shipgate.phrases import asked, measured, with_noise
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.text import counted, goal
from pytest_shipgate.threshold import fires_at, safe

_NEW = "the thresholds from --shipgate-report=policy:PATH"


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


def _fails(result: ClassResult) -> bool:
    return result.shipped is not None and bool(result.shipped.lacking or _shortfalls(result))


def _explain(result: ClassResult, layer: LayerResult) -> Explanation:
    assert result.shipped is not None
    if not _shortfalls(result):
        detail = (
            f"In production, {layer.after} passes on {counted(result.shipped.lacking, 'row')} that this layer lacks "
            "or leaves out. Each may be a false positive here."
        )
        return Explanation("cannot be graded at the shipped threshold", (detail,), f"Score and label them, ship {_NEW}")
    assert result.all_rows is not None
    rates = " and ".join(measured(rate, result.all_rows) for rate in result.target.rates)
    kind = "locked" if result.locked else "calibrated"
    instead = f"The {kind} threshold, {safe(result.threshold)}, gives {rates} on the same rows."
    headline = "misses its target at the shipped threshold"
    return Explanation(
        headline,
        (f"Production fires at {fires_at(result.shipped.threshold)}.", *_shortfalls(result), instead),
        f"Ship {_NEW}",
    )


CHECK = Check("shipped", _fails, _explain)
