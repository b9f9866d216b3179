"""Which scores may fire at all: under `decide: argmax`, and after another layer. The others become unscored."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Batch, Dataset
from pytest_shipgate.errors import DataError
from pytest_shipgate.stats.arrays import Bools, Floats, Ints


def fired(data: Dataset, layer: Layer, routed: Bools | None) -> Dataset:
    """`routed` marks the samples that reach the layer."""
    if routed is not None:
        # Labels that belong to other branches of the cascade are negatives here.
        data = replace(_keeping(data, lambda sample, _: routed[sample]), classes=list(data.scores.names))
    if layer.decide == "argmax":
        if data.samples.population.counts is not None and data.scores.layout == "long":
            raise DataError(
                f"{layer.file}:{layer.line}: `decide: argmax` needs each row's scores side by side, and these are "
                "counted class by class. Keep only each row's top class before counting, and remove the key."
            )
        highest = by_sample(data, np.maximum, -np.inf)
        data = _keeping(data, lambda sample, score: score == highest[sample])
    return data


def with_tracked(served: Dataset, data: Dataset, tracked: Collection[str]) -> Dataset:
    """A label that the baseline has as a class belongs to no other branch: it has lost its scores, and stays gated."""
    return replace(served, classes=list(dict.fromkeys([*served.classes, *filter(tracked.__contains__, data.classes)])))


def by_sample(data: Dataset, combine: np.ufunc, start: float) -> Floats:
    """Each sample's scores, combined into one."""
    found = np.full(len(data.samples.population.fold), start, float)
    for batch in data.scores.batches():
        for _, sample, score in _entries(batch):
            place = slice(None) if sample is None else sample
            found[place] = combine(found[place], score)
        del batch  # before the next one is read
    return found


def fired_samples(data: Dataset, thresholds: Mapping[str, float]) -> Iterator[tuple[str, Ints]]:
    """The samples on which each class fires, whether their truth is known or not."""
    for batch in data.scores.batches() if thresholds else ():
        for name, sample, score in _entries(batch, thresholds.__contains__):
            entry = np.flatnonzero(score >= np.array([thresholds[name]]))  # an array, or float32 would round it
            yield name, entry if sample is None else sample[entry]
        del batch


def _entries(batch: Batch, wanted: Callable[[str], bool] = bool) -> Iterator[tuple[str, Ints | None, Floats]]:
    for index, name in enumerate(batch.names):
        if wanted(name):
            score = batch.scores[index]
            sample = None if batch.samples is None else batch.samples[index]
            yield name, sample, np.concatenate(score) if isinstance(score, list) else score


def _keeping(data: Dataset, keep: Callable[[Ints | slice, Floats], Bools]) -> Dataset:
    def thinned(batch: Batch) -> Batch:
        samples, scores = [], []
        for _, sample, score in _entries(batch):
            entry = np.flatnonzero(keep(slice(None) if sample is None else sample, score))
            samples.append(entry if sample is None else sample[entry])
            scores.append(score[entry])
        return batch._replace(scores=scores, samples=samples)

    return replace(data, scores=data.scores._replace(batches=lambda: map(thinned, data.scores.batches())))
