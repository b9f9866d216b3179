"""Measuring one class: its thresholds, the counts at them, and what the reports need besides."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_shipgate.checks.calibration import is_over_budget
from pytest_shipgate.config.parse import InProduction
from pytest_shipgate.config.settings import Layer, Target
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.measure import levels
from pytest_shipgate.measure.decision import decide, with_keeping
from pytest_shipgate.measure.diagnosis import diagnose, false_positives, sampling_is_unknown
from pytest_shipgate.measure.firing import fired_samples
from pytest_shipgate.measure.plot_data import picture
from pytest_shipgate.measure.review import QueueCounter, decide_review, measure_review
from pytest_shipgate.measure.slices import Slicer
from pytest_shipgate.measure.snapshot import Snapshots
from pytest_shipgate.measurements import Advice, Cell, Coverage, Diagnosis, Measurement, Review, Shipped, Suggestion
from pytest_shipgate.results import FRAGILE_OVER, ClassResult
from pytest_shipgate.snapshots import FORMAT, Snapshot
from pytest_shipgate.stats.arrays import Bools, Ints
from pytest_shipgate.stats.halves import HalfSamples, Halves
from pytest_shipgate.stats.hashing import replicate_bits
from pytest_shipgate.stats.ranking import Window
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import Search
from pytest_shipgate.threshold import Threshold, flipped, portable_threshold

_MOST_ADVISED = 200  # classes in a layer; half samples of more would be most of a run's time


class ReportNeeds(NamedTuple):
    """Work that only some reports need."""

    portable: bool = False
    pictures: bool = False
    advice: bool = True  # fragile passes and coverage
    misses: bool = False  # where the misses went, even in a layer whose classes all pass


class Tracking(NamedTuple):
    """Work that a baseline needs."""

    adopting: bool = False
    behind: frozenset[str] = frozenset()
    keepable: frozenset[str] = frozenset()  # the classes that an adopted gate would keep
    format: int = FORMAT
    windows: Mapping[str, Sequence[Window]] = {}  # the stored ones of each class
    keepable_reviews: frozenset[str] = frozenset()  # the classes whose review tier an adopted gate would keep


class Measurer:
    """Measures the classes of one layer, and holds the work that they share."""

    def __init__(
        self,
        layer: Layer,
        data: Dataset,
        needs: ReportNeeds,
        tracking: Tracking | None = None,
        policy: InProduction | None = None,
        routed: Bools | None = None,
    ) -> None:
        """`policy` has the thresholds in production, and `routed` marks the samples that a cascade passes on."""
        self._layer, self._data, self._needs, self._tracking = layer, data, needs, tracking
        self._policy, self._routed = policy or InProduction(), routed
        self._slicer = Slicer(data)
        self._snapshots = Snapshots(layer, data, self._halves, tracking.format, tracking.windows) if tracking else None
        self._has_few_classes = len(data.classes) <= _MOST_ADVISED
        self.restart()

    def restart(self) -> None:
        """Forget the classes so far, since they will be measured again."""
        self.coverage = CoverageCounter(self._data) if self._needs.advice else None
        self.queue = QueueCounter(self._data)

    @cached_property
    def _halves(self) -> Halves:
        return Halves(self._data.samples.population, replicate_bits(self._data.samples.keys()))

    def measure(self, name: str, scores: ClassScores) -> ClassResult:
        """Measure one class."""
        settings, search = self._layer.settings(name), Search(scores)
        target = settings.target
        measured = decide(search, target, self._data)
        if measured.meets_target:
            measured = self._with_fragility(name, target, measured, search)
        else:
            measured = self._with_keeping(name, target, self._with_diagnosis(name, target, measured, search), search)
        threshold = measured.calibration.threshold
        if self.coverage and threshold is not None:
            self.coverage.add(name, scores, threshold)
        if self._needs.pictures and threshold is not None and measured.false_positives is None:
            measured = measured._replace(false_positives=false_positives(scores, threshold, self._data))
        slices, portable = self._slices(target, measured, scores), self._portable(measured, scores)
        review = self._review(name, target, measured, search)
        measured = _in_user_units(measured, scores, self._data.lower_is_better)._replace(
            review=review,
            portable_threshold=portable,
            lost_upstream=None if self._routed is None else int((~self._routed[scores.positives]).sum()),
            shipped=self._shipped(name, scores),
            slices=slices,
        )
        if self._snapshots:
            measured = measured._replace(snapshot=self._snapshots.take(name, target, measured, scores))
        if self._needs.pictures:
            measured = measured._replace(picture=picture(target, measured, search, self._data.lower_is_better))
        return ClassResult(name, target, settings.line, measured)

    def snapshot(self, name: str, scores: ClassScores) -> Snapshot:
        """Measure only what a baseline keeps of a class."""
        assert self._snapshots is not None
        target, search = self._layer.settings(name).target, Search(scores)
        if self._tracking and self._tracking.format < FORMAT:
            # In a cascade, an older baseline's figures are of the rows that the plain search's threshold passes on.
            measured = decide(search, target, self._data, plain=True)
        else:
            measured = self._with_keeping(name, target, decide(search, target, self._data), search)
        measured = _in_user_units(measured, scores, self._data.lower_is_better)
        return self._snapshots.take(name, target, measured, scores)

    def _review(self, name: str, target: Target, first: Measurement, search: Search) -> Review | None:
        """Measure a class's review tier, in the user's units, and add its queue to the layer's."""
        scores, acts_from = search.scores, first.calibration.threshold
        if target.review is None or acts_from is None:
            return None
        keepable = self._tracking is not None and name in self._tracking.keepable_reviews
        review = measure_review(search, target, first, self._data, keepable)
        if review.threshold is not None:
            self.queue.add(scores, review.threshold, acts_from)
        portable = self._portable(first if review.threshold == acts_from else review.measured, scores)
        measured = _in_user_units(review.measured, scores, self._data.lower_is_better)
        return review._replace(measured=measured._replace(portable_threshold=portable))

    def _with_keeping(self, name: str, target: Target, decided: Measurement, search: Search) -> Measurement:
        """Add, for a class that misses its target and that the gate would keep, whether it may stay."""
        if decided.meets_target or self._tracking is None or name not in self._tracking.keepable:
            return decided
        return with_keeping(search, target, decided)

    def _is_adopted(self, name: str, decided: Measurement) -> bool:
        """Say whether a class is behind, may become so in this run, or passes and would be kept."""
        if (tracking := self._tracking) is None:
            return False
        return tracking.adopting or name in tracking.behind or (decided.meets_target and name in tracking.keepable)

    def _wants_headroom(self, name: str, decided: Measurement) -> bool:
        """Say whether to search for a target with headroom. The search is slow, so adopted classes skip it."""
        return self._has_few_classes and not decided.verified and not self._is_adopted(name, decided)

    def _with_fragility(self, name: str, target: Target, decided: Measurement, search: Search) -> Measurement:
        """Add, for a class that passes, whether an equally good retrain would too."""
        if not (self._needs.advice and self._has_few_classes):
            return decided
        if levels.is_plainly_steady(target, decided):
            return decided._replace(failing_halves=0)
        halves, headroom = HalfSamples(search.scores, self._halves), None
        failing = levels.count_failing_halves(search, target, decided, halves)
        if failing > FRAGILE_OVER and self._wants_headroom(name, decided):
            headroom = levels.find_headroom(search, target, None, halves)
        return decided._replace(failing_halves=failing, advice=Advice(roomy=headroom))

    def _with_diagnosis(self, name: str, target: Target, decided: Measurement, search: Search) -> Measurement:
        """Add, for a class that fails, why it does and at which level it would not."""
        scores, rule, rows, headroom = search.scores, target.rule, decided.effective_rows, None
        diagnosis, errors = diagnose(name, target, decided, search, self._data)
        if rows is None and diagnosis and diagnosis.best and not scores.plain:
            rows = search.verify(rule.goal, diagnosis.best.threshold, rule.confidence, rule.bound).effective_rows
        suggestion = None if decided.verified else self._suggestion(target, decided, diagnosis, search)
        if suggestion and self._wants_headroom(name, decided) and not is_over_budget(target, decided.calibration):
            headroom = levels.find_headroom(search, target, suggestion, HalfSamples(scores, self._halves))
        advice = Advice(diagnosis, suggestion, headroom, sampling_is_unknown(scores))
        return decided._replace(effective_rows=rows, advice=advice, false_positives=errors)

    def _suggestion(
        self, target: Target, decided: Measurement, diagnosis: Diagnosis | None, search: Search
    ) -> Suggestion | None:
        """Find the nearest level at which a failing class passes. To fit its budget, it must not overfill a queue."""
        tier, candidates = target.review_target, levels.other_levels(target, decided, search.scores)

        def tier_passes(first: Measurement) -> bool:
            return tier is not None and decide_review(search, tier, first, self._data).measured.meets_target

        def suits_tier(level: float) -> bool:
            return tier_passes(decide(search, target.at(level), self._data))

        if is_over_budget(target, decided.calibration) and tier_passes(decided):
            return levels.suggest_level(search, target, diagnosis, candidates, suits_tier)
        return levels.suggest_level(search, target, diagnosis, candidates)

    def _portable(self, decided: Measurement, scores: ClassScores) -> float | None:
        """Return the threshold for a policy, in the user's units. A locked one ships as it was typed."""
        threshold = decided.calibration.threshold
        if threshold is None or not self._needs.portable:
            return None
        portable = threshold if decided.verified else portable_on(scores, threshold)
        return None if portable is None else flipped(portable, self._data.lower_is_better)

    def _shipped(self, name: str, scores: ClassScores) -> Shipped | None:
        """Count the rows at the threshold in production. The class's own key wins over the policy."""
        settings = self._layer.settings(name)
        typed = settings.target.shipped_threshold
        shipped = typed if "shipped_threshold" in settings.own_keys else self._policy.thresholds.get(name, typed)
        if shipped is None:
            return None
        return self._slicer.in_production(settings.target, scores, shipped, self._policy.review_thresholds.get(name))

    def _slices(self, target: Target, decided: Measurement, scores: ClassScores) -> list[Cell]:
        """Count the held-out decisions within each value of each slice column."""
        calibration = decided.calibration
        thresholds = calibration.fold_thresholds or [calibration.threshold] * scores.population.folds
        if decided.keepable:  # it will fire, so a fold without a threshold must not count as finding nothing
            thresholds = [calibration.threshold if found is None else found for found in thresholds]
        return self._slicer.cells(target, scores, thresholds)


