"""Which scores may fire at all, and the reading of a layer's scores one class at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from pytest_shipgate.config.settings import Layer
from pytest_shipgate.dataset import Batch, Dataset, Doubt, UnusedColumns
from pytest_shipgate.errors import DataError
from pytest_shipgate.progress import Progress
from pytest_shipgate.stats.arrays import Bools, Floats, Ints, in_threads
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.text import listed

T = TypeVar("T")
_THREADS_PAY_FROM = 10_000  # positives in a class; under that, Python's own work is most of the time
_ROUNDING = 0.02  # by which a row's probabilities may miss a sum of 1


class ClassReader:
    """Reads a layer's scores a batch of classes at a time, so that a file may be larger than memory."""

    def __init__(self, layer: Layer, data: Dataset, progress: Progress) -> None:
        self._layer, self._data, self._progress = layer, data, progress
        named = {"auto": -math.inf if data.lower_is_better else 0.0, "none": -math.inf}
        self.floor = named[layer.floor] if isinstance(layer.floor, str) else layer.floor
        self.blanks = 0

    def map(
        self, names: Sequence[str], work: Callable[[str, ClassScores], T], on_restart: Callable[[], None] | None = None
    ) -> dict[str, T]:
        """Do some work on each named class. `on_restart` is called where the classes so far must be done again."""
        layer, data, wanted = self._layer, self._data, set(names)
        large = len(data.samples.population) >= _THREADS_PAY_FROM * len(data.classes)
        done: dict[str, T] = {}

        def visit(batch: Batch, index: int) -> None:
            name = batch.names[index]
            if name in wanted:
                done[name] = work(name, class_scores(batch, index, layer, data, self.floor))
                self._progress.step = f"{layer.name or 'calibrating'}: {len(done):,} of {len(names):,} classes"

        self.blanks = 0
        for batch in data.scores.batches():
            if layer.floor == "auto" and batch.signed and self.floor == 0:
                self.floor = -math.inf
                if done:  # the first negative score came late, so the earlier classes had the wrong floor
                    del batch
                    if on_restart:
                        on_restart()
                    return self.map(names, work)
            self.blanks += batch.blanks
            in_threads(partial(visit, batch), range(len(batch.names)), large)
            del batch  # before the next one is read
        rest = unscored(wanted - done.keys())
        for index in range(len(rest.names)):
            visit(rest, index)
        return {name: done[name] for name in names}


def unscored(names: Iterable[str]) -> Batch:
    """Return a batch in which these classes have no score."""
    ordered = sorted(names)
    return Batch(ordered, [np.empty(0)] * len(ordered), [np.empty(0, int)] * len(ordered), signed=False)


def class_scores(batch: Batch, index: int, layer: Layer, data: Dataset, floor: float) -> ClassScores:
    """Join one class of a batch with its truth."""
    name, population = batch.names[index], data.samples.population
    known = data.truth.judged(name)
    if known is None and len(hidden := data.truth.hidden(name)):
        known = np.delete(np.arange(len(population)), hidden)
    sample = None if batch.samples is None else batch.samples[index]
    prevalence = layer.settings(name).target.prevalence
    return ClassScores(batch.scores[index], data.truth.positives(name), population, floor, sample, known, prevalence)


def mask_scores(data: Dataset, layer: Layer, routed: Bools | None) -> Dataset:
    """Make the scores that cannot fire unscored: off the top under `decide: argmax`, or not passed on by a cascade.

    `routed` marks the samples that reach the layer.
    """
    if routed is not None:
        # Labels that belong to other branches of the cascade are negatives here.
        data = replace(_keeping(data, lambda sample, _: routed[sample]), classes=list(data.scores.names))
    if layer.decide == "argmax":
        if data.samples.population.counts is not None and data.scores.layout == "long":
            raise DataError(
                f"{layer.file}:{layer.line}: `decide: argmax` needs each row's scores side by side, and these are "
                "counted class by class. Keep only each row's top class before counting, and remove the key."
            )
        highest = _by_sample(data, np.maximum, -np.inf)
        data = _keeping(data, lambda sample, score: score == highest[sample])
    return data


def with_tracked(served: Dataset, data: Dataset, tracked: Collection[str]) -> Dataset:
    """Keep gating the labels that the baseline has as classes. They have lost their scores, and are no other branch."""
    still_gated = [name for name in data.classes if name in tracked]
    return replace(served, classes=list(dict.fromkeys([*served.classes, *still_gated])))


