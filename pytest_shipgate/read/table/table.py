"""The rows of one or more files, read a column at a time. A row can always say where it came from."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Coded
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read import limits
from pytest_shipgate.read.formats.loaded import LoadedFile, is_unnamed, reading
from pytest_shipgate.read.table.cells import as_text, encode, holds_one_each, looks_numeric, refuse_huge_cells
from pytest_shipgate.read.table.paths import paths_to_numbers
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.text import listed, quoted


class Table:
    def __init__(self, parts: Sequence[LoadedFile], rows: Ints | None = None) -> None:
        self.parts, self.rows = parts, rows
        self.name = parts[0].name + (f" and {len(parts) - 1} more" if len(parts) > 1 else "")
        self.headerless = parts[0].headerless
        self._edges = [0, *accumulate(part.height for part in parts)]
        self.height = self._edges[-1] if rows is None else len(rows)
        self.inputs: list[Path] = []  # the files, with those that held no rows
        self.skipped: dict[str, int] = {}  # how many were not read, by reason
        self._coded: dict[str, Coded] = {}
        self._texts: dict[str, pl.Series] = {}

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        first, *others = (part.schema for part in self.parts)
        for part, schema in zip(self.parts[1:], others, strict=True):
            if odd := [column for column in set(first) ^ set(schema) if not is_unnamed(column)]:
                raise DataError(
                    f"{part.name}: its columns differ from those of {self.parts[0].name}; only one has "
                    f"{listed(sorted(odd))}. Give the files the same columns, or narrow the glob."
                )
        return {column: dtype for column, dtype in first.items() if all(column in schema for schema in others)}

    @property
    def left_out(self) -> Counter[str]:
        return sum((Counter(part.left_out) for part in self.parts), Counter(self.skipped))

    def take(self, rows: Ints) -> Table:
        taken = Table(self.parts, rows if self.rows is None else self.rows[rows])
        taken.schema = self.schema
        return taken

    def head(self, count: int) -> Table:
        """The first rows. Only as much of a file is read as they need."""
        return self.take(np.arange(min(count, self.height)))

    def place(self, row: int) -> str:
        row = row if self.rows is None else int(self.rows[row])
        part = bisect_right(self._edges, row) - 1
        return self.parts[part].locate(row - self._edges[part])

    def error(self, row: int, message: str, *fixes: Fix) -> DataError:
        return DataError(f"{self.place(int(row))}: {message}", *fixes)

    def files(self) -> Coded:
        """Each row's file."""
        part = np.repeat(np.arange(len(self.parts)), np.diff(self._edges))
        used, codes = np.unique(part if self.rows is None else part[self.rows], return_inverse=True)
        return Coded(codes, [self.parts[index].name for index in used])

    def fetch(self, columns: Sequence[str]) -> list[pl.Series]:
        end = self._edges[-1] if self.rows is None else int(self.rows.max(initial=0)) + 1
        frames = [
            part.select(columns, None if start + part.height <= end else end - start)
            for part, start in zip(self.parts, self._edges, strict=False)
            if start < max(end, 1)
        ]
        with reading(self.name):
            frame = frames[0] if len(frames) == 1 else _stack(frames)
        found = (frame if self.rows is None else _rows_of(frame, self.rows)).get_columns()
        for cells in found:
            refuse_huge_cells(cells, self.place)
        return found

    def cells(self, column: str) -> pl.Series:
        return self.fetch([column])[0]

    def texts(self, column: str) -> pl.Series:
        if column not in self._texts:
            with reading(self.name):
                self._texts[column] = as_text(self._plain(column))
        return self._texts[column]

    def coded(self, column: str, check_size: Callable[[int], None] | None = None) -> Coded:
        if column not in self._coded:
            place = f"{self.name}, column {quoted(column)}"
            with reading(self.name):
                cells = self._plain(column)
                self._coded[column] = encode(cells, check_size or (lambda size: limits.check_classes(size, place)))
        coded = self._coded[column]
        if check_size:
            check_size(len(coded.values))
        return coded

    def encode_classes(self, items: pl.Series) -> Coded:
        """For class names that come out of this table's list cells."""
        return encode(items, lambda size: limits.check_classes(size, self.name))

    def is_numeric(self, column: str) -> bool:
        if self.schema[column] != pl.String:
            return self.schema[column].is_numeric()
        return looks_numeric(self.parts[0].select([column], 1000).to_series())

    def wraps_one_number(self, column: str) -> bool:
        """Whether each cell is a list of one, which `as_numbers` takes for its item."""
        return holds_one_each(self.head(1000).cells(column)) and holds_one_each(self.cells(column))

    def paths(self) -> list[str]:
        """Names by which the numbers inside nested cells can be asked for."""
        nested = [column for column, dtype in self.schema.items() if dtype.is_nested()]
        return [
            path
            for column in nested
            if column not in self.parts[0].derived
            for path in paths_to_numbers(self.parts[0], column)
        ]

    def sample(self, column: str) -> pl.Series:
        """The first cells, as text."""
        return as_text(self.parts[0].select([column], 1000).to_series())

    def _plain(self, column: str) -> pl.Series:
        if self.schema[column].is_nested():
            raise DataError(f"{self.name}: {quoted(column)} must hold one plain value per row. Name another column.")
        return self.cells(column)


def _rows_of(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    is_a_run = len(rows) and (np.diff(rows) == 1).all()
    return frame.slice(int(rows[0]), len(rows)) if is_a_run else frame[rows]


def _stack(frames: list[pl.DataFrame]) -> pl.DataFrame:
    if any(frame.schema != frames[0].schema for frame in frames):
        # A column that is blank throughout one file has the type of the others.
        frames = [pl.DataFrame([_untyped(c) if c.null_count() == len(c) else c for c in frame]) for frame in frames]
        # Matrices of unlike widths meet as lists, so that the first odd row can be named.
        arrays = [{c: pl.List(t.inner) for c, t in f.schema.items() if isinstance(t, pl.Array)} for f in frames]
        frames = [frame.cast(lists) for frame, lists in zip(frames, arrays, strict=True)]  # type: ignore[arg-type]
    return pl.concat(frames, how="vertical_relaxed", rechunk=False)


def _untyped(cells: pl.Series) -> pl.Series:
    return pl.Series(cells.name, dtype=pl.Null).clear(len(cells))
