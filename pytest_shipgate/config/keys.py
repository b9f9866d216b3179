"""What a config key is. Each field of the settings classes is one key, so those classes are the table of keys."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, fields
from functools import cache
from typing import Any, Literal, NamedTuple

from pytest_shipgate.config.document import Node

Reader = Callable[[Node], Any]
# From a key's name, its old value and its new one, to what a reviewer should be told.
Review = Callable[[str, Any, Any], Iterable[str]]


class Key(NamedTuple):
    name: str
    default: Any
    read: Reader
    review: Review
    in_baseline: bool
    in_policy: bool


def key(default: Any, read: Reader, review: Review, *, in_baseline: bool = False, in_policy: bool = False) -> Any:
    """A field that the config may set. `review` has no default, so that no key can miss the reviewer's list."""
    metadata = {"key": Key("", default, read, review, in_baseline, in_policy)}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@cache
def keys_of(settings: type) -> dict[str, Key]:
    return {f.name: f.metadata["key"]._replace(name=f.name) for f in fields(settings) if "key" in f.metadata}


def read_keys(settings: type, nodes: Mapping[str, Node]) -> dict[str, Any]:
    """The values of those nodes that are keys of this class."""
    return {name: row.read(nodes[name]) for name, row in keys_of(settings).items() if name in nodes}


def recorded(settings: Any, file: Literal["baseline", "policy"]) -> dict[str, Any]:
    """The values that a stored file keeps. A key that is not set is left out."""
    rows = keys_of(settings.__class__).values()
    kept = (row.name for row in rows if (row.in_baseline if file == "baseline" else row.in_policy))
    values = {name: value for name in kept if (value := getattr(settings, name)) is not None}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def scalar(parse: Callable[[str], Any]) -> Reader:
    return lambda node: node.parsed(parse)


def names(node: Node) -> tuple[str, ...]:
    return tuple(item.name() for item in node.items())


def shown(value: object) -> str:
    return "none" if value is None else str(value)


def when(looser: Callable[[Any, Any], bool]) -> Review:
    """Lists a change from one value to another that `looser` holds to be looser."""

    def review(name: str, old: Any, new: Any) -> list[str]:
        return [f"`{name}` went from {shown(old)} to {shown(new)}"] if old != new and looser(old, new) else []

    return review


def when_set_to(lenient: object) -> Review:
    return lambda name, old, new: [f"`{name}` is now {lenient}"] if old != new == lenient else []


def reads_other_data(name: str, old: Any, new: Any) -> list[str]:
    """For a key that decides which rows are judged. Changes of several such keys are listed in one sentence."""
    return [f"`{name}`"] if old != new else []


when_lower = when(lambda old, new: (new or 0) < (old or 0))
when_higher = when(lambda old, new: (math.inf if new is None else new) > (math.inf if old is None else old))
when_replaced = when(lambda old, _: old is not None)
when_changed = when(lambda *_: True)
never = when(lambda *_: False)
