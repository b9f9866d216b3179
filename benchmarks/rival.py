"""The test that people would otherwise write: scikit-learn's counts and a bound, for each class and fold."""

import math

import numpy as np
from scipy.stats import binom
from sklearn.metrics import confusion_matrix_at_thresholds

Z = 1.645


def precision_point(truth: np.ndarray, score: np.ndarray, target: float, support: int) -> float | None:
    _, fp, _, tp, thresholds = confusion_matrix_at_thresholds(truth, score)
    fired = tp + fp
    lower = (tp + Z * Z / 2 - Z * np.sqrt(tp * fp / fired + Z * Z / 4)) / (fired + Z * Z)
    qualifying = thresholds[(lower >= target) & (fired >= support) & (thresholds > 0)]
    return float(qualifying.min()) if len(qualifying) else None


def recall_point(truth: np.ndarray, score: np.ndarray, target: float, support: int) -> float | None:
    _, fp, _, tp, thresholds = confusion_matrix_at_thresholds(truth, score)
    needed = binom.isf(0.05, tp[-1], target) + 1
    qualifying = thresholds[(tp >= needed) & (np.diff(tp, prepend=0) > 0) & (tp + fp >= support) & (thresholds > 0)]
    return float(qualifying.max()) if len(qualifying) else None


def calibrate(truth: np.ndarray, score: np.ndarray, fold: np.ndarray, target: float, goal: str = "precision") -> tuple:
    """The threshold, each fold's threshold, and the held-out hits and errors."""
    operating_point = {"precision": precision_point, "recall": recall_point}[goal]
    thresholds, tp, fp = [], 0, 0
    folds = np.unique(fold)
    for number in folds:
        held = fold == number
        threshold = operating_point(truth[~held], score[~held], target, math.ceil(20 * (len(folds) - 1) / len(folds)))
        thresholds.append(threshold)
        if threshold is not None:
            fired = truth[held][score[held] >= threshold]
            tp, fp = tp + int(fired.sum()), fp + int((~fired).sum())
    return operating_point(truth, score, target, 20), thresholds, tp, fp


def evaluate(
    label: np.ndarray, scores: np.ndarray, fold: np.ndarray, target: float, goal: str = "precision"
) -> list[tuple]:
    return [calibrate(label == index, scores[:, index], fold, target, goal) for index in range(scores.shape[1])]
