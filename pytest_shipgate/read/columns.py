"""What columns look like: patterns such as `p_{class}` in their names, and clues to what they hold.

Patterns decide which columns are read. Clues only shape errors and doubts.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

import numpy as np
import polars as pl

from pytest_shipgate.config.source import PLACEHOLDER, RANK
from pytest_shipgate.dataset import Coded
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.files import is_unnamed
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.text import listed

_LONGEST_NAME = 1000  # of a column that is searched for labels, which takes time by its length
_TYPICAL_WORDS = {
    "score": r"p|score[sd]?|prob\w*|conf\w*|logits?|sim\w*|dist|distance|margin|likelihood|llr|pred\w*",
    "prediction": r"pred\w*|y?hat|ypred|guess\w*|top|argmax|output|inferred|scored|verdict|detected",
    "truth": r"true|truth|gold|gt|actual|observed|obs|expected|reference|outcome|target",
    "verdict": r"(in)?correct|wrong|tp|fp|verified|confirmed|validated",
    "repeat": r"repeats?|repetition|rep|seed",
    "run": r"config|models?|repeats?|repetition|rep|seed|run|trial|epoch|checkpoint|ckpt|iteration|version|"
    r"algorithm|classifier|learner|estimator",
    "own prediction": r"preds?|predict|predicted|predictions?|y?hat|ypred|guess|argmax|inferred",
    "sample": r"ids?|uu?id|idx|index|rows?|rowid|sample|instance|example|record|file|filename|path|text|sentence",
    "category": r"class|label|category|intent|type|topic|species|synset|folder",
    "count": r"counts?|cnt|n|freq|frequency|size|len",
    "weight": r"\w*weights?|wt|wgt|w|ipw|iptw",
    "fold": r"k?fold|resample",
    "private": r"[ug]?u?ids?|\w*names?|user\w*|patient\w*|subject|author|customer|client|person|speaker|account|"
    r"e?mail|phone|address|ssn|mrn|key|file\w*|path|url|text|comments?|notes?|message|query|prompt",
}
ENOUGH_ROWS = 20  # for a pattern in cells not to be chance


def match_pattern(pattern: str, columns: Iterable[str]) -> dict[str, str]:
    """Return the class that each fitting column names. Letter case is overlooked only if nothing else fits.

    >>> match_pattern("p_{class}", ["id", "p_cat", "p_dog"])
    {'p_cat': 'cat', 'p_dog': 'dog'}
    """
    prefix, suffix = map(re.escape, pattern.split(PLACEHOLDER))
    columns = list(columns)
    for flags in (re.DOTALL, re.DOTALL | re.IGNORECASE):
        fits = re.compile(f"{prefix}(.+){suffix}", flags).fullmatch
        if found := {column: match[1].strip() for column in columns if (match := fits(column))}:
            return found
    return {}


def ranked_columns(pattern: str, columns: Iterable[str]) -> dict[int, str]:
    """Return the columns that a pattern such as `top_{k}` fits, by their number."""
    fitting = match_pattern(pattern.replace(RANK, PLACEHOLDER), columns)
    return {int(rank): column for column, rank in fitting.items() if re.fullmatch("[0-9]{1,9}", rank)}


def fitting_patterns(columns: Iterable[str], labels: Collection[str], spell: Callable[[str], str] = str) -> list[str]:
    """Return the pattern that finds columns for most labels, followed by any serious rival.

    `spell` is applied to a part of a column's name before it is compared with the labels.

    >>> fitting_patterns(["p_cat", "p_dog", "age"], {"cat", "dog"})
    ['p_{class}']
    """
    lengths = {len(label) for label in labels}
    fitted: dict[str, set[str]] = defaultdict(set)
    for column in columns:
        if len(column) > _LONGEST_NAME:
            continue
        for length in lengths:
            for start in range(len(column) - length + 1):
                end = start + length
                if spell(column[start:end]) in labels and _is_word_edge(column, start) and _is_word_edge(column, end):
                    fitted[column[:start] + PLACEHOLDER + column[end:]].add(column)
    ranked = sorted(fitted, key=lambda pattern: (-len(fitted[pattern]), len(pattern), pattern))
    if not ranked:
        return []
    # `p_{class}_hat` within the columns of a better pattern is no rival. One-hot truth beside the scores is.
    best = fitted[ranked[0]]
    rivals = [other for other in ranked[1:] if 2 * len(fitted[other]) > len(best) and not fitted[other] & best]
    return [ranked[0], *rivals]


def splits_a_word(pattern: str, column: str) -> bool:
    """Whether a pattern fits a column only by cutting a word in two, as `p{class}` does with `pred`."""
    prefix, suffix = pattern.split(PLACEHOLDER)
    return not (_is_word_edge(column, len(prefix)) and _is_word_edge(column, len(column) - len(suffix)))


def _is_word_edge(column: str, at: int) -> bool:
    """Whether a class name may start or end at this position, which is not inside a number or a word."""
    before, after = column[at - 1 : at] if at else "", column[at : at + 1]
    inside_word = before.isalpha() and after.isalpha() and not (before.islower() and after.isupper())
    return not inside_word and not (before.isdigit() and after.isdigit())


def named_like(kind: str, name: str) -> bool:
    """Whether a name has a word that is typical of a kind of column, such as `prob` for a score."""
    return any(re.fullmatch(_TYPICAL_WORDS[kind], word) for word in _split_words(name))


def named_as_truth(name: str) -> bool:
    """Whether a name can only mean the true class, like `true_label` and unlike `target_region`."""
    fitting = (re.fullmatch(f"{_TYPICAL_WORDS['truth']}|labels?|class|y|ground", word) for word in _split_words(name))
    return named_like("truth", name) and all(fitting)


def _split_words(name: str) -> list[str]:
    """Split a name in snake case or camel case into lower-case words."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name[:200])]


