"""NumPy's `.npy` and `.npz` files."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from tokenize import TokenError
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.formats.loaded import LoadedFile, appended_to, column_names, frame_of
from pytest_shipgate.read.formats.source import Request, check_archive
from pytest_shipgate.text import listed, quoted


def read_numpy(request: Request) -> LoadedFile:
    with request.path.open("rb") as file:
        magic = file.read(6)
    if magic.startswith(b"PK"):
        return _read_npz(request)
    with np.errstate(over="ignore"):  # a damaged header may state any shape
        array = _load(lambda: np.load(request.path, mmap_mode="r", allow_pickle=False), request.name)
    if isinstance(array, np.memmap) and array.offset + array.nbytes < request.path.stat().st_size:
        raise appended_to(request.name, "array")
    if array.dtype.names:
        return _arrays({name: array[name] for name in array.dtype.names}, request)
    return _arrays({request.bare_column: array}, request)._replace(headerless=True)


def _read_npz(request: Request) -> LoadedFile:
    check_archive(request)
    with np.load(request.path, allow_pickle=False) as archive:
        if len(set(archive.files)) < len(archive.files):
            raise appended_to(request.name, "array of the same name")
        arrays = {name: _load(partial(archive.get, name), f"{request.name}, array {quoted(name)}") for name in archive}
    if len(arrays) == 1 and not request.known_columns & {name.lower() for name in arrays}:
        return _arrays({request.bare_column: arrays.popitem()[1]}, request)._replace(headerless=True)
    # Arrays of another length, such as class names, are not columns. One that the config names has to be.
    named = [array for name, array in arrays.items() if name.lower() in request.known_columns and array.ndim]
    height = len(named[0]) if named else max((len(array) for array in arrays.values() if array.ndim), default=0)
    columns = {
        name: array
        for name, array in arrays.items()
        if name.lower() in request.known_columns or (array.ndim in (1, 2) and len(array) == height)
    }
    aside = {f"arrays of another shape ({listed(arrays.keys() - columns.keys())})": len(arrays) - len(columns)}
    lists = (
        array for name, array in arrays.items() if name not in columns and array.ndim == 1 and "class" in name.lower()
    )
    stated = tuple(map(str, next(lists, ())))
    return _arrays(columns, request)._replace(left_out=aside, stated_classes=stated)


def _load(load: Callable[[], object], place: str) -> NDArray[Any]:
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


def _arrays(arrays: dict[str, NDArray[Any]], request: Request) -> LoadedFile:
    named = zip(column_names(list(arrays), request.name), arrays.values(), strict=True)
    frame = frame_of([array_series(name, array, request.name) for name, array in named], request.name)
    return LoadedFile(request.name, frame, frame.height, lambda row: f"{request.name}, index {row}")


def array_series(name: str, array: NDArray[Any], place: str) -> pl.Series:
    """A vector as a column, and a matrix as a column of rows. A row-major one is not copied."""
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
