"""The `held_out` check: thresholds carry over to the rows that did not choose them."""

from __future__ import annotations

from pytest_shipgate.checks.advice import lower_target, suggestion_line
from pytest_shipgate.checks.check import Check
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.text import goal, percent


def _fails(result: ClassResult) -> bool:
    counts, target = result.held_out, result.target
    return counts.fired > 0 and counts.upper_bound(target.confidence) < target.goal.level


def _explain(result: ClassResult, _: LayerResult) -> Explanation:
    counts, target = result.held_out, result.target
    detail = (
        f"{counts.tp:,} of {counts.fired:,} were right ({percent(counts.precision)}, at most "
        f"{percent(counts.upper_bound(target.confidence))} allowing for noise), "
        "so thresholds do not carry between folds."
    )
    remedy = f"Check that the folds' scores are on one scale{lower_target(result)}"
    headline = f"misses {goal(target.goal.level)} precision on held-out rows"
    return Explanation(headline, (detail, suggestion_line(result)), remedy)


CHECK = Check("held_out", _fails, _explain)
