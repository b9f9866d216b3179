"""From the paths, globs and folders in a config to a table."""

from __future__ import annotations

import glob
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from pytest_shipgate.config.model import Source
from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.formats.binary import read_arrow, read_arrow_stream, read_numpy, read_parquet
from pytest_shipgate.read.formats.delimited import read_delimited
from pytest_shipgate.read.formats.excel import read_excel
from pytest_shipgate.read.formats.json_records import read_json
from pytest_shipgate.read.formats.source import Request, opened, utf8_content
from pytest_shipgate.read.samples.roles import USUAL_NAMES
from pytest_shipgate.read.table.table import LoadedFile, Table, reading
from pytest_shipgate.text import composed, did_you_mean, natural_key, printable, quoted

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


def find_files(patterns: Sequence[str], folder: Path) -> list[str]:
    """Names relative to `folder`. A glob's or folder's files come in natural order."""
    found: dict[Path, str] = {}
    for pattern in patterns:
        exists = (folder / pattern).exists()
        matched = [pattern] if exists else glob.glob(pattern, root_dir=folder, recursive=True)
        names = {name for match in matched for name in _files_in(match, folder)}
        if not names:
            parent = (folder / pattern).parent
            hint = did_you_mean(Path(pattern).name, [path.name for path in parent.iterdir()] if parent.is_dir() else [])
            raise DataError(
                f"{printable(pattern)}: no such file in {folder}.{hint} "
                "Paths are relative to the config; write the file before the gate runs, or correct the path."
            )
        for name in sorted(names, key=natural_key):
            if found.setdefault((folder / name).resolve(), name) is not name:
                raise DataError(f"{printable(name)}: it is listed twice, so its rows would count double. Keep one.")
    return list(found.values())


def _files_in(name: str, folder: Path) -> list[str]:
    """Spark and its like keep their bookkeeping in files that start with _ or a dot, and Excel its lock in ~$."""
    path = folder / name
    if not path.is_dir():
        return [] if path.name.startswith("~$") else [Path(name).as_posix()]
    inner = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
    return [(name / file).as_posix() for file in inner if not any(p.startswith(("_", ".", "~$")) for p in file.parts)]


def open_table(names: Sequence[str], source: Source, bare_column: str) -> Table:
    named = {role: name.lower() for role, name in source.columns.items()}
    usual = {role: names for role, names in USUAL_NAMES.items() if role not in named}
    text = {name for role, name in named.items() if role != "score"}
    text |= {name for role, names in usual.items() if role != "score" for name in names}
    text |= {name.lower() for name in (*source.where, *source.slices)}
    known = text | {named.get("score", "score")}
    parts = []
    for name in names:
        path = (source.folder / name).absolute()
        request = Request(
            path, printable(name), source.encoding, source.sheet, frozenset(text), frozenset(known), bare_column
        )
        with reading(request.name):
            parts.append(_with_partition_columns(_reader(request)(request), name))
    table = Table([part for part in parts if part.height or len(names) == 1] or parts)
    if empty := [part.name for part in parts if not part.height and (source.folds == "files" or not table.height)]:
        raise DataError(f"{empty[0]}: it has no rows. Export the scores again.")
    limits.refuse_over(table.height, limits.MAX_ROWS, table.name, "rows", "Aggregate them, with a `count` column.")
    return table


def _reader(request: Request) -> Callable[[Request], LoadedFile]:
    with request.path.open("rb") as file:
        start = file.read(6)
    suffix = Path(request.path.name.lower().removesuffix(".gz")).suffix
    if not start:
        raise DataError(f"{request.name}: the file is empty. Export the scores again.")
    if start == b"versio":
        return read_delimited  # which knows a Git LFS pointer, whatever it stands for
    if suffix in _REFUSED or start.startswith(b"\x80"):
        raise DataError(
            f"{request.name}: this kind of file is not read, and pickles never are. "
            "Save the scores as CSV, Parquet, JSON Lines, .npy or .xlsx."
        )
    by_magic = (read for magic, read in _BY_MAGIC.items() if start.startswith(magic))
    return next(by_magic, _BY_SUFFIX.get(suffix, read_delimited))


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


def read_class_names(name: str, source: Source) -> list[str]:
    """A text file with one name a line."""
    request = Request(source.folder / find_files([name], source.folder)[0], printable(name), source.encoding)
    with reading(request.name), opened(utf8_content(request), request) as file:
        names = [composed(line.strip()) for line in file]
    while names and not names[-1]:
        names.pop()
    lines: dict[str, int] = {}
    for line, text in enumerate(names or [""], 1):
        if not text or lines.setdefault(text, line) != line:
            problem = f"{quoted(text)} is also on line {lines[text]}" if text else "this line is blank"
            raise DataError(f"{request.name}:{line}: {problem}. Give each class its own name, one a line, in order.")
    return names
