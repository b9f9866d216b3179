"""Text that looks like a table and is not. Each kind is refused by name, since reading it as one would mislead."""

from __future__ import annotations

import re

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.formats.source import Request

RECIPE = (
    'Read the file in a few lines and feed it to the `shipgate` fixture, as "Other formats" in '
    "docs/file-formats.md shows."
)
_SHOWN = 2000  # characters of a line that are enough to tell
_STARRED = re.compile(r"[\s,]\*[01]")
_PAIRS = re.compile(r"\w+:-?[0-9.]+(e-?[0-9]+)?[ ,]\w+:-?[0-9.]")
_FASTTEXT = re.compile(r"__label__\S+ [0-9]")


def refuse_foreign(lines: list[str], request: Request) -> None:
    """`lines` are the first of the file."""
    filled = [text for line in lines if (text := line[:_SHOWN].strip()) and not text.startswith("%")]
    if filled and (kind := _kind(filled, bool(request.header))):
        raise DataError(f"{request.name}: {kind} is not supported. {RECIPE}")


def _kind(lines: list[str], has_stated_header: bool) -> str | None:
    if lines[0].lower().startswith("@relation"):
        return "ARFF"
    if any(line.startswith("inst#") for line in lines) and any(map(_STARRED.search, lines)):
        return "Weka's output with a starred distribution"
    if has_stated_header:
        return None
    if all(map(_PAIRS.match, lines)) and any("." in line for line in lines):
        return "text of class:score pairs, as Vowpal Wabbit writes,"
    if all(map(_FASTTEXT.match, lines)):
        return "text of label and score pairs, as fastText writes,"
    return None
