"""Paths, atomic writes and strict JSON objects."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

from pytest_shipgate.text import quoted


class RepeatedKeyError(ValueError):
    """A JSON object has a key twice."""


def relative_name(path: Path, folder: Path) -> str:
    """Write a path relative to `folder`, with forward slashes. One on another Windows drive stays absolute."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:
        return path.absolute().as_posix()


def real(path: Path) -> Path:
    """Follow symbolic links. Unlike `Path.resolve`, this never raises on a loop of them."""
    return Path(os.path.realpath(path))


def write_atomically(path: Path, text: str, mode: int | None = None) -> None:
    """Write a text file so that a crash leaves the old content whole. `mode` gives a new file its permissions."""
    target = real(path)  # write through a symbolic link rather than replace it
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        elif mode is not None:
            draft.chmod(mode)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object as an `object_pairs_hook`, and refuse a repeated key, which `json` would let win."""
    found = dict(pairs)
    if len(found) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise RepeatedKeyError(f"an object has the key {quoted(key)} twice")
    return found
