"""The keys that say how a file becomes a table."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from pytest_shipgate.config import values
from pytest_shipgate.config.document import Node
from pytest_shipgate.config.keys import key, names, never, reads_other_data, scalar
from pytest_shipgate.text import quoted

_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}


def _header(node: Node) -> tuple[str, ...]:
    if not isinstance(node.value, list):
        raise node.error(f"`{node.key}` takes the names of a file's columns, in order, such as [id, label, score].")
    found = names(node)
    if not found or len(set(found)) < len(found):
        raise node.error(f"`{node.key}` must name each column once, in order.")
    return found


def _separator(text: str) -> str:
    character = _SEPARATOR_WORDS.get(text.lower(), text)
    if len(character) != 1 or character.isalnum() or character in '"\r\n\0':
        raise ValueError(f'must be `tab`, `space` or one punctuation mark in quotes, such as ";", not {quoted(text)}.')
    return character


@dataclass(frozen=True)
class FileSettings:
    folder: Path = Path()  # what paths are relative to
    encoding: str | None = key(None, scalar(values.encoding), never)
    sheet: str | None = key(None, Node.text, reads_other_data)
    header: tuple[str, ...] = key((), _header, reads_other_data)
    truth_header: tuple[str, ...] = key((), _header, reads_other_data)
    separator: str | None = key(None, scalar(_separator), reads_other_data)
