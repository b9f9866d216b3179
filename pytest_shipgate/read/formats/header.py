"""Finding the header of a text file or sheet, which may lie under a title or be absent.

These rules are frozen: what they cannot tell, the user states with `header`.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read import limits
from pytest_shipgate.read.formats.loaded import EmptyFileError, column_names, is_unnamed
from pytest_shipgate.read.formats.source import Request
from pytest_shipgate.text import counted, quoted

SAMPLE_RECORDS = 100
_LONGEST_NUMBER = 1000  # characters; the largest float has 309 digits
_NUMBER = re.compile(r"[-+\u2212]?(([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE)


class Header(NamedTuple):
    body: int  # the first record under it
    names: list[str]
    title_lines: int
    headerless: bool = False
    stated_classes: tuple[str, ...] = ()
    doubt: DataError | None = None  # as in `LoadedFile`
    opens_with_zero: bool = False

    @property
    def last_named(self) -> int:
        """A row that ends before this column is short."""
        return max((index for index, name in enumerate(self.names) if not is_unnamed(name)), default=0)


def is_number(cell: str) -> bool:
    return len(cell) <= _LONGEST_NUMBER and _NUMBER.fullmatch(cell) is not None


def usual_width(records: Sequence[list[str]]) -> tuple[int, int]:
    """The commonest number of fields, and how many records have it."""
    widths = Counter(len(record) for record in reversed(records) if any(record))
    return widths.most_common(1)[0] if widths else (0, 0)


def find_header(records: Sequence[list[str]], request: Request, place: Callable[[int], str]) -> Header:
    """`records` are the first ones of the file, with their cells stripped."""
    filled = {index: record for index, record in enumerate(records) if any(record)}
    if not filled:
        raise EmptyFileError(request.name)
    width = usual_width(records)[0]
    _check_width(max(filled.values(), key=len), request)
    if request.header:
        return _stated(filled, width, request, place)
    index = _named_record(filled, width, request)
    if index is None:
        index = _first_full_record(filled)
        titles = sum(other < index for other in filled)
        if _is_data(filled[index], [record for other, record in filled.items() if other > index], request):
            if width == 2 and any(re.fullmatch("0[0-9]+", record[-1]) for record in filled.values()):
                raise DataError(f"{place(index)}: this may be one column with decimal commas. Use decimal points.")
            above = _uncommented(filled[index - 1]) if index - 1 in filled else []
            numbered = [str(column) for column in range(width)]
            return Header(index, numbered, titles, True, tuple(above), opens_with_zero=filled[index] == ["0"])
    names = _uncommented(filled[index]) if _has_known(_uncommented(filled[index])[:1], request) else filled[index]
    body = [record for other, record in filled.items() if other > index]
    doubt = _doubt(names, body, request, place(index))
    if doubt and len(set(names)) < len(names):
        raise doubt
    if body and all(len(record) == len(names) + 1 for record in body):
        # R writes row names without a heading; other programs end each row with a separator.
        if not any(record[-1] for record in body):
            names = [*names, ""]
        elif len({record[0] for record in body}) == len(body) > 1 and not _split_decimals(body):
            names = ["", *names]
    return Header(index + 1, column_names(names, place(index)), sum(other < index for other in filled), doubt=doubt)


def _check_width(record: list[str], request: Request) -> None:
    """With a pattern for the labels, each class has two columns."""
    if len(record) > limits.MAX_CLASSES:
        others = sum(not cell or cell.lower() in request.known_columns for cell in record)
        per_class = 1 + any("{class}" in name for name in request.text_columns)
        limits.check_columns((len(record) - others) // per_class, request.name)


def _stated(filled: dict[int, list[str]], width: int, request: Request, place: Callable[[int], str]) -> Header:
    """Comments above the rows are passed over, and so is a line that says what the user did."""
    names = list(request.header)
    index = next((index for index, record in filled.items() if not record[0].startswith("#")), min(filled))
    if not any(len(names) <= len(record) and not any(record[len(names) :]) for record in filled.values()):
        raise DataError(
            f"{place(index)}: the rows have {counted(width, 'field')}, and `{request.header_key}` names {len(names)}. "
            "Name every column, in order; or set `separator`, if the rows were split wrongly.",
            Fix(request.header_key),
            Fix("separator"),
        )
    is_written = [cell.lower() for cell in filled[index]] == [name.lower() for name in names]
    return Header(index + is_written, names, sum(other < index for other in filled))


def _doubt(names: list[str], body: list[list[str]], request: Request, place: str) -> DataError | None:
    """Never changes how a file is read: it is only what to say if the file then proves unusable."""
    words = names[0].split() if len(names) == 1 else []
    rows = [record[0].split() for record in body]
    spaced = len(words) > 1 and bool(rows) and all(len(row) == len(words) for row in rows)
    if spaced:
        names, body = words, rows
    key = request.header_key
    if _reads_as_data(names, body, request):
        return DataError(
            f"{place}: this file seems to have no header, since {quoted(' '.join(names), 60)} looks like data. "
            f"Name its {counted(len(names), 'column')} in order, with `{key}: [NAME, ...]`.",
            Fix(key),
        )
    if spaced:
        message = f"{place}: this file was read as one column. If spaces part its columns, set `separator: space`."
        return DataError(message, Fix("separator", ["space"]))
    return None


def _reads_as_data(names: list[str], body: list[list[str]], request: Request) -> bool:
    """Whether a heading is like the cells under it, and none is plainly a name."""
    alike = False
    for name, *cells in zip(names[:100], *(record for record in body if len(record) == len(names)), strict=False):
        if name in cells or (is_number(name) and not name.isdigit() and bool(cells) and is_number(cells[0])):
            alike = alike or bool(name)
        elif not name or (name.lower() in request.known_columns and not is_number(name)):
            return False
    return alike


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
