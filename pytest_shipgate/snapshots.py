"""What a baseline keeps of a class, and how a class stands beside that."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pytest_shipgate.config.keys import shown
from pytest_shipgate.config.settings import Place, Target
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import FPR, PRECISION, RATES, RECALL, Goal, Rate
from pytest_shipgate.stats.paired import DEGREES
from pytest_shipgate.stats.ranking import NO_WINDOW, Replicated, Window

FORMAT = 3  # of the baselines that this release writes
REVIEW = "review"  # starts the key of each statistic that is measured at the review threshold

Tracked = Mapping[str, Replicated]  # by the key of each statistic
ChangeState = Literal["same", "improved", "dropped", "new", "removed", "settings"]


class Origin(NamedTuple):
    """The hashes of a layer's model and of its scores."""

    model: str
    scores: str | None  # of the files' bytes; None where a test feeds the layer
    values: str | None = None  # of the scores themselves; formats 1 and 2 lack it
    model_aliases: tuple[str, ...] = ()  # what older baselines may have as today's `model`; never stored

    def has_model_of(self, stored: Origin) -> bool:
        return stored.model in (self.model, *self.model_aliases)

    def has_scores_of(self, stored: Origin) -> bool:
        same_files = self.scores is not None and self.scores == stored.scores
        return same_files or (self.values is not None and self.values == stored.values)


class Mark(NamedTuple):
    """An older snapshot's figures, in the same window. Updates keep it, so that small drops cannot add up."""

    held_out: Counts
    threshold: float | None
    rows: str
    tracked: Tracked


class Snapshot(NamedTuple):
    """What a baseline keeps of a class."""

    held_out: Counts
    threshold: float | None
    settings: dict[str, Any]
    rows: str  # a fingerprint of the keys and labels
    tracked: Tracked
    format: int = FORMAT
    behind: bool = False
    origin: Origin | None = None
    shipped: bool | None = None  # whether it was in the policy; formats 1 and 2 do not say
    adopted: bool = False  # whether its gate keeps the classes that ship
    window: Window = NO_WINDOW  # where the tracked figures are measured
    degrees: int = DEGREES  # of freedom in their noise
    mark: Mark | None = None  # None where it is its own mark
    in_other_windows: Mapping[Window, Tracked] = {}  # today's figures in the stored windows; never stored itself
    review_window: Window = NO_WINDOW  # these three say of a review tier what `window`, `shipped` and `behind` do
    review_shipped: bool = False
    review_behind: bool = False

    @property
    def positives(self) -> int:
        return self.held_out.tp + self.held_out.fn

    @property
    def negatives(self) -> int:
        return self.held_out.fp + self.held_out.tn

    @property
    def windows(self) -> tuple[Window, Window]:
        """The window of each tier."""
        return self.window, self.review_window

    @property
    def review_goal(self) -> Goal | None:
        """The goal of its review tier."""
        return next((Goal(RATES[key], level) for key, level in self.settings.get("review", {}).items()), None)

    def in_window(self, window: Window, review_window: Window = NO_WINDOW) -> Snapshot:
        """Return it with each tier's figures in a stored window, if it was measured there, and otherwise in its own."""
        others, tracked = self.in_other_windows, dict(self.tracked)
        if window not in others or self.window == NO_WINDOW:
            window = self.window
        if review_window not in others or self.review_window == NO_WINDOW:
            review_window = self.review_window
        for key in tracked:
            tracked[key] = others.get(review_window if key.startswith(REVIEW) else window, self.tracked)[key]
        return self._replace(window=window, review_window=review_window, tracked=tracked, in_other_windows={})

    def as_mark(self) -> Mark:
        """Return its own figures as a mark."""
        return Mark(self.held_out, self.threshold, self.rows, self.tracked)

    def at_mark(self) -> Snapshot:
        """Return it as it was when its mark was set."""
        return self._replace(mark=None, **self.mark._asdict()) if self.mark else self

    def keeping_mark_of(self, before: Snapshot) -> Snapshot:
        """Return today's snapshot as an update stores it when the class keeps its window and its mark."""
        now, mark = self.in_window(*before.windows), before.at_mark().as_mark()
        differs = mark._replace(threshold=now.threshold) != now.as_mark()
        return now._replace(mark=mark if differs else None)

    def records(self, today: Snapshot) -> bool:
        """Whether this stored snapshot is of today's scores, whatever its window and its mark."""
        return self.settings == today.settings and self.as_mark() == today.in_window(*self.windows).as_mark()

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
        return any(figure.value for key, figure in self.tracked.items() if key != FPR.key)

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
    if isinstance(value, dict):
        return ", ".join(shown(Goal(RATES[key], level)) for key, level in value.items())
    return " / ".join(value) if isinstance(value, list) else str(value).lower()


class Cost(NamedTuple):
    """What a drop costs in another figure than the tested one."""

    words: str
    rate: Rate | None  # None for the ranking score
    before: float
    now: float
    out_of: float = 1.0  # what the size is a share of; under 1 for a precision too low to lose whole points

    @property
    def size(self) -> float:
        return (self.before - self.now) / self.out_of


class Change(NamedTuple):
    """A class beside its baseline."""

    state: ChangeState
    before: Snapshot | None = None
    now: Snapshot | None = None  # under the baseline's settings
    figure: Rate = RECALL  # the kind of rate that the next three are
    drop: float | None = None  # positive for the worse
    tested: str = ""  # the statistic in words; empty where held-out rates are compared, as in older formats
    values: tuple[float, float] | None = None  # of that statistic, before and now
    cost: Cost | None = None
    ranking_drop: float | None = None
    noise: float | None = None
    detectable: float | None = None  # the smallest drop that would fail
    p_value: float | None = None
    within_margin: bool = False
    since_mark: bool = False  # whether it dropped only against its mark, which the figures then start from
    rows_changed: bool = False
    reordered: bool = False  # whether its rows have no ids, and seem to be in another order
    limits: Target | None = None  # whose `regression_margin` and `max_recall_drop` it was held to
    capped: bool = False  # whether recall dropped by more than `max_recall_drop`
    lost_column: bool = False  # whether the file no longer has a column for it
    accepted: bool = False  # whether this run's update or the working baseline records it
    same_rows_as: str | None = None  # for a class that vanished, a new one that has its rows

    @property
    def size(self) -> float:
        """The drop that reports show and sort by."""
        return self.cost.size if self.cost and not self.tested else self.drop or 0.0

    @property
    def words(self) -> str:
        """The name of the figure that reports show."""
        return self.tested or f"held-out {self.figure.words}"

    @property
    def moved(self) -> float | None:
        """How far that figure rose."""
        if self.drop is None:
            return None
        return self.drop if self.figure.lower_is_better else -self.drop


class LayerChange(NamedTuple):
    """A layer as a whole beside its baseline."""

    state: ChangeState
    size: float  # the classes' mean drop
    noise: float
    p_value: float
    lost_most: tuple[tuple[str, float], ...] = ()
    accepted: bool = False
    lone: bool = False  # only one class was compared, so this repeats its own change
    figure: Rate = RECALL  # this and the next three are as in a class's change
    tested: str = ""
    values: tuple[float, float] | None = None
    since_mark: bool = False
