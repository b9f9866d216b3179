"""The check that every score passes on its way in."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Strays
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.layouts.settings import LayoutSettings
from pytest_shipgate.read.table.cells import as_numbers
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.stats.arrays import Floats, Pieces, in_threads
from pytest_shipgate.text import counted, quoted

_BLOCK = 1 << 17  # fits the cache, so that the second look at a block is free
_PIECE = 10_000  # rows; smaller pieces cost more to visit than to join


def read_scores(
    cells: pl.Series,
    place: Callable[[int], str],
    settings: LayoutSettings,
    describe: Callable[[int], str] | None = None,
) -> tuple[Floats, bool, int]:
    """The scores (higher is better), whether any is negative, and how many were blank. `describe` names one."""
    scores, blank = as_numbers(cells, place)
    if settings.lower_is_better:
        scores = -scores
        scores[blank] = -np.inf

    def error(index: int, problem: str, *fixes: Fix) -> DataError:
        whose = describe(index) if describe else f"in {quoted(cells.name)}"
        return DataError(f"{place(index)}: the score {whose} is {problem}", *fixes)

    unscored = Fix("blank_scores", ["unscored"])
    if len(blank) and not settings.blanks_allowed:
        raise error(
            int(blank[0]),
            f"blank or NaN ({counted(len(blank), 'such cell')}). Fill it in, or set `blank_scores: unscored` "
            "so that it never fires.",
            unscored,
        )
    (fine, signed), blanks = _look_at_all(scores), len(blank)
    if not fine and settings.blanks_allowed:
        nan = np.isnan(scores)
        scores, blanks = np.where(nan, scores.dtype.type(-np.inf), scores), blanks + int(nan.sum())
        fine, signed = _look_at_all(scores)
    if not fine:
        index = int((~(scores < np.inf)).argmax())
        if np.isnan(scores[index]):
            remedy = "Fix what produced it, or set `blank_scores: unscored` so that it never fires."
            raise error(index, f"NaN. {remedy}", unscored)
        best, worst = ("-inf", "+inf") if settings.lower_is_better else ("+inf", "-inf")
        raise error(index, f"{best}. Fix what produced it, or write {worst} for a pair that was not scored.")
    return scores, signed or settings.lower_is_better, blanks


def read_column(cells: pl.Series, place: Callable[[int], str], settings: LayoutSettings) -> tuple[Pieces, bool, int]:
    """As `read_scores`, but a clean column stays in the pieces that Polars read it in."""
    as_stored = cells.dtype in (pl.Float32, pl.Float64) and not cells.null_count() and not settings.lower_is_better
    if as_stored and len(cells) >= _PIECE * cells.n_chunks():
        pieces = [chunk.to_numpy() for chunk in cells.get_chunks()]
        fine, signed = zip(*map(_look, pieces), strict=True)
        if all(fine):
            return pieces, any(signed), 0
    return read_scores(cells, place, settings)


def strays_in(table: Table, columns: list[str], settings: LayoutSettings, remedy: str, *fixes: Fix) -> Strays | None:
    def read(column: str) -> Floats:
        try:
            values, _ = as_numbers(table.cells(column), table.place)
        except DataError:  # it only began with numbers
            return np.empty(0)
        return np.where(np.isfinite(values), -values if settings.lower_is_better else values, -np.inf)

    return Strays(columns, read, remedy, fixes) if columns else None


def _look_at_all(scores: Floats) -> tuple[bool, bool]:
    share = max(_BLOCK, len(scores) // 4 + 1) if len(scores) > 1 << 22 else len(scores) + 1
    looks = in_threads(_look, [scores[start : start + share] for start in range(0, len(scores), share)])
    return all(fine for fine, _ in looks), any(signed for _, signed in looks)


def _look(scores: Floats) -> tuple[bool, bool]:
    signed, bits = False, f"u{scores.itemsize}"
    infinity = scores.dtype.type(np.inf).view(bits)
    for start in range(0, len(scores), _BLOCK):
        block = scores[start : start + _BLOCK]
        # As unsigned integers, NaN and all that has a sign lie over infinity, so probabilities need only one look.
        if not signed and block.view(bits).max() < infinity:
            continue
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
