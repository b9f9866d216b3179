"""False alarms and power of the `regression` check. Run `python -m benchmarks.regression`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from statistics import median

import numpy as np

from benchmarks.shapes import TARGET, layer_labels, layer_scores, markdown, rate
from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.baseline.store import baseline_of
from pytest_shipgate.config.model import Layer, Target
from pytest_shipgate.facts import Change
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.stats.arrays import Floats, Ints

SEED = 2
CLASSES = 20
RECALL, DROP = 0.8, 0.1
CORRELATION = 0.9
TOLERANCE = 0.02
# Positives per class, to the runs of the equal models and of each other case. Rare alarms need the most runs.
RUNS = {50: (200, 100), 100: (200, 100), 300: (600, 150), 1000: (600, 250)}

_LAYER = Layer("simulated", Target(TARGET))

Comparison = list[Change]  # one per class; the first is the class that drops


def judge(labels: Ints, scores: Floats, folds: Ints, reference: Reference) -> LayerResult:
    data = read_arrays(Arrays(labels, scores, list(range(scores.shape[1])), folds), _LAYER.source)
    return judge_layer(_LAYER, data, reference, ReportNeeds(), Progress())


def compare(rng: np.random.Generator, positives: int, cases: list[str]) -> Iterator[tuple[str, Comparison]]:
    """Record one baseline, and judge a candidate of each case against it."""
    labels = layer_labels(rng, CLASSES, positives)
    folds = np.arange(len(labels)) % 5
    noise, fresh = rng.normal(size=(2, len(labels), CLASSES))
    related = CORRELATION * noise + math.sqrt(1 - CORRELATION**2) * fresh
    recalls = [RECALL] * CLASSES
    scores = layer_scores(labels, noise, recalls)
    reference = Reference(baseline_of(GateResult([judge(labels, scores, folds, Reference({}, updating=True))])))
    candidates = {
        "equal": (layer_scores(labels, related, recalls), folds),
        "reshuffled": (scores, rng.permutation(folds)),
        "drop": (layer_scores(labels, related, [RECALL - DROP, *recalls[1:]]), folds),
    }
    for case in cases:
        changes = {result.name: result.change for result in judge(labels, *candidates[case], reference).classes}
        yield case, [change for index in range(CLASSES) if (change := changes[str(index)])]


def simulate(positives: int, runs: dict[str, int]) -> dict[str, list[Comparison]]:
    found: dict[str, list[Comparison]] = {case: [] for case in runs}
    for run in range(max(runs.values())):
        rng = np.random.default_rng([SEED, positives, run])
        for case, comparison in compare(rng, positives, [case for case in runs if run < runs[case]]):
            found[case].append(comparison)
    return found


def alarms(comparisons: list[Comparison]) -> int:
    return sum(any(change.state == "dropped" for change in changes) for changes in comparisons)


def caught(comparisons: list[Comparison]) -> int:
    return sum(changes[0].state == "dropped" for changes in comparisons)


def _over_tolerance(change: Change) -> bool:
    return round((change.drop or 0) - TOLERANCE, 12) > 0


def _alarm_row(name: str, positives: int, comparisons: list[Comparison]) -> list[str]:
    runs, over = len(comparisons), [list(map(_over_tolerance, changes)) for changes in comparisons]
    rates = rate(alarms(comparisons), runs), rate(sum(map(any, over)), runs), rate(sum(map(sum, over)), runs * CLASSES)
    return [name, f"{positives:,}", str(runs), *rates]


def _power_row(positives: int, comparisons: list[Comparison]) -> list[str]:
    runs, changes = len(comparisons), [changes[0] for changes in comparisons]
    return [
        f"{positives:,}",
        str(runs),
        rate(caught(comparisons), runs),
        rate(sum(map(_over_tolerance, changes)), runs),
        f"{100 * median(change.detectable or 0 for change in changes):.1f}",
    ]


def main() -> None:
    found = {
        positives: simulate(positives, {"equal": many, "reshuffled": few, "drop": few})
        for positives, (many, few) in RUNS.items()
    }
    names = {"equal": "equally good model", "reshuffled": "same scores, new folds"}
    header = ["candidate", "positives", "runs", "`regression` alarms, %", "2-point tolerance, %", "same, per class, %"]
    print(markdown(header, [_alarm_row(names[case], size, found[size][case]) for case in names for size in RUNS]))
    header = ["positives", "runs", "`regression` catches, %", "2-point tolerance, %", "median detectable drop, points"]
    print("\n" + markdown(header, [_power_row(size, found[size]["drop"]) for size in RUNS]))


if __name__ == "__main__":
    main()
