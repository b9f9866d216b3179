"""From a batch of scores to the columns that calibration works on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Batch, Dataset
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.calibration import head_size
from pytest_shipgate.stats.kernel.head import first_heads


def unscored(names: Iterable[str]) -> Batch:
    ordered = sorted(names)
    return Batch(ordered, [np.empty(0)] * len(ordered), [np.empty(0, int)] * len(ordered), signed=False)


def columns_of(
    batch: Batch, wanted: set[str], layer: Layer, data: Dataset, floor: float
) -> Iterator[tuple[str, Callable[[], ClassScores]]]:
    """Each column is made when it is asked for, so that only a few hold their rows at a time."""
    positives = {name: data.truth.positives(name) for name in batch.names if name in wanted}
    sizes = [
        head_size(len(positives[name]), layer.settings(name).target.goal.level) if name in positives else 0
        for name in batch.names
    ]
    heads = first_heads(batch.scores, np.array(sizes)) if len(positives) > 1 else [None] * len(sizes)

    def maker(index: int, name: str) -> Callable[[], ClassScores]:
        sample = None if batch.samples is None else batch.samples[index]
        return lambda: ClassScores(
            batch.scores[index], sample, positives[name], data.samples.population, floor, heads[index]
        )

    return ((name, maker(index, name)) for index, name in enumerate(batch.names) if name in positives)
