"""What all layouts share: the check that every score passes, and the advice when no score column is found."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.config.settings import RANK
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.cells import are_flags, are_indexes, as_numbers
from pytest_shipgate.read.columns import (
    has_fractions,
    holds_classes,
    looks_like_row_numbers,
    named_like,
    plain_columns,
    ranked_columns,
    unclear_column_error,
)
from pytest_shipgate.read.roles import SampleTable
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.arrays import Bools, Floats
from pytest_shipgate.text import counted, listed, quoted

_BLANK_REMEDY = "set `blank_scores: unscored` so that it never fires, or `blank_scores: skip` to leave it out."
_BLANK_FIX = Fix("blank_scores", ["unscored", "skip"])


class LayoutSettings(NamedTuple):
    """The keys of a layer that say which cells hold which class's scores, and how to read them."""

    class_names: Sequence[str] | None
    expected: Collection[str]  # the classes that the config names
    positives: Sequence[str]
    score_is_named: bool
    label_separator: str | None
    blanks_allowed: bool
    lower_is_better: bool
    spare: Sequence[str] = ()  # the columns of numbers in a frame of scores that `classes` does not name


def read_scores(
    cells: pl.Series,
    place: Callable[[int], str],
    settings: LayoutSettings,
    describe: Callable[[int], str] | None = None,
) -> tuple[Floats, bool, int]:
    """Convert cells to scores in which higher is better and -inf is unscored. Refuse NaN, +inf and blanks.

    Return the scores, whether any is negative, and how many were blank or NaN, which `blank_scores` may allow.
    `place` and `describe` name a score for a message.

    >>> settings = LayoutSettings(None, (), (), False, None, blanks_allowed=True, lower_is_better=False)
    >>> scores, signed, blanks = read_scores(pl.Series(["0.9", ""]), str, settings)
    >>> scores.tolist(), signed, blanks
    ([0.9, -inf], False, 1)
    """
    try:
        scores, blank = as_numbers(cells, place, settings.blanks_allowed)
    except DataError as unread:
        if settings.blanks_allowed or cells.dtype != pl.String or not _only_words_are_odd(cells):
            raise
        raise DataError(f"{unread} If the model gave no score there, {_BLANK_REMEDY}", _BLANK_FIX) from None
    if settings.lower_is_better:
        scores = -scores
        scores[blank] = -np.inf

    def error(index: int, problem: str, *fixes: Fix) -> DataError:
        whose = describe(index) if describe else f"in {quoted(cells.name)}"
        return DataError(f"{place(index)}: the score {whose} is {problem}", *fixes)

    blanks = len(blank)
    if blanks and not settings.blanks_allowed:
        remedy = f"Fill it in, or {_BLANK_REMEDY}"
        raise error(int(blank[0]), f"blank or NaN ({counted(blanks, 'such cell')}). {remedy}", _BLANK_FIX)

    highest = scores.max(initial=-np.inf)  # NaN, if any score is
    if np.isnan(highest) and settings.blanks_allowed:
        is_nan = np.isnan(scores)
        blanks += int(is_nan.sum())
        scores = np.where(is_nan, scores.dtype.type(-np.inf), scores)
        highest = scores.max()
    if np.isnan(highest) or highest == np.inf:
        index = int((np.isnan(scores) | (scores == np.inf)).argmax())
        if np.isnan(scores[index]):
            raise error(index, f"NaN. Fix what produced it, or {_BLANK_REMEDY}", _BLANK_FIX)
        best, worst = ("-inf", "+inf") if settings.lower_is_better else ("+inf", "-inf")
        raise error(index, f"{best}. Fix what produced it, or write {worst} for a pair that was not scored.")
    return scores, settings.lower_is_better or _has_negative_score(scores), blanks


def _only_words_are_odd(cells: pl.Series) -> bool:
    """Whether a column of text has numbers, and would be read if its words were blanks."""
    try:
        return len(as_numbers(cells, str, words_are_blank=True)[1]) < len(cells)
    except DataError:
        return False


