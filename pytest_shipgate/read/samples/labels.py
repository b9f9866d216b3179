"""The true classes of samples, from each way of writing them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pytest_shipgate.config.source import PLACEHOLDER
from pytest_shipgate.dataset import Coded, Truth
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.samples.flags import are_flags, yes_or_no
from pytest_shipgate.read.samples.label_cells import LabelCells, meant_by, read_cells
from pytest_shipgate.read.samples.roles import label_columns
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.read.table.cells import is_missing, names_of
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.stats.arrays import Bools, Ints, grouped, split
from pytest_shipgate.text import listed, quoted


class Labels(NamedTuple):
    coded: Coded
    sample: Ints | None  # None: one label for each sample
    blank: Bools  # samples with a blank label, for any class
    unknown: Bools  # samples of which nothing is known: all their labels are blank or `unlabelled`
    place: Callable[[int], str]  # of a sample
    hidden: Mapping[str, Ints] = {}  # by class, the samples whose label for it is not known
    width: int | None = None  # of a multi-hot matrix, whose classes are its column numbers
    judged: tuple[Coded, Ints] | None = None  # with `correct`: the class and sample of each row, right or wrong

    def place_of(self, value: str) -> str:
        pair = self.coded.first(value)
        return self.place(pair if self.sample is None else int(self.sample[pair]))

    def renamed(self, names: Iterable[str]) -> Labels:
        renaming = dict(zip(self.coded.values, names, strict=True))
        hidden: dict[str, Ints] = {}
        for old, samples in self.hidden.items():
            new = renaming[old]
            hidden[new] = np.union1d(hidden[new], samples) if new in hidden else samples
        judged = self.judged and (self.judged[0].renamed(renaming.values()), self.judged[1])
        return self._replace(coded=self.coded.renamed(renaming.values()), hidden=hidden, judged=judged)

    def truth(self) -> Truth:
        if self.sample is None:
            return Truth(self.coded)
        pairs = _each_once(self.coded, self.sample)
        truth = Truth(*pairs)
        hidden = {name: np.setdiff1d(samples, truth.positives(name)) for name, samples in self.hidden.items()}
        judged = self.judged and Truth(*_each_once(*self.judged))
        return Truth(*pairs, hidden, judged) if hidden or judged else truth


def _each_once(classes: Coded, sample: Ints) -> tuple[Coded, Ints]:
    """Pairs of a class and a sample, in the order of the samples, as `Truth` needs them."""
    size = max(len(classes.values), 1)
    sample, codes = np.divmod(np.unique(sample.astype(np.int64) * size + classes.codes), size)
    return Coded(codes, classes.values), sample


def read_labels(side: SampleTable, settings: SampleSettings, binary: bool) -> Labels:
    column = side.roles.get("label")
    if column is None:
        return _from_correct(side, settings)
    if PLACEHOLDER in column:
        return _from_columns(side, settings)
    # A truth file for long scores has a row per true class. In the score file, a sample's rows repeat its label.
    several = side.owner is not None and "class" not in side.roles
    table = side.table if several else side.per_sample(column)
    cells = read_cells(table, column, settings.label_separator, settings.unlabelled)
    if cells.width:
        labels = _from_multi_hot(cells, table, column, settings)
    elif cells.row is None:
        labels = _from_one_each(cells.items, table, settings, binary)
    else:
        labels = _from_lists(cells, table, column, settings)
    if not several or side.owner is None:
        return labels
    return labels._replace(
        sample=side.owner if labels.sample is None else side.owner[labels.sample],
        blank=_any_row(side, labels.blank),
        unknown=_any_row(side, labels.unknown),
        place=side.by_sample.place,
        hidden={name: np.unique(side.owner[rows]) for name, rows in labels.hidden.items()},
    )


def _any_row(side: SampleTable, rows: Bools) -> Bools:
    return rows if side.owner is None else np.bincount(side.owner[rows], minlength=side.size) > 0


def _unlabelled(coded: Coded, settings: SampleSettings) -> Bools:
    return coded.where(meant_by(settings.unlabelled, coded.values).__contains__)


def _from_one_each(coded: Coded, table: Table, settings: SampleSettings, binary: bool) -> Labels:
    stated = meant_by(settings.unlabelled, coded.values)
    blanks = (_blank_spellings(set(coded.values) - stated, settings) if binary else {""}) - stated
    blank = coded.where(blanks.__contains__)
    return Labels(coded, None, blank, blank | coded.where(stated.__contains__) if stated else blank, table.place)


def _blank_spellings(values: set[str], settings: SampleSettings) -> set[str]:
    """In a binary file. Leaving out a class of negatives would raise the precision, so a word must be plainly blank."""
    words = set(filter(is_missing, values))
    if are_flags(values):
        return words
    if settings.blank_labels != "skip" or is_missing(settings.positive or "other") or "" in values:
        return {""}  # a file has one way of writing a blank
    return {word for word in words if word.lower() != "none"}


def _from_lists(cells: LabelCells, table: Table, column: str, settings: SampleSettings) -> Labels:
    assert cells.row is not None
    # Joining no classes gives an empty cell, so that is what one means unless `blank_labels` is set.
    joined = settings.label_separator and not table.schema[column].is_nested()
    blank = cells.empty & (not joined or settings.blank_labels is not None)
    blank[cells.row[cells.items.where(lambda value: not value)]] = True
    unknown = blank.copy()
    unknown[cells.row[_unlabelled(cells.items, settings)]] = True
    return Labels(cells.items, cells.row, blank, unknown, table.place)


def _flags(
    coded: Coded, place: Callable[[int], str], column: str, settings: SampleSettings
) -> tuple[Bools, Bools, Bools]:
    """Which cells say yes, which are blank, and which say nothing: the blank and the `unlabelled` ones."""
    stated = meant_by(settings.unlabelled, coded.values)
    known = coded.renamed("" if value in stated else value for value in coded.values)
    blank = coded.where(lambda value: is_missing(value) and value not in stated)
    return yes_or_no(known, place, column), blank, known.where(is_missing)


def _from_multi_hot(cells: LabelCells, table: Table, column: str, settings: SampleSettings) -> Labels:
    assert cells.width
    width, rows = cells.width, np.flatnonzero(~cells.empty)
    flags = _flags(cells.items, lambda item: table.place(int(rows[item // width])), column, settings)
    hot, blank_cells, unknown_cells = (mask.reshape(-1, width) for mask in flags)
    blank, unknown = cells.empty.copy(), cells.empty.copy()
    blank[rows], unknown[rows] = blank_cells.any(axis=1), unknown_cells.all(axis=1)
    hidden = {str(index): rows[unknown_cells[:, index]] for index in np.flatnonzero(unknown_cells.any(axis=0))}
    row, codes = hot.nonzero()
    return Labels(Coded(codes, list(map(str, range(width)))), rows[row], blank, unknown, table.place, hidden, width)


def _from_columns(side: SampleTable, settings: SampleSettings) -> Labels:
    columns = flag_columns(side.table, side.roles["label"], label_columns(side, settings), "label")
    blank, unknown = np.zeros(side.size, bool), np.ones(side.size, bool)
    positives, hidden = [], {}
    for column in columns:
        table = side.per_sample(column)
        hot, blank_cells, unknown_cells = _flags(table.coded(column), table.place, column, settings)
        blank |= blank_cells
        unknown &= unknown_cells
        positives.append(np.flatnonzero(hot))
        if unknown_cells.any():
            hidden[column] = np.flatnonzero(unknown_cells)
    codes = np.repeat(np.arange(len(columns)), [len(samples) for samples in positives])
    labels = Labels(
        Coded(codes, list(columns)), np.concatenate(positives), blank, unknown, side.by_sample.place, hidden
    )
    return labels.renamed(names_of(columns.values()))


def flag_columns(table: Table, pattern: str, fitting: dict[str, str], role: str) -> dict[str, str]:
    """Of the columns that fit a pattern, those that it means. A bare one also fits columns of text."""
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


def _from_correct(side: SampleTable, settings: SampleSettings) -> Labels:
    table, column = side.table, side.roles["correct"]
    right, blank, unknown = _flags(table.coded(column), table.place, column, settings)
    classes = table.coded(side.roles["class"])
    sample = np.arange(table.height) if side.owner is None else side.owner
    hidden = {}
    if unknown.any():
        order, edges = grouped(classes.codes[unknown], len(classes.values))
        by_class = zip(classes.values, split(sample[unknown][order], edges), strict=True)
        hidden = {name: np.unique(samples) for name, samples in by_class if len(samples)}
    coded = Coded(classes.codes[right], classes.values)
    judged = Coded(classes.codes[~unknown], classes.values), sample[~unknown]
    blank, unknown = _any_row(side, blank), ~_any_row(side, ~unknown)
    return Labels(coded, sample[right], blank, unknown, side.by_sample.place, hidden, judged=judged)
