"""Files that can be read, and on which a layer's figures would look better than production's."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Dataset, Strays
from pytest_shipgate.errors import DataError
from pytest_shipgate.measure.firing import by_sample
from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.text import listed

_ROUNDING = 0.02  # by which a row's probabilities may miss a sum of 1


def refuse_flattering(layer: Layer, data: Dataset) -> None:
    """`data` is before firing."""
    for doubt in data.doubts:
        if doubt.flatters in _held_rates(layer, data):
            raise DataError(doubt.message, *doubt.fixes)
    if layer.decide != "argmax" or data.sparse:
        return
    if len(data.scores.names) == 1:
        raise DataError(
            "`decide: argmax` compares the scores of a row, and this layer has one. "
            "Give a score for each class, or remove the key and serve the threshold alone."
        )
    if (strays := data.scores.strays) and (rivals := _rivals(data, strays)):
        raise DataError(
            f"Under `decide: argmax` every class competes for the top, and {listed(rivals, 5)} would win some rows, "
            f"but may or may not be classes. {strays.remedy}",
            *strays.fixes,
        )


def _held_rates(layer: Layer, data: Dataset) -> set[Rate]:
    targets = (layer.settings(name).target for name in data.classes if not layer.ignores(name))
    levels = [*((*target.goals, *target.limits) for target in targets), *layer.slice_limits.values()]
    return {level.rate for some in levels for level in some}


def _rivals(data: Dataset, strays: Strays) -> list[str]:
    """A class that has no row in this file still takes rows from the others in production."""
    highest, total = by_sample(data, np.maximum, -np.inf), by_sample(data, np.add, 0)
    scored = highest > -np.inf
    if (np.abs(1 - total) < np.minimum(highest, _ROUNDING))[scored].all():
        return []  # probabilities that leave no room for another class

    def is_rival(values: Floats) -> bool:
        top = highest[: len(values)]
        if not ((values > top) & scored[: len(values)]).any():
            return False
        # An age lies over every score, and a count is whole where the scores are not.
        return bool((values <= top.max()).mean() >= 0.5 and _whole_share(values) - _whole_share(top) < 0.99)

    return [column for column in strays.columns if is_rival(strays.read(column))]


def _whole_share(values: Floats) -> float:
    return float((values == np.floor(values)).mean())
