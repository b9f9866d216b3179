"""What a column looks like, by its name or first cells. Clues shape hints and notes, and never how a file is read."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Coded
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.formats.loaded import is_unnamed
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.text import listed

_WORDS = {
    "score": r"p|score[sd]?|prob\w*|conf\w*|logits?|sim\w*|dist|distance|margin|likelihood|llr|pred\w*",
    "prediction": r"pred\w*|y?hat|ypred|guess\w*|top|argmax|output|inferred|scored|verdict|detected",
    "truth": r"true|truth|gold|gt|actual|observed|obs|expected|reference|outcome|target",
    "correct": r"correct|right|tp|hit|matched|ok",
    "variant": r"config|model|repeat|rep|seed",
    "repeat": r"repeats?|repetition|rep|seed",
    "count": r"counts?|cnt|n|freq|frequency|size|len",
    "weight": r"\w*weights?|wt|wgt|w|ipw|iptw",
    "fold": r"k?fold|resample",
}
ENOUGH_ROWS = 20  # for a pattern in cells not to be chance


def named_like(kind: str, name: str) -> bool:
    return any(re.fullmatch(_WORDS[kind], word) for word in _words(name))


def named_as_truth(name: str) -> bool:
    """As `true_label` is, and `target_region` is not."""
    fitting = (re.fullmatch(f"{_WORDS['truth']}|labels?|class|y|ground", word) for word in _words(name))
    return named_like("truth", name) and all(fitting)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name[:200])]


def plain_columns(table: Table, columns: Iterable[str]) -> list[str]:
    return [column for column in columns if not table.schema[column].is_nested() and not is_unnamed(column)]


def has_fractions(table: Table, column: str) -> bool:
    return table.is_numeric(column) and bool(table.sample(column).str.contains("[.,]|[eE]-").any())


def numbers_the_rows(table: Table, column: str) -> bool:
    """Whole numbers that never repeat, or that mostly count up by one, as they do when each fold starts again."""
    if table.schema[column].is_nested() or named_like("score", column):
        return False
    numbers = table.sample(column).cast(pl.Int64, strict=False)
    if numbers.null_count() or len(numbers) < ENOUGH_ROWS:
        return False
    counts_up = 4 * (numbers.diff() == 1).sum() > 3 * len(numbers)
    return counts_up or numbers.n_unique() == len(numbers)


def holds_classes(table: Table, column: str, labels: Collection[str]) -> bool:
    """Whether nearly all its first cells are labels, in any letter case."""
    cells = table.sample(column).str.to_lowercase()
    return 10 * cells.is_in([label.lower() for label in labels]).sum() >= 9 * len(cells) and varies(table, column)


def varies(table: Table, column: str) -> bool:
    """A file that is sorted by class starts with one value."""
    return table.sample(column).n_unique() > 1 or table.cells(column).n_unique() > 1


def separator_in(labels: Collection[str], classes: Collection[str] = ()) -> str | None:
    """What joins the parts of a label such as `owl|frog`, where they are labels or classes themselves."""
    known = {*labels, *classes}
    for separator in "|;,":
        for label in labels:
            if separator in label and label not in classes and all(p.strip() in known for p in label.split(separator)):
                return separator
    return None


def are_folds(column: str, values: Collection[str]) -> bool:
    """As tidymodels and caret write them: Fold1, Resample02."""
    return len(values) > 1 and (named_like("fold", column) or all(named_like("fold", value) for value in values))


def cuts_in_two(classes: Coded, score: Floats) -> bool:
    """Whether there are two classes, and every score of one lies above every score of the other."""
    if len(classes.values) != 2:
        return False
    scored = score > -np.inf
    first, score = classes.codes[scored] == 0, score[scored]
    if len(score) < ENOUGH_ROWS or min(first.sum(), (~first).sum()) < ENOUGH_ROWS // 4:
        return False
    return any(gap(np.zeros(len(score), np.uint8), 1, score, high) is not None for high in (first, ~first))


def gap(group: Ints, groups: int, score: Floats, high: Bools) -> float | None:
    """By how much the `high` scores lie above the others of their group, if all do. A few may meet by rounding."""
    score = score.astype(np.float64, copy=False)
    lowest, highest = np.full(groups, np.inf), np.full(groups, -np.inf)
    np.minimum.at(lowest, group[high], score[high])
    np.maximum.at(highest, group[~high], score[~high])
    if (least := float((lowest - highest).min(initial=np.inf))) != 0:
        return least if least > 0 else None
    meeting = (lowest == highest)[group] & (score == lowest[group])
    return least if 25 * meeting.sum() <= len(score) else None


def unclear_column(place: str, problem: str, role: str, candidates: Iterable[str], other_way: str = "") -> DataError:
    """For a role that no column, or several, could play."""
    names = [name for name in candidates if not is_unnamed(name)]
    choice = f" The candidates are {listed(names, 30)}." if names else ""
    message = f"{place}: {problem}{choice} Name it with `columns: {{{role}: NAME}}`{other_way}."
    return DataError(message, Fix(f"columns.{role}", names))
