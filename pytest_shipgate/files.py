"""The files that the gate writes and later reads back."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

from pytest_shipgate.text import quoted


class RepeatedKeyError(ValueError):
    pass


def relative_name(path: Path, folder: Path) -> str:
    """The path from `folder`, with forward slashes. On another Windows drive there is none, so it stays whole."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:
        return path.absolute().as_posix()


def real(path: Path) -> Path:
    """Where the symbolic links lead. Unlike `Path.resolve`, it never raises on a loop of them."""
    return Path(os.path.realpath(path))


def write_atomically(path: Path, text: str, mode: int | None = None) -> None:
    """A crash at any point leaves the old content whole. `mode` is for a file that was removed beforehand."""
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
    """An `object_pairs_hook`, since `json` lets a repeated key win silently."""
    found = dict(pairs)
    if len(found) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise RepeatedKeyError(f"an object has the key {quoted(key)} twice")
    return found
