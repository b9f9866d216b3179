"""Layouts that score every sample for every class: a column per class (wide), one column (binary), or a matrix."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache

import numpy as np
import polars as pl

from pytest_shipgate.config.source import PLACEHOLDER
from pytest_shipgate.dataset import Batch, Blanks, Excerpt, Scores, UnusedColumns
from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.cells import are_flags, are_indexes, as_numbers, flatten, names_of
from pytest_shipgate.read.columns import (
    fitting_patterns,
    listed_columns,
    match_pattern,
    splits_a_word,
    unclear_column_error,
)
from pytest_shipgate.read.files import USE_A_FUNCTION
from pytest_shipgate.read.labels import Labels, flags_as_classes, match_by_case
from pytest_shipgate.read.roles import USUAL_NAMES, SampleTable
from pytest_shipgate.read.scores import LayoutSettings, blank_cells, read_scores
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.arrays import Floats, Ints, in_threads
from pytest_shipgate.text import counted, listed, quoted

BATCH_BYTES = 2**26  # of scores in memory at once, so that a columnar file may be larger than memory
_CACHED_ROWS, _CACHED_SCORES = 2**15, 2**19  # the most of a file's start that is read once for all excerpts
_EXCERPT_COLUMNS = 32  # read at once, since even a few rows bring a whole page of each into memory


def column_scores(table: Table, classes: dict[str, str], settings: LayoutSettings, layout: str, shown: str) -> Scores:
    """Return the scores of a table with a column per class. `classes` gives the class of each column.

    The columns are read in batches, and only when they are asked for.
    """
    columns, names = list(classes), list(classes.values())
    limits.check_classes(len(names), table.name)
    _refuse_repeated_classes(names, columns, table.name)
    column_bytes = 8 * sum(part.height for part in table.parts)
    step = max(1, BATCH_BYTES // column_bytes)

    def read_batch(start: int) -> Batch:
        cells = table.fetch(columns[start : start + step])
        read = in_threads(lambda column: read_scores(column, table.place, settings), cells, table.height > 50_000)
        scores, signed, blanks = zip(*read, strict=True)
        return Batch(names[start : start + step], scores, None, any(signed), sum(blanks))

    def batches() -> Iterator[Batch]:
        for start in range(0, len(columns), step):
            yield read_batch(start)

    def first_rows(size: int) -> Floats:
        head = table.head(size)
        at_once = max(step, _EXCERPT_COLUMNS)
        scores = []
        for start in range(0, len(columns), at_once):
            for cells in head.fetch(columns[start : start + at_once]):
                scores.append(read_scores(cells, head.place, settings)[0])
        return np.stack(scores, axis=1)

    cached_rows = min(_CACHED_ROWS, _CACHED_SCORES // len(columns))
    cached = cache(lambda: first_rows(cached_rows))

    def excerpt(size: int) -> Excerpt:
        return _matrix_excerpt(cached()[:size] if size <= cached_rows else first_rows(size))

    def blanks() -> Blanks:
        by_column = (np.flatnonzero(blank_cells(table.cells(column), table.place)) for column in columns)
        return _dense_blanks(dict(zip(names, by_column, strict=True)), table.height)

    return Scores(layout, names, batches, columns, shown, excerpt, blanks=blanks)


def _dense_blanks(by_class: dict[str, Ints], size: int) -> Blanks:
    return Blanks(np.bincount(np.concatenate(list(by_class.values())), minlength=size) == len(by_class), by_class)


def _matrix_excerpt(matrix: Floats) -> Excerpt:
    size, width = matrix.shape
    return Excerpt(np.repeat(np.arange(size), width), np.tile(np.arange(width), size), matrix.ravel())


def matrix_scores(sample_table: SampleTable, labels: Labels, settings: LayoutSettings) -> Scores:
    """Return the scores of a column whose cells are lists with one score per class."""
    table, column, names = sample_table.table, sample_table.roles["score"], settings.class_names
    cells = table.cells(column)
    if settings.blanks_allowed and 0 < cells.null_count() < len(cells):  # a row without a list is a row of blanks
        lists = cells.arr.to_list() if isinstance(cells.dtype, pl.Array) else cells
        blank_row = pl.Series([[None] * len(lists.drop_nulls()[0])], dtype=lists.dtype)
        cells = lists.zip_with(lists.is_not_null(), blank_row.gather(np.zeros(len(lists), np.int64)))
    items, lengths = flatten(cells)
    width = int(lengths[0])
    if not width or ((isinstance(cells.dtype, pl.List) or cells.null_count()) and (lengths != width).any()):
        row = int((lengths != width).argmax())
        raise table.error(
            row, f"this row has {counted(lengths[row], 'score')} and the first has {width}. Give one score per class."
        )
    limits.check_classes(width, table.name)
    classes = list(names or map(str, range(width)))
    stated, values = _stated_classes(table, width), set(labels.coded.values)
    named_by_file = not names and values <= set(stated) and not are_indexes(list(values), width)
    if len(set(stated)) == len(stated) == width and not labels.width and (set(stated) == set(classes) or named_by_file):
        classes = stated
    if len(classes) != width:
        raise DataError(
            f"{table.name}: it has {counted(width, 'score column')}, with {counted(len(classes), 'class name')}. "
            "Name every column, in order."
        )

    def matrix(size: int) -> tuple[Floats, bool, int]:
        scores, signed, blanks = read_scores(
            items.head(size * width),
            lambda index: table.place(index // width),
            settings,
            lambda index: f"of class {quoted(classes[index % width])}",
        )
        return scores.reshape(-1, width), signed, blanks

    _refuse_ranked(sample_table, lambda size: matrix(size)[0])
    _check_labels(labels, classes, named=bool(names) or classes is stated)

    def batches() -> Iterator[Batch]:
        scores, signed, blanks = matrix(table.height)
        yield Batch(classes, scores.T, None, signed, blanks)

    def find_blanks() -> Blanks:
        blank = blank_cells(items, lambda index: table.place(index // width)).reshape(-1, width)
        return _dense_blanks(dict(zip(classes, map(np.flatnonzero, blank.T), strict=True)), table.height)

    def excerpt(size: int) -> Excerpt:
        return _matrix_excerpt(matrix(size)[0])

    return Scores("matrix", classes, batches, [column], column, excerpt, blanks=find_blanks)


def _stated_classes(table: Table, width: int) -> list[str]:
    """Return the classes that the first file states for its matrix, and refuse a file that states others."""
    stated = [(part.name, names_of(part.stated_classes)) for part in table.parts]
    naming = [(file, classes) for file, classes in stated if len(set(classes)) == len(classes) == width]
    for file, classes in naming:
        if classes != naming[0][1]:
            raise DataError(
                f"{file}: its classes are {listed(classes, 5)}, and those of {naming[0][0]} are "
                f"{listed(naming[0][1], 5)}. Save every file with the same classes in the same order."
            )
    return stated[0][1]


def _refuse_ranked(sample_table: SampleTable, first_rows: Callable[[int], Floats]) -> None:
    """Refuse a matrix whose rows are all sorted, beside another list.

    Top-k and zero-shot output name their classes there.
    """
    table, column = sample_table.table, sample_table.roles["score"]
    label_names = (sample_table.roles.get("label", "").lower(), *USUAL_NAMES["label"])
    candidates = [name for name in table.schema if name != column and name.lower() not in label_names]
    others = [name for name in candidates if _holds_lists(table, name)]
    sizes = (min(100, table.height), table.height)  # the first rows mostly settle it
    if others and all((matrix[:, :-1] >= matrix[:, 1:]).all() for matrix in map(first_rows, sizes)):
        problem = f"every row of {quoted(column)} is sorted, so another list must name the classes."
        raise unclear_column_error(table.name, problem, "class", others, f". {USE_A_FUNCTION.removesuffix('.')}")


def _holds_lists(table: Table, column: str) -> bool:
    """Whether a column is nested, or its first cells are printed lists or tuples."""
    if table.schema[column] != pl.String:
        return table.schema[column].is_nested()
    return table.sample(column).str.contains(r"(?s)^(array)?[\[(].*[\])]$").all()


def _check_labels(labels: Labels, classes: Sequence[str], named: bool) -> None:
    """Refuse labels that cannot be meant for a matrix's columns. Failing every class would hide the cause."""
    values, width, place = flags_as_classes(labels.coded.values, classes), len(classes), labels.place(0)
    if labels.width not in (None, width):
        raise DataError(
            f"{place}: the truth has {labels.width} columns and the scores have {width}. Give both one per class."
        )
    if values and not set(values) & set(classes) and not any(value.isdecimal() for value in values):
        raise DataError(
            f"{place}: the labels ({listed(values, 5)}) are not the matrix's classes ({listed(classes, 5)}). "
            "Name its columns in order, with `class_names` (in Python, `classes`)."
        )
    if classes[0] == "0" and "0" not in values and str(width) in values and are_indexes(values, width + 1):
        raise DataError(
            f"{place}: the labels run from 1 to {width}, and the matrix's columns count from 0. "
            f"Name the columns with `class_names: [1, ..., {width}]` (in Python, `classes`)."
        )
    # A label far past columns that all have theirs, such as 255, marks rows and shifts no column.
    beyond = [value for value in values if value.isdecimal() and value not in classes]
    if not named and beyond and (str(width) in values or not set(classes) <= set(values)):
        raise DataError(
            f"{place}: the matrix has {counted(width, 'column')}, and the labels are {listed(values)}. A model has no "
            "column for a class that it was not trained on, so the columns may be shifted. Name the class of each, "
            "in order, with `class_names` (in Python, `classes`)."
        )


