"""What is measured of a class. These types hold no rows, so they are small and they pickle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pytest_shipgate.config.settings import Target
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Goal, Rate
from pytest_shipgate.stats.planning import BestPoint, MoreLabels
from pytest_shipgate.stats.search import Calibration

Cause = Literal["labels", "model", "no_positives", "no_scores", "reversed", "swapped", "drift"]
CellStatus = Literal["fail", "inconclusive", "pass"]


@dataclass(frozen=True, slots=True)
class Suggestion:
    """The best level at which a class passes today. The goal's rate holds that level, and the others what it gives."""

    goal: Goal
    precision: float
    recall: float
    fpr: float

    @classmethod
    def of(cls, goal: Goal, held_out: Counts) -> Suggestion:
        rates = [goal.level if rate == goal.rate else held_out.rate(rate) or 0.0 for rate in (PRECISION, RECALL, FPR)]
        return cls(goal, *rates)


class FalsePositives(NamedTuple):
    """The negatives that fire at a threshold."""

    threshold: float
    total: int
    hits: int  # the positives at the same threshold
    by_class: list[tuple[str, int]]  # their true classes, commonest first
    top: list[tuple[str, float, str]]  # id or row, score and true class
    places: list[str]  # of those rows, for messages, since ids are private


class Diagnosis(NamedTuple):
    """Why a class has no threshold, on all rows or in a fold."""

    cause: Cause
    more: MoreLabels | None = None
    best: BestPoint | None = None
    positives_by_fold: tuple[int, ...] = ()
    absent: bool = False  # only the config has its name
    no_negatives: bool = False
    auc: float | None = None  # where the score ranks backwards
    fitting_column: str | None = None  # the class whose scores fit this one, where they are swapped
    at_chance: bool = False  # its threshold meets the goal only as random scores would
    outdated_threshold: float | None = None  # under drift, the one that earlier rows give, in the user's units

    @property
    def more_positives(self) -> int | None:
        return self.more.more if self.more and self.more.kind == "positives" else None


class Verified(NamedTuple):
    """One goal at a locked threshold."""

    goal: Goal
    shown: bool
    refuted: bool
    supports: float  # the best level that is shown
    more: MoreLabels | None = None  # what would probably show it


class Shipped(NamedTuple):
    """The threshold in production, on all rows."""

    threshold: float
    counts: Counts
    lacking: int = 0  # in a cascade, rows that production passes on and the layer's file does not have
    slices: Sequence[Cell] = ()
    fire_rate: float | None = None  # only with a budget; of a review tier, the share in its queue
    review: Shipped | None = None  # the review tier in production, without its slices


class Cell(NamedTuple):
    """The counts in one slice: held out, or at the threshold in production."""

    column: str
    value: str
    counts: Counts
    status: CellStatus = "inconclusive"
    best_case: float | None = None  # of the goal's rate, allowing for noise
    refuted: tuple[tuple[Goal, float], ...] = ()  # each goal or limit that it misses, with that rate's best case
    recall_elsewhere: float | None = None  # only where it fails for finding next to none of its positives


class Quarter(NamedTuple):
    """A quarter of a layer's rows in order of time, with a class's counts there."""

    first: str | float
    last: str | float
    counts: Counts

    @property
    def span(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first} to {self.last}"


class Periods(NamedTuple):
    """A class's rows over time, at the threshold to ship. Without one, it is at the threshold of its diagnosis."""

    threshold: float | None  # None where there is neither, and then nothing fires
    quarters: Sequence[Quarter]


class Coverage(NamedTuple):
    """Shares of a layer's rows, by how many classes fire on them."""

    none: float
    several: float


class Picture(NamedTuple):
    """What plots need, in the user's units: a histogram, and some steps of the curve, from the strictest on."""

    scores: Floats
    thresholds: Floats  # for each of those scores, the shortest decimal that decides the rows alike
    tp: Ints
    fp: Ints
    rates: dict[Rate, Floats]  # in production, where it differs; only those that are defined
    bounds: dict[Rate, Floats]  # for each goal, the best level that is shown
    chance: float  # the precision of firing at random
    lower_is_better: bool
    edges: Floats  # ascending; they leave out extreme scores, whose rows count in the end bins
    extremes: tuple[float, float]  # the lowest and the highest score
    positives: Ints
    negatives: Ints


class Advice(NamedTuple):
    """What helps with a class that fails, or that only just passes."""

    diagnosis: Diagnosis | None = None
    suggestion: Suggestion | None = None
    roomy: Suggestion | None = None  # the best level at which nearly all half samples pass
    sampling_unknown: bool = False  # whether `sampled_by` would tighten its bound

    @property
    def headroom(self) -> float | None:
        """The level that an equally good retrain should keep too."""
        return self.roomy.goal.level if self.roomy else None

    @property
    def advised(self) -> Suggestion | None:
        """The one target to suggest: the one with headroom, or else the best that passes today."""
        return self.roomy or self.suggestion


class Review(NamedTuple):
    """A class's review tier, measured as a class is. Its counts are of the rows that are acted on or reviewed."""

    target: Target
    measured: Measurement
    too_hard: bool = False  # its threshold is stricter than the first, which does not show its goal

    @property
    def threshold(self) -> float | None:
        """The threshold to ship. Where the queue is empty, it is the first one."""
        return self.measured.calibration.threshold

    @property
    def rate(self) -> float | None:
        """The share of rows between the two thresholds."""
        return self.measured.calibration.fire_rate

    def figures(self) -> ReviewFigures:
        """Return what reports show of it. Its held-out rates say nothing where no fold has a threshold."""
        calibration = self.measured.calibration
        if self.threshold is None:
            return ReviewFigures()
        if calibration.fold_thresholds and not calibration.found_thresholds:
            return ReviewFigures(self.threshold, self.rate)
        return ReviewFigures(self.threshold, self.rate, calibration.held_out.precision, calibration.held_out.recall)

    def with_measured(self, **changed: Any) -> Review:
        """Return the tier with some fields of its measurement replaced."""
        return self._replace(measured=self.measured._replace(**changed))


class ReviewFigures(NamedTuple):
    """A review tier's threshold, the share of rows in its queue, and the held-out rates with review."""

    threshold: float | None = None
    rate: float | None = None
    precision: float | None = None
    recall: float | None = None


class Measurement(NamedTuple):
    """All that is measured of one class. Its thresholds are in the user's units."""

    calibration: Calibration
    meets_target: bool = False  # whether the calibration's own checks pass
    verified: tuple[Verified, ...] = ()  # at a locked threshold, each goal
    effective_rows: float | None = None
    failing_halves: int | None = None  # of 64; counted only for a class that meets its target
    advice: Advice = Advice()
    false_positives: FalsePositives | None = None
    misses: dict[str, int] | None = None  # where rows have one class: by the class that won them, commonest first
    portable_threshold: float | None = None
    lost_upstream: int | None = None  # in a cascade, the positives that never reach this layer
    shipped: Shipped | None = None
    slices: Sequence[Cell] = ()
    periods: Periods | None = None  # with a time column
    review: Review | None = None  # for a class with that key and a first threshold
    picture: Picture | None = None
    snapshot: Snapshot | None = None
    keepable: bool = False  # it misses its target, and is good enough to stay in an adopted gate's policy
