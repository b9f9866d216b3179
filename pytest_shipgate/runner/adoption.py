"""`init` leaves the `baseline` key as a comment. --shipgate-adopt turns it on, so that adopting is one command."""

from __future__ import annotations

import re
from pathlib import Path

_COMMENT = re.compile(rb"^# ?(?=baseline: +\S+\.json *\r?$)", re.MULTILINE)


def with_baseline_on(config: Path) -> bytes | None:
    """The config with that one line uncommented; None where it has no such line, or several."""
    edited, lines = _COMMENT.subn(b"", config.read_bytes())
    return edited if lines == 1 else None
