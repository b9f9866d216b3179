"""Speed and memory beside their floors. Run `python -m benchmarks.speed [ROW ...]`.

Scores are a sigmoid of unit normal noise, in a row-major float64 array. The true class is 6 higher, or 3 where every
class fails. Five folds are given, and the target is 0.9. The JSON Lines and CSV files have text ids.

A call is timed as the median of 7. The loop in `rival.py` does the first three classes, and its time is scaled to all
of them. The benchmark stops if its thresholds or held-out counts differ from the gate's.

A whole run includes starting Python and pytest, with no other plugin loaded and with bytecode cached. The two sides
alternate with warm caches. Beside the read they give the median of 5, and beside the release that of 7, or of 2 with
thousands of classes. Memory is the process's largest resident size.
"""

from __future__ import annotations

import argparse
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks import rival
from benchmarks.project import project
from benchmarks.tables import show
from pytest_shipgate import calibrate, evaluate

TARGET = 0.9
MILLION = 1_000_000
LOOPED = 3  # the classes that the scikit-learn loop does; its time is scaled to all of them

# A child inherits its parent's peak memory, so a small process has to start it.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
print(done.returncode, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
print(done.stdout[-2000:])
"""


class Data(NamedTuple):
    label: np.ndarray
    scores: np.ndarray
    fold: np.ndarray

    def frame(self) -> pl.DataFrame:
        columns = {f"p_{index}": np.ascontiguousarray(column) for index, column in enumerate(self.scores.T)}
        return pl.DataFrame({"label": self.label, "fold": self.fold} | columns)

    def design(self) -> dict[str, np.ndarray]:
        """Groups of about ten rows, each within one fold, and weights from 1 to 3."""
        rng, rows = np.random.default_rng(1), len(self.label)
        return {"groups": 5 * rng.integers(rows // 50, size=rows) + self.fold, "weights": rng.uniform(1, 3, rows)}


def data(rows: int, classes: int, separation: float = 6) -> Data:
    """A sigmoid of unit noise, with the true class `separation` higher. It works in place, to spare memory."""
    rng = np.random.default_rng(0)
    label, scores = rng.integers(classes, size=rows), rng.normal(size=(rows, classes))
    scores[np.arange(rows), label] += separation
    np.exp(np.subtract(separation / 2, scores, out=scores), out=scores)
    scores += 1
    return Data(label, np.reciprocal(scores, out=scores), rng.integers(5, size=rows))


class Measured(NamedTuple):
    figure: float  # what is held to the floor
    detail: str


def seconds(value: float) -> str:
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"


def timed(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The median time of a call, and its result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return median(times), result


def beside_loop(ours: float, loop: float) -> Measured:
    return Measured(loop / ours, f"{seconds(ours)}; the loop {seconds(loop)}")


def check_against_loop(results: list[Any], expected: list[tuple]) -> None:
    if [(one.threshold, one.fold_thresholds, one.held_out.tp, one.held_out.fp) for one in results] != expected:
        raise SystemExit("The results differ from the scikit-learn loop's.")


def evaluate_beside_loop(rows: int, classes: int, goal: str = "precision", grouped: bool = False) -> Measured:
    """The loop knows no groups or weights, so it is timed on the same scores without them."""
    label, scores, fold = given = data(rows, classes)
    keys = {"folds": fold, goal: TARGET} | (given.design() if grouped else {})
    ours, results = timed(lambda: evaluate(label, scores, **keys), 7)
    loop, expected = timed(lambda: rival.evaluate(label, scores[:, :LOOPED], fold, TARGET, goal), 1)
    if not grouped:
        check_against_loop([results[index] for index in range(LOOPED)], expected)
    return beside_loop(ours, loop * classes / LOOPED)


def calibrate_beside_loop() -> Measured:
    label, scores, fold = data(MILLION, 2)
    truth, score = label == 1, scores[:, 1].copy()
    ours, result = timed(lambda: calibrate(truth, score, precision=TARGET, folds=fold), 7)
    loop, expected = timed(lambda: rival.calibrate(truth, score, fold, TARGET), 3)
    check_against_loop([result], [expected])
    return beside_loop(ours, loop)


class Process(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(command: list[str], folder: Path, status: int = 0) -> Process:
    """Run a command. No other pytest plugin is loaded, since it would pad both sides of a ratio."""
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": ""}
    printed = subprocess.check_output(
        [sys.executable, "-c", LAUNCHER, *command], cwd=folder, env=environment, text=True
    )
    found, duration, peak, output = printed.split(maxsplit=3)
    if int(found) != status:
        raise SystemExit(f"{' '.join(command)} exited with {found}, not {status}:\n{output}")
    return Process(float(duration), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6, output)


def run_pytest(folder: Path, argument: str, status: int = 0, python: str = sys.executable) -> Process:
    return run([python, "-m", "pytest", "-q", "-p", "pytest_shipgate.plugin", argument], folder, status)


def write_gate(folder: Path, frame: pl.DataFrame, kind: str = "parquet", baseline: bool = False) -> None:
    """Write the scores, a config, and `read.py`, whose one test only reads the scores."""
    file = "scores.jsonl" if kind == "ndjson" else f"scores.{kind}"
    getattr(frame, f"write_{kind}")(folder / file)
    config = f"layers: {{model: {{scores: {file}, precision: {TARGET}}}}}\n"
    (folder / "shipgate.yaml").write_text(config + ("baseline: base.json\n" if baseline else ""))
    (folder / "read.py").write_text(
        f"import polars\ndef test_read():\n    assert polars.read_{kind}({file!r}).height\n"
    )


def alternating(ours: Callable[[], Process], other: Callable[[], Process], name: str, repeats: int) -> Measured:
    """The ratio of two median times. The first run of each only warms the caches."""
    times = [(ours().seconds, other().seconds) for _ in range(repeats + 1)]
    our_time, other_time = (median(side) for side in zip(*times[1:], strict=True))
    return Measured(our_time / other_time, f"{seconds(our_time)}; {name} {seconds(other_time)}")


def run_beside_reading(rows: int, classes: int, kind: str, baseline: bool = False) -> Measured:
    frame = data(rows, classes).frame()
    if kind != "parquet":
        frame = frame.with_columns(id=pl.format("clips/recording-{}.wav", pl.int_range(pl.len())))
    with project() as folder:
        write_gate(folder, frame, kind, baseline)
        if baseline:
            run_pytest(folder, "--shipgate-update")
        return alternating(
            partial(run_pytest, folder, "--shipgate"), partial(run_pytest, folder, "read.py"), "the read", 5
        )


def run_beside_release(rows: int, classes: int, python: str, failing: bool = False) -> Measured:
    with project() as folder:
        write_gate(folder, data(rows, classes, separation=3 if failing else 6).frame())
        gate = partial(run_pytest, folder, "--shipgate", status=int(failing))
        return alternating(gate, partial(gate, python=python), "the release", 2 if failing else 7)


def peak_memory() -> Measured:
    with project() as folder:
        write_gate(folder, data(10 * MILLION, 2).frame().drop("p_0").rename({"p_1": "score"}), baseline=True)
        return Measured(run_pytest(folder, "--shipgate-update").megabytes, "the scores are 80 MB")


def print_time_of_evaluate(rows: int, classes: int, grouped: bool) -> None:
    given = data(rows, classes)
    keys = {"folds": given.fold, "precision": TARGET} | (given.design() if grouped else {})
    print(timed(lambda: evaluate(given.label, given.scores, **keys), 3)[0])


def growth(small: tuple[int, int], large: tuple[int, int], grouped: bool = False) -> Measured:
    """The larger of two ratios: of the time that `evaluate` takes, and of its process's peak memory."""
    code = "from benchmarks.speed import print_time_of_evaluate; print_time_of_evaluate({}, {}, {})"
    root = Path(__file__).parents[1]
    before, after = (run([sys.executable, "-c", code.format(*size, grouped)], root) for size in (small, large))
    times, memory = float(after.output) / float(before.output), after.megabytes / before.megabytes
    return Measured(max(times, memory), f"{times:.1f}x the time, {memory:.1f}x the memory")


class Row(NamedTuple):
    work: str
    measure: Callable[..., Measured]
    floor: float
    unit: str


FASTER, READ, RELEASE, MEGABYTES, TENTH = "x faster", "x the read", "x the release", " MB", "x a tenth"
ROWS = {
    "evaluate": Row("`evaluate`, 1M x 20", partial(evaluate_beside_loop, MILLION, 20), 120, FASTER),
    "calibrate": Row("`calibrate`, 1M rows, balanced", calibrate_beside_loop, 40, FASTER),
    "recall": Row("a recall goal, 500,000 x 10", partial(evaluate_beside_loop, 500_000, 10, "recall"), 60, FASTER),
    "groups": Row(
        "groups and weights, 500,000 x 10", partial(evaluate_beside_loop, 500_000, 10, grouped=True), 12, FASTER
    ),
    "parquet": Row("whole run, 1M x 20, Parquet", partial(run_beside_reading, MILLION, 20, "parquet"), 2.2, READ),
    "baseline": Row(
        "the same with a baseline", partial(run_beside_reading, MILLION, 20, "parquet", baseline=True), 3, READ
    ),
    "jsonl": Row("whole run, 500,000 x 10, JSON Lines", partial(run_beside_reading, 500_000, 10, "ndjson"), 2.5, READ),
    "csv": Row("whole run, 500,000 x 10, CSV", partial(run_beside_reading, 500_000, 10, "csv"), 2.5, READ),
    "memory": Row("10M rows of one class, writing a baseline", peak_memory, 1000, MEGABYTES),
    "small": Row("whole run, 2,000 x 10", partial(run_beside_release, 2000, 10), 1, RELEASE),
    "medium": Row("whole run, 100,000 x 20", partial(run_beside_release, 100_000, 20), 1, RELEASE),
    "classes": Row(
        "whole run, 30,000 x 3,000, every class failing",
        partial(run_beside_release, 30_000, 3000, failing=True),
        2,
        RELEASE,
    ),
    "10x-rows": Row("`evaluate`, 10M x 20", partial(growth, (MILLION, 20), (10 * MILLION, 20)), 12, TENTH),
    "10x-classes": Row("`evaluate`, 1M x 200", partial(growth, (MILLION, 20), (MILLION, 200)), 12, TENTH),
    "10x-groups": Row(
        "groups and weights, 2M x 10", partial(growth, (200_000, 10), (2 * MILLION, 10), grouped=True), 12, TENTH
    ),
}


def cells(name: str, released_python: Path | None) -> list[str]:
    work, measure, floor, unit = ROWS[name]
    limit = f"{'at least' if unit == FASTER else 'at most'} {floor:,g}"
    if unit == RELEASE:
        if released_python is None:
            return [f"`{name}`", work, "it needs `--released-python`", "-", limit, "not measured"]
        measure = partial(measure, str(released_python.absolute()))
    figure, detail = measure()
    holds = figure >= floor if unit == FASTER else figure <= floor
    shown = f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"
    return [f"`{name}`", work, detail, shown + unit, limit, "yes" if holds else "NO"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--released-python", type=Path, help="a Python in which the last release is installed")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}. The rows are {', '.join(ROWS)}.")
    if options.released_python and not options.released_python.is_file():
        parser.error(f"there is no file {options.released_python}")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "polars", "pytest", "scikit-learn"))
    machine = f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}"
    rows = (cells(name, options.released_python) for name in options.rows or ROWS)
    show(machine, ["row", "work", "measured", "result", "floor", "holds"], rows)


if __name__ == "__main__":
    main()
