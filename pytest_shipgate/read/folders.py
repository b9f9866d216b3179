"""Finding the files that a layer's paths, globs and folders name."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from pytest_shipgate.errors import DataError
from pytest_shipgate.functions import split_function
from pytest_shipgate.read.files import Request, text_lines, translate_errors, utf8_content
from pytest_shipgate.text import composed, did_you_mean, natural_key, printable, quoted

# What Spark, Hadoop, Dask, git, office programs and desktops keep beside data. None of it holds rows.
_BOOKKEEPING = (
    *("_SUCCESS", "_metadata", "_common_metadata", "_started_*", "_committed_*", ".*.crc", "*_$folder$"),
    *(".gitignore", ".gitattributes", ".gitkeep", "~$*", ".~lock.*#", ".DS_Store", "._*", "Thumbs.db", "desktop.ini"),
)
# These may hold copies of rows, or drafts of them.
_HIDDEN_OR_TEMPORARY = (".*", "_temporary", "__MACOSX")
_TABLE_LOGS = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "metadata/v[0-9]*.metadata.json": "an Iceberg table",
    "metadata/[0-9][0-9][0-9][0-9][0-9]*.metadata.json": "an Iceberg table",
    "_spark_metadata": "the output of a Spark stream",
}
_PART = re.compile(r"part[-._][-\w]*[0-9]|[0-9]+\.part$|[0-9]{6}_[0-9]")


class FoundFiles(NamedTuple):
    """The files to read and those that were skipped, named relative to the config's folder."""

    files: list[str]
    skipped: list[str]


def is_part(path: Path) -> bool:
    """Whether a file is named as Spark, Hive and Dask name the parts of one output."""
    return _PART.match(path.name) is not None


def find_files(patterns: Sequence[str], folder: Path) -> FoundFiles:
    """Find the files that the paths, globs and folders name. A function keeps its name.

    Each file is listed to be read, listed as skipped, or refused. Those of a glob or folder come in natural order.
    """
    found: dict[Path, str] = {}
    skipped: set[str] = set()
    for pattern in patterns:
        try:
            names = set(_expand_pattern(pattern, folder, skipped))
            if not names:
                raise _nothing_found_error(pattern, folder)
        except OSError as error:
            raise DataError(
                f"{printable(str(error.filename or pattern))}: cannot be opened ({error.strerror}), so rows may be "
                "missing. Make it readable, or name the files that you mean."
            ) from None
        for name in sorted(names, key=natural_key):
            path = (folder / name).resolve()
            if path in found:
                raise DataError(f"{printable(name)}: it is listed twice, so its rows would count double. Keep one.")
            found[path] = name
    return FoundFiles(list(found.values()), sorted(skipped - set(found.values()), key=natural_key))


def _expand_pattern(pattern: str, folder: Path, skipped: set[str]) -> list[str]:
    """Return the data files of one path, glob or folder, and add those that are set aside to `skipped`."""
    if (folder / split_function(pattern)[0]).is_file():
        return [Path(pattern).as_posix()]
    matches = [Path(pattern)] if os.path.lexists(folder / pattern) else _glob(pattern, folder)
    typed = set(Path(pattern).parts)  # a hidden folder is read if the user names it
    names: list[Path] = []
    for match in matches:
        matched = [name for name in (*reversed(match.parents), match) if name.name not in typed]
        if all(_is_data_file(name, skipped) for name in matched):
            names += _walk(match, folder, skipped, ())
    _refuse_logged_tables([*matches, *names], folder)
    _refuse_overwritten_parts(names, folder)
    return [name.as_posix() for name in names]


def _glob(pattern: str, folder: Path) -> list[Path]:
    """Return the matches of a glob.

    The `glob` module silently skips a folder that it cannot enter, so each folder on the way is opened here first.
    """
    for above in reversed(Path(pattern).parents):
        for name in glob.glob(str(above), root_dir=folder, recursive=True):
            _refuse_dangling_link(Path(name), folder)
            if (folder / name).is_dir():
                os.listdir(folder / name)
    return [Path(name) for name in glob.glob(pattern, root_dir=folder, recursive=True)]


