"""What `calibrate`, `evaluate` and the fixture return. Their public attributes are a promise; add with care."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Batch, Dataset
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.facts import Counts, Diagnosis, Suggestion
from pytest_shipgate.measure.calibration import counts_at
from pytest_shipgate.measure.classes import scores_in, unscored
from pytest_shipgate.measure.firing import fired
from pytest_shipgate.measure.picture import picture
from pytest_shipgate.measure.routes import Routes
from pytest_shipgate.measure.units import flipped
from pytest_shipgate.read.table.cells import names_of
from pytest_shipgate.reports.terminal import layer_lines, wrapped
from pytest_shipgate.reports.warnings import layer_warnings
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.curves import curve_of
from pytest_shipgate.stats.portable import portable_threshold
from pytest_shipgate.text import did_you_mean, quoted


class Curve(NamedTuple):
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


class Calibration(_Shown):
    """One class."""

    def __init__(self, result: ClassResult, evaluation: Evaluation) -> None:
        self._result, self._evaluation = result, evaluation
        self._outcome = replace(evaluation._outcome, classes=[result], findings=[])
        self.name: str = result.name
        self.status: str = result.status
        self.failed: list[str] = list(result.failed)
        self.positives: int = result.positives
        self.threshold: float | None = _plain(result.threshold)
        self.fold_thresholds: list[float | None] = list(map(_plain, result.fold_thresholds))
        self.effective_rows: float | None = result.effective_rows
        self.held_out: Counts = result.held_out
        self.swing: float | None = result.swing
        self.recall_swing: float | None = result.recall_swing
        self.diagnosis: Diagnosis | None = result.diagnosis
        self.suggestion: Suggestion | None = result.suggestion
        self.message: str = "\n".join(filter(None, [self._outcome.message(result), *layer_warnings(self._outcome)]))

    @property
    def portable_threshold(self) -> float | None:
        if self.threshold is None or self._result.locked:
            return self.threshold
        lower_is_better = self._outcome.lower_is_better
        threshold = flipped(self.threshold, lower_is_better)
        portable = portable_threshold(threshold, self._scores().next_below(threshold))
        return None if portable is None else flipped(portable, lower_is_better)

    def curve(self) -> Curve:
        """Precision and recall on all rows, at every score. Recall is NaN without positives.

        >>> from pytest_shipgate import calibrate
        >>> curve = calibrate([0, 0, 1, 1] * 10, [0.1, 0.4, 0.35, 0.8] * 10, precision=0.5).curve()
        >>> curve.thresholds.tolist(), curve.recall.tolist()
        ([0.1, 0.35, 0.4, 0.8], [1.0, 1.0, 0.5, 0.5, 0.0])
        """
        scores = self._scores()
        curve, side = curve_of(scores), -1 if self._outcome.lower_is_better else 1
        tp, fp = curve.tp_weight[::-1], curve.fp_weight[::-1]
        recall = tp / (scores.positive_weight or math.nan)
        return Curve(np.append(tp / (tp + fp), 1.0), np.append(recall, 0.0), side * curve.threshold[::-1] + 0.0)

    def plot(self) -> Any:
        """A Plotly figure of the class, as in the HTML report. It needs the `html` extra."""
        from pytest_shipgate.reports.figures import class_figure

        return class_figure(self._pictured())

    def _pictured(self) -> ClassResult:
        return self._result._replace(picture=picture(self._result, self._scores(), self._outcome.lower_is_better))

    def _scores(self) -> ClassScores:
        scores, threshold = self._evaluation._scores(self.name), self.threshold
        if (
            threshold is not None
            and counts_at(scores, flipped(threshold, self._outcome.lower_is_better)) != self._result.all_rows
        ):
            raise ShipgateError("The scores were changed after this result was made. Evaluate them again.")
        return scores


def _plain(threshold: float | None) -> float | None:
    return None if threshold is None else float(threshold)


class Evaluation(_Shown, Mapping[str, Calibration]):
    """Every class, by name. It refers to the scores it was given, rather than copy them."""

    def __init__(self, outcome: LayerResult, layer: Layer, data: Dataset, routes: Routes | None = None) -> None:
        self._outcome, self._layer, self._routes = outcome, layer, routes
        self._data: Dataset | None = data
        self._results = {result.name: result for result in outcome.classes}

    def __getitem__(self, name: object) -> Calibration:
        name = str(name) if str(name) in self._results else names_of([str(name)])[0]
        if name not in self._results:
            raise KeyError(f"There is no class {quoted(name)}.{did_you_mean(name, self._results)}")
        return Calibration(self._results[name], self)

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the figures without the scores."""
        return vars(self) | {"_data": None, "_batches": [], "_routes": None}

    def curve(self, name: object) -> Curve:
        return self[name].curve()

    def plot(self, name: object = None) -> Any:
        """A Plotly figure of one class, or of every class's precision-recall curve. It needs the `html` extra."""
        from pytest_shipgate.reports.figures import overview_figure

        if name is not None:
            return self[name].plot()
        return overview_figure([self[name]._pictured() for name in self])

    @cached_property
    def _batches(self) -> list[Batch]:
        assert self._data is not None
        routed = self._routes.into(self._layer, self._data) if self._routes else None
        return list(fired(self._data, self._layer, routed).scores.batches())

    def _scores(self, name: str) -> ClassScores:
        if self._data is None:
            raise ShipgateError("A pickled result has no scores. Call this before pickling, or evaluate again.")
        batch = next((batch for batch in self._batches if name in batch.names), unscored([name]))
        floor = -math.inf if self._outcome.floor is None else self._outcome.floor
        return next(scores_in(batch, {name}, self._layer, self._data, floor))[1]()