def blank_cells(cells: pl.Series, place: Callable[[int], str]) -> Bools:
    """Mark the scores that are blank, NaN or a word. A -inf is no blank: it says that the class must not fire."""
    scores, rows = as_numbers(cells, place, words_are_blank=True)
    blank: Bools = np.isnan(scores)
    blank[rows] = True
    return blank


def _has_negative_score(scores: Floats) -> bool:
    """Whether any score is negative, other than the -inf that means unscored."""
    lowest = scores.min(initial=0)
    if lowest == -np.inf:
        return bool(((scores < 0) & (scores > -np.inf)).any())
    return bool(lowest < 0)


def no_scores_error(sample_table: SampleTable, free: list[str], labels: Sequence[str]) -> DataError:
    """Return the error for a table in which no column is known to hold the scores."""
    table = sample_table.table
    if "class" not in sample_table.roles and (fix := suggest_ranked_columns(table, free, labels)):
        return DataError(f"{table.name}: no column is called score. {describe_ranked_columns(fix)}", fix)
    nested = [column for column in free if table.schema[column].is_nested()]
    numeric = [column for column in free if table.is_numeric(column) and not looks_like_row_numbers(table, column)]
    predicted = predicted_columns(table, free, labels)
    graded = [c for c in numeric if has_fractions(table, c) or (c not in predicted and _is_graded(table, c))]
    if any(named_like("score", column) and has_fractions(table, column) for column in graded):
        graded = [column for column in graded if named_like("score", column) or has_fractions(table, column)]
    if "class" in sample_table.roles:
        return unclear_column_error(table.name, "no column is called score.", "score", nested + (graded or numeric))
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
    error = unclear_column_error(table.name, problem, "score", nested + graded, other_way)
    if named_columns and len(labels) > 2:
        return DataError(str(error), Fix("class_names"))
    doubtful = (
        not nested and len(graded) == 1 and not (named_like("score", graded[0]) or has_fractions(table, graded[0]))
    )
    return DataError(str(error), Fix("columns.score")) if doubtful else error


def predicted_columns(table: Table, free: list[str], labels: Sequence[str]) -> list[str]:
    """Return the columns that are named like a prediction and hold classes."""
    named = (column for column in plain_columns(table, free) if named_like("prediction", column))
    return [column for column in named if holds_classes(table, column, labels)]


def _is_graded(table: Table, column: str) -> bool:
    """Whether a column holds more than yes and no."""
    return not are_flags(table.sample(column).unique())


def suggest_ranked_columns(table: Table, free: list[str], labels: Sequence[str]) -> Fix | None:
    """Suggest patterns for columns such as top_1, conf_1, top_2 and conf_2."""
    plain = plain_columns(table, free)
    firsts = {re.sub("(?<![0-9])0*1(?![0-9])", RANK, column, count=1): column for column in plain if "1" in column}
    firsts = {pattern: column for pattern, column in firsts.items() if RANK in pattern}
    numbers = {pattern: ranked_columns(pattern, plain).keys() for pattern in list(firsts)[:20]}
    several = [pattern for pattern in numbers if len(numbers[pattern]) > 1]
    for classes in (pattern for pattern in several if holds_classes(table, firsts[pattern], labels)):
        scores = [p for p in several if numbers[p] == numbers[classes] and has_fractions(table, firsts[p])]
        if scores:
            return Fix("columns.score", scores, {"columns.class": classes})
    return None


def describe_ranked_columns(fix: Fix) -> str:
    """Put the suggestion of `suggest_ranked_columns` into words."""
    keys = f"class: {quoted(fix.along['columns.class'])}, score: {quoted(fix.candidates[0])}"
    return f"The numbered columns look like the top classes and their scores: read them with `columns: {{{keys}}}`."


def score_paths(table: Table, column: str) -> list[str]:
    """Return the paths to numbers inside a nested column; only those named like a score, if any is."""
    paths = [path for path in table.paths() if path.startswith((f"{column}.", f"{column}["))]
    return [path for path in paths if named_like("score", path.rpartition(".")[2])] or paths
