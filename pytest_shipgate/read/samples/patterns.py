"""Column names of the form `p_{class}`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from pytest_shipgate.config.source import PLACEHOLDER, RANK

_LONGEST_NAME = 1000  # of a column that is searched for labels, which takes time by its length


def fill(pattern: str, columns: Iterable[str]) -> dict[str, str]:
    """The class that each fitting column names. Letter case around it is overlooked only where nothing else fits."""
    prefix, suffix = map(re.escape, pattern.split(PLACEHOLDER))
    columns = list(columns)
    for flags in (re.DOTALL, re.DOTALL | re.IGNORECASE):
        fits = re.compile(f"{prefix}(.+){suffix}", flags).fullmatch
        if found := {column: match[1].strip() for column in columns if (match := fits(column))}:
            return found
    return {}


def ranks(pattern: str, columns: Iterable[str]) -> dict[int, str]:
    """The columns that a pattern such as `top_{k}` numbers."""
    fitting = fill(pattern.replace(RANK, PLACEHOLDER), columns)
    return {int(rank): column for column, rank in fitting.items() if re.fullmatch("[0-9]{1,9}", rank)}


def fitting_patterns(columns: Iterable[str], labels: Collection[str], spell: Callable[[str], str] = str) -> list[str]:
    """The pattern that finds columns for most labels, and after it any serious rival. `spell` may change the case."""
    lengths = {len(label) for label in labels}
    fitted: dict[str, set[str]] = defaultdict(set)
    for column in (column for column in columns if len(column) <= _LONGEST_NAME):
        for length in lengths:
            for start in range(len(column) - length + 1):
                end = start + length
                if spell(column[start:end]) in labels and _is_edge(column, start) and _is_edge(column, end):
                    fitted[column[:start] + PLACEHOLDER + column[end:]].add(column)
    ranked = sorted(fitted, key=lambda pattern: (-len(fitted[pattern]), len(pattern), pattern))
    if not ranked:
        return []
    # `p_{class}_hat` within the columns of a better pattern is no rival. One-hot truth beside the scores is.
    best = fitted[ranked[0]]
    rivals = [other for other in ranked[1:] if 2 * len(fitted[other]) > len(best) and not fitted[other] & best]
    return [ranked[0], *rivals]


def splits_a_word(pattern: str, column: str) -> bool:
    """As `p{class}` does with `pred`."""
    prefix, suffix = pattern.split(PLACEHOLDER)
    return not (_is_edge(column, len(prefix)) and _is_edge(column, len(column) - len(suffix)))


def _is_edge(column: str, at: int) -> bool:
    """Whether a name may start or end here: not inside a number or a word."""
    before, after = column[at - 1 : at] if at else "", column[at : at + 1]
    inside_word = before.isalpha() and after.isalpha() and not (before.islower() and after.isupper())
    return not inside_word and not (before.isdigit() and after.isdigit())
