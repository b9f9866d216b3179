"""Explaining a failure of `reach` whose cause is drift."""

from __future__ import annotations

from pytest_shipgate.checks.advice import (
    describe_goal,
    describe_more_labels,
    describe_rows,
    format_rate,
    suggestion_lines,
)
from pytest_shipgate.measurements import Diagnosis
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.threshold import fires_at


def explain_drift(result: ClassResult, diagnosis: Diagnosis, layer: LayerResult) -> Explanation:
    """Explain a goal that the earlier rows carry and the latest do not, with its rate in each quarter."""
    periods = result.measured.periods
    assert periods is not None
    assert periods.threshold is not None
    goals = [found.goal for found in result.measured.verified if not found.shown] or [result.target.goal]
    where = "" if layer.hard_labels else f", at {fires_at(periods.threshold)}"
    details = []
    for rate in (wanted.rate for wanted in goals):
        details.append(f"Its {rate.words} by quarter{where}:")
        for quarter in periods.quarters:
            share = format_rate(rate, quarter.counts.rate(rate))
            details.append(f"  {quarter.span}: {share} ({describe_rows(rate, quarter.counts)})")
    remedy = "Retrain on recent rows, find what changed"
    if diagnosis.more is not None:
        more = describe_more_labels(diagnosis.more)
        details.append(f"As a rough estimate, {more} like those of the latest quarter would probably do.")
        remedy = "Label more recent rows, retrain on them"
    details += suggestion_lines(result)
    wanted = " and ".join(map(describe_goal, goals))
    return Explanation(f"cannot hold {wanted} on its latest rows: it drifts with time", tuple(details), remedy)
