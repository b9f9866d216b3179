"""How names and figures are written in messages."""

from __future__ import annotations

import difflib
import io
import re
import sys
import unicodedata
from collections.abc import Iterable

CONTROL = r"\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
# GitHub Actions obeys a log line that starts with :: or holds ##[.
_UNSAFE = re.compile(rf"[{CONTROL}]|(?<!\S):(?=:)|(?<=##)\[")
_ESCAPES = {":": r"\x3a", "[": r"\x5b"}
_DIGITS = re.compile("([0-9]+)")
DASH = "-"


def printable(text: str) -> str:
    r"""Escape the characters that could break the line, control the terminal, reverse the text or command CI.

    >>> print(printable("one\ntwo"))
    one\ntwo
    """
    return _UNSAFE.sub(lambda match: _ESCAPES.get(match[0]) or match[0].encode("unicode_escape").decode(), text)


def escape_unprintable_output() -> None:
    """Make the terminal spell out a character that its encoding lacks, where it would otherwise raise an error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def composed(name: str) -> str:
    """Normalise a name to Unicode's composed form, since macOS writes ö as two characters."""
    return unicodedata.normalize("NFC", name)


def quoted(text: object, limit: int = 80) -> str:
    """Quote a user's text for a message, cut to `limit` characters."""
    shown = printable(str(text))
    return f"'{shown}'" if len(shown) <= limit else f"'{shown[:limit]}...'"


def listed(names: Iterable[object], limit: int = 12) -> str:
    """Quote the first `limit` names, and count the rest.

    >>> print(listed(["kick", "snare", "hat"], limit=2))
    'kick', 'snare' and 1 more
    """
    items = list(names)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(quoted(name) for name in items[:limit]) + more


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Suggest the closest known name, in a sentence with a leading space. It is empty when none is close."""
    by_lower = {option.lower(): option for option in known if option != name}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1)
    return f" Did you mean {quoted(by_lower[close[0]])}?" if close else ""


def natural_key(name: str) -> tuple[tuple[str | tuple[int, str], ...], str]:
    """Return a sort key that orders the numbers inside names by value.

    >>> sorted(["fold10", "fold2"], key=natural_key)
    ['fold2', 'fold10']
    """
    parts: list[str | tuple[int, str]] = []
    for index, part in enumerate(_DIGITS.split(name)):
        if index % 2:
            digits = part.lstrip("0")
            parts.append((len(digits), digits))  # `int` refuses very long numbers
        else:
            parts.append(part)
    return tuple(parts), name


def counted(count: int, noun: str, plural: str = "") -> str:
    """Write a count with its noun.

    >>> counted(1200, "class")
    '1,200 classes'
    """
    if count == 1:
        return f"{count:,} {noun}"
    if not plural:
        plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{count:,} {plural}"


def percent(share: float | None) -> str:
    """Write a measured share as a percentage. Only exactly all or none is shown as 100% or 0%.

    >>> percent(0.99999)
    '99.9%'
    """
    if share is None:
        return DASH
    if 0 < share < 1:
        share = min(max(share, 0.001), 0.999)
    return f"{share:.1%}"


def goal(share: float) -> str:
    """Write a configured share as a percentage, with the digits that the user gave."""
    return f"{share * 100:.6g}%"


def points(change: float | None) -> str:
    """Write the change of a share in percentage points, with its sign."""
    if change is None:
        return DASH
    return f"{round(change * 100, 1) + 0.0:+.1f}"  # adding 0.0 turns -0.0 into 0.0


def figure(score: float | None) -> str:
    """Write a score to four digits, or to more where that would round a probability up to 1."""
    if score is None:
        return DASH
    if 0.99995 <= score < 1:
        return f"{score:.7g}" if score < 0.999999 else f"1-{1 - score:.1e}"
    return f"{score:.4g}"
