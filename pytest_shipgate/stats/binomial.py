"""The exact binomial test, for counts that need not be whole."""

from __future__ import annotations

import math
from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np

from pytest_shipgate.stats.arrays import Bools


def incomplete_beta(a: float, b: float, x: float) -> float:
    """The regularised incomplete beta function, by its continued fraction (Abramowitz and Stegun, 26.5.8)."""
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
    """The chance of at least so many right, where each row is right with probability `t`."""
    return incomplete_beta(right, max(rows - right, 0) + 1, t) if right > 0 else 1.0


def tail_is_within(right: Any, rows: Any, t: Any, chance: float) -> Bools:
    """Whether `upper_tail` is at most `chance`, for numbers or arrays."""
    if np.size(right) == np.size(rows) == 1:
        tail = upper_tail(*(np.asarray(value, float).item() for value in (right, rows, t)))
        return np.full(np.shape(right), tail <= chance)
    right, rows, t = np.broadcast_arrays(np.asarray(right, float), np.asarray(rows, float), t)
    # The tail lies between two normal tails that are one row apart (Zubkov and Serov, 2013). Few cases fall between.
    z = -NormalDist().inv_cdf(chance)
    within: Bools = (right >= 1) & (_deviation(right - 1, rows, t) > z + 1e-6)
    unsure = ~within & (right > 0) & (_deviation(right, rows, t) > z - 1e-6)
    cases = zip(right[unsure].tolist(), rows[unsure].tolist(), t[unsure].tolist(), strict=True)
    within[unsure] = [upper_tail(*case) <= chance for case in cases]
    return within


def _deviation(right: Any, rows: Any, t: Any) -> Any:
    """The signed root of the likelihood-ratio statistic."""
    rows = np.maximum(rows, 1e-100)
    right, wrong = np.maximum(right, 1e-200), np.maximum(rows - right, 1e-200)
    half = right * np.log(right / (rows * t)) + wrong * np.log(wrong / (rows * (1 - t)))
    return np.copysign(np.sqrt(2 * np.abs(half)), right - rows * t)
