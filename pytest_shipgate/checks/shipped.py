"""The `shipped` check: how the threshold that production uses fares on these rows."""

from __future__ import annotations

from pytest_shipgate.checks.check import Check
from pytest_shipgate.checks.recall import misses_recall
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.text import figure, goal, percent


def _shortfalls(result: ClassResult) -> list[str]:
    if result.shipped is None or result.all_rows is None:
        return []
    target, counts, details = result.target, result.shipped.counts, []
    if counts.fired < target.min_support:
        details.append(f"It fires on {counts.fired:,} rows, and `min_support` is {target.min_support:,}.")
    if (upper := counts.upper_bound(target.confidence)) < target.goal.level:
        details.append(
            f"{counts.tp:,} of {counts.fired:,} are right ({percent(counts.precision)}, at most {percent(upper)} "
            f"allowing for noise), and the target is {goal(target.goal.level)}."
        )
    # Where production already fires as the calibrated threshold does, the `recall` check speaks for both.
    # Otherwise a policy could fail on the very rows that it passed on.
    if misses_recall(counts, target) and counts != result.all_rows:
        details.append(f"Its recall is {percent(counts.recall)}, and `min_recall` is {goal(target.min_recall or 0)}.")
    return details


def _explain(result: ClassResult, _: LayerResult) -> Explanation:
    assert result.shipped is not None
    assert result.all_rows is not None
    details = _shortfalls(result)
    details.append(
        f"The calibrated threshold, {figure(result.threshold)}, gives {percent(result.all_rows.precision)} precision "
        f"and {percent(result.all_rows.recall)} recall on the same rows."
    )
    headline = f"misses its target at the shipped threshold, {figure(result.shipped.threshold)}"
    return Explanation(headline, tuple(details), "Ship the thresholds from --shipgate-report=policy:PATH")


CHECK = Check("shipped", lambda result: bool(_shortfalls(result)), _explain)
