"""The table of classes that fail for one reason: each with the figure that failed, and the limit that it missed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from pytest_shipgate.checks.advice import MISSES_MATTER, format_bound, format_rate, main_winners
from pytest_shipgate.checks.calibration import exceeds, failed_checks, misses_limit
from pytest_shipgate.checks.review import review_tier
from pytest_shipgate.config.settings import CheckName
from pytest_shipgate.measurements import Diagnosis
from pytest_shipgate.reports.tables import Table, table_of
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import FPR, RATES, RECALL, Goal, Rate
from pytest_shipgate.text import DASH, figure, goal, percent, points, quoted
from pytest_shipgate.threshold import safe

Cells = dict[str, str]  # by heading

PASSES_AT = "passes at"
_WORDS_FIRST = ("class", "slice")
_WORDS_LAST = ("also fails", "most misses")
_LONGEST_WINNER = 30  # characters


def failure_table(classes: Sequence[tuple[LayerResult, ClassResult]]) -> Table:
    """Tabulate classes whose first failure is of one check. A column that holds only dashes is left out."""
    rows = [{"class": layer.title(result), **_cells(result)} for layer, result in classes]
    used = list(dict.fromkeys(heading for row in rows for heading, cell in row.items() if cell != DASH))
    first, last = ([heading for heading in words if heading in used] for words in (_WORDS_FIRST, _WORDS_LAST))
    headings = [*first, *(heading for heading in used if heading not in first + last), *last]
    caption = _tested_figure(classes) if "recall before" in headings else ""
    table = table_of(caption, [{heading: row.get(heading, DASH) for heading in headings} for row in rows], len(first))
    return table._replace(last_words=len(last))


def _tested_figure(classes: Sequence[tuple[LayerResult, ClassResult]]) -> str:
    """Name the figure that these classes dropped in, if they share one. It may not be the recall of other tables."""
    changes = [result.change for _, result in classes if result.change and result.dropped]
    if len(changes) < len(classes) or any(change.capped or (change.cost and change.cost.rate) for change in changes):
        return ""
    tested = {change.tested for change in changes}
    return (tested.pop() or "").capitalize() if len(tested) == 1 else ""


def needs_details(result: ClassResult) -> bool:
    """Whether a class's first failure is a fault of the files or the config, which figures alone do not explain."""
    check, diagnosis, change = result.findings[0].check, result.advice.diagnosis, result.change
    if check == "regression":
        return not (change and (change.state == "dropped" or result.left_policy) and not change.lost_column)
    if check == "reach" and diagnosis:
        return diagnosis.no_negatives or diagnosis.cause in ("no_positives", "no_scores", "swapped")
    return check in ("reading", "stale")


def _cells(result: ClassResult) -> Cells:
    """Give the figures of a class's first failure, what would make it pass, and what else is wrong."""
    first, *others = result.findings
    cells = FIGURES[first.check](result)
    judged = review_tier(result) if first.check == "review" else result
    if first.other_level and judged.advice.advised:
        cells[PASSES_AT] = f"{judged.advice.advised.goal.level:g}"
    if also := [other.check for other in others if not other.excused and other.check != first.check]:
        cells["also fails"] = ", ".join(dict.fromkeys(also))
    if first.check in MISSES_MATTER and (winners := main_winners(result)):
        winner, count = winners[0]
        cells["most misses"] = f"{count:,} to {quoted(winner, _LONGEST_WINNER)}"
    return cells


def _rate(rate: Rate, counts: Counts) -> str:
    """Give a measured rate."""
    return format_rate(rate, counts.rate(rate))


def _bound_heading(rate: Rate) -> str:
    """Name the confidence bound that must meet a goal on this rate."""
    return "upper bound" if rate.lower_is_better else "lower bound"


def _goal(result: ClassResult) -> Cells:
    """Give the goal's held-out rate beside its target."""
    rate, level = result.target.goal
    return {rate.key: _rate(rate, result.held_out) if result.has_rates else DASH, "target": goal(level)}


