"""A class over time: its counts by quarter, and the signs that a layer without `time` needs it."""

from __future__ import annotations

import math
from functools import cached_property
from statistics import NormalDist

from pytest_shipgate.dataset import Dataset
from pytest_shipgate.measurements import Measurement, Periods, Quarter
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.stats.counts import Slicing
from pytest_shipgate.stats.goals import Goal
from pytest_shipgate.stats.periods import Times, Trend, likeness_in_time, periods_of
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.text import listed, quoted
from pytest_shipgate.threshold import flipped

_FALSE_HINTS = 0.01  # the share of layers without drift that are told of it
_LEAST_LIKENESS, _LIKENESS_Z = 0.2, 3.09


class QuarterCounter:
    """Counts the classes of one layer by quarter. Make it once, since they share the work."""

    def __init__(self, data: Dataset) -> None:
        population = data.samples.population
        self._spans, self._lower_is_better = data.samples.quarters, data.lower_is_better
        self._slicing = population.time and Slicing(population, population.time.quarter, len(self._spans))

    def count(self, measured: Measurement, scores: ClassScores) -> Periods | None:
        """Count each quarter at the threshold to ship, or without one, at the threshold that the diagnosis names."""
        if self._slicing is None:
            return None
        threshold, diagnosis = measured.calibration.threshold, measured.advice.diagnosis
        if threshold is None and diagnosis is not None:
            threshold = diagnosis.outdated_threshold
            if threshold is None and diagnosis.best:
                threshold = diagnosis.best.threshold
        fired = scores.fired(math.inf if threshold is None else flipped(threshold, self._lower_is_better))
        counted = zip(self._spans, self._slicing.count(scores, fired), strict=True)
        return Periods(threshold, [Quarter(*span, counts) for span, counts in counted])


class TimeHint:
    """Looks for drift and runs along a column of times that the layer does not use."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._drifting: set[str] = set()
        self._in_runs: set[str] = set()

    @cached_property
    def _column(self) -> tuple[str, Times, Ints] | None:
        """The column's name, and each sample's time and period."""
        if (found := self._data.unused_times()) is None:
            return None
        return *found, periods_of(found[1], self._data.samples.population.counts)

    def look_at(self, name: str, goal: Goal, scores: ClassScores) -> None:
        """Test one class."""
        if self._column is None or not (scores.positive_count and scores.negative_count):
            return
        _, times, period = self._column
        if Trend(scores, goal.rate, period).z(goal.t) > -NormalDist().inv_cdf(_FALSE_HINTS / len(self._data.classes)):
            self._drifting.add(name)
        elif not self._data.roles.keys() & {"group", "count"}:  # a group may already hold each run
            likeness = likeness_in_time(scores, times)
            if likeness > _LEAST_LIKENESS and likeness * math.sqrt(scores.positive_count) > _LIKENESS_Z:
                self._in_runs.add(name)

    def warnings(self) -> list[str]:
        """Say in one line what was found, if anything."""
        if not (self._drifting or self._in_runs) or self._column is None:
            return []
        sign = f"the positives of {listed(sorted(self._in_runs), 3)} come in runs"
        if self._drifting:
            sign = f"the errors of {listed(sorted(self._drifting), 3)} grow"
        column = quoted(self._column[0])
        return [f"Along {column}, {sign}, so a threshold may not hold later. Set `columns: {{time: {column}}}`."]
