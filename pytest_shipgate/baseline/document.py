"""A baseline file as JSON, before its classes are read."""

from __future__ import annotations

import json
import re
import sys
from typing import Any

from pytest_shipgate.errors import ConfigError, ShipgateError
from pytest_shipgate.files import without_repeats


class NewerFormatError(ShipgateError):
    """A file from a later release, which must be neither read nor overwritten."""


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max


def parse_versioned(data: bytes, name: str, newest: int, remedy: str) -> dict[str, Any]:
    """A JSON object with `layers` and a `format` that this release knows."""
    if conflict := re.search(rb"^(<{7}|>{7}|={7})", data, re.MULTILINE):
        line = data.count(b"\n", 0, conflict.start()) + 1
        raise ConfigError(f"{name}:{line}: it has an unresolved merge conflict. {remedy}")
    try:
        document = json.loads(data, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as problem:
        raise ConfigError(f"{name}:{problem.lineno}: it is corrupt ({problem.msg}). {remedy}") from None
    except (ValueError, RecursionError) as problem:
        raise ConfigError(f"{name}: it is corrupt ({problem}). {remedy}") from None
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > newest:
        raise NewerFormatError(
            f"{name}: it has format {version}, which is newer than this release reads ({newest}). "
            "Upgrade pytest-shipgate."
        )
    if type(version) is not int or version < 1 or not isinstance(document.get("layers"), dict):
        raise ConfigError(f"{name}: it is corrupt or another kind of file (it lacks `format` or `layers`). {remedy}")
    return dict(document)
