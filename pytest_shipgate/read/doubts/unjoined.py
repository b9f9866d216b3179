"""A file with several rows for each sample, and no id to join them. Each sample then counts several times."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Dataset, Doubt
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.formats.loaded import is_unnamed
from pytest_shipgate.read.samples.clues import ENOUGH_ROWS, has_fractions, plain_columns
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.stats.arrays import Ints, sum_by
from pytest_shipgate.stats.frozen.hashing import splitmix64
from pytest_shipgate.stats.goals import FPR
from pytest_shipgate.text import listed, quoted

_MOST_RANKS = 100
_MOST_COLUMNS, _MOST_PAIRED, _MOST_READ = 30, 8, 6
_UNREADABLE = -2
_FIRST = 1000  # rows, which rule out most columns and shapes
_ADD_AN_ID = "Add a column `id` that names each row's sample."


def unjoined_rows(data: Dataset, side: SampleTable, unused: list[str]) -> Doubt | None:
    """For a layer whose config says nothing of ids. A column called `id` may only number the rows."""
    if not side.is_long or side.owner is not None or "correct" in data.roles:
        return None
    table, counts = side.table, data.samples.population.counts
    rows = _Rows(table, _label_sets(data, table.height), table.coded(side.roles["class"]).codes)
    columns = [*([side.roles["group"]] if "group" in side.roles else ()), *plain_columns(table, unused)]
    keys = rows.keys_among(columns[:_MOST_COLUMNS]) if counts is None else []
    if keys:
        sign = f"Rows with the same {' and '.join(map(quoted, keys[0]))} have one label and different classes"
        typed = listed(keys[0]) if len(keys[0]) == 1 else f"[{listed(keys[0])}]"
        remedy = f"Join them with `columns: {{id: {typed}}}`."
    elif rows.repeat_for_each_class(counts):
        sign = "Every class has the same rows of each label"
        remedy = _ADD_AN_ID if counts is None else "For counts, say in a `correct` column whether the class is right."
    elif counts is None and (rows.come_in_sets() or any(map(rows.share_an_index, filter(is_unnamed, table.schema)))):
        sign, remedy = "The rows come in sets with one label and different classes", _ADD_AN_ID
    else:
        return None
    return Doubt(
        f"{sign}, so several rows seem to be one sample. Counted apart, they make recall and the false-positive rate "
        f"too low. {remedy} If each row is a sample, say so with `columns: {{id: none}}`.",
        [Fix("columns.id", [key if len(key) > 1 else key[0] for key in keys])] if keys else (),
        settled_by=["columns.id"],
        flatters=FPR,
    )


def _label_sets(data: Dataset, size: int) -> Ints:
    """For each sample, a number that stands for its labels, however many they are."""
    owner, codes = data.truth.classes_of(np.arange(size))
    marks = splitmix64(np.arange(len(data.truth.names), dtype=np.uint64)) >> np.uint64(32)
    return np.bincount(owner, marks[codes], size).astype(np.int64)


class _Rows:
    def __init__(self, table: Table, labels: Ints, classes: Ints) -> None:
        self._table, self._labels, self._classes = table, labels, classes

    def keys_among(self, columns: list[str]) -> list[tuple[str, ...]]:
        """The columns that name a sample, or else the pairs of them. A pair must show in the first rows."""
        head = self._table.head(_FIRST)
        early = {(column,): self._repeats(head, (column,)) for column in columns}
        readable = [column for column in columns if early[column,] != _UNREADABLE]
        singles = [(column,) for column in readable if early[column,] >= 0 and not has_fractions(self._table, column)]
        # In a melted or shuffled file, a key repeats only later. Each such column has to be read whole.
        singles = sorted(singles, key=lambda key: not early[key])[:_MOST_READ]
        pairs = combinations(readable[:_MOST_PAIRED], 2)
        return list(filter(self._is_key, singles)) or [
            key for key in pairs if self._repeats(head, key) >= ENOUGH_ROWS and self._is_key(key)
        ]

    def share_an_index(self, column: str) -> bool:
        """pandas repeats a row's index when it explodes or melts the row."""
        return self._repeats(self._table.head(_FIRST), (column,)) >= 0 and self._is_key((column,))

    def _is_key(self, columns: tuple[str, ...]) -> bool:
        return self._repeats(self._table, columns) >= ENOUGH_ROWS

    def _repeats(self, table: Table, columns: tuple[str, ...]) -> int:
        """The rows that repeat a key with another class. -1 unless nearly all repeats do, and all keep their label."""
        try:
            size, key = table.height, pl.DataFrame(table.fetch(columns)).hash_rows()
        except DataError:  # nobody asked for this column, so it may be anything
            return _UNREADABLE
        if (keys := key.n_unique()) == size:
            return 0
        rows = pl.DataFrame({"key": key, "label": self._labels[:size], "class": self._classes[:size]})
        fresh = rows.n_unique(["key", "class"]) - keys
        return fresh if 10 * fresh >= 9 * (size - keys) and rows.n_unique(["key", "label"]) == keys else -1

    def repeat_for_each_class(self, counts: Ints | None) -> bool:
        """As in a melted table, in any order, and also after counting."""
        times = np.ones((len(self._classes), 1), np.int64) if counts is None else counts[: len(self._classes), None]
        width = int(self._classes.max()) + 1
        totals = np.bincount(self._classes, times[:, 0])
        if width < 2 or totals[0] < ENOUGH_ROWS or np.ptp(totals):
            return False
        return bool(np.ptp(self._labels) and not np.ptp(sum_by(self._classes, width, times * self._labels[:, None])))

    def come_in_sets(self) -> bool:
        """Every sample has as many rows: together, as top-k output has them, or a rank at a time."""
        size = len(self._labels)
        for ranks in range(2, min(_MOST_RANKS, size // ENOUGH_ROWS) + 1):
            for order in ("C", "F") if size % ranks == 0 else ():
                labels, classes = (codes.reshape(-1, ranks, order=order) for codes in (self._labels, self._classes))
                if _are_samples(labels[:_FIRST], classes[:_FIRST]) and _are_samples(labels, classes):
                    return True
        return False


def _are_samples(labels: Ints, classes: Ints) -> bool:
    return bool((labels == labels[:, :1]).all() and np.diff(np.sort(classes)).all())
