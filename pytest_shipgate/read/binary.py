"""Reading Parquet, Arrow, NumPy and Excel files."""

from __future__ import annotations

import glob
import importlib
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from tokenize import TokenError
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.files import (
    LoadedFile,
    Request,
    appended_error,
    check_archive,
    clean_column_names,
    locate_by_row,
    make_frame,
)
from pytest_shipgate.read.header import SAMPLE_RECORDS, find_header, load_rows
from pytest_shipgate.text import did_you_mean, listed, quoted

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_UNKNOWN_TYPES = r"decimal256|run_end_encoded|list_view|_union<|_interval|tz=[-+]"  # to Polars, as pyarrow writes them


def read_parquet(request: Request) -> LoadedFile:
    """Open a Parquet file. A column stays on disk until it is asked for."""
    frame = pl.scan_parquet(request.path, glob=False, hive_partitioning=False)
    try:
        frame.collect_schema()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        frame = pl.scan_parquet(io.BytesIO(_without_arrow_types(request)), hive_partitioning=False)
    return _with_range_index(_load_lazily(frame, request), request)


def read_arrow(request: Request) -> LoadedFile:
    """Open an Arrow file. A column stays on disk until it is asked for."""
    with _naming_unknown_types(request, "open_file"):
        return _load_lazily(pl.scan_ipc(glob.escape(str(request.path)), hive_partitioning=False), request)


def read_arrow_stream(request: Request) -> LoadedFile:
    """Read an Arrow stream, and refuse one that was appended to."""
    content = request.path.read_bytes()
    # A stream opens with its schema: a marker, a length, and that many bytes.
    schema = content[: 8 + int.from_bytes(content[4:8], "little")]
    if content.startswith(b"\xff\xff\xff\xff") and content.find(schema, len(schema)) >= 0:
        raise appended_error(request.name, "Arrow stream")
    with _naming_unknown_types(request, "open_stream"):
        return _load_lazily(pl.read_ipc_stream(content).lazy(), request)


@contextmanager
def _naming_unknown_types(request: Request, opener: str) -> Iterator[None]:
    """Name the column whose type keeps Polars from opening an Arrow file.

    Polars does not say which it is. Whoever wrote such a type is likely to have pyarrow, which can list the columns.
    """
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        try:
            with getattr(importlib.import_module("pyarrow.ipc"), opener)(str(request.path)) as reader:
                unknown = [field for field in reader.schema if re.search(_UNKNOWN_TYPES, str(field.type))]
                if "Extension" in str(error):  # older Polars knows no type that wraps another
                    unknown += [field for field in reader.schema if str(field.type).startswith("extension<")]
        except (ImportError, OSError, ValueError):
            unknown = []
        if not unknown:
            raise error from None
        raise DataError(
            f"{request.name}: {quoted(unknown[0].name)} has the type {quoted(unknown[0].type)}, which cannot be read. "
            "Drop the column, or cast it to numbers or text."
        ) from None


def _load_lazily(frame: pl.LazyFrame, request: Request) -> LoadedFile:
    """Make a `LoadedFile` of a lazy frame, reading only its column names and its height."""
    names = frame.collect_schema().names()
    cleaned = clean_column_names(names, request.name)
    height = frame.select(pl.len()).collect().item()
    # Some types only wrap another, as Arrow's tensors and UUIDs do.
    if extended := [at for at, dtype in enumerate(frame.collect_schema().dtypes()) if hasattr(dtype, "ext_storage")]:
        frame = frame.with_columns(pl.nth(index).ext.storage() for index in extended)
    frame = frame if cleaned == names else frame.rename(dict(zip(names, cleaned, strict=True)))
    return LoadedFile(request.name, frame, height, locate_by_row(request.name))


def _without_arrow_types(request: Request) -> bytes:
    """Return a Parquet file's bytes with its Arrow schema disabled.

    One Arrow type that Polars lacks makes it refuse every column. Without the schema, it uses Parquet's own types.
    """
    before, key, after = request.path.read_bytes().rpartition(b"ARROW:schema")
    return b"".join([before, key.swapcase(), after])


