"""A file with several rows for each sample, and no id to join them. Each sample then counts several times."""

from __future__ import annotations

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Dataset, Doubt
from pytest_shipgate.errors import Fix
from pytest_shipgate.read.samples.clues import ENOUGH_ROWS, has_fractions, plain_columns
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.stats.goals import FPR
from pytest_shipgate.text import listed, quoted

_MOST_RANKS = 100
_MOST_COLUMNS = 30
_FIRST = 1000  # rows, which rule out most columns and shapes


def unjoined_rows(data: Dataset, side: SampleTable, unused: list[str]) -> Doubt | None:
    """For a layer whose config says nothing of ids."""
    table, label = side.table, side.roles.get("label", "")
    if not side.is_long or side.id_columns or "count" in data.roles or label not in plain_columns(table, table.schema):
        return None
    labels, classes = table.coded(label).codes, table.coded(side.roles["class"]).codes
    columns = [*([side.roles["group"]] if "group" in side.roles else ()), *plain_columns(table, unused)]
    keys = [
        column
        for column in columns[:_MOST_COLUMNS]
        if not has_fractions(table, column)
        and _repeats(table.head(_FIRST).cells(column), labels, classes) is not None
        and (_repeats(table.cells(column), labels, classes) or 0) >= ENOUGH_ROWS
    ]
    if keys:
        sign = f"Rows with the same {quoted(keys[0])} have one label and different classes"
        remedy = f"Join them with `columns: {{id: NAME}}`, where NAME is {listed(keys)}."
    elif ranks := _rows_a_sample(labels, classes, len(data.scores.names)):
        sign = f"The rows come in sets of {ranks:,} with one label and different classes"
        remedy = "Add a column `id` that names each row's sample."
    else:
        return None
    return Doubt(
        f"{sign}, so they seem to be one sample. Counted apart, they make recall and the false-positive rate too low. "
        f"{remedy} If each row is a sample, say so with `columns: {{id: none}}`.",
        [Fix("columns.id", keys)] if keys else (),
        settled_by=["columns.id"],
        flatters=FPR,
    )


def _repeats(key: pl.Series, labels: Ints, classes: Ints) -> int | None:
    """The rows that repeat a key with another class. None unless nearly all repeats do, and all keep their label."""
    rows = pl.DataFrame({"key": key, "label": labels[: len(key)], "class": classes[: len(key)]})
    keys = key.n_unique()
    if keys == len(key):
        return 0
    fresh = rows.n_unique(["key", "class"]) - keys
    return fresh if 10 * fresh >= 9 * (len(key) - keys) and rows.n_unique(["key", "label"]) == keys else None


def _rows_a_sample(labels: Ints, classes: Ints, width: int) -> int | None:
    """Where every sample has as many rows: together, as top-k output has them, or a rank or a class at a time."""
    for ranks in sorted({*range(2, min(width, _MOST_RANKS) + 1), width} - {1}, reverse=True):
        if len(labels) % ranks or len(labels) < ENOUGH_ROWS * ranks:
            continue
        for order in ("C", "F"):
            true, guessed = (codes.reshape(-1, ranks, order=order) for codes in (labels, classes))
            if _are_samples(true[:_FIRST], guessed[:_FIRST]) and _are_samples(true, guessed):
                return ranks
    return None


def _are_samples(labels: Ints, classes: Ints) -> bool:
    return bool((labels == labels[:, :1]).all() and np.diff(np.sort(classes)).all())
