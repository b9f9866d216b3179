"""How often a green gate ships a threshold that misses its goal in the time after the file ends.

Scores are normal with a standard deviation of 1, so the true rates are known. One row in ten is a positive, and the
two labels' scores lie 3.35 apart. Under drift, the label that errs moves toward the other. A threshold is judged on the
next stretch of time, which is a quarter as long as the file.

With SHIPGATE_CORPUS set, the thresholds of two years of SciPy's commits are also tried on the year after.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import ndtr

from benchmarks.tables import percent, rate_of, runs_asked, show
from pytest_shipgate import evaluate
from pytest_shipgate.checks.calibration import passes
from pytest_shipgate.config.settings import Target
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL
from pytest_shipgate.stats.periods import folds_of, periods_of, runs_of
from pytest_shipgate.stats.scores import ClassScores, Population, Timeline
from pytest_shipgate.stats.search import Search

SEPARATION, PREVALENCE, BURSTS = 3.35, 0.1, 100
NEXT = np.linspace(1, 1.25, 26)  # the file lasts from 0 to 1
TARGETS = (Target(precision=0.9), Target(recall=0.9), Target(fpr=0.01))


class Drift(NamedTuple):
    """How far the label that errs has moved toward the other at each time, and how far each burst strays."""

    name: str
    shift: Callable[[np.ndarray], np.ndarray]
    burst: float = 0.0


NONE, STRONG = Drift("no drift", lambda time: 0 * time), Drift("strong drift", lambda time: 0.4 * time)
DRIFTS = (
    NONE,
    Drift("mild drift", lambda time: 0.14 * time),
    STRONG,
    Drift("steep drift", lambda time: 0.6 * time),
    Drift("a step half-way", lambda time: 0.36 * (time > 0.5)),
    Drift("a step at four fifths", lambda time: 0.29 * (time > 0.8)),
    Drift("rows in bursts", lambda time: 0 * time, burst=0.5),
)


def designs(rows: int) -> list[Population]:
    """The same rows with time ignored, in periods, and in periods with the trend."""
    period = periods_of(np.arange(rows))
    with_trend = Population(folds_of(period, 5), 5, groups=period, time=Timeline(period, runs_of(period, 4)))
    in_periods = replace(with_trend, time=Timeline(0 * period, 0 * period))  # to the trend, all rows are of one time
    return [Population(np.arange(rows) % 5, 5), in_periods, with_trend]


def draw(rng: np.random.Generator, rows: int, drift: Drift, target: Target) -> tuple[np.ndarray, np.ndarray]:
    """Scores and truth in order of time. A burst moves each label's scores, which keep their spread over all."""
    truth, time = rng.random(rows) < PREVALENCE, np.arange(rows) / rows
    strays = rng.normal(size=(BURSTS, 2))[(time * BURSTS).astype(int), truth.astype(int)]
    score = SEPARATION * truth + drift.burst * strays + np.sqrt(1 - drift.burst**2) * rng.normal(size=rows)
    return score + drift.shift(time) * (-1 * truth if target.goal.rate == RECALL else ~truth), truth


def true_rates(threshold: float, drift: Drift, target: Target) -> dict:
    """The rates at a threshold in the time after the file."""
    shift, of_positives = drift.shift(NEXT), target.goal.rate == RECALL
    recall = ndtr(SEPARATION - shift * of_positives - threshold).mean()
    fpr = ndtr(shift * (not of_positives) - threshold).mean()
    return {RECALL: recall, FPR: fpr, PRECISION: PREVALENCE * recall / (PREVALENCE * recall + (1 - PREVALENCE) * fpr)}


def simulate(target: Target, drift: Drift, positives: int, runs: int) -> list[str]:
    rng, rows, rate = np.random.default_rng(0), round(positives / PREVALENCE), target.goal.rate
    populations, flagged = designs(rows), []
    shipped: list[list[dict | None]] = [[] for _ in populations]
    for _ in range(runs):
        score, truth = draw(rng, rows, drift, target)
        for population, outcomes in zip(populations, shipped, strict=True):
            found = Search(ClassScores(score, np.flatnonzero(truth), population, -np.inf)).calibrate(target.rule)
            outcomes.append(true_rates(found.threshold, drift, target) if passes(target, found) else None)
        flagged.append(found.drifting)
    cells = [rate.key, f"{positives:,}", drift.name, percent(np.mean(flagged))]
    for outcomes in shipped:
        green = [rates for rates in outcomes if rates]
        short = rate_of(rates is not None and rate.quoted(rates[rate]) < target.goal.t for rates in outcomes)
        price = percent(np.mean([rates[rate.traded_for] for rates in green]) if green else None)
        cells.append(f"{short} ({percent(len(green) / runs)}, {price})")
    return cells


def simulations(runs: int) -> Iterator[list[str]]:
    for target in TARGETS:
        for drift in DRIFTS:
            yield simulate(target, drift, 2000, runs)
    for drift in (NONE, STRONG):
        yield simulate(TARGETS[0], drift, 300, runs)
        yield simulate(TARGETS[0], drift, 20_000, max(2, runs // 10))


def commit_rows(path: Path, several_labels: bool) -> tuple[pl.DataFrame, list[list[str]], pl.Series]:
    """The scores that may fire, each row's labels, and its date. Of one label's classes, only the top one may fire."""
    table = pl.read_parquet(path)
    scores = table.select(pl.col("^p_.*$")).rename(lambda column: column.removeprefix("p_"))
    if not several_labels:
        scores = scores.select(pl.all() * (pl.all() == pl.max_horizontal(scores.columns))).drop("other", strict=False)
    labels = [[name for name in (cell or "").split("|") if name] for cell in table["label"]]
    return scores, labels, table["date"]


def next_year(folder: Path, timed: bool) -> list[str]:
    """Count the classes that pass at each of three targets, and those whose next year falls short of it."""
    passing, missed, recalls = 0, 0, []
    for layer, several_labels in (("kind", False), ("modules", True)):
        scores, labels, dates = commit_rows(folder / f"{layer}.parquet", several_labels)
        later, later_labels, _ = commit_rows(folder / f"{layer}_next_year.parquet", several_labels)
        for level in (0.7, 0.8, 0.9):
            result = evaluate(labels, scores, precision=level, time=dates if timed else None)
            for name, found in result.items():
                if found.passed:
                    truth = np.array([name in some for some in later_labels])
                    right = truth[later[name].to_numpy() >= found.threshold]
                    passing, missed = passing + 1, missed + (right.sum() < level * len(right))
                    recalls.append(right.sum() / truth.sum())
    return ["with `time`" if timed else "time ignored", str(passing), str(missed), percent(np.mean(recalls))]


def main() -> None:
    runs = runs_asked(__doc__) or 200
    show(
        f"Green and short afterwards, in % of {runs:,} runs, and a tenth as many at 20,000 positives "
        "(green, and the mean of the rate that is traded)",
        ["goal", "positives", "rows", "trend found", "time ignored", "periods", "and the trend"],
        simulations(runs),
    )
    if corpus := os.environ.get("SHIPGATE_CORPUS"):
        rows = (next_year(Path(corpus) / "commits", timed) for timed in (False, True))
        show("SciPy's commits, in the next year", ["gate", "classes that pass", "missed", "mean recall"], rows)


if __name__ == "__main__":
    main()
