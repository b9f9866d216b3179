"""What a class is asked to show: a rate, and the level that it must reach."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeVar

from pytest_shipgate.stats.arrays import Floats

Share = TypeVar("Share", float, Floats)
RateKey = Literal["precision", "recall", "fpr"]
Outcome = Literal["tp", "fp", "fn", "tn"]


class Rate(NamedTuple):
    """The share that is right, among the rows that are either right or wrong.

    All that differs between the rates is here, so other code asks what a rate does, and not which one it is.

    >>> RECALL.right, RECALL.wrong, RECALL.monotone, PRECISION.monotone
    ('tp', 'fn', True, False)
    """

    key: RateKey
    words: str
    right: Outcome
    wrong: Outcome
    limit_key: str  # the config key that limits it beside another goal
    traded_key: RateKey  # the rate that gets worse as this one gets better
    rows_phrase: str  # how its right and wrong rows are told
    lower_is_better: bool = False  # people quote the share that is wrong

    @property
    def traded_for(self) -> Rate:
        """The rate that a harder goal is paid for with."""
        return RATES[self.traded_key]

    @property
    def counts_misses(self) -> bool:
        """Whether its errors are missed positives. If so, the highest threshold that qualifies is the best."""
        return self.wrong == "fn"

    @property
    def counts_hits(self) -> bool:
        """Whether its right rows are positives."""
        return self.right == "tp"

    @property
    def monotone(self) -> bool:
        """Whether it is a share of one label's rows, and so moves in one direction with the threshold."""
        return self.counts_misses == self.counts_hits

    def quoted(self, share: Share) -> Share:
        """Turn the share that is right into the rate as people quote it, or back."""
        return 1 - share if self.lower_is_better else share


PRECISION = Rate("precision", "precision", "tp", "fp", "min_precision", "recall", "{right:,} of {rows:,} right")
RECALL = Rate("recall", "recall", "tp", "fn", "min_recall", "fpr", "{right:,} of {rows:,} positives found")
FPR = Rate(
    "fpr",
    "false-positive rate",
    "tn",
    "fp",
    "max_fpr",
    "recall",
    "{wrong:,} of {rows:,} negatives fired on",
    lower_is_better=True,
)
RATES: dict[RateKey, Rate] = {rate.key: rate for rate in (PRECISION, RECALL, FPR)}


class Goal(NamedTuple):
    """A rate with its level, such as 95% precision.

    >>> Goal(FPR, 0.25).t
    0.75
    """

    rate: Rate
    level: float

    @property
    def key(self) -> RateKey:
        return self.rate.key

    @property
    def t(self) -> float:
        """The share that must be right."""
        return self.rate.quoted(self.level)

    def at(self, level: float) -> Goal:
        """Return the same goal at another level."""
        return Goal(self.rate, level)
