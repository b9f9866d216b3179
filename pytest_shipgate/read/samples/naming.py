"""What a class is called, where the file has only a number or a yes for it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.samples.flags import are_flags, check_flags, flag_of
from pytest_shipgate.read.samples.labels import Labels
from pytest_shipgate.read.table.cells import matching
from pytest_shipgate.text import counted, listed, quoted


def one_against_rest(
    labels: Labels, column: str, positive: str | None, names: Sequence[str] | None
) -> tuple[Labels, str]:
    """The labels of a binary file, and the name of its class. Of two `names`, the second is the scored one."""
    values = labels.coded.values
    if labels.width is not None:
        raise DataError(
            f"{labels.place(0)}: {quoted(column)} has {labels.width} flags a row, and there is one score a row. "
            "Give a score for each class, or one label a row."
        )
    if names and positive is None and len(names) == 2:
        positive = names[1]
    elif names and positive is not None and positive not in names and are_indexes([positive], len(names)):
        positive = names[int(positive)]
    if positive is None:
        remedy = (
            f"With one score column, set `positive` to the label that it scores, among {listed(values)}; "
            "if it is the confidence of a predicted class, name that column with `columns: {class: NAME}`."
        )
        fixes = Fix("positive", values), Fix("columns.class")
        check_flags(
            labels.coded, lambda pair: labels.place_of(values[labels.coded.codes[pair]]), column, remedy, *fixes
        )
        renamed = ["positive" if flag_of(value) else "negative" for value in values]
        return labels._replace(coded=labels.coded.renamed(renamed)), "positive"
    meant = matching(positive, values)
    if flag_of(positive) is not None and are_flags(values) and not {"0", "-1"} <= set(values):
        meant = {value for value in values if flag_of(value) == flag_of(positive)}
    return labels._replace(coded=labels.coded.renamed(positive if v in meant else v for v in values)), positive


def are_indexes(values: Sequence[str], size: int) -> bool:
    return all(value.isdecimal() and value == str(int(value[:9])) and int(value) < size for value in values)


def name_indexes(values: Sequence[str], names: Sequence[str], place_of: Callable[[str], str]) -> list[str]:
    """Integer classes by their `class_names`. Classes that are names already stay."""
    known = set(names)
    spelt = [f"{value}.0" if f"{value}.0" in known and value not in known else value for value in values]
    renumbered = set(spelt) <= known and not are_indexes(names, len(names))  # names such as 1, 2, 3
    if are_indexes(values, len(names)) and not renumbered:
        return [names[int(value)] for value in values]
    if all(re.fullmatch("-?[0-9]+", value) for value in values) and not set(spelt) & known:
        odd = next(value for value in values if not are_indexes([value], len(names)))
        raise DataError(
            f"{place_of(odd)}: the class {odd} has no name among {counted(len(names), 'class name')}, "
            "which count from 0. Add the name, or correct the class."
        )
    return spelt
