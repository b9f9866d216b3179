"""Reading the samples' true classes, however they are written, and giving numbered classes their names."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.config.source import PLACEHOLDER
from pytest_shipgate.dataset import Coded, Truth
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.cells import (
    are_flags,
    are_indexes,
    check_flags,
    flag_of,
    flatten,
    is_missing,
    matching_values,
    names_of,
    number_of,
    with_plain_flags,
)
from pytest_shipgate.read.nested import unquote_string
from pytest_shipgate.read.roles import SampleSettings, SampleTable, label_columns
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.arrays import Bools, Ints, grouped
from pytest_shipgate.text import counted, listed, quoted

_CORRECT_IT = "Correct the cell, or name another column."
_OPPOSITE = {"y": "N", "yes": "no", "t": "F", "true": "False"}
_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?[0-9]+(?:\.0*)?|[Tt]rue|[Ff]alse"""
# For Polars, whose expressions take time in proportion to the cell, however it is made.
_PRINTED_LIST = rf"^\[\s*(?:(?:{_ITEM})(?:\s*,\s*|\s+))*(?:{_ITEM})?\]$"


class Labels(NamedTuple):
    """The true classes of the samples, as pairs of a class and a sample."""

    coded: Coded
    sample: Ints | None  # None: one label for each sample
    blank: Bools  # samples with a blank label, for any class
    unknown: Bools  # samples of which nothing is known: all their labels are blank or `unlabelled`
    place: Callable[[int], str]  # of a sample
    hidden: Mapping[str, Ints] = {}  # by class, the samples whose label for it is not known
    width: int | None = None  # of a multi-hot matrix, whose classes are its column numbers
    judged: tuple[Coded, Ints] | None = None  # with `correct`: the class and sample of each row, right or wrong

    def place_of(self, value: str) -> str:
        """Return the place in the file of the first sample with this label."""
        pair = self.coded.first(value)
        return self.place(pair if self.sample is None else int(self.sample[pair]))

    def renamed(self, names: Iterable[str]) -> Labels:
        """Give each class a new name. Classes that get the same name become one."""
        renaming = dict(zip(self.coded.values, names, strict=True))
        hidden: dict[str, Ints] = {}
        for old, samples in self.hidden.items():
            new = renaming[old]
            hidden[new] = np.union1d(hidden[new], samples) if new in hidden else samples
        judged = self.judged and (self.judged[0].renamed(renaming.values()), self.judged[1])
        return self._replace(coded=self.coded.renamed(renaming.values()), hidden=hidden, judged=judged)

    def hiding(self, samples: Mapping[str, Ints]) -> Labels:
        """Hide some samples from one class each, so that they count neither way there."""
        sample = np.arange(len(self.blank)) if self.sample is None else self.sample
        values = list(dict.fromkeys([*self.coded.values, *samples]))
        hidden, kept = dict(self.hidden), np.ones(len(sample), bool)
        for name, rows in samples.items():
            kept &= (self.coded.codes != values.index(name)) | ~np.isin(sample, rows)
            hidden[name] = np.union1d(hidden.get(name, rows), rows)
        return self._replace(coded=Coded(self.coded.codes[kept], values), sample=sample[kept], hidden=hidden)

    def truth(self) -> Truth:
        """Convert the labels to the `Truth` of a dataset."""
        if self.sample is None:
            return Truth(self.coded)
        pairs = _unique_pairs(self.coded, self.sample)
        truth = Truth(*pairs)
        hidden = {name: np.setdiff1d(samples, truth.positives(name)) for name, samples in self.hidden.items()}
        judged = self.judged and Truth(*_unique_pairs(*self.judged))
        return Truth(*pairs, hidden, judged) if hidden or judged else truth


def _unique_pairs(classes: Coded, sample: Ints) -> tuple[Coded, Ints]:
    """Sort pairs of a class and a sample by sample, and drop repeats, as `Truth` needs them."""
    size = max(len(classes.values), 1)
    sample, codes = np.divmod(np.unique(sample.astype(np.int64) * size + classes.codes), size)
    return Coded(codes, classes.values), sample


