"""The file that `class_names` may name."""

from __future__ import annotations

from pathlib import Path

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.formats.discovery import find_files
from pytest_shipgate.read.formats.loaded import reading
from pytest_shipgate.read.formats.source import Request, text_lines, utf8_content
from pytest_shipgate.text import composed, printable, quoted


def read_class_names(name: str, folder: Path, encoding: str | None) -> list[str]:
    """A text file with one name a line."""
    request = Request(folder / find_files([name], folder)[0], printable(name), encoding)
    with reading(request.name):
        names = [composed(line.strip()) for line in text_lines(utf8_content(request))]
    while names and not names[-1]:
        names.pop()
    lines: dict[str, int] = {}
    for line, text in enumerate(names or [""], 1):
        if not text or lines.setdefault(text, line) != line:
            problem = f"{quoted(text)} is also on line {lines[text]}" if text else "this line is blank"
            raise DataError(f"{request.name}:{line}: {problem}. Give each class its own name, one a line, in order.")
    return names
