"""What the readers of all formats share. Every reader takes a `Request` and returns a `LoadedFile`."""

from __future__ import annotations

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import polars as pl

from pytest_shipgate.config.source import RANK
from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.text import composed, listed, printable, quoted

_BLOCK_BYTES = 2**18  # bytes; fits the cache
_NUL_RUN = bytes(4)  # as long as the shortest row
_GZIP_SAMPLE = 2**26  # bytes unpacked, after which the whole size is estimated
USE_A_FUNCTION = (
    'A function of a few lines can return any source as a table: set `scores: FILE.py::FUNCTION`, as "Other formats" '
    "in docs/score-files.md shows."
)
UNNAMED = "(unnamed column {})"
_REPEAT = re.compile(r"\(unnamed column [0-9]+, a repeat of (.*)\)", re.DOTALL)


class ExpectedColumns(NamedTuple):
    """The columns that the later stages will look for, as the config spells them."""

    text: frozenset[str]  # their cells are names, even if they look like numbers
    scores: frozenset[str]
    numbers: frozenset[str] = frozenset()  # other than scores, such as weights


class Request(NamedTuple):
    """Which file to read, and what the config says about it."""

    path: Path
    name: str  # for messages
    encoding: str | None = None
    sheet: str | None = None
    text_columns: frozenset[str] = frozenset()  # in lower case; their cells are names, even if they look like numbers
    known_columns: frozenset[str] = frozenset()  # in lower case; a line that has one is the header
    bare_column: str = "score"  # what a headerless array is called
    header: tuple[str, ...] = ()  # as the user states it
    separator: str | None = None
    header_key: str = "header"  # the key that states this file's header

    @property
    def is_truth(self) -> bool:
        """Whether this is a truth file, and not a score file."""
        return self.header_key == "truth_header"

    def knows(self, names: Iterable[str]) -> bool:
        """Whether any of these names is a column that the config expects."""
        return any(name.lower() in self.known_columns for name in names)

    def is_text(self, column: str) -> bool:
        """Whether a column is among the `text_columns`, by its name or by a pattern such as `top_{k}`."""
        name = column.strip().lower()
        ranked = (name[: number.start()] + RANK + name[number.end() :] for number in re.finditer("[0-9]+", name))
        return not self.text_columns.isdisjoint([name, *ranked])


def utf8_content(request: Request) -> bytes:
    """Return a text file's content as UTF-8, unpacked if it is gzipped."""
    with request.path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    content = _gunzip(request) if packed else request.path.read_bytes()
    if request.encoding or not content.isascii():
        content = _to_utf8(content, request)
    _refuse_nul_bytes(content, request)
    return content


def _refuse_nul_bytes(content: bytes, request: Request) -> None:
    """Refuse text with NUL bytes where rows may have been.

    A stray one inside a cell, as in scraped text, is allowed.
    """
    at = content.find(b"\0")
    if at >= len(_NUL_RUN):  # one among the first bytes is UTF-16's
        at = content.find(_NUL_RUN, at)
    if at >= 0:
        raise DataError(
            f"{_line_at(content, at, request)}: this line holds NUL bytes, which text does not. If a crash or a full "
            "disk left them, rows are lost: export the file again. If it is UTF-16, set the layer's `encoding`."
        )


def _to_utf8(content: bytes, request: Request) -> bytes:
    """Convert the content from the stated encoding to UTF-8, or check that it is UTF-8 already."""
    try:
        text = content.decode(request.encoding or "utf-8")
    except UnicodeDecodeError as error:
        raise DataError(
            f"{_line_at(content, error.start, request)}: this is not {request.encoding or 'UTF-8'} text. Save it as "
            "UTF-8, or set the layer's `encoding` (Windows programs often write cp1252 or utf-16)."
        ) from None
    return text.encode() if request.encoding else content


def _line_at(content: bytes, position: int, request: Request) -> str:
    line = content.count(b"\n", 0, position) + 1
    return f"{request.name}:{line}"


