"""The rows that a class gets wrong, and how likely it is that the label is the mistake."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pytest_shipgate.config.settings import Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.measure.decision import decide
from pytest_shipgate.measure.diagnosis import top_threshold
from pytest_shipgate.measure.firing import ClassReader
from pytest_shipgate.progress import Progress
from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import Search


class Mistakes(NamedTuple):
    """The rows that one class gets wrong, in the units of the search."""

    sample: Ints
    score: Floats
    missed: Bools  # else it is a false positive
    suspicion: Floats  # the log odds that its score comes from the other label
    fixed_sample: Ints
    fixed_score: Floats


def mistakes(
    layer: Layer, data: Dataset, names: list[str], earlier: dict[str, Ints], progress: Progress
) -> dict[str, Mistakes]:
    """Find each class's mistakes at the threshold to ship.

    A class that has none fires on as many top rows as it has positives. `earlier` are each class's samples that
    another model got wrong; those that are right now are fixed.
    """

    def of_class(name: str, scores: ClassScores) -> Mistakes:
        threshold = decide(Search(scores), layer.settings(name).target, data).calibration.threshold
        threshold = top_threshold(scores) if threshold is None else threshold
        return _mistakes(scores, np.inf if threshold is None else threshold, earlier.get(name, np.empty(0, np.intp)))

    return ClassReader(layer, data, progress).map(names, of_class)


def _mistakes(scores: ClassScores, threshold: float, earlier: Ints) -> Mistakes:
    negatives, positives = scores.negatives_over(-np.inf), scores.positive_rows()
    wrong, missed = negatives[negatives.score >= threshold], positives[positives.score < threshold]
    sample, score = np.concatenate([wrong.sample, missed.sample]), np.concatenate([wrong.score, missed.score])
    is_miss = np.arange(len(sample)) >= len(wrong.sample)
    suspicion = _odds_of_positive(score, positives.score, negatives.score, scores.negative_count) * (1 - 2 * is_miss)
    fixed = np.setdiff1d(earlier, np.concatenate([sample, scores.hidden]))
    return Mistakes(sample, score, is_miss, suspicion, fixed, scores.scores_of(fixed))


def _odds_of_positive(score: Floats, positives: Floats, scored_negatives: Floats, negatives: int) -> Floats:
    """Return how much likelier a positive is to score this low than a negative this high, as a logarithm.

    It uses ranks alone, since scores are not comparable across classes.
    """
    as_low = np.sort(positives).searchsorted(score, side="right")
    as_high = np.where(
        score > -np.inf, len(scored_negatives) - np.sort(scored_negatives).searchsorted(score), negatives
    )
    odds: Floats = np.log((as_low + 0.5) / (len(positives) + 1)) - np.log((as_high + 0.5) / (negatives + 1))
    return odds
