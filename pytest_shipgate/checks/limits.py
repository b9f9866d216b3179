"""The `recall`, `precision` and `fpr` checks: a held-out rate is within its limit."""

from __future__ import annotations

from pytest_shipgate.checks.check import CalibrationCheck
from pytest_shipgate.checks.explain.advice import design_lines, suggestion_lines
from pytest_shipgate.config.target import LIMIT_KEYS, Target
from pytest_shipgate.phrases import asked, loosen, measured, rows_of
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Goal, Rate
from pytest_shipgate.stats.kernel.calibration import Trial
from pytest_shipgate.stats.tally import Outcomes
from pytest_shipgate.text import goal


def misses(outcomes: Outcomes, limit: Goal) -> bool:
    """As observed, without allowing for noise. A rate that is undefined counts as 0."""
    excess = (outcomes.rate(limit.rate) or 0.0) - limit.level
    return (excess if limit.rate.lower_is_better else -excess) > 1e-13 * limit.level  # sums of weights are rounded


def _limit_check(rate: Rate, trouble: str) -> CalibrationCheck:
    key = LIMIT_KEYS[rate]

    def fails(target: Target, trial: Trial) -> bool:
        return bool(target.limits) and any(
            limit.rate == rate and misses(trial.held_out, limit) for limit in target.limits
        )

    def explain(result: ClassResult, layer: LayerResult) -> Explanation:
        counts, target = result.held_out, result.target
        where = "It has" if result.locked else f"At {asked(target.goal)}, held-out rows give"
        details = (
            f"{where} {measured(rate, counts)}: {rows_of(rate, counts)}.",
            *design_lines(result, layer),
            *suggestion_lines(result),
        )
        remedy = f"Improve the model, {loosen(rate)} `{key}`"
        return Explanation(f"{trouble}: `{key}` is {goal(getattr(target, key))}", details, remedy)

    return CalibrationCheck(rate.key, fails, explain)


CHECKS = (
    _limit_check(RECALL, "finds too little"),
    _limit_check(PRECISION, "is wrong too often"),
    _limit_check(FPR, "fires on too many negatives"),
)
