"""Reading CSV, TSV and `numpy.savetxt` text.

Polars reads regular text. Anything that it might misread goes to the `csv` module, which is slow, but takes irregular
quoting and names the line of a fault.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.files import (
    USE_A_FUNCTION,
    LoadedFile,
    Request,
    count_characters,
    refuse_long_lines,
    text_lines,
    utf8_content,
)
from pytest_shipgate.read.header import (
    SAMPLE_RECORDS,
    FirstLines,
    Header,
    choose_separator,
    empty_rows,
    find_header,
    is_number,
    load_rows,
    split_records,
)
from pytest_shipgate.stats.arrays import Ints

_SAMPLE_CHARACTERS = 2**22
_CELLS_AT_ONCE = 500_000
_TELLING_CHARACTERS = 2000  # characters of a line that are enough to tell
_STARRED = re.compile(r"[\s,]\*[01]")
_VOWPAL_WABBIT = re.compile(r"\w+:-?[0-9.]+(e-?[0-9]+)?[ ,]\w+:-?[0-9.]")
_FASTTEXT = re.compile(r"__label__\S+ [0-9]")


def read_delimited(request: Request) -> LoadedFile:
    """Read a CSV, TSV or `numpy.savetxt` file."""
    content = utf8_content(request)
    refuse_long_lines(content, request)
    lines = _first_lines(content)
    if lines and lines[0].startswith("version https://git-lfs"):
        raise DataError(f"{request.name}:1: this is a Git LFS pointer, not the scores. Run `git lfs pull`.")
    _refuse_other_formats(lines, request)
    with _long_cells_allowed():
        first_lines = FirstLines(lines, request)
        separator = choose_separator(first_lines)
        records = first_lines.records(separator)
        ends = [end for end, _ in first_lines.parsed(separator)]
        header = find_header(records, request, lambda index: f"{request.name}:{ends[index]}")
        skip = ends[header.body - 1] if header.body else 0
        floats = _float_columns(header, records[header.body :], request)
        if (frame := _read_with_polars(content, separator, skip, header, floats)) is not None:
            numbers = _line_numbers(frame, skip)
            return load_rows(frame, header, request, lambda row: f"{request.name}:{numbers()[row]}")
        rows = islice(text_lines(content), skip, None)
        frame, starts = _read_line_by_line(rows, separator, skip, header, request.name)
    return load_rows(frame, header, request, lambda row: f"{request.name}:{starts[row]}")


def _first_lines(content: bytes) -> list[str]:
    """Return enough lines to find the separator and the header."""
    lines, size = [], 0
    for line in islice(text_lines(content), SAMPLE_RECORDS):
        lines.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(lines) > 3:
            break
    return lines


@contextmanager
def _long_cells_allowed() -> Iterator[None]:
    """Raise the `csv` module's limit on cells for a while. The limit is global, so it is restored afterwards."""
    before = csv.field_size_limit(limits.MAX_TEXT_BYTES)
    try:
        yield
    except csv.Error as error:
        raise OSError(error) from None
    finally:
        csv.field_size_limit(before)


def _float_columns(header: Header, body: Sequence[list[str]], request: Request) -> list[bool]:
    """Say for each column whether its first cells are plain numbers that are not names."""

    def is_float(index: int, name: str) -> bool:
        cells = [record[index] for record in body[:20] if index < len(record) and record[index]]
        plain = bool(cells) and all(is_number(cell) and "," not in cell for cell in cells)
        return plain and (header.headerless or not request.is_text(name))

    return [is_float(index, name) for index, name in enumerate(header.names)]


def _read_with_polars(
    content: bytes, separator: str, skip: int, header: Header, floats: list[bool]
) -> pl.DataFrame | None:
    """Read the rows with Polars. Return None if it fails, or might have misread them."""
    if not separator.isascii() or (header.headerless and not all(floats)):
        return None
    content = _normalise_for_polars(content, separator)
    frame = _try_read_csv(content, separator, skip, floats)
    if frame is None and any(floats) and not header.headerless:  # text, such as NA, far down a column of numbers
        frame = _try_read_csv(content, separator, skip, [False] * len(floats))
    if frame is None or any(column.str.starts_with(' "').any() for column in _text_columns(frame)):
        return None  # Polars keeps quotes that follow a space
    last = frame.to_series(header.last_named)
    may_be_short = last.null_count() and (last.is_null() & ~empty_rows(frame.get_columns())).any()
    if may_be_short and not _all_rows_are_full(content, separator, skip, frame):
        return None
    frame.columns = header.names
    return frame


def _normalise_for_polars(content: bytes, separator: str) -> bytes:
    """Rewrite line endings and runs of spaces in the form that Polars reads. Lines and cells stay the same."""
    if b"\n" not in content:
        content = content.replace(b"\r", b"\n")
    if separator == " " and b'"' not in content and any(run in content for run in (b"  ", b"\t", b" \n", b"\n ")):
        content = b"\n".join(b" ".join(line.split()) for line in content.splitlines())
    # Polars overlooks one field too many at the very end.
    return content + b"\n" if content.endswith(separator.encode()) else content


