"""Why a goal is not shown at a locked threshold, or by hard labels."""

from __future__ import annotations

from pytest_shipgate.checks.explain import advice
from pytest_shipgate.facts import Verified
from pytest_shipgate.phrases import asked, loosen, measured, rows_of, supported, with_noise
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.stats.bounds import EXACT
from pytest_shipgate.text import counted
from pytest_shipgate.threshold import safe


def not_shown(result: ClassResult, layer: LayerResult) -> Explanation:
    where = "" if layer.hard_labels else f" at the locked threshold, {safe(result.threshold)}"
    support, least = result.held_out.tally.support, result.target.min_support
    too_few = [f"It fires on {counted(support, 'row')}, and `min_support` is {least:,}."] * (support < least)
    if not (open_goals := [found for found in result.verified if not found.shown]):
        return Explanation(f"fires too seldom{where}", tuple(too_few), "Label more, lower `min_support`")
    worst = max(open_goals, key=lambda found: (found.refuted, found.more is None))
    details = [line for found in open_goals for line in _lines(result, found)]
    details += [*too_few, *advice.design_lines(result, layer)]
    remedy = "Improve the model" if worst.more is None else advice.label_more(worst.more)
    remedy += f", {loosen(worst.goal.rate)} `{worst.goal.key}`"
    if worst.refuted:
        return Explanation(f"misses {asked(worst.goal)}{where}: it is refuted", tuple(details), remedy)
    return Explanation(f"has not yet shown {asked(worst.goal)}{where}", tuple(details), remedy)


def _lines(result: ClassResult, found: Verified) -> list[str]:
    counts, rate = result.held_out, found.goal.rate
    if found.refuted:
        best_case = counts.tally.best_case(rate, result.target.confidence, EXACT)
        return [f"`{rate.key}` is refuted, so more labels will not help: {with_noise(rate, counts, best_case)}."]
    seen = f"It has {measured(rate, counts)}: {rows_of(rate, counts)}, which shows {supported(rate, found.supports)}."
    if found.more is None:
        return [seen, f"`{rate.key}` is not refuted, but is not clear of its goal, so labels are unlikely to show it."]
    return [seen, f"As a rough estimate, {advice.more_labels(found.more)} would probably show `{rate.key}`."]
