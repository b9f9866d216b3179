"""The `slices` check: the goal, and a column's own limits, hold within each of its values."""

from __future__ import annotations

from pytest_shipgate.checks.check import Check
from pytest_shipgate.phrases import asked, with_noise
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.text import quoted


def _explain(result: ClassResult, _: LayerResult) -> Explanation:
    misses = [(cell, wanted, best_case) for cell in result.slices for wanted, best_case in cell.refuted]
    misses.sort(key=lambda miss: miss[1].rate.quoted(miss[2]))
    details = tuple(
        f"Where {quoted(cell.column)} is {quoted(cell.value)}: {with_noise(wanted.rate, cell.counts, best_case)}."
        for cell, wanted, best_case in misses[:10]
    )
    failed = sum(cell.status == "fail" for cell in result.slices)
    goals = " and ".join(dict.fromkeys(asked(wanted) for _, wanted, _ in misses))
    remedy = "Improve the model there, gate the slice as a layer of its own with `where`"
    return Explanation(f"misses {goals} in {'a slice' if failed == 1 else f'{failed} slices'}", details, remedy)


CHECK = Check("slices", lambda result: any(cell.status == "fail" for cell in result.slices), _explain)
