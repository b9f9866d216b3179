"""Finding a layer's files and getting at their bytes. Every reader takes a `Request` and returns a `LoadedFile`."""

from __future__ import annotations

import glob
import gzip
import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import polars as pl

from pytest_shipgate.config.settings import RANK
from pytest_shipgate.errors import DataError
from pytest_shipgate.functions import split_function
from pytest_shipgate.read import limits
from pytest_shipgate.text import composed, did_you_mean, listed, natural_key, printable, quoted

_BLOCK_BYTES = 2**18  # bytes; fits the cache
_NUL_RUN = bytes(4)  # as long as the shortest row
_GZIP_SAMPLE = 2**26  # bytes unpacked, after which the whole size is estimated
USE_A_FUNCTION = (
    'A function of a few lines can return any source as a table: set `scores: FILE.py::FUNCTION`, as "Other formats" '
    "in docs/file-formats.md shows."
)
UNNAMED = "(unnamed column {})"
_REPEAT = re.compile(r"\(unnamed column [0-9]+, a repeat of (.*)\)", re.DOTALL)
# What Spark, Hadoop, Dask, git, office programs and desktops keep beside data. None of it holds rows.
_BOOKKEEPING = (
    *("_SUCCESS", "_metadata", "_common_metadata", "_started_*", "_committed_*", ".*.crc", "*_$folder$"),
    *(".gitignore", ".gitattributes", ".gitkeep", "~$*", ".~lock.*#", ".DS_Store", "._*", "Thumbs.db", "desktop.ini"),
)
# These may hold copies of rows, or drafts of them.
_HIDDEN_OR_TEMPORARY = (".*", "_temporary", "__MACOSX")
_TABLE_LOGS = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "metadata/v[0-9]*.metadata.json": "an Iceberg table",
    "metadata/[0-9][0-9][0-9][0-9][0-9]*.metadata.json": "an Iceberg table",
    "_spark_metadata": "the output of a Spark stream",
}
_PART = re.compile(r"part[-._][-\w]*[0-9]|[0-9]+\.part$|[0-9]{6}_[0-9]")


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
    """Return `file:line` for a position in the content."""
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


class FoundFiles(NamedTuple):
    """The files to read and those that were skipped, named relative to the config's folder."""

    files: list[str]
    skipped: list[str]


def is_part(path: Path) -> bool:
    """Whether a file is named as Spark, Hive and Dask name the parts of one output."""
    return _PART.match(path.name) is not None


def find_files(patterns: Sequence[str], folder: Path) -> list[str]:
    """Return the data files that the paths, globs and folders name."""
    return search_files(patterns, folder).files


def search_files(patterns: Sequence[str], folder: Path) -> FoundFiles:
    """Find the files that the paths, globs and folders name. A function keeps its name.

    Each file is listed to be read, listed as skipped, or refused.

    The files of a glob or folder come in natural order.
    """
    found: dict[Path, str] = {}
    skipped: set[str] = set()
    for pattern in patterns:
        try:
            names = set(_expand_pattern(pattern, folder, skipped))
            if not names:
                raise _nothing_found_error(pattern, folder)
        except OSError as error:
            raise DataError(
                f"{printable(str(error.filename or pattern))}: cannot be opened ({error.strerror}), so rows may be "
                "missing. Make it readable, or name the files that you mean."
            ) from None
        for name in sorted(names, key=natural_key):
            path = (folder / name).resolve()
            if path in found:
                raise DataError(f"{printable(name)}: it is listed twice, so its rows would count double. Keep one.")
            found[path] = name
    return FoundFiles(list(found.values()), sorted(skipped - set(found.values()), key=natural_key))


def _expand_pattern(pattern: str, folder: Path, skipped: set[str]) -> list[str]:
    """Return the data files of one path, glob or folder, and add those that are set aside to `skipped`."""
    if (folder / split_function(pattern)[0]).is_file():
        return [Path(pattern).as_posix()]
    matches = [Path(pattern)] if os.path.lexists(folder / pattern) else _glob(pattern, folder)
    typed = set(Path(pattern).parts)  # a hidden folder is read if the user names it
    names: list[Path] = []
    for match in matches:
        matched = [name for name in (*reversed(match.parents), match) if name.name not in typed]
        if all(_is_data_file(name, skipped) for name in matched):
            names += _walk(match, folder, skipped, ())
    _refuse_logged_tables([*matches, *names], folder)
    _refuse_overwritten_parts(names, folder)
    return [name.as_posix() for name in names]