def _with_range_index(file: LoadedFile, request: Request) -> LoadedFile:
    """Add a named pandas `RangeIndex` as a column. pandas stores it only in the file's metadata."""
    with suppress(KeyError, TypeError, ValueError, pl.exceptions.PolarsError):
        (index,) = json.loads(pl.read_parquet_metadata(request.path)["pandas"])["index_columns"]
        name, values = str(index["name"] or "").strip(), range(index["start"], index["stop"], index["step"])
        taken = {column.lower() for column in file.frame.collect_schema()}
        if name and name.lower() not in taken and len(values) == file.height:
            column = pl.int_range(values.start, values.stop, values.step, dtype=pl.Int64, eager=True)
            return file.with_column(name, column)
    return file


def read_numpy(request: Request) -> LoadedFile:
    """Read a `.npy` or `.npz` file."""
    with request.path.open("rb") as file:
        magic = file.read(6)
    if magic.startswith(b"PK"):
        return _read_npz(request)
    with np.errstate(over="ignore"):  # a damaged header may state any shape
        array = _load_array(lambda: np.load(request.path, mmap_mode="r", allow_pickle=False), request.name)
    if isinstance(array, np.memmap) and array.offset + array.nbytes < request.path.stat().st_size:
        raise appended_error(request.name, "array")
    if array.dtype.names:
        return _load_arrays({name: array[name] for name in array.dtype.names}, request)
    return _load_arrays({request.bare_column: array}, request)._replace(headerless=True)


def _read_npz(request: Request) -> LoadedFile:
    """Read the arrays of a `.npz` archive as columns."""
    check_archive(request)
    with np.load(request.path, allow_pickle=False) as archive:
        if len(set(archive.files)) < len(archive.files):
            raise appended_error(request.name, "array of the same name")
        arrays = {
            name: _load_array(partial(archive.get, name), f"{request.name}, array {quoted(name)}") for name in archive
        }
    if len(arrays) == 1 and not request.knows(arrays):
        return _load_arrays({request.bare_column: arrays.popitem()[1]}, request)._replace(headerless=True)
    # Arrays of another length, such as class names, are not columns. One that the config names has to be.
    named = [array for name, array in arrays.items() if name.lower() in request.known_columns and array.ndim]
    height = len(named[0]) if named else max((len(array) for array in arrays.values() if array.ndim), default=0)
    columns = {
        name: array
        for name, array in arrays.items()
        if name.lower() in request.known_columns or (array.ndim in (1, 2) and len(array) == height)
    }
    aside = {f"arrays of another shape ({listed(arrays.keys() - columns.keys())})": len(arrays) - len(columns)}
    listings = [a for name, a in arrays.items() if name not in columns and a.ndim == 1 and "class" in name.lower()]
    stated = tuple(map(str, listings[0])) if listings else ()
    return _load_arrays(columns, request)._replace(left_out=aside, stated_classes=stated)


def _load_array(load: Callable[[], object], place: str) -> NDArray[Any]:
    """Call `load`, and turn NumPy's refusal of pickles into a clear error."""
    try:
        return np.asanyarray(load())
    except (zipfile.BadZipFile, zlib.error, TokenError, SyntaxError, TypeError) as error:
        raise OSError(error) from None
    except ValueError as error:
        if "pickle" not in str(error) and "object" not in str(error).lower():
            raise
        raise DataError(
            f"{place}: it holds pickled Python objects, which are never loaded because they can run code. "
            "Save it again as plain values, with `.astype(str)` or `.astype(float)`."
        ) from None


def _load_arrays(arrays: dict[str, NDArray[Any]], request: Request) -> LoadedFile:
    named = zip(clean_column_names(list(arrays), request.name), arrays.values(), strict=True)
    frame = make_frame([series_from_array(name, array, request.name) for name, array in named], request.name)
    return LoadedFile(request.name, frame, frame.height, lambda row: f"{request.name}, index {row}")


