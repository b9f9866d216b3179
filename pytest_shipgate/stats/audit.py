"""The verdict on one goal of a deployed threshold, from labelled rows that had no part in choosing it."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np

from pytest_shipgate.stats.bounds import EXACT, highest_shown
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import Goal
from pytest_shipgate.stats.planning import rows_needed
from pytest_shipgate.stats.search import Search
from pytest_shipgate.stats.search import Verdict as Verification

Verdict = Literal["holds", "refuted", "undecided"]
FALSE_ALARMS = 0.05  # the most that a sound layer is refuted, over all its goals
MOST_LABELS = 10**6  # more are not worth counting


class Graded(NamedTuple):
    """A goal, and what production says of it. The figures are None where the rows cannot give its rate."""

    goal: Goal
    verdict: Verdict = "undecided"
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    more_labels: int | None = None  # of the rows that the rate is a share of; None if no such number would settle it
    too_close: bool = False  # to its goal, for any number of labels that is worth counting
    drifted: bool = False  # all rows show it, but errors grow with time, and the latest quarter does not


def refuting_confidence(confidence: float, goals: int) -> float:
    """Return the confidence at which each of a layer's goals is refuted, so that they share the false alarms.

    >>> refuting_confidence(0.95, 10)
    0.995
    """
    return 1 - min(FALSE_ALARMS, 1 - confidence) / max(goals, 1)


def grade(search: Search, counts: Counts, goal: Goal, threshold: float, showing: float, refuting: float) -> Graded:
    """Grade a goal at a threshold, whose `counts` are given. It holds as the gate shows a locked threshold's goal.

    `showing` and `refuting` are the confidences of the two bounds.
    """
    rate, value = goal.rate, counts.rate(goal.rate)
    if value is None:
        return Graded(goal, more_labels=_more_labels(goal, 0, 0, 0, showing, refuting))
    shown = _verify(search, counts, goal, threshold, showing)
    lower, upper = sorted((shown.supports, counts.best_case(rate, refuting, EXACT)))
    if shown.shown:
        return Graded(goal, "holds", value, lower, upper)
    if counts.refutes(goal, refuting, EXACT):
        return Graded(goal, "refuted", value, lower, upper)
    if shown.drifted:
        return Graded(goal, "undecided", value, lower, upper, drifted=True)
    more = _more_labels(goal, rate.quoted(value), sum(counts.rows(rate)), shown.effective_rows, showing, refuting)
    return Graded(goal, "undecided", value, lower, upper, more, too_close=more is None)


def _verify(search: Search, counts: Counts, goal: Goal, threshold: float, confidence: float) -> Verification:
    """Test a goal as the gate does. Independent rows need only their counts, which is several times as quick."""
    if not search.scores.plain or search.scores.population.time is not None:
        return search.verify(goal, threshold, confidence)
    right, wrong = counts.rows(goal.rate)

    def shows(t: float) -> bool:
        return bool(EXACT.shows(right, right + wrong, float(t), confidence))

    return Verification(shows(goal.t), goal.rate.quoted(float(highest_shown(shows))), right + wrong, False)


def _more_labels(goal: Goal, right: float, rows: int, effective: float, showing: float, refuting: float) -> int | None:
    """Estimate the further labels that would settle a goal four times in five, if the share that is `right` stays."""
    t = goal.t
    if not rows or right == 1:  # without an error so far, the goal's own slack is the better guide
        right = max((1 + t) / 2, 1 - 1 / (rows + 2))
    if math.isclose(right, t):
        return None
    if right > t:
        needed = float(rows_needed(np.array([right]), EXACT, t, showing)[0])
    else:
        needed = float(rows_needed(np.array([1 - right]), EXACT, 1 - t, refuting)[0])
    more = max(needed * (rows / effective if effective else 1) - rows, rows / 10, 1)
    if more > MOST_LABELS:
        return None
    step = int(10 ** max(0, len(str(math.ceil(more))) - 2))  # to two digits
    return math.ceil(more / step) * step
