"""Ids as text, so that files of any format can be joined by them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Ids
from pytest_shipgate.read.table.table import Table, first_alike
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


def numbered(keys: pl.Series) -> tuple[Ints, Ints]:
    """Each row's number among the distinct keys, in order of appearance, and each key's first row."""
    starts: Bools = keys.ne_missing(keys.shift()).scatter(0, True).to_numpy()
    runs = np.flatnonzero(starts)
    # Rows of one key mostly lie together, and then only the first of each run needs hashing.
    heads = keys.gather(runs) if len(runs) < len(keys) else keys
    run = np.repeat(np.arange(len(runs), dtype=np.int64), np.diff(runs, append=len(keys)))
    if never_repeat(heads):
        return run, runs
    earliest = first_alike(heads)
    fresh = earliest == np.arange(len(heads))
    return (fresh.cumsum(dtype=np.int64) - 1)[earliest][run], runs[fresh]
