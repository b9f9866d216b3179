"""Signs that a long file has several rows for each sample, and no id that joins them."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Dataset, Doubt
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.columns import (
    ENOUGH_ROWS,
    has_fractions,
    plain_columns,
)
from pytest_shipgate.read.files import is_unnamed
from pytest_shipgate.read.join import id_as_yaml
from pytest_shipgate.read.repeats import label_sets
from pytest_shipgate.read.roles import SampleTable
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.stats.goals import FPR
from pytest_shipgate.text import quoted

_MOST_RANKS = 100
_MOST_COLUMNS = 30  # that are tried as an id
_MOST_PAIRED = 8  # columns that are tried in pairs
_MOST_READ = 6  # columns that are read whole
_UNREADABLE = -2  # in place of a count of repeats
_FIRST_ROWS = 1000  # these rule out most columns and shapes
_ADD_AN_ID = "Add a column `id` that names each row's sample."


def find_unjoined_rows(data: Dataset, sample_table: SampleTable, unused: list[str]) -> Doubt | None:
    """Doubt a long file that seems to have several rows per sample, and no id to join them.

    This is for a config that says nothing of ids. A column called `id` may only number the rows.
    """
    if not sample_table.is_long or sample_table.owner is not None or "correct" in data.roles:
        return None
    table, counts = sample_table.table, data.samples.population.counts
    rows = _LongRows(
        table, label_sets(data, table.height).astype(np.int64), table.coded(sample_table.roles["class"]).codes
    )
    columns = [*([sample_table.roles["group"]] if "group" in sample_table.roles else ()), *plain_columns(table, unused)]
    keys = rows.keys_among(columns[:_MOST_COLUMNS]) if counts is None else []
    if keys:
        sign = f"Rows with the same {' and '.join(map(quoted, keys[0]))} have one label and different classes"
        remedy = f"Join them with `columns: {{id: {id_as_yaml(list(keys[0]))}}}`."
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
        settled_by=["columns.id"],
        flatters=[FPR],
        refuses=True,
    )


class _LongRows:
    """The labels and predicted classes of a long file's rows, with tests for rows that belong together."""

    def __init__(self, table: Table, labels: Ints, classes: Ints) -> None:
        self._table, self._labels, self._classes = table, labels, classes

    def keys_among(self, columns: list[str]) -> list[tuple[str, ...]]:
        """Return the columns that name a sample, or else the pairs of columns that do.

        A pair must show in the first rows.
        """
        head = self._table.head(_FIRST_ROWS)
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
        """Whether an unnamed column joins the rows, as pandas' index does after `explode` or `melt`."""
        return self._repeats(self._table.head(_FIRST_ROWS), (column,)) >= 0 and self._is_key((column,))

    def _is_key(self, columns: tuple[str, ...]) -> bool:
        """Whether these columns join enough rows of the whole table."""
        return self._repeats(self._table, columns) >= ENOUGH_ROWS

    def _repeats(self, table: Table, columns: tuple[str, ...]) -> int:
        """Count the rows that repeat a key with another class.

        Return -1 unless nearly all repeats do, and all keep their label.
        """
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
        """Whether every class has the same rows of each label, as in a melted table, even after counting."""
        times = np.ones(len(self._classes), np.int64) if counts is None else counts[: len(self._classes)]
        totals = np.bincount(self._classes, times)
        if len(totals) < 2 or totals[0] < ENOUGH_ROWS or np.ptp(totals) or not np.ptp(self._labels):
            return False
        label_sums = np.zeros(len(totals), np.int64)
        np.add.at(label_sums, self._classes, times * self._labels)
        return not np.ptp(label_sums)

    def come_in_sets(self) -> bool:
        """Whether every sample seems to have equally many rows: together, as in top-k output, or one rank after
        another.
        """
        size = len(self._labels)
        for ranks in range(2, min(_MOST_RANKS, size // ENOUGH_ROWS) + 1):
            if size % ranks:
                continue
            for order in ("C", "F"):
                labels, classes = (codes.reshape(-1, ranks, order=order) for codes in (self._labels, self._classes))
                if _are_samples(labels[:_FIRST_ROWS], classes[:_FIRST_ROWS]) and _are_samples(labels, classes):
                    return True
        return False


def _are_samples(labels: Ints, classes: Ints) -> bool:
    """Whether each row of these matrices has one label, and no class twice."""
    return bool((labels == labels[:, :1]).all() and np.diff(np.sort(classes)).all())
