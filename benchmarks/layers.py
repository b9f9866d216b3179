"""A simulated layer of equal classes, which is retrained and gated against its baseline."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy import stats

from benchmarks.project import Json, gate
from benchmarks.shapes import TARGET, Bools, Floats, Ints

CLASSES = 20
RECALL = 0.8  # true, at a precision of TARGET


class Rows(NamedTuple):
    truth: Bools  # rows x classes
    groups: Ints | None
    weights: Floats | None


@dataclass(frozen=True)
class Setting:
    """A class's score is noise, raised on its own rows. One row in 20 is its own, however many classes there are."""

    positives: int
    classes: int = CLASSES  # a multiple of 20
    keys: Mapping[str, Any] = field(default_factory=lambda: {"precision": TARGET})
    correlation: float = 0.9  # of the noise of two models
    groups: int = 0
    one_label: bool = False  # whether a group's rows share their label
    shared: float = 0.5  # the part of the noise that a group shares
    weighted: bool = False
    output: Callable[[Floats, Bools, Generator], Floats] = lambda scores, truth, rng: scores
    hard_labels: bool = False

    def rows(self, rng: Generator) -> Rows:
        count = CLASSES * self.positives
        size = count // self.groups if self.one_label else 1
        blocks = [
            rng.permutation(np.arange(count // size) % CLASSES).repeat(size) for _ in range(self.classes // CLASSES)
        ]
        truth = np.hstack([labels[:, None] == np.arange(CLASSES) for labels in blocks])
        groups = np.arange(count) * self.groups // count if self.groups else None
        return Rows(truth, groups, rng.choice([1.0, 5.0], count) if self.weighted else None)

    def noise(self, rng: Generator, rows: Rows) -> Floats:
        own = rng.normal(size=rows.truth.shape)
        if rows.groups is None:
            return own
        of_group = rng.normal(size=(self.groups, self.classes))[rows.groups]
        return math.sqrt(self.shared) * of_group + math.sqrt(1 - self.shared) * own

    def retrained(self, rng: Generator, rows: Rows, noise: Floats) -> Floats:
        return self.correlation * noise + math.sqrt(1 - self.correlation**2) * self.noise(rng, rows)

    def write(self, folder: Path, rng: Generator, rows: Rows, scores: Floats) -> None:
        """Write the model's output, with the labels, as the layer's score file."""
        output = self.output(scores, rows.truth, rng)
        if self.classes == CLASSES:
            table = {"label": rows.truth.argmax(axis=1)}
        else:
            table = {f"is_{index}": rows.truth[:, index] for index in range(self.classes)}
        if self.hard_labels:
            table["prediction"] = output
        else:
            table |= {f"p_{index}": output[:, index] for index in range(self.classes)}
        table |= {
            role: values for role, values in (("group", rows.groups), ("weight", rows.weights)) if values is not None
        }
        pl.DataFrame(table).write_parquet(folder / "scores.parquet", compression="uncompressed")

    def judge(self, folder: Path, *flags: str) -> Json:
        """Gate the score file against the folder's baseline, and return the layer's report."""
        columns = {"prediction": "prediction"} if self.hard_labels else {"score": "p_{class}"}
        columns["label"] = "label" if self.classes == CLASSES else "is_{class}"
        columns |= {role: role for role, used in (("group", self.groups), ("weight", self.weighted)) if used}
        layer = {"scores": "scores.parquet", "columns": columns, **self.keys}
        return gate(folder, {"baseline": "base.json", "layers": {"model": layer}}, *flags)[0]


def operating_point(recall: Any) -> Any:
    """The threshold at which a class of this true recall has a true precision of TARGET."""
    return stats.norm.isf(recall * (1 - TARGET) / TARGET / (CLASSES - 1))


def scored(rows: Rows, noise: Floats, recall: Any = RECALL) -> Floats:
    """`recall` is one figure, or one for each class."""
    return noise + rows.truth * (operating_point(recall) + stats.norm.ppf(recall))