def fired_samples(data: Dataset, thresholds: Mapping[str, float]) -> Iterator[tuple[str, Ints]]:
    """Yield the samples on which each class fires, whether their truth is known or not."""
    if not thresholds:
        return
    for batch in data.scores.batches():
        for name, sample, score in columns_of(batch):
            if name in thresholds:
                entry = np.flatnonzero(score >= np.array([thresholds[name]]))  # an array, or float32 would round it
                yield name, entry if sample is None else sample[entry]
        del batch  # before the next one is read


def _by_sample(data: Dataset, combine: np.ufunc, start: float) -> Floats:
    """Combine each sample's scores into one."""
    found = np.full(len(data.samples.population), start, float)
    for batch in data.scores.batches():
        for _, sample, score in columns_of(batch):
            place = slice(None) if sample is None else sample
            found[place] = combine(found[place], score)
        del batch
    return found


def columns_of(batch: Batch) -> Iterator[tuple[str, Ints | None, Floats]]:
    """Yield each class of a batch: its name, whose its scores are, and the scores."""
    for index, name in enumerate(batch.names):
        yield name, None if batch.samples is None else batch.samples[index], batch.scores[index]


def _keeping(data: Dataset, keep: Callable[[Ints | slice, Floats], Bools]) -> Dataset:
    """Return the data with only the scores that `keep` marks."""

    def thinned(batch: Batch) -> Batch:
        samples, scores = [], []
        for _, sample, score in columns_of(batch):
            entry = np.flatnonzero(keep(slice(None) if sample is None else sample, score))
            samples.append(entry if sample is None else sample[entry])
            scores.append(score[entry])
        return batch._replace(scores=scores, samples=samples)

    return replace(data, scores=data.scores._replace(batches=lambda: map(thinned, data.scores.batches())))


def refuse_flattering(layer: Layer, data: Dataset) -> None:
    """Refuse a file on which the layer's figures would look better than production's. Call it before masking."""
    for doubt in data.doubts:
        if doubt.refuses and could_flatter(doubt, layer, data):
            raise DataError(doubt.message)
    if layer.decide != "argmax" or data.sparse:
        return
    if len(data.scores.names) == 1:
        raise DataError(
            "`decide: argmax` compares the scores of a row, and this layer has one. "
            "Give a score for each class, or remove the key and serve the threshold alone."
        )
    if (unused := data.scores.unused_score_columns) and (rivals := _rivals(data, unused)):
        raise DataError(
            f"Under `decide: argmax` every class competes for the top, and {listed(rivals, 5)} would win some rows, "
            f"but may or may not be classes. {unused.remedy}"
        )


def could_flatter(doubt: Doubt, layer: Layer, data: Dataset) -> bool:
    """Whether a doubt is about a rate that the layer is held to."""
    return bool(doubt.flatters) and not _held_rates(layer, data).isdisjoint(doubt.flatters)


def _held_rates(layer: Layer, data: Dataset) -> set[Rate]:
    """Return the rates that some goal or limit of the layer is about."""
    targets = [layer.settings(name).target for name in data.classes if not layer.ignores(name)]
    targets += [target.review_target for target in targets if target.review_target]
    levels = [*((*target.goals, *target.limits) for target in targets), *layer.slice_limits.values()]
    return {level.rate for some in levels for level in some}


def _rivals(data: Dataset, unused: UnusedColumns) -> list[str]:
    """List the unused columns that look like classes and would win some rows. In production they would."""
    highest, total = _by_sample(data, np.maximum, -np.inf), _by_sample(data, np.add, 0)
    scored = highest > -np.inf
    if (np.abs(1 - total) < np.minimum(highest, _ROUNDING))[scored].all():
        return []  # probabilities that leave no room for another class

    def is_rival(values: Floats) -> bool:
        top = highest[: len(values)]
        if not ((values > top) & scored[: len(values)]).any():
            return False
        # An age lies over every score, and a count is whole where the scores are not.
        return bool((values <= top.max()).mean() >= 0.5 and _whole_share(values) - _whole_share(top) < 0.99)

    return [column for column in unused.columns if is_rival(unused.read(column))]


def _whole_share(values: Floats) -> float:
    return float((values == np.floor(values)).mean())
