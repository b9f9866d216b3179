"""What to suggest when it is not clear which columns hold the scores."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pytest_shipgate.config.source import RANK
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.samples.clues import (
    has_fractions,
    holds_classes,
    named_like,
    numbers_the_rows,
    plain_columns,
    unclear_column,
)
from pytest_shipgate.read.samples.flags import are_flags
from pytest_shipgate.read.samples.naming import are_indexes
from pytest_shipgate.read.samples.patterns import ranks
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.text import listed, quoted


def no_scores(side: SampleTable, free: list[str], labels: Sequence[str]) -> DataError:
    table = side.table
    if "class" not in side.roles and (fix := numbered_pairs(table, free, labels)):
        return DataError(f"{table.name}: no column is called score. {about_pairs(fix)}", fix)
    nested = [column for column in free if table.schema[column].is_nested()]
    numeric = [column for column in free if table.is_numeric(column) and not numbers_the_rows(table, column)]
    predicted = predicted_columns(table, free, labels)
    graded = [c for c in numeric if has_fractions(table, c) or (c not in predicted and _is_graded(table, c))]
    if any(named_like("score", column) and has_fractions(table, column) for column in graded):
        graded = [column for column in graded if named_like("score", column) or has_fractions(table, column)]
    if "class" in side.roles:
        return unclear_column(table.name, "no column is called score.", "score", nested + (graded or numeric))
    problem = f"no column is called score, and none is named after the labels ({listed(labels, 5)})."
    other_way = ', or a pattern such as "p_{class}"'
    if not nested and not graded:
        remedy = "Name it with `columns: {score: NAME}`, or predicted classes with `columns: {prediction: NAME}`."
        hard = predicted or [column for column in plain_columns(table, free) if holds_classes(table, column, labels)]
        return DataError(
            f"{table.name}: {problem} {remedy}", Fix("columns.prediction", hard) if hard else Fix("columns.score")
        )
    named_columns = len(graded) >= len(labels) > 1 and are_indexes(labels, len(graded))
    if named_columns:
        other_way += ". If the labels are numbers for classes that have a column each, list those under `class_names`"
    error = unclear_column(table.name, problem, "score", nested + graded, other_way)
    if named_columns and len(labels) > 2:
        return DataError(str(error), Fix("class_names"))
    doubtful = (
        not nested and len(graded) == 1 and not (named_like("score", graded[0]) or has_fractions(table, graded[0]))
    )
    return DataError(str(error), Fix("columns.score")) if doubtful else error


def predicted_columns(table: Table, free: list[str], labels: Sequence[str]) -> list[str]:
    named = (column for column in plain_columns(table, free) if named_like("prediction", column))
    return [column for column in named if holds_classes(table, column, labels)]


def _is_graded(table: Table, column: str) -> bool:
    return not are_flags(table.sample(column).unique())


def numbered_pairs(table: Table, free: list[str], labels: Sequence[str]) -> Fix | None:
    """Patterns for columns such as top_1, conf_1, top_2 and conf_2."""
    plain = plain_columns(table, free)
    firsts = {re.sub("(?<![0-9])0*1(?![0-9])", RANK, column, count=1): column for column in plain if "1" in column}
    firsts = {pattern: column for pattern, column in firsts.items() if RANK in pattern}
    numbers = {pattern: ranks(pattern, plain).keys() for pattern in list(firsts)[:20]}
    several = [pattern for pattern in numbers if len(numbers[pattern]) > 1]
    for classes in (pattern for pattern in several if holds_classes(table, firsts[pattern], labels)):
        scores = [p for p in several if numbers[p] == numbers[classes] and has_fractions(table, firsts[p])]
        if scores:
            return Fix("columns.score", scores, {"columns.class": classes})
    return None


def about_pairs(fix: Fix) -> str:
    keys = f"class: {quoted(fix.along['columns.class'])}, score: {quoted(fix.candidates[0])}"
    return f"The numbered columns look like the top classes and their scores: read them with `columns: {{{keys}}}`."


def score_paths(table: Table, column: str) -> list[str]:
    """The paths to numbers inside a nested column; only those named like a score, if any is."""
    paths = [path for path in table.paths() if path.startswith((f"{column}.", f"{column}["))]
    return [path for path in paths if named_like("score", path.rpartition(".")[2])] or paths
