"""The columns that a file lacks because it is one part of a folder."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from pytest_shipgate.read.formats.loaded import LoadedFile


def with_folder_columns(files: Mapping[str, LoadedFile]) -> list[LoadedFile]:
    """A partitioned data set keeps some columns in its folder names, as in `fold=3/part-0.csv`."""
    folders = [_folder_values(name) for name in files]
    parts = list(files.values())
    for key in dict.fromkeys(key for values in folders for key in values):
        # A folder that holds all of a layer's text files mostly names a run, as in `fold=0/predictions.csv`.
        varies = len({values.get(key) for values in folders}) > 1
        for index, (part, values) in enumerate(zip(parts, folders, strict=True)):
            if (varies or isinstance(part.frame, pl.LazyFrame)) and key.lower() not in map(str.lower, part.schema):
                cells = partial(_repeated, values.get(key), part.height)
                parts[index] = part.with_derived(key, pl.String(), cells)
    return parts


def _repeated(value: str | None, height: int) -> pl.Series:
    return pl.repeat(value, height, dtype=pl.String, eager=True)


def _folder_values(name: str) -> dict[str, str | None]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in Path(name).parent.parts if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def with_omitted_columns(parts: list[LoadedFile]) -> list[LoadedFile]:
    """Spark writes no key for a null, so a small JSON part may lack a column that the others have."""
    if not all(part.omits_blanks for part in parts):
        return parts
    columns = {column: dtype for part in parts for column, dtype in part.schema.items()}
    completed = []
    for part in parts:
        for column in [column for column in columns if column not in part.schema]:
            part = part.with_column(column, pl.Series(dtype=columns[column]).clear(part.height))
        completed.append(part)
    return completed
