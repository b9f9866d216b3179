"""What every reader is told, and how it gets at a file's bytes."""

from __future__ import annotations

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits


class Request(NamedTuple):
    path: Path
    name: str  # for messages
    encoding: str | None = None
    sheet: str | None = None
    text_columns: frozenset[str] = frozenset()  # in lower case; their cells are names, even if they look like numbers
    known_columns: frozenset[str] = frozenset()  # in lower case; a line that has one is the header
    bare_column: str = "score"  # what a headerless array is called


def utf8_content(request: Request) -> Path | bytes:
    """The text as UTF-8. A plain file stays on disk, for Polars to map."""
    with request.path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    content: Path | bytes = _gunzip(request) if packed else request.path
    if request.encoding is None:
        return content
    data = _all_bytes(content)
    try:
        return data.decode(request.encoding).encode()
    except UnicodeError as error:
        raise _wrong_encoding(request, data[: getattr(error, "start", 0)]) from None


@contextmanager
def opened(content: Path | bytes, request: Request) -> Iterator[TextIO]:
    stream = content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
    with io.TextIOWrapper(stream, "utf-8-sig", newline="") as text:
        try:
            if "\0" in text.read(4):  # UTF-16 or UTF-32 without a byte order mark
                raise _wrong_encoding(request, b"")
            text.seek(0)
            yield text
        except UnicodeDecodeError as error:
            # The stream stands at the end of the block that failed.
            raise _wrong_encoding(
                request, _all_bytes(content)[: stream.tell() - len(error.object) + error.start]
            ) from None


def check_archive(request: Request) -> None:
    try:
        with zipfile.ZipFile(request.path) as archive:
            limits.check_unpacked(sum(member.file_size for member in archive.infolist()), request.name)
    except zipfile.BadZipFile as error:
        raise OSError(error) from None


def _all_bytes(content: Path | bytes) -> bytes:
    return content.read_bytes() if isinstance(content, Path) else content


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


def _wrong_encoding(request: Request, before: bytes) -> DataError:
    line = before.count(b"\n") + 1
    return DataError(
        f"{request.name}:{line}: this is not {request.encoding or 'UTF-8'} text. Save it as UTF-8, or set the "
        "layer's `encoding` (Windows programs often write cp1252 or utf-16)."
    )
