"""The `recall` check: the class finds enough on held-out rows."""

from __future__ import annotations

from pytest_shipgate.checks.advice import lower_target, suggestion_line
from pytest_shipgate.checks.check import Check
from pytest_shipgate.config.target import Target
from pytest_shipgate.facts import Counts
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.text import goal, percent


def misses_recall(counts: Counts, target: Target) -> bool:
    return target.min_recall is not None and (counts.recall or 0) < target.min_recall


def _explain(result: ClassResult, _: LayerResult) -> Explanation:
    counts, target = result.held_out, result.target
    detail = (
        f"At {goal(target.goal.level)} precision it finds {counts.tp:,} of {result.positives:,} held-out positives "
        f"({percent(counts.recall)})."
    )
    remedy = f"Improve the model{lower_target(result)}, lower `min_recall`"
    headline = f"finds too little: `min_recall` is {goal(target.min_recall or 0)}"
    return Explanation(headline, (detail, suggestion_line(result)), remedy)


CHECK = Check("recall", lambda result: misses_recall(result.held_out, result.target), _explain)
