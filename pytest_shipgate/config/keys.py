"""Config keys: how one is declared, which values it accepts, and what a reviewer is told when it changes.

Each key is a field of a class in `settings.py` or `source.py`, so those classes are the table of keys.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, fields
from datetime import date
from functools import cache
from typing import Any, Literal, NamedTuple

from pytest_shipgate.config.document import Node
from pytest_shipgate.stats.goals import Goal
from pytest_shipgate.text import did_you_mean, quoted

MAX_FOLDS = 1000
_NONE = ("none", "null", "~")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}

Reader = Callable[[Node], Any]
# From a key's name, its old value and its new one, to what a reviewer should be told.
Review = Callable[[str, Any, Any], Iterable[str]]


class Key(NamedTuple):
    """One config key: its default, how it is read and reviewed, and which stored files record it."""

    name: str
    description: str  # for the schema
    default: Any
    read: Reader
    review: Review
    in_baseline: bool
    in_policy: bool


def key(
    description: str, default: Any, read: Reader, review: Review, *, in_baseline: bool = False, in_policy: bool = False
) -> Any:
    """Declare a dataclass field as a config key. `review` is required, so that no key escapes review."""
    metadata = {"key": Key("", description, default, read, review, in_baseline, in_policy)}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@cache
def keys_of(settings: type) -> dict[str, Key]:
    """Return the keys of a settings class, by name."""
    return {f.name: f.metadata["key"]._replace(name=f.name) for f in fields(settings) if "key" in f.metadata}


def read_keys(settings: type, nodes: Mapping[str, Node]) -> dict[str, Any]:
    """Read the values of those nodes that are keys of the settings class."""
    return {name: row.read(nodes[name]) for name, row in keys_of(settings).items() if name in nodes}


def recorded(settings: Any, file: Literal["baseline", "policy"]) -> dict[str, Any]:
    """Return the values that a baseline or a policy stores. A key that is not set is left out."""
    values = {}
    for name, row in keys_of(settings.__class__).items():
        value = getattr(settings, name)
        is_stored = row.in_baseline if file == "baseline" else row.in_policy
        if is_stored and value is not None:
            values[name] = as_json(value)
    return values


def as_json(value: Any) -> Any:
    """Turn a key's value into what a JSON file holds. A goal is written as in the config."""
    if isinstance(value, Goal):
        return {value.key: value.level}
    return list(value) if isinstance(value, tuple) else value


def scalar(parse: Callable[[str], Any]) -> Reader:
    """Make a reader for a key that takes one value."""
    return lambda node: node.parsed(parse)


def read_names(node: Node) -> tuple[str, ...]:
    """Read one name or a list of names."""
    return tuple(item.name() for item in node.items())


# Reviews: what a reviewer is told when a key changes.


def shown(value: object) -> str:
    """Write a value as the config spells it."""
    if isinstance(value, Goal):
        return f"{{{value.key}: {value.level:.10g}}}"
    return "none" if value is None else str(value)


def when(looser: Callable[[Any, Any], bool]) -> Review:
    """Make a review that lists a change for which `looser(old, new)` is true."""

    def review(name: str, old: Any, new: Any) -> list[str]:
        """List the change, if it loosens the key."""
        return [f"`{name}` went from {shown(old)} to {shown(new)}"] if old != new and looser(old, new) else []

    return review


def when_set_to(*lenient: object) -> Review:
    """Make a review that lists a change to one of these values."""
    return lambda name, old, new: [f"`{name}` is now {new}"] if old != new and new in lenient else []


def reads_other_data(name: str, old: Any, new: Any) -> list[str]:
    """Review a key that decides which rows are judged. Such changes are listed in one sentence."""
    return [f"`{name}`"] if old != new else []


when_lower = when(lambda old, new: (new or 0) < (old or 0))
when_higher = when(lambda old, new: (math.inf if new is None else new) > (math.inf if old is None else old))
when_replaced = when(lambda old, _: old is not None)
when_changed = when(lambda *_: True)
never = when(lambda *_: False)


# Parsers. Each takes text, and raises a ValueError whose message finishes the sentence "`key` ...".


def parse_number(text: str) -> float:
    """Parse a finite decimal number."""
    if _NUMBER.fullmatch(text.strip()) and math.isfinite(float(text)):
        return float(text)
    if re.fullmatch(r"-?[0-9]+,[0-9]+", text):
        raise ValueError(f"needs a decimal point: write {text.replace(',', '.')}.")
    raise ValueError(f"must be a number, not {quoted(text)}. Write one such as 0.95.")


def parse_share(text: str) -> float:
    """Parse a share between 0 and 1.

    >>> parse_share("95%")
    Traceback (most recent call last):
    ValueError: is a share between 0 and 1, not a percentage: write 0.95.
    """
    value = parse_number(text.removesuffix("%"))
    if text.endswith("%") or 1 < value <= 100:
        raise ValueError(f"is a share between 0 and 1, not a percentage: write {value / 100:.10g}.")
    if not 0 <= value <= 1:
        raise ValueError(f"must be between 0 and 1, not {text}. Write a share such as 0.95.")
    return value