def wide_scores(
    sample_table: SampleTable, free: list[str], labels: Sequence[str], settings: LayoutSettings
) -> Scores | None:
    """Return the scores of a table whose columns are named after the classes, or None if it is not such a table."""
    table, named, names = sample_table.table, sample_table.roles.get("score"), settings.class_names
    pattern_given = PLACEHOLDER in (named or "")
    if "class" in sample_table.roles or not (pattern_given or _may_be_wide(table, named, labels, settings)):
        return None
    plain = [column for column in free if not table.schema[column].is_nested()]
    numeric = dict.fromkeys(column for column in plain if table.is_numeric(column))
    pattern = named if pattern_given else _infer_pattern(table, list(numeric), labels, names)
    if pattern is None:
        return None

    fitting = match_pattern(pattern, plain)
    classes = _classes_of_columns(fitting, numeric, pattern, pattern_given, labels, settings)
    if not classes:
        problem = f"no column of numbers fits {quoted(pattern)}. The columns are {listed_columns(table)}."
        raise unclear_column_error(table.name, problem, "score", [])
    if not pattern_given:
        others = [c for c in free if c not in classes and (c in numeric or table.schema[c].is_nested())]
        scored = list(classes.values())
        misses_labels = named is not None and not set(flags_as_classes(labels, scored)) <= set(scored)
        _refuse_a_poor_guess(table, pattern, list(classes), others, misses_labels)
    scores = column_scores(table, classes, settings, "wide", pattern)

    if settings.spare:
        unused = list(settings.spare)
        remedy = "If so, add them to `classes`. If they are other numbers, drop them."
    else:
        unused = [] if names else [column for column in fitting if column in numeric and column not in classes]
        remedy = (
            f'If so, take them with `columns: {{score: "{pattern}"}}`, or name them under `classes`. If they are '
            "other numbers, list the model's classes under `class_names`."
        )
    return scores._replace(unused_score_columns=_unused_score_columns(table, unused, settings, remedy))


