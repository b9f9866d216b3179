"""Delimited text through the `csv` module: slow, but it names the line of a fault, and takes irregular quoting."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.formats.foreign import RECIPE
from pytest_shipgate.read.formats.header import Header
from pytest_shipgate.read.formats.separator import split_records

_CELLS_AT_ONCE = 500_000
_LOOK_AHEAD = 1000  # rows, to tell one bad row from a file of uneven ones


def read_line_by_line(
    lines: Iterable[str], separator: str, skip: int, header: Header, name: str
) -> tuple[pl.DataFrame, list[int]]:
    """Every cell as text, and each row's line. `lines` start after the `skip` lines that hold the header."""
    width, least = len(header.names), header.last_named + 1
    records = split_records(map(_without_padding, lines), separator, strict=True)
    starts: list[int] = []

    def is_blank(record: list[str]) -> bool:
        return not "".join(record).strip() or (header.headerless and record[0].startswith("#"))

    def is_odd(record: list[str]) -> bool:
        return not is_blank(record) and (len(record) < least or bool("".join(record[width:]).strip()))

    def rows() -> Iterator[list[str | None]]:
        line = skip + 1
        try:
            for end, record in records:
                if is_odd(record):
                    ahead = [other for _, other in islice(records, _LOOK_AHEAD) if not is_blank(other)]
                    uneven = sum(map(is_odd, ahead)) > 1 and len({len(other) for other in (record, *ahead)}) > 1
                    raise _ragged(f"{name}:{line}", len(record), width, uneven)
                starts.append(line)
                line = skip + end + 1
                yield [None] * width if is_blank(record) and record != [""] else [*record, *[None] * width][:width]
        except csv.Error as error:
            raise DataError(
                f"{name}:{line}: a quote is unclosed or misplaced ({error}). The file may be truncated; "
                'if not, write a quote inside a quoted cell as "".'
            ) from None

    source, schema = rows(), dict.fromkeys(header.names, pl.String)
    frames = [pl.DataFrame(schema=schema)]
    while block := list(islice(source, _CELLS_AT_ONCE // width + 1)):
        frames.append(pl.DataFrame(block, schema, orient="row"))
    return pl.concat(frames), starts


def _without_padding(line: str) -> str:
    """The strict reader refuses spaces between a closing quote and its separator."""
    return re.sub(r'(?<=[^"]") +(?=[,;\t|]|\r?$)', "", line) if '" ' in line else line


def _ragged(place: str, found: int, width: int, uneven: bool) -> DataError:
    if uneven:
        remedy = (
            "Later rows differ too, and rows of several lengths are not supported. If cells hold the separator, "
            f"put quotes around them. Does each row end in its own list of tags? {RECIPE}"
        )
    elif found < width:
        remedy = "The file may be truncated, or this line is not data. Export it again, or remove the line."
    else:
        remedy = "Put quotes around cells that hold the separator, and use a decimal point."
    return DataError(f"{place}: this row has {found} fields where {width} are expected. {remedy}")
