"""False passes of recall and false-positive goals, locked thresholds and hard labels.

Run `python -m benchmarks.goals`; it needs MAPIE.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from statistics import fmean

import numpy as np

from benchmarks import files
from benchmarks.files import Design, File, about, grouped, independent, sampled
from benchmarks.shapes import Shape, binormal, knn_votes
from benchmarks.tables import percent, rate_of, runs_asked, show
from benchmarks.validity import mapie_threshold
from pytest_shipgate import calibrate

SEED = 5
RUNS, MAPIE_RUNS = 300, 50
LEVELS = {"precision": 0.9, "recall": 0.9, "fpr": 0.05}
BARELY_WORSE, CLEARLY_BETTER = 1.01, 0.5  # a model's errors, as a multiple of those that the goal allows


def draws(design: Design, runs: int) -> Iterator[File]:
    return (design.draw(np.random.default_rng([SEED, run])) for run in range(runs))


def searched(design: Design, key: str, runs: int, declared: bool = True) -> list[tuple[float | None, bool]]:
    """Each run's threshold, and whether it passes."""
    results = (
        calibrate(truth, score, **{key: LEVELS[key]}, **(keys if declared else {}))
        for truth, score, keys in draws(design, runs)
    )
    return [(result.threshold, result.passed) for result in results]


def false_passes(design: Design, key: str, found: list[tuple[float | None, bool]]) -> list[bool]:
    return [passed and design.shape.misses(key, LEVELS[key], threshold) for threshold, passed in found]


def locked(design: Design, key: str, errors: float, runs: int, hard_labels: bool = False) -> list[bool]:
    """Whether each run passes, at the threshold that truly makes that multiple of the errors allowed."""
    level = LEVELS[key]
    threshold = design.shape.threshold_for(key, level * errors if key == "fpr" else 1 - (1 - level) * errors)
    passed = []
    for truth, score, keys in draws(design, runs):
        output = {"predictions": score >= threshold} if hard_labels else {"y_score": score, "threshold": threshold}
        passed.append(calibrate(truth, **output, **{key: level}, **keys).passed)
    return passed


def _rates(shape: Shape, thresholds: list[float | None]) -> str:
    if not (found := [threshold for threshold in thresholds if threshold is not None]):
        return "-"
    missing = f" ({len(thresholds) - len(found)} without)" if len(found) < len(thresholds) else ""
    return " / ".join(percent(fmean(map(rate, found))) for rate in (shape.recall, shape.fpr)) + missing


def _plain_row(key: str, name: str, shape: Shape, positives: int, runs: int) -> list[str]:
    design, grid = independent(shape, positives), np.linspace(0, 0.99, 100)
    found = searched(design, key, runs)
    rivals = [("bonferroni_holm", grid), ("fixed_sequence", grid if key == "recall" else grid[::-1])]
    of_mapie = [
        [
            mapie_threshold(truth, score, key, LEVELS[key], *rival)
            for truth, score, _ in draws(design, min(runs, MAPIE_RUNS))
        ]
        for rival in rivals
    ]
    rates = [_rates(shape, thresholds) for thresholds in ([t for t, _ in found[:MAPIE_RUNS]], *of_mapie)]
    return [f"`{key}: {LEVELS[key]}`", name, f"{positives:,}", rate_of(false_passes(design, key, found)), *rates]


def _locked_row(key: str, positives: int, runs: int | None) -> list[str]:
    design = independent(binormal(), positives)
    wrong = [rate_of(locked(design, key, BARELY_WORSE, runs or RUNS, hard_labels)) for hard_labels in (False, True)]
    return [
        f"`{key}: {LEVELS[key]}`",
        f"{positives:,}",
        *wrong,
        rate_of(locked(design, key, CLEARLY_BETTER, runs or 100)),
    ]


def _design_rows(runs: int) -> Iterator[list[str]]:
    normal = binormal()
    designs = {
        "500 cases of about 10, correlated 0.9": grouped(normal, about(500, 10), 0.9, one_label=True),
        "100 groups of about 30, correlated 0.5": grouped(normal, about(100, 30), 0.5),
        "1,000 positives, negatives 1:10": files.sampled_negatives(normal, 1000, 10),
        "ten score bands": sampled(independent(normal, 2000), files.ten_bands, sampled_by="score"),
    }
    for (name, design), key in product(designs.items(), ("recall", "fpr")):
        plain, told = (
            searched(design, key, count, declared) for count, declared in ((min(runs, 50), False), (runs, True))
        )
        wrong = [rate_of(false_passes(design, key, found)) for found in (plain, told)]
        at_locked = rate_of(locked(design, key, BARELY_WORSE, runs))
        yield [name, f"`{key}`", *wrong, at_locked, percent(fmean(passed for _, passed in told))]


def main(runs: int | None = None) -> None:
    normal, votes = binormal(), knn_votes()
    models = [*(("binormal", normal, positives) for positives in (50, 300, 2000)), ("kNN votes", votes, 300)]
    header = ["goal", "shape", "positives", "false pass", "the gate", "MAPIE Holm", "MAPIE sequence"]
    rows = (_plain_row(key, *model, runs or RUNS) for key in ("recall", "fpr") for model in models)
    show("Independent rows: false passes, and true recall / true false-positive rate, %", header, rows)
    header = ["goal", "positives", "false pass, locked", "false pass, hard labels", "a good model passes"]
    show(
        "Nothing searched, % of runs", header, (_locked_row(key, size, runs) for key in LEVELS for size in (100, 1000))
    )
    header = ["file", "goal", "as plain rows", "searched", "locked", "pass"]
    show("False passes with groups and weights, % of runs", header, _design_rows(runs or 100))


if __name__ == "__main__":
    main(runs_asked(__doc__))
