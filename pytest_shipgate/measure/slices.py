"""Held-out counts within each value of a column, and what they refute."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Samples
from pytest_shipgate.facts import Cell, Counts
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.bounds import EXACT, WILSON, Bound, refuting_bound
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.decisions import Slicing, tally_slices
from pytest_shipgate.stats.goals import PRECISION, Goal


class Slicer:
    def __init__(self, samples: Samples) -> None:
        self._columns = {
            name: (Slicing(samples.population, codes, len(values)), values)
            for name, (codes, values) in samples.slices.items()
        }

    def cells(self, scores: ClassScores, result: ClassResult) -> list[Cell]:
        """Each row is decided by the threshold that was found without its fold, or by the locked one."""
        thresholds: Sequence[float | None] = result.fold_thresholds or [result.threshold] * scores.population.folds
        negatives_count = any(rate.right == "tn" for rate in result.target.rates)
        return [
            Cell(name, value, Counts.of(tally))
            for name, (slicing, values) in self._columns.items()
            for value, tally in zip(values, tally_slices(scores, thresholds, slicing), strict=True)
            if tally.fired or tally.fn or (negatives_count and tally.tn)
        ]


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
