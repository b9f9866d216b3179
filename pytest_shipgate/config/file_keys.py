"""The keys that say how a file becomes a table."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from pytest_shipgate.config import values
from pytest_shipgate.config.document import Node
from pytest_shipgate.config.keys import key, never, reads_other_data, scalar


@dataclass(frozen=True)
class FileSettings:
    folder: Path = Path()  # what paths are relative to
    encoding: str | None = key(None, scalar(values.encoding), never)
    sheet: str | None = key(None, Node.text, reads_other_data)
