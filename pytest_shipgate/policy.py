"""Reads a policy file. It needs only the standard library, so a service may import this file or copy it."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

FORMAT = 1  # the newest that this file reads


class PolicyError(ValueError):
    """A file that is damaged, or is no policy."""


class NewerPolicyError(PolicyError):
    """A policy from a later release."""


class Policy:
    """A policy file, whatever its verdict. `name` is how messages call it."""

    def __init__(self, path: str | os.PathLike[str], name: str) -> None:
        self._name = name
        self._document = _parse(Path(path).read_bytes(), name)

    @property
    def layers(self) -> list[str]:
        return [layer for layer, classes in self._document["layers"].items() if isinstance(classes, dict)]

    def thresholds(self, layer: str) -> dict[str, float]:
        """The threshold of each class that the layer ships."""
        found = {}
        for name, entry in self._document["layers"][layer].items():
            if not isinstance(entry, dict) or not _is_number(entry.get("threshold")):
                raise PolicyError(f"{self._name}: class {name!r} has no number as its `threshold`.")
            found[name] = float(entry["threshold"])
        return found


def _parse(data: bytes, name: str) -> dict[str, Any]:
    try:
        document = json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        conflict = error.doc.startswith("<<<<<<<", error.pos)
        cause = "it has an unresolved merge conflict" if conflict else f"it is corrupt ({error.msg})"
        raise PolicyError(f"{name}:{error.lineno}: {cause}.") from None
    except (ValueError, RecursionError) as error:
        raise PolicyError(f"{name}: it is corrupt ({error}).") from None
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is int and version > FORMAT:
        raise NewerPolicyError(
            f"{name}: it has format {version}, which is newer than this release reads ({FORMAT}). "
            "Upgrade pytest-shipgate."
        )
    if type(version) is not int or version < 1 or not isinstance(document.get("layers"), dict):
        raise PolicyError(f"{name}: it is corrupt or another kind of file (it lacks `format` or `layers`).")
    return dict(document)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` would let a repeated key win silently."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"an object has the key {key!r} twice")
        found[key] = value
    return found


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max
