"""Small sets of rows for the tests of the checks."""

import numpy as np

from pytest_shipgate import calibrate

NEGATIVES = (500, 0, 0.0)
NAMES = ["kick", "snare", "hat"]


def unrolled(*runs):
    """Truth, scores and five even folds, from runs of (rows, truth, score)."""
    truth, scores = zip(*((truth, score) for rows, truth, score in runs for _ in range(rows)), strict=True)
    return list(truth), list(scores), [row % 5 for row in range(len(truth))]


def judged(*runs, **keys):
    truth, scores, folds = unrolled(*runs)
    return calibrate(truth, scores, folds=folds, **{"precision": 0.8} | keys)


def write(project, runs, keys, sites=None):
    truth, scores, folds = unrolled(*runs)
    rows = zip(truth, scores, folds, sites or ["all"] * len(truth), strict=True)
    project.write("drums.csv", "label,score,fold,site\n" + "".join(f"{a},{b},{c},{d}\n" for a, b, c, d in rows))
    project.configure(keys)


def bells(separation, positives=300, negatives=900, seed=0):
    truth = np.arange(positives + negatives) < positives
    return truth, np.random.default_rng(seed).normal(truth * separation)


def perfect(positives, negatives=500):
    truth = np.arange(positives + negatives) < positives
    return truth, np.linspace(1, 0.01, len(truth)), np.arange(len(truth)) % 5
