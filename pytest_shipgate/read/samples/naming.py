"""What a class is called, where the file has only a number or a yes for it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.samples.flags import are_flags, check_flags, flag_of
from pytest_shipgate.read.samples.labels import Labels
from pytest_shipgate.read.table.cells import matching
from pytest_shipgate.text import counted, listed, quoted


def one_against_rest(
    labels: Labels, column: str, positive: str | None, names: Sequence[str] | None
) -> tuple[list[str], str]:
    """What each label of a binary file is called, and the name of its class. Of two `names`, that is the second."""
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
        return renamed, "positive"
    meant = matching(positive, values)
    if flag_of(positive) is not None and are_flags(values) and not {"0", "-1"} <= set(values):
        meant = {value for value in values if flag_of(value) == flag_of(positive)}
    return [positive if value in meant else value for value in values], positive


def are_indexes(values: Sequence[str], size: int) -> bool:
    return all(value.isdecimal() and value == str(int(value[:9])) and int(value) < size for value in values)


def name_indexes(values: Sequence[str], names: Sequence[str], place_of: Callable[[str], str]) -> list[str]:
    """Integer classes by their `class_names`. Classes that are names already stay, though the names be numbers."""
    known = set(names)
    spelt = [f"{value}.0" if f"{value}.0" in known and value not in known else value for value in values]
    if are_indexes(values, len(names)) and not set(spelt) <= known:
        return [names[int(value)] for value in values]
    if all(re.fullmatch("-?[0-9]+", value) for value in values) and not set(spelt) & known:
        odd = next(value for value in values if not are_indexes([value], len(names)))
        raise DataError(
            f"{place_of(odd)}: the class {odd} has no name among {counted(len(names), 'class name')}, "
            "which count from 0. Add the name, or correct the class. "
            "If it means not known, list it under `unlabelled`.",
            Fix("unlabelled", [odd]) if odd.startswith("-") else Fix("class_names"),
        )
    return spelt


def named_labels(labels: Labels, names: Sequence[str], positive: str | None) -> Labels:
    """Of two names, false is the first and true the second."""
    values = labels.coded.values
    if labels.width is not None:  # its classes are column numbers, whatever the names
        return labels.renamed(names if len(names) == labels.width else name_indexes(values, names, labels.place_of))
    if positive is None and len(names) == 2 and not set(values) & set(names):
        labels = labels.renamed(flags_as_classes(values, names if are_flags(names) else ["0", "1"]))
    return labels.renamed(name_indexes(labels.coded.values, names, labels.place_of))


def flags_as_classes(labels: Sequence[str], classes: Sequence[str]) -> list[str]:
    """Labels of true and false, spelt as two classes such as 0 and 1 that mean the same. Other labels stay."""
    by_meaning = {flag_of(name): name for name in classes}
    comparable = len(classes) == 2 and by_meaning.keys() == {True, False} and are_flags(classes) and are_flags(labels)
    if not comparable or set(labels) & set(classes):
        return list(labels)
    return [by_meaning.get(flag_of(label), label) for label in labels]


def by_other_case(classes: Collection[str], labels: Collection[str]) -> dict[str, str]:
    """The label of each class that differs from it only in letter case, where nothing else is spelt like either."""
    alike: dict[str, set[str]] = defaultdict(set)
    for name in (*classes, *labels):
        alike[name.lower()].add(name)
    scored, labelled = set(classes), set(labels)
    pairs = ((names - labelled, names - scored) for names in alike.values() if len(names) == 2)
    return {own.pop(): label.pop() for own, label in pairs if len(own) == len(label) == 1}
