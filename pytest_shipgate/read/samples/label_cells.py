"""The classes that cells name: one each, a list, a list that was printed, or several between separators."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Coded
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.samples.flags import are_flags
from pytest_shipgate.read.table.cells import flatten, matching
from pytest_shipgate.read.table.literals import unquoted
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.stats.arrays import Bools, Ints
from pytest_shipgate.text import quoted

_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?[0-9]+(?:\.0*)?|[Tt]rue|[Ff]alse"""
# For Polars, whose expressions take time in proportion to the cell, however it is made.
_PRINTED_LIST = rf"^\[\s*(?:(?:{_ITEM})(?:\s*,\s*|\s+))*(?:{_ITEM})?\]$"


class LabelCells(NamedTuple):
    items: Coded
    row: Ints | None  # whose each item is; None: one for each row
    empty: Bools  # rows without a list, which is not the same as an empty list
    width: int | None = None  # of a multi-hot matrix: then the items are its flags, row by row


def read_cells(table: Table, column: str, separator: str | None, unlabelled: tuple[str, ...] = ()) -> LabelCells:
    if table.schema[column].is_nested():
        return _from_lists(table.cells(column), table, unlabelled)
    if separator:
        return _from_separated(table, column, separator)
    coded = table.coded(column)
    if (lists := printed_lists(coded.values)) is not None:
        return _from_lists(pl.Series(column, lists, pl.List(pl.String)).gather(coded.codes), table, unlabelled)
    return LabelCells(coded, None, np.zeros(table.height, bool))


def printed_lists(values: list[str]) -> list[list[str] | None] | None:
    """The items of each, if all that are not blank are lists as Python, NumPy or JSON print them."""
    filled = [value for value in values if value]
    if not filled or not filled[0].startswith("[") or not pl.Series(filled).str.contains(_PRINTED_LIST).all():
        return None
    items = pl.Series(values).str.extract_all(_ITEM).to_list()
    return [list(map(_name_in, found)) if value else None for value, found in zip(values, items, strict=True)]


def _name_in(item: str) -> str:
    if "\\" in item:
        with suppress(ValueError):
            return unquoted(item)
    return item[1:-1] if item[0] in "'\"" else item.removesuffix(".")


def _from_separated(table: Table, column: str, separator: str) -> LabelCells:
    # As stored, since "1,0" is two classes here and not the number 1.
    cells = table.cells(column) if table.schema[column] == pl.String else table.texts(column)
    lists = cells.str.split(separator).list.eval(pl.element().filter(pl.element().str.strip_chars() != ""))
    items, lengths = flatten(lists)
    return LabelCells(table.encode_classes(items), np.repeat(np.arange(len(lengths)), lengths), lengths == 0)


def _from_lists(cells: pl.Series, table: Table, unlabelled: tuple[str, ...]) -> LabelCells:
    if not isinstance(cells.dtype, pl.List | pl.Array) or cells.dtype.inner.is_nested():
        raise DataError(
            f"{table.name}: {quoted(cells.name)} holds objects. Give a class, or a list of classes, per row."
        )
    items, lengths = flatten(cells)
    coded, empty, size = table.encode_classes(items), cells.is_null().to_numpy(), int(lengths.max(initial=0))
    # Rows of equal length are multi-hot when they hold only flags, or are a bare matrix of numbers.
    bare_matrix = table.headerless and items.dtype != pl.String
    flags = are_flags(set(coded.values) - meant_by(unlabelled, coded.values), letters=False)
    multi_hot = size > 1 and (lengths[~empty] == size).all() and (bare_matrix or flags)
    return LabelCells(coded, np.repeat(np.arange(len(lengths)), lengths), empty, size if multi_hot else None)


def meant_by(typed: tuple[str, ...], values: list[str]) -> set[str]:
    return {value for text in typed for value in matching(text, values)}
