"""A precision goal on files that are not like production. Run `python -m benchmarks.designs`."""

from __future__ import annotations

from statistics import fmean

import numpy as np

from benchmarks import files
from benchmarks.files import Design, about, equal, grouped, independent, sampled, sampled_negatives, shifted
from benchmarks.shapes import TARGET, binormal, heavy_tails, knn_votes, label_noise
from benchmarks.tables import percent, rate_of, runs_asked, show
from benchmarks.validity import Outcome, outcome
from pytest_shipgate import calibrate

SEED = 4
RUNS = {"wilson": 400, "strict": 100}  # `wilson` is the nearer to its limit, so it needs the finer figure
PLAIN_RUNS = 50


def with_groups() -> dict[str, Design]:
    normal, votes = binormal(), knn_votes()
    shapes = {"kNN votes": votes, "heavy tails": heavy_tails(), "label noise": label_noise()}
    return {
        "200 groups of 50, independent rows": grouped(normal, equal(200, 50), 0),
        "200 groups of 50, correlated 0.3": grouped(normal, equal(200, 50), 0.3),
        "2,000 groups of about 5 copies": grouped(normal, about(2000, 5), 1, one_label=True),
        **{
            f"600 cases of 8, correlated 0.8, {name}": grouped(shape, equal(600, 8), 0.8, one_label=True)
            for name, shape in shapes.items()
        },
        "1,000 cases of uneven size, 4 on average, correlated 0.6": grouped(
            normal, files.geometric(1000, 4), 0.6, one_label=True
        ),
        "100 groups of about 30, correlated 0.5, kNN votes": grouped(votes, about(100, 30), 0.5),
    }


def with_weights() -> dict[str, Design]:
    normal, rare = binormal(), binormal(4).at_prevalence(0.02)
    cases = grouped(normal, about(3000, 4), 0.6, one_label=True)
    return {
        "1,000 positives, negatives 1:10": sampled_negatives(normal, 1000, 10),
        "3,000 positives at 2%, negatives 1:50, normals 4 apart": sampled_negatives(rare, 3000, 50),
        "500 positives, negatives 1:4, heavy tails": sampled_negatives(heavy_tails(), 500, 4),
        "3,000 cases of about 4, correlated 0.6, negative ones 1:5": sampled(cases, files.fifth_of_negatives),
        "three score bands, 1:1, 1:10 and 1:100": sampled(
            independent(normal, 4000), files.three_bands, sampled_by="score"
        ),
        "ten score bands, about 100 labels each": sampled(
            independent(normal, 4000), files.ten_bands, sampled_by="score"
        ),
        "a chance of 2% to 32%, rising with the score": sampled(
            independent(normal, 2000), files.rising_with_score, sampled_by="score"
        ),
        "2,000 rows of each label, 5% in production": shifted(normal, 2000, 2000, 0.05),
        "500 rows of each label, 10% in production, kNN votes": shifted(knn_votes(), 500, 500, 0.1),
        "200 positives in 4,000 rows, 30% in production": shifted(normal, 200, 3800, 0.3),
    }


def hard_cases() -> dict[str, Design]:
    normal = binormal()
    return {
        "60 groups of very uneven size, correlated 0.8": grouped(normal, files.skewed(60, 50), 0.8),
        "200 groups of 25, of which 1% are wrong as a whole": files.wrong_groups(normal, 200, 25, 0.01),
        "20 groups of 250, independent rows": grouped(normal, equal(20, 250), 0),
        "20 groups of 250, correlated 0.3": grouped(normal, equal(20, 250), 0.3),
        "10 groups of 500, correlated 0.3": grouped(normal, equal(10, 500), 0.3),
        "negatives 1:30, declared `sampled_by: score`": sampled_negatives(normal, 1000, 30, sampled_by="score"),
        "half of the negatives 1:100, declared `sampled_by: score`": sampled(
            independent(normal, 1000), files.thin_source, sampled_by="score"
        ),
        "half of the negatives 1:100, with no `sampled_by`": sampled(independent(normal, 1000), files.thin_source),
    }


def simulate(design: Design, runs: int, method: str, declared: bool = True) -> list[Outcome]:
    """Every method sees the same files. Without `declared`, the gate takes them for plain rows."""
    outcomes = []
    for run in range(runs):
        truth, score, keys = design.draw(np.random.default_rng([SEED, run]))
        result = calibrate(truth, score, precision=TARGET, method=method, **(keys if declared else {}))
        outcomes.append(outcome(design.shape, result.threshold, result.passed))
    return outcomes


def _row(name: str, design: Design, fewer: int, runs: int | None) -> list[str]:
    plain = [simulate(design, runs or PLAIN_RUNS, method, declared=False) for method in RUNS]
    told = [simulate(design, runs or usual // fewer, method) for method, usual in RUNS.items()]
    return [
        name,
        *(f"{100 * fmean(o.short for o in found):.0f} / {100 * fmean(o.recall for o in found):.0f}" for found in plain),
        *(f"{rate_of(o.short for o in found)} / {100 * fmean(o.recall for o in found):.0f}" for found in told),
        rate_of(o.short and o.passed for o in told[0]),
        percent(fmean(o.passed for o in told[0])),
        f"{100 * design.shape.best_recall:.0f}",
    ]


def main(runs: int | None = None) -> None:
    header = ["file", "plain `wilson`", "plain `strict`", "`wilson`", "`strict`", "false pass", "pass", "best recall"]
    tables = [("Groups", with_groups, 1), ("Weights", with_weights, 1), ("Hard cases, on half the runs", hard_cases, 2)]
    for title, designs, fewer in tables:
        rows = (_row(name, design, fewer, runs) for name, design in designs().items())
        show(f"{title}: runs that fall short / true recall, %", header, rows)


if __name__ == "__main__":
    main(runs_asked(__doc__))
