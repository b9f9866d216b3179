"""The tests that say when so many right rows out of so many are evidence for a goal."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats
from pytest_shipgate.stats.goals import Goal, Rate

# The strict method bets on each of these error rates (as a share of the tolerated one), with these stakes.
RHO = (0.1, 0.4, 0.7, 0.9)
STAKE = (0.4, 0.3, 0.2, 0.1)
_WIDEST_LOG_ODDS = 24.0


@lru_cache(maxsize=256)
def z_score(confidence: float) -> float:
    """Return the one-sided normal quantile, to three decimals as tables give it."""
    return round(NormalDist().inv_cdf(confidence), 3)


def wilson_lower(right: Any, rows: Any, z: float) -> Any:
    """Return the one-sided Wilson (1927) lower bound of a share, for numbers or arrays. It is 0 with none right.

    >>> round(wilson_lower(190, 200, z_score(0.95)), 3)
    0.918
    """
    rows_or_one = rows + (rows == 0)
    spread = z * ((rows - right) / rows_or_one * right + z * z / 4) ** 0.5
    return (right + z * z / 2 - spread) / (rows_or_one + z * z) * (right > 0)


def wilson_upper(right: float, rows: float, z: float) -> float:
    """Return the one-sided Wilson upper bound of a share."""
    return float(1 - wilson_lower(rows - right, rows, z))


def incomplete_beta(a: float, b: float, x: float) -> float:
    """Return the regularised incomplete beta function, by its continued fraction (Abramowitz and Stegun, 26.5.8)."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):  # where the fraction converges slowly, that of the other tail does not
        return 1 - _lower_tail(b, a, 1 - x)
    return _lower_tail(a, b, x)


def _lower_tail(a: float, b: float, x: float) -> float:
    # Lentz's method: `up` and `down` are the ratios of successive numerators and denominators.
    up, down = 1.0, 1 / (1 - (a + b) * x / (a + 1) or 1e-300)
    fraction = down
    for m in range(1, 100_000):
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        for term in (even, odd):
            up, down = 1 + term / up or 1e-300, 1 / (1 + term * down or 1e-300)
            fraction *= up * down
        if abs(up * down - 1) < 1e-14:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) * fraction / a


@lru_cache(maxsize=1 << 14)
def upper_tail(right: float, rows: float, t: float) -> float:
    """Return the chance of at least so many right, if each row is right with probability `t`.

    The counts need not be whole.

    >>> round(upper_tail(3, 3, 0.5), 6)
    0.125
    """
    return incomplete_beta(right, max(rows - right, 0) + 1, t) if right > 0 else 1.0


def tail_is_within(right: Any, rows: Any, t: Any, chance: Any) -> Bools:
    """Say whether `upper_tail` is at most `chance`, for numbers or arrays."""
    hardest, easiest = (-NormalDist().inv_cdf(float(end)) for end in (np.min(chance), np.max(chance)))
    # The tail lies between two normal tails that are one row apart (Zubkov and Serov, 2013). Few cases fall between.
    within = np.array((right >= 1) & (normal_deviate(right - 1, rows, t) > hardest + 1e-6))
    unsure = ~within & (right > 0) & (normal_deviate(right, rows, t) > easiest - 1e-6)
    unsure &= t**right <= chance * (1 + 1e-9)  # the tail is at least that of a run without errors
    if unsure.any():
        zeros = np.zeros(unsure.shape)
        cases = zip(*((value + zeros)[unsure].tolist() for value in (right, rows, t, chance)), strict=True)
        within[unsure] = [upper_tail(*case) <= most for *case, most in cases]
    return within


def normal_deviate(right: Any, rows: Any, t: Any) -> Any:
    """Return the signed root of the likelihood-ratio statistic of a share against `t`."""
    rows = np.maximum(rows, 1e-100)
    right, wrong = np.maximum(right, 1e-200), np.maximum(rows - right, 1e-200)
    half = right * np.log(right / (rows * t)) + wrong * np.log(wrong / (rows * (1 - t)))
    return np.copysign(np.sqrt(2 * np.abs(half)), right - rows * t)


def log_factors(t: Any) -> list[tuple[float, Any, float]]:
    """Return, for each bet of the strict method, the logarithms of its stake and of its factors per hit and error."""
    return [
        (math.log(stake), np.log((1 - rho * (1 - t)) / t), math.log(rho)) for rho, stake in zip(RHO, STAKE, strict=True)
    ]


