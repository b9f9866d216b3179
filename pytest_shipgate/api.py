"""The gate on arrays, without a config: `calibrate` and `evaluate`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pytest_shipgate.config.document import Node
from pytest_shipgate.config.keys import keys_of, read_keys
from pytest_shipgate.config.parse import (
    goal_problem,
    read_class,
    read_target,
    read_waiver,
    refuse_contradictions,
    without_unused_keys,
)
from pytest_shipgate.config.settings import Layer, Target
from pytest_shipgate.config.source import ARRAY_KEYS, Source
from pytest_shipgate.errors import ConfigError, DataError, ShipgateError, without_traceback
from pytest_shipgate.evaluation import ClassEvaluation, Evaluation
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.one_class import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.read.cells import names_of
from pytest_shipgate.stats.goals import RATES
from pytest_shipgate.text import did_you_mean, listed, quoted

_KEYS = (*keys_of(Target), *ARRAY_KEYS, "floor", "decide", "waive")
_SCORES = ("threshold", "shipped_threshold", "floor")
_LISTS = ("unlabelled", "positive", "ignore", "checks")
_UNSET = (*RATES, "sampled_by", "unlabelled", "positive", "waive")
_NO_PLACE = ":0: "  # how an error starts, for a node that is in no file


@without_traceback
def calibrate(
    y_true: Any,
    y_score: Any = None,
    *,
    predictions: Any = None,
    folds: Any = 5,
    groups: Any = None,
    weights: Any = None,
    time: Any = None,
    ids: Any = None,
    slices: Mapping[str, Any] | None = None,
    positive: object = None,
    **keys: Any,
) -> ClassEvaluation:
    """Calibrate and judge one class.

    >>> truth, score = [1] * 200 + [0] * 300, [0.9] * 180 + [0.2] * 320
    >>> result = calibrate(truth, score, precision=0.9)
    >>> result.passed, result.threshold, result.held_out.recall
    (True, 0.9, 0.9)

    `y_true` holds 0/1, -1/+1, true/false or yes/no, or any labels with `positive` naming the one that is scored.
    `y_score` holds one score per row; give `predictions` in its place for hard labels. `folds` is a count, or one fold
    per row. `time` says when each row happened, so that the threshold is held to the latest rows too.
    `keys` are those of `shipgate.yaml`: a goal (`precision`, `recall` or `fpr`), and others such as
    `min_support`. Bad input raises `ShipgateError`, a `ValueError`.
    """
    output, hard_labels = model_output(y_score, predictions)
    arrays = Arrays(
        y_true,
        output,
        None,
        folds,
        groups,
        ids,
        slices,
        one_class=True,
        weights=weights,
        predictions=hard_labels,
        time=time,
    )
    return next(iter(_judge(layer_of(keys, hard_labels, positive), arrays).values()))


@without_traceback
def evaluate(
    y_true: Any,
    y_scores: Any = None,
    *,
    predictions: Any = None,
    classes: Any = None,
    folds: Any = 5,
    groups: Any = None,
    weights: Any = None,
    time: Any = None,
    ids: Any = None,
    slices: Mapping[str, Any] | None = None,
    targets: Mapping[Any, Mapping[str, Any]] | None = None,
    ignore: Any = (),
    **keys: Any,
) -> Evaluation:
    """Calibrate and judge every class.

    >>> truth, scores = ["cat", "dog"] * 100, [[0.8, 0.2], [0.3, 0.7]] * 100
    >>> result = evaluate(truth, scores, classes=["cat", "dog"], recall=0.9)
    >>> result.passed, result["dog"].threshold
    (True, 0.7)

    `y_scores` is rows x classes: an array whose columns `classes` names in order, or a data frame whose columns are
    named after the classes. `y_true` holds a class per row, a list of classes per row, or a multi-hot matrix.
    `targets` gives single classes their own keys, as `classes` does in a config, and `ignore` leaves classes out.
    The other arguments are those of `calibrate`.
    """
    output, hard_labels = model_output(y_scores, predictions)
    arrays = Arrays(
        y_true, output, classes, folds, groups, ids, slices, weights=weights, predictions=hard_labels, time=time
    )
    return _judge(layer_of(keys, hard_labels, targets=targets, ignore=ignore), arrays)


def model_output(scores: Any, predictions: Any) -> tuple[Any, bool]:
    """Return whichever was given, and whether it is hard labels."""
    if (scores is None) == (predictions is None):
        raise ShipgateError("Give either the scores, or hard labels as `predictions`.")
    return (scores, False) if predictions is None else (predictions, True)


def _judge(layer: Layer, arrays: Arrays) -> Evaluation:
    data = read_arrays(arrays, layer.source, layer.classes)
    try:
        with Progress() as progress:
            return Evaluation(judge_layer(layer, data, None, ReportNeeds(advice=False), progress), layer, data)
    except DataError as error:
        raise DataError(str(error).removeprefix(_NO_PLACE)) from None


def layer_of(
    keywords: Mapping[str, Any],
    hard_labels: bool,
    positive: object = None,
    targets: Mapping[Any, Any] | None = None,
    ignore: Any = (),
) -> Layer:
    """Turn keyword arguments into a layer. They go through the config's own readers, so both accept the same."""
    for name in keywords.keys() - _KEYS:
        hint = did_you_mean(
            name, [*_KEYS, "folds", "groups", "weights", "time", "ids", "predictions", "targets", "ignore"]
        )
        raise ShipgateError(f"There is no argument {quoted(name)}.{hint}")
    if not isinstance(targets or {}, Mapping) or not all(isinstance(own, Mapping) for own in (targets or {}).values()):
        raise ShipgateError('`targets` maps each class to its own keys, as in {"fraud": {"precision": 0.99}}.')
    nodes = _nodes({**keywords, "positive": positive})
    class_nodes = dict(zip(names_of(map(str, targets or {})), (targets or {}).values(), strict=True))
    ignored = tuple(names_of(item.text() for item in _node("ignore", () if ignore is None else ignore).items()))
    try:
        inherited = read_target(nodes, Target(), hard_labels)
        classes = {name: read_class(_node(name, own), inherited, hard_labels) for name, own in class_nodes.items()}
        target, source = without_unused_keys(inherited, hard_labels), Source(**read_keys(Source, nodes))
        waiver = read_waiver(nodes["waive"]) if "waive" in nodes else None
        layer = Layer("", target, source, classes=classes, ignore=ignored, waiver=waiver, **read_keys(Layer, nodes))
        refuse_contradictions(layer, nodes, hard_labels)
    except ConfigError as error:
        raise ShipgateError(str(error).removeprefix(_NO_PLACE)) from None
    if both := [name for name in ignored if name in classes]:
        raise ShipgateError(f"{listed(both)} is in both `ignore` and `targets`. Keep one.")
    if not classes and (problem := goal_problem(layer.target, hard_labels)):
        raise ShipgateError(f"The call {problem}.")
    return layer


def _nodes(keywords: Mapping[str, Any]) -> dict[str, Node]:
    """Turn keywords into the nodes of a config. None turns a limit off, and leaves some other keys unset."""
    return {name: _node(name, value) for name, value in keywords.items() if value is not None or name not in _UNSET}


def _node(name: str, value: object) -> Node:
    """Turn a Python value into a node of a config, where everything is text."""
    if isinstance(value, Mapping):
        return Node(_nodes(value), name, "", 0)
    if name in _SCORES and isinstance(value, np.floating | np.ndarray):
        value = value.tolist()  # a float32 prints as a shorter decimal, which may lie over it
    if name in _LISTS and isinstance(value, Iterable) and not isinstance(value, str):
        return Node([Node(str(item), name, "", 0) for item in value], name, "", 0)
    return Node(str(value), name, "", 0)
