"""The settings of a gate."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from pytest_shipgate.config import values
from pytest_shipgate.config.document import Node
from pytest_shipgate.config.keys import key, names, never, scalar, when_changed, when_replaced
from pytest_shipgate.config.source import Source
from pytest_shipgate.config.target import Target
from pytest_shipgate.config.waiver import Waiver
from pytest_shipgate.stats.goals import Goal


class ClassConfig(NamedTuple):
    target: Target
    line: int
    waiver: Waiver | None = None
    own_keys: frozenset[str] = frozenset()
    renamed_from: str | None = None


class Place(NamedTuple):
    """Of a class, such as one that passes rows on to another layer."""

    layer: str
    name: str

    def __str__(self) -> str:
        return f"{self.layer} / {self.name}"


def _after(node: Node) -> Place:
    keys = node.mapping(("layer", "class")) if isinstance(node.value, dict) else {}
    if len(keys) < 2:
        raise node.error("`after` names a layer and its class. Write `after: {layer: router, class: banking}`.")
    return Place(keys["layer"].name(), keys["class"].name())


def _paths(node: Node) -> tuple[str, ...]:
    return tuple(item.parsed(values.path) for item in node.items())


def _decide(node: Node) -> str | None:
    return None if node.parsed(values.choice("each", "argmax")) == "each" else "argmax"


def _model_changes(_: str, old: tuple[str, ...], new: tuple[str, ...]) -> list[str]:
    return [f"`model` no longer has {path}" for path in old if path not in new]


def _patterns(node: Node) -> tuple[str, ...]:
    return names(node) if node.value else ()


def _newly_ignored(_: str, old: tuple[str, ...], new: tuple[str, ...]) -> list[str]:
    return [f"now ignores {pattern}" for pattern in new if pattern not in old]


@dataclass(frozen=True)
class Layer:
    name: str
    target: Target
    source: Source = field(default_factory=Source)
    file: str = ""  # the config's name in messages; empty for a call from Python
    line: int = 0
    classes: Mapping[str, ClassConfig] = field(default_factory=dict)
    slice_limits: Mapping[str, tuple[Goal, ...]] = field(default_factory=dict)  # by column
    floor: float | str = key("auto", scalar(values.floor), never, in_baseline=True)
    ignore: tuple[str, ...] = key((), _patterns, _newly_ignored)
    shipped_policy: str | None = key(None, scalar(values.path), when_replaced)
    decide: Literal["argmax"] | None = key(None, _decide, when_changed, in_baseline=True)  # None is `each`
    after: Place | None = key(None, _after, when_changed, in_baseline=True)
    model: tuple[str, ...] = key((), _paths, _model_changes)
    renamed_from: str | None = key(None, Node.name, when_changed)
    waiver: Waiver | None = None  # for all its classes, and for its drop as a whole

    @property
    def fed(self) -> bool:
        return not self.source.scores

    @property
    def former_names(self) -> dict[str, str]:
        """Of the classes that say what they were renamed from."""
        return {name: settings.renamed_from for name, settings in self.classes.items() if settings.renamed_from}

    def settings(self, name: str) -> ClassConfig:
        return self.classes.get(name) or self._unnamed

    @cached_property
    def _unnamed(self) -> ClassConfig:
        return ClassConfig(self.target, self.line)

    def ignores(self, name: str) -> bool:
        """A class named under `classes` is gated even where a pattern fits it."""
        return bool(self.ignore) and name not in self.classes and any(matches(name, pattern) for pattern in self.ignore)


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


class Config(NamedTuple):
    path: Path
    file: str
    layers: Mapping[str, Layer]
    baseline: str | None = None

    def upstream_first(self, names: Iterable[str]) -> list[Layer]:
        """These layers and those that they come after, each after its own."""
        ordered: dict[str, Layer] = {}
        for name in names:
            chain = [self.layers[name]]
            while (after := chain[-1].after) and after.layer not in ordered:
                chain.append(self.layers[after.layer])
            ordered |= {layer.name: layer for layer in reversed(chain)}
        return list(ordered.values())

    @property
    def baseline_path(self) -> Path | None:
        return None if self.baseline is None else self.path.parent / self.baseline
