"""Speed and memory, side by side with the scikit-learn loop and with only reading the file.

python -m benchmarks.speed [calls] [runs] [scaling] [awkward]
"""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from tabulate import tabulate

from benchmarks import rival
from pytest_shipgate import calibrate, evaluate

TARGET = 0.9
MILLION = 1_000_000
REPEATS = 7
# A child inherits its parent's peak memory, so a small process has to start it.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

Row = tuple[str, str, str, str, str]


class Data(NamedTuple):
    label: np.ndarray
    scores: np.ndarray
    fold: np.ndarray

    def evaluate(self, **options: Any) -> Any:
        return evaluate(self.label, self.scores, precision=TARGET, **({"folds": self.fold} | options))

    def frame(self) -> pl.DataFrame:
        columns = {f"p_{index}": np.ascontiguousarray(column) for index, column in enumerate(self.scores.T)}
        return pl.DataFrame({"label": self.label, "fold": self.fold} | columns)


def data(rows: int, classes: int, separation: float = 6) -> Data:
    """A sigmoid of unit noise, with the true class `separation` higher. The matrix is float64 and row-major."""
    rng = np.random.default_rng(0)
    label, scores = rng.integers(classes, size=rows), rng.normal(size=(rows, classes))
    scores[np.arange(rows), label] += separation
    np.exp(np.subtract(separation / 2, scores, out=scores), out=scores)
    scores += 1
    return Data(label, np.reciprocal(scores, out=scores), rng.integers(5, size=rows))


def timed(work: Callable[[], Any], repeats: int = REPEATS) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return median(times), result


def seconds(value: float) -> str:
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"


def beside_loop(name: str, ours: Callable[[], Any], loop: Callable[[], list[tuple]], target: str) -> Row:
    (our_time, results), (loop_time, expected) = timed(ours), timed(loop, 1)
    found = [(one.threshold, one.fold_thresholds, one.held_out.tp, one.held_out.fp) for one in results]
    if found != expected:
        raise SystemExit(f"{name}: the results differ from the scikit-learn loop's")
    return name, seconds(our_time), f"loop: {seconds(loop_time)}", f"{loop_time / our_time:.0f}x faster", target


def evaluate_beside_loop(name: str, given: Data, target: str = "") -> Row:
    return beside_loop(name, lambda: given.evaluate().values(), lambda: rival.evaluate(*given, TARGET), target)


def calls(_: Path) -> Iterator[Row]:
    yield evaluate_beside_loop("`evaluate`, 1M x 20", data(MILLION, 20), "120x")
    yield evaluate_beside_loop("`evaluate`, 50,000 x 1,000", data(50_000, 1000), "100x")
    label, scores, fold = data(MILLION, 2)
    truth, score = label == 1, scores[:, 1].copy()
    yield beside_loop(
        "`calibrate`, 1M rows, balanced",
        lambda: [calibrate(truth, score, precision=TARGET, folds=fold)],
        lambda: [rival.calibrate(truth, score, fold, TARGET)],
        "40x",
    )


