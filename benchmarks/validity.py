"""How often a threshold to ship truly misses its target, and the recall that it gives.

Run `python -m benchmarks.validity`; it needs MAPIE. The rows are independent, and the shapes are in `shapes.py`.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from benchmarks.shapes import TARGET, Bools, Floats, Ints, Shape, binormal, flat, knn_votes, label_noise, ledge
from benchmarks.tables import percent, rate_of, runs_asked, show
from pytest_shipgate.checks.calibration import passes
from pytest_shipgate.config.settings import Target
from pytest_shipgate.stats.bounds import wilson_lower, z_score
from pytest_shipgate.stats.scores import ClassScores, Population
from pytest_shipgate.stats.search import Calibration, Search

SEED = 1
ORDINARY = {"binormal": binormal, "kNN votes": knn_votes, "label noise": label_noise}
# These ledges were among the worst in a search over the lengths of the head and the stretch. The check `swing` fails
# about half of the runs that fall short on a long ledge, and none on a short one.
HARD = {"flat": flat, "long ledge": partial(ledge, 0.07), "short ledge": partial(ledge, 0.07, 0.3)}
SHAPES = ORDINARY | HARD
SIZES = (100, 300, 1000, 3000)  # positives
RUNS, STRICT_RUNS, RECALL_RUNS, MISUSE_RUNS = 1000, 200, 40, 100
TARGETS = {method: Target(precision=TARGET, method=method) for method in ("wilson", "strict")}


class Outcome(NamedTuple):
    short: bool  # there is a threshold, and its true precision is under the target
    recall: float  # true, and 0 without a threshold
    passed: bool

    @property
    def green_and_short(self) -> bool:
        return self.passed and self.short


def true_recall(shape: Shape, threshold: float | None) -> float:
    return 0.0 if threshold is None else shape.recall(threshold)


def samples(shape: Shape, positives: int, runs: int) -> Iterator[tuple[Bools, Floats]]:
    """Every method sees the same ones."""
    rng = np.random.default_rng([SEED, positives])
    return (shape.draw(rng, positives) for _ in range(runs))


def calibration(
    truth: Bools,
    score: Floats,
    method: str = "wilson",
    groups: Ints | None = None,
    weights: Floats | None = None,
    sampled_by: str = "label",
    prevalence: float | None = None,
) -> Calibration:
    """The gate's search on five random folds. It is several times as fast as `calibrate`, which also gives advice."""
    fold = np.random.default_rng(SEED).integers(5, size=len(truth))
    population = Population(fold if groups is None else fold[groups], 5, None, groups, weights, sampled_by)
    scores = ClassScores(score, np.flatnonzero(truth), population, prevalence=prevalence)
    return Search(scores).calibrate(TARGETS[method].rule)


def judged(shape: Shape, found: Calibration, method: str = "wilson") -> Outcome:
    short = shape.misses("precision", TARGET, found.threshold)
    return Outcome(short, true_recall(shape, found.threshold), passes(TARGETS[method], found))


def without_anchor(found: Calibration, truth: Bools, score: Floats) -> Calibration:
    """Ship the lowest threshold that passes Wilson's test, to show what the anchor costs. The folds are the same."""
    thresholds = np.unique(score[score > 0])
    fired, right = (len(some) - np.sort(some).searchsorted(thresholds) for some in (score, score[truth]))
    supported = fired >= TARGETS["wilson"].min_support
    passing = thresholds[supported & (wilson_lower(right, fired, z_score(0.95)) >= TARGET)]
    return replace(found, threshold=float(passing[0]), reached=True) if len(passing) else found


def simulate(shape: Shape, positives: int, runs: int, method: str = "wilson") -> list[Outcome]:
    return [judged(shape, calibration(*sample, method), method) for sample in samples(shape, positives, runs)]


def informed_grid(shape: Shape) -> Floats:
    """Up to 100 thresholds, down from where true recall is a half.

    A fixed sequence ends at its first failure, so it must start where many rows fire and precision is still high.
    This stands for a user who has other data to choose the start from.
    """
    recalls = np.linspace(0.5, 0.995, 100)
    below = shape.positive.cumsum() / shape.positive.sum()
    return np.unique(shape.score[below.searchsorted(1 - recalls)])[::-1]


