"""Parquet and Arrow files, which stay on disk until a column is asked for."""

from __future__ import annotations

import glob
import io
import json
from contextlib import suppress

import polars as pl

from pytest_shipgate.read.formats.loaded import LoadedFile, appended_to, by_row, column_names
from pytest_shipgate.read.formats.source import Request


def read_parquet(request: Request) -> LoadedFile:
    frame = pl.scan_parquet(request.path, glob=False, hive_partitioning=False)
    try:
        frame.collect_schema()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        frame = pl.scan_parquet(io.BytesIO(_without_arrow_types(request)), hive_partitioning=False)
    return _with_range_index(_lazy(frame, request), request)


def read_arrow(request: Request) -> LoadedFile:
    return _lazy(pl.scan_ipc(glob.escape(str(request.path)), hive_partitioning=False), request)


def read_arrow_stream(request: Request) -> LoadedFile:
    content = request.path.read_bytes()
    # A stream opens with its schema: a marker, a length, and that many bytes.
    schema = content[: 8 + int.from_bytes(content[4:8], "little")]
    if content.startswith(b"\xff\xff\xff\xff") and content.find(schema, len(schema)) >= 0:
        raise appended_to(request.name, "Arrow stream")
    return _lazy(pl.read_ipc_stream(content).lazy(), request)


def _lazy(frame: pl.LazyFrame, request: Request) -> LoadedFile:
    names = frame.collect_schema().names()
    cleaned = column_names(names, request.name)
    height = frame.select(pl.len()).collect().item()
    frame = frame if cleaned == names else frame.rename(dict(zip(names, cleaned, strict=True)))
    return LoadedFile(request.name, frame, height, by_row(request.name))


def _without_arrow_types(request: Request) -> bytes:
    """One Arrow type that Polars lacks makes it refuse every column. Without that note, it takes Parquet's own."""
    before, key, after = request.path.read_bytes().rpartition(b"ARROW:schema")
    return b"".join([before, key.swapcase(), after])


def _with_range_index(file: LoadedFile, request: Request) -> LoadedFile:
    """pandas stores an index of evenly spaced integers as a note, not as a column. A named one is the user's data."""
    with suppress(KeyError, TypeError, ValueError, pl.exceptions.PolarsError):
        (index,) = json.loads(pl.read_parquet_metadata(request.path)["pandas"])["index_columns"]
        name, values = str(index["name"] or "").strip(), range(index["start"], index["stop"], index["step"])
        taken = {column.lower() for column in file.frame.collect_schema()}
        if name and name.lower() not in taken and len(values) == file.height:
            column = pl.int_range(values.start, values.stop, values.step, dtype=pl.Int64, eager=True)
            return file.with_column(name, column)
    return file
