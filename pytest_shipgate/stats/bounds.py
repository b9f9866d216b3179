"""When a count of right and wrong predictions is evidence for a goal."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.binomial import tail_is_within
from pytest_shipgate.stats.goals import PRECISION, Goal, Rate

# The strict method bets on each of these error rates (as a share of the tolerated one), with these stakes.
RHO = (0.1, 0.4, 0.7, 0.9)
STAKE = (0.4, 0.3, 0.2, 0.1)
_TABLED_TP, _TABLED_FIRED = 48, 1400


@lru_cache(maxsize=256)
def z_score(confidence: float) -> float:
    return round(NormalDist().inv_cdf(confidence), 3)


def wilson_lower(tp: Any, fired: Any, z: float) -> Any:
    """One-sided Wilson (1927) bound, of numbers or arrays. It is 0 when nothing fired."""
    rows = fired + (fired == 0)
    # In place, since fresh memory for each step would cost more than the arithmetic.
    spread = (fired - tp) / rows
    spread *= tp
    spread += z * z / 4
    spread **= 0.5
    spread *= z
    lower = tp + z * z / 2
    lower -= spread
    lower /= rows + z * z
    lower *= tp > 0
    return lower


def wilson_of_counts(tp: Ints, fired: Ints, z: float) -> Floats:
    """`wilson_lower`, looked up where the counts are small, as they are in each of thousands of classes."""
    if tp.max() >= _TABLED_TP or fired.max() >= _TABLED_FIRED:
        return np.asarray(wilson_lower(tp, fired, z))
    return _wilson_table(z).take(np.multiply(tp, _TABLED_FIRED, dtype=np.intp) + fired)


@lru_cache(maxsize=4)
def _wilson_table(z: float) -> Floats:
    tp = np.arange(_TABLED_TP)[:, None].repeat(_TABLED_FIRED, axis=1)
    return np.ravel(wilson_lower(tp, np.maximum(tp, np.arange(_TABLED_FIRED)), z))


def wilson_upper(tp: int, fired: int, z: float) -> float:
    return float(1 - wilson_lower(fired - tp, fired, z))


def log_factors(target: Any) -> list[tuple[float, Any, float]]:
    """For each bet of the strict method, the logarithms of its stake and of its factor per hit and per error."""
    return [
        (math.log(stake), np.log((1 - rho * (1 - target)) / target), math.log(rho))
        for rho, stake in zip(RHO, STAKE, strict=True)
    ]


def log_evidence(tp: Any, fp: Any, target: float) -> Floats:
    """The logarithm of the mixture martingale E(tp, fp), by log-sum-exp."""
    terms = np.array([stake + tp * hit + fp * error for stake, hit, error in log_factors(target)])
    top = terms.max(axis=0)
    # exp is slow where it underflows, and such terms add nothing.
    evidence: Floats = top + np.log(np.exp(np.maximum(terms - top, -60)).sum(axis=0))
    return evidence


def _wilson_shows(right: Any, rows: Any, t: float, confidence: float) -> Any:
    # The Wilson bound inverts the score test, so "bound >= t" is that test at t, which costs less.
    # The allowance is for rounding: 100 * 0.55 is a little over 55.
    needed = np.sqrt(rows) * (z_score(confidence) * np.sqrt(t * (1 - t)))
    needed += rows * (t * (1 - 1e-15))
    return right >= needed


def _strict_shows(right: Any, rows: Any, t: float, confidence: float) -> Any:
    return log_evidence(right, rows - right, t) >= -math.log(1 - confidence)


def _exact_shows(right: Any, rows: Any, t: float, confidence: float) -> Any:
    return (right > rows * t) & tail_is_within(right, rows, t, 1 - confidence)


class Bound(NamedTuple):
    """A test of whether `right` of so many independent `rows` show that the true share is at least `t`.

    Each is monotone: one more right row never hurts, and one more error never helps. Narrowing relies on that.
    """

    name: Literal["wilson", "strict", "exact"]
    shows: Callable[[Any, Any, Any, float], Bools]  # right, rows, t, confidence

    def refutes(self, right: Any, rows: Any, t: float, confidence: float) -> Bools:
        """Whether they show that it is under `t`."""
        if self.name == "wilson":
            refuted: Bools = 1 - wilson_lower(rows - right, rows, z_score(confidence)) < t
            return refuted
        return self.shows(rows - right, rows, 1 - t, confidence)


WILSON = Bound("wilson", _wilson_shows)
STRICT = Bound("strict", _strict_shows)
EXACT = Bound("exact", _exact_shows)


@lru_cache(maxsize=1 << 14)
def allowed_errors(rows: int, t: float, confidence: float) -> int:
    """The most errors among so many rows with which the exact test shows `t`, or -1."""
    z = NormalDist().inv_cdf(confidence)
    # The normal quantile, corrected for skew and continuity, is seldom off by one.
    errors = math.floor(rows * (1 - t) - z * math.sqrt(rows * t * (1 - t)) + (2 * t - 1) * (z * z - 1) / 6 - 0.5)
    errors = min(max(errors, -1), rows - 1)
    while errors >= 0 and not EXACT.shows(rows - errors, rows, t, confidence):
        errors -= 1
    while EXACT.shows(rows - errors - 1, rows, t, confidence):
        errors += 1
    return errors


def refuting_bound(rate: Rate) -> Bound:
    return WILSON if rate == PRECISION else EXACT


class Rule(NamedTuple):
    """What a threshold must meet."""

    goal: Goal
    min_support: int
    method: Literal["wilson", "strict"] = "wilson"
    confidence: float = 0.95
    trim: bool = False

    @property
    def bound(self) -> Bound:
        """What shows the goal. Recall and fpr are monotone in the threshold, so a scan of them needs no correction."""
        if self.goal.rate != PRECISION:
            return EXACT
        return STRICT if self.method == "strict" else WILSON

    @property
    def refuting_bound(self) -> Bound:
        return refuting_bound(self.goal.rate)

    def at(self, level: float) -> Rule:
        return Rule(self.goal.at(level), *self[1:])

    def clears(self, right: Any, rows: Any) -> Bools:
        return self.bound.shows(right, rows, self.goal.t, self.confidence)
