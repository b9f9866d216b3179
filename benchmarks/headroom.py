"""How often a pass survives an equally good retrain. Run `python -m benchmarks.headroom`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from unittest import mock

import numpy as np

from benchmarks import files
from benchmarks.files import Design
from benchmarks.layers import NO_ADVICE, Rows, Setting, scored
from benchmarks.shapes import binormal, heavy_tails, knn_votes, label_noise
from benchmarks.tables import rate_of, show
from pytest_shipgate.api.keywords import layer_of
from pytest_shipgate.config.model import ClassConfig
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure import headroom
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.arrays import Floats

SEED = 6
POSITIVES, LAYERS, RETRAINS = 100, 15, 2
RECALLS = np.linspace(0.6, 0.97, 20)  # true, at the target: from classes that fail to those that pass with room
KINDS = ("steady pass", "fragile pass", "suggested target", "target with headroom")


def _judge(rows: Rows, noise: Floats, levels: dict[str, float], needs: ReportNeeds = NO_ADVICE) -> list[ClassResult]:
    """With `levels`, only those classes are judged, each at its own precision."""
    layer = layer_of({"precision": 0.9}, hard_labels=False)
    if levels:
        classes = {name: ClassConfig(layer.target.at(level), 0) for name, level in levels.items()}
        layer = replace(layer, classes=classes, ignore=("*",))
    arrays = Arrays(rows.truth.argmax(axis=1), scored(rows, noise, RECALLS), range(len(RECALLS)))
    return judge_layer(layer, read_arrays(arrays, layer.source), None, needs, Progress()).classes


def _levels(results: list[ClassResult]) -> list[dict[str, float]]:
    """For each of `KINDS`, its classes and the precision that each is then held to."""
    return [
        {c.name: c.target.goal.level for c in results if c.meets_target and not c.fragile},
        {c.name: c.target.goal.level for c in results if c.fragile},
        {c.name: c.suggestion.precision for c in results if c.suggestion},
        {c.name: c.headroom for c in results if c.headroom},
    ]


def red_on_retrains(correlations: tuple[float, ...], layers: int) -> dict[tuple[str, float], list[bool]]:
    """Whether each class of each kind fails, on retrains whose noise is correlated so with the first model's."""
    red = defaultdict(list)
    for run in range(layers):
        rng, setting = np.random.default_rng([SEED, run]), Setting(POSITIVES)
        rows = setting.rows(rng)
        noise = setting.noise(rng, rows)
        kinds = dict(zip(KINDS, _levels(_judge(rows, noise, {}, ReportNeeds())), strict=True))
        for correlation in correlations * RETRAINS:
            retrained = replace(setting, correlation=correlation).retrained(rng, rows, noise)
            for kind, levels in kinds.items():
                red[kind, correlation] += (
                    [c.status == "fail" for c in _judge(rows, retrained, levels)] if levels else []
                )
    return red


def skipped_halves(design: Design, keys: dict[str, Any], runs: int) -> Iterator[int]:
    """For each run in which the half samples are skipped as needless, how many of the 64 fail when they are run."""
    shortcut = headroom._is_plainly_steady
    for run in range(runs):
        truth, score, drawn = design.draw(np.random.default_rng([SEED, run]))
        layer = layer_of(keys, hard_labels=False)
        arrays = Arrays(truth, score, groups=drawn.get("groups"), weights=drawn.get("weights"), one_class=True)
        data = read_arrays(arrays, layer.source)
        (quick,) = judge_layer(layer, data, None, NO_ADVICE, Progress()).classes
        if quick.meets_target and shortcut(quick):
            with mock.patch.object(headroom, shortcut.__name__, return_value=False):
                (full,) = judge_layer(layer, data, None, ReportNeeds(), Progress()).classes
            yield full.failing_halves


def _shortcut_rows(runs: int = 20) -> Iterator[list[str]]:
    shapes = {
        "binormal": binormal(),
        "kNN votes": knn_votes(),
        "label noise": label_noise(),
        "heavy tails": heavy_tails(),
    }
    cases = {name: (files.independent(shape, 3000), {"precision": 0.9}) for name, shape in shapes.items()}
    plain = files.independent(binormal(), 3000)
    cases |= {
        "heavy tails, `strict`": (cases["heavy tails"][0], {"precision": 0.9, "method": "strict"}),
        "`min_recall: 0.79`": (plain, {"precision": 0.9, "min_recall": 0.79}),
        "`recall: 0.99`": (plain, {"recall": 0.99}),
        "`fpr: 0.01`": (plain, {"fpr": 0.01}),
        "`recall: 0.998`": (plain, {"recall": 0.998}),
        "pairs, correlated 0.5": (files.grouped(binormal(), files.equal(10_000, 2), 0.5), {"precision": 0.9}),
    }
    for name, (design, keys) in cases.items():
        failing = list(skipped_halves(design, keys, runs))
        yield [
            name,
            *map(str, (len(failing), sum(count > 0 for count in failing), sum(count > 8 for count in failing))),
        ]


def main() -> None:
    correlations = (0.99, 0.9)
    red = red_on_retrains(correlations, LAYERS)
    rows = (
        [kind, str(len(red[kind, 0.9]) // RETRAINS), *(rate_of(red[kind, c]) for c in correlations)] for kind in KINDS
    )
    show("Classes that fail on a retrain, %", ["class", "classes", *(f"correlated {c}" for c in correlations)], rows)
    show("Skipped half samples, runs of 20", ["class", "skipped", "some would fail", "truly fragile"], _shortcut_rows())


if __name__ == "__main__":
    main()
