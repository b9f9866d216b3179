"""A precision goal on files that are not like production. Run `python -m benchmarks.designs`."""

from __future__ import annotations

from statistics import fmean

import numpy as np

from benchmarks import files
from benchmarks.files import Design, equal, grouped, independent, sampled, sampled_negatives, shifted
from benchmarks.shapes import binormal, ledge
from benchmarks.tables import percent, rate_of, runs_asked, show
from benchmarks.validity import Outcome, calibration, judged

SEED = 4
RUNS, UNDECLARED_RUNS = 200, 50


def designs() -> dict[str, Design]:
    """The last three break what the bound supposes, and show its limits."""
    normal = binormal()
    return {
        "200 groups of 20, correlated 0.3": grouped(normal, equal(200, 20), 0.3),
        "10 groups of 400, correlated 0.3": grouped(normal, equal(10, 400), 0.3),
        "1,000 positives, one negative in 10 labelled": sampled_negatives(normal, 1000, 10),
        "short ledge, 2,000 positives, one negative in 2 labelled": sampled_negatives(ledge(0.07, 0.3), 2000, 2),
        "ten score bands of 100 labels": sampled(independent(normal, 4000), files.ten_bands, sampled_by="score"),
        "2,000 rows of each label, 5% in production": shifted(normal, 2000, 2000, 0.05),
        "60 very uneven groups, correlated 0.8": grouped(normal, files.skewed(60, 50), 0.8),
        "200 groups of 25, 1% wrong as a whole": files.wrong_groups(normal, 200, 25, 0.01),
        "an untrue `sampled_by: score`": sampled(independent(normal, 1000), files.thin_source, sampled_by="score"),
    }


def simulate(design: Design, runs: int, declared: bool = True) -> list[Outcome]:
    """Without `declared`, the gate takes the same files for plain rows."""
    outcomes = []
    for run in range(runs):
        truth, score, keys = design.draw(np.random.default_rng([SEED, run]))
        outcomes.append(judged(design.shape, calibration(truth, score, **(keys if declared else {}))))
    return outcomes


def _row(name: str, design: Design, runs: int | None) -> list[str]:
    undeclared, declared = simulate(design, runs or UNDECLARED_RUNS, declared=False), simulate(design, runs or RUNS)
    return [
        name,
        *(rate_of(each.green_and_short for each in found) for found in (undeclared, declared)),
        percent(fmean(each.recall for each in declared)),
        percent(design.shape.best_recall),
    ]


def main(runs: int | None = None) -> None:
    rows = (_row(name, design, runs) for name, design in designs().items())
    show("Green and short, and true recall, %", ["file", "undeclared", "declared", "recall", "best recall"], rows)


if __name__ == "__main__":
    main(runs_asked(__doc__))
