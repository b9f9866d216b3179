"""What each column of a table holds, for a user who must say which is which. Ids and free text are never shown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.cells import are_flags, as_text, is_missing
from pytest_shipgate.read.columns import named_like
from pytest_shipgate.read.files import is_unnamed
from pytest_shipgate.read.header import is_number
from pytest_shipgate.read.nested import parse_path, read_literals
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.text import counted, listed, natural_key

SAMPLED_ROWS = 2000
_END_COLUMNS = 20  # a wide table is shown by so many of its first columns, and of its last
_MOST_PATHS = 16  # into one nested column
_MOST_VALUES = 20  # more may be people or things, and not classes
_LEAST_REPEATS = 5  # of a value that is shown
SCORES, FLAGS, LISTS, OBJECTS = "numbers", "yes or no", "lists", "objects"


class Column(NamedTuple):
    """A column, or a path into one, as some of its rows show it."""

    name: str
    kind: str
    shown: str = ""  # a few of its values, their range, or only their number
    cells: tuple[str, ...] = ()  # for comparing columns; they may be private


def describe_columns(table: Table, private: list[str]) -> list[Column]:
    """Describe a table's columns, and the paths into its nested ones. No value of a `private` column is shown.

    >>> from pytest_shipgate.read.files import LoadedFile
    >>> frame = pl.DataFrame({"user": ["ann", "bo"] * 5, "pet": ["cat", "dog"] * 5, "p": np.arange(10) / 10})
    >>> [column.shown for column in describe_columns(Table([LoadedFile("s.csv", frame, 10, str)]), [])]
    ['2 different values', "'cat', 'dog'", 'from 0 to 0.9']
    """
    rows = np.sort(np.random.default_rng(0).choice(table.height, min(table.height, SAMPLED_ROWS), replace=False))
    names = [name for name in table.schema if not is_unnamed(name)]
    hidden = {name.lower() for name in private}
    columns = []
    for name in dict.fromkeys([*names[:_END_COLUMNS], *names[-_END_COLUMNS:]]):
        try:
            for path, values in _with_paths(table, name, rows):
                columns.append(_describe(path, values, path.lower() in hidden or named_like("private", path)))
        except DataError:
            columns.append(Column(name, "unreadable"))
    return columns


def _with_paths(table: Table, name: str, rows: Ints) -> Iterator[tuple[str, list[Any]]]:
    """Yield some rows of a column, and then of each path to the plain values inside it."""
    if not table.schema[name].is_nested():
        yield name, table.take(rows).texts(name).to_list()
        return
    stored = Table([part._replace(derived={}) for part in table.parts]).take(rows)
    if stored.schema.get(name) == pl.String:  # a path follows the text in the file, and not the lists made from it
        values = read_literals(stored.cells(name), stored.place)
    elif all(name in part.objects and name not in part.derived for part in table.parts):
        written = [value for part in table.parts for value in part.objects[name]]
        values = [written[row] for row in rows]
    else:
        cells = table.take(rows).cells(name)
        values = cells.head(max(1, len(cells) * 2**22 // max(int(cells.estimated_size()), 1))).to_list()
        if cells.dtype == pl.List(pl.Struct({"label": pl.String, "score": pl.Float64})):  # how objects are kept
            values = [value and {pair["label"] or "": pair["score"] for pair in value} for value in values]
    yield name, values
    leaves = [dict(_leaves(name, value, depth=8)) if _has_records(value) else {} for value in values]
    # A key that few rows have may itself be an id.
    times = Counter(path for found in leaves for path in found)
    for path in [path for path in times if 2 * times[path] >= len(leaves)][:_MOST_PATHS]:
        yield path, [found.get(path) for found in leaves]


def _has_records(value: Any) -> bool:
    """Whether a value is an object, or a list of more than plain values."""
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(v, dict | list) for v in value[:1]))


def _leaves(path: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """Yield the path to each plain value inside a value. Of a list, only the first two items are followed."""
    if isinstance(value, dict) and depth:
        for key in [key for key in value if parse_path(f".{key}") == [key]][:_MOST_PATHS]:
            yield from _leaves(f"{path}.{key}", value[key], depth - 1)
    elif isinstance(value, list) and depth:
        for index, item in enumerate(value[:2]):
            yield from _leaves(f"{path}[{index}]", item, depth - 1)
    else:
        yield path, value


def _describe(name: str, values: list[Any], private: bool) -> Column:
    """Tell the kind of a column from its values, and choose what may be shown of them."""
    if any(isinstance(value, dict) for value in values):
        return Column(name, OBJECTS)
    if lengths := [len(value) for value in values if isinstance(value, list)]:
        least = f"{min(lengths)} to " if min(lengths) < max(lengths) else ""
        return Column(name, LISTS, f"of {least}{counted(max(lengths), 'item')}")
    cells = tuple(as_text(pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)))
    times = Counter(cell for cell in cells if not is_missing(cell))
    if not times:
        return Column(name, "blank")
    numbers = [float(cell.replace(",", ".").replace("\u2212", "-")) for cell in times if is_number(cell)]
    if 2 * len(numbers) <= len(times):
        kind = LISTS if all(cell[0] + cell[-1] in ("[]", "()") for cell in times) else "text"
    else:
        kind = "whole numbers" if all(number.is_integer() for number in numbers) else SCORES
    if are_flags(times) and len(times) > 1:
        kind = FLAGS

    few = len(times) <= _MOST_VALUES and all(len(cell) <= 30 and len(cell.split()) <= 3 for cell in times)
    repeated = sorted((cell for cell in times if times[cell] >= _LEAST_REPEATS), key=natural_key)
    if few and not private and 2 * len(repeated) > len(times) and not any("@" in cell for cell in times):
        rarer = len(times) - len(repeated)
        shown = listed(repeated, 6) + (f" ({rarer} more, which are rare)" if rarer else "")
    elif kind == SCORES and not private:
        shown = f"from {min(numbers):.4g} to {max(numbers):.4g}"
    else:
        shown = "all different" if len(times) == len(cells) else counted(len(times), "different value")
    return Column(name, kind, shown + (", and blanks" if times.total() < len(cells) else ""), cells)
