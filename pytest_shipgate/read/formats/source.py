"""What every reader is told, and how it gets at a file's bytes."""

from __future__ import annotations

import gzip
import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from pytest_shipgate.config.source import RANK
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read import limits

_BLOCK = 1 << 18  # bytes; fits the cache
_NUL_RUN = bytes(4)  # as long as the shortest row
_GZIP_SAMPLE = 1 << 26  # bytes unpacked, after which the whole size is estimated


class ExpectedColumns(NamedTuple):
    """The columns that the later stages will look for, as the config spells them."""

    text: frozenset[str]  # their cells are names, even if they look like numbers
    scores: frozenset[str]
    numbers: frozenset[str] = frozenset()  # other than scores, such as weights


class Request(NamedTuple):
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
        return self.header_key == "truth_header"

    def is_text(self, column: str) -> bool:
        """Whether it is among the `text_columns`, by its name or by a pattern such as `top_{k}`."""
        name = column.strip().lower()
        ranked = (name[: number.start()] + RANK + name[number.end() :] for number in re.finditer("[0-9]+", name))
        return not self.text_columns.isdisjoint([name, *ranked])


def utf8_content(request: Request) -> bytes:
    """The file's text as UTF-8, unpacked."""
    with request.path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    content = _gunzip(request) if packed else request.path.read_bytes()
    if request.encoding or not content.isascii():
        content = _recoded(content, request)
    _refuse_nul_bytes(content, request)
    return content


def _refuse_nul_bytes(content: bytes, request: Request) -> None:
    """A run of them may stand where rows were. A stray one inside a cell, as in scraped text, hides nothing."""
    at = content.find(b"\0")
    if at >= len(_NUL_RUN):  # one among the first bytes is UTF-16's
        at = content.find(_NUL_RUN, at)
    if at >= 0:
        raise DataError(
            f"{_line_at(content, at, request)}: this line holds NUL bytes, which text does not. If a crash or a full "
            "disk left them, rows are lost: export the file again. If it is UTF-16, set the layer's `encoding`.",
            Fix("encoding", ["utf-16-le", "utf-16-be"]),
        )


def _recoded(content: bytes, request: Request) -> bytes:
    try:
        text = content.decode(request.encoding or "utf-8")
    except UnicodeDecodeError as error:
        raise DataError(
            f"{_line_at(content, error.start, request)}: this is not {request.encoding or 'UTF-8'} text. Save it as "
            "UTF-8, or set the layer's `encoding` (Windows programs often write cp1252 or utf-16).",
            Fix("encoding", ["cp1252", "utf-16"]),
        ) from None
    return text.encode() if request.encoding else content


def _line_at(content: bytes, position: int, request: Request) -> str:
    line = content.count(b"\n", 0, position) + 1
    return f"{request.name}:{line}"


def text_lines(content: bytes) -> TextIO:
    """With any line ending, which is kept, and without a byte order mark."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")


def refuse_long_lines(content: bytes, request: Request) -> None:
    """Hops from one line's start to the last one within the limit, so it looks at few bytes."""
    start = 0
    while len(content) - start > limits.MAX_TEXT_BYTES:
        end = start + limits.MAX_TEXT_BYTES + 1
        after = content.rfind(b"\n", start, end) + 1 or content.rfind(b"\r", start, end) + 1
        if not after:
            raise limits.too_long(_line_at(content, start, request), "this line")
        start = after


def occurrences(content: bytes, marks: str) -> dict[str, int]:
    """Of each ASCII character. `bytes.count` takes several times as long."""
    codes, counts = np.frombuffer(content, np.uint8), dict.fromkeys(marks, 0)
    for start in range(0, len(codes), _BLOCK):
        for mark in marks:
            counts[mark] += int(np.count_nonzero(codes[start : start + _BLOCK] == ord(mark)))
    return counts


def check_archive(request: Request) -> None:
    try:
        with zipfile.ZipFile(request.path) as archive:
            limits.check_unpacked(sum(member.file_size for member in archive.infolist()), request.name)
    except zipfile.BadZipFile as error:
        raise OSError(error) from None


def _gunzip(request: Request) -> bytes:
    unpacked = io.BytesIO()
    with request.path.open("rb") as packed:
        size = packed.seek(0, io.SEEK_END)
        packed.seek(max(size - 4, 0))
        stated = int.from_bytes(packed.read(), "little")
        packed.seek(0)
        try:
            with gzip.open(packed) as file:
                while block := file.read(1 << 22):
                    unpacked.write(block)
                    limits.check_unpacked(_whole_size(unpacked.tell(), packed.tell() / size, stated), request.name)
        except zlib.error as error:
            raise OSError(error) from None
    return unpacked.getvalue()


def _whole_size(done: int, share: float, stated: int) -> int:
    """A gzip file states only the size of its last member, modulo 4 GiB. Where that cannot be all, extrapolate."""
    if done < _GZIP_SAMPLE:
        return done
    estimate = int(done / share)
    return stated if done <= stated and estimate < 1 << 32 and stated <= limits.MAX_UNPACKED_BYTES else estimate
