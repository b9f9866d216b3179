"""Paths into nested cells, such as `reviews[0].verdict.score`. Each becomes a plain column of that name."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from pytest_shipgate.read.formats.header import is_number
from pytest_shipgate.read.formats.json_records import series_of
from pytest_shipgate.read.formats.loaded import LoadedFile
from pytest_shipgate.read.table.literals import OPENING, read_literals

Step = str | int  # a key, or a position that may count from the end

_STEP = re.compile(r"\.([^.\[\]]+)|\[(-?[0-9]{1,9})\]")
_OFFERED = 30


def steps_of(text: str) -> list[Step] | None:
    """Of what follows the column's name, such as `[0].score`. None if that is no path."""
    steps: list[Step] = []
    position = 0
    while position < len(text):
        if not (step := _STEP.match(text, position)):
            return None
        steps.append(step[1] or int(step[2]))
        position = step.end()
    return steps or None


def with_paths(file: LoadedFile, names: Sequence[str]) -> LoadedFile:
    """A column of the same name wins. A path that leads nowhere in any row adds no column."""
    if not (names := [name for name in names if "." in name or "[" in name]):
        return file
    columns = {column.lower(): column for column in file.schema}
    for name in names:
        cuts = [at for at, mark in enumerate(name) if mark in ".[" and name[:at].lower() in columns]
        if name.lower() in columns or not cuts or not (steps := steps_of(name[cuts[-1] :])):
            continue
        root = name[: cuts[-1]]
        cells = _cells_at(file, root if root in file.schema else columns[root.lower()], steps)
        if cells is not None and cells.null_count() < len(cells):
            file = file.with_column(name, cells)
    return file


def _cells_at(file: LoadedFile, column: str, steps: list[Step]) -> pl.Series | None:
    values = file.objects.get(column)
    if values is None:
        cells = file.select([column]).to_series()
        if cells.dtype != pl.String:
            return _follow_column(cells, steps)
        if not any(map(OPENING.match, cells.drop_nulls().head(20))):
            return None  # plain text, which only shares the start of its name with another file's column
        values = read_literals(cells, file.locate)
    return series_of(column, [_follow_value(value, steps) for value in values])


def _follow_value(value: Any, steps: list[Step]) -> Any:
    for step in steps:
        if isinstance(step, str) and isinstance(value, dict):
            value = value.get(step)
        elif isinstance(step, int) and isinstance(value, list) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def _follow_column(cells: pl.Series, steps: list[Step]) -> pl.Series | None:
    for step in steps:
        if isinstance(cells.dtype, pl.Array):
            cells = cells.arr.to_list()
        elif cells.dtype.is_nested() and not isinstance(cells.dtype, pl.List | pl.Struct):  # a Parquet map
            cells = cells.to_physical()
        if isinstance(step, int) and isinstance(cells.dtype, pl.List):
            cells = cells.list.get(step, null_on_oob=True)
        elif isinstance(cells.dtype, pl.Struct) and step in cells.struct.fields:
            cells = cells.struct.unnest().get_column(str(step))
        elif isinstance(step, str) and (fields := _pair_fields(cells.dtype)):
            key, value = (pl.element().struct.field(field) for field in fields)
            cells = cells.list.eval(value.filter(key.cast(pl.String) == step)).list.first()
        else:
            return None
    return cells


def _pair_fields(dtype: pl.DataType) -> list[str] | None:
    """A map, or an object of scores, is held as a list of pairs."""
    if isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct):
        fields = [field.name for field in dtype.inner.fields]
        return fields if fields in (["key", "value"], ["label", "score"]) else None
    return None


def paths_to_numbers(file: LoadedFile, column: str) -> list[str]:
    """Those of the first row, for a message to offer."""
    first = file.objects[column][:1] if column in file.objects else file.select([column], 1).to_series().to_list()
    return [path for value in first for path, _ in zip(_paths(column, value, 8), range(_OFFERED), strict=False)]


def _paths(path: str, value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, dict) and depth:
        for key, item in value.items():
            if steps_of(f".{key}") == [key]:
                yield from _paths(f"{path}.{key}", item, depth - 1)
    elif isinstance(value, list) and value and depth:
        yield from _paths(f"{path}[0]", value[0], depth - 1)
    elif isinstance(value, str | int | float) and is_number(str(value)):
        yield path