def _glob(pattern: str, folder: Path) -> list[Path]:
    """Return the matches of a glob.

    The `glob` module silently skips a folder that it cannot enter, so each folder on the way is opened here first.
    """
    for above in reversed(Path(pattern).parents):
        for name in glob.glob(str(above), root_dir=folder, recursive=True):
            _refuse_dangling_link(Path(name), folder)
            if (folder / name).is_dir():
                os.listdir(folder / name)
    return [Path(name) for name in glob.glob(pattern, root_dir=folder, recursive=True)]


def _is_data_file(name: Path, skipped: set[str]) -> bool:
    """Whether a file or folder may hold rows. A hidden or temporary one is added to `skipped`."""
    if any(fnmatchcase(name.name, pattern) for pattern in _BOOKKEEPING):
        return False
    if any(fnmatchcase(name.name, pattern) for pattern in _HIDDEN_OR_TEMPORARY):
        skipped.add(name.as_posix())
        return False
    return True


def _walk(name: Path, folder: Path, skipped: set[str], above: tuple[Path, ...]) -> Iterator[Path]:
    """Yield the files at or under a name, following links. `above` are the real folders that led here."""
    path = folder / name
    _refuse_dangling_link(name, folder)
    if path.is_file():
        yield name
    elif not path.is_dir():
        raise DataError(f"{printable(name.as_posix())}: it is neither a file nor a folder. Save the scores in a file.")
    elif path.resolve() in above:
        raise DataError(f"{printable(name.as_posix())}: this link leads back to a folder above it. Remove it.")
    else:
        for entry in sorted(os.listdir(path)):
            if _is_data_file(name / entry, skipped):
                yield from _walk(name / entry, folder, skipped, (*above, path.resolve()))


def _refuse_dangling_link(name: Path, folder: Path) -> None:
    """Refuse a link whose target does not exist."""
    path = folder / name
    if path.is_symlink() and not path.exists():
        raise DataError(
            f"{printable(name.as_posix())}: it links to {printable(os.readlink(path))}, which does not exist, so rows "
            "may be missing. Fetch the data, as with `dvc pull`, or remove the link."
        )


def _refuse_logged_tables(names: list[Path], folder: Path) -> None:
    """Refuse Delta Lake, Hudi and Iceberg tables.

    Such a table keeps overwritten and deleted rows on disk. Only its log says which files are current.
    """
    for place in sorted({above for name in names for above in name.parents}):
        for log, kind in _TABLE_LOGS.items():
            if glob.glob(log, root_dir=folder / place):
                raise DataError(
                    f"{printable(place.as_posix())}: it is {kind}, whose folder may also hold overwritten rows. "
                    "Load it with the engine that wrote it, and export the current rows to a new folder, as with "
                    '`table.write.parquet("scores")` in Spark.'
                )


def _refuse_overwritten_parts(names: list[Path], folder: Path) -> None:
    """Refuse parts that Databricks left in place from an earlier write, and listed as removed."""
    for place in sorted({name.parent for name in names}):
        for log in sorted(glob.glob("_committed_*", root_dir=folder / place)):
            try:
                removed = {place / name for name in json.loads((folder / place / log).read_bytes())["removed"]}
            except (ValueError, KeyError, TypeError):
                continue
            if stale := sorted(removed.intersection(names)):
                raise DataError(
                    f"{printable(stale[0].as_posix())}: {printable(log)} lists it as removed, so it holds the rows of "
                    "an earlier write. Delete it, or write the scores to a new folder."
                )


def _nothing_found_error(pattern: str, folder: Path) -> DataError:
    """Return the error for a path or glob that matches no data file."""
    pattern, function = split_function(pattern)
    path = folder / pattern
    if not function and re.search(r"\.py:|::", pattern):
        return DataError(f"{printable(pattern)}: name a function as FILE.py::FUNCTION, such as scores.py::load.")
    if path.is_dir():
        return DataError(f"{printable(pattern)}: this folder holds no data files. Write them before the gate runs.")
    hint = did_you_mean(path.name, os.listdir(path.parent) if path.parent.is_dir() else [])
    return DataError(
        f"{printable(pattern)}: no such file in {folder}.{hint} "
        "Paths are relative to the config; write the file before the gate runs, or correct the path."
    )


def read_class_names(name: str, folder: Path, encoding: str | None) -> list[str]:
    """Read the file that `class_names` names, which has one class a line."""
    request = Request(folder / find_files([name], folder)[0], printable(name), encoding)
    with translate_errors(request.name):
        names = [composed(line.strip()) for line in text_lines(utf8_content(request))]
    while names and not names[-1]:
        names.pop()
    lines: dict[str, int] = {}
    for line, text in enumerate(names or [""], 1):
        if not text or text in lines:
            problem = f"{quoted(text)} is also on line {lines[text]}" if text else "this line is blank"
            raise DataError(f"{request.name}:{line}: {problem}. Give each class its own name, one a line, in order.")
        lines[text] = line
    return names
