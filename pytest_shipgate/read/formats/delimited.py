"""CSV, TSV and `numpy.savetxt` text, as Polars reads it. What Polars cannot vouch for goes to `line_by_line`."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.formats.body import empty_rows, finish
from pytest_shipgate.read.formats.foreign import refuse_foreign
from pytest_shipgate.read.formats.header import SAMPLE_RECORDS, Header, find_header, is_number
from pytest_shipgate.read.formats.line_by_line import read_line_by_line
from pytest_shipgate.read.formats.loaded import LoadedFile
from pytest_shipgate.read.formats.separator import Sample, choose_separator
from pytest_shipgate.read.formats.source import Request, occurrences, refuse_long_lines, text_lines, utf8_content
from pytest_shipgate.stats.arrays import Ints

_SAMPLE_CHARACTERS = 1 << 22


def read_delimited(request: Request) -> LoadedFile:
    content = utf8_content(request)
    refuse_long_lines(content, request)
    lines = _first_lines(content)
    if lines and lines[0].startswith("version https://git-lfs"):
        raise DataError(f"{request.name}:1: this is a Git LFS pointer, not the scores. Run `git lfs pull`.")
    refuse_foreign(lines, request)
    with _long_cells_allowed():
        sample = Sample(lines, request)
        separator = choose_separator(sample)
        ends, records = [end for end, _ in sample.parsed(separator)], sample.records(separator)
        header = find_header(records, request, lambda index: f"{request.name}:{ends[index]}")
        skip = ends[header.body - 1] if header.body else 0
        floats = _float_columns(header, records[header.body :], request)
        if (frame := _read_at_once(content, separator, skip, header, floats)) is not None:
            numbers = _line_numbers(frame, skip)
            return finish(frame, header, request, lambda row: f"{request.name}:{numbers()[row]}")
        rows = islice(text_lines(content), skip, None)
        frame, starts = read_line_by_line(rows, separator, skip, header, request.name)
    return finish(frame, header, request, lambda row: f"{request.name}:{starts[row]}")


def _first_lines(content: bytes) -> list[str]:
    lines, size = [], 0
    for line in islice(text_lines(content), SAMPLE_RECORDS):
        lines.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(lines) > 3:
            break
    return lines


@contextmanager
def _long_cells_allowed() -> Iterator[None]:
    """The limit is the whole interpreter's, so it is put back."""
    before = csv.field_size_limit(limits.MAX_TEXT_BYTES)
    try:
        yield
    except csv.Error as error:
        raise OSError(error) from None
    finally:
        csv.field_size_limit(before)


def _float_columns(header: Header, body: Sequence[list[str]], request: Request) -> list[bool]:
    def is_float(index: int, name: str) -> bool:
        cells = [record[index] for record in body[:20] if index < len(record) and record[index]]
        plain = bool(cells) and all(is_number(cell) and "," not in cell for cell in cells)
        return plain and (header.headerless or not request.is_text(name))

    return [is_float(index, name) for index, name in enumerate(header.names)]


def _read_at_once(content: bytes, separator: str, skip: int, header: Header, floats: list[bool]) -> pl.DataFrame | None:
    if not separator.isascii() or (header.headerless and not all(floats)):
        return None
    content = _regular(content, separator)
    frame = _parse(content, separator, skip, floats)
    if frame is None and any(floats) and not header.headerless:  # text, such as NA, far down a column of numbers
        frame = _parse(content, separator, skip, [False] * len(floats))
    if frame is None or any(column.str.starts_with(' "').any() for column in _texts(frame)):
        return None  # Polars keeps quotes that follow a space
    last = frame.to_series(header.last_named)
    may_be_short = last.null_count() and (last.is_null() & ~empty_rows(frame.get_columns())).any()
    if may_be_short and not _all_rows_are_full(content, separator, skip, frame):
        return None
    frame.columns = header.names
    return frame


def _regular(content: bytes, separator: str) -> bytes:
    """The same lines and cells, written as Polars takes them."""
    if b"\n" not in content:
        content = content.replace(b"\r", b"\n")
    if separator == " " and b'"' not in content and any(run in content for run in (b"  ", b"\t", b" \n", b"\n ")):
        content = b"\n".join(b" ".join(line.split()) for line in content.splitlines())
    # Polars overlooks one field too many at the very end.
    return content + b"\n" if content.endswith(separator.encode()) else content


def _parse(content: bytes, separator: str, skip: int, floats: list[bool]) -> pl.DataFrame | None:
    schema = {f"column_{index}": pl.Float64 if is_float else pl.String for index, is_float in enumerate(floats)}
    body = next(islice(text_lines(content), skip, None), "")
    if body.strip() and body.count(separator) >= len(floats) - 1:  # Polars takes the width from the first line
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(content, has_header=False, separator=separator, skip_lines=skip, schema=schema)
    return None


def _texts(frame: pl.DataFrame) -> list[pl.Series]:
    return [column for column in frame.get_columns() if column.dtype == pl.String]


def _all_rows_are_full(content: bytes, separator: str, skip: int, frame: pl.DataFrame) -> bool:
    """Polars refuses a long row, and pads a short one with blanks. So a short one shows as a missing separator."""
    above = sum(line.count(separator) for line in islice(text_lines(content), skip))
    in_cells = sum(int(column.str.count_matches(separator, literal=True).sum()) for column in _texts(frame))
    end = content[-1000:]
    blank_lines = max(end[len(end.rstrip(b"\r\n")) :].count(b"\n") - 1, 0)
    between_cells = occurrences(content, separator)[separator] - above - in_cells
    return between_cells == (frame.height - blank_lines) * (frame.width - 1)


def _line_numbers(frame: pl.DataFrame, skip: int) -> Callable[[], Ints]:
    """Each row's first line, worked out when a message needs one."""
    texts, height = _texts(frame), frame.height

    @cache
    def numbers() -> Ints:
        breaks = np.zeros(height, np.int64)
        for column in texts:
            breaks += column.str.count_matches("\n", literal=True).fill_null(0).to_numpy()
        return skip + np.cumsum(breaks + 1) - breaks

    return numbers
