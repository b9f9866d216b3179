"""Finding the column that plays each role: label, score, id, fold and the rest."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.config.source import PLACEHOLDER, RANK
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.columns import (
    has_fractions,
    listed_columns,
    look_like_folds,
    match_pattern,
    named_as_truth,
    named_like,
    unclear_column_error,
    varies,
)
from pytest_shipgate.read.files import ExpectedColumns, is_unnamed
from pytest_shipgate.read.nested import is_path_into
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.arrays import Bools, Ints
from pytest_shipgate.text import counted, did_you_mean, listed, quoted

Roles = dict[str, str]
LABEL_NAMES = ("label", "y_true", "truth", "target")
# A longer list would change the folds of configs that exist.
USUAL_NAMES = {
    "label": LABEL_NAMES,
    "score": ("score",),
    "fold": ("fold", "kfold"),
    "id": ("id",),
}
_IN_EITHER_TABLE = ("fold", "id", "group", "count", "weight", "time")


class SampleSettings(NamedTuple):
    """The keys of a layer that turn rows into labelled samples."""

    columns: Mapping[str, str]
    id_parts: tuple[str, ...]  # of an id that is several columns, which is then not among `columns`
    truth_id: tuple[str, ...]  # the id's columns in the truth, where they have other names
    where: Mapping[str, str]
    slices: tuple[str, ...]
    folds: int | str | None
    fold_count: int
    positives: tuple[str, ...]
    label_separator: str | None
    blank_labels: str | None
    blank_scores: str
    unlabelled: tuple[str, ...]
    sampled_by: Literal["label", "score"] | None
    independent_rows: bool


@dataclass(frozen=True)
class SampleTable:
    """A table with the roles of its columns, and the sample that each of its rows belongs to.

    A layer has a list of these: the score table, and then the truth table if there is one.
    """

    table: Table
    roles: Roles  # the column or pattern of each, apart from the id
    id_columns: tuple[str, ...] = ()
    owner: Ints | None = None  # each row's sample; None if row i is sample i
    first: Ints | None = None  # each sample's first row

    @property
    def size(self) -> int:
        """The number of samples."""
        return self.table.height if self.first is None else len(self.first)

    @cached_property
    def by_sample(self) -> Table:
        """A table with the first row of each sample."""
        return self.table if self.first is None else self.table.take(self.first)

    @property
    def is_long(self) -> bool:
        """Whether a row holds one predicted class, so that a sample may have several rows."""
        column = self.roles.get("class", RANK)
        return RANK not in column and not self.table.schema[column].is_nested()

    def row_ids(self) -> pl.Series:
        """Return the id of each row."""
        return combine_ids(self.table, self.id_columns)

    def ids(self) -> pl.Series:
        """Return the id of each sample."""
        return combine_ids(self.by_sample, self.id_columns)

    def per_sample(self, column: str) -> Table:
        """Return a table with one row per sample, after checking that each sample's rows agree on `column`."""
        if self.owner is not None:
            dtype = self.table.schema[column]
            cells = self.table.cells(column) if dtype.is_nested() or dtype.is_numeric() else self.table.texts(column)
            self.check_agree(cells, quoted(column))
        return self.by_sample

    def check_agree(self, cells: pl.Series, what: str) -> None:
        """Refuse a sample whose rows have different cells. `what` names the cells in the message."""
        if self.owner is None or self.first is None:
            return
        reference = self.first[self.owner]
        if (differs := cells.ne_missing(cells.gather(reference))).any():
            row = int(differs.arg_true()[0])
            raise self.table.error(
                row,
                f"this row's id has another {what} than at "
                f"{self.table.place(int(reference[row]))}. The rows of one id are one sample, so they must agree.",
            )

    def keep(self, samples: Bools) -> SampleTable:
        """Keep the rows of some samples. The result has to be aligned again."""
        rows = samples[: self.size] if self.owner is None else samples[self.owner]
        return SampleTable(self.table.take(np.flatnonzero(rows)), self.roles, self.id_columns)


