"""When a count of right and wrong predictions is evidence for a precision target."""

from __future__ import annotations

import math
from functools import lru_cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats

# The strict method bets on each of these error rates (as a share of the tolerated one), with these stakes.
RHO = (0.1, 0.4, 0.7, 0.9)
STAKE = (0.4, 0.3, 0.2, 0.1)


@lru_cache(maxsize=256)
def z_score(confidence: float) -> float:
    return round(NormalDist().inv_cdf(confidence), 3)


def wilson_lower(tp: Any, fired: Any, z: float) -> Any:
    """One-sided Wilson (1927) bound, of numbers or arrays. It is 0 when nothing fired."""
    spread = z * (tp * ((fired - tp) / (fired + (fired == 0))) + z * z / 4) ** 0.5
    return (tp + z * z / 2 - spread) / (fired + z * z + (fired == 0)) * (tp > 0)


def wilson_upper(tp: int, fired: int, z: float) -> float:
    return float(1 - wilson_lower(fired - tp, fired, z))


def log_factors(target: float) -> list[tuple[float, float, float]]:
    """For each bet of the strict method, the logarithms of its stake and of its factor per hit and per error."""
    return [
        (math.log(stake), math.log((1 - rho * (1 - target)) / target), math.log(rho))
        for rho, stake in zip(RHO, STAKE, strict=True)
    ]


def log_evidence(tp: Any, fp: Any, target: float) -> Floats:
    """The logarithm of the mixture martingale E(tp, fp), by log-sum-exp."""
    terms = np.array([stake + tp * hit + fp * error for stake, hit, error in log_factors(target)])
    top = terms.max(axis=0)
    # exp is slow where it underflows, and such terms add nothing.
    evidence: Floats = top + np.log(np.exp(np.maximum(terms - top, -60)).sum(axis=0))
    return evidence


class Rule(NamedTuple):
    """What a threshold must meet."""

    precision: float
    min_support: int
    strict: bool = False
    confidence: float = 0.95
    trim: bool = False

    def clears(self, tp: Any, fired: Any) -> Bools:
        """Monotone: one more hit never hurts, and one more error never helps. The narrowing steps rely on that."""
        t = self.precision
        if self.strict:
            return log_evidence(tp, fired - tp, t) >= -math.log(1 - self.confidence)
        # The Wilson bound inverts the score test, so "bound >= t" is that test at t, which costs less.
        # The allowance is for rounding: 100 * 0.55 is a little over 55.
        needed = np.sqrt(fired) * (z_score(self.confidence) * math.sqrt(t * (1 - t)))
        needed += fired * (t * (1 - 1e-15))
        cleared: Bools = tp >= needed
        return cleared

    def fold_support(self, folds: int) -> int:
        """The support asked of all folds but one."""
        return max(1, -(-self.min_support * (folds - 1) // folds))
