"""Measuring a review tier: a second threshold under the first, and the queue of rows between the two."""

from __future__ import annotations

import threading
from dataclasses import replace

import numpy as np

from pytest_shipgate.config.settings import Target
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.measure import levels
from pytest_shipgate.measure.decision import decide, verify, with_keeping
from pytest_shipgate.measure.diagnosis import diagnose, sampling_is_unknown
from pytest_shipgate.measurements import Advice, Measurement, Review
from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import KEEP, Search


def measure_review(search: Search, target: Target, first: Measurement, data: Dataset, keepable: bool) -> Review:
    """Measure the review tier of a class that has a first threshold. Thresholds are in the units of the search.

    A tier that fails gets its diagnosis. It is `keepable` where an adopted gate has shipped it.
    """
    assert target.review_target is not None
    review = decide_review(search, target.review_target, first, data)
    if review.measured.meets_target:
        return review
    review = _with_diagnosis(search, review, first, data)
    return _with_keeping(search, review, first) if keepable else review


def decide_review(search: Search, tier: Target, first: Measurement, data: Dataset) -> Review:
    """Find the threshold for a tier's goal, and place it beside the first one."""
    acts_from = first.calibration.threshold
    assert acts_from is not None
    decided = decide(search, tier, data, acts_from=acts_from)
    threshold, counts, acted = decided.calibration.threshold, decided.calibration.all_rows, first.calibration.all_rows
    if threshold is not None and threshold < acts_from:
        return Review(tier, decided)
    same_rows = counts is not None and acted is not None and counts.fired == acted.fired
    if (same_rows and decided.meets_target) or _first_shows(search, tier, first):
        return Review(tier, Measurement(replace(first.calibration, fire_rate=0.0), True, first.verified))
    if threshold is None or same_rows:
        return Review(tier, decided)
    return Review(tier, decided._replace(meets_target=False), too_hard=True)


def _first_shows(search: Search, tier: Target, first: Measurement) -> bool:
    """Say whether the first threshold shows the tier's goal as a locked one must, and its held-out rows agree."""
    assert first.calibration.threshold is not None
    shown = verify(search, tier, first.calibration.threshold).calibration.reached
    return shown and not first.calibration.held_out.refutes(tier.goal, tier.confidence)


def _with_diagnosis(search: Search, review: Review, first: Measurement, data: Dataset) -> Review:
    """Add why a tier fails, and the nearest level of its goal at which it would not."""

    def passes_at(other: Target) -> bool:
        return decide_review(search, other, first, data).measured.meets_target

    tier, decided = review.target, review.measured
    diagnosis, errors = diagnose(tier.goal.key, tier, decided, search, data)
    # Only `passes_at` knows the first threshold, from which the queue is measured.
    unlimited = replace(tier, max_fire_rate=None)
    candidates = levels.other_levels(tier, decided, search.scores)
    suggestion = levels.suggest_level(search, unlimited, diagnosis, candidates, lambda level: passes_at(tier.at(level)))
    advice = Advice(diagnosis, suggestion, sampling_unknown=sampling_is_unknown(search.scores))
    return review._replace(measured=decided._replace(advice=advice, false_positives=errors))


def _with_keeping(search: Search, review: Review, first: Measurement) -> Review:
    """Find whether a tier that shipped may stay, and at which threshold. One that may not is returned as it was."""
    tier, acts_from = review.target, first.calibration.threshold
    assert acts_from is not None
    kept = with_keeping(search, tier, review.measured, acts_from)
    threshold = kept.calibration.threshold
    if threshold is not None and threshold < acts_from:
        return review._replace(measured=kept)
    if not search.verify(tier.goal, acts_from, 1 - KEEP).shown:
        return review
    empty = replace(kept.calibration, threshold=acts_from, all_rows=first.calibration.all_rows, fire_rate=0.0)
    return review._replace(measured=kept._replace(calibration=empty, keepable=True))


class QueueCounter:
    """Counts the share of a layer's rows that any class sends to review."""

    def __init__(self, data: Dataset) -> None:
        self._size, self._lock = len(data.samples.population), threading.Lock()
        self._shares: Floats | None = None

    def add(self, scores: ClassScores, threshold: float, acts_from: float) -> None:
        """Add one class's queue. Where prevalences give a row several weights, it counts with the largest."""
        sample, share = scores.shares_between(threshold, acts_from)
        with self._lock:
            if self._shares is None:
                self._shares = np.zeros(self._size)
            self._shares[sample] = np.maximum(self._shares[sample], share)

    def share(self) -> float | None:
        """Return the share, or None where no class has a review threshold."""
        return None if self._shares is None else min(1.0, float(self._shares.sum()))