def find_role_column(role: str, tables: list[SampleTable]) -> tuple[Table, str] | None:
    """Return a table with one row per sample and its column for a role, from whichever table has that role."""
    return first_complete_column(
        [(sample_table, sample_table.roles[role]) for sample_table in tables if role in sample_table.roles], tables[-1]
    )


def first_complete_column(holders: list[tuple[SampleTable, str]], truth: SampleTable) -> tuple[Table, str] | None:
    """Return the first of these columns that has a value for every sample, with its table.

    The score table may lack samples that were not scored.
    """
    if not holders:
        return None
    for sample_table, column in holders:
        if sample_table.size == truth.size:
            return sample_table.per_sample(column), column
    sample_table, column = holders[0]
    raise truth.by_sample.error(
        sample_table.size,
        f"this sample has no row in {sample_table.table.name}, so its {quoted(column)} is unknown. "
        f"Put that column in {truth.table.name}.",
    )


def expected_columns(settings: SampleSettings) -> ExpectedColumns:
    """Return the columns that a reader must know of, to find the header and to keep names such as 007 as text."""
    text = {name for role, name in settings.columns.items() if role not in ("score", "weight")}
    text |= {name for role, names in USUAL_NAMES.items() if role not in (*settings.columns, "score") for name in names}
    text |= {*settings.id_parts, *settings.truth_id, *settings.where, *settings.slices}
    weights = frozenset(name for role, name in settings.columns.items() if role == "weight")
    return ExpectedColumns(frozenset(text), frozenset([settings.columns.get("score", "score")]), weights)