def mapie_threshold(truth: Bools, score: Floats, fwer: str, grid: Floats) -> float | None:
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda scores: np.column_stack([1 - scores, scores]),
        "precision",
        TARGET,
        confidence_level=0.95,
        list_predict_params=grid,
        fwer_method=fwer,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns whenever no threshold qualifies
        return controller.calibrate(score, truth).best_predict_param


def _recalls(anchored: list[Outcome], plain: list[Outcome]) -> list[str]:
    """Mean recall with and without the anchor: at every threshold, and as shipped, where a red run counts as 0."""
    at_threshold = [fmean(each.recall for each in found) for found in (anchored, plain)]
    shipped = [fmean(each.recall * each.passed for each in found) for found in (anchored, plain)]
    return [f"{100 * ours:.2f} / {100 * theirs:.2f}" for ours, theirs in (at_threshold, shipped)]


def _shortfall_rows(shapes: dict[str, Shape], runs: int | None) -> Iterator[list[str]]:
    ordinary_anchored, ordinary_plain = [], []
    for name, shape in shapes.items():
        for size in SIZES:
            anchored, plain = [], []
            for sample in samples(shape, size, runs or RUNS):
                found = calibration(*sample)
                anchored.append(judged(shape, found))
                plain.append(judged(shape, without_anchor(found, *sample)))
            if name in ORDINARY:
                ordinary_anchored += anchored
                ordinary_plain += plain
            yield [
                name,
                f"{size:,}",
                rate_of(each.green_and_short for each in anchored),
                rate_of(each.short for each in anchored),
                rate_of(each.short for each in simulate(shape, size, runs or STRICT_RUNS, "strict")),
                rate_of(each.green_and_short for each in plain),
                *_recalls(anchored, plain),
            ]
    yield ["ordinary", "all", "-", "-", "-", "-", *_recalls(ordinary_anchored, ordinary_plain)]


def _recall_row(shapes: list[Shape], positives: int, runs: int) -> list[str]:
    figures = []
    for shape in shapes:
        informed = informed_grid(shape)
        for sample in samples(shape, positives, runs):
            result = judged(shape, calibration(*sample))
            thresholds = [
                calibration(*sample, "strict").threshold,
                mapie_threshold(*sample, "fixed_sequence", np.linspace(0.99, 0, 100)),
                mapie_threshold(*sample, "fixed_sequence", informed),
            ]
            figures.append([result.passed, result.recall, *(true_recall(shape, threshold) for threshold in thresholds)])
    return [f"{positives:,}", *map(percent, np.mean(figures, axis=0))]


def _misuse_row(runs: int) -> list[str]:
    """The runs that fall short when production has twice the negatives, and when the best of 10 models is taken."""
    shape, rng = binormal(), np.random.default_rng(SEED)
    shifted, chosen = [], []
    for _ in range(runs):
        models = []
        for truth, score in (shape.draw(rng, 300) for _ in range(10)):
            if (threshold := calibration(truth, score).threshold) is not None:
                models.append((np.mean(score[truth] >= threshold), threshold))
        shifted.append(shape.precision(models[0][1], negatives=2) < TARGET)
        chosen.append(shape.precision(max(models, key=lambda model: model[0])[1]) < TARGET)
    return [rate_of(shifted), rate_of(chosen)]


def main(runs: int | None = None) -> None:
    shapes = {name: make() for name, make in SHAPES.items()}
    header = ["shape", "positives", "green and short", "short", "short, `strict`", "green and short, no anchor"]
    show(
        "Runs, and true recall, %",
        [*header, "recall / no anchor", "shipped / no anchor"],
        _shortfall_rows(shapes, runs),
    )
    ordinary = [shapes[name] for name in ORDINARY]
    title = f"Ordinary shapes, %. The best true recall is {percent(fmean(shape.best_recall for shape in ordinary))}"
    header = ["positives", "runs that pass", "recall", "`strict`", "MAPIE", "MAPIE, informed"]
    show(title, header, (_recall_row(ordinary, size, runs or RECALL_RUNS) for size in SIZES[:3]))
    header = ["twice the negatives in production", "best of 10 equal models"]
    show("Runs that fall short with a condition broken, %", header, [_misuse_row(runs or MISUSE_RUNS)])


if __name__ == "__main__":
    main(runs_asked(__doc__))
