"""How names and figures are written in messages."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

CONTROL = r"\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
# GitHub Actions obeys a log line that starts with :: or holds ##[.
_ACTIVE = re.compile(rf"[{CONTROL}]|(?<!\S):(?=:)|(?<=##)\[")
_ESCAPES = {":": r"\x3a", "[": r"\x5b"}
_NUMBER = re.compile("([0-9]+)")
DASH = "-"


def printable(text: str) -> str:
    """One line on which no character can move the cursor, colour the terminal, reverse the text or command CI."""
    if text.isprintable() and "::" not in text and "##[" not in text:  # nearly always, and much quicker to see
        return text
    return _ACTIVE.sub(lambda match: _ESCAPES.get(match[0]) or match[0].encode("unicode_escape").decode(), text)


def composed(name: str) -> str:
    """macOS writes ö as two characters. It is the same name."""
    return unicodedata.normalize("NFC", name)


def quoted(text: object, limit: int = 80) -> str:
    shown = printable(str(text))
    return f"'{shown}'" if len(shown) <= limit else f"'{shown[:limit]}...'"


def listed(names: Iterable[object], limit: int = 12) -> str:
    items = list(names)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(quoted(name) for name in items[:limit]) + more


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence with a leading space, or nothing when no name is close."""
    by_lower = {option.lower(): option for option in known if option != name}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1)
    return f" Did you mean {quoted(by_lower[close[0]])}?" if close else ""


@lru_cache(maxsize=1 << 14)
def natural_key(name: str) -> tuple[tuple[str | tuple[int, str], ...], str]:
    """Sorts 2 before 10."""
    parts = _NUMBER.split(name)
    return tuple((len(part.lstrip("0")), part.lstrip("0")) if i % 2 else part for i, part in enumerate(parts)), name


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + ('es' if noun.endswith('s') else 's')}"


def percent(share: float | None) -> str:
    """A measured share. Only exactly all or none is shown as 100% or 0%."""
    if share is None:
        return DASH
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}"


def goal(share: float) -> str:
    """A configured share, with the digits that the user gave."""
    return f"{share * 100:.6g}%"


def points(change: float | None) -> str:
    """A change of a share, in percentage points."""
    return DASH if change is None else f"{round(change * 100, 1) + 0.0:+.1f}"


def figure(score: float | None) -> str:
    """A score to four digits, unless that would round it up to 1, where saturated probabilities crowd."""
    if score is None:
        return DASH
    if 0.99995 <= score < 1:
        return f"{score:.7g}" if score < 0.999999 else f"1-{1 - score:.1e}"
    return f"{score:.4g}"
