"""The settings of a gate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from pytest_shipgate.config import values
from pytest_shipgate.config.document import Node
from pytest_shipgate.config.keys import key, names, never, scalar, when_replaced
from pytest_shipgate.config.source import PLACEHOLDER as PLACEHOLDER
from pytest_shipgate.config.source import ROLES as ROLES
from pytest_shipgate.config.source import Source as Source
from pytest_shipgate.config.target import Target as Target
from pytest_shipgate.config.values import MAX_FOLDS as MAX_FOLDS

CheckName = Literal["reach", "folds", "held_out", "swing", "recall", "shipped", "slices", "regression"]
CHECK_NAMES: tuple[CheckName, ...] = get_args(CheckName)


class Waiver(NamedTuple):
    reason: str
    until: date | None = None
    checks: tuple[str, ...] | None = None  # None: all of them

    def covers(self, check: CheckName) -> bool:
        return self.checks is None or check in self.checks


class ClassConfig(NamedTuple):
    target: Target
    line: int
    waiver: Waiver | None = None
    own_keys: frozenset[str] = frozenset()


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
    floor: float | str = key("auto", scalar(values.floor), never, in_baseline=True)
    ignore: tuple[str, ...] = key((), _patterns, _newly_ignored)
    shipped_policy: str | None = key(None, scalar(values.path), when_replaced)

    @property
    def fed(self) -> bool:
        return not self.source.scores

    def settings(self, name: str) -> ClassConfig:
        return self.classes.get(name) or ClassConfig(self.target, self.line)

    def ignores(self, name: str) -> bool:
        """A class named under `classes` is gated even where a pattern fits it."""
        return name not in self.classes and any(matches(name, pattern) for pattern in self.ignore)


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


class Config(NamedTuple):
    path: Path
    file: str
    layers: Mapping[str, Layer]
    baseline: str | None = None

    @property
    def baseline_path(self) -> Path | None:
        return None if self.baseline is None else self.path.parent / self.baseline