def read_labels(sample_table: SampleTable, settings: SampleSettings, binary: bool, settled: bool) -> Labels:
    """Read the true classes, however they are written.

    In a `binary` file, words such as NA may be blanks, unless that was `settled` when such rows were left out.
    """
    column = sample_table.roles.get("label")
    if column is None:
        return _labels_from_correct(sample_table, settings)
    if PLACEHOLDER in column:
        return _labels_from_columns(sample_table, settings)
    # A truth file for long scores has a row per true class. In the score file, a sample's rows repeat its label.
    several = sample_table.owner is not None and "class" not in sample_table.roles
    table = sample_table.table if several else sample_table.per_sample(column)
    cells = read_label_cells(table, column, settings.label_separator, settings.unlabelled)
    if cells.width:
        labels = _multi_hot_labels(cells, table, column, settings)
    elif cells.row is None:
        labels = _single_labels(cells.items, table, settings, binary, settled)
    else:
        labels = _listed_labels(cells, table, column, settings)
    if not several or sample_table.owner is None:
        return labels
    return labels._replace(
        sample=sample_table.owner if labels.sample is None else sample_table.owner[labels.sample],
        blank=_any_row(sample_table, labels.blank),
        unknown=_any_row(sample_table, labels.unknown),
        place=sample_table.by_sample.place,
        hidden={name: np.unique(sample_table.owner[rows]) for name, rows in labels.hidden.items()},
    )


def _any_row(sample_table: SampleTable, rows: Bools) -> Bools:
    """Mark the samples that have any of the marked rows."""
    if sample_table.owner is None:
        return rows
    return np.bincount(sample_table.owner[rows], minlength=sample_table.size) > 0


def _is_unlabelled(coded: Coded, settings: SampleSettings) -> Bools:
    return coded.where(_values_meant_by(settings.unlabelled, coded.values).__contains__)


def _single_labels(coded: Coded, table: Table, settings: SampleSettings, binary: bool, settled: bool) -> Labels:
    if binary and not are_flags(coded.values) and are_flags((plain := with_plain_flags(coded)).values):
        coded = plain
    stated = _values_meant_by(settings.unlabelled, coded.values)
    blanks = _blank_spellings(set(coded.values) - stated, settings) if binary and not settled else {""}
    blank = coded.where((blanks - stated).__contains__)
    unknown = coded.where(stated.__contains__)
    if settings.blank_labels != "negative":
        unknown |= blank
    elif blank.any() and binary and not settings.positives and are_flags(set(coded.values) - stated):
        no = next((value for value in coded.values if flag_of(value) is False and value not in stated), None)
        no = no or next((_OPPOSITE[value.lower()] for value in coded.values if value.lower() in _OPPOSITE), "0")
        coded = coded.renamed(no if value in blanks - stated else value for value in coded.values)
    elif blank.any():
        return Labels(_without(coded, blank), np.flatnonzero(~blank), blank, unknown, table.place)
    return Labels(coded, None, blank, unknown, table.place)


def _without(coded: Coded, dropped: Bools) -> Coded:
    """Remove some cells, and the values that only they had."""
    used, codes = np.unique(coded.codes[~dropped], return_inverse=True)
    return Coded(codes, [coded.values[code] for code in used])


def _blank_spellings(values: set[str], settings: SampleSettings) -> set[str]:
    """Return the labels of a binary file that mean blank.

    Leaving out a class of negatives would raise the precision, so a word counts only if it is plainly a blank.
    """
    words = set(filter(is_missing, values))
    if are_flags(values):
        return words
    if all(number_of(value) is not None for value in values - words) and not any(map(is_missing, settings.positives)):
        return {word for word in words if word.lower() != "none"}  # among grades, NaN is no grade
    if settings.blank_labels != "skip" or any(map(is_missing, settings.positives)) or "" in values:
        return {""}  # a file has one way of writing a blank
    return {word for word in words if word.lower() != "none"}


def _listed_labels(cells: LabelCells, table: Table, column: str, settings: SampleSettings) -> Labels:
    assert cells.row is not None
    # Joining no classes gives an empty cell, so that is what one means unless `blank_labels` is set.
    joined = settings.label_separator and not table.schema[column].is_nested()
    blank = cells.empty & (not joined or settings.blank_labels is not None)
    nameless = cells.items.where(lambda value: not value)
    blank[cells.row[nameless]] = True
    unknown = blank & (settings.blank_labels != "negative")
    unknown[cells.row[_is_unlabelled(cells.items, settings)]] = True
    if nameless.any():
        return Labels(_without(cells.items, nameless), cells.row[~nameless], blank, unknown, table.place)
    return Labels(cells.items, cells.row, blank, unknown, table.place)


def _read_label_flags(
    coded: Coded, place: Callable[[int], str], column: str, settings: SampleSettings, remedy: str = _CORRECT_IT
) -> tuple[Bools, Bools, Bools]:
    """Return three masks: the cells that say yes, the blank ones, and those whose label is not known."""
    coded = with_plain_flags(coded)
    stated = _values_meant_by(settings.unlabelled, coded.values)
    known = coded.renamed("" if value in stated else value for value in coded.values)
    check_flags(known, place, column, remedy)
    blank = coded.where(lambda value: is_missing(value) and value not in stated)
    return known.where(lambda value: flag_of(value) is True), blank, _unknown(coded, blank, settings)


