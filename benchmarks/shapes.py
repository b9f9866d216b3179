"""Simulated models whose true precision and recall are known."""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Bools, Floats, Ints = NDArray[np.bool_], NDArray[np.float64], NDArray[np.int64]


TARGET = 0.9
PREVALENCE = 0.2
_LEVELS = 100_001  # enough that ties are rare


class Shape:
    """A class as a table of ascending scores, with the share of all rows that are positive and negative at each."""

    def __init__(self, score: Floats, positive: Floats, negative: Floats) -> None:
        self.score, self.positive, self.negative = score, positive, negative
        self._tp, self._fp = positive[::-1].cumsum()[::-1], negative[::-1].cumsum()[::-1]
        self._cumulative = [mass.cumsum() / mass.sum() for mass in (positive, negative)]

    def draw(self, rng: np.random.Generator, positives: int) -> tuple[Bools, Floats]:
        """Independent rows, labelled until this many are positive."""
        negatives = rng.negative_binomial(positives, self.prevalence)
        sizes = zip(self._cumulative, (positives, negatives), strict=True)
        level = np.concatenate([shares[:-1].searchsorted(np.sort(rng.random(size))) for shares, size in sizes])
        order = rng.permutation(len(level))
        return order < positives, self.score[level[order]]

    def scores(self, truth: Bools, quantile: Floats) -> Floats:
        """Each row's score, from its place among the rows of its label."""
        positive, negative = (shares[:-1].searchsorted(quantile) for shares in self._cumulative)
        return self.score[np.where(truth, positive, negative)]

    @property
    def prevalence(self) -> float:
        return float(self._tp[0] / (self._tp[0] + self._fp[0]))

    def at_prevalence(self, share: float) -> Shape:
        return Shape(self.score, self.positive * share / self._tp[0], self.negative * (1 - share) / self._fp[0])

    def precision(self, threshold: float, negatives: float = 1.0) -> float:
        """`negatives` scales how many of them there are per positive."""
        level = self.score.searchsorted(threshold)
        return float(self._tp[level] / (self._tp[level] + negatives * self._fp[level]))

    def recall(self, threshold: float) -> float:
        return float(self._tp[self.score.searchsorted(threshold)] / self._tp[0])

    def fpr(self, threshold: float) -> float:
        return float(self._fp[self.score.searchsorted(threshold)] / self._fp[0])

    def rate(self, key: str, threshold: float) -> float:
        return {"precision": self.precision, "recall": self.recall, "fpr": self.fpr}[key](threshold)

    def misses(self, key: str, level: float, threshold: float | None) -> bool:
        """Whether there is a threshold, and its true rate is on the wrong side of the level."""
        if threshold is None:
            return False
        return self.rate(key, threshold) > level if key == "fpr" else self.rate(key, threshold) < level

    def threshold_for(self, key: str, level: float) -> float:
        """The one whose true rate is nearest to the level."""
        rates = {
            "precision": self._tp / (self._tp + self._fp),
            "recall": self._tp / self._tp[0],
            "fpr": self._fp / self._fp[0],
        }
        return float(self.score[np.abs(rates[key] - level).argmin()])

    @property
    def best_recall(self) -> float:
        """The most that any threshold gives while truly meeting the target."""
        return float(self._tp[self._tp >= TARGET * (self._tp + self._fp)].max(initial=0) / self._tp[0])


def binormal(separation: float = 3.0) -> Shape:
    """Two unit normals this far apart, scored by the true probability."""
    x = np.linspace(-5, separation + 5, _LEVELS)
    positive, negative = np.exp(-((x - separation) ** 2) / 2), np.exp(-(x**2) / 2)
    positive, negative = PREVALENCE * positive / positive.sum(), (1 - PREVALENCE) * negative / negative.sum()
    return Shape(positive / (positive + negative), positive, negative)


def knn_votes() -> Shape:
    """15 neighbours, each voting for the class with the binormal model's probability."""
    base, votes = binormal(), range(16)
    chance = np.array([math.comb(15, k) * base.score**k * (1 - base.score) ** (15 - k) for k in votes])
    return Shape(np.array(votes) / 15, chance @ base.positive, chance @ base.negative)


def label_noise() -> Shape:
    """Of the top-scoring tenth of the binormal positives, a fifth are labelled negative."""
    base = binormal()
    moved = 0.2 * base.positive * (base.positive.cumsum() > 0.9 * PREVALENCE)
    return Shape(base.score, base.positive - moved, base.negative + moved)


def heavy_tails() -> Shape:
    """Two Student's t distributions with 3 degrees, 5 apart, so that some negatives outscore nearly every positive."""
    x = np.linspace(-15, 20, _LEVELS)
    positive, negative = (1 + (x - 5) ** 2 / 3) ** -2, (1 + x**2 / 3) ** -2
    return Shape(np.linspace(0, 1, _LEVELS), positive, negative).at_prevalence(PREVALENCE)


def flat() -> Shape:
    """Precision is a tenth of a point under the target all over the top fifth of the rows, and then falls."""
    score = np.linspace(0, 1, _LEVELS)
    chance = np.where(score >= 0.8, TARGET - 0.001, 0.025)
    return Shape(score, chance / _LEVELS, (1 - chance) / _LEVELS)


def ledge(head: float, length: float = 1.0) -> Shape:
    """A pure head, a burst of errors, and then a stretch whose precision is a hundredth of a point under the target.

    `head` and `length` are about the recall at which the head and the stretch end. Past it, half of the rows are right.
    """
    fired = np.linspace(0, 1, _LEVELS)
    positives = PREVALENCE * TARGET
    hits = np.minimum(fired, np.maximum(head * positives, (TARGET - 0.0001) * fired))
    end = length * PREVALENCE
    hits = np.minimum(hits, (TARGET - 0.0001) * end + 0.5 * np.maximum(fired - end, 0))
    positive = np.diff(np.minimum(hits, positives))[::-1]
    return Shape(fired[1:], positive, np.maximum(fired[1] - positive, 0))


def perfect() -> Shape:
    """No errors, and a gap between the labels. Without one, the gate takes the labels for the model's predictions."""
    score = np.linspace(0, 1, _LEVELS)
    positive = score > 1 - PREVALENCE
    return Shape((score + positive) / 2, positive / _LEVELS, ~positive / _LEVELS)


def separation_for(recall: float, classes: int) -> float:
    """How far a class's own scores must stand out, among equal classes, for this true recall at the target."""
    false_positive_rate = recall * (1 - TARGET) / TARGET / (classes - 1)
    return NormalDist().inv_cdf(recall) - NormalDist().inv_cdf(false_positive_rate)


def layer_labels(rng: np.random.Generator, classes: int, positives: int) -> Ints:
    return rng.permutation(np.repeat(np.arange(classes), positives))


def layer_scores(labels: Ints, noise: Floats, recalls: list[float]) -> Floats:
    """Unit normal `noise`, raised in each row's own class so that the classes have these true recalls."""
    separations = np.array([separation_for(recall, len(recalls)) for recall in recalls])
    scores = noise.copy()
    scores[np.arange(len(labels)), labels] += separations[labels]
    return scores
