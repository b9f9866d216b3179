"""Counting a class's decisions within each value of a layer's slice columns."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_shipgate.config.settings import Target
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.measurements import Cell, Shipped
from pytest_shipgate.stats.counts import Slicing, count_at, fired_out_of_fold
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.threshold import Threshold, flipped


class Slicer:
    """Counts the slices of one layer. Make it once, since its classes share the work."""

    def __init__(self, data: Dataset) -> None:
        self._lower_is_better = data.lower_is_better
        self._slicings = {
            name: (Slicing(data.samples.population, codes, len(values)), values)
            for name, (codes, values) in data.samples.slices.items()
        }

    def cells(self, target: Target, scores: ClassScores, thresholds: Sequence[float | None]) -> list[Cell]:
        """Count each slice, with each fold at its own threshold. These are in the units of the search."""
        if not self._slicings:
            return []
        fired, cells = fired_out_of_fold(scores, thresholds), []
        negatives_matter = not all(rate.counts_hits for rate in target.rates)
        for column, (slicing, values) in self._slicings.items():
            for value, counts in zip(values, slicing.count(scores, fired), strict=True):
                if counts.fired or counts.fn or (negatives_matter and counts.tn):
                    cells.append(Cell(column, value, counts))
        return cells

    def in_production(self, target: Target, scores: ClassScores, threshold: float, review: float | None) -> Shipped:
        """Count all rows, and each slice, at the threshold in production, and all rows at its `review` threshold.

        Both are in the user's units.
        """
        searched = flipped(threshold, self._lower_is_better)
        cells = self.cells(target, scores, [searched] * scores.population.folds)
        fire_rate = None if target.max_fire_rate is None else scores.share_between(searched)
        shown = Threshold(threshold, None, self._lower_is_better)
        shipped = Shipped(shown, count_at(scores, searched), slices=cells, fire_rate=fire_rate)
        if review is None:
            return shipped
        lowest = min(searched, flipped(review, self._lower_is_better))
        shown, queue = Threshold(review, None, self._lower_is_better), scores.share_between(lowest, searched)
        return shipped._replace(review=Shipped(shown, count_at(scores, lowest), fire_rate=queue))
