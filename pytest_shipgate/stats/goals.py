"""What a class is asked to show: a rate, and the level that it must reach."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeVar

from pytest_shipgate.stats.arrays import Floats

Share = TypeVar("Share", float, Floats)
RateKey = Literal["precision", "recall", "fpr"]
Outcome = Literal["tp", "fp", "fn", "tn"]


class Rate(NamedTuple):
    """The share that is right, among the rows that are either right or wrong."""

    key: RateKey
    words: str
    right: Outcome
    wrong: Outcome
    lower_is_better: bool = False  # people quote the share that is wrong
    highest_wins: bool = False  # of the thresholds that qualify

    def quoted(self, share: Share) -> Share:
        """The rate as people quote it, from the share that is right. It is its own inverse."""
        return 1 - share if self.lower_is_better else share


PRECISION = Rate("precision", "precision", right="tp", wrong="fp")
RECALL = Rate("recall", "recall", right="tp", wrong="fn", highest_wins=True)
FPR = Rate("fpr", "false-positive rate", right="tn", wrong="fp", lower_is_better=True)
RATES: dict[RateKey, Rate] = {rate.key: rate for rate in (PRECISION, RECALL, FPR)}


class Goal(NamedTuple):
    rate: Rate
    level: float

    @property
    def key(self) -> RateKey:
        return self.rate.key

    @property
    def t(self) -> float:
        """The share that must be right."""
        return 1 - self.level if self.rate.lower_is_better else self.level

    def at(self, level: float) -> Goal:
        return Goal(self.rate, level)
