"""Held-out counts within each value of a column."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_shipgate.dataset import Samples
from pytest_shipgate.facts import Cell, Counts
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.decisions import Slicing, tally_slices


class Slicer:
    def __init__(self, samples: Samples) -> None:
        self._columns = {
            name: (Slicing(samples.population, codes, len(values)), values)
            for name, (codes, values) in samples.slices.items()
        }

    def cells(self, scores: ClassScores, result: ClassResult) -> list[Cell]:
        """Each row is decided by the threshold that was found without its fold, or by the locked one."""
        thresholds: Sequence[float | None] = result.fold_thresholds or [result.threshold] * scores.population.folds
        negatives_count = any(rate.right == "tn" for rate in result.target.rates)
        return [
            Cell(name, value, Counts.of(tally))
            for name, (slicing, values) in self._columns.items()
            for value, tally in zip(values, tally_slices(scores, thresholds, slicing), strict=True)
            if tally.fired or tally.fn or (negatives_count and tally.tn)
        ]
