"""How many independent rows a set of grouped, weighted decisions is worth."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_TINY = 1e-300
_WIDEST = 24.0  # log odds


class Sums(NamedTuple):
    """Over groups with right weight a and wrong weight b: the sums of a, b, a*a, a*b and b*b. Numbers or arrays."""

    right: Any
    wrong: Any
    right_squares: Any
    products: Any
    wrong_squares: Any

    def swapped(self) -> Sums:
        return Sums(self.wrong, self.right, self.wrong_squares, self.products, self.right_squares)

    @property
    def typical(self) -> Any:
        """The right weight of the group that a unit of right weight lies in, on average."""
        return self.right_squares / np.maximum(self.right, _TINY)

    def margin(self, t: Any) -> Any:
        """It is positive where the observed share is over `t`."""
        return (1 - t) * self.right - t * self.wrong

    def effective(self, t: Any, heaviest: Any) -> tuple[Any, Any]:
        """The right rows and all the rows that these are worth against `t`. Both are 0 without a margin.

        The variance is that between groups, plus that of the errors which `t` allows and the sample lacks, were
        they to arrive in lumps of the `heaviest` plausible error.
        """
        margin, total = self.margin(t), self.right + self.wrong
        between = (1 - t) ** 2 * self.right_squares - 2 * t * (1 - t) * self.products + t * t * self.wrong_squares
        lumps = margin * t * heaviest
        variance = lumps + np.maximum(between - margin * (1 - t) * np.minimum(heaviest, self.typical), 0)
        per_weight = (margin > 0) * total * t * (1 - t) / np.maximum(variance, _TINY)
        return self.right * per_weight, total * per_weight


def highest_shown(shown: Callable[[Any], Any], zeros: Any = 0.0, halvings: int = 36) -> Any:
    """The highest share that is shown, or 0, shaped as `zeros`. It bisects the log odds, to be precise at both ends."""
    odds, step = zeros - _WIDEST, _WIDEST
    for _ in range(halvings):
        odds = odds + step * shown(1 / (1 + np.exp(-odds - step)))
        step /= 2
    return (odds > -_WIDEST) / (1 + np.exp(-odds))
