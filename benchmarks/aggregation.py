"""What flooring scores and losing the rows' identity cost. Run `python -m benchmarks.aggregation`."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.project import Json, gate, project
from benchmarks.shapes import Floats
from benchmarks.tables import show

ROWS, POSITIVES, SEPARATION, CORRELATION = 1_000_000, 50_000, 3, 0.9


def judge(folder: Path, noise: Floats, grid: int | None, *flags: str) -> tuple[Json, int]:
    """The class's result, and the number of rows in its file."""
    label = np.arange(ROWS) < POSITIVES
    score = 1 / (1 + np.exp(SEPARATION / 2 - noise - SEPARATION * label))
    frame = pl.DataFrame({"label": label, "fold": np.arange(ROWS) % 5, "score": score})
    keys: Json = {"scores": "s.parquet", "precision": 0.9}
    if grid:
        frame = frame.with_columns((pl.col("score") * grid).floor() / grid).group_by(pl.all()).len()
        keys["columns"] = {"count": "len"}
    frame.write_parquet(folder / "s.parquet")
    (layer,) = gate(folder, {"baseline": "base.json", "layers": {"model": keys}}, *flags)
    return layer["classes"][0], frame.height


def _row(grid: int | None) -> list[str]:
    first, fresh = np.random.default_rng(0).normal(size=(2, ROWS))
    with project() as folder:
        before, rows = judge(folder, first, grid, "--shipgate-update")
        after, _ = judge(folder, CORRELATION * first + (1 - CORRELATION**2) ** 0.5 * fresh, grid)
    name = f"counts, grid of {grid:,}" if grid else "raw rows"
    return [name, f"{rows:,}", f"{before['recall']:.2%}", f"{after['regression']['noise'] * 100:.2f}"]


if __name__ == "__main__":
    header = ["input", "rows", "held-out recall", "regression noise, points"]
    show("Raw rows and counts", header, map(_row, (None, 1024, 64)))