def text_lines(content: bytes) -> TextIO:
    """Iterate over the lines of UTF-8 content. Line endings are kept, and a byte order mark is dropped."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")


def refuse_long_lines(content: bytes, request: Request) -> None:
    """Refuse a line that is over the limit.

    Each step jumps to the last line that starts within the limit, so few bytes are read.
    """
    start = 0
    while len(content) - start > limits.MAX_TEXT_BYTES:
        end = start + limits.MAX_TEXT_BYTES + 1
        after = content.rfind(b"\n", start, end) + 1 or content.rfind(b"\r", start, end) + 1
        if not after:
            raise limits.too_long_error(_line_at(content, start, request), "this line")
        start = after


def count_characters(content: bytes, marks: str) -> dict[str, int]:
    """Count each of some ASCII characters in the content. `bytes.count` takes several times as long."""
    codes, counts = np.frombuffer(content, np.uint8), dict.fromkeys(marks, 0)
    for start in range(0, len(codes), _BLOCK_BYTES):
        for mark in marks:
            counts[mark] += int(np.count_nonzero(codes[start : start + _BLOCK_BYTES] == ord(mark)))
    return counts


def check_archive(request: Request) -> None:
    """Refuse a zip archive that is damaged, or unpacks to too many bytes."""
    try:
        with zipfile.ZipFile(request.path) as archive:
            limits.check_unpacked(sum(member.file_size for member in archive.infolist()), request.name)
    except zipfile.BadZipFile as error:
        raise OSError(error) from None


def _gunzip(request: Request) -> bytes:
    """Unpack a gzip file, and stop as soon as it is clearly too large."""
    unpacked = io.BytesIO()
    with request.path.open("rb") as packed:
        size = packed.seek(0, io.SEEK_END)
        packed.seek(max(size - 4, 0))
        stated = int.from_bytes(packed.read(), "little")
        packed.seek(0)
        try:
            with gzip.open(packed) as file:
                while block := file.read(2**22):
                    unpacked.write(block)
                    limits.check_unpacked(
                        _estimate_unpacked_size(unpacked.tell(), packed.tell() / size, stated), request.name
                    )
        except zlib.error as error:
            raise OSError(error) from None
    return unpacked.getvalue()


def _estimate_unpacked_size(done: int, share: float, stated: int) -> int:
    """Estimate a gzip file's unpacked size, after `share` of it has given `done` bytes.

    The file states only the size of its last member, modulo 4 GiB. Where that cannot be the whole size, extrapolate.
    """
    if done < _GZIP_SAMPLE:
        return done
    estimate = int(done / share)
    return stated if done <= stated and estimate < 2**32 and stated <= limits.MAX_UNPACKED_BYTES else estimate


class EmptyFileError(DataError):
    """A file holds nothing. That is allowed only for one of several parts."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name}: the file is empty. Export the scores again.")


class DerivedColumn(NamedTuple):
    """A column that is worked out only when it is asked for."""

    dtype: pl.DataType
    read: Callable[[], pl.Series]


class LoadedFile(NamedTuple):
    """The rows of one file, as every reader returns them. `locate` gives a row's place in the file, for messages."""

    name: str
    frame: pl.DataFrame | pl.LazyFrame
    height: int
    locate: Callable[[int], str]
    left_out: Mapping[str, int] = {}
    headerless: bool = False
    stated_classes: tuple[str, ...] = ()  # what the file says beside a matrix, which may name its columns
    doubt: DataError | None = None  # a likely cause, to be given if a later stage cannot use the file
    opens_with_zero: bool = False  # a lone column whose first line, 0, is either a cell or pandas' heading
    omits_blanks: bool = False  # a column that is blank throughout is absent
    objects: Mapping[str, Sequence[Any]] = {}  # JSON's nested cells as written, which `frame` holds flattened
    derived: Mapping[str, DerivedColumn] = {}  # beside the columns of `frame`, or in their place
    path_columns: Sequence[str] = ()  # the derived columns that paths lead to, which other files may lack
    header_place: str = ""  # for messages, where the file has a header line
    code: Sequence[Path] = ()  # the user's files that ran, where a function gave the rows

    @property
    def schema(self) -> dict[str, pl.DataType]:
        """The type of each column, stored or derived."""
        return {**self.frame.collect_schema(), **{name: column.dtype for name, column in self.derived.items()}}

    def select(self, columns: Sequence[str], rows: int | None = None) -> pl.DataFrame:
        """Read some columns. With `rows`, read only that many rows from the start."""
        frame = self.frame if rows is None else self.frame.head(rows)
        stored = [column for column in columns if column not in self.derived]
        with translate_errors(self.name, columns):
            if isinstance(frame, pl.LazyFrame) and stored:
                # By position, since Polars would take a name such as * or ^a$ for a pattern.
                position = {column: index for index, column in enumerate(frame.collect_schema())}
                frame = frame.select(pl.nth([position[column] for column in stored])).collect()
            found = {column: frame.get_column(column) for column in stored if isinstance(frame, pl.DataFrame)}
            found |= {name: self.derived[name].read()[:rows].alias(name) for name in columns if name in self.derived}
        return pl.DataFrame([found[column] for column in columns])

    def with_derived(self, name: str, dtype: pl.DataType, read: Callable[[], pl.Series]) -> LoadedFile:
        """Return a copy with a column that `read` computes on first use."""
        return self._replace(derived={**self.derived, name: DerivedColumn(dtype, cache(read))})

    def with_column(self, name: str, cells: pl.Series) -> LoadedFile:
        """Return a copy with one more column."""
        return self.with_derived(name, cells.dtype, lambda: cells)