def portable_on(scores: ClassScores, threshold: float) -> float | None:
    """Return the threshold for a policy, in the units of the search. It never reaches the floor."""
    below = scores.next_below(threshold)
    # Without a lower score, the file says nothing of what lies between the threshold and the floor.
    is_lowest = below <= scores.floor and not (scores.rows_over(-np.inf).score < threshold).any()
    is_floored = scores.population.counts is not None  # to a grid, so the rows half-way down were never graded
    return portable_threshold(threshold, below, half_way=not (is_lowest or is_floored))


def _in_user_units(measured: Measurement, scores: ClassScores, lower_is_better: bool) -> Measurement:
    """Convert every threshold. One that was found gets its neighbour, so that it can be shortened."""

    def shown(threshold: float) -> Threshold:
        neighbour = threshold if measured.verified else scores.next_below(threshold)
        return Threshold(flipped(threshold, lower_is_better), flipped(neighbour, lower_is_better), lower_is_better)

    calibration, advice, errors = measured.calibration, measured.advice, measured.false_positives
    *by_fold, threshold = [
        None if value is None else shown(value) for value in (*calibration.fold_thresholds, calibration.threshold)
    ]
    if (diagnosis := advice.diagnosis) and diagnosis.best:
        best = diagnosis.best._replace(threshold=shown(diagnosis.best.threshold))
        advice = advice._replace(diagnosis=diagnosis._replace(best=best))
    if errors:
        top = [(name, flipped(score, lower_is_better), true) for name, score, true in errors.top]
        errors = errors._replace(threshold=shown(errors.threshold), top=top)
    calibration = replace(calibration, threshold=threshold, fold_thresholds=by_fold)
    return measured._replace(calibration=calibration, advice=advice, false_positives=errors)


class CoverageCounter:
    """Counts on what share of a layer's rows no class fires, and several do."""

    def __init__(self, data: Dataset) -> None:
        self._data, self._lock = data, threading.Lock()
        self._classes_firing = np.zeros(len(data.samples.population), np.min_scalar_type(len(data.classes)))
        self._partly_hidden: dict[str, float] = {}

    def add(self, name: str, scores: ClassScores, threshold: float) -> None:
        if scores.known is None:
            self._count(scores.fired(threshold).sample)
        else:  # it fires on rows without a known truth too, so its scores are read again
            self._partly_hidden[name] = threshold

    def shares(self) -> Coverage:
        for _, samples in fired_samples(self._data, self._partly_hidden):
            self._count(samples)
        population = self._data.samples.population
        weights = population.counts if population.weights is None else population.sample_weights
        none, several = self._classes_firing == 0, self._classes_firing > 1
        return Coverage(float(np.average(none, weights=weights)), float(np.average(several, weights=weights)))

    def _count(self, samples: Ints) -> None:
        with self._lock:
            self._classes_firing[samples] += 1
