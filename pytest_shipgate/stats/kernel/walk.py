"""A class's rows in the order that adds errors, each with what it adds to the sums that the bound needs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.kernel.rows import Rows

AHEAD = 5  # erring groups past a threshold that count toward its heaviest plausible error


class Errors(NamedTuple):
    """The rows of a walk that are errors once they are passed."""

    place: Ints  # in the walk
    first: Bools  # of its group
    level_end: Ints  # the last of these errors with the same score
    lump: Floats  # its group's wrong weight at this score, so far
    right: Floats  # its group's weights once it is passed
    wrong: Floats

    def harm(self, t: float) -> Floats:
        """How heavy an error each shows to be plausible."""
        return np.maximum(self.lump, self.wrong - self.right * ((1 - t) / t))


class Walk(NamedTuple):
    """Groups never straddle folds or half samples, so what a row adds is the same in every subset that has it."""

    rows: Rows
    weight: Floats
    steps: Floats  # (the five `Sums`, rows)
    errors: Errors
    complete: bool  # whether every row that can err is here
