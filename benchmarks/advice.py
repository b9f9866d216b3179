"""Whether a diagnosis can be followed, and a slice's verdict trusted. Run `python -m benchmarks.advice`."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from benchmarks.shapes import (
    TARGET,
    Shape,
    binormal,
    knn_votes,
    label_noise,
    layer_labels,
    layer_scores,
    markdown,
    perfect,
    rate,
)
from pytest_shipgate import calibrate, evaluate
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.goals import PRECISION, Goal
from pytest_shipgate.stats.planning import predictions_needed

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
RUNS, SUGGESTION_RUNS, SLICE_RUNS = 400, 40, 500
FEWEST_SHOWN = 30  # diagnoses; a rate from fewer says little
SLICE_CLASSES, SLICE_RECALL, SLICE_SPOILED = 5, 0.8, 0.25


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


def slice_alarms(positives: int, slices: int, runs: int, planted: bool) -> int:
    """Runs in which `slices` fails any class or, with a planted fault, names the class and slice that have it."""
    rng, alarms = np.random.default_rng([SEED, positives, slices]), 0
    for _ in range(runs):
        labels = layer_labels(rng, SLICE_CLASSES, positives)
        scores = layer_scores(labels, rng.normal(size=(len(labels), SLICE_CLASSES)), [SLICE_RECALL] * SLICE_CLASSES)
        region = rng.integers(slices, size=len(labels))
        if planted:  # rows that look like class 0 and are not
            labels[(labels == 0) & (region == 0) & (rng.random(len(labels)) < SLICE_SPOILED)] = 1
        result = evaluate(labels, scores, precision=TARGET, classes=range(SLICE_CLASSES), slices={"region": region})
        if planted:
            alarms += "slices" in result["0"].failed and "'region' is '0'," in result["0"].message
        else:
            alarms += any("slices" in found.failed for found in result.values())
    return alarms


def fewest_positives(precision: float, method: str) -> int:
    """The fewest with which a perfect model passes, when they are spread evenly over five folds."""

    def passes(positives: int) -> bool:
        truth, folds = np.arange(2 * positives) < positives, np.arange(2 * positives) % 5
        result = calibrate(truth, truth.astype(float), precision=precision, method=method, folds=folds)
        return result.passed

    return bisect_left(range(round(20 / (1 - precision))), True, lo=5, key=passes)


def labels_table() -> str:
    rows = []
    for precision, method in product((0.8, 0.9, 0.95, 0.98, 0.99), METHODS):
        true = 1 - (1 - precision) * np.array([0.25, 0.5, 0.75])
        needed = np.ceil(
            predictions_needed(
                true, Rule(Goal(PRECISION, precision), 20, "strict" if method == "strict" else "wilson"), 5
            )
        )
        rows.append(
            [str(precision), f"`{method}`", *(f"{n:,.0f}" for n in (fewest_positives(precision, method), *needed))]
        )
    return markdown(["target", "method", "no errors", "a quarter", "half", "three quarters"], rows)


def _suggestion_row(method: str) -> list[str]:
    shapes = [binormal(1), binormal(2), *(make() for make in GOOD.values())]
    settings = product(shapes, (*SIZES, 1000))
    passed = [ok for shape, size in settings for ok in follow_suggestions(shape, size, method, SUGGESTION_RUNS)]
    return [f"`{method}`", f"{len(passed):,}", f"{sum(passed):,}"]


def _size_rows(method: str) -> list[list[str]]:
    def passing(tally: Counter[str], how: str) -> str:
        return rate(tally[how], tally["labels"]) if tally["labels"] >= FEWEST_SHOWN else "-"

    def blamed(tally: Counter[str]) -> str:
        return rate(tally["model"], RUNS * len(GOOD))

    found = {name: [follow_sizes(make(), size, method, RUNS) for size in SIZES] for name, make in GOOD.items()}
    pooled = [sum(column, Counter[str]()) for column in zip(*found.values(), strict=True)]
    rows = [[name, *(passing(tally, "added") for tally in tallies)] for name, tallies in found.items()]
    rows.append(["all five", *(passing(tally, "added") for tally in pooled)])
    rows.append(["all five, on new rows", *(passing(tally, "new") for tally in pooled)])
    rows.append(["all five, told `model` instead", *map(blamed, pooled)])
    return [[f"`{method}`", *row] for row in rows]


def _slice_row(positives: int, slices: int) -> list[str]:
    alarms = (slice_alarms(positives, slices, SLICE_RUNS, planted) for planted in (False, True))
    return [f"{positives:,}", str(slices), *(rate(hits, SLICE_RUNS) for hits in alarms)]


def main() -> None:
    print(labels_table())
    print("\n" + markdown(["method", "targets suggested", "passed"], [_suggestion_row(method) for method in METHODS]))
    print("\nPassing at the suggested size, %, by the positives at first\n")
    print(markdown(["method", "model", *map(str, SIZES)], [row for method in METHODS for row in _size_rows(method)]))
    rows = [_slice_row(positives, slices) for positives, slices in product((300, 1000, 5000), (4, 20))]
    print("\n" + markdown(["positives", "slices", "random slices fail, %", "planted slice caught, %"], rows))


if __name__ == "__main__":
    main()
