"""Spark ML's vectors, dense and sparse, become lists of scores."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.formats.json_records import series_of
from pytest_shipgate.read.formats.loaded import LoadedFile
from pytest_shipgate.read.table.cells import flatten
from pytest_shipgate.stats.arrays import Bools
from pytest_shipgate.text import quoted

_SPARSE, _DENSE = 0, 1
_SCORES = pl.List(pl.Float64)
_FIELDS: dict[str, pl.DataType] = {
    "type": pl.Int64(),
    "size": pl.Int64(),
    "indices": pl.List(pl.Int64),
    "values": _SCORES,
}


def with_vectors(file: LoadedFile) -> LoadedFile:
    """None is read until it is asked for: a `features` vector beside the scores may be huge."""
    stored = file
    for column, dtype in file.schema.items():
        if isinstance(dtype, pl.Struct):
            keys = {field.name for field in dtype.fields}
        else:
            first = next((value for value in file.objects.get(column, ()) if value is not None), None)
            keys = set(first) if isinstance(first, dict) else set()
        if {"type", "values"} <= keys <= set(_FIELDS):
            file = file.with_derived(column, _SCORES, partial(_read_vectors, stored, column))
    return file


def _fields(file: LoadedFile, column: str) -> list[pl.Series]:
    if column in file.objects:
        cells = [value if isinstance(value, dict) else {} for value in file.objects[column]]
        stored = pl.DataFrame([series_of(name, [cell.get(name) for cell in cells]) for name in _FIELDS])
    else:
        stored = file.select([column]).to_series().struct.unnest()
    filled = {field.name: field for field in stored.get_columns() if field.null_count() < len(field)}
    return [filled.get(name, pl.Series().clear(file.height)).cast(dtype) for name, dtype in _FIELDS.items()]


def _read_vectors(file: LoadedFile, column: str) -> pl.Series:
    kind, size, indices, values = _fields(file, column)

    def refuse(bad: Bools, rows: np.typing.NDArray[np.integer], problem: str) -> None:
        if bad.any():
            place = file.locate(int(rows[bad.argmax()]))
            raise DataError(f"{place}: the vector in {quoted(column)} {problem}. Export the scores again.")

    refuse((~kind.is_in([_SPARSE, _DENSE])).fill_null(False).to_numpy(), np.arange(len(kind)), "is of no known type")
    is_sparse = (kind == _SPARSE).fill_null(False)
    if not is_sparse.any():
        return values
    rows = is_sparse.arg_true().to_numpy()
    sizes = size.filter(is_sparse).fill_null(0).to_numpy()
    width = int(sizes[0])
    refuse((sizes != width) | (sizes < 1), rows, "has no size, or not that of the first")
    limits.check_classes(width, f"{file.name}, column {quoted(column)}")
    (positions, lengths), (scores, score_lengths) = (
        flatten(indices.filter(is_sparse)),
        flatten(values.filter(is_sparse)),
    )
    refuse(lengths != score_lengths, rows, "does not have one value for each index")
    owner, index = np.repeat(np.arange(len(rows), dtype=np.int64), lengths), positions.fill_null(-1).to_numpy()
    disordered = np.diff(owner * width + index, prepend=-1) <= 0
    refuse((index < 0) | (index >= width) | disordered, rows[owner], "has an index that is repeated or out of place")
    matrix = np.zeros((len(rows), width))  # what a sparse vector leaves out is 0
    matrix[owner, index] = scores.to_numpy()
    filled = pl.Series(matrix.ravel()).reshape(matrix.shape).arr.to_list()
    source = np.arange(len(values), dtype=np.int64)
    source[rows] = len(values) + np.arange(len(rows))
    return pl.concat([values, filled.alias(values.name)]).gather(source)
