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
    suspicion: Floats  # from 0 to 1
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
    """Classes' scores are not comparable, so a row's suspicion is how deep it lies among the other label's rows."""
    scored, positives = scores.scored(), scores.positive_rows()
    negatives = scored.take(np.flatnonzero(~scored.truth))
    wrong, missed = (
        negatives.take(np.flatnonzero(negatives.score >= threshold)),
        positives.take(np.flatnonzero(positives.score < threshold)),
    )
    over_positives = np.sort(positives.score).searchsorted(wrong.score) / max(len(positives.score), 1)
    under_negatives = len(negatives.score) - np.sort(negatives.score).searchsorted(missed.score, side="right")
    sample = np.concatenate([wrong.sample, missed.sample])
    fixed = np.setdiff1d(earlier, np.concatenate([sample, scores.hidden]))
    fixed_score, among = np.full(len(fixed), -np.inf), np.isin(scored.sample, fixed)
    fixed_score[fixed.searchsorted(scored.sample[among])] = scored.score[among]
    suspicion = np.concatenate([over_positives, under_negatives / max(scores.negative_count, 1)])
    return Mistakes(
        sample,
        np.concatenate([wrong.score, missed.score]),
        np.arange(len(sample)) >= len(wrong.sample),
        suspicion,
        fixed,
        fixed_score,
    )
