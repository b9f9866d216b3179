"""The gate on arrays, without a config: `calibrate`, `evaluate`, and what they and the fixture return.

The public attributes of the results are a promise to users, so add to them with care.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pytest_shipgate.config.document import Node
from pytest_shipgate.config.keys import keys_of, read_keys
from pytest_shipgate.config.parse import goal_problem, read_target, refuse_contradictions
from pytest_shipgate.config.settings import ARRAY_KEYS, Layer, Source, Target
from pytest_shipgate.dataset import Batch, Dataset
from pytest_shipgate.errors import ConfigError, ShipgateError, without_traceback
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.cascade import Routes
from pytest_shipgate.measure.firing import class_scores, mask_scores, unscored
from pytest_shipgate.measure.one_class import ReportNeeds, portable_on
from pytest_shipgate.measure.plot_data import picture
from pytest_shipgate.measurements import Diagnosis, Suggestion
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.read.cells import names_of
from pytest_shipgate.reports.sentences import layer_warnings
from pytest_shipgate.reports.terminal import layer_lines, wrapped
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.stats.counts import Counts, count_at
from pytest_shipgate.stats.goals import RATES
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import Search
from pytest_shipgate.text import did_you_mean, quoted
from pytest_shipgate.threshold import flipped

_KEYS = (*keys_of(Target), *ARRAY_KEYS, "floor", "decide")
_SCORES = ("threshold", "shipped_threshold", "floor")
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
    arrays = Arrays(
        y_true, output, classes, folds, groups, ids, slices, weights=weights, predictions=hard_labels, time=time
    )
    return _judge(layer_of(keys, hard_labels), arrays)


def model_output(scores: Any, predictions: Any) -> tuple[Any, bool]:
    """Return whichever was given, and whether it is hard labels."""
    if (scores is None) == (predictions is None):
        raise ShipgateError("Give either the scores, or hard labels as `predictions`.")
    return (scores, False) if predictions is None else (predictions, True)


def _judge(layer: Layer, arrays: Arrays) -> Evaluation:
    data = read_arrays(arrays, layer.source)
    with Progress() as progress:
        return Evaluation(judge_layer(layer, data, None, ReportNeeds(advice=False), progress), layer, data)


def layer_of(keywords: Mapping[str, Any], hard_labels: bool, positive: object = None) -> Layer:
    """Turn keyword arguments into a layer. They go through the config's own readers, so both accept the same."""
    for name in keywords.keys() - _KEYS:
        hint = did_you_mean(name, [*_KEYS, "folds", "groups", "weights", "time", "ids", "predictions"])
        raise ShipgateError(f"There is no argument {quoted(name)}.{hint}")
    unset = (*RATES, "sampled_by", "unlabelled")
    nodes = {name: _node(name, value) for name, value in keywords.items() if not (value is None and name in unset)}
    try:
        source = Source(positive=None if positive is None else str(positive), **read_keys(Source, nodes))
        layer = Layer("", read_target(nodes, Target(), hard_labels), source, **read_keys(Layer, nodes))
        refuse_contradictions(layer, nodes, hard_labels)
    except ConfigError as error:
        raise ShipgateError(str(error).removeprefix(_NO_PLACE)) from None
    if problem := goal_problem(layer.target, hard_labels):
        raise ShipgateError(f"The call {problem}.")
    return layer


def _node(name: str, value: object) -> Node:
    if name == "unlabelled" and isinstance(value, Iterable) and not isinstance(value, str):
        return Node([Node(str(item), name, "", 0) for item in value], name, "", 0)
    if name in _SCORES and isinstance(value, np.floating | np.ndarray):
        value = value.tolist()  # a float32 prints as a shorter decimal, which may lie over it
    return Node(str(value), name, "", 0)


class PrecisionRecallCurve(NamedTuple):
    """As scikit-learn's `precision_recall_curve` returns it: thresholds ascend, and a last point (1, 0) has none."""

    precision: Floats
    recall: Floats
    thresholds: Floats


class _Shown:
    """Prints as the terminal table, and renders in a notebook."""

    _outcome: LayerResult

    def __bool__(self) -> bool:
        """So that `assert result` cannot pass by accident."""
        return self.passed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._outcome == other._outcome

    @property
    def passed(self) -> bool:
        return all(result.status != "fail" for result in self._outcome.classes) and not self._outcome.fails_as_a_whole

    def __repr__(self) -> str:
        warnings = [line for text in layer_warnings(self._outcome) for line in wrapped(f"Warning: {text}")]
        failures = [self._outcome.message(result) for result in self._outcome.classes if result.status == "fail"]
        return "\n\n".join(["\n".join([*layer_lines(self._outcome), *warnings]), *failures[:10]])

    def _repr_html_(self) -> str:
        from pytest_shipgate.reports.notebook import render_notebook

        return render_notebook(self._outcome)


