"""What a baseline keeps of a class, and how a class stands beside that."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pytest_shipgate.config.settings import Place, Target
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import PRECISION, RECALL, Rate
from pytest_shipgate.stats.ranking import Replicated

Measure = Literal["ranking", "recall", "precision"]
ChangeState = Literal["same", "improved", "dropped", "new", "removed", "settings"]


class Origin(NamedTuple):
    """The hashes of a layer's model and of its score files."""

    model: str
    scores: str | None  # None where a test feeds the layer


class Snapshot(NamedTuple):
    """What a baseline keeps of a class."""

    held_out: Counts
    threshold: float | None
    settings: dict[str, Any]
    rows: str  # a fingerprint of the keys and labels
    tracked: Mapping[Measure, Replicated]
    format: int = 2
    behind: bool = False
    origin: Origin | None = None
    shipped: bool | None = None  # whether it was in the policy; formats 1 and 2 do not say
    adopted: bool = False  # whether its gate keeps the classes that ship

    @property
    def positives(self) -> int:
        return self.held_out.tp + self.held_out.fn

    @property
    def hard_labels(self) -> bool:
        return "hard_labels" in self.settings

    @property
    def lower_is_better(self) -> bool:
        return "lower_is_better" in self.settings

    @property
    def after(self) -> Place | None:
        return Place(*self.settings["after"]) if "after" in self.settings else None

    @property
    def found_any(self) -> bool:
        """Whether its scores gave any credit for a positive."""
        return any(figure.value for figure in self.tracked.values())

    @property
    def figure(self) -> Rate:
        """The rate in which people read a drop: what its goal is paid for with."""
        return PRECISION if "ranking" in self.tracked and "recall" in self.settings else RECALL

    def settings_changed_since(self, before: Snapshot) -> str:
        """In words; empty when they are the same. Format 1 had no `independent_rows`, and took them to be."""
        names = dict.fromkeys([*self.settings, *before.settings])
        return ", ".join(
            f"`{name}` went from {_shown(before.settings.get(name))} to {_shown(self.settings.get(name))}"
            for name in names
            if before.settings.get(name) != self.settings.get(name) and (before.format, name) != (1, "independent_rows")
        )


def _shown(value: object) -> str:
    return " / ".join(value) if isinstance(value, list) else str(value).lower()


class Change(NamedTuple):
    """A class beside its baseline."""

    state: ChangeState
    before: Snapshot | None = None
    now: Snapshot | None = None  # under the baseline's settings
    figure: Rate = RECALL
    drop: float | None = None  # of that figure
    ranking_drop: float | None = None
    by_ranking: bool = False  # the baseline had too little of that figure to lose, so the ranking score gives the size
    out_of: float = 1.0  # what the size is a share of; under 1 for a precision too low to lose whole points
    noise: float | None = None
    detectable: float | None = None  # the smallest drop that would fail
    p_value: float | None = None
    rows_changed: bool = False
    limits: Target | None = None  # whose `regression_margin` and `max_recall_drop` it was held to
    capped: bool = False  # whether recall dropped by more than `max_recall_drop`
    lost_column: bool = False  # whether the file no longer has a column for it
    accepted: bool = False  # whether this run's update or the working baseline records it
    same_rows_as: str | None = None  # for a class that vanished, a new one that has its rows

    @property
    def size(self) -> float:
        return ((self.ranking_drop if self.by_ranking else self.drop) or 0.0) / self.out_of


class LayerChange(NamedTuple):
    """A layer as a whole beside its baseline."""

    state: ChangeState
    size: float  # the classes' mean drop
    noise: float
    p_value: float
    lost_most: tuple[tuple[str, float], ...] = ()
    accepted: bool = False
    lone: bool = False  # only one class was compared, so this repeats its own change
