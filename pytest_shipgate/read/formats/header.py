"""Finding and checking the header of a text file or sheet, which may lie under a title or be absent."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.formats.loaded import LoadedFile, column_names
from pytest_shipgate.read.formats.source import Request
from pytest_shipgate.stats.arrays import Ints

SAMPLE_RECORDS = 100
_NUMBER = re.compile(r"[-+\u2212]?(([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE)


class Header(NamedTuple):
    body: int  # the first record under it
    names: list[str]
    title_lines: int
    headerless: bool = False
    stated_classes: tuple[str, ...] = ()


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def usual_width(records: Sequence[list[str]]) -> tuple[int, int]:
    """The commonest number of fields, and how many records have it."""
    widths = Counter(len(record) for record in reversed(records) if any(record))
    return widths.most_common(1)[0] if widths else (0, 0)


def find_header(records: Sequence[list[str]], request: Request, place: Callable[[int], str]) -> Header:
    """`records` are the first ones of the file, with their cells stripped."""
    filled = {index: record for index, record in enumerate(records) if any(record)}
    if not filled:
        raise DataError(f"{request.name}: the file is empty. Export the scores again.")
    width = usual_width(records)[0]
    index = _named_record(filled, width, request)
    if index is None:
        index = _first_full_record(filled)
        titles = sum(other < index for other in filled)
        if _is_data(filled[index], [record for other, record in filled.items() if other > index], request):
            if width == 2 and any(re.fullmatch("0[0-9]+", record[-1]) for record in filled.values()):
                raise DataError(f"{place(index)}: this may be one column with decimal commas. Use decimal points.")
            above = _uncommented(filled[index - 1]) if index - 1 in filled else []
            return Header(index, [str(column) for column in range(width)], titles, True, tuple(above))
    names = _uncommented(filled[index]) if _has_known(_uncommented(filled[index])[:1], request) else filled[index]
    body = [record for other, record in filled.items() if other > index]
    if body and all(len(record) == len(names) + 1 for record in body):
        # R writes row names without a heading; other programs end each row with a separator.
        if not any(record[-1] for record in body):
            names = [*names, ""]
        elif len({record[0] for record in body}) == len(body) > 1 and not _split_decimals(body):
            names = ["", *names]
    return Header(index + 1, column_names(names, place(index)), sum(other < index for other in filled))


def _split_decimals(body: list[list[str]]) -> bool:
    """Whether the extra field may come from a decimal comma, since no cell has a decimal point."""
    return not any("." in cell and is_number(cell) for record in body for cell in record)


def _uncommented(record: list[str]) -> list[str]:
    """`numpy.savetxt` puts a # before its header."""
    return record[1:] if record[0] == "#" and len(record) > 2 else [record[0].removeprefix("#").strip(), *record[1:]]


def _has_known(record: list[str], request: Request) -> bool:
    return any(cell.lower() in request.known_columns for cell in record)


def _cells(record: list[str]) -> int:
    """How many columns a record accounts for. A lone heading after a blank stands beside an unnamed index."""
    return sum(map(bool, record)) + (len(record) == 2 and not record[0])


def _named_record(filled: dict[int, list[str]], width: int, request: Request) -> int | None:
    least = min(2, width, max(map(_cells, filled.values())))
    wide = [index for index, record in filled.items() if len(record) >= width - 1 and _cells(record) >= least]
    named: list[int] = []
    for rank, index in enumerate(wide):
        record = filled[index]
        if rank and (width == 1 or any(is_number(cell) and not cell.isdigit() for cell in record)):
            break  # the data has begun, and a class may well be called `target`
        if _has_known(_uncommented(record), request):
            named.append(index)
    # A comment is the header only where nothing else is.
    return next((index for index in named if not filled[index][0].startswith("#")), named[0] if named else None)


def _first_full_record(filled: dict[int, list[str]]) -> int:
    plain = {index: record for index, record in filled.items() if not record[0].startswith("#")} or filled
    most = max(map(_cells, plain.values()))
    return next(
        index
        for index, record in plain.items()
        if _cells(record) >= max(most - 1, min(2, most)) or all(is_number(cell) for cell in record if cell)
    )


def _is_data(record: list[str], rest: list[list[str]], request: Request) -> bool:
    if len(record) == 1 and not is_number(record[0]):
        return request.bare_column == "label" and record in rest
    if not record[0] or not all(is_number(cell) for cell in record if cell):
        return False
    # pandas heads the columns of a bare array 0, 1, 2.
    counting = record == [str(column) for column in range(len(record))]
    named = counting or (len(set(record)) == len(record) > 1 and all(cell.isdigit() for cell in record))
    whole_rows = sum(all(cell.lstrip("-").isdigit() for cell in other) for other in rest)
    return not (named and rest and (not whole_rows or (counting and len(record) > 2)))


def finish(frame: pl.DataFrame, header: Header, request: Request, locate: Callable[[int], str]) -> LoadedFile:
    """The part made of the rows under a header. Empty rows are counted and dropped."""
    kept: Ints | None = None
    columns = frame.get_columns()
    all_text = all(column.dtype == pl.String for column in columns)
    if all_text and not all(map(is_number, header.names)):
        # The first cell of a pasted file may hold its byte order mark.
        pairs = list(zip(columns, header.names, strict=True))[len(columns) > 1 :]
        repeats = pl.select(pl.all_horizontal(column.str.strip_chars() == name for column, name in pairs)).to_series()
        if len(columns) > 1 and repeats.any():
            raise DataError(
                f"{locate(repeats.arg_true()[0])}: the header is repeated here, as when files are pasted together. "
                "Remove this line, or list the files under `scores`."
            )
    if all_text or any(column.null_count() for column in columns):
        empty = empty_rows(columns)
        if empty.any():
            kept = np.flatnonzero(~empty.to_numpy())
    left_out = {"lines above the header": header.title_lines, "empty rows": 0}
    if kept is not None:
        left_out["empty rows"], frame = frame.height - len(kept), frame[kept]
    if header.headerless:
        whole = pl.first() if frame.width == 1 else pl.concat_arr(pl.all())
        frame = frame.select(whole.alias(request.bare_column))
    place = locate if kept is None else lambda row: locate(int(kept[row]))
    return LoadedFile(request.name, frame, frame.height, place, left_out, header.headerless, header.stated_classes)


def empty_rows(columns: list[pl.Series]) -> pl.Series:
    if len(columns) == 1:
        return columns[0].is_null()  # a quoted "" is how a lone column holds a blank cell
    blanks = (c.str.strip_chars().fill_null("") == "" if c.dtype == pl.String else c.is_null() for c in columns)
    return pl.select(pl.all_horizontal(blanks)).to_series()
