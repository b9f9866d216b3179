"""From the paths, globs and folders in a config to the names of files. Each is read, refused or listed as skipped."""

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
from pytest_shipgate.text import did_you_mean, natural_key, printable

# What Spark, Hadoop, Dask, git, office programs and desktops keep beside data. None of it holds rows.
_BOOKKEEPING = (
    *("_SUCCESS", "_metadata", "_common_metadata", "_started_*", "_committed_*", ".*.crc", "*_$folder$"),
    *(".gitignore", ".gitattributes", ".gitkeep", "~$*", ".~lock.*#", ".DS_Store", "._*", "Thumbs.db", "desktop.ini"),
)
# These may hold copies of rows, or drafts of them.
_SET_ASIDE = (".*", "_temporary", "__MACOSX")
_LOGS = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "metadata/v[0-9]*.metadata.json": "an Iceberg table",
    "metadata/[0-9][0-9][0-9][0-9][0-9]*.metadata.json": "an Iceberg table",
    "_spark_metadata": "the output of a Spark stream",
}
_PART = re.compile(r"part[-._][-\w]*[0-9]|[0-9]+\.part$|[0-9]{6}_[0-9]")


class Found(NamedTuple):
    """Names relative to the config's folder."""

    files: list[str]
    skipped: list[str]


def is_part(path: Path) -> bool:
    """Whether it is named as Spark, Hive and Dask name the pieces of one output."""
    return _PART.match(path.name) is not None


def find_files(patterns: Sequence[str], folder: Path) -> list[str]:
    return search(patterns, folder).files


def search(patterns: Sequence[str], folder: Path) -> Found:
    """A glob's or folder's files come in natural order."""
    found: dict[Path, str] = {}
    skipped: set[str] = set()
    for pattern in patterns:
        try:
            names = set(_expand(pattern, folder, skipped))
            if not names:
                raise _nothing_found(pattern, folder)
        except OSError as error:
            raise DataError(
                f"{printable(str(error.filename or pattern))}: cannot be opened ({error.strerror}), so rows may be "
                "missing. Make it readable, or name the files that you mean."
            ) from None
        for name in sorted(names, key=natural_key):
            if found.setdefault((folder / name).resolve(), name) is not name:
                raise DataError(f"{printable(name)}: it is listed twice, so its rows would count double. Keep one.")
    return Found(list(found.values()), sorted(skipped - set(found.values()), key=natural_key))


def _expand(pattern: str, folder: Path, skipped: set[str]) -> list[str]:
    if (folder / pattern).is_file():
        return [Path(pattern).as_posix()]
    matches = [Path(pattern)] if os.path.lexists(folder / pattern) else _glob(pattern, folder)
    names: list[Path] = []
    for match in matches:
        typed = set(Path(pattern).parts)
        if all(_is_data(name, skipped) for name in (*reversed(match.parents), match) if name.name not in typed):
            names += _walk(match, folder, skipped, ())
    _refuse_logged_tables([*matches, *names], folder)
    _refuse_overwritten(names, folder)
    return [name.as_posix() for name in names]


def _glob(pattern: str, folder: Path) -> list[Path]:
    """`glob` passes in silence over a folder that it cannot enter, so each one on the way is tried here."""
    for above in reversed(Path(pattern).parents):
        for name in glob.glob(str(above), root_dir=folder, recursive=True):
            _refuse_dangling(Path(name), folder)
            if (folder / name).is_dir():
                os.listdir(folder / name)
    return [Path(name) for name in glob.glob(pattern, root_dir=folder, recursive=True)]


def _is_data(name: Path, skipped: set[str]) -> bool:
    if any(fnmatchcase(name.name, pattern) for pattern in _BOOKKEEPING):
        return False
    if any(fnmatchcase(name.name, pattern) for pattern in _SET_ASIDE):
        skipped.add(name.as_posix())
        return False
    return True


def _walk(name: Path, folder: Path, skipped: set[str], above: tuple[Path, ...]) -> Iterator[Path]:
    """The files at or under a name, through links. `above` are the real folders that led here."""
    path = folder / name
    _refuse_dangling(name, folder)
    if path.is_file():
        yield name
    elif not path.is_dir():
        raise DataError(f"{printable(name.as_posix())}: it is neither a file nor a folder. Save the scores in a file.")
    elif path.resolve() in above:
        raise DataError(f"{printable(name.as_posix())}: this link leads back to a folder above it. Remove it.")
    else:
        for entry in sorted(os.listdir(path)):
            if _is_data(name / entry, skipped):
                yield from _walk(name / entry, folder, skipped, (*above, path.resolve()))


def _refuse_dangling(name: Path, folder: Path) -> None:
    path = folder / name
    if path.is_symlink() and not path.exists():
        raise DataError(
            f"{printable(name.as_posix())}: it links to {printable(os.readlink(path))}, which does not exist, so rows "
            "may be missing. Fetch the data, as with `dvc pull`, or remove the link."
        )


def _refuse_logged_tables(names: list[Path], folder: Path) -> None:
    """Such a table keeps overwritten and deleted rows on disk. Only its log says which files are current."""
    for place in sorted({above for name in names for above in name.parents}):
        for log, kind in _LOGS.items():
            if glob.glob(log, root_dir=folder / place):
                raise DataError(
                    f"{printable(place.as_posix())}: it is {kind}, whose folder may also hold overwritten rows. "
                    "Load it with the engine that wrote it, and export the current rows to a new folder, as with "
                    '`table.write.parquet("scores")` in Spark.'
                )


def _refuse_overwritten(names: list[Path], folder: Path) -> None:
    """Databricks may leave the parts of an earlier write in place, and list them as removed beside them."""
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


def _nothing_found(pattern: str, folder: Path) -> DataError:
    path = folder / pattern
    if path.is_dir():
        return DataError(f"{printable(pattern)}: this folder holds no data files. Write them before the gate runs.")
    hint = did_you_mean(path.name, os.listdir(path.parent) if path.parent.is_dir() else [])
    return DataError(
        f"{printable(pattern)}: no such file in {folder}.{hint} "
        "Paths are relative to the config; write the file before the gate runs, or correct the path."
    )
