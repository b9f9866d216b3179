"""What to suggest when no column is known to hold the truth."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

import polars as pl

from pytest_shipgate.config.source import PLACEHOLDER
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.formats.loaded import is_unnamed
from pytest_shipgate.read.samples.clues import (
    are_folds,
    has_fractions,
    named_as_truth,
    named_like,
    plain_columns,
    unclear_column,
    varies,
)
from pytest_shipgate.read.samples.flags import are_flags
from pytest_shipgate.read.samples.sample_table import Roles
from pytest_shipgate.read.table.cells import as_text
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.text import quoted

LABEL_NAMES = ("label", "y_true", "truth", "target")


def no_label(tables: list[Table], roles: Roles) -> DataError:
    """`tables` are the score table, then any truth table."""
    table, alone = tables[-1], len(tables) == 1
    if table.headerless:
        return DataError(
            f"{table.name}: it has no header, so it is read as a matrix of scores, and the true classes are missing. "
            "Name their file with `truth`. If one of its columns holds them, name the columns with `header`.",
            Fix("header" if _has_whole_column(table) else "truth"),
        )
    candidates = label_candidates(table, roles.values())
    # What both files have is more likely what joins them.
    candidates = [column for column in candidates if column not in tables[0].schema] or candidates
    other_way = ", or name a separate `truth` file" if alone else ""
    problem = f"no column is called {', '.join(LABEL_NAMES)}, so the true class is unknown."
    if alone and (fix := _judged_detections(table, roles, candidates)):
        keys = f"correct: {quoted(fix.candidates[0])}, class: {quoted(fix.along['columns.class'])}"
        return DataError(f"{table.name}: {problem} If rows are judged predictions, use `columns: {{{keys}}}`.", fix)
    error = unclear_column(table.name, problem, "label", _patterns(table, candidates) or candidates, other_way)
    return DataError(str(error), Fix("truth")) if alone and not candidates else error


def _judged_detections(table: Table, roles: Roles, candidates: list[str]) -> Fix | None:
    """A column of predicted classes beside one of yes and no, and none that could be the true class."""
    plain = plain_columns(table, table.schema)
    flags = [column for column in plain_columns(table, candidates) if are_flags(table.sample(column).unique())]
    named = (c for c in plain if c.lower() == "class" or (named_like("prediction", c) and not has_fractions(table, c)))
    if (predicted := roles.get("class") or next(named, None)) not in plain:
        return None
    certain = "class" in roles and flags == candidates and not are_flags(table.sample(roles["class"]).unique())
    judged = flags if certain else [column for column in flags if named_like("correct", column)]
    return Fix("columns.correct", judged, {"columns.class": predicted}) if judged else None


def _patterns(table: Table, candidates: list[str]) -> list[str]:
    """Such as `{class}_label`, for several columns of yes and no that share that word."""
    word = "(?:label|true|truth|target|gt|y)"
    shapes = [re.fullmatch(f"({word}_).+|.+(_{word})", c, re.IGNORECASE) for c in plain_columns(table, candidates)]
    patterns = Counter(
        f"{shape[1] or ''}{PLACEHOLDER}{shape[2] or ''}"
        for shape in shapes
        if shape and are_flags(table.sample(shape[0]).unique())
    )
    return [pattern for pattern, columns in patterns.items() if columns > 1]


def _has_whole_column(table: Table) -> bool:
    """Whether a column of a bare matrix holds only whole numbers, as labels would."""
    cells = table.cells(next(iter(table.schema))).head(100)
    if not isinstance(cells.dtype, pl.Array):
        return False
    columns = cells.arr.to_struct().struct.unnest().get_columns()
    return any(not as_text(column).str.contains("[.,]").any() for column in columns[:10])


def label_candidates(table: Table, taken: Collection[str]) -> list[str]:
    """Never a column that is named like the model's own output."""
    free = [c for c in table.schema if c not in taken and not is_unnamed(c) and not named_like("prediction", c)]
    free = [column for column in free if column.lower() != "score"]
    fitting = [column for column in free if _could_be_label(table, column)]
    return [column for column in fitting if named_as_truth(column)] or fitting


def _could_be_label(table: Table, column: str) -> bool:
    dtype = table.schema[column]
    if dtype.is_nested():
        return isinstance(dtype, pl.List | pl.Array) and not (dtype.inner.is_nested() or named_like("score", column))
    values = table.sample(column)
    few = values.n_unique() <= max(2, len(values) // 2)
    return (
        few
        and not has_fractions(table, column)
        and not are_folds(column, values.unique().to_list())
        and varies(table, column)
    )
