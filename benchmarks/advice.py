"""Whether a diagnosis can be followed. Run `python -m benchmarks.advice`."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from benchmarks.shapes import TARGET, Shape, binormal, knn_votes, label_noise, perfect
from benchmarks.tables import markdown, rate, runs_asked, show
from pytest_shipgate import calibrate
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.goals import PRECISION, Goal
from pytest_shipgate.stats.planning import growth_needed

SEED = 3
METHODS = ("wilson", "strict")
GOOD = {
    "perfect": perfect,
    "binormal": binormal,
    "kNN votes": knn_votes,
    "label noise": label_noise,
    "weaker binormal": partial(binormal, 2.5),
}
SIZES = (10, 40, 100)  # positives at first
RUNS, SUGGESTION_RUNS = 60, 10


def follow_suggestions(shape: Shape, positives: int, method: str, runs: int) -> Iterator[bool]:
    """For each failure that suggests a target, whether the same rows pass at that target."""
    rng = np.random.default_rng([SEED, positives])
    for _ in range(runs):
        sample = shape.draw(rng, positives)
        if suggestion := calibrate(*sample, precision=TARGET, method=method).suggestion:
            yield calibrate(*sample, precision=suggestion.precision, method=method).passed


def follow_sizes(shape: Shape, positives: int, method: str, runs: int) -> Counter[str]:
    """Counts the causes diagnosed, and the classes that pass once the labels asked for are `added`."""
    rng, tally = np.random.default_rng([SEED, positives]), Counter[str]()
    judge = partial(calibrate, precision=TARGET, method=method)
    for _ in range(runs):
        sample = shape.draw(rng, positives)
        if (diagnosis := judge(*sample).diagnosis) is None:
            continue
        tally[diagnosis.cause] += 1
        if more := diagnosis.more_positives:
            tally["added"] += judge(*map(np.concatenate, zip(sample, shape.draw(rng, more), strict=True))).passed
    return tally


def fewest_positives(precision: float) -> int:
    """The fewest with which a perfect model passes, when they are spread evenly over five folds."""

    def passes(positives: int) -> bool:
        truth, folds = np.arange(2 * positives) < positives, np.arange(2 * positives) % 5
        result = calibrate(truth, truth.astype(float), precision=precision, folds=folds)
        return result.passed

    return bisect_left(range(round(20 / (1 - precision))), True, lo=5, key=passes)


def positives_needed(true_precision: float, target: float) -> int:
    """The diagnosis's estimate, for a model that finds nearly every positive at this true precision."""
    p = np.array([true_precision])
    # One positive brings 1/p predictions, so the growth from there is the number of positives.
    return round(growth_needed(Rule(Goal(PRECISION, target), min_support=20), 5, p, 1 / p, 1 / p, positives=1))


def labels_table() -> str:
    rows = []
    for target in (0.8, 0.9, 0.95, 0.99):
        needed = [positives_needed(1 - (1 - target) * errors, target) for errors in (0.25, 0.5, 0.75)]
        rows.append([str(target), *(f"{count:,}" for count in (fewest_positives(target), *needed))])
    return markdown(["target", "no errors", "a quarter", "half", "three quarters"], rows)


def _suggestion_row(method: str, runs: int) -> list[str]:
    shapes = [binormal(1), binormal(2), *(make() for make in GOOD.values())]
    settings = product(shapes, (*SIZES, 1000))
    passed = [ok for shape, size in settings for ok in follow_suggestions(shape, size, method, runs)]
    return [f"`{method}`", f"{len(passed):,}", f"{sum(passed):,}"]


def _size_rows(runs: int) -> Iterator[list[str]]:
    tallies = {}
    for name, make in GOOD.items():
        tallies[name] = [follow_sizes(make(), size, "wilson", runs) for size in SIZES]
    tallies["all five"] = [sum(column, Counter[str]()) for column in zip(*tallies.values(), strict=True)]
    for name, by_size in tallies.items():
        total = sum(by_size, Counter[str]())
        passing = (rate(tally["added"], tally["labels"]) for tally in (*by_size, total))
        yield [name, *passing, str(total["labels"]), str(total["model"])]


def main(runs: int | None = None) -> None:
    print(labels_table())
    rows = (_suggestion_row(method, runs or SUGGESTION_RUNS) for method in METHODS)
    show("Suggested targets", ["method", "targets suggested", "passed"], rows)
    header = ["model", *map(str, SIZES), "all", "told to label more", "told that the model falls short"]
    show(
        "Good models that pass with the labels asked for, %, by the positives at first",
        header,
        _size_rows(runs or RUNS),
    )


if __name__ == "__main__":
    main(runs_asked(__doc__))
