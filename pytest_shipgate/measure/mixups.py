"""Classes that fail because their scores stand in another class's column."""

from __future__ import annotations

import math

from pytest_shipgate.results import ClassResult

_LEAST_FOUND = 0.4  # the share of a class's positives that the other column must put on top


def with_swaps(results: list[ClassResult], rows: int) -> list[ClassResult]:
    """A column's top rows are known from its diagnosis, so no score is read again."""
    weak = {r.name: r for r in results if r.diagnosis and r.diagnosis.cause in ("model", "reversed")}
    fitting: dict[str, str] = {}
    for column in weak.values():
        if (errors := column.false_positives) and errors.by_class:
            name, found = errors.by_class[0]
            if name in weak and _fits(found, errors.total + errors.hits, weak[name], rows):
                fitting[name] = column.name

    def swapped(result: ClassResult) -> ClassResult:
        assert result.diagnosis is not None
        diagnosis = result.diagnosis._replace(cause="swapped", fitting_column=fitting[result.name])
        return result._replace(diagnosis=diagnosis, suggestion=None, headroom=None)

    return [swapped(result) if result.name in fitting else result for result in results]


def _fits(found: int, top_rows: int, owner: ClassResult, rows: int) -> bool:
    """Whether `found` of a column's top rows, all the owner's, is far more than chance or its own column gives."""
    own = owner.false_positives
    own_share = own.hits / (own.hits + own.total) if own else 0.0
    chance = top_rows * owner.positives / rows
    share = found / min(top_rows, owner.positives)
    return found > chance + 3 * math.sqrt(chance) and share >= max(_LEAST_FOUND, 2 * own_share)
