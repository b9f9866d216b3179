"""The settings of a gate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

CHECKS = ("reach", "folds", "held_out", "swing", "recall", "shipped", "slices", "regression")
ROLES = ("label", "score", "class", "correct", "fold", "id", "group", "count")
PLACEHOLDER = "{class}"
MAX_FOLDS = 1000


class Target(NamedTuple):
    precision: float = 0.0  # 0 until some level of the config sets it
    min_support: int = 20
    min_recall: float | None = None
    max_swing: float | None = None
    max_recall_swing: float | None = 0.25
    shipped_threshold: float | None = None
    method: str = "wilson"
    confidence: float = 0.95
    trim: bool = False
    regression_margin: float = 0.01
    max_recall_drop: float | None = None


class Waiver(NamedTuple):
    reason: str
    until: date | None = None
    checks: tuple[str, ...] | None = None  # None: all of them

    def covers(self, check: str) -> bool:
        return self.checks is None or check in self.checks


class ClassConfig(NamedTuple):
    target: Target
    line: int
    waiver: Waiver | None = None
    own_keys: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Source:
    """Where a layer's scores are and how to read them. Paths are as typed, relative to `folder`."""

    folder: Path = Path()
    scores: tuple[str, ...] = ()  # empty when a test feeds the layer
    truth: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    positive: str | None = None
    class_names: tuple[str, ...] | str | None = None
    label_separator: str | None = None
    where: Mapping[str, str] = field(default_factory=dict)
    folds: int | str | None = None
    blank_labels: str | None = None
    blank_scores: str = "error"
    encoding: str | None = None
    sheet: str | None = None
    slices: tuple[str, ...] = ()

    @property
    def fold_count(self) -> int:
        """How many folds to make, where none are given."""
        return self.folds if isinstance(self.folds, int) else 5


@dataclass(frozen=True)
class Layer:
    name: str
    target: Target
    source: Source = field(default_factory=Source)
    file: str = ""  # the config's name in messages; empty for a call from Python
    line: int = 0
    floor: float | str = "auto"
    shipped_policy: str | None = None
    classes: Mapping[str, ClassConfig] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()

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
