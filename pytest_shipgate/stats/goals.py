"""What a class is asked to show: a rate, and the level that it must reach."""

from __future__ import annotations

from typing import Literal, NamedTuple

RateKey = Literal["precision"]
Outcome = Literal["tp", "fp", "fn", "tn"]


class Rate(NamedTuple):
    """The share that is right, among the rows that are either right or wrong."""

    key: RateKey
    words: str
    right: Outcome
    wrong: Outcome


PRECISION = Rate("precision", "precision", right="tp", wrong="fp")
RATES: dict[RateKey, Rate] = {rate.key: rate for rate in (PRECISION,)}


class Goal(NamedTuple):
    rate: Rate
    level: float

    @property
    def key(self) -> RateKey:
        return self.rate.key

    def at(self, level: float) -> Goal:
        return Goal(self.rate, level)
