"""The `held_out` check: thresholds carry over to the rows that did not choose them."""

from __future__ import annotations

from pytest_shipgate.checks.check import CalibrationCheck
from pytest_shipgate.checks.explain.advice import suggestion_lines
from pytest_shipgate.phrases import asked, with_noise
from pytest_shipgate.results import ClassResult, Explanation, LayerResult


def _explain(result: ClassResult, _: LayerResult) -> Explanation:
    counts, wanted = result.held_out, result.target.goal
    seen = with_noise(wanted.rate, counts, counts.tally.best_case(wanted.rate, result.target.confidence))
    cause, remedy = "thresholds do not carry between folds", "Check that the folds' scores are on one scale"
    if wanted.rate.wrong == "fn" and None in result.fold_thresholds:
        cause, remedy = "a fold without a threshold finds nothing", "Label more"
    details = (f"Held out: {seen}, since {cause}.", *suggestion_lines(result))
    return Explanation(f"misses {asked(wanted)} on held-out rows", details, remedy)


CHECK = CalibrationCheck("held_out", lambda _, trial: trial.refuted, _explain)
