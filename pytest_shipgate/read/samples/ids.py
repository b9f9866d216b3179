"""Ids as text, so that files of any format can be joined by them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Ids
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.stats.arrays import Bools, Ints


class TextIds:
    def __init__(self, series: pl.Series) -> None:
        self.series = series

    def texts(self, samples: Ints) -> list[str]:
        return self.series.gather(samples).to_list()

    def positions_in(self, other: Ids) -> Ints:
        assert isinstance(other, TextIds)
        return positions(self.series, other.series)


def positions(ids: pl.Series, among: pl.Series) -> Ints:
    """Where each id is among others that do not repeat, or -1."""
    if len(ids) == len(among) and (ids == among).all():
        return np.arange(len(ids), dtype=np.int64)
    return ids.replace_strict(among, pl.int_range(len(among), eager=True), default=-1, return_dtype=pl.Int64).to_numpy()


def joined(table: Table, columns: Sequence[str]) -> pl.Series:
    """Several columns as one text, such as `7|doc12`. Folds are hashed from it, so its spelling must never change."""
    if len(columns) == 1:
        return table.texts(columns[0])
    escaped = [table.texts(column).str.replace_many(["\\", "|"], ["\\\\", "\\|"]) for column in columns]
    return pl.select(pl.concat_str(escaped, separator="|")).to_series()


def never_repeat(ids: pl.Series) -> bool:
    """Sorting hashes is the quickest proof. Once in a great while it fails for ids that do differ."""
    return bool(np.diff(np.sort(ids.hash().to_numpy())).all())


def changes(cells: pl.Series) -> Bools:
    """For each cell but the first, whether it differs from the one before."""
    if cells.dtype.is_integer() and not cells.null_count() and len(cells) > 10_000 * cells.n_chunks():
        # Polars would first join the pieces that it read, which costs more than comparing them.
        pieces = [piece.to_numpy() for piece in cells.get_chunks() if len(piece)]
        lasts = [pieces[0][0], *(piece[-1] for piece in pieces)]
        parts = (
            part
            for piece, last in zip(pieces, lasts, strict=False)
            for part in (piece[:1] != last, piece[1:] != piece[:-1])
        )
        return np.concatenate(list(parts))[1:]
    return cells[1:].ne_missing(cells[:-1]).to_numpy()


def runs(columns: Sequence[pl.Series]) -> tuple[Ints, Ints]:
    """Each row's number among the runs of equal rows, and each run's first row."""
    first = np.flatnonzero(np.append(True, np.logical_or.reduce([changes(cells) for cells in columns])))
    return np.repeat(np.arange(len(first), dtype=np.int64), np.diff(first, append=len(columns[0]))), first


def numbered(keys: pl.Series) -> tuple[Ints, Ints]:
    """Each row's number among the distinct keys, in order of appearance, and each key's first row."""
    earliest = _first_alike(keys)
    fresh = earliest == np.arange(len(keys))
    return (fresh.cumsum(dtype=np.int64) - 1)[earliest], np.flatnonzero(fresh)


def _first_alike(keys: pl.Series) -> Ints:
    """For each row, the first row with the same key. Small whole numbers, as groups often are, need no hashing."""
    whole = keys.dtype in (pl.Int32, pl.Int64) and not keys.null_count()
    numbers: Ints | None = keys.to_numpy() if whole else None
    if numbers is None or numbers.min() < 0 or numbers.max() > 4 * len(keys):
        rows = keys.alias("key").to_frame().with_row_index("row")
        return rows.select(pl.col("row").min().over("key")).to_series().to_numpy().astype(np.int64)
    first = np.full(int(numbers.max()) + 1, len(keys), np.int64)
    np.minimum.at(first, numbers, np.arange(len(keys), dtype=np.int64))
    return first.take(numbers)
