"""CSV, TSV and `numpy.savetxt` text.

Polars reads a regular file. Where it fails, or would pad a short row, the `csv` module reads it and names the line.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.formats.header import (
    SAMPLE_RECORDS,
    Header,
    empty_rows,
    find_header,
    finish,
    is_number,
    usual_width,
)
from pytest_shipgate.read.formats.loaded import LoadedFile, is_unnamed
from pytest_shipgate.read.formats.source import Request, text_lines, utf8_content

_SEPARATORS = "\t;,|"  # on a tie the earlier wins, since a comma may be a decimal one
_CELLS_AT_ONCE = 500_000


def read_delimited(request: Request) -> LoadedFile:
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))
    content = utf8_content(request)
    lines = list(islice(text_lines(content), SAMPLE_RECORDS))
    if lines and lines[0].startswith("version https://git-lfs"):
        raise DataError(f"{request.name}:1: this is a Git LFS pointer, not the scores. Run `git lfs pull`.")
    separator = _separator(lines, request)
    ends, records = zip(*_sample(lines, separator), strict=True) if lines else ((), ())
    header = find_header(records, request, lambda index: f"{request.name}:{ends[index]}")
    skip = ends[header.body - 1] if header.body else 0
    body = records[header.body :]
    regular = body and len(body[0]) == len(header.names) and lines[0].endswith("\n")
    if regular and (frame := _read_regular(content, separator, skip, header, body, request)) is not None:
        texts = [column for column in frame.get_columns() if column.dtype == pl.String]

        @cache
        def line_numbers() -> np.typing.NDArray[np.int64]:
            breaks = np.zeros(frame.height, np.int64)
            for column in texts:
                breaks += column.str.count_matches("\n", literal=True).fill_null(0).to_numpy()
            return skip + np.cumsum(breaks + 1) - breaks

        return finish(frame, header, request, lambda row: f"{request.name}:{line_numbers()[row]}")
    irregular, numbers = _read_irregular(islice(text_lines(content), skip, None), separator, skip, header, request.name)
    return finish(irregular, header, request, lambda row: f"{request.name}:{numbers[row]}")


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the number of its last line."""
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, record) for record in reader)


def _sample(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    records = _reader((line.replace("\0", "") for line in lines), separator, strict=False)
    return [(end, [cell.strip() for cell in record]) for end, record in records]


def _separator(lines: list[str], request: Request) -> str:
    if lines and (hint := re.fullmatch(r"sep=(.)", lines[0].rstrip("\r\n"))):
        return hint[1]

    @cache
    def records(separator: str) -> list[list[str]]:
        return [record for _, record in _sample(lines, separator)]

    def fit(separator: str) -> int:
        width, times = usual_width(records(separator))
        return times if width > 1 else 0

    def is_lone_heading(record: list[str]) -> bool:
        return len(record) == 1 and record[0].lower() in request.known_columns

    def rank(separator: str) -> tuple[bool, int]:
        """Cells of running text may hold a separator more regularly than the rows do, but the header does not."""
        width = usual_width(parsed := records(separator))[0]
        headings = (cell.lower() for record in parsed if len(record) >= max(2, width - 1) for cell in record)
        return not request.known_columns.isdisjoint(headings), fit(separator)

    best = max((separator for separator in _SEPARATORS if separator in "".join(lines)), key=rank, default=",")
    first = next(filter(any, records(best)), [])
    if is_lone_heading(first) and not any(request.known_columns & {c.lower() for c in r} for r in records(best)[1:]):
        return "\x1f"  # one column, whose cells may hold a comma or several labels
    if fit(best) or not fit(" "):
        return best
    # Spaces part the columns of numeric text, but not the words of a lone column of names.
    spaced = [record for record in records(" ") if record and not record[0].startswith("#")]
    named = any(len(record) > 1 and cell.lower() in request.known_columns for record in spaced[:1] for cell in record)
    return " " if named or all(is_number(cell) for record in spaced[-2:] for cell in record) else best


def _last_named(header: Header) -> int:
    """A row that ends before this column is short."""
    return max((index for index, name in enumerate(header.names) if not is_unnamed(name)), default=0)


def _read_regular(
    content: bytes, separator: str, skip: int, header: Header, body: tuple[list[str], ...], request: Request
) -> pl.DataFrame | None:
    def is_float(index: int, name: str) -> bool:
        cells = [record[index] for record in body[:20] if index < len(record) and record[index]]
        plain = bool(cells) and all(is_number(cell) and "," not in cell for cell in cells)
        return plain and (header.headerless or name.lower() not in request.text_columns)

    floats = [is_float(index, name) for index, name in enumerate(header.names)]
    if header.headerless and not all(floats):
        return None
    schema = {f"column_{index}": pl.Float64 if is_score else pl.String for index, is_score in enumerate(floats)}
    try:
        frame = pl.read_csv(content, has_header=False, separator=separator, skip_lines=skip, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    columns = frame.get_columns()
    last = _last_named(header)
    if columns[last].null_count() and (columns[last].is_null() & ~empty_rows(columns)).any():
        return None  # a blank last cell, or a short row
    if any(column.dtype == pl.String and column.str.starts_with(' "').any() for column in columns):
        return None  # Polars keeps quotes that follow a space
    frame.columns = header.names
    return frame


def _read_irregular(
    lines: Iterable[str], separator: str, skip: int, header: Header, name: str
) -> tuple[pl.DataFrame, list[int]]:
    """Every cell as text, and each row's line."""
    width = len(header.names)
    least = 1 + _last_named(header)
    starts: list[int] = []

    def rows() -> Iterator[list[str | None]]:
        line = skip + 1
        try:
            for end, record in _reader(map(_without_padding, lines), separator, strict=True):
                blank = not "".join(record).strip() or (header.headerless and record[0].startswith("#"))
                if not blank and (len(record) < least or "".join(record[width:]).strip()):
                    raise _ragged(f"{name}:{line}", len(record), width)
                starts.append(line)
                line = skip + end + 1
                yield [None] * width if blank and record != [""] else [*record, *[None] * width][:width]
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


def _ragged(place: str, found: int, width: int) -> DataError:
    if found < width:
        remedy = "The file may be truncated, or this line is not data. Export it again, or remove the line."
    else:
        remedy = "Put quotes around cells that hold the separator, and use a decimal point."
    return DataError(f"{place}: this row has {found} fields where {width} are expected. {remedy}")
