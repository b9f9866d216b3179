"""What a baseline keeps of a class. The settings and the fingerprint are part of the stored format."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_shipgate.baseline import older_formats
from pytest_shipgate.baseline.tracked import NEAR, NEAR_REVIEW, Subject, measure_all, tested_statistics
from pytest_shipgate.config.keys import recorded
from pytest_shipgate.config.settings import Layer, Target
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.measurements import Measurement
from pytest_shipgate.snapshots import FORMAT, Snapshot
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import Goal
from pytest_shipgate.stats.halves import Halves
from pytest_shipgate.stats.paired import DEGREES
from pytest_shipgate.stats.ranking import NO_WINDOW, Replicated, Window, window_at
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.threshold import flipped


class Snapshots:
    """Takes the snapshots of one layer's classes, in one format of the baseline."""

    def __init__(
        self, layer: Layer, data: Dataset, halves: Halves, version: int, windows: Mapping[str, Sequence[Window]]
    ) -> None:
        """`windows` has the stored windows of each class."""
        self._windows = windows
        samples, population = data.samples, data.samples.population
        self._halves, self._version, self._data = halves, version, data
        self._counted = population.counts is not None
        # Sums, so that the order of keyed rows does not matter. Counted rows have no identity, only totals.
        self._all_rows = population.rows if self._counted else int(halves.bits.sum())
        key = "count" if self._counted else samples.key_kind
        design: dict[str, Any] = {
            "independent_rows": key == "group" and layer.source.independent_rows and version > 1,
            "weighted": population.weights is not None,
            "time": population.time is not None,
            "sampled_by": population.sampled_by,
            "lower_is_better": data.lower_is_better,
            "hard_labels": data.hard_labels,
        }
        # Under `independent_rows`, the half samples still keep a group together.
        self._most_degrees = _degrees(len(np.unique(halves.bits))) if design["independent_rows"] else DEGREES
        self._shared = {
            **recorded(layer, "baseline"),
            "folds": "given" if samples.folds_given else layer.source.fold_count,
            "key": key,
            **{name: value for name, value in design.items() if value},
        }

    def take(self, name: str, target: Target, measured: Measurement, scores: ClassScores) -> Snapshot:
        """Take one class's snapshot, in its own window and in its stored ones. `measured` is in the user's units."""
        calibration = measured.calibration
        settings = recorded(target, "baseline") | self._shared
        held_out, rows = _as_stored(calibration.held_out), self._fingerprint(name, scores)
        snapshot = Snapshot(held_out, calibration.threshold, settings, rows, {}, self._version)
        if self._version < FORMAT:
            subject = _subject(snapshot, scores, self._halves, target.goal)
            locked = target.threshold is not None or self._data.hard_labels
            tracked = older_formats.measure(self._version, subject, target.rule, calibration.held_out, locked)
            return snapshot._replace(tracked=tracked)
        if target.review:
            found = measured.review.threshold if measured.review else None
            threshold = None if found is None else flipped(found, self._data.lower_is_better)
            snapshot = snapshot._replace(review_window=window_at(scores, threshold, target.review))
        snapshot = with_statistics(snapshot, scores, self._halves, target.goal, self._windows.get(name, ()))
        return snapshot._replace(degrees=min(snapshot.degrees, self._most_degrees))

    def _fingerprint(self, name: str, scores: ClassScores) -> str:
        """Hash a class's keys and labels, whatever their order."""
        bits, hidden = self._halves.bits, self._data.truth.hidden(name)
        positives = scores.positive_count if self._counted else int(bits[scores.positives].sum())
        rows = self._all_rows - (len(hidden) if self._counted else int(bits[hidden].sum()))
        return f"{(rows + 0x9E3779B97F4A7C15 * positives) % (1 << 64):016x}"


def with_statistics(
    snapshot: Snapshot, scores: ClassScores, halves: Halves, goal: Goal, stored_windows: Sequence[Window]
) -> Snapshot:
    """Measure a snapshot's statistics: in a window at its own threshold, and in the windows that baselines have."""
    subject, statistics = _subject(snapshot, scores, halves, goal), tested_statistics(snapshot.settings)
    own, windows = NO_WINDOW, []
    if NEAR in statistics:
        own = window_at(scores, None if snapshot.threshold is None else subject.threshold, goal)
    if NEAR in statistics or NEAR_REVIEW in statistics:
        wanted = dict.fromkeys([own, snapshot.review_window, *stored_windows])
        windows = [window for window in wanted if window != NO_WINDOW]
        subject = replace(subject, windows=windows)
    tracked: dict[str, Replicated] = {}
    for statistic in statistics:
        tracked |= measure_all([statistic], subject, snapshot.review_window if statistic is NEAR_REVIEW else own)
    # The stored window of one tier may be today's window of the other.
    others = windows if NEAR_REVIEW in statistics else windows[1:]
    return snapshot._replace(
        tracked=tracked,
        window=own,
        degrees=_degrees(scores.own.group_count if scores.own.counts is None else scores.own.rows),
        in_other_windows={window: measure_all(statistics, subject, window) for window in others},
    )


def _subject(snapshot: Snapshot, scores: ClassScores, halves: Halves, goal: Goal) -> Subject:
    threshold = math.inf if snapshot.threshold is None else flipped(snapshot.threshold, snapshot.lower_is_better)
    return Subject(scores, halves, goal, threshold)


def _degrees(groups: int) -> int:
    """Return the degrees of freedom in the noise of half samples that are drawn from so many groups or rows."""
    return max(1, min(DEGREES, groups - 1))


def _as_stored(counts: Counts) -> Counts:
    """Round the sums of weights, so that the order of the rows does not show in the file."""
    weights = counts.weights and {outcome: float(f"{weight:.8g}") for outcome, weight in counts.weights.items()}
    return replace(counts, weights=weights, spreads=None)
