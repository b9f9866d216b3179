"""Counts at every threshold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.kernel.rows import Rows


class Steps(NamedTuple):
    """One entry per distinct score, highest first."""

    threshold: Floats
    tp: Ints  # rows
    fp: Ints
    tp_weight: Floats | Ints  # the same as the rows, where there are no weights
    fp_weight: Floats | Ints

    def take(self, index: Ints) -> Steps:
        return Steps(
            self.threshold[index], self.tp[index], self.fp[index], self.tp_weight[index], self.fp_weight[index]
        )

    def reach(self, thresholds: Floats) -> Ints:
        """How many steps each threshold fires."""
        return (-self.threshold).searchsorted(-thresholds, side="right")


def steps(rows: Rows, weights: Floats | None = None) -> Steps:
    order = rows.score.argsort()[::-1]
    score, truth = rows.score[order], rows.truth[order]
    last = np.ones(len(score), bool)
    np.not_equal(score[1:], score[:-1], out=last[:-1])
    ends = last.nonzero()[0]
    if rows.times is None:
        tp = truth.cumsum()[ends]
        fp = ends + 1 - tp
    else:
        times = rows.times[order, 0].astype(np.int64)
        tp, fp = (times * truth).cumsum()[ends], (times * ~truth).cumsum()[ends]
    if weights is None:
        return Steps(score[ends] + 0.0, tp, fp, tp, fp)
    weights = weights[order] if rows.times is None else weights[order] * times
    return Steps(score[ends] + 0.0, tp, fp, (weights * truth).cumsum()[ends], (weights * ~truth).cumsum()[ends])