def is_plain(table: Table, column: str) -> bool:
    """Whether a table has this column, with a heading and with cells that are not nested."""
    return column in table.schema and not table.schema[column].is_nested() and not is_unnamed(column)


def plain_columns(table: Table, columns: Iterable[str]) -> list[str]:
    """Keep the columns that have a heading and are not nested."""
    return [column for column in columns if is_plain(table, column)]


def listed_columns(table: Table) -> str:
    """List a table's columns for a message, without a word on which of them to take."""
    return listed((column for column in table.schema if not is_unnamed(column)), 30)


def has_fractions(table: Table, column: str) -> bool:
    """Whether a column's first cells are numbers, and not all whole."""
    return table.is_numeric(column) and bool(table.sample(column).str.contains("[.,]|[eE]-").any())


def looks_like_row_numbers(table: Table, column: str) -> bool:
    """Whether a column holds whole numbers that never repeat, or that mostly count up by one."""
    if table.schema[column].is_nested() or named_like("score", column):
        return False
    numbers = table.sample(column).cast(pl.Int64, strict=False)
    if numbers.null_count() or len(numbers) < ENOUGH_ROWS:
        return False
    counts_up = 4 * (numbers.diff() == 1).sum() > 3 * len(numbers)
    return counts_up or numbers.n_unique() == len(numbers)


def holds_classes(table: Table, column: str, labels: Collection[str]) -> bool:
    """Whether nearly all of a column's first cells are labels, in any letter case."""
    cells = table.sample(column).str.to_lowercase()
    return 10 * cells.is_in([label.lower() for label in labels]).sum() >= 9 * len(cells) and varies(table, column)


def varies(table: Table, column: str) -> bool:
    """Whether a column has several values. All of it may be read, since a sorted file starts with one value."""
    return table.sample(column).n_unique() > 1 or table.cells(column).n_unique() > 1


def find_label_separator(labels: Collection[str], classes: Collection[str] = ()) -> str | None:
    """Return what joins the parts of a label such as `owl|frog`, where the parts are labels or classes themselves."""
    known = {*labels, *classes}
    for separator in "|;,":
        for label in labels:
            if separator in label and label not in classes and all(p.strip() in known for p in label.split(separator)):
                return separator
    return None


def look_like_folds(column: str, values: Collection[str]) -> bool:
    """Whether a column or its values are named like folds, as tidymodels and caret write Fold1 and Resample02."""
    return len(values) > 1 and (named_like("fold", column) or all(named_like("fold", value) for value in values))


def is_thresholded_score(classes: Coded, score: Floats) -> bool:
    """Whether there are two classes, and every score of one lies above every score of the other."""
    if len(classes.values) != 2:
        return False
    scored = score > -np.inf
    first, score = classes.codes[scored] == 0, score[scored]
    if len(score) < ENOUGH_ROWS or min(first.sum(), (~first).sum()) < ENOUGH_ROWS // 4:
        return False
    return any(
        separation_margin(np.zeros(len(score), np.uint8), 1, score, high) is not None for high in (first, ~first)
    )


def separation_margin(group: Ints, groups: int, score: Floats, high: Bools) -> float | None:
    """Return by how much the `high` scores lie above the others of their group, or None if some do not.

    A few may be equal, as after rounding.
    """
    score = score.astype(np.float64, copy=False)
    lowest, highest = np.full(groups, np.inf), np.full(groups, -np.inf)
    np.minimum.at(lowest, group[high], score[high])
    np.maximum.at(highest, group[~high], score[~high])
    with np.errstate(over="ignore"):  # a margin too large for a float is infinite
        least = float((lowest - highest).min(initial=np.inf))
    if least != 0:
        return least if least > 0 else None
    meeting = (lowest == highest)[group] & (score == lowest[group])
    return least if 25 * meeting.sum() <= len(score) else None


def unclear_column_error(
    place: str, problem: str, role: str, candidates: Iterable[str], other_way: str = ""
) -> DataError:
    """Return the error for a role that several columns could play, or that one of them may play unnamed."""
    names = [name for name in candidates if not is_unnamed(name)]
    choice = f" The candidates are {listed(names, 30)}." if names else ""
    return DataError(f"{place}: {problem}{choice} Name it with `columns: {{{role}: NAME}}`{other_way}.")