def _classes_of_columns(
    fitting: dict[str, str],
    numeric: Collection[str],
    pattern: str,
    pattern_given: bool,
    labels: Sequence[str],
    settings: LayoutSettings,
) -> dict[str, str]:
    """Return the class of each column that holds scores, among those `fitting` the pattern, spelt as the labels are."""
    known = {*labels, *settings.expected, *(settings.class_names or ())}
    spellings = _other_spellings(labels, settings.class_names)
    found = {column: text if text in known else spellings.get(text, text) for column, text in fitting.items()}
    recased = match_by_case([name for column, name in found.items() if column in numeric], labels)
    found = {column: name if name in known else recased.get(name, name) for column, name in found.items()}
    known |= _numbered_flags(labels, found.values())

    # A column that no label names is a class without positives, unless it may be some other number.
    extra = [column for column, name in found.items() if name not in known and column in numeric]
    if not pattern_given:
        extra = [column for column in extra if pattern != PLACEHOLDER and not splits_a_word(pattern, column)]
    unlabelled = dict(zip(extra, names_of(found[column] for column in extra), strict=True))
    return {c: unlabelled.get(c, name) for c, name in found.items() if name in known or c in unlabelled}


def _may_be_wide(table: Table, named: str | None, labels: Sequence[str], settings: LayoutSettings) -> bool:
    """Whether to look for a column per class.

    A column called `score` is the score, unless the labels have columns of their own.
    """
    if settings.score_is_named or settings.positives:
        return False
    return named is None or not (table.schema[named].is_nested() or are_flags(labels, letters=False))


