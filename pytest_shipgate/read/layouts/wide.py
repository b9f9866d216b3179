"""Which columns of a wide table hold which class's scores."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pytest_shipgate.config.source import PLACEHOLDER
from pytest_shipgate.dataset import Scores
from pytest_shipgate.errors import Fix
from pytest_shipgate.read.layouts.dense import column_scores
from pytest_shipgate.read.layouts.settings import LayoutSettings
from pytest_shipgate.read.layouts.validate import strays_in
from pytest_shipgate.read.samples.clues import unclear_column
from pytest_shipgate.read.samples.flags import are_flags
from pytest_shipgate.read.samples.naming import by_other_case, flags_as_classes
from pytest_shipgate.read.samples.patterns import fill, fitting_patterns, splits_a_word
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.table.cells import names_of
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.text import quoted


def wide_scores(side: SampleTable, free: list[str], labels: Sequence[str], settings: LayoutSettings) -> Scores | None:
    """None where the scores are not wide."""
    table, named, names = side.table, side.roles.get("score"), settings.class_names
    given = PLACEHOLDER in (named or "")
    if "class" in side.roles or not (given or _may_be_wide(table, named, labels, settings)):
        return None
    plain = [column for column in free if not table.schema[column].is_nested()]
    numeric = dict.fromkeys(column for column in plain if table.is_numeric(column))
    if (pattern := named if given else _infer_pattern(table, list(numeric), labels, names)) is None:
        return None
    known, spellings = {*labels, *settings.expected, *(names or ())}, _spellings(labels, names)
    found = {
        column: text if text in known else spellings.get(text, text) for column, text in fill(pattern, plain).items()
    }
    recased = by_other_case([name for column, name in found.items() if column in numeric], labels)
    found = {column: name if name in known else recased.get(name, name) for column, name in found.items()}
    known |= _numbered_flags(labels, found.values())
    # A column that no label names is a class without positives, unless it may be some other number.
    extra = [column for column, name in found.items() if name not in known and column in numeric]
    extra = [column for column in extra if given or not (pattern == PLACEHOLDER or splits_a_word(pattern, column))]
    unlabelled = dict(zip(extra, names_of(found[column] for column in extra), strict=True))
    classes = {c: unlabelled.get(c, name) for c, name in found.items() if name in known or c in unlabelled}
    if not classes:
        raise unclear_column(table.name, f"no column of numbers fits {quoted(pattern)}.", "score", plain)
    if not given:
        others = [c for c in free if c not in classes and (c in numeric or table.schema[c].is_nested())]
        partial = named is not None and not set(flags_as_classes(labels, list(classes.values()))) <= set(
            classes.values()
        )
        _refuse_a_poor_guess(table, pattern, list(classes), others, partial)
    scores = column_scores(table, classes, settings, "wide", pattern)
    if settings.spare:
        strays, remedy = list(settings.spare), "If so, add them to `classes`. If they are other numbers, drop them."
    else:
        strays = [column for column in found if column in numeric and column not in classes and not names]
        remedy = (
            f'If so, take them with `columns: {{score: "{pattern}"}}`, or name them under `classes`. If they are '
            "other numbers, list the model's classes under `class_names`."
        )
    fixes = Fix("columns.score", [pattern]), Fix("class_names")
    return scores._replace(strays=strays_in(table, strays, settings, remedy, *fixes))


def _may_be_wide(table: Table, named: str | None, labels: Sequence[str], settings: LayoutSettings) -> bool:
    """A column called `score` is the score, unless the labels are classes that have columns of their own."""
    if settings.score_is_named or settings.positive is not None:
        return False
    return named is None or not (table.schema[named].is_nested() or are_flags(labels, letters=False))


def _refuse_a_poor_guess(table: Table, pattern: str, columns: list[str], others: list[str], partial: bool) -> None:
    """One-hot truth fits the labels as well as scores do, and would pass any target."""

    def is_whole(column: str) -> bool:
        return not table.schema[column].is_nested() and not table.sample(column).str.contains(r"[.,]").any()

    if partial or (
        others and all(are_flags(table.sample(c).unique()) for c in columns) and not all(map(is_whole, others))
    ):
        problem = "fit only some labels" if partial else "hold only 0 and 1, as a copy of the truth would"
        raise unclear_column(table.name, f"the columns {quoted(pattern)} {problem}.", "score", [*others, pattern])


def _spellings(labels: Sequence[str], names: Sequence[str] | None) -> dict[str, str]:
    """Other ways in which a header may write a class."""
    spellings = {f"{label}.0": label for label in labels if label.lstrip("-").isdecimal()}
    for label in labels:
        if label.lower() in ("true", "false"):
            spellings |= dict.fromkeys((label.lower(), label.title(), label.upper()), label)
    for index, name in enumerate(names or ()):
        spellings |= dict.fromkeys((str(index), f"{index}.0"), name)
    return spellings


def _numbered_flags(labels: Sequence[str], scored: Iterable[str]) -> set[str]:
    """The classes 0 and 1, where they are the only ones scored and the labels are true and false."""
    classes = sorted(scored)
    return set(classes) if classes == ["0", "1"] and flags_as_classes(labels, classes) != list(labels) else set()


def _infer_pattern(table: Table, numeric: list[str], labels: Sequence[str], names: Sequence[str] | None) -> str | None:
    lowered = [label.lower() for label in labels]
    attempts = (labels, _spellings(labels, None), _spellings((), names), lowered, _numbered_flags(labels, "01"))
    for attempt, forms in enumerate(attempts):
        patterns = fitting_patterns(numeric, set(forms), str.lower if forms is lowered else str)
        if attempt >= 3 and patterns and len(fill(patterns[0], numeric)) < 2:
            continue  # one column in another spelling is too little to go by
        if forms is labels and patterns and patterns[0].endswith(f"{PLACEHOLDER}.0"):
            continue  # p_1.0 is the class 1
        if len(patterns) > 1 and len(fill(patterns[0], numeric)) > 1:
            raise unclear_column(table.name, "more than one set of columns could be the scores.", "score", patterns)
        # A lone p_1 beside labels of 0 and 1 is a binary file's score, and not half of a wide one.
        lone = len(patterns) == 1 and len(fill(patterns[0], numeric)) == 1
        if len(patterns) == 1 and not (lone and are_flags(labels, letters=False)):
            return patterns[0]
    return None