def _unknown(coded: Coded, blank: Bools, settings: SampleSettings) -> Bools:
    """Mark the cells that are `unlabelled`, or blank where a blank is no negative."""
    return _is_unlabelled(coded, settings) | (blank & (settings.blank_labels != "negative"))


def _multi_hot_labels(cells: LabelCells, table: Table, column: str, settings: SampleSettings) -> Labels:
    """Read a matrix of flags, whose classes are its column numbers."""
    assert cells.width
    width, rows = cells.width, np.flatnonzero(~cells.empty)
    flags = _read_label_flags(cells.items, lambda item: table.place(int(rows[item // width])), column, settings)
    hot, blank_cells, unknown_cells = (mask.reshape(-1, width) for mask in flags)
    blank, unknown = cells.empty.copy(), cells.empty & (settings.blank_labels != "negative")
    blank[rows], unknown[rows] = blank_cells.any(axis=1), unknown_cells.all(axis=1)
    hidden = {str(index): rows[unknown_cells[:, index]] for index in np.flatnonzero(unknown_cells.any(axis=0))}
    row, codes = hot.nonzero()
    return Labels(Coded(codes, list(map(str, range(width)))), rows[row], blank, unknown, table.place, hidden, width)


def _labels_from_columns(sample_table: SampleTable, settings: SampleSettings) -> Labels:
    columns = flag_columns(
        sample_table.table, sample_table.roles["label"], label_columns(sample_table, settings), "label"
    )
    blank, unknown = np.zeros(sample_table.size, bool), np.ones(sample_table.size, bool)
    positives, hidden = [], {}
    for column in columns:
        table = sample_table.per_sample(column)
        hot, blank_cells, unknown_cells = _read_label_flags(table.coded(column), table.place, column, settings)
        blank |= blank_cells
        unknown &= unknown_cells
        positives.append(np.flatnonzero(hot))
        if unknown_cells.any():
            hidden[column] = np.flatnonzero(unknown_cells)
    codes = np.repeat(np.arange(len(columns)), [len(samples) for samples in positives])
    labels = Labels(
        Coded(codes, list(columns)), np.concatenate(positives), blank, unknown, sample_table.by_sample.place, hidden
    )
    return labels.renamed(names_of(columns.values()))


def flag_columns(table: Table, pattern: str, fitting: dict[str, str], role: str) -> dict[str, str]:
    """Return the columns of flags among those that fit a pattern.

    A bare `{class}` fits every column, so it is narrowed.
    """
    if pattern == PLACEHOLDER:
        fitting = {column: name for column, name in fitting.items() if _holds_a_flag(table, column)}
    if not fitting:
        raise DataError(
            f"{table.name}: no column fits the {role} pattern {quoted(pattern)}. "
            f"Correct it; the columns are {listed(table.schema, 30)}."
        )
    return fitting


def _holds_a_flag(table: Table, column: str) -> bool:
    first = table.texts(column).head(100).to_list()
    return any(are_flags([value], letters=False) for value in first) or (are_flags(first) and len(set(first)) > 1)


def _labels_from_correct(sample_table: SampleTable, settings: SampleSettings) -> Labels:
    """Read a `correct` column, which says whether each row's predicted class is right."""
    table, column = sample_table.table, sample_table.roles["correct"]
    right, blank, unknown = _read_verdicts(table, column, settings)
    classes = table.coded(sample_table.roles["class"])
    sample = np.arange(table.height) if sample_table.owner is None else sample_table.owner
    hidden = {}
    if unknown.any():
        order, edges = grouped(classes.codes[unknown], len(classes.values))
        by_class = zip(classes.values, np.split(sample[unknown][order], edges[1:-1]), strict=True)
        hidden = {name: np.unique(samples) for name, samples in by_class if len(samples)}
    coded = Coded(classes.codes[right], classes.values)
    judged = Coded(classes.codes[~unknown], classes.values), sample[~unknown]
    blank, unknown = _any_row(sample_table, blank), ~_any_row(sample_table, ~unknown)
    return Labels(coded, sample[right], blank, unknown, sample_table.by_sample.place, hidden, judged=judged)


def _read_verdicts(table: Table, column: str, settings: SampleSettings) -> tuple[Bools, Bools, Bools]:
    """Mark the right, the blank and the unknown cells of a `correct` column. `positive` names the right words."""
    coded = table.coded(column)
    if not settings.positives:
        remedy = f"List the words that mean right under `positive`, among {listed(coded.values)}."
        return _read_label_flags(coded, table.place, column, settings, remedy)
    if not (right := _values_meant_by(settings.positives, coded.values)):
        raise DataError(
            f"{table.name}: no cell of {quoted(column)} is {listed(settings.positives)}. Set `positive` to the words "
            f"that mean right, among {listed(coded.values)}."
        )
    letters = {_letters_of(word) for word in right if number_of(word) is None} - {""}
    others = set(coded.values) - right - _values_meant_by(settings.unlabelled, coded.values)
    if alike := sorted(value for value in others if _letters_of(value) in letters):
        raise table.error(
            coded.first(alike[0]),
            f"{quoted(alike[0])} in {quoted(column)} is nearly a word under `positive`, and would count as wrong. "
            "Spell it alike, or list it there too.",
        )
    blanks = _blank_spellings(set(coded.values), settings) - right
    blank = coded.where(blanks.__contains__) & ~_is_unlabelled(coded, settings)
    unknown = _unknown(coded, blank, settings)
    return coded.where(right.__contains__) & ~unknown, blank, unknown


def _letters_of(word: str) -> str:
    """Spell a word without what typing may vary: letter case and width, spaces, periods and underscores."""
    return re.sub(r"[\s._]", "", unicodedata.normalize("NFKC", word).casefold())


class LabelCells(NamedTuple):
    """The classes that a column's cells name, and the row that each came from."""

    items: Coded
    row: Ints | None  # whose each item is; None: one for each row
    empty: Bools  # rows without a list, which is not the same as an empty list
    width: int | None = None  # of a multi-hot matrix: then the items are its flags, row by row


def read_label_cells(table: Table, column: str, separator: str | None, unlabelled: tuple[str, ...] = ()) -> LabelCells:
    """Read cells that name classes: one each, a list, a printed list, or several between separators."""
    if table.schema[column].is_nested():
        return _read_list_cells(table.cells(column), table, unlabelled)
    if separator:
        return _split_cells(table, column, separator)
    coded = table.coded(column)
    if (lists := parse_label_lists(coded.values)) is not None:
        return _read_list_cells(pl.Series(column, lists, pl.List(pl.String)).gather(coded.codes), table, unlabelled)
    return LabelCells(coded, None, np.zeros(table.height, bool))


def parse_label_lists(values: list[str]) -> list[list[str] | None] | None:
    """Return the items of each value, if all that are not blank are lists as Python, NumPy or JSON print them.

    >>> parse_label_lists(["['cat', 'dog']", "[]", ""])
    [['cat', 'dog'], [], None]
    """
    filled = [value for value in values if value]
    if not filled or not filled[0].startswith("[") or not pl.Series(filled).str.contains(_PRINTED_LIST).all():
        return None
    items = pl.Series(values).str.extract_all(_ITEM).to_list()
    return [list(map(_item_name, found)) if value else None for value, found in zip(values, items, strict=True)]


def _item_name(item: str) -> str:
    if "\\" in item:
        with suppress(ValueError):
            return unquote_string(item)
    return item[1:-1] if item[0] in "'\"" else item.removesuffix(".")


def _split_cells(table: Table, column: str, separator: str) -> LabelCells:
    """Read cells that list classes between separators."""
    # As stored, since "1,0" is two classes here and not the number 1.
    cells = table.cells(column) if table.schema[column] == pl.String else table.texts(column)
    lists = cells.str.split(separator).list.eval(pl.element().filter(pl.element().str.strip_chars() != ""))
    items, lengths = flatten(lists)
    return LabelCells(table.encode_classes(items), np.repeat(np.arange(len(lengths)), lengths), lengths == 0)


def _read_list_cells(cells: pl.Series, table: Table, unlabelled: tuple[str, ...]) -> LabelCells:
    """Read cells that hold lists of classes, or the rows of a multi-hot matrix."""
    if not isinstance(cells.dtype, pl.List | pl.Array) or cells.dtype.inner.is_nested():
        path = f"{cells.name}.{PLACEHOLDER}"
        raise DataError(
            f"{table.name}: {quoted(cells.name)} holds objects. Name the path to the class inside them, with "
            f"`columns: {{label: PATH}}`. If they have a flag for each class, use `columns: {{label: {quoted(path)}}}`."
        )
    items, lengths = flatten(cells)
    coded, empty, size = table.encode_classes(items), cells.is_null().to_numpy(), int(lengths.max(initial=0))
    # Rows of equal length are multi-hot when they hold only flags, or are a bare matrix of numbers.
    bare_matrix = table.headerless and items.dtype != pl.String
    flags = are_flags(set(coded.values) - _values_meant_by(unlabelled, coded.values), letters=False)
    multi_hot = size > 1 and (lengths[~empty] == size).all() and (bare_matrix or flags)
    return LabelCells(coded, np.repeat(np.arange(len(lengths)), lengths), empty, size if multi_hot else None)


def _values_meant_by(typed: Sequence[str], values: list[str]) -> set[str]:
    return {value for text in typed for value in matching_values(text, values)}


def one_against_rest(
    labels: Labels, column: str, positives: Sequence[str], names: Sequence[str] | None
) -> tuple[list[str], str]:
    """Return the new name of each label of a binary file, and the name of its positive class.

    Of two class `names`, the second is the positive one unless `positive` says otherwise.
    """
    values = labels.coded.values
    if labels.width is not None:
        raise DataError(
            f"{labels.place(0)}: {quoted(column)} has {labels.width} flags a row, and there is one score a row. "
            "Give a score for each class, or one label a row."
        )
    if names and not positives and len(names) == 2:
        positives = [names[1]]
    elif names:
        positives = [names[int(p)] if p not in names and are_indexes([p], len(names)) else p for p in positives]
    if not positives:
        remedy = (
            f"With one score column, set `positive` to the label that it scores, among {listed(values)}, "
            "or to a list of them; if it is the confidence of a predicted class, "
            "name that column with `columns: {class: NAME}`."
        )
        check_flags(labels.coded, lambda pair: labels.place_of(values[labels.coded.codes[pair]]), column, remedy)
        renamed = ["positive" if flag_of(value) else "negative" for value in values]
        return renamed, "positive"
    meant = _values_meant_by(positives, values)
    if are_flags(values) and not {"0", "-1"} <= set(values):
        flags = {flag_of(positive) for positive in positives} - {None}
        meant |= {value for value in values if flag_of(value) in flags}
    return [positives[0] if value in meant else value for value in values], positives[0]


def name_indexes(values: Sequence[str], names: Sequence[str], place_of: Callable[[str], str]) -> list[str]:
    """Replace integer classes by their `class_names`.

    Values that are names already stay, even if the names are numbers.

    >>> name_indexes(["1", "0"], ["cat", "dog"], place_of=str)
    ['dog', 'cat']
    """
    known = set(names)
    spelt = [f"{value}.0" if f"{value}.0" in known and value not in known else value for value in values]
    if are_indexes(values, len(names)) and not set(spelt) <= known:
        return [names[int(value)] for value in values]
    if all(re.fullmatch("-?[0-9]+", value) for value in values) and not set(spelt) & known:
        odd = next(value for value in values if not are_indexes([value], len(names)))
        raise DataError(
            f"{place_of(odd)}: the class {odd} has no name among {counted(len(names), 'class name')}, "
            "which count from 0. Add the name, or correct the class. "
            "If it means not known, list it under `unlabelled`."
        )
    return spelt


def apply_class_names(labels: Labels, names: Sequence[str], positives: Sequence[str]) -> Labels:
    """Rename the labels by `class_names`. Of two names, false is the first and true is the second."""
    values = labels.coded.values
    if labels.width is not None:  # its classes are column numbers, whatever the names
        return labels.renamed(names if len(names) == labels.width else name_indexes(values, names, labels.place_of))
    if not positives and len(names) == 2 and not set(values) & set(names):
        labels = labels.renamed(flags_as_classes(values, names if are_flags(names) else ["0", "1"]))
    return labels.renamed(name_indexes(labels.coded.values, names, labels.place_of))


def flags_as_classes(labels: Sequence[str], classes: Sequence[str]) -> list[str]:
    """Spell labels of true and false as the two classes, such as 0 and 1, that mean the same. Other labels stay."""
    by_meaning = {flag_of(name): name for name in classes}
    comparable = len(classes) == 2 and by_meaning.keys() == {True, False} and are_flags(classes) and are_flags(labels)
    if not comparable or set(labels) & set(classes):
        return list(labels)
    return [by_meaning.get(flag_of(label), label) for label in labels]


def match_by_case(classes: Collection[str], labels: Collection[str]) -> dict[str, str]:
    """Map each class to the label that differs from it only in letter case, where nothing else is spelt like either."""
    alike: dict[str, set[str]] = defaultdict(set)
    for name in (*classes, *labels):
        alike[name.lower()].add(name)
    scored, labelled = set(classes), set(labels)
    matches = {}
    for names in alike.values():
        only_scored, only_labelled = names - labelled, names - scored
        if len(names) == 2 and len(only_scored) == len(only_labelled) == 1:
            matches[only_scored.pop()] = only_labelled.pop()
    return matches