def log_evidence(right: Any, wrong: Any, t: Any) -> Floats:
    """Return the logarithm of the strict method's mixture martingale."""
    terms = np.array([stake + right * hit + wrong * error for stake, hit, error in log_factors(t)])
    top = terms.max(axis=0)
    # exp is slow where it underflows, and such terms add nothing.
    evidence: Floats = top + np.log(np.exp(np.maximum(terms - top, -60)).sum(axis=0))
    return evidence


def _wilson_shows(right: Any, rows: Any, t: Any, confidence: float) -> Any:
    # The Wilson bound inverts the score test, so "bound >= t" is that test at t.
    # The allowance is for rounding: 100 * 0.55 is a little over 55.
    return right >= np.sqrt(rows) * (z_score(confidence) * np.sqrt(t * (1 - t))) + rows * (t * (1 - 1e-15))


def _strict_shows(right: Any, rows: Any, t: Any, confidence: float) -> Any:
    return log_evidence(right, rows - right, t) >= -math.log(1 - confidence)


def _exact_shows(right: Any, rows: Any, t: Any, confidence: Any) -> Any:
    cases = np.broadcast(right, rows, t, confidence)
    if cases.size == 1:  # as in a bisection, where arrays would cost more than they save
        right, rows, t, confidence = map(float, next(cases))
        return np.full(cases.shape, right > rows * t and upper_tail(right, rows, t) <= 1 - confidence)
    return (right > rows * t) & tail_is_within(right, rows, t, 1 - confidence)


class Bound(NamedTuple):
    """A test of whether `right` of so many independent `rows` show that the true share is at least `t`.

    >>> bool(WILSON.shows(190, 200, 0.9, 0.95)), bool(WILSON.shows(19, 20, 0.9, 0.95))
    (True, False)
    """

    name: Literal["wilson", "strict", "exact"]
    shows: Callable[[Any, Any, Any, Any], Bools]  # right, rows, t, confidence

    def refutes(self, right: float, rows: float, t: float, confidence: float) -> bool:
        """Say whether the rows show that the true share is under `t`."""
        if self.name == "wilson":
            return wilson_upper(right, rows, z_score(confidence)) < t
        return bool(self.shows(rows - right, rows, 1 - t, confidence))


WILSON = Bound("wilson", _wilson_shows)
STRICT = Bound("strict", _strict_shows)
EXACT = Bound("exact", _exact_shows)


def refuting_bound(rate: Rate) -> Bound:
    """Return the test by which held-out rows refute a goal of this rate."""
    return EXACT if rate.monotone else WILSON


def anchor_confidence(positives: Any, t: Any, confidence: float) -> Any:
    """Return the confidence at which one test makes up for a search over all the thresholds of a class.

    Such a search is worth a few separate tests, or looks, and more of them with more positives. The constants
    were fitted by simulation.

    >>> round(float(anchor_confidence(1000, 0.9, 0.95)), 4)
    0.9945
    """
    alpha = 1 - confidence
    shortest_run = math.log(alpha) / np.log(t)
    looks = 1 + 0.4 * math.log(1 / alpha) * np.log(np.maximum(1, positives / shortest_run)) ** 1.5
    return 1 - alpha / looks


def highest_shown(shown: Callable[[Any], Any], zeros: Any = 0.0, halvings: int = 36) -> Any:
    """Find the highest share for which `shown` is true, or 0. The result is shaped as `zeros`.

    It bisects the log odds, to be precise at both ends.
    """
    odds, step = zeros - _WIDEST_LOG_ODDS, _WIDEST_LOG_ODDS
    for _ in range(halvings):
        odds = odds + step * shown(1 / (1 + np.exp(-odds - step)))
        step /= 2
    return (odds > -_WIDEST_LOG_ODDS) / (1 + np.exp(-odds))


class Rule(NamedTuple):
    """What a threshold must meet."""

    goal: Goal
    min_support: int
    method: Literal["wilson", "strict"] = "wilson"
    confidence: float = 0.95
    trim: bool = False
    plain: bool = False  # no anchor, as when baselines of formats 1 and 2 were written

    @property
    def bound(self) -> Bound:
        """The test that shows the goal. Trying many thresholds costs a monotone rate nothing, so it is exact."""
        if self.goal.rate.monotone:
            return EXACT
        return STRICT if self.method == "strict" else WILSON

    @property
    def anchored(self) -> bool:
        """Whether the threshold to ship needs an anchor. The other tests already allow for the search."""
        return self.bound is WILSON and not self.plain

    def at(self, level: float) -> Rule:
        """Return the same rule with its goal at another level."""
        return self._replace(goal=self.goal.at(level))
