"""What all layouts share: the check that every score passes, and the error when no score column is found."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.cells import are_indexes, as_numbers
from pytest_shipgate.read.columns import listed_columns
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.arrays import Bools, Floats, in_threads
from pytest_shipgate.text import counted, listed, quoted

_THREADS_PAY_FROM = 4_000_000  # scores, as in a whole matrix
_BLANK_REMEDY = "set `blank_scores: unscored` so that it never fires, or `blank_scores: skip` to leave it out."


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
        if settings.blanks_allowed or cells.dtype != pl.String:
            raise
        raise DataError(f"{unread} If a word stands for no score, {_BLANK_REMEDY}") from None
    if settings.lower_is_better:
        scores = -scores
        scores[blank] = -np.inf

    def error(index: int, problem: str) -> DataError:
        whose = describe(index) if describe else f"in {quoted(cells.name)}"
        return DataError(f"{place(index)}: the score {whose} is {problem}")

    blanks = len(blank)
    if blanks and not settings.blanks_allowed:
        remedy = f"Fill it in, or {_BLANK_REMEDY}"
        raise error(int(blank[0]), f"blank or NaN ({counted(blanks, 'such cell')}). {remedy}")

    ends = [partial(scores.min, initial=0), partial(scores.max, initial=-np.inf)]
    lowest, highest = in_threads(lambda end: end(), ends, len(scores) > _THREADS_PAY_FROM)  # NaN, if any score is
    if np.isnan(highest) and settings.blanks_allowed:
        is_nan = np.isnan(scores)
        blanks += int(is_nan.sum())
        scores = np.where(is_nan, scores.dtype.type(-np.inf), scores)
        lowest, highest = scores.min(), scores.max()
    if np.isnan(highest) or highest == np.inf:
        index = int((np.isnan(scores) | (scores == np.inf)).argmax())
        if np.isnan(scores[index]):
            raise error(index, f"NaN. Fix what produced it, or {_BLANK_REMEDY}")
        best, worst = ("-inf", "+inf") if settings.lower_is_better else ("+inf", "-inf")
        raise error(index, f"{best}. Fix what produced it, or write {worst} for a pair that was not scored.")
    return scores, settings.lower_is_better or _has_negative_score(scores, lowest), blanks


def blank_cells(cells: pl.Series, place: Callable[[int], str]) -> Bools:
    """Mark the scores that are blank, NaN or a word. A -inf is no blank: it says that the class must not fire."""
    scores, rows = as_numbers(cells, place, words_are_blank=True)
    blank: Bools = np.isnan(scores)
    blank[rows] = True
    return blank


def _has_negative_score(scores: Floats, lowest: float) -> bool:
    """Whether any score is negative, other than the -inf that means unscored."""
    if lowest == -np.inf:
        return bool(((scores < 0) & (scores > -np.inf)).any())
    return bool(lowest < 0)


def no_scores_error(table: Table, labels: Sequence[str]) -> DataError:
    """Return the error for a table in which no column is known to hold the scores."""
    message = (
        f"{table.name}: no column is called score, and none is named after the labels ({listed(labels, 5)}). The "
        f"columns are {listed_columns(table)}. Name the scores with `columns: {{score: NAME}}`, which may be a path or "
        'a pattern such as "p_{class}". If the model gives only its class, use `columns: {prediction: NAME}`.'
    )
    if are_indexes(labels, len(table.schema)):
        message += " If the labels are numbers for classes that have a column each, list those under `class_names`."
    return DataError(message)
