"""How many rows a sample stands for: its count, or its weight."""

from __future__ import annotations

import numpy as np
import polars as pl

from pytest_shipgate.read import limits
from pytest_shipgate.read.samples.sample_table import SampleTable, find_role
from pytest_shipgate.read.table.cells import as_numbers
from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.text import quoted

# Sums of squared weights must neither overflow nor vanish.
_LEAST_WEIGHT, _MOST_WEIGHT = 1e-50, 1e50


def read_counts(sides: list[SampleTable]) -> Ints | None:
    if (found := find_role("count", sides)) is None:
        return None
    table, column = found
    cells = table.cells(column)
    counts = as_numbers(cells, table.place)[0]
    bad = ~((counts >= 0) & (counts == np.floor(counts)) & np.isfinite(counts))
    if cells.dtype == pl.String:
        bad |= cells.str.contains(r"[.,][0-9]{3}\s*$").fill_null(False).to_numpy()  # 1.000 may be a thousand
    if bad.any():
        row = int(bad.argmax())
        raise table.error(
            row, f"{quoted(cells[row])} in {quoted(column)} is not a count. Write a whole number, with digits only."
        )
    total = int(counts.sum(dtype=np.float64))
    limits.refuse_over(total, limits.MAX_TOTAL_COUNT, table.name, "counted rows", "Check the `count` column.")
    return counts.astype(np.int64)


def read_weights(sides: list[SampleTable]) -> Floats | None:
    if (found := find_role("weight", sides)) is None:
        return None
    table, column = found
    numbers, blank = as_numbers(table.cells(column), table.place)
    weights = numbers.astype(np.float64, copy=False)
    fine = (weights == 0) | ((weights >= _LEAST_WEIGHT) & (weights <= _MOST_WEIGHT))
    if not fine.all():
        row = int(fine.argmin())
        shown = "blank" if row in blank else "NaN" if np.isnan(weights[row]) else f"{weights[row]:g}"
        span = f" from {_LEAST_WEIGHT:g} to {_MOST_WEIGHT:g}" if 0 < weights[row] < np.inf else ""
        raise table.error(
            row,
            f"the weight in {quoted(column)} is {shown}. Write how many production rows this one stands for: a "
            f"positive number{span}, or 0 to leave the row out.",
        )
    return weights
