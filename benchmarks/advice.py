"""Whether a diagnosis can be followed. Run `python -m benchmarks.advice`."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from benchmarks.shapes import TARGET, Floats, Shape, binormal, knn_votes, label_noise, perfect
from benchmarks.tables import markdown, rate, rate_of, runs_asked, show
from pytest_shipgate import calibrate

SEED = 3
METHODS = ("wilson", "strict")
GOOD = {
    "perfect": perfect,
    "binormal": binormal,
    "kNN votes": knn_votes,
    "label noise": label_noise,
    "weaker binormal": partial(binormal, 2.5),
}
SIZES = (3, 10, 20, 40, 100)
GOAL_SIZES = (10, 40, 100)
RUNS, SUGGESTION_RUNS, GOAL_RUNS = 400, 20, 60
FEWEST_SHOWN = 30  # diagnoses; a rate from fewer says little


def follow_suggestions(shape: Shape, positives: int, method: str, runs: int) -> Iterator[bool]:
    """For each failure that suggests a target, whether the same rows pass at that target."""
    rng = np.random.default_rng([SEED, positives])
    for _ in range(runs):
        sample = shape.draw(rng, positives)
        if suggestion := calibrate(*sample, precision=TARGET, method=method).suggestion:
            yield calibrate(*sample, precision=suggestion.precision, method=method).passed


def follow_sizes(shape: Shape, positives: int, method: str, runs: int) -> Counter[str]:
    """Counts the causes diagnosed, and the classes that pass once the labels asked for are `added`, or all `new`."""
    rng, tally = np.random.default_rng([SEED, positives]), Counter[str]()
    judge = partial(calibrate, precision=TARGET, method=method)
    for _ in range(runs):
        sample = shape.draw(rng, positives)
        if (diagnosis := judge(*sample).diagnosis) is None:
            continue
        tally[diagnosis.cause] += 1
        if more := diagnosis.more_positives:
            tally["added"] += judge(*map(np.concatenate, zip(sample, shape.draw(rng, more), strict=True))).passed
            tally["new"] += judge(*shape.draw(rng, positives + more)).passed
    return tally


def fewest_positives(precision: float, method: str) -> int:
    """The fewest with which a perfect model passes, when they are spread evenly over five folds."""

    def passes(positives: int) -> bool:
        truth, folds = np.arange(2 * positives) < positives, np.arange(2 * positives) % 5
        result = calibrate(truth, truth.astype(float), precision=precision, method=method, folds=folds)
        return result.passed

    return bisect_left(range(round(20 / (1 - precision))), True, lo=5, key=passes)


def predictions_needed(p: Floats, target: float, method: str) -> Floats:
    """Predictions at true precision `p` that clear the target in five folds, four times in five."""
    noise = 0.842 * np.sqrt(p * (1 - p))
    if method == "wilson":
        rows = ((1.645 * math.sqrt(target * (1 - target)) + noise) / (p - target)) ** 2
    else:
        # The first single bet to win: n * drift - sqrt(n) * spread >= bar is a quadratic in sqrt(n).
        rows = np.full(len(p), np.inf)
        for kept, stake in ((0.1, 0.4), (0.4, 0.3), (0.7, 0.2), (0.9, 0.1)):
            hit, error = math.log((1 - kept * (1 - target)) / target), math.log(kept)
            drift = np.maximum(p * hit + (1 - p) * error, 1e-30)
            spread, bar = noise * (hit - error), -math.log(0.05 * stake)
            rows = np.minimum(rows, ((spread + np.sqrt(spread**2 + 4 * drift * bar)) / (2 * drift)) ** 2)
    support = 20 + 2 * math.sqrt(20 / 4)  # the default `min_support`, with room for uneven folds
    return np.maximum(support, rows * 5 / 4)


def labels_table() -> str:
    rows = []
    for precision, method in product((0.8, 0.9, 0.95, 0.98, 0.99), METHODS):
        true = 1 - (1 - precision) * np.array([0.25, 0.5, 0.75])
        needed = np.ceil(predictions_needed(true, precision, method))
        rows.append(
            [str(precision), f"`{method}`", *(f"{n:,.0f}" for n in (fewest_positives(precision, method), *needed))]
        )
    return markdown(["target", "method", "no errors", "a quarter", "half", "three quarters"], rows)


def _suggestion_row(method: str, runs: int) -> list[str]:
    shapes = [binormal(1), binormal(2), *(make() for make in GOOD.values())]
    settings = product(shapes, (*SIZES, 1000))
    passed = [ok for shape, size in settings for ok in follow_suggestions(shape, size, method, runs)]
    return [f"`{method}`", f"{len(passed):,}", f"{sum(passed):,}"]


def _size_rows(method: str, runs: int) -> list[list[str]]:
    def passing(tally: Counter[str], how: str) -> str:
        return rate(tally[how], tally["labels"]) if tally["labels"] >= FEWEST_SHOWN else "-"

    def blamed(tally: Counter[str]) -> str:
        return rate(tally["model"], runs * len(GOOD))

    found = {name: [follow_sizes(make(), size, method, runs) for size in SIZES] for name, make in GOOD.items()}
    pooled = [sum(column, Counter[str]()) for column in zip(*found.values(), strict=True)]
    rows = [[name, *(passing(tally, "added") for tally in tallies)] for name, tallies in found.items()]
    rows.append(["all five", *(passing(tally, "added") for tally in pooled)])
    rows.append(["all five, on new rows", *(passing(tally, "new") for tally in pooled)])
    rows.append(["all five, told `model` instead", *map(blamed, pooled)])
    return [[f"`{method}`", *row] for row in rows]


def follow_more(shape: Shape, positives: int, keys: dict[str, float], runs: int) -> list[bool]:
    """For each class that is asked for more labels, whether it passes with them. Other rows come in proportion."""
    rng, passed = np.random.default_rng([SEED, positives]), []
    for _ in range(runs):
        sample = shape.draw(rng, positives)
        if asked := re.search(r"about ([\d,]+) more (positive|negative)", calibrate(*sample, **keys).message):
            more = int(asked[1].replace(",", ""))
            if asked[2] == "positive":
                added = shape.draw(rng, more)
            else:
                truth = np.arange(round(more / (1 - shape.prevalence))) >= more
                added = truth, shape.scores(truth, rng.random(len(truth)))
            passed.append(calibrate(*map(np.concatenate, zip(sample, added, strict=True)), **keys).passed)
    return passed


def _goal_rows(runs: int) -> Iterator[list[str]]:
    shape = binormal()
    goals = {
        "`recall: 0.95`": {"recall": 0.95},
        "`fpr: 0.01`": {"fpr": 0.01},
        "locked, `recall: 0.9`": {"recall": 0.9, "threshold": shape.threshold_for("recall", 0.95)},
        "locked, `fpr: 0.02`": {"fpr": 0.02, "threshold": shape.threshold_for("fpr", 0.01)},
        "locked, `precision: 0.9`": {"precision": 0.9, "threshold": shape.threshold_for("precision", 0.95)},
    }
    for name, keys in goals.items():
        found = (follow_more(shape, size, keys, runs) for size in GOAL_SIZES)
        yield [name, *(rate_of(passed) if len(passed) >= FEWEST_SHOWN else "-" for passed in found)]


def main(runs: int | None = None) -> None:
    print(labels_table())
    rows = (_suggestion_row(method, runs or SUGGESTION_RUNS) for method in METHODS)
    show("Suggested targets", ["method", "targets suggested", "passed"], rows)
    rows = (row for method in METHODS for row in _size_rows(method, runs or RUNS))
    show("Passing at the suggested size, %, by the positives at first", ["method", "model", *map(str, SIZES)], rows)
    show("The same for other goals", ["goal", *map(str, GOAL_SIZES)], _goal_rows(runs or GOAL_RUNS))


if __name__ == "__main__":
    main(runs_asked(__doc__))
