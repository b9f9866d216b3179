"""The check that every score passes on its way in."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.table.cells import as_numbers
from pytest_shipgate.stats.arrays import Floats, Pieces, in_threads
from pytest_shipgate.text import counted, quoted

_BLOCK = 1 << 17  # fits the cache, so that the second look at a block is free
_PIECE = 10_000  # rows; smaller pieces cost more to visit than to join


def read_scores(
    cells: pl.Series, place: Callable[[int], str], blanks_allowed: bool, describe: Callable[[int], str] | None = None
) -> tuple[Floats, bool, int]:
    """The scores, whether any is negative, and how many were blank. `describe` says whose a score is."""
    scores, blank = as_numbers(cells, place)

    def error(index: int, problem: str, *fixes: Fix) -> DataError:
        whose = describe(index) if describe else f"in {quoted(cells.name)}"
        return DataError(f"{place(index)}: the score {whose} is {problem}", *fixes)

    if len(blank) and not blanks_allowed:
        raise error(
            int(blank[0]),
            f"blank or NaN ({counted(len(blank), 'such cell')}). Fill it in, or set `blank_scores: unscored` "
            "so that it never fires.",
            Fix("blank_scores", ["unscored"]),
        )
    share = max(_BLOCK, len(scores) // 4 + 1) if len(scores) > 1 << 22 else len(scores) + 1
    looks = in_threads(_look, [scores[start : start + share] for start in range(0, len(scores), share)])
    if not all(fine for fine, _ in looks):
        index = int((~(scores < np.inf)).argmax())
        value = "NaN" if np.isnan(scores[index]) else "+inf"
        raise error(index, f"{value}. Fix what produced it, or write -inf for a pair that was not scored.")
    return scores, any(signed for _, signed in looks), len(blank)


def read_column(cells: pl.Series, place: Callable[[int], str], blanks_allowed: bool) -> tuple[Pieces, bool, int]:
    """As `read_scores`, but a clean column stays in the pieces that Polars read it in."""
    if cells.dtype in (pl.Float32, pl.Float64) and not cells.null_count() and len(cells) >= _PIECE * cells.n_chunks():
        pieces = [chunk.to_numpy() for chunk in cells.get_chunks()]
        fine, signed = zip(*map(_look, pieces), strict=True)
        if all(fine):
            return pieces, any(signed), 0
    return read_scores(cells, place, blanks_allowed)


def _look(scores: Floats) -> tuple[bool, bool]:
    signed = False
    for start in range(0, len(scores), _BLOCK):
        block = scores[start : start + _BLOCK]
        if not block.max() < np.inf:
            return False, signed
        if not signed and (lowest := block.min()) < 0:
            signed = bool(lowest > -np.inf or ((block < 0) & (block > -np.inf)).any())
    return True, signed


def refuse_repeats(names: Sequence[str], columns: Sequence[str], place: str) -> None:
    first: dict[str, str] = {}
    for name, column in zip(names, columns, strict=True):
        if first.setdefault(name, column) != column:
            raise DataError(
                f"{place}: {quoted(first[name])} and {quoted(column)} both hold class {quoted(name)}. Remove one."
            )
