"""A threshold as people read and copy it: a short decimal that decides the rows alike."""

from __future__ import annotations

import math
import struct
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np

from pytest_shipgate.text import DASH

_ROUNDINGS = {
    side: [Context(digits, toward) for digits in range(1, 17)]
    for side, toward in ((1, ROUND_FLOOR), (-1, ROUND_CEILING))
}


class Threshold(float):
    """A score at which a class fires, in the user's units.

    >>> Threshold(0.83917, neighbour=0.8123).shortest
    0.83
    """

    __slots__ = ("_shortest", "lower_is_better", "neighbour")
    _shortest: float | None
    neighbour: float  # the nearest score that does not fire; the threshold itself where that is not known
    lower_is_better: bool

    def __new__(
        cls, value: float, neighbour: float | None = None, lower_is_better: bool = False, shortest: float | None = None
    ) -> Threshold:
        """A baseline keeps `shortest`, since it has no rows to find a neighbour among."""
        self = float.__new__(cls, value + 0.0)
        self.neighbour = value if neighbour is None else neighbour
        self.lower_is_better, self._shortest = lower_is_better, shortest
        return self

    def __reduce__(self) -> tuple[type[Threshold], tuple[object, ...]]:
        return Threshold, (float(self), self.neighbour, self.lower_is_better, self._shortest)

    @property
    def shortest(self) -> float:
        """The shortest decimal that decides the rows alike."""
        if self._shortest is None:
            self._shortest = self._rounded()
        return self._shortest

    def _rounded(self) -> float:
        """Round toward the neighbour, stopping short of it also for a service that works in float32."""
        side = -1 if self.lower_is_better else 1
        exact, limit = Decimal(repr(float(self))), side * self.neighbour
        for rounding in _ROUNDINGS[side]:
            short = float(rounding.plus(exact))
            if side * short > limit and math.isfinite(short) and side * _single(short) > limit:
                return short
        return float(self)


def _single(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0]) if 1e-37 < abs(value) < 1e38 else value


def shortened(threshold: float) -> float:
    """Return a threshold's shortest decimal. A plain float has no known neighbour, and keeps all its digits."""
    return threshold.shortest if isinstance(threshold, Threshold) else threshold


def is_rounding_of(short: float, threshold: float) -> bool:
    """Say whether a number is a threshold, rounded up or down to some digit.

    >>> is_rounding_of(0.83, 0.83917), is_rounding_of(0.82, 0.83917)
    (True, False)
    """
    exact = Decimal(repr(float(threshold)))
    return short == threshold or any(short == float(way.plus(exact)) for ways in _ROUNDINGS.values() for way in ways)


def safe(threshold: float | None) -> str:
    """Format a threshold so that it is safe to copy into a service."""
    return DASH if threshold is None else repr(shortened(threshold)).removesuffix(".0")


def fires_at(threshold: float) -> str:
    """Say when a class fires, such as "score >= 0.83"."""
    lower = isinstance(threshold, Threshold) and threshold.lower_is_better
    return f"score {'<=' if lower else '>='} {safe(threshold)}"


def flipped(score: float, lower_is_better: bool) -> float:
    """Convert between the user's units and those of the search, in which higher is always better. Either way."""
    return (-score if lower_is_better else score) + 0.0


def portable_threshold(threshold: float, next_below: float, half_way: bool = True) -> float | None:
    """Find a number between two scores that survives `>` for `>=`, and float32 for float64. Higher is better.

    Half-way, it also fires on every live score that was rounded to the threshold. Otherwise it is just under it.

    >>> portable_threshold(0.9, next_below=0.8), portable_threshold(0.9, next_below=0, half_way=False)
    (0.85, 0.899999)
    """
    with np.errstate(over="ignore"):

        def single(value: float) -> float:
            return float(np.float32(value))

        high, low = min(threshold, single(threshold)), max(next_below, single(next_below))
        magnitude = math.ceil(math.log10(abs(threshold))) if threshold else 0
        # Short decimals first, since people copy them; then the nearest float32.
        options = [round(threshold - 10.0 ** (magnitude - digits), digits - magnitude) for digits in (6, 7)]
        if half_way:
            middle = threshold / 2 + next_below / 2
            options[:0] = [float(f"{middle:.15g}"), single(middle)]
        options.append(float(np.nextafter(np.float32(threshold), np.float32(-np.inf))))
        return next((x for x in options if low < min(x, single(x)) and max(x, single(x)) < high), None)
