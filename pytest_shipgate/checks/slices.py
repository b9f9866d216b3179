"""The `slices` check: the goal, and a column's own limits, hold in each value of that column, and none is missed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pytest_shipgate.checks.advice import describe_goal, describe_rows, describe_with_noise
from pytest_shipgate.config.settings import Layer
from pytest_shipgate.measurements import Cell
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.stats.bounds import EXACT, WILSON, Bound, refuting_bound
from pytest_shipgate.stats.goals import RECALL, Goal
from pytest_shipgate.stats.shares import Firing
from pytest_shipgate.text import percent, quoted
from pytest_shipgate.threshold import fires_at

_MANY_POSITIVES = 10  # in a slice; with fewer, finding none of them is no failure by itself
_NEXT_TO_NONE = 0.1  # of the class's recall in the other slices


def grade_slices(results: list[ClassResult], layer: Layer) -> list[ClassResult]:
    """Grade every slice of a layer, both held out and at the thresholds in production."""
    if not any(result.measured.slices or _in_production(result) for result in results):
        return results
    held_out = _grade([(one, _slices_to_grade(one)) for one in results], layer)
    in_production = _grade([(one, _in_production(one)) for one in results], layer)
    graded = []
    for result, cells, shipped_cells in zip(results, held_out, in_production, strict=True):
        shipped = result.measured.shipped and result.measured.shipped._replace(slices=shipped_cells)
        graded.append(result.with_measured(slices=cells or result.measured.slices, shipped=shipped))
    return graded


def _slices_to_grade(result: ClassResult) -> Sequence[Cell]:
    """Return a class's held-out slices, or none where their counts mean nothing.

    A class without a threshold to ship is graded too, since one bad slice may be why it has none.
    """
    calibration = result.calibration
    if calibration.threshold is None:
        if result.behind or not calibration.found_thresholds:
            return ()
        if None in calibration.fold_thresholds and result.target.goal.rate.counts_misses:
            return ()  # such a fold finds nothing, in whichever slice
    return result.measured.slices


def _in_production(result: ClassResult) -> Sequence[Cell]:
    return result.measured.shipped.slices if result.measured.shipped else ()


def _grade(classes: list[tuple[ClassResult, Sequence[Cell]]], layer: Layer) -> list[list[Cell]]:
    """Grade some slices of each class. The tests of one kind share their chance of a false alarm (Bonferroni)."""
    every = [(result, cell) for result, cells in classes for cell in cells]
    alarms = 1 - layer.target.confidence
    goal_tests = sum(len(_testable_goals(result, cell, layer.slice_limits)) for result, cell in every)
    miss_tests = sum(_may_be_missed(cell, layer) for _, cell in every)
    graded = []
    for result, cells in classes:
        by_goals = [_grade_slice(result, cell, layer, 1 - alarms / max(goal_tests, 1)) for cell in cells]
        graded.append(_fail_missed(by_goals, layer, 1 - alarms / 10 / max(miss_tests, 1)))
    return graded


def _may_be_missed(cell: Cell, layer: Layer) -> bool:
    """Whether a slice has many positives, and no `min_recall` of its own to say how many must be found."""
    has_limit = any(limit.rate == RECALL for limit in layer.slice_limits.get(cell.column, ()))
    return sum(cell.counts.rows(RECALL)) >= _MANY_POSITIVES and not has_limit


def _fail_missed(cells: list[Cell], layer: Layer, confidence: float) -> list[Cell]:
    """Fail each of a class's slices that finds next to none of many positives, where its others find them."""
    by_column = defaultdict(list)
    for cell in cells:
        by_column[cell.column].append(Firing.of(cell.counts, RECALL))
    totals = {column: Firing.total(parts) for column, parts in by_column.items()}
    graded = []
    for cell in cells:
        here = Firing.of(cell.counts, RECALL)
        elsewhere = totals[cell.column].without(here)
        least = Goal(RECALL, _NEXT_TO_NONE * elsewhere.share)
        missed = (
            _may_be_missed(cell, layer)
            and (not cell.counts.tp or cell.counts.refutes(least, confidence))
            and elsewhere.exceeds(here, confidence)
        )
        graded.append(cell._replace(status="fail", recall_elsewhere=elsewhere.share) if missed else cell)
    return graded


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
    """Fail a class with a slice that fails on held-out rows."""
    return _explain(result.measured.slices, layer)


def check_shipped_slices(result: ClassResult, layer: LayerResult) -> Explanation | None:
    """Fail a class with a slice that fails at the threshold in production."""
    shipped = result.measured.shipped
    if shipped is None or (found := _explain(shipped.slices, layer)) is None:
        return None
    remedy = found.remedy
    if any(cell.status == "fail" for cell in result.measured.slices):
        if result.fires_as_in_production:
            return None  # the held-out slices have said it
    elif result.measured.meets_target and not result.fires_as_in_production:
        remedy = "Ship the thresholds from --shipgate-report=policy:PATH"
    details = (f"Production fires at {fires_at(shipped.threshold)}.", *found.details)
    return Explanation(f"{found.headline} at the shipped threshold", details, remedy)


def _explain(cells: Sequence[Cell], layer: LayerResult) -> Explanation | None:
    """List the slices that fail, the worst first. None if none does."""
    failed = [cell for cell in cells if cell.status == "fail"]
    if not failed:
        return None
    misses = [(cell, wanted, best_case) for cell in failed for wanted, best_case in cell.refuted]
    misses.sort(key=lambda miss: miss[1].rate.quoted(miss[2]))
    seen = [
        (
            cell,
            f"{describe_rows(RECALL, cell.counts)}, and the other slices have {percent(cell.recall_elsewhere)} recall",
        )
        for cell in sorted(failed, key=lambda cell: -cell.counts.fn)
        if not cell.refuted
    ]
    missed = ["nearly all positives"] if seen else []
    seen += [(cell, describe_with_noise(wanted.rate, cell.counts, best_case)) for cell, wanted, best_case in misses]
    details = tuple(f"Where {quoted(cell.column)} is {quoted(cell.value)}: {text}." for cell, text in seen[:10])
    missed += dict.fromkeys(describe_goal(wanted) for _, wanted, _ in misses)
    remedy = "Improve the model there, gate the slice as a layer of its own with `where`"
    if layer.after:  # it must have every row that is passed on
        remedy = "Improve the model there, gate the slice apart with `where` in this layer and in those before it"
    where = "a slice" if len(failed) == 1 else f"{len(failed)} slices"
    return Explanation(f"misses {' and '.join(missed)} in {where}", details, remedy)
