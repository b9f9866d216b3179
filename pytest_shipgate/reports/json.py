"""The JSON report. Its field names are public."""

from __future__ import annotations

import json
from typing import Any

from pytest_shipgate.config.keys import as_json, keys_of
from pytest_shipgate.config.settings import Target
from pytest_shipgate.measurements import Suggestion
from pytest_shipgate.reports.sentences import is_precision_goal, layer_warnings, review_items
from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from pytest_shipgate.snapshots import Change, LayerChange
from pytest_shipgate.stats.counts import Counts


def dump(document: dict[str, Any]) -> str:
    """Write a document as strict JSON, which has no NaN and no infinity."""
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def render_json(result: GateResult) -> str:
    """Write every figure of a run as JSON.

    >>> json.loads(render_json(GateResult([])))
    {'format': 1, 'verdict': 'pass', 'run_failure': None, 'against': None, 'review': [], 'notes': [], 'layers': []}
    """
    return dump(
        {
            "format": 1,
            "verdict": result.verdict,
            "run_failure": result.run_failure,
            "against": result.against,
            "review": review_items(result),
            "notes": result.notes,
            "layers": [layer_fields(layer) for layer in result.layers],
        }
    )


def layer_fields(layer: LayerResult) -> dict[str, Any]:
    """Give the fields of a layer, with those of its classes."""
    return {
        "name": layer.name,
        "error": layer.error,
        "judged": layer.judged,
        "rows": layer.rows,
        "folds": layer.fold_names,
        "floor": layer.floor,
        "reading": layer.reading,
        "left_out": layer.left_out,
        "unused_columns": layer.unused_columns,
        "ignored": layer.ignored,
        "not_shipped": layer.not_shipped,
        "not_judged": layer.not_judged,
        "notes": [*layer_warnings(layer), *layer.notes],
        "coverage": layer.coverage and {"none": layer.coverage.none, "several": layer.coverage.several},
        "review_rate": layer.review_rate,
        "regression": _layer_regression(layer),
        "classes": [_class_fields(layer, result) for result in layer.classes],
    }


def _layer_regression(layer: LayerResult) -> dict[str, Any] | None:
    """Give the change of a layer as a whole, if it was compared with a baseline."""
    if (change := layer.change) is None:
        return None
    message = layer.message() if layer.findings else None
    return {
        "state": change.state,
        "drop": change.size,
        **_tested(change),
        "noise": change.noise,
        "p_value": change.p_value,
        "message": message,
    }


def _tested(change: Change | LayerChange) -> dict[str, Any]:
    """Name the figure that a drop is in, and give its two values. They are null for a baseline of an older format."""
    before, now = change.values or (None, None)
    return {"tested": change.tested or None, "before": before, "now": now, "since_mark": change.since_mark}


def _outcomes(counts: Counts) -> dict[str, int]:
    """Give the four cells of a confusion matrix."""
    return {"tp": counts.tp, "fp": counts.fp, "fn": counts.fn, "tn": counts.tn}


def _rates(counts: Counts) -> dict[str, float | None]:
    """Give the rates of a confusion matrix."""
    return {"precision": counts.precision, "recall": counts.recall, "fpr": counts.fpr}


def counts_and_rates(counts: Counts) -> dict[str, Any]:
    """Give the cells of a confusion matrix, and then its rates."""
    return {**_outcomes(counts), **_rates(counts)}


def _suggestion(suggestion: Suggestion | None) -> dict[str, float] | None:
    """Give the level at which a class would pass, with the other rates at that level."""
    if suggestion is None:
        return None
    fields = {"precision": suggestion.precision, "recall": suggestion.recall}
    if not is_precision_goal(suggestion.goal):
        fields["fpr"] = suggestion.fpr
    return fields


def _class_fields(layer: LayerResult, result: ClassResult) -> dict[str, Any]:
    """Give the fields of a class."""
    waiver, spread = result.waiver, result.fold_range
    return {
        "name": result.name,
        "status": result.status,
        "failed": result.failed,
        "behind": result.behind,
        "kept": result.kept,
        "fragile": result.fragile,
        "message": layer.message(result) if result.findings else None,
        "target": {name: as_json(getattr(result.target, name)) for name in keys_of(Target)},
        "positives": result.positives,
        "threshold": result.threshold,
        "fold_thresholds": result.calibration.fold_thresholds,
        "fold_range": spread and dict(zip(("lowest", "mean", "highest"), spread, strict=True)),
        "held_out": _outcomes(result.held_out),
        **_rates(result.held_out),
        "effective_rows": result.measured.effective_rows,
        "review": result.review and result.review._asdict(),
        "fire_rate": result.calibration.fire_rate,
        "swing": result.calibration.swing,
        "recall_swing": result.calibration.recall_swing,
        "diagnosis": _diagnosis(result),
        "misses": result.measured.misses,
        "suggestion": _suggestion(result.advice.suggestion),
        "shipped": _shipped(result),
        "slices": [
            {
                "column": cell.column,
                "value": cell.value,
                "status": cell.status,
                **counts_and_rates(cell.counts),
                "upper": cell.best_case,
            }
            for cell in result.measured.slices
        ],
        "periods": _periods(result),
        "regression": _regression(result),
        "waiver": waiver and {"reason": waiver.reason, "until": waiver.until and waiver.until.isoformat()},
        "notes": result.notes,
    }


def _shipped(result: ClassResult) -> dict[str, Any] | None:
    """Give the figures at the threshold in production, if the class has one."""
    if (shipped := result.measured.shipped) is None:
        return None
    return {"threshold": shipped.threshold, **counts_and_rates(shipped.counts), "gain": result.recall_gain}


def _periods(result: ClassResult) -> list[dict[str, Any]] | None:
    """Give each quarter's first and last time and its counts, if the layer has a time column."""
    if (periods := result.measured.periods) is None:
        return None
    return [
        {
            "first": quarter.first,
            "last": quarter.last,
            "threshold": periods.threshold,
            **counts_and_rates(quarter.counts),
        }
        for quarter in periods.quarters
    ]


def _diagnosis(result: ClassResult) -> dict[str, Any] | None:
    """Give the cause of a class's failure, with the evidence for it."""
    if result.advice.diagnosis is None:
        return None
    best = result.advice.diagnosis.best
    return {
        "cause": result.advice.diagnosis.cause,
        "more_positives": result.advice.diagnosis.more_positives,
        "best": best and {"threshold": best.threshold, "tp": best.tp, "fired": best.fired, "supports": best.supports},
        "false_positives": _false_positives(result),
    }


def _false_positives(result: ClassResult) -> dict[str, Any] | None:
    """Give a class's false positives by label, and the most confident of them."""
    if (errors := result.measured.false_positives) is None:
        return None
    return {
        "threshold": errors.threshold,
        "total": errors.total,
        "by_class": dict(errors.by_class),
        "top": [{"id": name, "score": score, "label": label} for name, score, label in errors.top],
    }


def _regression(result: ClassResult) -> dict[str, Any] | None:
    """Give the change of a class, if it was compared with a baseline."""
    if (change := result.change) is None:
        return None
    return {
        "state": change.state,
        "baseline_recall": change.before and change.before.held_out.recall,
        "baseline_threshold": change.before and change.before.threshold,
        "drop": change.drop,
        "figure": change.figure.key,
        **_tested(change),
        "ranking_drop": change.ranking_drop,
        "noise": change.noise,
        "detectable": change.detectable,
        "p_value": change.p_value,
        "rows_changed": change.rows_changed,
    }