def _refuse_a_poor_guess(
    table: Table, pattern: str, columns: list[str], others: list[str], misses_labels: bool
) -> None:
    """Refuse an inferred pattern that fits only some labels, or only columns of 0 and 1.

    One-hot truth fits the labels as well as scores do, and would pass any target.
    """

    def is_whole(column: str) -> bool:
        return not table.schema[column].is_nested() and not table.sample(column).str.contains(r"[.,]").any()

    if misses_labels:
        problem = "fit only some labels"
    elif others and all(are_flags(table.sample(c).unique()) for c in columns) and not all(map(is_whole, others)):
        problem = "hold only 0 and 1, as a copy of the truth would"
    else:
        return
    problem = f"the score is unclear, since the columns {quoted(pattern)} {problem}. The others are {listed(others)}."
    raise unclear_column_error(table.name, problem, "score", [])


def _other_spellings(labels: Sequence[str], names: Sequence[str] | None) -> dict[str, str]:
    """Map other ways in which a header may write a class to that class."""
    spellings = {f"{label}.0": label for label in labels if label.lstrip("-").isdecimal()}
    for label in labels:
        if label.lower() in ("true", "false"):
            spellings |= dict.fromkeys((label.lower(), label.title(), label.upper()), label)
    for index, name in enumerate(names or ()):
        spellings |= dict.fromkeys((str(index), f"{index}.0"), name)
    return spellings


def _numbered_flags(labels: Sequence[str], scored: Iterable[str]) -> set[str]:
    """Return the classes 0 and 1, if they are the only ones scored and the labels are true and false."""
    classes = sorted(scored)
    return set(classes) if classes == ["0", "1"] and flags_as_classes(labels, classes) != list(labels) else set()


def _infer_pattern(table: Table, numeric: list[str], labels: Sequence[str], names: Sequence[str] | None) -> str | None:
    """Find the pattern, such as `p_{class}`, by which columns of numbers are named after the labels."""
    lowered = [label.lower() for label in labels]
    attempts = (
        labels,
        _other_spellings(labels, None),
        _other_spellings((), names),
        lowered,
        _numbered_flags(labels, "01"),
    )
    for attempt, forms in enumerate(attempts):
        patterns = fitting_patterns(numeric, set(forms), str.lower if forms is lowered else str)
        if attempt >= 3 and patterns and len(match_pattern(patterns[0], numeric)) < 2:
            continue  # one column in another spelling is too little to go by
        if forms is labels and patterns and patterns[0].endswith(f"{PLACEHOLDER}.0"):
            continue  # p_1.0 is the class 1
        if len(patterns) > 1 and len(match_pattern(patterns[0], numeric)) > 1:
            raise unclear_column_error(
                table.name, "more than one set of columns could be the scores.", "score", patterns
            )
        # A lone p_1 beside labels of 0 and 1 is a binary file's score, and not half of a wide one.
        lone = len(patterns) == 1 and len(match_pattern(patterns[0], numeric)) == 1
        if len(patterns) == 1 and not (lone and are_flags(labels, letters=False)):
            return patterns[0]
    return None


def _unused_score_columns(
    table: Table, columns: list[str], settings: LayoutSettings, remedy: str
) -> UnusedColumns | None:
    """Describe the columns of numbers that were left out, and may hold the scores of further classes."""

    def read(column: str) -> Floats:
        try:
            values, _ = as_numbers(table.cells(column), table.place, settings.blanks_allowed)
        except DataError:  # it only began with numbers
            return np.empty(0)
        return np.where(np.isfinite(values), -values if settings.lower_is_better else values, -np.inf)

    return UnusedColumns(columns, read, remedy) if columns else None


def _refuse_repeated_classes(names: Sequence[str], columns: Sequence[str], place: str) -> None:
    first: dict[str, str] = {}
    for name, column in zip(names, columns, strict=True):
        if first.setdefault(name, column) != column:
            raise DataError(
                f"{place}: {quoted(first[name])} and {quoted(column)} both hold class {quoted(name)}. Remove one."
            )
