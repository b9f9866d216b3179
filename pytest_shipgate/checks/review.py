"""The check `review`: a class's review tier passes the checks of a calibration, and its queue fits the budget."""

from __future__ import annotations

from pytest_shipgate.checks import advice
from pytest_shipgate.checks.calibration import failed_checks
from pytest_shipgate.checks.regression import after_drop
from pytest_shipgate.config.keys import shown
from pytest_shipgate.results import ClassResult, Explanation, Finding, LayerResult
from pytest_shipgate.text import goal
from pytest_shipgate.threshold import fires_at, safe


def check_review(result: ClassResult, layer: LayerResult) -> list[Finding]:
    """List what a class's review tier fails. The tier is checked as a class is, and then named in each finding."""
    review = result.measured.review
    if review is None or review.measured.meets_target:
        return []
    tier = review_tier(result)
    advised = tier.advice.advised
    other_goal = f", set `review` to {shown(advised.goal)}" if advised else ", change `review`"
    if review.too_hard:
        return [Finding("review", *_explain_too_hard(tier, result), other_goal)]
    findings = []
    for check in failed_checks(tier):
        explanation = _explain_queue(tier, result) if check.name == "fire_rate" else check.explain(tier, layer)
        finding = Finding(check.name, *explanation, other_goal)
        if result.lost_ground and check.name != "fire_rate":
            finding = after_drop(finding, tier)
        findings.append(finding._replace(check="review", headline=f"fails its review tier, which {finding.headline}"))
    return findings


def review_tier(result: ClassResult) -> ClassResult:
    """Return the review tier of a class that has one, as if it were a class of its own."""
    review = result.measured.review
    assert review is not None
    return ClassResult(result.name, review.target, result.line, review.measured, result.change)


def _explain_too_hard(tier: ClassResult, first: ClassResult) -> Explanation:
    """Explain a review goal whose threshold would be stricter than the one that acts."""
    assert first.threshold is not None
    wanted, counts = tier.target.goal, first.calibration.all_rows or first.held_out
    details = (
        f"The first threshold, {safe(first.threshold)}, gives {advice.describe_rate(wanted.rate, counts)}, "
        "which does not show that goal.",
        "Review adds rows to those that are acted on, so its goal must be the easier one.",
        *advice.suggestion_lines(tier),
    )
    headline = f"fails its review tier, whose goal of {advice.describe_goal(wanted)} is harder than the first threshold"
    return Explanation(f"{headline} meets", details, "Swap the two goals")


def _explain_queue(tier: ClassResult, first: ClassResult) -> Explanation:
    """Give the size of a queue beside its budget."""
    assert first.threshold is not None
    assert tier.threshold is not None
    assert first.target.max_review_rate is not None
    details = (
        f"At {advice.describe_goal(tier.target.goal)}, it sends {advice.describe_fire_rate(tier)} to review: "
        f"those with a {fires_at(tier.threshold)} that do not reach {safe(first.threshold)}.",
        advice.fitting_line(tier),
    )
    headline = f"sends too many rows to review: `max_review_rate` is {goal(first.target.max_review_rate)}"
    return Explanation(headline, details, "Improve the model, raise `max_review_rate`")