def find_column(name: str, table: Table) -> str | None:
    """Return the column of this exact name, or else the only one that differs in letter case."""
    if name in table.schema:
        return name
    alike = [column for column in table.schema if column.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else None


def missing_column_error(name: str, key: str, tables: Iterable[Table]) -> DataError:
    """Return the error for a column that a key of the config names, and no table has."""
    tables = list(tables)
    columns = [column for table in tables for column in table.schema if not is_unnamed(column)]
    return DataError(
        f"{' or '.join(table.name for table in tables)}: there is no column {quoted(name)}, which `{key}` names."
        f"{did_you_mean(name, columns)} Use one of {listed(columns, 30)}."
    )


def find_roles(tables: list[Table], settings: SampleSettings, needs_label: bool = True) -> list[SampleTable]:
    """Find the column of each role, as `columns` names it or else by its usual name.

    `tables` are the score table, then any truth table. A pattern stays a pattern.
    """
    found = _named_roles(tables, settings)
    if "label" not in settings.columns and "correct" not in settings.columns:
        _assign_usual_column("label", tables[-1], found[-1], ())
        if needs_label and "label" not in found[-1]:
            raise _no_label_error(tables)

    labels = () if "class" in found[0] else _plain_labels(tables[-1], found[-1].get("label"), settings)
    if "score" not in settings.columns and "prediction" not in found[0]:
        _assign_usual_column("score", tables[0], found[0], labels)
    if "fold" not in settings.columns and settings.folds != "files":
        for table, roles in zip(tables, found, strict=True):
            _assign_usual_column("fold", table, roles, labels)
    if "id" not in settings.columns and not settings.id_parts:
        for table, roles in zip(tables[:1] if settings.truth_id else tables, found, strict=False):
            _assign_usual_column("id", table, roles, labels)

    sample_tables: list[SampleTable] = []
    for table, roles in zip(tables, found, strict=True):
        _refuse_shared_column(table, roles)
        if settings.truth_id and sample_tables:
            ids = _truth_id_columns(sample_tables[0], table, settings)
        else:
            ids = (roles.pop("id"),) if "id" in roles else tuple(_id_part(name, table) for name in settings.id_parts)
        sample_tables.append(SampleTable(table, roles, ids))
        table.refuse_repeats({*roles.values(), *used_columns(sample_tables[-1], settings)})
    return sample_tables


def _named_roles(tables: list[Table], settings: SampleSettings) -> list[Roles]:
    """Return, for each table, the columns of the roles that `columns` names."""
    found: list[Roles] = [{} for _ in tables]
    for role, name in settings.columns.items():
        searched = list(zip(tables, found, strict=True))
        if role not in _IN_EITHER_TABLE or (role == "id" and settings.truth_id):
            searched = searched[-1:] if role == "label" else searched[:1]
        for table, roles in searched:
            if table.headerless and role in ("label", "score", "prediction"):
                roles[role] = next(iter(table.schema))
            elif PLACEHOLDER in name or RANK in name:
                roles[role] = name
            elif column := find_column(name, table):
                roles[role] = column
        if role in ("id", "fold") and name.lower() == "none":
            continue
        if not any(role in roles for roles in found):
            raise missing_column_error(name, f"columns: {role}", (table for table, _ in searched))
        if role == "id":
            for table, roles in searched:
                if "id" not in roles:  # the other file may call it plain `id`
                    _assign_usual_column("id", table, roles, ())
                if "id" not in roles and not table.headerless:
                    raise DataError(
                        f"{missing_column_error(name, 'columns: id', [table])} If the files call the id differently, "
                        "`id` names it in the scores, and `truth_id` in the truth."
                    )
    return found


def _truth_id_columns(scores: SampleTable, truth: Table, settings: SampleSettings) -> tuple[str, ...]:
    """Return the columns that `truth_id` names, which stand for those of the scores' id, in order."""
    if len(scores.id_columns) != len(settings.truth_id):
        raise DataError(
            f"{scores.table.name}: `truth_id` names {listed(settings.truth_id)}, so the scores need an id of "
            f"{counted(len(settings.truth_id), 'column')} too. Name it with `columns: {{id: NAME}}`."
        )
    return tuple(_id_part(name, truth, "truth_id") for name in settings.truth_id)


def _id_part(name: str, table: Table, role: str = "id") -> str:
    """Return one column of an id that has several."""
    if column := find_column(name, table):
        return column
    raise missing_column_error(name, f"columns: {role}", [table])


def _assign_usual_column(role: str, table: Table, roles: Roles, classes: Collection[str]) -> None:
    """Give a role to the column that has its usual name, if there is one.

    A column of numbers that is named after a class holds that class's scores: `id` is also Indonesian.
    """
    fitting = [
        column
        for column in table.schema
        if column.lower() in USUAL_NAMES[role]
        and column not in roles.values()
        and not (column in classes and table.is_numeric(column))
    ]
    if role == "label" and len(fitting) > 1:
        named = {value for column in fitting if not table.is_numeric(column) for value in table.coded(column).values}
        fitting = [column for column in fitting if not (column in named and table.is_numeric(column))]
    if len(fitting) > 1:
        raise unclear_column_error(table.name, f"more than one column could be the {role}.", role, fitting)
    if fitting:
        roles[role] = fitting[0]


def _plain_labels(table: Table, column: str | None, settings: SampleSettings) -> Collection[str]:
    """Return the distinct labels, if the column has one plain label a row."""
    if column not in table.schema or table.schema[column].is_nested() or settings.label_separator:
        return ()
    return set(table.coded(column).values)


def _refuse_shared_column(table: Table, roles: Roles) -> None:
    """Refuse one column in two roles. The truth as its own score or prediction would pass any target."""
    truth = "correct" if "correct" in roles else "label"
    for one, other in ((truth, "score"), (truth, "class"), (truth, "prediction"), ("class", "score")):
        if one in roles and roles[one] == roles.get(other):
            raise DataError(
                f"{table.name}: {quoted(roles[one])} cannot be both `{one}` and `{other}`. Correct `columns`."
            )


def used_columns(sample_table: SampleTable, settings: SampleSettings) -> set[str]:
    """Return the columns that have a role other than holding the model's scores or predictions."""
    used = _columns_used_by_name(sample_table, settings)
    if PLACEHOLDER in sample_table.roles.get("label", ""):
        used |= label_columns(sample_table, settings).keys()
    label, schema = sample_table.roles.get("label", ""), sample_table.table.schema
    return used | {column for column in schema if is_path_into(label, column) and schema[column].is_nested()}


def _columns_used_by_name(sample_table: SampleTable, settings: SampleSettings) -> set[str]:
    """Return the used columns, apart from those that a label pattern fits."""
    used = {column for role, column in sample_table.roles.items() if role not in ("score", "prediction")}
    used |= {
        column for name in (*settings.where, *settings.slices) if (column := find_column(name, sample_table.table))
    }
    return used | {*sample_table.id_columns, *filter(is_unnamed, sample_table.table.schema)}


def label_columns(sample_table: SampleTable, settings: SampleSettings) -> dict[str, str]:
    """Return the class of each column that fits the label pattern."""
    taken, pattern = _columns_used_by_name(sample_table, settings), sample_table.roles["label"]
    output = sample_table.roles.get("score") or sample_table.roles.get("prediction", "")
    if PLACEHOLDER not in output:
        taken.add(output)
    elif len(output) > len(pattern):  # the longer pattern is the narrower one
        taken |= match_pattern(output, sample_table.table.schema).keys()
    return match_pattern(pattern, [column for column in sample_table.table.schema if column not in taken])


def _no_label_error(tables: list[Table]) -> DataError:
    """Return the error for a layer with no known label column. `tables` are the score table, then any truth table."""
    table = tables[-1]
    if table.headerless:
        return DataError(
            f"{table.name}: it has no header, so it is read as a matrix of scores, and the true classes are missing. "
            "Name their file with `truth`. If one of its columns holds them, name the columns with `header`."
        )
    message = (
        f"{table.name}: no column is called {', '.join(LABEL_NAMES)}, so the true class is unknown. The columns are "
        f"{listed_columns(table)}. Name it with `columns: {{label: NAME}}`, or a 0/1 column for each class with a "
        'pattern such as "{class}" or "{class}_true".'
    )
    if len(tables) == 1:
        message += (
            " If rows are predictions that were marked right or wrong, use `columns: {correct: NAME, class: NAME}`. "
            "If the truth is in another file, name it with `truth`."
        )
    return DataError(message)


def label_candidates(table: Table, taken: Collection[str]) -> list[str]:
    """Return the columns that could hold the truth. None is named like the model's own output."""
    free = [c for c in table.schema if c not in taken and not is_unnamed(c) and not named_like("prediction", c)]
    free = [column for column in free if column.lower() != "score"]
    fitting = [column for column in free if could_be_label(table, column)]
    return [column for column in fitting if named_as_truth(column)] or fitting


def could_be_label(table: Table, column: str) -> bool:
    """Whether a column holds lists of names, or a few distinct names that are not folds."""
    dtype = table.schema[column]
    if dtype.is_nested():
        return isinstance(dtype, pl.List | pl.Array) and not (dtype.inner.is_nested() or named_like("score", column))
    values = table.sample(column)
    few = values.n_unique() <= max(2, len(values) // 2)
    return (
        few
        and not has_fractions(table, column)
        and not look_like_folds(column, values.unique().to_list())
        and varies(table, column)
    )


def combine_ids(table: Table, columns: Sequence[str]) -> pl.Series:
    """Combine several columns into one id, such as `7|doc12`.

    Folds are hashed from it, so its spelling must never change.
    """
    if len(columns) == 1:
        return table.texts(columns[0])
    escaped = [table.texts(column).str.replace_many(["\\", "|"], ["\\\\", "\\|"]) for column in columns]
    return pl.select(pl.concat_str(escaped, separator="|")).to_series()
