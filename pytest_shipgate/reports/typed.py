"""Users' text for readers that are no terminal."""

from __future__ import annotations

from pytest_shipgate.text import printable


def as_typed(text: str) -> str:
    """Control characters are spelled out. Messages also defuse what would command CI in a log, which is undone."""
    shown = text if text.isprintable() else printable(text)
    return shown.replace(r"\x3a:", "::").replace(r"##\x5b", "##[")
