"""Whether `slices` finds a bad slice, and stays quiet without one. Run `python -m benchmarks.slices`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.project import gate, project
from benchmarks.shapes import TARGET, binormal, layer_labels, layer_scores
from benchmarks.tables import rate, runs_asked, show
from pytest_shipgate import evaluate

SEED = 3
SLICE_RUNS, SITE_RUNS, DEAF_RUNS = 100, 100, 50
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
    keys = {"precision": 0.5, "threshold": threshold, "slices": {"site": {"min_recall": FLOOR}}}
    with project() as folder:
        for run in range(runs):
            truth, score = shape.draw(rng, positives * sites)
            site = np.where(truth, truth.cumsum(), (~truth).cumsum()) % sites
            score[truth & (site == 0) & (rng.random(len(truth)) > first_recall / recall)] = 0
            pl.DataFrame({"label": truth, "score": score, "site": site}).write_parquet(folder / f"{run}.parquet")
        report = gate(folder, {"layers": {f"run {run}": {"scores": f"{run}.parquet", **keys} for run in range(runs)}})
    for layer in report:
        yield [cell["value"] for cell in layer["classes"][0]["slices"] if cell["status"] == "fail"]


def _site_row(positives: int, sites: int, runs: int, deaf_runs: int) -> list[str]:
    alarms = sum(map(bool, failing_sites(positives, sites, FLOOR, FLOOR, runs)))
    caught = (sum("0" in found for found in failing_sites(positives, sites, 0.92, r, deaf_runs)) for r in (0, 0.7))
    return [str(sites), str(positives), rate(alarms, runs), *(rate(hits, deaf_runs) for hits in caught)]


def _slice_row(positives: int, slices: int, runs: int) -> list[str]:
    alarms = (slice_alarms(positives, slices, runs, planted) for planted in (False, True))
    return [f"{positives:,}", str(slices), *(rate(hits, runs) for hits in alarms)]


def main(runs: int | None = None) -> None:
    rows = (_slice_row(*size, runs or SLICE_RUNS) for size in ((300, 4), (1000, 4)))
    show("Precision, % of runs", ["positives", "slices", "random slices fail", "planted slice caught"], rows)
    header = ["sites", "positives a site", "false alarms", "deaf site caught", "site at 70% caught"]
    show(
        "A floor on recall, % of runs",
        header,
        (_site_row(*size, runs or SITE_RUNS, runs or DEAF_RUNS) for size in ((30, 10),)),
    )


if __name__ == "__main__":
    main(runs_asked(__doc__))
