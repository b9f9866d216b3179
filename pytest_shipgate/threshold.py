"""A threshold as people read it: the shortest decimal that decides the rows alike."""

from __future__ import annotations

import math
import struct
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from pytest_shipgate.text import DASH

_ROUNDINGS = {
    side: [Context(digits, toward) for digits in range(1, 17)]
    for side, toward in ((1, ROUND_FLOOR), (-1, ROUND_CEILING))
}


class Threshold(float):
    """A score at which a class fires, in the user's units."""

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
        if self._shortest is None:
            self._shortest = self._rounded()
        return self._shortest

    def _rounded(self) -> float:
        """Toward its neighbour, stopping short of it also for a service that works in float32."""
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
    """A plain float has no known neighbour, and keeps all its digits."""
    return threshold.shortest if isinstance(threshold, Threshold) else threshold


def safe(threshold: float | None) -> str:
    """Text that is safe to copy into a service."""
    return DASH if threshold is None else repr(shortened(threshold)).removesuffix(".0")


def fires_at(threshold: float) -> str:
    lower = isinstance(threshold, Threshold) and threshold.lower_is_better
    return f"score {'<=' if lower else '>='} {safe(threshold)}"
