"""What every reader is told, and how it gets at a file's bytes."""

from __future__ import annotations

import gzip
import io
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple, TextIO

from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read import limits


class ExpectedColumns(NamedTuple):
    """The columns that the later stages will look for, as the config spells them."""

    text: frozenset[str]  # their cells are names, even if they look like numbers
    scores: frozenset[str]


class Request(NamedTuple):
    path: Path
    name: str  # for messages
    encoding: str | None = None
    sheet: str | None = None
    text_columns: frozenset[str] = frozenset()  # in lower case; their cells are names, even if they look like numbers
    known_columns: frozenset[str] = frozenset()  # in lower case; a line that has one is the header
    bare_column: str = "score"  # what a headerless array is called


def utf8_content(request: Request) -> bytes:
    """The file's text as UTF-8, unpacked."""
    data = request.path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(request)
    try:
        text = data.decode(request.encoding or "utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DataError(
            f"{request.name}:{line}: this is not {request.encoding or 'UTF-8'} text. Save it as UTF-8, or set the "
            "layer's `encoding` (Windows programs often write cp1252 or utf-16).",
            Fix("encoding", ["cp1252", "utf-16"]),
        ) from None
    return text.encode() if request.encoding else data


def text_lines(content: bytes) -> TextIO:
    """With any line ending, which is kept, and without a byte order mark."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")


def check_archive(request: Request) -> None:
    try:
        with zipfile.ZipFile(request.path) as archive:
            limits.check_unpacked(sum(member.file_size for member in archive.infolist()), request.name)
    except zipfile.BadZipFile as error:
        raise OSError(error) from None


def _gunzip(request: Request) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(request.path) as file:
            while block := file.read(1 << 22):
                limits.check_unpacked(unpacked.tell() + len(block), request.name)
                unpacked.write(block)
    except zlib.error as error:
        raise OSError(error) from None
    return unpacked.getvalue()
