"""`calibrate` and `evaluate`: the gate on arrays, without a config."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pytest_shipgate.api.evaluation import Calibration, Evaluation
from pytest_shipgate.config import values
from pytest_shipgate.config.model import Layer, Source, Target
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.text import did_you_mean, quoted


def calibrate(
    y_true: Any,
    y_score: Any,
    *,
    precision: float,
    folds: Any = 5,
    groups: Any = None,
    ids: Any = None,
    slices: Mapping[str, Any] | None = None,
    positive: object = None,
    floor: float | str | None = "auto",
    **targets: Any,
) -> Calibration:
    """Calibrate and judge one class.

    `y_true` holds 0/1, -1/+1, true/false or yes/no, or any labels with `positive` naming the one that is scored.
    `y_score` holds one score per row. `folds` is a count, or one fold per row. `targets` are the other target keys
    of `shipgate.yaml`, such as `min_support` and `min_recall`. Bad input raises `ShipgateError`, a `ValueError`.
    """
    layer = _layer(Source(positive=None if positive is None else str(positive)), floor, precision, targets)
    data = read_arrays(Arrays(y_true, y_score, None, folds, groups, ids, slices, one_class=True), layer.source)
    return next(iter(_judge(layer, data).values()))


def evaluate(
    y_true: Any,
    y_scores: Any,
    *,
    precision: float,
    classes: Any = None,
    folds: Any = 5,
    groups: Any = None,
    ids: Any = None,
    slices: Mapping[str, Any] | None = None,
    floor: float | str | None = "auto",
    **targets: Any,
) -> Evaluation:
    """Calibrate and judge every class.

    `y_scores` is rows x classes: an array whose columns `classes` names in order, or a data frame whose columns are
    named after the classes. `y_true` holds a class per row, a list of classes per row, or a multi-hot matrix.
    The other arguments are those of `calibrate`.
    """
    layer = _layer(Source(), floor, precision, targets)
    return _judge(layer, read_arrays(Arrays(y_true, y_scores, classes, folds, groups, ids, slices), layer.source))


def _layer(source: Source, floor: object, precision: float, targets: dict[str, Any]) -> Layer:
    """Values go through the config's own parsers, so both accept the same."""
    parsers, settings = {**values.TARGET_KEYS, **values.BLANK_KEYS, "floor": values.floor}, {}
    for key, value in {"precision": precision, "floor": floor, **targets}.items():
        if key not in parsers:
            raise ShipgateError(
                f"There is no argument {quoted(key)}.{did_you_mean(key, [*parsers, 'folds', 'groups', 'ids'])}"
            )
        try:
            settings[key] = parsers[key](str(value))
        except ValueError as error:
            raise ShipgateError(f"`{key}` {error}") from None
    source = replace(source, **{key: settings.pop(key) for key in values.BLANK_KEYS if key in settings})
    return Layer("", floor=settings.pop("floor"), target=Target(**settings), source=source)


def _judge(layer: Layer, data: Dataset) -> Evaluation:
    with Progress() as progress:
        return Evaluation(judge_layer(layer, data, None, ReportNeeds(), progress), layer, data)
