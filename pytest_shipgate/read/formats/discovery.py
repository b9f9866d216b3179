"""From the paths, globs and folders in a config to the names of files."""

from __future__ import annotations

import glob
from collections.abc import Sequence
from pathlib import Path

from pytest_shipgate.errors import DataError
from pytest_shipgate.text import did_you_mean, natural_key, printable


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
