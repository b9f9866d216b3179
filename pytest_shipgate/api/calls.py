"""`calibrate` and `evaluate`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pytest_shipgate.api.evaluation import Calibration, Evaluation
from pytest_shipgate.api.keywords import layer_of
from pytest_shipgate.config.model import Layer
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.arrays import Arrays, read_arrays


def calibrate(
    y_true: Any,
    y_score: Any = None,
    *,
    predictions: Any = None,
    folds: Any = 5,
    groups: Any = None,
    weights: Any = None,
    ids: Any = None,
    slices: Mapping[str, Any] | None = None,
    positive: object = None,
    **keys: Any,
) -> Calibration:
    """Calibrate and judge one class.

    >>> truth, score = [1] * 200 + [0] * 300, [0.9] * 180 + [0.2] * 320
    >>> result = calibrate(truth, score, precision=0.9)
    >>> result.passed, result.threshold, result.held_out.recall
    (True, 0.9, 0.9)

    `y_true` holds 0/1, -1/+1, true/false or yes/no, or any labels with `positive` naming the one that is scored.
    `y_score` holds one score per row; give `predictions` in its place for hard labels. `folds` is a count, or one fold
    per row. `keys` are those of `shipgate.yaml`: a goal (`precision`, `recall` or `fpr`), and others such as
    `min_support`. Bad input raises `ShipgateError`, a `ValueError`.
    """
    output, hard_labels = model_output(y_score, predictions)
    arrays = Arrays(
        y_true, output, None, folds, groups, ids, slices, one_class=True, weights=weights, predictions=hard_labels
    )
    return next(iter(_judge(layer_of(keys, hard_labels, positive), arrays).values()))


def evaluate(
    y_true: Any,
    y_scores: Any = None,
    *,
    predictions: Any = None,
    classes: Any = None,
    folds: Any = 5,
    groups: Any = None,
    weights: Any = None,
    ids: Any = None,
    slices: Mapping[str, Any] | None = None,
    **keys: Any,
) -> Evaluation:
    """Calibrate and judge every class.

    >>> truth, scores = ["cat", "dog"] * 100, [[0.8, 0.2], [0.3, 0.7]] * 100
    >>> result = evaluate(truth, scores, classes=["cat", "dog"], recall=0.9)
    >>> result.passed, result["dog"].threshold
    (True, 0.7)

    `y_scores` is rows x classes: an array whose columns `classes` names in order, or a data frame whose columns are
    named after the classes. `y_true` holds a class per row, a list of classes per row, or a multi-hot matrix.
    The other arguments are those of `calibrate`.
    """
    output, hard_labels = model_output(y_scores, predictions)
    arrays = Arrays(y_true, output, classes, folds, groups, ids, slices, weights=weights, predictions=hard_labels)
    return _judge(layer_of(keys, hard_labels), arrays)


def model_output(scores: Any, predictions: Any) -> tuple[Any, bool]:
    """Whichever was given, and whether it is hard labels."""
    if (scores is None) == (predictions is None):
        raise ShipgateError("Give either the scores, or hard labels as `predictions`.")
    return (scores, False) if predictions is None else (predictions, True)


def _judge(layer: Layer, arrays: Arrays) -> Evaluation:
    data = read_arrays(arrays, layer.source)
    with Progress() as progress:
        return Evaluation(judge_layer(layer, data, None, ReportNeeds(advice=False), progress), layer, data)
