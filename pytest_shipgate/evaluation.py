"""What `calibrate`, `evaluate` and the fixture return. Their public attributes are a promise, so add with care."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.config.settings import Layer
from pytest_shipgate.dataset import Batch, Dataset
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.files import write_atomically
from pytest_shipgate.measure.cascade import Routes
from pytest_shipgate.measure.firing import class_scores, mask_scores, unscored
from pytest_shipgate.measure.one_class import CoverageCounter, portable_on
from pytest_shipgate.measure.plot_data import picture
from pytest_shipgate.measurements import Coverage, Diagnosis, ReviewFigures, Suggestion
from pytest_shipgate.read.cells import names_of
from pytest_shipgate.reports.policy_file import render_policy
from pytest_shipgate.reports.sentences import layer_warnings
from pytest_shipgate.reports.terminal import layer_lines, wrapped
from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.stats.counts import OUTCOMES, Counts, count_at
from pytest_shipgate.stats.goals import RATES
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import Search
from pytest_shipgate.text import composed, did_you_mean, quoted
from pytest_shipgate.threshold import flipped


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
        self.fire_rate: float | None = result.calibration.fire_rate
        review = result.review
        self.review: ReviewFigures | None = review and review._replace(threshold=_plain(review.threshold))
        self.message: str = "\n".join(filter(None, [self._outcome.message(result), *layer_warnings(self._outcome)]))

    @property
    def portable_threshold(self) -> float | None:
        """The threshold to serve: half-way to the next lower score, so that rounding loses no tied rows."""
        return self._portable(self.threshold)

    def _portable(self, threshold: float | None) -> float | None:
        if threshold is None or (self._result.locked and threshold == self.threshold):
            return threshold
        lower_is_better = self._outcome.lower_is_better
        portable = portable_on(self._scores(), flipped(threshold, lower_is_better))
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

    def to_frame(self) -> pl.DataFrame:
        """Return the class's figures as a Polars frame of one row."""
        return _frame([self])

    def save_policy(self, path: str | os.PathLike[str], layer: str) -> None:
        """Write the policy file of a result of `calibrate`, as `Evaluation.save_policy` does."""
        if len(self._evaluation) > 1:
            raise ShipgateError("A policy holds a whole layer. Call `save_policy` on the result of `evaluate`.")
        self._evaluation.save_policy(path, layer)

    def _pictured(self) -> ClassResult:
        result = self._result
        drawn = picture(result.target, result.measured, Search(self._scores()), self._outcome.lower_is_better)
        return result.with_measured(picture=drawn)

    def _with_portable_thresholds(self) -> ClassResult:
        if review := self._result.measured.review:
            review = review.with_measured(portable_threshold=self._portable(_plain(review.threshold)))
        return self._result.with_measured(portable_threshold=self.portable_threshold, review=review)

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


def _frame(results: Iterable[ClassEvaluation]) -> pl.DataFrame:
    """Put each class's verdict and figures into a row."""
    columns: dict[str, Any] = {
        "name": pl.String,
        "status": pl.String,
        "failed": pl.List(pl.String),
        "goal": pl.String,
        "target": pl.Float64,
        "positives": pl.Int64,
        "threshold": pl.Float64,
        **dict.fromkeys(map(str, RATES), pl.Float64),
        **dict.fromkeys(map(str, OUTCOMES), pl.Int64),
        "recall_swing": pl.Float64,
        "cause": pl.String,
        "suggested_target": pl.Float64,
    }
    results, rows = list(results), []
    budgeted = any(one._result.target.max_fire_rate is not None for one in results)
    reviewed = any(one.review for one in results)
    if budgeted:
        columns["fire_rate"] = pl.Float64
    if reviewed:
        columns |= {f"review_{name}": pl.Float64 for name in ReviewFigures._fields}
    for one in results:
        result, counts = one._result, one.held_out
        goal, advised = result.target.goal, result.advice.roomy or one.suggestion
        row = [one.name, one.status, one.failed, goal.key, goal.level, one.positives, one.threshold]
        row += [counts.rate(rate) if result.has_rates else None for rate in RATES.values()]
        row += [getattr(counts, outcome) for outcome in OUTCOMES]
        row += [one.recall_swing, one.diagnosis and one.diagnosis.cause, advised and advised.goal.level]
        if budgeted:
            row.append(one.fire_rate)
        if reviewed:
            row += one.review or ReviewFigures()
        rows.append(row)
    return pl.DataFrame(rows, schema=columns, orient="row")


class Evaluation(_Shown, Mapping[str, ClassEvaluation]):
    """Every class, by name. It refers to the scores it was given, rather than copy them."""

    def __init__(self, outcome: LayerResult, layer: Layer, data: Dataset, routes: Routes | None = None) -> None:
        self._outcome, self._layer, self._routes = outcome, layer, routes
        self._data: Dataset | None = data
        self._results = {result.name: result for result in outcome.classes}
        self.review_rate: float | None = outcome.review_rate  # the share of rows that any class sends to review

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

    def to_frame(self) -> pl.DataFrame:
        """Return a Polars frame with one row for each class. Its counts and rates are the held-out ones.

        >>> from pytest_shipgate import evaluate
        >>> result = evaluate(["cat", "dog"] * 100, [[0.8, 0.2], [0.3, 0.7]] * 100, classes=["cat", "dog"], recall=0.9)
        >>> result.to_frame().select("name", "status", "threshold").rows()
        [('cat', 'pass', 0.8), ('dog', 'pass', 0.7)]
        """
        return _frame(self.values())

    def save_policy(self, path: str | os.PathLike[str], layer: str) -> None:
        """Write the policy file that the gate would write for these rows and settings, with the layer so named.

        If the result failed, so does the policy's verdict, and `load_policy` refuses it.
        """
        if not str(layer):
            raise ShipgateError("`layer` is empty. Give the name by which the service will ask for these classes.")
        classes = [self[name]._with_portable_thresholds() for name in self]
        outcome = replace(self._outcome, name=composed(str(layer)), classes=classes, coverage=self._coverage())
        write_atomically(Path(path), render_policy(GateResult([outcome]), config=None))

    def _coverage(self) -> Coverage | None:
        """Count the rows on which no class fires, which a policy records, if the judging did not."""
        if self._outcome.coverage or self._data is None:
            return self._outcome.coverage
        served = self._data.scores._replace(batches=lambda: iter(self._batches))
        counter = CoverageCounter(replace(self._data, scores=served))
        for name in self:
            if (threshold := self[name].threshold) is not None:
                counter.add(name, self._scores(name), flipped(threshold, self._outcome.lower_is_better))
        return counter.shares()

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
