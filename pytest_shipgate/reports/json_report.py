"""The JSON report. Its field names are public."""

from __future__ import annotations

import json
from typing import Any

from pytest_shipgate.config.keys import keys_of
from pytest_shipgate.config.target import Target
from pytest_shipgate.facts import Counts, Suggestion
from pytest_shipgate.reports.sentences import review_items
from pytest_shipgate.reports.warnings import layer_warnings
from pytest_shipgate.results import ClassResult, GateResult, LayerResult


def dump(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def render_json(result: GateResult) -> str:
    return dump(
        {
            "format": 1,
            "verdict": result.verdict,
            "against": result.against,
            "review": review_items(result),
            "notes": result.notes,
            "layers": [layer_fields(layer) for layer in result.layers],
        }
    )


def layer_fields(layer: LayerResult) -> dict[str, Any]:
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
        "regression": _whole(layer),
        "classes": [_class(layer, result) for result in layer.classes],
    }


def _whole(layer: LayerResult) -> dict[str, Any] | None:
    if (change := layer.change) is None:
        return None
    message = layer.message() if layer.findings else None
    return {
        "state": change.state,
        "drop": change.size,
        "noise": change.noise,
        "p_value": change.p_value,
        "message": message,
    }


def _outcomes(counts: Counts) -> dict[str, int]:
    return {"tp": counts.tp, "fp": counts.fp, "fn": counts.fn, "tn": counts.tn}


def _rates(counts: Counts) -> dict[str, float | None]:
    return {"precision": counts.precision, "recall": counts.recall, "fpr": counts.fpr}


def rates(counts: Counts) -> dict[str, Any]:
    return {**_outcomes(counts), **_rates(counts)}


def _suggestion(found: Suggestion) -> dict[str, float]:
    return {"precision": found.precision, "recall": found.recall} | (
        {} if found.goal.key == "precision" else {"fpr": found.fpr}
    )


def _class(layer: LayerResult, result: ClassResult) -> dict[str, Any]:
    waiver, shipped, spread = result.waiver, result.shipped, result.fold_range
    return {
        "name": result.name,
        "status": result.status,
        "failed": result.failed,
        "behind": result.behind,
        "fragile": result.fragile,
        "message": layer.message(result) if result.findings else None,
        "target": {name: getattr(result.target, name) for name in keys_of(Target)},
        "positives": result.positives,
        "threshold": result.threshold,
        "fold_thresholds": result.fold_thresholds,
        "fold_range": spread and dict(zip(("lowest", "mean", "highest"), spread, strict=True)),
        "held_out": _outcomes(result.held_out),
        **_rates(result.held_out),
        "effective_rows": result.effective_rows,
        "swing": result.swing,
        "recall_swing": result.recall_swing,
        "diagnosis": _diagnosis(result),
        "suggestion": result.suggestion and _suggestion(result.suggestion),
        "shipped": shipped and {"threshold": shipped.threshold, **rates(shipped.counts), "gain": result.recall_gain},
        "slices": [
            {
                "column": cell.column,
                "value": cell.value,
                "status": cell.status,
                **rates(cell.counts),
                "upper": cell.best_case,
            }
            for cell in result.slices
        ],
        "regression": _regression(result),
        "waiver": waiver and {"reason": waiver.reason, "until": waiver.until and waiver.until.isoformat()},
        "notes": result.notes,
    }


def _diagnosis(result: ClassResult) -> dict[str, Any] | None:
    if result.diagnosis is None:
        return None
    best, errors = result.diagnosis.best, result.false_positives
    return {
        "cause": result.diagnosis.cause,
        "more_positives": result.diagnosis.more_positives,
        "best": best and {"threshold": best.threshold, "tp": best.tp, "fired": best.fired, "supports": best.supports},
        "false_positives": errors
        and {
            "threshold": errors.threshold,
            "total": errors.total,
            "by_class": dict(errors.by_class),
            "top": [dict(zip(("id", "score", "label"), row, strict=True)) for row in errors.top],
        },
    }


def _regression(result: ClassResult) -> dict[str, Any] | None:
    if (change := result.change) is None:
        return None
    return {
        "state": change.state,
        "baseline_recall": change.before and change.before.held_out.recall,
        "baseline_threshold": change.before and change.before.threshold,
        "drop": change.drop,
        "figure": change.figure.key,
        "ranking_drop": change.ranking_drop,
        "noise": change.noise,
        "detectable": change.detectable,
        "p_value": change.p_value,
        "rows_changed": change.rows_changed,
    }