def parse_level(text: str) -> float:
    """Parse the level of a goal for which higher is better."""
    value = parse_share(text)
    if value == 1:
        raise ValueError("cannot be 1: no number of labels can show that. Write 0.99 or 0.999.")
    if value < 1e-6:
        raise ValueError("must be over 0, or every class would pass. Write a share such as 0.95.")
    return value


def parse_error_level(text: str) -> float:
    """Parse the level of a goal for which lower is better."""
    value = parse_share(text)
    if value < 1e-12:
        raise ValueError("must be over 0: no number of labels can show that. Write 0.01 or 0.001.")
    if value == 1:
        raise ValueError("cannot be 1, or every class would pass. Write a share such as 0.01.")
    return value


def parse_prevalence(text: str) -> float:
    """Parse a class's share of production rows."""
    value = parse_share(text)
    if not 1e-12 <= value < 1:
        raise ValueError("must be over 0 and under 1. Write the share of production rows in the class, such as 0.02.")
    return value


def parse_confidence(text: str) -> float:
    """Parse a confidence level."""
    value = parse_share(text)
    if not 0.5 <= value <= 0.999999:
        raise ValueError(f"must be between 0.5 and 0.999999, not {text}. The usual value is 0.95.")
    return value


def parse_distance(text: str) -> float:
    """Parse a distance between scores."""
    value = parse_number(text)
    if value < 0:
        raise ValueError("cannot be negative. Write a distance between scores, or `none`.")
    return value


def parse_whole(text: str, least: int, most: int) -> int:
    """Parse a whole number from `least` to `most`."""
    digits = re.fullmatch(r"\+?([0-9][0-9_]{0,20})(\.0)?", text.strip())
    if not digits or not least <= (value := int(digits[1].replace("_", ""))) <= most:
        raise ValueError(f"must be a whole number from {least} to {most:,}, not {quoted(text)}.")
    return value


def parse_support(text: str) -> int:
    """Parse a positive number of rows."""
    return parse_whole(text, 1, 10**12)


def parse_flag(text: str) -> bool:
    """Parse true or false, in any of YAML's spellings."""
    if text.lower() not in _FLAGS:
        raise ValueError(f"must be true or false, not {quoted(text)}.")
    return _FLAGS[text.lower()]


def choice(*options: str) -> Callable[[str], str]:
    """Make a parser that accepts one of these words, in any case."""

    def parse(text: str) -> str:
        """Return the word in lower case."""
        if text.lower() not in options:
            raise ValueError(f"must be one of {', '.join(options)}, not {quoted(text)}.{did_you_mean(text, options)}")
        return text.lower()

    return parse


def is_none(node: Node) -> bool:
    """Say whether a key is turned off with `none`."""
    return isinstance(node.value, str) and node.value.lower() in _NONE


def optional(parse: Callable[[str], float], off: float | None = None) -> Callable[[str], float | None]:
    """Make a parser that also accepts `none`, and gives `off` for it."""
    return lambda text: off if text.lower() in _NONE else parse(text)


def parse_date(text: str) -> date:
    """Parse a date written as year-month-day."""
    if found := re.fullmatch(r"([0-9]{4})[-/]([0-9]{1,2})[-/]([0-9]{1,2})", text):
        try:
            return date(*map(int, found.groups()))
        except ValueError:
            pass
    raise ValueError(f"must be a date written as year-month-day, such as 2030-03-31, not {quoted(text)}.")


def parse_folds(text: str) -> int | str:
    """Parse a number of folds, or the word `files`."""
    return "files" if text.lower() == "files" else parse_whole(text, 2, MAX_FOLDS)


def parse_floor(text: str) -> float | str:
    """Parse a score, `auto` or `none`."""
    word = "none" if text.lower() in _NONE else text.lower()
    if word in ("auto", "none"):
        return word
    if word.isalpha():
        raise ValueError(f"must be auto, none or a number, not {quoted(text)}.")
    return parse_number(text)


def parse_encoding(text: str) -> str:
    """Check that Python knows this text encoding."""
    try:
        "a".encode(text)
    except (LookupError, ValueError):
        raise ValueError(f"is not a known text encoding: {quoted(text)}. Try cp1252, latin-1 or utf-16.") from None
    return text


def parse_path(text: str) -> str:
    """Parse a local path. Refuse a URL."""
    if "://" in text or "\0" in text:
        raise ValueError(f"must be a file on this machine, not {quoted(text)}. Download it before the gate runs.")
    try:
        os.fsencode(text)
    except UnicodeError:
        raise ValueError("has a character that this locale cannot put in a file name. Set PYTHONUTF8=1.") from None
    return text.replace("\\", "/")  # a config typed on Windows also runs in Linux CI


def parse_baseline_path(text: str) -> str | None:
    """Parse the path of the baseline, or `none`."""
    if text.lower() in _FLAGS:
        raise ValueError("takes a path, such as shipgate.baseline.json, or `none`.")
    return None if text.lower() in _NONE else parse_path(text)


def parse_separator(text: str) -> str:
    """Parse the character between the cells of a text file."""
    character = _SEPARATOR_WORDS.get(text.lower(), text)
    if len(character) != 1 or character.isalnum() or character in '"\r\n\0':
        raise ValueError(f'must be `tab`, `space` or one punctuation mark in quotes, such as ";", not {quoted(text)}.')
    return character
