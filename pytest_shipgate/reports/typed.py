"""Users' text for readers that are no terminal."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_shipgate.text import printable


def as_typed(text: str) -> str:
    """Control characters are spelled out. Messages also defuse what would command CI in a log, which is undone."""
    return _restored(text if text.isprintable() else printable(text))


def each_as_typed(texts: Sequence[str]) -> str:
    """One to a line."""
    return _restored("\n".join(texts if "".join(texts).isprintable() else map(printable, texts)))


def _restored(text: str) -> str:
    return text.replace(r"\x3a:", "::").replace(r"##\x5b", "##[")
