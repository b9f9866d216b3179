"""A table whose columns have their roles, and whose rows belong to samples."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from pytest_shipgate.config.source import RANK
from pytest_shipgate.read.samples.ids import changes, joined
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.stats.arrays import Bools, Ints
from pytest_shipgate.text import quoted

Roles = dict[str, str]


@dataclass(frozen=True)
class SampleTable:
    """A table, and the sample that each of its rows belongs to."""

    table: Table
    roles: Roles  # the column or pattern of each, apart from the id
    id_columns: tuple[str, ...] = ()
    owner: Ints | None = None  # None: row i is sample i
    first: Ints | None = None  # each sample's first row

    @property
    def size(self) -> int:
        return self.table.height if self.first is None else len(self.first)

    @cached_property
    def by_sample(self) -> Table:
        return self.table if self.first is None else self.table.take(self.first)

    @property
    def is_long(self) -> bool:
        """Whether a row holds one predicted class, so that a sample may have several rows."""
        column = self.roles.get("class", RANK)
        return RANK not in column and not self.table.schema[column].is_nested()

    def row_ids(self) -> pl.Series:
        return joined(self.table, self.id_columns)

    def ids(self) -> pl.Series:
        return joined(self.by_sample, self.id_columns)

    def per_sample(self, column: str) -> Table:
        """A table with a row per sample, once the rows of each sample agree on `column`."""
        if self.owner is not None and not self._runs_agree(cells := self.table.cells(column), self.owner):
            self.check_agree(cells if cells.dtype.is_nested() else self.table.texts(column), quoted(column))
        return self.by_sample

    def _runs_agree(self, cells: pl.Series, owner: Ints) -> bool:
        """A quick proof for the usual file, in which a sample's rows lie together and are spelt alike."""
        starts = owner[1:] != owner[:-1]
        return bool(np.count_nonzero(starts) + 1 == self.size and not (changes(cells) & ~starts).any())

    def check_agree(self, cells: pl.Series, what: str) -> None:
        if self.owner is None or self.first is None:
            return
        reference = self.first[self.owner]
        if (differs := cells.ne_missing(cells.gather(reference))).any():
            row = int(differs.arg_true()[0])
            raise self.table.error(
                row,
                f"id {quoted(self.row_ids()[row])} has another {what} than at "
                f"{self.table.place(int(reference[row]))}. The rows of one id are one sample, so they must agree.",
            )

    def keep(self, samples: Bools) -> SampleTable:
        """The rows of these samples, which then have to be aligned again."""
        rows = samples[: self.size] if self.owner is None else samples[self.owner]
        return SampleTable(self.table.take(np.flatnonzero(rows)), self.roles, self.id_columns)


def find_role(role: str, sides: list[SampleTable]) -> tuple[Table, str] | None:
    """The column of a role that either table may have, and a table with a row for each sample."""
    return per_sample([(side, side.roles[role]) for side in sides if role in side.roles], sides[-1])


def per_sample(holders: list[tuple[SampleTable, str]], truth: SampleTable) -> tuple[Table, str] | None:
    """The first of these columns that has a value for every sample. The score table lacks the unscored ones."""
    for side, column in holders:
        if side.size == truth.size:
            return side.per_sample(column), column
    for side, column in holders:
        raise truth.by_sample.error(
            side.size,
            f"this sample has no row in {side.table.name}, so its {quoted(column)} is unknown. "
            f"Put that column in {truth.table.name}.",
        )
    return None