def series_from_array(name: str, array: NDArray[Any], place: str) -> pl.Series:
    """Convert a vector to a column, or a matrix to a column of rows. A row-major matrix is not copied."""
    limits.check_rows(len(array) if array.ndim else 0, place)
    if array.ndim == 3 and array.shape[1] == 1:
        array = array[:, 0]  # batches of one, stacked
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufUSM" or 0 in array.shape[1:]:
        raise DataError(
            f"{place}: {quoted(name)} has shape {array.shape} and type {array.dtype}. "
            "Give numbers or text, with one row per sample and one column per class."
        )
    if array.dtype.kind == "f" and array.dtype.itemsize not in (4, 8):
        array = array.astype(np.float32 if array.dtype.itemsize == 2 else np.float64)
    flat = array.astype(array.dtype.newbyteorder("="), copy=False).ravel()
    if flat.dtype.kind in "SM":
        flat = np.char.decode(flat, "utf-8") if flat.dtype.kind == "S" else flat.astype(str)
    cells = pl.Series(name, flat)
    if array.ndim == 1 or array.shape[1] == 1 or not len(array):
        return cells
    limits.check_classes(array.shape[1], place)
    return cells.reshape(array.shape)


def read_excel(request: Request) -> LoadedFile:
    """Read one sheet of an Excel workbook. This needs the `excel` extra."""
    try:
        import fastexcel
    except ImportError:
        raise DataError(
            f'{request.name}: Excel files need the `excel` extra. Run: pip install "pytest-shipgate[excel]"'
        ) from None
    check_archive(request)
    try:
        book = fastexcel.read_excel(request.path)
        sheet, text = _choose_sheet(book, request)
        numbers = _load_sheet(book, sheet, "float")
    except fastexcel.FastExcelError as error:
        raise OSError(error) from None

    def place(row: int) -> str:
        return f"{request.name}, sheet {quoted(sheet)}, row {row + 1}"

    header = find_header(_first_records(text), request, place)
    columns = []
    for name, words, values in zip(header.names, text[header.body :], numbers[header.body :], strict=True):
        if header.headerless or not request.is_text(name):
            # A number read as text is rounded, so take its exact value. A date is no number, though it has one.
            exact = (words.cast(pl.Float64, strict=False).is_not_null() & values.is_not_null()).fill_null(False)
            words = values.cast(pl.String).zip_with(exact & (words.str.contains(r"\.") | (values.abs() < 1)), words)
        columns.append(words.alias(name))
    return load_rows(pl.DataFrame(columns), header, request, lambda row: place(header.body + row))


def _load_sheet(book: ExcelReader, sheet: str, dtype: Literal["string", "float"]) -> pl.DataFrame:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _first_records(text: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in text.head(SAMPLE_RECORDS).iter_rows()]


def _choose_sheet(book: ExcelReader, request: Request) -> tuple[str, pl.DataFrame]:
    """Return the name and text of the stated sheet, or else of the only one that may hold the scores."""
    names, wanted = book.sheet_names, request.sheet
    if wanted is not None and not (request.is_truth and len(names) == 1):
        if wanted not in names:
            raise DataError(
                f"{request.name}: there is no sheet {quoted(wanted)}.{did_you_mean(wanted, names)} "
                f"Set `sheet` to one of {listed(names)}."
            )
        names = [wanted]
    sheets = {name: _load_sheet(book, name, "string") for name in names}
    filled = [name for name in names if sheets[name].height] or names[:1]
    headed = [name for name in filled if any(map(request.knows, _first_records(sheets[name])))]
    if len(fitting := headed or filled) > 1:
        raise DataError(f"{request.name}: several sheets may hold the scores. Set `sheet` to one of {listed(fitting)}.")
    return fitting[0], sheets[fitting[0]]
