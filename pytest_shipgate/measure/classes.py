"""Visiting a layer's classes, a batch of scores at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

import numpy as np

from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Batch, Dataset
from pytest_shipgate.progress import Progress
from pytest_shipgate.stats.arrays import in_threads, reuse_freed_memory
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.head import first_heads, head_for

T = TypeVar("T")
Maker = tuple[str, Callable[[], ClassScores]]
_THREADS_PAY_FROM = 10_000  # positives in a class; under that, Python's own work is most of the time


class Visit(Generic[T]):
    """Does some work on each named class, once."""

    def __init__(self, layer: Layer, data: Dataset, progress: Progress) -> None:
        self._layer, self._data, self._progress = layer, data, progress
        named = {"auto": -math.inf if data.lower_is_better else 0.0, "none": -math.inf}
        self.floor = named[layer.floor] if isinstance(layer.floor, str) else layer.floor
        self.blanks = 0
        self._begun = [data.scores.batches()]  # now, since a file may be read while the caller prepares

    def each(self, names: Sequence[str], work: Callable[[str, ClassScores], T]) -> dict[str, T]:
        return self.all(names, lambda classes: ((name, work(name, scores)) for name, scores in classes))

    def all(
        self,
        names: Sequence[str],
        work: Callable[[Iterable[tuple[str, ClassScores]]], Iterable[tuple[str, T]]],
        restart: Callable[[], None] = lambda: None,
    ) -> dict[str, T]:
        """`work` takes some classes at a time, and may answer in any order.

        `restart` is called where the classes so far are to be done again.
        """
        layer, data, wanted = self._layer, self._data, set(names)
        done: dict[str, T] = {}

        def visit(makers: Iterable[Maker]) -> None:
            for name, answer in work((name, make()) for name, make in makers):
                done[name] = answer
                self._progress.step = f"{layer.name or 'calibrating'}: {len(done):,} of {len(names):,} classes"

        def visit_all(batch: Batch) -> None:
            makers = scores_in(batch, wanted, layer, data, self.floor)
            in_threads(visit, [[maker] for maker in makers] if large else [makers])

        large = len(data.samples.population.fold) >= _THREADS_PAY_FROM * len(data.classes)
        batches = self._begun.pop()
        reuse_freed_memory()
        while (batch := next(batches, None)) is not None:
            if layer.floor == "auto" and batch.signed and self.floor == 0:
                self.floor = -math.inf
                if done:  # the first negative score came late, so the earlier classes had the wrong floor
                    done.clear()
                    restart()
                    del batch, batches
                    batches, self.blanks = data.scores.batches(), 0
                    continue
            self.blanks += batch.blanks
            visit_all(batch)
            del batch  # before the next one is read
        visit_all(unscored(wanted - done.keys()))
        return {name: done[name] for name in names}


def unscored(names: Iterable[str]) -> Batch:
    ordered = sorted(names)
    return Batch(ordered, [np.empty(0)] * len(ordered), [np.empty(0, int)] * len(ordered), signed=False)


def scores_in(batch: Batch, wanted: set[str], layer: Layer, data: Dataset, floor: float) -> Iterator[Maker]:
    """Each class's scores are made when they are asked for, so that only a few hold their rows at a time."""
    population = data.samples.population
    positives = {name: data.truth.positives(name) for name in batch.names if name in wanted}
    sizes = [
        head_for(layer.settings(name).target.goal, len(positives[name]), len(population.fold))
        if name in positives
        else 0
        for name in batch.names
    ]
    heads = first_heads(batch.scores, np.array(sizes)) if len(positives) > 1 else [None] * len(sizes)

    def maker(index: int, name: str) -> Callable[[], ClassScores]:
        sample = None if batch.samples is None else batch.samples[index]
        prevalence = layer.settings(name).target.prevalence
        return lambda: ClassScores(
            batch.scores[index],
            sample,
            positives[name],
            population,
            floor,
            heads[index],
            prevalence,
            data.truth.hidden(name),
            data.truth.judged(name),
        )

    return ((name, maker(index, name)) for index, name in enumerate(batch.names) if name in positives)
