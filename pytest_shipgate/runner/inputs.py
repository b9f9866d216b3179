"""The files that a gate reads, so that no output replaces one and no test changes one unseen.

It finds them without `read`, which would load Polars into pytest's process.
"""

from __future__ import annotations

import glob
import os
import re
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_shipgate.config.document import MAX_BYTES
from pytest_shipgate.files import real, relative_name
from pytest_shipgate.functions import split_function

if TYPE_CHECKING:
    from pytest_shipgate.config.settings import Config, Layer

_NOT_IN_A_WORD = r"[\s,\"'{}\[\]]+"


def input_stamps(layer: Layer) -> list[tuple[Path, int, int]]:
    """List the size and modification time of each file that a layer reads, and of its model."""
    stamps = []
    for file in _input_files(layer):
        status = file.stat()
        stamps.append((file, status.st_size, status.st_mtime_ns))
    return stamps


def _input_names(layer: Layer) -> list[str]:
    """List the files, folders and globs that a layer reads, as the config spells them."""
    source = layer.source
    values = (*source.scores, *source.truth, source.class_names, layer.shipped_policy, *layer.model)
    return [split_function(value)[0] for value in values if isinstance(value, str)]


def _input_files(layer: Layer) -> list[Path]:
    """List every file at or under the layer's paths and globs, also those that the reader would skip."""
    folder = layer.source.folder
    pending = []
    for name in _input_names(layer):
        matches = [name] if os.path.lexists(folder / name) else glob.glob(name, root_dir=folder, recursive=True)
        pending += [folder / match for match in matches]
    files = set()
    visited = set()  # a link may lead back to a folder above it
    while pending:
        path = pending.pop()
        if os.path.isfile(path):
            files.add(path)
        elif real(path) not in visited:
            visited.add(real(path))
            with suppress(OSError):  # the layer reports it
                pending += path.iterdir()
    return sorted(files)


def is_input(path: Path, gate: Config) -> bool:
    """Whether the gate reads this path, or would as soon as it existed."""
    files = [gate.path]
    for layer in gate.layers.values():
        if any(_covers(name, gate.path.parent, path) for name in _input_names(layer)):
            return True
        files += _input_files(layer)
    return os.path.exists(path) and any(path.samefile(file) for file in files)


def may_be_input(path: Path, config: Path) -> bool:
    """Whether any word in the config could name this path. It is for a config that is broken, or not read yet."""
    text = ""
    with suppress(OSError), config.open(encoding="utf-8", errors="replace") as file:
        text = file.read(MAX_BYTES).replace("\\", "/").replace("\0", " ")
    if real(path) == real(config):
        return True
    # A name with spaces or brackets is not one word, so look for such a path's last part anywhere.
    if re.search(_NOT_IN_A_WORD, relative_name(path, config.parent)) and path.name in text:
        return True
    without_comments = re.sub(r"(?m)(^|\s)#.*", "", text)
    for word in {split_function(word)[0] for word in re.split(_NOT_IN_A_WORD, without_comments)}:
        looks_like_a_path = re.search(r"[./*]", word) and word.strip("./*")
        names_a_file = os.path.isfile(config.parent / word)
        if (looks_like_a_path or names_a_file) and _covers(word, config.parent, path):
            return True
    return False


def _covers(name: str, folder: Path, path: Path) -> bool:
    """Whether `name`, which is a file, folder or glob inside `folder`, includes the path."""
    named, path = real(folder / name), real(path)
    if named == path or named in path.parents:
        return True
    depth_fits = "**" in name or len(named.parts) == len(path.parts)
    return depth_fits and fnmatch(str(path), str(named).replace("**/", "*"))
