"""`Threshold.shortest` for the many thresholds of a curve at once."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.threshold import Threshold

_DIGITS = np.arange(9)[:, None]  # after the first; few thresholds need more
_TENS = np.array([float(10**power) for power in range(23)])  # those that a float holds exactly


def shortest(scores: Floats, neighbours: Floats) -> Floats:
    """Higher is better. What arithmetic in floats cannot settle exactly is left to `Threshold`."""
    usual = (np.abs(scores) >= 1e-14) & (np.abs(scores) < 1e14)
    values = np.where(usual, scores, 1.0)
    places = _DIGITS - np.floor(np.log10(np.abs(values))).astype(np.intp)
    up, down = _TENS[places.clip(0, 22)], _TENS[(-places).clip(0, 22)]
    whole = np.rint(values * up / down)
    whole -= whole * down / up > values
    short = whole * down / up
    apart = (short > neighbours) & (short.astype(np.float32) > neighbours)
    found: Floats = short[apart.argmax(axis=0), np.arange(len(scores))]
    for index in np.flatnonzero(~(usual & apart.any(axis=0))).tolist():
        found[index] = Threshold(float(scores[index]), float(neighbours[index])).shortest
    return found
