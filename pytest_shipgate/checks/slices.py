"""The `slices` check: the goal, and a column's own limits, hold within each value of that column."""

from __future__ import annotations

from collections.abc import Mapping

from pytest_shipgate.checks.advice import describe_goal, describe_with_noise
from pytest_shipgate.config.settings import Layer
from pytest_shipgate.measurements import Cell
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.stats.bounds import EXACT, WILSON, Bound, refuting_bound
from pytest_shipgate.stats.goals import Goal
from pytest_shipgate.text import quoted


def grade_slices(results: list[ClassResult], layer: Layer) -> list[ClassResult]:
    """Grade every slice of a layer. All its tests share the allowed chance of a false alarm (Bonferroni)."""
    tests = sum(
        len(_testable_goals(result, cell, layer.slice_limits)) for result in results for cell in result.measured.slices
    )
    if not tests:
        return results
    confidence = 1 - (1 - layer.target.confidence) / tests
    return [
        r.with_measured(slices=[_grade_slice(r, cell, layer, confidence) for cell in r.measured.slices])
        for r in results
    ]


def _goals_of(result: ClassResult, cell: Cell, limits: Mapping[str, tuple[Goal, ...]]) -> list[tuple[Goal, Bound]]:
    """List the goals and limits that hold in a slice, each with the bound that can refute it."""
    goals = [(goal, refuting_bound(goal.rate)) for goal in result.target.goals]
    return [*goals, *((limit, EXACT) for limit in limits.get(cell.column, ()))]


def _rows_for(cell: Cell, goal: Goal) -> int:
    """Count the slice's rows that bear on a goal."""
    return sum(cell.counts.rows(goal.rate)) if goal.rate.monotone else cell.counts.support


def _testable_goals(
    result: ClassResult, cell: Cell, limits: Mapping[str, tuple[Goal, ...]]
) -> list[tuple[Goal, Bound]]:
    """Keep the goals that the slice has enough rows for. The exact test needs one, and Wilson's needs more."""
    if result.threshold is None:
        return []
    tests = []
    for goal, bound in _goals_of(result, cell, limits):
        least = result.target.min_support if bound == WILSON else 1
        if _rows_for(cell, goal) >= least:
            tests.append((goal, bound))
    return tests


def _grade_slice(result: ClassResult, cell: Cell, layer: Layer, confidence: float) -> Cell:
    """Mark a slice as failed or passed. It stays inconclusive if it is too small and nothing is refuted."""
    counts, tests = cell.counts, _testable_goals(result, cell, layer.slice_limits)
    refuted = tuple(
        (goal, counts.best_case(goal.rate, confidence, bound))
        for goal, bound in tests
        if counts.refutes(goal, confidence, bound)
    )
    goal = result.target.goal
    cell = cell._replace(
        best_case=counts.best_case(goal.rate, confidence) if goal in dict(tests) else None, refuted=refuted
    )
    if refuted:
        return cell._replace(status="fail")
    enough = all(
        _rows_for(cell, goal) >= result.target.min_support for goal, _ in _goals_of(result, cell, layer.slice_limits)
    )
    return cell._replace(status="pass") if tests and enough else cell


def check_slices(result: ClassResult, layer: LayerResult) -> Explanation | None:
    """Fail a class with a slice that refutes a goal, and list the worst slices first."""
    failed = sum(cell.status == "fail" for cell in result.measured.slices)
    if not failed:
        return None
    misses = [(cell, wanted, best_case) for cell in result.measured.slices for wanted, best_case in cell.refuted]
    misses.sort(key=lambda miss: miss[1].rate.quoted(miss[2]))
    details = []
    for cell, wanted, best_case in misses[:10]:
        seen = describe_with_noise(wanted.rate, cell.counts, best_case)
        details.append(f"Where {quoted(cell.column)} is {quoted(cell.value)}: {seen}.")
    goals = " and ".join(dict.fromkeys(describe_goal(wanted) for _, wanted, _ in misses))
    remedy = "Improve the model there, gate the slice as a layer of its own with `where`"
    if layer.after:  # it must have every row that is passed on
        remedy = "Improve the model there, gate the slice apart with `where` in this layer and in those before it"
    where = "a slice" if failed == 1 else f"{failed} slices"
    return Explanation(f"misses {goals} in {where}", tuple(details), remedy)
