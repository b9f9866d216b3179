"""The `slices` check: the goal, and a column's own limits, hold within each of its values."""

from __future__ import annotations

from collections.abc import Mapping

from pytest_shipgate.checks.check import Check
from pytest_shipgate.config.model import Layer
from pytest_shipgate.facts import Cell
from pytest_shipgate.phrases import asked, with_noise
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.stats.bounds import EXACT, WILSON, Bound, refuting_bound
from pytest_shipgate.stats.goals import PRECISION, Goal
from pytest_shipgate.text import quoted


def graded(results: list[ClassResult], layer: Layer) -> list[ClassResult]:
    """The allowed chance of a false alarm is shared among all the tests of the layer's cells (Bonferroni)."""
    tests = sum(len(_tests(result, cell, layer.slice_limits)) for result in results for cell in result.slices)
    if not tests:
        return results
    confidence = 1 - (1 - layer.target.confidence) / tests
    return [r._replace(slices=[_grade(r, cell, layer, confidence) for cell in r.slices]) for r in results]


def _wanted(result: ClassResult, cell: Cell, limits: Mapping[str, tuple[Goal, ...]]) -> list[tuple[Goal, Bound]]:
    goals = [(goal, refuting_bound(goal.rate)) for goal in result.target.goals]
    return [*goals, *((limit, EXACT) for limit in limits.get(cell.column, ()))]


def _size(cell: Cell, goal: Goal) -> int:
    return cell.counts.tally.support if goal.rate == PRECISION else sum(cell.counts.rows(goal.rate))


def _tests(result: ClassResult, cell: Cell, limits: Mapping[str, tuple[Goal, ...]]) -> list[tuple[Goal, Bound]]:
    """The exact test is sound on any number of rows, so even a small slice can be refuted. Wilson's is not."""
    if result.threshold is None:
        return []
    least = result.target.min_support
    return [
        (g, bound) for g, bound in _wanted(result, cell, limits) if _size(cell, g) >= (least if bound == WILSON else 1)
    ]


def _grade(result: ClassResult, cell: Cell, layer: Layer, confidence: float) -> Cell:
    tally, tests = cell.counts.tally, _tests(result, cell, layer.slice_limits)
    refuted = tuple(
        (goal, tally.best_case(goal.rate, confidence, bound))
        for goal, bound in tests
        if tally.refutes(goal, confidence, bound)
    )
    goal = result.target.goal
    cell = cell._replace(
        best_case=tally.best_case(goal.rate, confidence) if goal in dict(tests) else None, refuted=refuted
    )
    if refuted:
        return cell._replace(status="fail")
    enough = all(
        _size(cell, goal) >= result.target.min_support for goal, _ in _wanted(result, cell, layer.slice_limits)
    )
    return cell._replace(status="pass") if tests and enough else cell


def _explain(result: ClassResult, layer: LayerResult) -> Explanation:
    misses = [(cell, wanted, best_case) for cell in result.slices for wanted, best_case in cell.refuted]
    misses.sort(key=lambda miss: miss[1].rate.quoted(miss[2]))
    details = tuple(
        f"Where {quoted(cell.column)} is {quoted(cell.value)}: {with_noise(wanted.rate, cell.counts, best_case)}."
        for cell, wanted, best_case in misses[:10]
    )
    failed = sum(cell.status == "fail" for cell in result.slices)
    goals = " and ".join(dict.fromkeys(asked(wanted) for _, wanted, _ in misses))
    remedy = "Improve the model there, gate the slice as a layer of its own with `where`"
    if layer.after:  # it must have every row that is passed on
        remedy = "Improve the model there, gate the slice apart with `where` in this layer and in those before it"
    return Explanation(f"misses {goals} in {'a slice' if failed == 1 else f'{failed} slices'}", details, remedy)


CHECK = Check("slices", lambda result: any(cell.status == "fail" for cell in result.slices), _explain)