def _reach(result: ClassResult) -> Cells:
    """Give the figures that bear on the cause of a goal that is not shown."""
    diagnosis, target = result.advice.diagnosis or Diagnosis("model"), result.target
    cells = {"positives": f"{result.positives:,}"}
    if diagnosis.no_negatives:
        return cells | {"negatives": f"{result.negatives:,}"}
    if diagnosis.cause == "reversed":
        return cells | {"AUC": percent(diagnosis.auc), "chance": "50%"}
    if diagnosis.cause == "drift":
        cells = _drift(result)
    elif diagnosis.at_chance:
        counts = result.calibration.all_rows or result.held_out
        cells |= {rate.key: _rate(rate, counts) for rate in (RECALL, FPR)}
    elif result.locked:
        cells |= _locked(result)
    elif best := diagnosis.best:
        rate = target.goal.rate
        cells[f"best {rate.key}"] = _rate(rate, best.counts)
        cells |= {_bound_heading(rate): format_bound(rate, best.supports), "target": goal(target.goal.level)}
        cells |= _support(result, best.counts)
    else:
        cells |= {"fired": f"{result.held_out.fired:,}", "target": goal(target.goal.level)}
    if diagnosis.more:
        cells["needs about"] = f"{diagnosis.more.more:,} more"
    return cells


def _support(result: ClassResult, counts: Counts) -> Cells:
    """Give the rows fired on beside `min_support`, if they are too few."""
    least = result.target.min_support
    return {"fired": f"{counts.support:,}", "min_support": f"{least:,}"} if counts.support < least else {}


def _locked(result: ClassResult) -> Cells:
    """Give the goal that is furthest from being shown at a locked threshold, which the headline names."""
    cells: Cells = {}
    if open_goals := [found for found in result.measured.verified if not found.shown]:
        worst = max(open_goals, key=lambda found: (found.refuted, found.more is None))
        rate, level = worst.goal
        cells[rate.key] = _rate(rate, result.held_out)
        cells |= {_bound_heading(rate): format_bound(rate, worst.supports), "target": goal(level)}
    return cells | _support(result, result.held_out)


def _drift(result: ClassResult) -> Cells:
    """Give the goal's rate in the first and the latest quarter."""
    assert result.measured.periods is not None
    rate, level = next((found.goal for found in result.measured.verified if not found.shown), result.target.goal)
    first, *_, latest = result.measured.periods.quarters
    return {
        f"first {rate.key}": _rate(rate, first.counts),
        f"latest {rate.key}": _rate(rate, latest.counts),
        "target": goal(level),
    }


def _folds(result: ClassResult) -> Cells:
    """Count the folds that have a threshold, which all must."""
    found, folds = len(result.calibration.found_thresholds), len(result.calibration.fold_thresholds)
    cells = {"positives": f"{result.positives:,}", "folds with a threshold": f"{found} of {folds}"}
    if (diagnosis := result.advice.diagnosis) and diagnosis.more:
        cells["needs about"] = f"{diagnosis.more.more:,} more"
    return cells


def _swing(result: ClassResult) -> Cells:
    """Give each swing that is over its limit."""
    calibration, target = result.calibration, result.target
    cells: Cells = {}
    if exceeds(calibration.swing, target.max_swing):
        cells |= {"swing": figure(calibration.swing), "max_swing": f"{target.max_swing:g}"}
    if exceeds(calibration.recall_swing, target.max_recall_swing):
        limit = goal(target.max_recall_swing or 0)
        cells |= {"recall swing": percent(calibration.recall_swing), "max_recall_swing": limit}
    return cells


def _limit(rate: Rate, result: ClassResult) -> Cells:
    """Give a rate beside its limit: held out, or at the threshold to ship if only that misses it."""
    limit, counts = Goal(rate, getattr(result.target, rate.limit_key)), result.held_out
    if result.calibration.all_rows and not misses_limit(counts, limit):
        counts = result.calibration.all_rows
    return {"positives": f"{result.positives:,}", rate.key: _rate(rate, counts), rate.limit_key: goal(limit.level)}


def _fire_rate(result: ClassResult) -> Cells:
    """Give the share of rows fired on beside its limit."""
    rate, limit = result.calibration.fire_rate, result.target.max_fire_rate or 0
    return {"fire rate": format_rate(FPR, rate), "max_fire_rate": goal(limit)}


def _review(result: ClassResult) -> Cells:
    """Give the figures of the first check that a review tier fails."""
    assert result.measured.review is not None
    tier = review_tier(result)
    if result.measured.review.too_hard:
        rate, level = tier.target.goal
        counts = result.calibration.all_rows or result.held_out
        return {f"{rate.key} without review": _rate(rate, counts), "review target": goal(level)}
    check = next(failed_checks(tier)).name
    if check == "fire_rate":
        limit = goal(result.target.max_review_rate or 0)
        return {"queue": format_rate(FPR, result.measured.review.rate), "max_review_rate": limit}
    return FIGURES[check](tier)


