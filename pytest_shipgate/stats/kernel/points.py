"""The operating points that a search finds, with the rows that fire at them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints


class Found(NamedTuple):
    """One case of `Points`, in built-in types."""

    threshold: list[float]
    held_out: list[int]  # fp and tp, out of fold
    swing: float  # the positives between the lowest and the highest fold threshold, or NaN
    every: list[int]  # fp and tp, at the threshold of all rows


class Points(NamedTuple):
    """Indexed by case, and last by the fold left out. The final entry leaves out nothing.

    The cases are the weightings, and with several levels of the goal, all of those for each level in turn.
    """

    threshold: Floats  # NaN where there is none
    own: Ints  # (cases, fp or tp, folds + 1): the left-out fold's rows that fire
    every: Ints  # the same over all rows

    def facts(self) -> tuple[Floats, Ints, Floats, Ints]:
        """The fields of `Found`, for every case."""
        reached = np.where(self.threshold == self.threshold, self.every[:, 1], np.nan)[:, :-1]
        swing = np.fmax.reduce(reached, axis=1) - np.fmin.reduce(reached, axis=1)
        return self.threshold, self.own.sum(axis=2), swing, self.every[..., -1]
