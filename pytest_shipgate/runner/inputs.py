"""The files that a gate reads."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from pytest_shipgate.config.document import MAX_BYTES
from pytest_shipgate.config.model import Config, Layer
from pytest_shipgate.errors import DataError
from pytest_shipgate.files import real
from pytest_shipgate.read.formats.discovery import find_files


def _names(layer: Layer) -> list[str]:
    source = layer.source
    return [
        name
        for name in (*source.scores, *source.truth, source.class_names, layer.shipped_policy)
        if isinstance(name, str)
    ]


def _files(layer: Layer) -> Iterator[Path]:
    for name in _names(layer):
        with suppress(DataError):  # the layer reports it
            yield from (layer.source.folder / file for file in find_files([name], layer.source.folder))


def stamps(layer: Layer) -> list[tuple[Path, int, int]]:
    """Enough to tell that a file was written to since."""
    models = (layer.source.folder / name for name in layer.model)
    files = [
        *_files(layer),
        *(file for model in models for file in (model, *sorted(model.rglob("*"))) if file.is_file()),
    ]
    return [(file, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]


def is_input(path: Path, gate: Config) -> bool:
    """Whether the gate reads this path, or would as soon as it existed."""
    layers = gate.layers.values()
    if any(_covers(name, gate.path.parent, path) for layer in layers for name in [*_names(layer), *layer.model]):
        return True
    return path.exists() and any(map(path.samefile, (gate.path, *(file for layer in layers for file in _files(layer)))))


def may_be_input(path: Path, config: Path) -> bool:
    """A broken config cannot list its inputs, so take any word in it for a possible path."""
    text = config.name
    with suppress(OSError), config.open(encoding="utf-8", errors="replace") as file:
        text += " " + file.read(MAX_BYTES).replace("\\", "/").replace("\0", " ")
    words = [word for word in re.split(r"[\s,\"'{}\[\]]+", text) if re.search(r"[./*]", word) and word.strip("./*")]
    return path.name in text or any(_covers(word, config.parent, path) for word in words)


def _covers(name: str, folder: Path, path: Path) -> bool:
    named, path = real(folder / name), real(path)
    depth_fits = "**" in name or len(named.parts) == len(path.parts)
    return named == path or named in path.parents or (depth_fits and fnmatch(str(path), str(named).replace("**/", "*")))
