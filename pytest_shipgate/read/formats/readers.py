"""Which reader takes a file. A new format is one module, and one line in these tables."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.formats.columnar import read_arrow, read_arrow_stream, read_parquet
from pytest_shipgate.read.formats.delimited import read_delimited
from pytest_shipgate.read.formats.excel import read_excel
from pytest_shipgate.read.formats.json_records import read_json
from pytest_shipgate.read.formats.loaded import EmptyFileError, LoadedFile, reading
from pytest_shipgate.read.formats.numpy_files import read_numpy
from pytest_shipgate.read.formats.source import Request

_BY_MAGIC = {b"PAR1": read_parquet, b"ARROW1": read_arrow, b"\x93NUMPY": read_numpy}
_BY_SUFFIX = {
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), read_arrow_stream),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json),
    **dict.fromkeys((".xlsx", ".xlsm"), read_excel),
    ".npz": read_numpy,
}
_REFUSED = (
    ".pkl",
    ".pickle",
    ".joblib",
    ".pt",
    ".pth",
    ".rds",
    ".rdata",
    ".h5",
    ".xls",
    ".ods",
    ".zip",
    ".bz2",
    ".xz",
    ".zst",
)


def read_file(request: Request) -> LoadedFile:
    with reading(request.name):
        read = _reader(request)
        if request.header and read not in (read_delimited, read_excel):
            raise DataError(f"{request.name}: `{request.header_key}` is for a text file or a sheet. Remove the key.")
        return read(request)


def _reader(request: Request) -> Callable[[Request], LoadedFile]:
    with request.path.open("rb") as file:
        start = file.read(6)
    suffix = Path(request.path.name.lower().removesuffix(".gz")).suffix
    if not start:
        raise EmptyFileError(request.name)
    if start == b"versio":
        return read_delimited  # which knows a Git LFS pointer, whatever it stands for
    if suffix in _REFUSED or start.startswith(b"\x80"):
        raise DataError(
            f"{request.name}: this kind of file is not read, and pickles never are. "
            "Save the scores as CSV, Parquet, JSON Lines, .npy or .xlsx."
        )
    by_magic = (read for magic, read in _BY_MAGIC.items() if start.startswith(magic))
    return next(by_magic, _BY_SUFFIX.get(suffix, read_delimited))
