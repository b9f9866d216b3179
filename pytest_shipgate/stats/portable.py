"""A threshold that survives `>` for `>=`, and float32 for float64."""

from __future__ import annotations

import math

import numpy as np


def portable_threshold(threshold: float, next_below: float) -> float | None:
    """A number just under `threshold` that stays strictly between the two scores when any of the three is a float32."""
    with np.errstate(over="ignore"):
        high = min(threshold, _single(threshold))
        low = max(next_below, _single(next_below))
        magnitude = math.ceil(math.log10(abs(threshold))) if threshold else 0
        # Short decimals first, since people copy them; then the nearest float32.
        options = [round(threshold - 10.0 ** (magnitude - digits), digits - magnitude) for digits in (6, 7)]
        options.append(float(np.nextafter(np.float32(threshold), np.float32(-np.inf))))
        return next((x for x in options if low < min(x, _single(x)) and max(x, _single(x)) < high), None)


def _single(value: float) -> float:
    return float(np.float32(value))
