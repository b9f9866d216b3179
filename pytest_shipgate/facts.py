"""What is measured of a class. These hold no rows, so they are small and they pickle."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

from pytest_shipgate.stats.advice import MoreLabels
from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Goal, Rate
from pytest_shipgate.stats.tally import Outcomes, Tally

Cause = Literal["labels", "model", "no_positives", "no_scores", "reversed", "swapped"]
CellStatus = Literal["fail", "inconclusive", "pass"]


class _Three(NamedTuple):
    tp: int
    fp: int
    fn: int


class Counts(_Three):
    """Rows by outcome. As a tuple it is `(tp, fp, fn)`. The rates are estimates for production, where it differs."""

    tally: Tally

    def __new__(cls, tp: int, fp: int, fn: int, tn: int = 0) -> Counts:
        self = super().__new__(cls, tp, fp, fn)
        self.tally = Tally(tp, fp, fn, tn, tp + fp)
        return self

    @classmethod
    def of(cls, tally: Tally) -> Counts:
        self = tuple.__new__(cls, tally[:3])
        self.tally = tally
        return self

    def __reduce__(self) -> tuple[Callable[[Tally], Counts], tuple[Tally]]:
        return _counts_of, (self.tally,)

    @property
    def tn(self) -> int:
        return self.tally.tn

    @property
    def fired(self) -> int:
        return self.tp + self.fp

    @property
    def estimated(self) -> bool:
        return self.tally.weights is not None

    @property
    def precision(self) -> float | None:
        return self.tally.rate(PRECISION)

    @property
    def recall(self) -> float | None:
        return self.tally.rate(RECALL)

    @property
    def fpr(self) -> float | None:
        return self.tally.rate(FPR)

    def rate(self, rate: Rate) -> float | None:
        return self.tally.rate(rate)

    def rows(self, rate: Rate) -> tuple[int, int]:
        """The sample's right and wrong rows for a rate."""
        right, wrong = Outcomes(self.tp, self.fp, self.fn, self.tn).of(rate)
        return int(right), int(wrong)


def _counts_of(tally: Tally) -> Counts:
    return Counts.of(tally)


class _Two(NamedTuple):
    precision: float
    recall: float


class Suggestion(_Two):
    """The best level at which a class passes today. That rate holds the level, and the others what it gives."""

    goal: Goal
    fpr: float

    @classmethod
    def of(cls, goal: Goal, held_out: Outcomes) -> Suggestion:
        rates = {rate: held_out.rate(rate) or 0.0 for rate in (PRECISION, RECALL, FPR)} | {goal.rate: goal.level}
        self = cls(rates[PRECISION], rates[RECALL])
        self.goal, self.fpr = goal, rates[FPR]
        return self


class BestPoint(NamedTuple):
    """The threshold that comes closest to the goal."""

    threshold: float
    counts: Counts
    supports: float

    @property
    def tp(self) -> int:
        return self.counts.tp

    @property
    def fired(self) -> int:
        return self.counts.fired


class FalsePositives(NamedTuple):
    threshold: float
    total: int
    hits: int  # the positives at the same threshold
    by_class: list[tuple[str, int]]  # their true classes, commonest first
    top: list[tuple[str, float, str]]  # id or row, score and true class


class Diagnosis(NamedTuple):
    cause: Cause
    more: MoreLabels | None = None
    best: BestPoint | None = None
    positives_by_fold: tuple[int, ...] = ()
    absent: bool = False  # only the config has its name
    no_negatives: bool = False
    auc: float | None = None  # where the score ranks backwards
    fitting_column: str | None = None  # the class whose scores fit this one, where they are swapped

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


class Cell(NamedTuple):
    """Held-out counts in one slice."""

    column: str
    value: str
    counts: Counts
    status: CellStatus = "inconclusive"
    best_case: float | None = None  # of the goal's rate, allowing for noise
    refuted: tuple[tuple[Goal, float], ...] = ()  # each goal or limit that it misses, with that rate's best case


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
