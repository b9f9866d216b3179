"""From a layer's files to one table."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from pytest_shipgate.config.file_keys import FileSettings
from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.formats.loaded import LoadedFile, reading
from pytest_shipgate.read.formats.readers import read_file
from pytest_shipgate.read.formats.source import ExpectedColumns, Request
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.text import printable


def open_table(
    names: Sequence[str], files: FileSettings, expected: ExpectedColumns, bare_column: str, are_folds: bool = False
) -> Table:
    """`bare_column` is what an array without a header is called. Files that `are_folds` must each have rows."""
    text = frozenset(name.lower() for name in expected.text)
    known = text | {name.lower() for name in expected.scores}
    parts = []
    for name in names:
        path = (files.folder / name).absolute()
        request = Request(path, printable(name), files.encoding, files.sheet, text, known, bare_column)
        with reading(request.name):
            parts.append(_with_partition_columns(read_file(request), name))
    table = Table([part for part in parts if part.height or len(names) == 1] or parts)
    if empty := [part.name for part in parts if not part.height and (are_folds or not table.height)]:
        raise DataError(f"{empty[0]}: it has no rows. Export the scores again.")
    limits.refuse_over(table.height, limits.MAX_ROWS, table.name, "rows", "Aggregate them, with a `count` column.")
    return table


def _with_partition_columns(part: LoadedFile, name: str) -> LoadedFile:
    """A partitioned Parquet data set keeps some columns in its folder names, as in `fold=3/part-0.parquet`."""
    if not isinstance(part.frame, pl.LazyFrame):
        return part
    present = part.frame.collect_schema()
    pairs = (map(unquote, folder.split("=", 1)) for folder in Path(name).parent.parts if "=" in folder)
    extra = {
        key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs if key not in present
    }
    columns = [pl.repeat(value, part.height, dtype=pl.String).alias(key) for key, value in extra.items()]
    return part._replace(frame=part.frame.with_columns(columns)) if extra else part
