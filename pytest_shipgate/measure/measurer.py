"""The facts of one class."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import starmap
from typing import NamedTuple

from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.facts import Shipped
from pytest_shipgate.measure import headroom
from pytest_shipgate.measure.calibration import Search, calibrated, counts_at, lacks_negatives, untestable, verified
from pytest_shipgate.measure.coverage import CoverageCounter
from pytest_shipgate.measure.crowds import in_crowds
from pytest_shipgate.measure.diagnosis import diagnosed, false_positives
from pytest_shipgate.measure.picture import picture
from pytest_shipgate.measure.slices import Slicer
from pytest_shipgate.measure.snapshot import Snapshots
from pytest_shipgate.measure.suggestion import Descent
from pytest_shipgate.measure.units import flipped, in_user_units
from pytest_shipgate.results import ClassResult
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.stats.arrays import Bools
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.frozen.halves import Halves
from pytest_shipgate.stats.frozen.hashing import replicate_bits
from pytest_shipgate.stats.kernel.calibration import Calibrator
from pytest_shipgate.stats.kernel.crowd import Ladder
from pytest_shipgate.stats.kernel.points import Found
from pytest_shipgate.stats.portable import portable_threshold

_HARD_LABEL = 1.0  # the score of a predicted class
_MOST_ADVISED = 200  # classes in a layer; half samples of more would be most of a run's time


class ReportNeeds(NamedTuple):
    """Work that only some reports need."""

    portable: bool = False
    pictures: bool = False
    advice: bool = True  # fragile passes, targets with headroom, and coverage


class Tracking(NamedTuple):
    """Work that a baseline needs."""

    adopting: bool = False
    behind: frozenset[str] = frozenset()
    format: int = 2


class _Diagnosed(NamedTuple):
    result: ClassResult
    scores: ClassScores
    descent: Descent | None = None  # for a class that fails
    may_wait: bool = False  # one that was searched alone holds tables, which are too large to keep for many

    def ladder(self) -> Ladder | None:
        return self.descent.ladder() if self.descent and self.may_wait else None


class Measurer:
    """Thresholds stay in the units of the search, where higher is better, until the last step."""

    def __init__(
        self,
        layer: Layer,
        data: Dataset,
        needs: ReportNeeds,
        tracking: Tracking | None = None,
        policy: Mapping[str, float] = {},
        routed: Bools | None = None,
    ) -> None:
        self._layer, self._data, self._needs, self._tracking = layer, data, needs, tracking
        self._policy, self._routed = policy, routed
        self._slicer = Slicer(data.samples) if data.samples.slices else None
        self._snapshots = Snapshots(layer, data, self._halves, tracking.format) if tracking else None
        self._advises = needs.advice and len(data.classes) <= _MOST_ADVISED
        self.restart()

    def restart(self) -> None:
        self.coverage = CoverageCounter(self._data) if self._needs.advice else None

    @cached_property
    def _halves(self) -> Halves:
        return Halves(self._data.samples.population, replicate_bits(self._data.samples.keys()))

    def measure(self, classes: Iterable[tuple[str, ClassScores]]) -> Iterator[tuple[str, ClassResult]]:
        """The two searches, for the thresholds and for a suggestion, are made for many small classes at once."""
        calibrating = in_crowds(starmap(self._started, classes))
        return map(self._finished, in_crowds(map(self._diagnosed, calibrating)))

    def _started(self, name: str, scores: ClassScores) -> Search:
        target = self._layer.settings(name).target
        is_searched = target.threshold is None and not self._data.hard_labels
        return Search(name, scores, target.rule if is_searched else None)

    def _diagnosed(self, search: Search) -> _Diagnosed:
        calibrator = Calibrator(search.scores)
        result = self.decided(search.name, calibrator, search.found)
        if result.meets_target:
            return _Diagnosed(result, search.scores)
        result = diagnosed(result, search.scores, self._data)
        return _Diagnosed(result, search.scores, Descent(result, calibrator), search.found is not None)

    def _finished(self, waited: _Diagnosed) -> tuple[str, ClassResult]:
        (result, scores, descent, _), name = waited, waited.result.name
        if descent is not None:
            result = result._replace(suggestion=descent.suggestion())
            if self._asks_headroom(name):
                result = headroom.with_headroom(result, scores, lambda: self._halves)
        elif self._asks_halves(name):
            result = headroom.with_fragility(result, scores, lambda: self._halves, advise=self._asks_headroom(name))
        result = self._with_extras(result, scores)
        if self.coverage and result.threshold is not None:
            self.coverage.add(name, scores, result.threshold)
        lower_is_better = self._data.lower_is_better
        result = in_user_units(result, scores, lower_is_better)
        if self._needs.pictures:
            result = result._replace(picture=picture(result, scores, lower_is_better))
        return name, result

    def snapshot(self, name: str, scores: ClassScores) -> Snapshot:
        assert self._snapshots is not None
        return self._snapshots.take(self.decided(name, Calibrator(scores)), scores)

    def decided(self, name: str, calibrator: Calibrator, searched: Found | None = None) -> ClassResult:
        settings, scores = self._layer.settings(name), calibrator.column
        if not scores.positive_count or lacks_negatives(scores, settings.target, self._data):
            return untestable(name, settings, scores)
        if self._data.hard_labels:
            return verified(name, settings, scores, _HARD_LABEL)
        if (locked := settings.target.threshold) is not None:
            return verified(name, settings, scores, flipped(locked, self._data.lower_is_better))
        return calibrated(name, settings, calibrator, searched)

    def _asks_halves(self, name: str) -> bool:
        tracking = self._tracking
        return self._advises or (tracking is not None and (tracking.adopting or name in tracking.behind))

    def _asks_headroom(self, name: str) -> bool:
        """It is dear, and nobody is shown advice for a class that is behind."""
        tracking = self._tracking
        return self._advises and (tracking is None or not (tracking.adopting or name in tracking.behind))

    def _with_extras(self, result: ClassResult, scores: ClassScores) -> ClassResult:
        threshold = result.threshold
        if (shipped := self._shipped_threshold(result.name)) is not None:
            result = result._replace(shipped=Shipped(shipped, counts_at(scores, shipped)))
        if self._slicer:
            result = result._replace(slices=self._slicer.cells(scores, result))
        if self._routed is not None:
            lost = scores.positives[~self._routed[scores.positives]]
            result = result._replace(lost_upstream=len(lost))
        if self._snapshots:
            result = result._replace(snapshot=self._snapshots.take(result, scores))
        if self._needs.portable and threshold is not None:
            # A locked threshold ships as it was typed.
            portable = threshold if result.locked else portable_threshold(threshold, scores.next_below(threshold))
            result = result._replace(portable_threshold=portable)
        if self._needs.pictures and threshold is not None and result.false_positives is None:
            result = result._replace(false_positives=false_positives(scores, threshold, self._data))
        return result

    def _shipped_threshold(self, name: str) -> float | None:
        settings = self._layer.settings(name)
        typed = settings.target.shipped_threshold
        shipped = typed if "shipped_threshold" in settings.own_keys else self._policy.get(name, typed)
        return None if shipped is None else flipped(shipped, self._data.lower_is_better)
