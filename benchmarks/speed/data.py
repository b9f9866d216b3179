"""The made-up scores that are timed."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate import evaluate

TARGET = 0.9
MILLION = 1_000_000


class Data(NamedTuple):
    label: np.ndarray
    scores: np.ndarray
    fold: np.ndarray

    def evaluate(self, **options: Any) -> Any:
        goal = {} if "recall" in options else {"precision": TARGET}
        return evaluate(self.label, self.scores, **({"folds": self.fold} | goal | options))

    def frame(self) -> pl.DataFrame:
        columns = {f"p_{index}": np.ascontiguousarray(column) for index, column in enumerate(self.scores.T)}
        return pl.DataFrame({"label": self.label, "fold": self.fold} | columns)

    def with_text_ids(self) -> pl.DataFrame:
        return self.frame().with_columns(id=pl.format("clips/recording-{}.wav", pl.int_range(pl.len())))

    def design(self) -> dict[str, np.ndarray]:
        """Groups of about ten rows, each within one fold, and weights from 1 to 3."""
        rng, rows = np.random.default_rng(1), len(self.label)
        return {"groups": 5 * rng.integers(rows // 50, size=rows) + self.fold, "weights": rng.uniform(1, 3, rows)}


def data(rows: int, classes: int, separation: float = 6) -> Data:
    """A sigmoid of unit noise, with the true class `separation` higher. The matrix is float64 and row-major."""
    rng = np.random.default_rng(0)
    label, scores = rng.integers(classes, size=rows), rng.normal(size=(rows, classes))
    scores[np.arange(rows), label] += separation
    np.exp(np.subtract(separation / 2, scores, out=scores), out=scores)
    scores += 1
    return Data(label, np.reciprocal(scores, out=scores), rng.integers(5, size=rows))


def top_five(samples: int, classes: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    label = rng.integers(classes, size=samples)
    offset = np.cumsum(rng.integers(1, classes // 5, size=(samples, 5)) * (np.arange(5) > 0), axis=1)
    score = 1 / (1 + np.exp(3 - rng.normal(6.0 * (offset == 0))))
    per_sample = {"id": np.arange(samples), "label": label, "fold": np.arange(samples) % 5}
    per_guess = {"guess": ((label[:, None] + offset) % classes).ravel(), "score": score.ravel()}
    return pl.DataFrame({name: column.repeat(5) for name, column in per_sample.items()} | per_guess)
