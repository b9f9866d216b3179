"""The `slices` check: the goal holds within each value of a column."""

from __future__ import annotations

from pytest_shipgate.checks.check import Check
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.text import goal, percent, quoted


def _explain(result: ClassResult, _: LayerResult) -> Explanation:
    failed = sorted((cell for cell in result.slices if cell.status == "fail"), key=lambda cell: cell.upper or 0)
    details = tuple(
        f"Where {quoted(cell.column)} is {quoted(cell.value)}, {cell.counts.tp:,} of {cell.counts.fired:,} "
        f"held-out predictions are right ({percent(cell.counts.precision)}, at most {percent(cell.upper)} "
        "allowing for noise)."
        for cell in failed[:10]
    )
    where = "a slice" if len(failed) == 1 else f"{len(failed)} slices"
    remedy = "Improve the model there, gate the slice as a layer of its own with `where`"
    return Explanation(f"misses {goal(result.target.goal.level)} precision in {where}", details, remedy)


CHECK = Check("slices", lambda result: any(cell.status == "fail" for cell in result.slices), _explain)
