"""The rows that a class gets wrong, and how likely it is that the label is the mistake."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.measure.classes import Visit
from pytest_shipgate.measure.diagnosis import top_threshold
from pytest_shipgate.measure.measurer import Measurer, ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.calibration import Calibrator


class Mistakes(NamedTuple):
    """Of one class, in the units of the search."""

    sample: Ints
    score: Floats
    missed: Bools  # else it is a false positive
    suspicion: Floats  # the log odds that its score comes from the other label
    fixed_sample: Ints
    fixed_score: Floats


def mistakes(
    layer: Layer, data: Dataset, names: list[str], earlier: dict[str, Ints], progress: Progress
) -> dict[str, Mistakes]:
    """At the threshold to ship. A class that has none fires on as many top rows as it has positives.

    `earlier` are each class's samples that another model got wrong; those that are right now are fixed.
    """
    measurer = Measurer(layer, data, ReportNeeds(advice=False))

    def of_class(name: str, scores: ClassScores) -> Mistakes:
        threshold = measurer.decided(name, Calibrator(scores)).threshold
        threshold = top_threshold(scores) if threshold is None else threshold
        return _mistakes(scores, np.inf if threshold is None else threshold, earlier.get(name, np.empty(0, np.intp)))

    return Visit[Mistakes](layer, data, progress).each(names, of_class)


def _mistakes(scores: ClassScores, threshold: float, earlier: Ints) -> Mistakes:
    scored, positives = scores.scored(), scores.positive_rows()
    negatives = scored.take(np.flatnonzero(~scored.truth))
    wrong = negatives.take(np.flatnonzero(negatives.score >= threshold))
    missed = positives.take(np.flatnonzero(positives.score < threshold))
    sample, score = np.concatenate([wrong.sample, missed.sample]), np.concatenate([wrong.score, missed.score])
    is_miss = np.arange(len(sample)) >= len(wrong.sample)
    suspicion = _odds_of_positive(score, positives.score, negatives.score, scores.negative_count) * (1 - 2 * is_miss)
    fixed = np.setdiff1d(earlier, np.concatenate([sample, scores.hidden]))
    fixed_score, among = np.full(len(fixed), -np.inf), np.isin(scored.sample, fixed)
    fixed_score[fixed.searchsorted(scored.sample[among])] = scored.score[among]
    return Mistakes(sample, score, is_miss, suspicion, fixed, fixed_score)


def _odds_of_positive(score: Floats, positives: Floats, scored_negatives: Floats, negatives: int) -> Floats:
    """How much likelier a positive is to score this low than a negative this high, as a logarithm.

    It uses ranks alone, since scores are not comparable across classes.
    """
    as_low = np.sort(positives).searchsorted(score, side="right")
    as_high = np.where(
        score > -np.inf, len(scored_negatives) - np.sort(scored_negatives).searchsorted(score), negatives
    )
    odds: Floats = np.log((as_low + 0.5) / (len(positives) + 1)) - np.log((as_high + 0.5) / (negatives + 1))
    return odds
