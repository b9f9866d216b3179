"""Paired tests of a drop: of the ranking score, and of held-out recall for baselines of format 1."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.ranking import Replicated

DEGREES = 63
# The shares of 1 - confidence that the tests of a run's classes, and of its layers as wholes, divide among them.
CLASS_SHARE, LAYER_SHARE = 0.3, 0.1


class Difference(NamedTuple):
    """How far a figure fell, and the noise in that."""

    drop: float
    noise: float

    @property
    def p(self) -> float:
        """The chance of such a drop by noise alone."""
        return p_value(self.drop, 0, self.noise)

    def reversed(self) -> Difference:
        """As a rise, to test for an improvement."""
        return Difference(-self.drop, self.noise)

    def detectable(self, level: float) -> float:
        """The smallest drop whose p is under a level."""
        return self.noise * t_critical(level)


def difference(before: Replicated, now: Replicated) -> Difference:
    drop = before.value - now.value
    noise = math.sqrt(float(((np.subtract(before.replicates, now.replicates) - drop) ** 2).mean()))
    return Difference(drop, round(noise, 12))


def pooled(figures: Sequence[Replicated], weights: Sequence[float]) -> Replicated:
    """The weighted mean of several classes' figures. Some weight must be positive."""
    table = np.array([(figure.value, *figure.replicates) for figure in figures])
    value, *replicates = np.average(table, axis=0, weights=weights).tolist()
    return Replicated(value, tuple(replicates))


def class_level(confidence: float, classes: int) -> float:
    return CLASS_SHARE * (1 - confidence) / max(classes, 1)


def layer_level(confidence: float, layers: int) -> float:
    return LAYER_SHARE * (1 - confidence) / max(layers, 1)


def standard_error(before: Sequence[float], after: Sequence[float]) -> float:
    """Half samples vary about as much as new samples would, so their spread is the error itself, undivided."""
    return round(float(np.subtract(before, after).std(ddof=1)), 12)


def t_tail(t: float) -> float:
    """The upper tail of Student's t, by the closed form for odd degrees (Abramowitz and Stegun, 26.7.3)."""
    angle = math.atan(t / math.sqrt(DEGREES))
    term = total = cosine = math.cos(angle)
    for j in range(2, DEGREES - 1, 2):
        term *= cosine * cosine * j / (j + 1)
        total += term
    return min(1.0, max(0.0, 0.5 - (angle + math.sin(angle) * total) / math.pi))


@lru_cache(maxsize=64)
def t_critical(tail: float) -> float:
    low, high = 0.0, 50.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if t_tail(middle) > tail else (low, middle)
    return high


def p_value(drop: float, margin: float, error: float) -> float:
    excess = round(drop - margin, 12)  # 0.8 - 0.79 must not exceed 0.01
    if error == 0:
        return 0.0 if excess > 0 else 1.0
    return t_tail(excess / error)


def holm(p_values: Sequence[float], alpha: float) -> list[bool]:
    """Which hypotheses Holm's (1979) step-down procedure rejects."""
    rejected = [False] * len(p_values)
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[index] > alpha / (len(p_values) - rank):
            break
        rejected[index] = True
    return rejected