def _try_read_csv(content: bytes, separator: str, skip: int, floats: list[bool]) -> pl.DataFrame | None:
    """Call `polars.read_csv` with a fixed schema. Return None if the text does not fit it."""
    schema = {f"column_{index}": pl.Float64 if is_float else pl.String for index, is_float in enumerate(floats)}
    body = next(islice(text_lines(content), skip, None), "")
    if body.strip() and body.count(separator) >= len(floats) - 1:  # Polars takes the width from the first line
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(content, has_header=False, separator=separator, skip_lines=skip, schema=schema)
    return None


def _text_columns(frame: pl.DataFrame) -> list[pl.Series]:
    return [column for column in frame.get_columns() if column.dtype == pl.String]


def _all_rows_are_full(content: bytes, separator: str, skip: int, frame: pl.DataFrame) -> bool:
    """Whether no row is short. Polars pads a short row with blanks, so it shows only as a missing separator."""
    above = sum(line.count(separator) for line in islice(text_lines(content), skip))
    in_cells = sum(int(column.str.count_matches(separator, literal=True).sum()) for column in _text_columns(frame))
    end = content[-1000:]
    blank_lines = max(end[len(end.rstrip(b"\r\n")) :].count(b"\n") - 1, 0)
    between_cells = count_characters(content, separator)[separator] - above - in_cells
    return between_cells == (frame.height - blank_lines) * (frame.width - 1)


def _line_numbers(frame: pl.DataFrame, skip: int) -> Callable[[], Ints]:
    """Return a function that gives each row's first line. The lines are counted only when a message needs one."""
    texts, height = _text_columns(frame), frame.height

    @cache
    def numbers() -> Ints:
        breaks = np.zeros(height, np.int64)
        for column in texts:
            breaks += column.str.count_matches("\n", literal=True).fill_null(0).to_numpy()
        return skip + np.cumsum(breaks + 1) - breaks

    return numbers


def _read_line_by_line(
    lines: Iterable[str], separator: str, skip: int, header: Header, name: str
) -> tuple[pl.DataFrame, list[int]]:
    """Read every cell as text with the `csv` module, and return the rows with their line numbers.

    `lines` start after the `skip` lines that hold the header.
    """
    width, least = len(header.names), header.last_named + 1
    records = split_records(map(_without_padding, lines), separator, strict=True)
    starts: list[int] = []

    def is_blank(record: list[str]) -> bool:
        return not "".join(record).strip() or (header.headerless and record[0].startswith("#"))

    def rows() -> Iterator[list[str | None]]:
        line = skip + 1
        try:
            for end, record in records:
                if not is_blank(record) and (len(record) < least or "".join(record[width:]).strip()):
                    raise _row_width_error(f"{name}:{line}", len(record), width)
                starts.append(line)
                line = skip + end + 1
                if is_blank(record) and record != [""]:
                    yield [None] * width
                else:
                    padding = [None] * (width - len(record))
                    yield [*record[:width], *padding]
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
    """Remove spaces between a closing quote and its separator, which the strict reader refuses."""
    return re.sub(r'(?<=[^"]") +(?=[,;\t|]|\r?$)', "", line) if '" ' in line else line


def _row_width_error(place: str, found: int, width: int) -> DataError:
    if found < width:
        remedy = "The file may be truncated, or this line is not data. Export it again, or remove the line."
    else:
        remedy = "Put quotes around cells that hold the separator, and use a decimal point."
    return DataError(
        f"{place}: this row has {found} fields where {width} are expected. {remedy} "
        f"Rows of several lengths are not supported. {USE_A_FUNCTION}"
    )


def _refuse_other_formats(lines: list[str], request: Request) -> None:
    """Refuse, by name, text that looks like a table and would be misread as one. `lines` are the first of the file."""
    filled = [text for line in lines if (text := line[:_TELLING_CHARACTERS].strip()) and not text.startswith("%")]
    if filled and (kind := _name_other_format(filled, bool(request.header))):
        raise DataError(f"{request.name}: {kind} is not supported. {USE_A_FUNCTION}")


def _name_other_format(lines: list[str], has_stated_header: bool) -> str | None:
    """Return the name of the unsupported format that these lines are in, if any."""
    if lines[0].lower().startswith("@relation"):
        return "ARFF"
    if any(line.startswith("inst#") for line in lines) and any(map(_STARRED.search, lines)):
        return "Weka's output with a starred distribution"
    if has_stated_header:
        return None
    if all(map(_VOWPAL_WABBIT.match, lines)) and any("." in line for line in lines):
        return "text of class:score pairs, as Vowpal Wabbit writes,"
    if all(map(_FASTTEXT.match, lines)):
        return "text of label and score pairs, as fastText writes,"
    return None