def _shipped(result: ClassResult) -> Cells:
    """Give the threshold in production, with its goals' rates and each limit that it misses."""
    shipped, target = result.measured.shipped, result.target
    assert shipped is not None
    cells = {"shipped": safe(shipped.threshold)}
    for rate, level in target.goals:
        heading = "target" if len(target.goals) == 1 else f"{rate.key} target"
        cells |= {rate.key: _rate(rate, shipped.counts), heading: goal(level)}
    for limit in target.limits:
        if misses_limit(shipped.counts, limit):
            cells |= {limit.key: _rate(limit.rate, shipped.counts), limit.rate.limit_key: goal(limit.level)}
    if exceeds(shipped.fire_rate, target.max_fire_rate):
        cells |= {"fire rate": format_rate(FPR, shipped.fire_rate), "max_fire_rate": goal(target.max_fire_rate or 0)}
    if shipped.lacking:
        cells["rows lacking"] = f"{shipped.lacking:,}"
    return cells | _support(result, shipped.counts)


def _slices(result: ClassResult) -> Cells:
    """Give the worst slice that fails: held out, or else at the threshold in production."""
    failed = [cell for cell in result.measured.slices if cell.status == "fail"]
    if result.measured.shipped and not failed:
        failed = [cell for cell in result.measured.shipped.slices if cell.status == "fail"]
    if missed := [cell for cell in failed if not cell.refuted]:
        cell = max(missed, key=lambda cell: cell.counts.fn)
        figures = {"recall": _rate(RECALL, cell.counts), "in other slices": percent(cell.recall_elsewhere)}
    else:
        refuted = [(cell, wanted, best_case) for cell in failed for wanted, best_case in cell.refuted]
        cell, wanted, _ = min(refuted, key=lambda each: each[1].rate.quoted(each[2]))
        heading = "target" if wanted in result.target.goals else wanted.rate.limit_key
        figures = {wanted.key: _rate(wanted.rate, cell.counts), heading: goal(wanted.level)}
    return {"slice": f"{cell.column}={cell.value}", **figures}


def _regression(result: ClassResult) -> Cells:
    """Give a drop beside its limit. A class that only left the policy has the figures of what it now misses."""
    change = result.change
    if not (change and change.before and change.now and change.limits and result.dropped):
        if missed := [finding.check for finding in result.findings if finding.check != "regression"]:
            return FIGURES[missed[0]](result)
        before = change.before.held_out.recall if change and change.before else None
        now = result.held_out.recall if result.has_rates else None
        return {"recall before": percent(before), "now": percent(now)}
    rate, cost, margin = change.figure, change.cost, change.limits.regression_margin
    name: str = rate.key
    limit = {"regression_margin": f"{margin * 100:.1f}"}
    before, now = change.values or (change.before.held_out.rate(rate), change.now.held_out.rate(rate))
    if change.capped:
        rate, name, before, now = RECALL, RECALL.key, change.before.held_out.recall, change.now.held_out.recall
        limit = {"max_recall_drop": f"{(change.limits.max_recall_drop or 0) * 100:.1f}"}
    elif cost and cost.size > 0 and (cost.rate or change.size <= margin):  # then this is what the margin is for
        rate, before, now = cost.rate or RECALL, cost.before, cost.now
        name = cost.rate.key if cost.rate else "ranking"
    moved = None if before is None or now is None else now - before
    return {
        f"{name} before": format_rate(rate, before),
        "now": format_rate(rate, now),
        "points": points(moved),
        **limit,
    }


# For each check, the figures of a class that fails it. `reading` and `stale` put the goal's own figure in doubt.
FIGURES: dict[CheckName, Callable[[ClassResult], Cells]] = {
    "reading": _goal,
    "reach": _reach,
    "folds": _folds,
    "held_out": _goal,
    "swing": _swing,
    **{rate.key: partial(_limit, rate) for rate in RATES.values()},
    "fire_rate": _fire_rate,
    "review": _review,
    "shipped": _shipped,
    "slices": _slices,
    "regression": _regression,
    "stale": _goal,
}
