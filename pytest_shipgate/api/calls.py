"""`calibrate` and `evaluate`: the gate on arrays, without a config."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pytest_shipgate.api.evaluation import Calibration, Evaluation
from pytest_shipgate.config.document import Node
from pytest_shipgate.config.keys import keys_of, read_keys
from pytest_shipgate.config.model import Layer, Source, Target
from pytest_shipgate.config.source import ARRAY_KEYS
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import ConfigError, ShipgateError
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
    known = {*keys_of(Target), "floor", *ARRAY_KEYS}
    given = {"precision": precision, "floor": floor, **targets}
    if unknown := [name for name in given if name not in known]:
        hint = did_you_mean(unknown[0], [*sorted(known), "folds", "groups", "ids"])
        raise ShipgateError(f"There is no argument {quoted(unknown[0])}.{hint}")
    nodes = {name: Node(str(value), name, "", 0) for name, value in given.items()}
    try:
        target, source = Target(**read_keys(Target, nodes)), replace(source, **read_keys(Source, nodes))
        return Layer("", target, source, **read_keys(Layer, nodes))
    except ConfigError as error:
        raise ShipgateError(str(error).removeprefix(":0: ")) from None


def _judge(layer: Layer, data: Dataset) -> Evaluation:
    with Progress() as progress:
        return Evaluation(judge_layer(layer, data, None, ReportNeeds(), progress), layer, data)
