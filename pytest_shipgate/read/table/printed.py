"""Score lists that were printed into text cells become the same lists that JSON or Parquet would hold."""

from __future__ import annotations

import re
from functools import partial

import polars as pl

from pytest_shipgate.read.formats.json_records import PAIRS, series_of
from pytest_shipgate.read.formats.loaded import LoadedFile
from pytest_shipgate.read.formats.source import ExpectedColumns
from pytest_shipgate.read.table.cells import refuse_huge_cells
from pytest_shipgate.read.table.literals import CALL, OPENING, read_literals

_RECORDS = re.compile(rf"(?:[\s\[]|{CALL})*\{{")
_NUMBER = r"[-+]?(?:[0-9][0-9.]*(?:e[-+]?[0-9]+)?|nan|inf)"
_PLAIN_NUMBERS = rf"^\[\s*{_NUMBER}(?:(?:,\s*{_NUMBER})*|(?:\s+{_NUMBER})*)\s*\]$"
_HOLDS_A_SCORE = re.compile(r"[\[(:]\s*-?[0-9]+(\.[0-9]*|e-[0-9]+)(e[-+][0-9]+)?[\s,)}\]]")
_HOLDS_NAMES = re.compile(r"""\[\s*(np\.|['"0-9])""")  # unlike the class [MASK]
_PEEK = 20  # rows
_PEEKED_CHARACTERS = 200_000
_MAX_PEEKED_COLUMNS = 200  # a wider table has a column for each class


def with_printed_lists(file: LoadedFile, expected: ExpectedColumns) -> LoadedFile:
    """A column that the config does not name is looked at only where the file has no score column."""
    schema = file.schema
    scores, text = ({name.lower() for name in names} for names in (expected.scores, expected.text))
    named = [column for column in schema if column.lower() in scores]
    free = [column for column in schema if column.lower() not in text] if len(schema) <= _MAX_PEEKED_COLUMNS else []
    found = {
        column: dtype
        for column in named or free
        if (dtype := _printed_type(file, column, OPENING if named else _HOLDS_A_SCORE))
    }
    if named and pl.List(pl.String) in found.values():  # a printed list of classes may stand beside them
        names = [column for column in schema if column.lower() in text]
        found |= {column: dtype for column in names if (dtype := _printed_type(file, column, _HOLDS_NAMES))}
    stored = file
    for column, dtype in found.items():
        file = file.with_derived(column, dtype, partial(_read_lists, stored, column))
    return file


def _printed_type(file: LoadedFile, column: str, sign: re.Pattern[str]) -> pl.DataType | None:
    if file.schema[column] != pl.String:
        return None
    cells = [cell for cell in file.select([column], _PEEK).to_series().to_list() if cell]
    printed = [cell for cell in cells if OPENING.match(cell)]
    if not printed or 2 * len(printed) < len(cells):
        return None
    first = next((cell for cell in printed if len(cell) > 2), printed[0])[:_PEEKED_CHARACTERS]
    if not sign.search(first):
        return None
    return PAIRS if _RECORDS.match(first) else pl.List(pl.String)


def _read_lists(file: LoadedFile, column: str) -> pl.Series:
    cells = file.select([column]).to_series()
    refuse_huge_cells(cells, file.locate)
    if cells.str.contains(_PLAIN_NUMBERS).all():  # the usual case, which needs no loop
        return cells.str.extract_all(r"[^\[\],\s]+")
    return series_of(column, read_literals(cells, file.locate))