def locate_by_row(name: str) -> Callable[[int], str]:
    """Return a function that names a row of a file that has no lines."""
    return lambda row: f"{name}, row {row + 1}"


def is_unnamed(column: str) -> bool:
    """Whether a column has no heading, like the index that R and pandas write beside the data."""
    return column.startswith((UNNAMED[:9], "Unnamed: ", "__index_level_"))


@contextmanager
def translate_errors(name: str, columns: Sequence[str] = ()) -> Iterator[None]:
    """Turn the errors that libraries raise about a file into a `DataError` that names it, and any `columns`."""
    try:
        yield
    except DataError:
        raise
    except UnicodeError as error:
        raise DataError(f"{name}: it holds text that is not valid Unicode ({error}). Export it again.") from None
    except MemoryError:
        raise DataError(
            f"{name}: there is not enough memory to read it. Save the scores as Parquet with a column for each class, "
            "which is read in parts; or aggregate the rows, with a `count` column."
        ) from None
    except PermissionError as error:
        raise DataError(f"{name}: cannot be opened ({error.strerror}). Make it readable.") from None
    except (OSError, EOFError, ValueError, OverflowError) as error:
        raise _unreadable_error(name, error, "or not be what its extension says. Export it again.") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        which = f" (reading {listed(columns, 5)})" if columns else ""
        other = f"or have a column of a type that Polars cannot read{which}. Export it again, as numbers and text."
        raise _unreadable_error(name, error, other) from None


def _unreadable_error(name: str, error: BaseException, other: str) -> DataError:
    """Return the error for a damaged file, with the first line of the library's message."""
    cause = str(error).partition("\n")[0][:200]
    if isinstance(error, pl.exceptions.PolarsError | ValueError):  # these quote cells, which may be ids
        cause = re.sub(r"""(?<!\w)(["'`]).*?(\1|$)""", "...", cause)
    cause = printable(cause)
    return DataError(f"{name}: cannot be read ({cause}). It may be truncated or damaged, {other}")


def appended_error(name: str, kind: str) -> DataError:
    """Return the error for a binary file with more data after its first array or stream."""
    return DataError(
        f"{name}: more follows its first {kind}, as when a file is appended to, and those rows would be lost. "
        "Join the pieces and save them at once, or save each in a file of its own and name them with a glob."
    )


def clean_column_names(names: Sequence[str], place: str) -> list[str]:
    """Strip and normalise column names, and name the blank ones. A repeat counts as unnamed, so nothing takes it.

    >>> clean_column_names(["", " label ", "label"], "scores.csv")
    ['(unnamed column 1)', 'label', '(unnamed column 3, a repeat of label)']
    """
    longest = max(map(len, names), default=0)
    limits.refuse_over(longest, limits.MAX_HEADING, place, "characters in a column's name", "Check the file's header.")
    cleaned: dict[str, None] = {}
    for number, written in enumerate(names, 1):
        name = composed(written.strip()) or UNNAMED.format(number)
        cleaned[UNNAMED.format(f"{number}, a repeat of {name}") if name in cleaned else name] = None
    return list(cleaned)


def heading_of(column: str) -> str:
    """Return the heading that the file gives a column: "" for an unnamed one, and the first's name for a repeat."""
    if repeat := _REPEAT.fullmatch(column):
        return repeat[1]
    return "" if is_unnamed(column) else column


def make_frame(columns: list[pl.Series], place: str) -> pl.DataFrame:
    """Join columns into a data frame, and refuse unequal lengths."""
    for column in columns:
        if len(column) != len(columns[0]):
            raise DataError(
                f"{place}: the lengths are unequal: {quoted(columns[0].name)} has {len(columns[0]):,} rows and "
                f"{quoted(column.name)} has {len(column):,}. Give each one value per sample."
            )
    return pl.DataFrame(columns)
