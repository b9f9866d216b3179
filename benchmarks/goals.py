"""False passes of recall and false-positive goals, and of locked thresholds. Run `python -m benchmarks.goals`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from benchmarks.files import Design, File, independent
from benchmarks.shapes import binormal
from benchmarks.tables import rate_of, runs_asked, show
from pytest_shipgate import calibrate

SEED = 5
RUNS, POSITIVES = 300, 300
LEVELS = {"precision": 0.9, "recall": 0.9, "fpr": 0.05}
BARELY_WORSE, CLEARLY_BETTER = 1.01, 0.5  # a model's errors, as a multiple of those that the goal allows


def draws(design: Design, runs: int) -> Iterator[File]:
    return (design.draw(np.random.default_rng([SEED, run])) for run in range(runs))


def searched(design: Design, key: str, runs: int) -> Iterator[bool]:
    """Whether each run passes with a threshold that truly misses the goal."""
    for truth, score, keys in draws(design, runs):
        result = calibrate(truth, score, **{key: LEVELS[key]}, **keys)
        yield result.passed and design.shape.misses(key, LEVELS[key], result.threshold)


def locked(design: Design, key: str, errors: float, runs: int, hard_labels: bool = False) -> list[bool]:
    """Whether each run passes, at the threshold that truly makes that multiple of the errors allowed."""
    level = LEVELS[key]
    threshold = design.shape.threshold_for(key, level * errors if key == "fpr" else 1 - (1 - level) * errors)
    passed = []
    for truth, score, keys in draws(design, runs):
        output = {"predictions": score >= threshold} if hard_labels else {"y_score": score, "threshold": threshold}
        passed.append(calibrate(truth, **output, **{key: level}, **keys).passed)
    return passed


def _row(design: Design, key: str, runs: int) -> list[str]:
    found = "-" if key == "precision" else rate_of(searched(design, key, runs))  # `validity.py` has that figure
    return [f"`{key}: {LEVELS[key]}`", found, rate_of(locked(design, key, BARELY_WORSE, runs))]


def main(runs: int | None = None) -> None:
    design = independent(binormal(), POSITIVES)
    show(
        "Green and short, % of runs",
        ["goal", "searched", "locked"],
        (_row(design, key, runs or RUNS) for key in LEVELS),
    )


if __name__ == "__main__":
    main(runs_asked(__doc__))
