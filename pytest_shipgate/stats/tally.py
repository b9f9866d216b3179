"""What a set of decisions came to, without its rows. It is made of built-in types, so it is small and pickles."""

from __future__ import annotations

from typing import NamedTuple

from pytest_shipgate.stats.bounds import WILSON, Bound, refuting_bound, wilson_upper, z_score
from pytest_shipgate.stats.effective import Sums, highest_shown
from pytest_shipgate.stats.goals import Goal, Rate, RateKey


class Outcomes(NamedTuple):
    """Rows, or their weights."""

    tp: float
    fp: float
    fn: float
    tn: float

    def of(self, rate: Rate) -> tuple[float, float]:
        """The right ones and the wrong ones."""
        return getattr(self, rate.right), getattr(self, rate.wrong)

    def rate(self, rate: Rate) -> float | None:
        """As people quote it, or None where no row is either right or wrong."""
        right, wrong = self.of(rate)
        return (wrong if rate.lower_is_better else right) / (right + wrong) if right + wrong else None


class Spread(NamedTuple):
    """How the right and the wrong weight of one rate lie in groups."""

    sums: Sums
    heaviest_right: float

    def refutes(self, t: float, confidence: float, bound: Bound) -> bool:
        """Showing with the roles swapped. What the sample may lack is now right weight."""
        swapped = self.sums.swapped()
        if swapped.margin(1 - t) <= 0:
            return False
        wrong, rows = swapped.effective(1 - t, self.heaviest_right or swapped.typical)
        return bool(bound.shows(wrong, rows, 1 - t, confidence))


class Tally(NamedTuple):
    tp: int  # these four count rows
    fp: int
    fn: int
    tn: int
    support: int  # the rows that fire, where those with one group, score and label count once
    weights: Outcomes | None = None  # in production, where there are weights or a prevalence
    spreads: dict[RateKey, Spread] | None = None  # None where rows are independent and weigh the same

    @property
    def fired(self) -> int:
        return self.tp + self.fp

    @property
    def outcomes(self) -> Outcomes:
        """In production, as far as that is known."""
        return self.weights or Outcomes(self.tp, self.fp, self.fn, self.tn)

    def rate(self, rate: Rate) -> float | None:
        return self.outcomes.rate(rate)

    def refutes(self, goal: Goal, confidence: float, bound: Bound | None = None) -> bool:
        """Whether the true rate is worse than the goal, with confidence. The bound defaults to the rate's own."""
        bound = bound or refuting_bound(goal.rate)
        if not 0 < goal.t < 1:  # a limit that allows any error, or none
            return goal.t >= 1 and self.outcomes.of(goal.rate)[1] > 0
        return self._refutes(goal.rate, goal.t, confidence, bound)

    def best_case(self, rate: Rate, confidence: float, bound: Bound | None = None) -> float:
        """The best level that is not refuted: an upper bound, or for a rate where lower is better a lower one."""
        test = bound or refuting_bound(rate)
        right, wrong = self.outcomes.of(rate)
        if not wrong:
            return rate.quoted(1.0)
        if self.spreads is None and test == WILSON:
            return rate.quoted(wilson_upper(int(right), int(right + wrong), z_score(confidence)))
        errors = highest_shown(lambda share: self._refutes(rate, 1 - share, confidence, test))
        return rate.quoted(1 - float(errors))

    def _refutes(self, rate: Rate, t: float, confidence: float, bound: Bound) -> bool:
        if self.spreads is not None:
            return self.spreads[rate.key].refutes(t, confidence, bound)
        right, wrong = self.outcomes.of(rate)
        return bool(right < t * (right + wrong) and bound.refutes(right, right + wrong, t, confidence))
