"""The Python functions, on arrays."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks import rival
from benchmarks.speed.data import MILLION, TARGET, Data, data
from benchmarks.speed.timing import RELEASE, ROOT, Row, beside, environment, release, seconds, timed
from pytest_shipgate import calibrate

EVALUATE = """
from benchmarks.speed.data import MILLION, data
from benchmarks.speed.timing import timed
print(timed(data(MILLION, 20).evaluate)[0])
"""


def beside_loop(work: str, ours: float, loop: float, target: str = "") -> Row:
    return Row(work, seconds(ours), f"loop: {seconds(loop)}", f"{loop / ours:.0f}x faster", target)


def checked_times(ours: Callable[[], Any], loop: Callable[[], list[tuple]]) -> tuple[float, float]:
    """Where the loop does only the first classes, its time is scaled to all of them."""
    (our_time, results), (loop_time, expected) = timed(ours), timed(loop, 1)
    found = [(one.threshold, one.fold_thresholds, one.held_out.tp, one.held_out.fp) for one in results]
    if found[: len(expected)] != expected:
        raise SystemExit("The results differ from the scikit-learn loop's.")
    return our_time, loop_time * len(found) / len(expected)


def evaluate_times(given: Data, looped: int | None = None, goal: str = "precision") -> tuple[float, float]:
    label, scores, fold = given
    return checked_times(
        lambda: given.evaluate(**{goal: TARGET}).values(),
        lambda: rival.evaluate(label, scores[:, :looped], fold, TARGET, goal),
    )


def calls(folder: Path) -> Iterator[Row]:
    yield beside_loop("`evaluate`, 1M x 20", *evaluate_times(data(MILLION, 20)), "120x")
    yield beside_release(folder)
    yield beside_loop("`evaluate`, 50,000 x 1,000", *evaluate_times(data(50_000, 1000), looped=100), "100x")
    label, scores, fold = data(MILLION, 2)
    truth, score = label == 1, scores[:, 1].copy()
    times = checked_times(
        lambda: [calibrate(truth, score, precision=TARGET, folds=fold)],
        lambda: [rival.calibrate(truth, score, fold, TARGET)],
    )
    yield beside_loop("`calibrate`, 1M rows, balanced", *times, "100x")
    given = data(500_000, 10)
    ours, loop = evaluate_times(given, goal="recall")
    yield beside_loop("a recall goal, 500,000 x 10", ours, loop, "60x")
    # The loop knows no groups, so it is timed on the same scores without them.
    design, (_, loop) = given.design(), evaluate_times(given)
    yield beside_loop("groups and weights, 500,000 x 10", timed(lambda: given.evaluate(**design))[0], loop, "15x")


def beside_release(folder: Path) -> Row:
    def evaluate_in(tree: Path) -> float:
        return float(subprocess.check_output([sys.executable, "-c", EVALUATE], cwd=folder, env=environment(tree)))

    trees = ROOT, release(folder)
    ours, theirs = map(median, zip(*([evaluate_in(tree) for tree in trees] for _ in range(9)), strict=True))
    return beside("the same, beside the first release", ours, RELEASE, theirs, "1x")


def awkward(_: Path) -> Iterator[Row]:
    label, scores, fold = usual = data(MILLION, 20)
    tied = Data(label, np.round(scores * 15) / 15, fold)
    yield beside_loop("heavy ties (k/15), 1M x 20", *evaluate_times(tied, looped=2))
    yield beside_loop("weak model, all diagnosed, 1M x 20", *evaluate_times(data(MILLION, 20, 1), looped=2))
    strict = timed(lambda: usual.evaluate(method="strict"))[0]
    yield beside("`strict`, 1M x 20", strict, "wilson", timed(usual.evaluate)[0])
