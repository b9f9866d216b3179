"""Reading Python objects: the table that a user's function returns, and the columns of any library."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, is_dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.functions import call_function
from pytest_shipgate.read.binary import series_from_array
from pytest_shipgate.read.files import LoadedFile, Request, clean_column_names, locate_by_row, make_frame
from pytest_shipgate.read.json import series_from_values
from pytest_shipgate.text import printable

ARGUMENTS = "the arguments"  # the place of arrays that are passed in Python
_Column = tuple[pl.Series, list[Any] | None]  # with its nested cells as they were given, for paths to follow


def read_function(name: str, request: Request) -> LoadedFile:
    """Read the table that `FILE.py::FUNCTION` returns. The path of the request is the config's folder."""
    place = printable(name)
    (headings, columns), code = call_function(name, request.path, partial(_convert_table, place))
    names = clean_column_names([request.bare_column] if headings is None else headings, place)
    named = dict(zip(names, columns, strict=True))
    frame = make_frame([cells.alias(column) for column, (cells, _) in named.items()], place)
    objects = {column: values for column, (_, values) in named.items() if values is not None}
    file = LoadedFile(place, frame, frame.height, locate_by_row(place), objects=objects, code=code)
    return file._replace(headerless=headings is None)


def _convert_table(place: str, table: Any) -> tuple[list[str] | None, list[_Column]]:
    """Return a table's headings and columns. A bare array or list has one column and no headings."""
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    elif isinstance(table, Iterator):
        table = list(table)
    if (named := _named_columns(table, place)) is not None:
        return [str(name) for name, _ in named], [_convert_column(str(name), values, place) for name, values in named]
    if isinstance(table, list) or hasattr(table, "__array__"):
        return None, [_convert_column("the result", table, place)]
    raise DataError(
        f"{place}: it returned {'nothing' if table is None else f'a {type(table).__name__}'}, which is no table. "
        "Return a Polars, pandas or Arrow table, a dict of columns, or a list of dicts."
    )


def _named_columns(table: Any, place: str) -> list[tuple[Any, Any]] | None:
    """Return the name and the values of each column, or None if the table names none."""
    if isinstance(table, pl.DataFrame):
        return list(table.to_dict().items())
    if isinstance(table, Mapping):
        if table and not any(map(_is_list_like, table.values())):  # its keys may be ids, so the message names none
            raise DataError(
                f"{place}: its dict holds no lists, so its keys are not columns. Return a list of dicts, one for each "
                "row, or a dict with a list for each column."
            )
        return list(table.items())
    if hasattr(table, "iloc") and hasattr(table, "columns"):  # pandas, whose index shows if rows were shuffled
        index = table.index
        levels = [(name or "", index.get_level_values(level)) for level, name in enumerate(index.names)]
        return [*table.items(), *(level for level in levels if level[0] not in table.columns)]
    if _is_arrow(table) and hasattr(table, "column_names"):
        return list(zip(table.column_names, table.columns, strict=True))
    if isinstance(table, np.ndarray) and table.dtype.names:
        return [(name, table[name]) for name in table.dtype.names]
    if isinstance(table, list | tuple) and table and _as_record(table[0]) is not None:
        records = []
        for row, value in enumerate(table):
            if (record := _as_record(value)) is None:
                raise DataError(f"{locate_by_row(place)(row)}: this is not a record like the first. Remove it.")
            records.append(record)
        keys = dict.fromkeys(key for record in records for key in record)
        return [(key, [record.get(key) for record in records]) for key in keys]
    if isinstance(table, list) and table and isinstance(table[0], tuple):
        raise DataError(f"{place}: its rows are tuples, which do not name their columns. Return a dict for each row.")
    return None


def _as_record(row: Any) -> Mapping[Any, Any] | None:
    """Return a dict, a named tuple, a dataclass or a database's row as a mapping, and anything else as None."""
    if isinstance(row, Mapping):
        return row
    if is_dataclass(row) and not isinstance(row, type):
        return asdict(row)
    if hasattr(row, "_asdict"):
        return dict(row._asdict())
    return dict(row) if hasattr(row, "keys") else None


def _convert_column(name: str, values: Any, place: str) -> _Column:
    """Convert one column, and keep its cells if they are nested Python objects."""
    cells = to_series(name, values, place)
    from_python = isinstance(cells.dtype, pl.List) and not isinstance(values, pl.Series) and not _is_arrow(values)
    return cells, list(map(_to_python, values)) if from_python else None


def _is_list_like(values: Any) -> bool:
    """Whether something holds a value for each row, as a list, an array or a column does."""
    is_array = hasattr(values, "toarray") or (hasattr(values, "__array__") and not isinstance(values, np.generic))
    return (is_array or isinstance(values, Sequence)) and not isinstance(values, str | bytes | Mapping | set)


def _is_arrow(values: Any) -> bool:
    return type(values).__module__.startswith("pyarrow")


def to_series(name: str, values: Any, place: str = ARGUMENTS) -> pl.Series:
    """Convert a list, an array or a column of any library to a Polars column."""
    if isinstance(values, pl.Series):
        return (
            series_from_values(name, list(map(_to_python, values))) if values.dtype == pl.Object else values.alias(name)
        )
    if hasattr(values, "toarray"):  # a SciPy sparse matrix
        values = values.toarray()
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    if not _is_list_like(values):
        start = "" if place == ARGUMENTS else f"{place}: "
        raise DataError(
            f"{start}`{printable(name)}` must be a list, an array or a data frame, not {type(values).__name__}."
        )
    if _is_arrow(values):  # NumPy would turn whole numbers beside a blank into floats
        return pl.Series(values).alias(name)
    try:
        array = np.asarray(values)
    except ValueError:  # rows of unlike lengths
        array = np.empty(0, object)
    # NumPy would turn a NaN in a list of names into the name "nan".
    if array.dtype.kind != "O" and not (array.dtype.kind in "US" and isinstance(values, Sequence)):
        return series_from_array(name, array, place)
    items = list(values) if isinstance(values, Sequence) else array.tolist()
    return series_from_values(name, items if set(map(type, items)) == {str} else list(map(_to_python, items)))


def _to_python(value: Any) -> Any:
    """Convert a value to plain Python lists, dicts and scalars, with None for every kind of blank."""
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' blanks
        return None
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _to_python(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [item if type(item) is float else _to_python(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    return None if isinstance(value, float) and value != value else value
