"""Whether `slices` finds a bad slice, and stays quiet without one. Run `python -m benchmarks.slices`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks.layers import NO_ADVICE
from benchmarks.shapes import TARGET, binormal, layer_labels, layer_scores
from benchmarks.tables import rate, show
from pytest_shipgate import evaluate
from pytest_shipgate.config.model import Layer
from pytest_shipgate.config.target import Target
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.stats.goals import RECALL, Goal

SEED = 3
SLICE_RUNS, SITE_RUNS, DEAF_RUNS = 500, 150, 50
SLICE_CLASSES, SLICE_RECALL, SLICE_SPOILED = 5, 0.8, 0.25
FLOOR = 0.85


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
            alarms += "slices" in result["0"].failed and "'region' is '0':" in result["0"].message
        else:
            alarms += any("slices" in found.failed for found in result.values())
    return alarms


def failing_sites(positives: int, sites: int, recall: float, first_recall: float, runs: int) -> Iterator[list[str]]:
    """Each run's sites that fail `min_recall`. At the locked threshold they have `recall`, and site 0 its own."""
    shape, rng = binormal(), np.random.default_rng([SEED, positives, sites])
    threshold = shape.threshold_for("recall", recall)
    layer = Layer("", Target(precision=0.5, threshold=threshold), slice_limits={"site": (Goal(RECALL, FLOOR),)})
    for _ in range(runs):
        truth, score = shape.draw(rng, positives * sites)
        site = np.where(truth, truth.cumsum(), (~truth).cumsum()) % sites
        score[truth & (site == 0) & (rng.random(len(truth)) > first_recall / recall)] = 0
        data = read_arrays(Arrays(truth, score, slices={"site": site}, one_class=True), layer.source)
        (result,) = judge_layer(layer, data, None, NO_ADVICE, Progress()).classes
        yield [cell.value for cell in result.slices if cell.status == "fail"]


def _site_row(positives: int, sites: int) -> list[str]:
    alarms = sum(map(bool, failing_sites(positives, sites, FLOOR, FLOOR, SITE_RUNS)))
    caught = (sum("0" in found for found in failing_sites(positives, sites, 0.92, r, DEAF_RUNS)) for r in (0, 0.7))
    return [str(sites), str(positives), rate(alarms, SITE_RUNS), *(rate(hits, DEAF_RUNS) for hits in caught)]


def _slice_row(positives: int, slices: int) -> list[str]:
    alarms = (slice_alarms(positives, slices, SLICE_RUNS, planted) for planted in (False, True))
    return [f"{positives:,}", str(slices), *(rate(hits, SLICE_RUNS) for hits in alarms)]


def main() -> None:
    rows = (_slice_row(positives, slices) for positives, slices in product((300, 1000, 5000), (4, 20)))
    show("Precision, % of runs", ["positives", "slices", "random slices fail", "planted slice caught"], rows)
    header = ["sites", "positives a site", "false alarms", "deaf site caught", "site at 70% caught"]
    show(
        "A floor on recall, % of runs",
        header,
        (_site_row(*size) for size in ((100, 10), (30, 10), (30, 100), (5, 100))),
    )


if __name__ == "__main__":
    main()