def _is_data_file(name: Path, skipped: set[str]) -> bool:
    """Whether a file or folder may hold rows. A hidden or temporary one is added to `skipped`."""
    if any(fnmatchcase(name.name, pattern) for pattern in _BOOKKEEPING):
        return False
    if any(fnmatchcase(name.name, pattern) for pattern in _HIDDEN_OR_TEMPORARY):
        skipped.add(name.as_posix())
        return False
    return True


def _walk(name: Path, folder: Path, skipped: set[str], above: tuple[Path, ...]) -> Iterator[Path]:
    """Yield the files at or under a name, following links. `above` are the real folders that led here."""
    path = folder / name
    _refuse_dangling_link(name, folder)
    if path.is_file():
        yield name
    elif not path.is_dir():
        raise DataError(f"{printable(name.as_posix())}: it is neither a file nor a folder. Save the scores in a file.")
    elif path.resolve() in above:
        raise DataError(f"{printable(name.as_posix())}: this link leads back to a folder above it. Remove it.")
    else:
        for entry in sorted(os.listdir(path)):
            if _is_data_file(name / entry, skipped):
                yield from _walk(name / entry, folder, skipped, (*above, path.resolve()))


def _refuse_dangling_link(name: Path, folder: Path) -> None:
    path = folder / name
    if path.is_symlink() and not path.exists():
        raise DataError(
            f"{printable(name.as_posix())}: it links to {printable(os.readlink(path))}, which does not exist, so rows "
            "may be missing. Fetch the data, as with `dvc pull`, or remove the link."
        )


def _refuse_logged_tables(names: list[Path], folder: Path) -> None:
    """Refuse Delta Lake, Hudi and Iceberg tables.

    Such a table keeps overwritten and deleted rows on disk. Only its log says which files are current.
    """
    for place in sorted({above for name in names for above in name.parents}):
        for log, kind in _TABLE_LOGS.items():
            if glob.glob(log, root_dir=folder / place):
                raise DataError(
                    f"{printable(place.as_posix())}: it is {kind}, whose folder may also hold overwritten rows. "
                    "Load it with the engine that wrote it, and export the current rows to a new folder, as with "
                    '`table.write.parquet("scores")` in Spark.'
                )


def _refuse_overwritten_parts(names: list[Path], folder: Path) -> None:
    """Refuse parts that Databricks left in place from an earlier write, and listed as removed."""
    for place in sorted({name.parent for name in names}):
        for log in sorted(glob.glob("_committed_*", root_dir=folder / place)):
            try:
                removed = {place / name for name in json.loads((folder / place / log).read_bytes())["removed"]}
            except (ValueError, KeyError, TypeError):
                continue
            if stale := sorted(removed.intersection(names)):
                raise DataError(
                    f"{printable(stale[0].as_posix())}: {printable(log)} lists it as removed, so it holds the rows of "
                    "an earlier write. Delete it, or write the scores to a new folder."
                )


def _nothing_found_error(pattern: str, folder: Path) -> DataError:
    pattern, function = split_function(pattern)
    path = folder / pattern
    if not function and re.search(r"\.py:|::", pattern):
        return DataError(f"{printable(pattern)}: name a function as FILE.py::FUNCTION, such as scores.py::load.")
    if path.is_dir():
        return DataError(f"{printable(pattern)}: this folder holds no data files. Write them before the gate runs.")
    hint = did_you_mean(path.name, os.listdir(path.parent) if path.parent.is_dir() else [])
    return DataError(
        f"{printable(pattern)}: no such file in {folder}.{hint} "
        "Paths are relative to the config; write the file before the gate runs, or correct the path."
    )


def read_class_names(name: str, folder: Path, encoding: str | None) -> list[str]:
    """Read the file that `class_names` names, which has one class a line."""
    request = Request(folder / find_files([name], folder).files[0], printable(name), encoding)
    with translate_errors(request.name):
        names = [composed(line.strip()) for line in text_lines(utf8_content(request))]
    while names and not names[-1]:
        names.pop()
    lines: dict[str, int] = {}
    for line, text in enumerate(names or [""], 1):
        if not text or text in lines:
            problem = f"{quoted(text)} is also on line {lines[text]}" if text else "this line is blank"
            raise DataError(f"{request.name}:{line}: {problem}. Give each class its own name, one a line, in order.")
        lines[text] = line
    return names
