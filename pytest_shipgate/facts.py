"""What is measured of a class. These hold only built-in types, and no rows."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from pytest_shipgate.config.target import Target
from pytest_shipgate.stats.bounds import wilson_upper, z_score

Cause = Literal["labels", "model", "no_positives", "no_scores"]
CellStatus = Literal["fail", "inconclusive", "pass"]
ChangeState = Literal["same", "improved", "dropped", "new", "removed", "settings"]


class Counts(NamedTuple):
    tp: int
    fp: int
    fn: int

    @property
    def fired(self) -> int:
        return self.tp + self.fp

    @property
    def precision(self) -> float | None:
        return self.tp / self.fired if self.fired else None

    @property
    def recall(self) -> float | None:
        return self.tp / (self.tp + self.fn) if self.tp + self.fn else None

    def upper_bound(self, confidence: float) -> float:
        return wilson_upper(self.tp, self.fired, z_score(confidence))


class Suggestion(NamedTuple):
    """The highest target at which a class passes today."""

    precision: float
    recall: float


class BestPoint(NamedTuple):
    """The threshold that comes closest to the target."""

    threshold: float
    tp: int
    fired: int
    supports: float


class FalsePositives(NamedTuple):
    threshold: float
    total: int
    by_class: list[tuple[str, int]]  # their true classes, commonest first
    top: list[tuple[str, float, str]]  # id or row, score and true class


class Diagnosis(NamedTuple):
    cause: Cause
    more_positives: int | None = None
    best: BestPoint | None = None
    positives_by_fold: tuple[int, ...] = ()


class Shipped(NamedTuple):
    """The threshold in production, on all rows."""

    threshold: float
    counts: Counts


class Cell(NamedTuple):
    """Held-out counts in one slice."""

    column: str
    value: str
    counts: Counts
    status: CellStatus = "inconclusive"
    upper: float | None = None


class Snapshot(NamedTuple):
    """What a baseline keeps of a class."""

    held_out: Counts
    threshold: float | None
    settings: dict[str, Any]
    rows: str  # a fingerprint of the keys and labels
    replicates: tuple[float, ...]

    def settings_changed_since(self, before: Snapshot) -> str:
        """In words; empty when the two can be compared."""
        return ", ".join(
            f"`{key}` went from {str(before.settings.get(key)).lower()} to {str(value).lower()}"
            for key, value in self.settings.items()
            if before.settings.get(key) != value
        )


class Change(NamedTuple):
    """A class beside its baseline."""

    state: ChangeState
    before: Snapshot | None = None
    drop: float | None = None
    noise: float | None = None
    detectable: float | None = None  # the smallest drop that would fail
    p_value: float | None = None
    rows_changed: bool = False
    limits: Target | None = None  # whose `regression_margin` and `max_recall_drop` it was held to
    capped: bool = False  # whether the drop is over `max_recall_drop`
    accepted: bool = False  # whether this run's update or the working baseline records it


class Picture(NamedTuple):
    """What plots need: a thinned curve, highest threshold first, and a histogram."""

    thresholds: list[float]
    tp: list[int]
    fp: list[int]
    lower: list[float]  # the Wilson bound at each threshold
    edges: list[float]
    positives: list[int]
    negatives: list[int]
    chance: float  # the precision of firing at random