class ClassEvaluation(_Shown):
    """The verdict on one class, with its figures."""

    def __init__(self, result: ClassResult, evaluation: Evaluation) -> None:
        self._result, self._evaluation = result, evaluation
        self._outcome = replace(evaluation._outcome, classes=[result], findings=[])
        self.name: str = result.name
        self.status: str = result.status
        self.failed: list[str] = list(result.failed)
        self.positives: int = result.positives
        self.threshold: float | None = _plain(result.threshold)
        self.fold_thresholds: list[float | None] = [_plain(each) for each in result.calibration.fold_thresholds]
        self.effective_rows: float | None = result.measured.effective_rows
        self.held_out: Counts = result.held_out
        self.swing: float | None = result.calibration.swing
        self.recall_swing: float | None = result.calibration.recall_swing
        self.diagnosis: Diagnosis | None = result.advice.diagnosis
        self.suggestion: Suggestion | None = result.advice.suggestion
        self.message: str = "\n".join(filter(None, [self._outcome.message(result), *layer_warnings(self._outcome)]))

    @property
    def portable_threshold(self) -> float | None:
        """The threshold to serve: half-way to the next lower score, so that rounding loses no tied rows."""
        if self.threshold is None or self._result.locked:
            return self.threshold
        lower_is_better = self._outcome.lower_is_better
        threshold = flipped(self.threshold, lower_is_better)
        portable = portable_on(self._scores(), threshold)
        return None if portable is None else flipped(portable, lower_is_better)

    def curve(self) -> PrecisionRecallCurve:
        """Return precision and recall on all rows, at every score. Recall is NaN without positives.

        >>> from pytest_shipgate import calibrate
        >>> curve = calibrate([0, 0, 1, 1] * 10, [0.1, 0.4, 0.35, 0.8] * 10, precision=0.5).curve()
        >>> curve.thresholds.tolist(), curve.recall.tolist()
        ([0.1, 0.35, 0.4, 0.8], [1.0, 1.0, 0.5, 0.5, 0.0])
        """
        scores = self._scores()
        curve, side = scores.whole_curve(), -1 if self._outcome.lower_is_better else 1
        tp, fp = curve.tp_weight[::-1], curve.fp_weight[::-1]
        recall = tp / (scores.positive_weight or math.nan)
        thresholds = side * curve.thresholds[::-1] + 0.0
        return PrecisionRecallCurve(np.append(tp / (tp + fp), 1.0), np.append(recall, 0.0), thresholds)

    def plot(self) -> Any:
        """Return a Plotly figure of the class, as in the HTML report. It needs the `html` extra."""
        from pytest_shipgate.reports.plots import class_figure

        return class_figure(self._pictured())

    def _pictured(self) -> ClassResult:
        result = self._result
        drawn = picture(result.target, result.measured, Search(self._scores()), self._outcome.lower_is_better)
        return result.with_measured(picture=drawn)

    def _scores(self) -> ClassScores:
        """Return the class's scores, which must still be those that were judged."""
        scores, threshold = self._evaluation._scores(self.name), self.threshold
        if (
            threshold is not None
            and count_at(scores, flipped(threshold, self._outcome.lower_is_better)) != self._result.calibration.all_rows
        ):
            raise ShipgateError("The scores were changed after this result was made. Evaluate them again.")
        return scores


def _plain(threshold: float | None) -> float | None:
    return None if threshold is None else float(threshold)


class Evaluation(_Shown, Mapping[str, ClassEvaluation]):
    """Every class, by name. It refers to the scores it was given, rather than copy them."""

    def __init__(self, outcome: LayerResult, layer: Layer, data: Dataset, routes: Routes | None = None) -> None:
        self._outcome, self._layer, self._routes = outcome, layer, routes
        self._data: Dataset | None = data
        self._results = {result.name: result for result in outcome.classes}

    def __getitem__(self, name: object) -> ClassEvaluation:
        name = str(name) if str(name) in self._results else names_of([str(name)])[0]
        if name not in self._results:
            raise KeyError(f"There is no class {quoted(name)}.{did_you_mean(name, self._results)}")
        return ClassEvaluation(self._results[name], self)

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the figures without the scores."""
        return vars(self) | {"_data": None, "_batches": [], "_routes": None}

    def curve(self, name: object) -> PrecisionRecallCurve:
        return self[name].curve()

    def plot(self, name: object = None) -> Any:
        """Return a Plotly figure of one class, or of every class's curve. It needs the `html` extra."""
        from pytest_shipgate.reports.plots import overview_figure

        if name is not None:
            return self[name].plot()
        return overview_figure([self[name]._pictured() for name in self])

    @cached_property
    def _batches(self) -> list[Batch]:
        assert self._data is not None
        routed = self._routes.into(self._layer, self._data) if self._routes else None
        return list(mask_scores(self._data, self._layer, routed).scores.batches())

    def _scores(self, name: str) -> ClassScores:
        if self._data is None:
            raise ShipgateError("A pickled result has no scores. Call this before pickling, or evaluate again.")
        batch = next((batch for batch in self._batches if name in batch.names), unscored([name]))
        floor = -math.inf if self._outcome.floor is None else self._outcome.floor
        return class_scores(batch, batch.names.index(name), self._layer, self._data, floor)
