"""Paired tests of a drop in a figure that was measured on the same half samples twice."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.ranking import Replicated

DEGREES = 63  # of 64 half samples; fewer than 64 groups give fewer


class Difference(NamedTuple):
    """How far a figure fell, and the noise in that."""

    drop: float
    noise: float
    degrees: int = DEGREES

    @property
    def p(self) -> float:
        """The chance of such a drop by noise alone."""
        return p_value(self.drop, 0, self.noise, self.degrees)

    def reversed(self) -> Difference:
        """Return it as a rise, to test for an improvement."""
        return self._replace(drop=-self.drop)

    def detectable(self, level: float) -> float:
        """Return the smallest drop whose p is under a level."""
        return self.noise * t_critical(level, self.degrees)


def difference(before: Replicated, now: Replicated, degrees: int = DEGREES) -> Difference:
    """Work out how far a figure fell. The noise is how much the half samples disagree with that.

    >>> difference(Replicated(0.75, (1.0, 0.5)), Replicated(0.5, (0.5, 0.5)))
    Difference(drop=0.25, noise=0.25, degrees=63)
    """
    drop = before.value - now.value
    noise = math.sqrt(float(((np.subtract(before.replicates, now.replicates) - drop) ** 2).mean()))
    return Difference(drop, round(noise, 12), degrees)


def pooled(figures: Sequence[Replicated], weights: Sequence[float]) -> Replicated:
    """The weighted mean of several classes' figures. Some weight must be positive."""
    if len(figures) == 1:
        return figures[0]
    table = np.array([(figure.value, *figure.replicates) for figure in figures])
    value, *replicates = np.average(table, axis=0, weights=weights).tolist()
    return Replicated(value, tuple(replicates))


def standard_error(before: Sequence[float], after: Sequence[float]) -> float:
    """Half samples vary about as much as new samples would, so their spread is the error itself, undivided."""
    return round(float(np.subtract(before, after).std(ddof=1)), 12)


def t_tail(t: float, degrees: int = DEGREES) -> float:
    """Return the upper tail of Student's t, by its closed forms (Abramowitz and Stegun, 26.7.3 and 26.7.4)."""
    angle, odd = math.atan(t / math.sqrt(degrees)), degrees % 2
    cosine = math.cos(angle)
    term, total = cosine if odd else 1.0, 0.0
    for j in range(1 + odd, degrees, 2):
        total += term
        term *= cosine * cosine * j / (j + 1)
    inner = (angle + math.sin(angle) * total) / math.pi if odd else math.sin(angle) * total / 2
    return min(1.0, max(0.0, 0.5 - inner))


@lru_cache(maxsize=256)
def t_critical(tail: float, degrees: int = DEGREES) -> float:
    """Return the t that has this upper tail."""
    low, high = 0.0, 50.0
    while t_tail(high, degrees) > max(tail, 1e-12):  # few degrees have a long tail
        high *= 2
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if t_tail(middle, degrees) > tail else (low, middle)
    return high


def p_value(drop: float, margin: float, error: float, degrees: int = DEGREES) -> float:
    """Return the chance that noise alone takes a drop so far past the margin."""
    excess = round(drop - margin, 12)  # 0.8 - 0.79 must not exceed 0.01
    if error == 0:
        return 0.0 if excess > 0 else 1.0
    return t_tail(excess / error, degrees)


def holm(p_values: Sequence[float], alpha: float) -> list[bool]:
    """Which hypotheses Holm's (1979) step-down procedure rejects."""
    rejected = [False] * len(p_values)
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[index] > alpha / (len(p_values) - rank):
            break
        rejected[index] = True
    return rejected
