"""The statistics that a baseline tracks: how each is measured, and how a drop in it is sized.

To track another, define it here and return it from `tested_statistics`. It is then stored,
tested, marked and reported as the others are. What a stored key measures may never change.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_shipgate.snapshots import REVIEW, Cost, Snapshot, Tracked
from pytest_shipgate.stats import ranking
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Goal, Rate
from pytest_shipgate.stats.halves import Halves
from pytest_shipgate.stats.ranking import Replicated, Span, Window
from pytest_shipgate.stats.scores import ClassScores

_LOW_PRECISION = 0.1  # under this, as for a rare class, a drop is sized as a share of what there was


@dataclass(frozen=True, eq=False)
class Subject:
    """A class to measure. It keeps the work that its statistics share."""

    scores: ClassScores
    halves: Halves
    goal: Goal
    threshold: float  # in the units of the search; infinite where it has none
    windows: Sequence[Window] = ()  # all that it will be measured in

    @cached_property
    def mean_recall(self) -> dict[Span, Replicated]:
        spans = [span for window in self.windows for span in (window.near, window.below)]
        return dict(zip(spans, ranking.mean_recalls(self.scores, spans, self.halves), strict=True))

    @cached_property
    def ranking_score(self) -> Replicated:
        return ranking.ranking_score(self.scores, self.goal, self.halves)

    @cached_property
    def recall_and_precision(self) -> tuple[Replicated, Replicated]:
        return ranking.rates_at(self.scores, self.threshold, self.halves)


class Statistic(NamedTuple):
    """A tracked figure, from 0 to 1.

    >>> [statistic.key for statistic in (NEAR, *NEAR.witnesses)], NEAR.words
    (['near', 'below', 'ranking'], 'recall at the same false positives')
    """

    key: str  # in the baseline
    words: str
    measure: Callable[[Subject, Window], Replicated]
    rate: Rate = RECALL  # what it is a kind of, which says whether lower is better
    witnesses: tuple[Statistic, ...] = ()  # steadier figures, which may show that a drop in this one is real
    # What a drop costs in another figure, given two snapshots and the margin.
    cost: Callable[[Snapshot, Snapshot, float], Cost | None] = lambda before, now, margin: None
    size: Callable[[float, float], float] = max  # what is held to the margin, given the drop and its cost


def held_out_cost(before: Snapshot, now: Snapshot, rate: Rate) -> Cost:
    """Work out what was lost of a held-out rate. A precision too low to lose whole points loses a share of itself."""
    return _cost(f"held-out {rate.words}", rate, before.held_out.rate(rate) or 0.0, now.held_out.rate(rate) or 0.0)


def cost_at_goal(before: Snapshot, now: Snapshot, margin: float) -> Cost:
    """Work out the loss in the rate that pays for the goal. Without enough of that to lose, it is the ranking's loss.

    Baselines of format 2 depend on this.
    """
    rate = before.figure
    cost = held_out_cost(before, now, rate)
    most = cost.before
    if rate == PRECISION and cost.before:  # recall can fall to 0, but precision only to the base rate
        positives, negatives = before.held_out.label_weights
        most = (cost.before - positives / (positives + negatives)) / cost.out_of
    if before.threshold is not None and most > margin:
        return cost
    had, has = before.tracked[RANKING.key].value, now.tracked[RANKING.key].value
    return _cost(RANKING.words, rate, had, has)._replace(rate=None)


def _cost(words: str, rate: Rate, had: float, has: float) -> Cost:
    return Cost(words, rate, had, has, had if rate == PRECISION and 0 < had < _LOW_PRECISION else 1.0)


def _cost_beside_recall(before: Snapshot, now: Snapshot, margin: float) -> Cost | None:
    """Work out the cost where recall understates it: under a recall goal, and for a class without a threshold."""
    return cost_at_goal(before, now, margin) if before.figure == PRECISION or before.threshold is None else None


def _size_of_more_errors(rise: float, precision_lost: float) -> float:
    """Size a rise in false positives. They are no loss where they come with so many hits that precision holds."""
    return max(rise, precision_lost) if precision_lost > 0 else precision_lost


RANKING = Statistic("ranking", "ranking score", lambda subject, _: subject.ranking_score)
BELOW = Statistic("below", "recall at more false positives", lambda subject, window: subject.mean_recall[window.below])
NEAR = Statistic(
    "near",
    "recall at the same false positives",
    lambda subject, window: subject.mean_recall[window.near],
    witnesses=(BELOW, RANKING),
    cost=_cost_beside_recall,
)
# The same in the window of the review threshold. Its own recall says little, since a recall goal pins that.
NEAR_REVIEW = Statistic(
    REVIEW,
    "recall with review at the same false positives",
    NEAR.measure,
    witnesses=(BELOW._replace(key=f"{REVIEW}_below"),),
)
LOCKED_RECALL = Statistic("recall", "recall", lambda subject, _: subject.recall_and_precision[0])
LOCKED_FPR = Statistic(
    "fpr",
    FPR.words,
    lambda subject, _: ranking.false_positive_rate_at(subject.scores, subject.threshold, subject.halves),
    FPR,
    cost=lambda before, now, _: held_out_cost(before, now, PRECISION),
    size=_size_of_more_errors,
)


def tested_statistics(settings: dict[str, object]) -> tuple[Statistic, ...]:
    """List the statistics in which a class with these stored settings can drop. Reports show the first by default."""
    locked = "hard_labels" in settings or settings.get("threshold") is not None
    first = (LOCKED_RECALL, LOCKED_FPR) if locked else (NEAR,)
    return (*first, NEAR_REVIEW) if "review" in settings else first


def with_witnesses(statistics: Iterable[Statistic]) -> list[Statistic]:
    """List some statistics, each followed by its witnesses. All of these are stored."""
    return [figure for statistic in statistics for figure in (statistic, *statistic.witnesses)]


def measure_all(statistics: Iterable[Statistic], subject: Subject, window: Window) -> Tracked:
    """Measure some statistics and their witnesses in one window, rounded as the baseline stores them."""
    return {figure.key: _rounded(figure.measure(subject, window)) for figure in with_witnesses(statistics)}


def _rounded(figure: Replicated) -> Replicated:
    """Round a figure for the file. A small one, such as a rare class's precision, keeps more decimals."""
    rounded = np.round([figure.value, *figure.replicates], 9 if 0 < figure.value < 0.01 else 5)
    value, *replicates = (rounded.clip(0, 1) + 0.0).tolist()  # adding 0 turns -0.0 into 0.0
    return Replicated(value, tuple(replicates))
