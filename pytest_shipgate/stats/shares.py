"""Whether one set of rows fires more often than another: positives than negatives, or other slices than this one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from pytest_shipgate.stats.bounds import normal_deviate, z_score
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import FPR, RECALL, Rate


class Firing(NamedTuple):
    """The weight of some rows, how much of it fires, and the sum of the squared weights of their groups."""

    fired: float
    weight: float
    squares: float

    @classmethod
    def of(cls, counts: Counts, rate: Rate) -> Firing:
        """Take the positives for `RECALL`, or the negatives for `FPR`."""
        weight = counts.weight(rate.right) + counts.weight(rate.wrong)
        squares = weight * weight / max(sum(counts.rows(rate)), 1)
        if counts.spreads is not None:
            sums = counts.spreads[rate.key].sums
            squares = sums.right_squares + 2 * sums.products + sums.wrong_squares
        return cls(weight * (counts.rate(rate) or 0.0), weight, squares)

    @classmethod
    def total(cls, parts: Iterable[Firing]) -> Firing:
        """Add up several sets of rows."""
        return cls(*map(sum, zip(*parts, strict=True)))

    def without(self, part: Firing) -> Firing:
        """Return the rest of the rows."""
        return Firing(*(max(whole - some, 0.0) for whole, some in zip(self, part, strict=True)))

    @property
    def share(self) -> float:
        return min(self.fired / self.weight, 1.0) if self.weight else 0.0

    @property
    def rows(self) -> float:
        """How many independent rows these are worth, if the rows of a group fire together (Kish, 1965)."""
        return self.weight * self.weight / self.squares if self.squares else 0.0

    def exceeds(self, other: Firing, confidence: float) -> bool:
        """Say whether these rows fire more often than the others, beyond noise.

        It is the one-sided likelihood-ratio test with Yates's correction, which is close to Fisher's exact test.

        >>> Firing(18, 20, 20).exceeds(Firing(5, 20, 20), 0.99), Firing(9, 20, 20).exceeds(Firing(5, 20, 20), 0.99)
        (True, False)
        """
        if not (self.rows and other.rows):
            return False
        more, fewer = self.share * self.rows - 0.5, other.share * other.rows + 0.5
        if more / self.rows <= fewer / other.rows:
            return False
        pooled = (more + fewer) / (self.rows + other.rows)
        statistic = normal_deviate(more, self.rows, pooled) ** 2 + normal_deviate(fewer, other.rows, pooled) ** 2
        return bool(statistic >= z_score(confidence) ** 2)


def beats_chance(counts: Counts, confidence: float) -> bool:
    """Say whether a threshold fires on more of the positives than of the negatives, beyond noise.

    Random scores pass in a tenth of `1 - confidence` of the samples, at most.

    >>> beats_chance(Counts(tp=95, fp=500, fn=5, tn=500), 0.95), beats_chance(Counts(tp=95, fp=930, fn=5, tn=70), 0.95)
    (True, False)
    """
    return Firing.of(counts, RECALL).exceeds(Firing.of(counts, FPR), 1 - (1 - confidence) / 10)
