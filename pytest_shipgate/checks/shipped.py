"""The `shipped` check: how the threshold that production uses fares on these rows."""

from __future__ import annotations

from pytest_shipgate.checks.calibrated import misses_recall, upper_bound
from pytest_shipgate.results import ClassResult, Counts, Finding, Shipped
from pytest_shipgate.stats.arrays import sum_by
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.text import figure, goal, percent


def measure_shipped(column: ClassScores, threshold: float) -> Shipped:
    rows = column.fired(threshold)
    fp, tp = sum_by(rows.truth.astype(int), 2, rows.weight)[0].tolist()
    return Shipped(threshold, Counts(tp, fp, column.positive_count - tp))


def judge_shipped(result: ClassResult) -> list[Finding]:
    if result.shipped is None or result.all_rows is None:
        return []
    target, counts, details = result.target, result.shipped.counts, []
    if counts.fired < target.min_support:
        details.append(f"It fires on {counts.fired:,} rows, and `min_support` is {target.min_support:,}.")
    if (upper := upper_bound(counts, target.confidence)) < target.precision:
        details.append(
            f"{counts.tp:,} of {counts.fired:,} are right ({percent(counts.precision)}, at most {percent(upper)} "
            f"allowing for noise), and the target is {goal(target.precision)}."
        )
    # Where production already fires as the calibrated threshold does, the `recall` check speaks for both.
    # Otherwise a policy could fail on the very rows that it passed on.
    if misses_recall(counts, target) and counts != result.all_rows:
        details.append(f"Its recall is {percent(counts.recall)}, and `min_recall` is {goal(target.min_recall or 0)}.")
    if not details:
        return []
    details.append(
        f"The calibrated threshold, {figure(result.threshold)}, gives {percent(result.all_rows.precision)} precision "
        f"and {percent(result.all_rows.recall)} recall on the same rows."
    )
    headline = f"misses its target at the shipped threshold, {figure(result.shipped.threshold)}"
    return [Finding("shipped", headline, tuple(details), "Ship the thresholds from --shipgate-report=policy:PATH")]
