"""Which two rates a curve is drawn in, and on what scale."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.goals import FPR, PRECISION, RATES, RECALL, Rate
from pytest_shipgate.text import goal

_SMALL = 0.02  # a false-positive rate under this could not be read off an even scale


class View(NamedTuple):
    x: Rate
    y: Rate
    zero: float = 0.0  # where the false-positive rate has a log scale, the place that stands for 0

    @property
    def title(self) -> str:
        return f"{self.y.words.capitalize()} against {self.x.words}" + " (ROC)" * (self.x == FPR)

    def rates(self, result: ClassResult) -> list[Rate]:
        """Those of the axes, and those that the class is held to."""
        return [rate for rate in RATES.values() if rate in (*result.target.rates, self.x, self.y)]

    def placed(self, rate: Rate, share: float | None) -> float | None:
        return self.zero if rate == FPR and share == 0 else share

    def axis(self, rate: Rate, title: str) -> dict[str, Any]:
        if rate != FPR or not self.zero:
            return {"title": {"text": title}, "range": [-0.03, 1.04], "tickformat": ".4~%", "nticks": 7}
        powers = -round(math.log10(self.zero))
        ticks = [10.0**-power for power in range(0, powers, 1 + powers // 6)]
        return {
            "title": {"text": f"{title} (log scale)".strip()},
            "type": "log",
            "range": [-powers * 1.03, powers * 0.04],
            "tickvals": [*ticks, self.zero],
            "ticktext": [*map(goal, ticks), "0"],
        }


def view_of(results: Sequence[ClassResult]) -> View:
    """Precision against recall where every goal is precision, and otherwise the ROC view."""
    if all(result.target.goal.rate == PRECISION for result in results):
        return View(RECALL, PRECISION)
    asked = [level for c in results for rate, level in (*c.target.goals, *c.target.limits) if rate == FPR]
    met = [c.all_rows.fpr or 0.0 for c in results if c.all_rows]
    if min(asked or met, default=1) >= _SMALL:
        return View(FPR, RECALL)
    curves = [c.picture.rates[FPR] for c in results if c.picture and FPR in c.picture.rates]
    held_out = [c.held_out.fpr for c in results]
    least = min([*filter(None, [*asked, *held_out]), *(float(fpr[fpr > 0].min(initial=1)) for fpr in curves), _SMALL])
    return View(FPR, RECALL, 10.0 ** math.floor(math.log10(least / 2)))
