"""What flooring scores and losing the rows' identity cost: python -m benchmarks.aggregation"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from tabulate import tabulate

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.gate import run_gate
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.stats.paired import difference

ROWS, POSITIVES, SEPARATION, CORRELATION = 1_000_000, 50_000, 3, 0.9


def snapshot(noise: np.ndarray, grid: int | None, folder: Path) -> tuple[Snapshot, int]:
    label = np.arange(ROWS) < POSITIVES
    score = 1 / (1 + np.exp(SEPARATION / 2 - noise - SEPARATION * label))
    frame, columns = pl.DataFrame({"label": label, "fold": np.arange(ROWS) % 5, "score": score}), ""
    if grid:
        floored = frame.with_columns((pl.col("score") * grid).floor() / grid)
        frame, columns = floored.group_by(pl.all()).len(), "count: len"
    frame.write_parquet(folder / "s.parquet")
    text = f"layers: {{model: {{scores: s.parquet, precision: 0.9, columns: {{{columns}}}}}}}"
    result = run_gate(
        parse_config(text.encode(), folder / "gate.yaml", "gate.yaml"), Reference({}), ReportNeeds(advice=False)
    )
    return result.layers[0].classes[0].snapshot, frame.height


if __name__ == "__main__":
    first, fresh = np.random.default_rng(0).normal(size=(2, ROWS))
    second = CORRELATION * first + (1 - CORRELATION**2) ** 0.5 * fresh
    table = []
    with tempfile.TemporaryDirectory() as scratch:
        for grid in (None, 1024, 64):
            (before, rows), (after, _) = (snapshot(noise, grid, Path(scratch)) for noise in (first, second))
            noise = difference(before.tracked["ranking"], after.tracked["ranking"]).noise
            name = f"counts, grid of {grid:,}" if grid else "raw rows"
            table.append((name, f"{rows:,}", f"{before.held_out.recall:.2%}", f"{noise * 100:.2f}"))
    print(
        tabulate(
            table, ("input", "rows", "held-out recall", "regression noise, points"), "github", disable_numparse=True
        )
    )
