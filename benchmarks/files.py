"""Ways to draw an evaluation file from a shape. The shape stays the truth of production in each."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from benchmarks.shapes import Bools, Floats, Ints, Shape


class File(NamedTuple):
    truth: Bools
    score: Floats
    keys: dict[str, Any]  # the arguments that tell the gate how it was drawn


class Design(NamedTuple):
    shape: Shape
    draw: Callable[[Generator], File]


Sizes = Callable[[Generator], Ints]


def equal(groups: int, size: int) -> Sizes:
    return lambda rng: np.full(groups, size)


def about(groups: int, size: int) -> Sizes:
    return lambda rng: 1 + rng.poisson(size - 1, groups)


def skewed(groups: int, median: int) -> Sizes:
    """Log-normal, so that the largest tenth of the groups hold nearly half of the rows."""
    return lambda rng: np.ceil(median * rng.lognormal(0, 1.2, groups)).astype(int)


def independent(shape: Shape, positives: int) -> Design:
    return Design(shape, lambda rng: File(*shape.draw(rng, positives), {}))


def grouped(shape: Shape, sizes: Sizes, correlation: float, one_label: bool = False) -> Design:
    """Rows of a group share that much of the normal noise behind their scores and, with `one_label`, their label."""

    def draw(rng: Generator) -> File:
        size = sizes(rng)
        group = np.arange(len(size)).repeat(size)
        chance = rng.random(len(size))[group] if one_label else rng.random(len(group))
        shared, own = rng.normal(size=len(size))[group], rng.normal(size=len(group))
        noise = math.sqrt(correlation) * shared + math.sqrt(1 - correlation) * own
        truth = chance < shape.prevalence
        return File(truth, shape.scores(truth, ndtr(noise)), {"groups": group})

    return Design(shape, draw)


def wrong_groups(shape: Shape, groups: int, size: int, share: float) -> Design:
    """That share of the groups hold only negatives, which score as positives do."""

    def draw(rng: Generator) -> File:
        truth, score, keys = grouped(shape, equal(groups, size), 0).draw(rng)
        wrong = (rng.random(groups) < share).repeat(size)
        return File(truth & ~wrong, np.where(wrong, shape.scores(wrong, rng.random(len(wrong))), score), keys)

    lookalikes = share * shape.positive / shape.prevalence
    return Design(Shape(shape.score, (1 - share) * shape.positive, (1 - share) * shape.negative + lookalikes), draw)


def _rows(shape: Shape, rng: Generator, positives: int, negatives: int) -> tuple[Bools, Floats]:
    truth = rng.permutation(positives + negatives) < positives
    return truth, shape.scores(truth, rng.random(len(truth)))


def sampled_negatives(shape: Shape, positives: int, one_in: int, **keys: Any) -> Design:
    def draw(rng: Generator) -> File:
        negatives = rng.binomial(rng.negative_binomial(positives, shape.prevalence), 1 / one_in)
        truth, score = _rows(shape, rng, positives, negatives)
        return File(truth, score, {"weights": np.where(truth, 1.0, one_in), **keys})

    return Design(shape, draw)


def sampled(design: Design, chance: Callable[[File, Generator], Floats], **keys: Any) -> Design:
    """Each row is labelled with its chance, and weighs the inverse. A group is labelled whole or not at all."""

    def draw(rng: Generator) -> File:
        file = design.draw(rng)
        chances, luck = chance(file, rng), rng.random(len(file.truth))
        kept = luck[file.keys.get("groups", slice(None))] < chances
        columns = {name: column[kept] for name, column in file.keys.items()}
        return File(file.truth[kept], file.score[kept], {**columns, "weights": 1 / chances[kept], **keys})

    return Design(design.shape, draw)


def ten_bands(file: File, rng: Generator) -> Floats:
    """About 100 labels in each tenth of the range of scores."""
    band = np.minimum(file.score * 10, 9).astype(int)
    return np.minimum(1, 100 / np.bincount(band)[band])


def rising_with_score(file: File, rng: Generator) -> Floats:
    return 0.02 + 0.3 * file.score


def thin_source(file: File, rng: Generator) -> Floats:
    """Half of the negatives come from a source of which one row in 100 is labelled."""
    return np.where(~file.truth & (rng.random(len(file.truth)) < 0.5), 0.01, 1)


def shifted(shape: Shape, positives: int, negatives: int, prevalence: float) -> Design:
    def draw(rng: Generator) -> File:
        return File(*_rows(shape, rng, positives, negatives), {"prevalence": prevalence})

    return Design(shape.at_prevalence(prevalence), draw)