def run_pytest(folder: Path, *arguments: str) -> tuple[float, float]:
    """Seconds and peak megabytes. Only this plugin is loaded, on both sides, as others would pad both times."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "pytest_shipgate.plugin", *arguments]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""}
    output = subprocess.check_output([sys.executable, "-c", LAUNCHER, *command], cwd=folder, env=environment)
    found, duration, peak = output.split()
    if int(found):
        raise SystemExit(f"pytest {' '.join(arguments)} exited with {int(found)}")
    return float(duration), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6


def write_gate(folder: Path, file: str, keys: str = "", top: str = "") -> None:
    (folder / "shipgate.yaml").write_text(f"{top}\nlayers:\n  model: {{scores: {file}, precision: {TARGET}, {keys}}}\n")
    reader = "read_csv" if file.endswith(".csv") else "read_parquet"
    (folder / "read.py").write_text(f"import polars\ndef test_read():\n    assert polars.{reader}({file!r}).height\n")


def beside_reading(name: str, folder: Path, target: str = "", repeats: int = 21) -> tuple[Row, float]:
    """The two alternate, after one run of each that warms the caches."""
    pairs = [(run_pytest(folder, "--shipgate"), run_pytest(folder, "read.py")) for _ in range(repeats + 1)]
    ours, read = (median(pair[side][0] for pair in pairs[1:]) for side in (0, 1))
    row = name, seconds(ours), f"read only: {seconds(read)}", f"{ours / read:.2f}x the time", target
    return row, max(pair[0][1] for pair in pairs)


def runs(folder: Path) -> Iterator[Row]:
    frame = data(MILLION, 20).frame()
    frame.write_parquet(folder / "s.parquet")
    frame.write_csv(folder / "s.csv")
    write_gate(folder, "s.parquet")
    row, peak = beside_reading("whole run, 1M x 20, Parquet", folder, "1.5x")
    yield row
    write_gate(folder, "s.parquet", top="baseline: base.json")
    run_pytest(folder, "--shipgate-update")
    row, baseline_peak = beside_reading("the same with a baseline", folder, "2.5x")
    yield row
    write_gate(folder, "s.csv")
    yield beside_reading("the same as CSV, no baseline", folder, "1.5x")[0]
    for name, megabytes in (("peak memory, Parquet", peak), ("the same with a baseline", baseline_peak)):
        yield name, f"{megabytes:.0f} MB", "matrix: 160 MB", "", "570 MB"
    data(MILLION, 200).frame().write_parquet(folder / "s.parquet")
    write_gate(folder, "s.parquet")
    yield "peak memory, 1M x 200", f"{run_pytest(folder, '--shipgate')[1]:.0f} MB", "matrix: 1,600 MB", "", "3,450 MB"


def scaling(_: Path) -> Iterator[Row]:
    small = timed(data(MILLION, 20).evaluate)[0]
    for name, shape in (("10x the rows, 10M x 20", (10 * MILLION, 20)), ("10x the classes, 1M x 200", (MILLION, 200))):
        large = timed(data(*shape).evaluate)[0]
        yield name, seconds(large), f"1M x 20: {seconds(small)}", f"{large / small:.1f}x the time", "12x"


def awkward(folder: Path) -> Iterator[Row]:
    label, scores, fold = usual = data(MILLION, 20)
    yield evaluate_beside_loop("heavy ties (k/15), 1M x 20", Data(label, np.round(scores * 15) / 15, fold))
    yield evaluate_beside_loop("weak model, all diagnosed, 1M x 20", data(MILLION, 20, separation=1))
    plain, strict = timed(usual.evaluate)[0], timed(lambda: usual.evaluate(method="strict"))[0]
    yield "`strict`, 1M x 20", seconds(strict), f"wilson: {seconds(plain)}", f"{strict / plain:.2f}x the time", ""
    ids = pl.format("clips/recording-{}.wav", pl.int_range(pl.len()))
    usual.frame().drop("fold").with_columns(id=ids).write_parquet(folder / "ids.parquet")
    write_gate(folder, "ids.parquet")
    yield beside_reading("whole run, text ids, hashed folds", folder, repeats=3)[0]
    top_five(MILLION, 10_000).write_parquet(folder / "top.parquet")
    write_gate(folder, "top.parquet", "columns: {class: guess}")
    yield beside_reading("whole run, top-5 of 10,000 classes, 5M rows", folder, repeats=3)[0]


def top_five(samples: int, classes: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    label = rng.integers(classes, size=samples)
    offset = np.cumsum(rng.integers(1, classes // 5, size=(samples, 5)) * (np.arange(5) > 0), axis=1)
    score = 1 / (1 + np.exp(3 - rng.normal(6.0 * (offset == 0))))
    per_sample = {"id": np.arange(samples), "label": label, "fold": np.arange(samples) % 5}
    per_guess = {"guess": ((label[:, None] + offset) % classes).ravel(), "score": score.ravel()}
    return pl.DataFrame({name: column.repeat(5) for name, column in per_sample.items()} | per_guess)


if __name__ == "__main__":
    sections = {section.__name__: section for section in (calls, runs, scaling, awkward)}
    with tempfile.TemporaryDirectory() as scratch:
        table = [row for name in sys.argv[1:] or sections for row in sections[name](Path(scratch))]
    print(tabulate(table, ("work", "measured", "beside", "ratio", "target"), "github"))
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "polars", "pytest", "scikit-learn"))
    print(f"\n{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}")
