"""The policy file: the thresholds to ship. It is written in the oldest format that no reader would misapply."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_shipgate.config.keys import recorded
from pytest_shipgate.config.settings import Target
from pytest_shipgate.files import relative_name
from pytest_shipgate.measurements import Measurement
from pytest_shipgate.policy import HIGHER, model_hash, threshold_checksum
from pytest_shipgate.reports.json import counts_and_rates, dump
from pytest_shipgate.results import ClassResult, GateResult, LayerResult, serving_of
from pytest_shipgate.stats.search import Calibration

_FORMAT_1_SERVING = {"rule": HIGHER, "decide": "each", "after": None}  # all that format 1 can say


def render_policy(result: GateResult, config: Path | None) -> str:
    """Write the policy of a run, with the hashes of the config and of every input file."""
    serving = {
        layer.name: serving_of(layer.lower_is_better, layer.hard_labels, layer.decide, layer.after)
        for layer in result.layers
    }
    policy: dict[str, Any]
    if any(one.ships and one.holds_review for _, one in result.classes()):
        policy = {"format": 3, "rule": "see serving", "serving": serving}
    elif all(rules == _FORMAT_1_SERVING for rules in serving.values()):
        policy = {"format": 1, "rule": HIGHER}
    else:
        policy = {"format": 2, "rule": "see serving", "serving": serving}
    policy["verdict"] = result.verdict
    policy["layers"] = {layer.name: _shipped_classes(layer) for layer in result.layers}
    policy["left_out"] = {layer.name: _left_out(layer) for layer in result.layers}
    if off := _off(result.layers):
        policy["off"] = off
    policy["abstain_rate"] = {layer.name: layer.coverage.none for layer in result.layers if layer.coverage}
    policy["reading"] = {layer.name: _reading(layer) for layer in result.layers}
    if models := {layer.name: layer.origin.model for layer in result.layers if layer.origin}:
        policy["models"] = models
    policy["sha256"] = {}
    if config is not None:  # arrays in a notebook come from no file
        inputs = {config, *(path for layer in result.layers for path in layer.inputs)}
        policy["sha256"] = dict(sorted((relative_name(path, config.parent), model_hash(path)) for path in inputs))
    return dump(policy)


def _shipped_classes(layer: LayerResult) -> dict[str, Any]:
    """Give the threshold of each class that ships, with the target and the figures behind it."""
    classes = {}
    for result in layer.classes:
        if not result.ships:
            continue
        entry = classes[result.name] = _entry(result.target, result.measured, result.kept)
        entry["fire_rate"] = _fire_rate(result.measured.calibration)
        entry["limits"] = {limit.rate.limit_key: limit.level for limit in result.target.limits}
        if result.holds_review and (review := result.measured.review):
            tier = replace(review.target, max_fire_rate=None, max_review_rate=result.target.max_review_rate)
            entry["review"] = _entry(tier, review.measured, result.review_kept) | {"rate": review.rate}
    return classes


def _fire_rate(calibration: Calibration) -> float | None:
    """Return the share of the gate's rows that fire, which an audit sets beside production's."""
    counts = calibration.all_rows
    if calibration.fire_rate is not None or counts is None:
        return calibration.fire_rate
    return (counts.weight("tp") + counts.weight("fp")) / sum(counts.label_weights)


def _entry(target: Target, measured: Measurement, kept: bool) -> dict[str, Any]:
    """Describe one threshold: that of a class, or of its review tier."""
    threshold, portable = measured.calibration.threshold, measured.portable_threshold
    entry: dict[str, Any] = {"threshold": threshold, "portable_threshold": portable}
    if threshold is not None and portable is not None:
        entry["checksum"] = threshold_checksum(threshold, portable)
    if kept:
        entry["kept"] = True
    entry["target"] = recorded(target, "policy")
    entry["held_out"] = counts_and_rates(measured.calibration.held_out)
    return entry


def _reading(layer: LayerResult) -> dict[str, Any]:
    """Record what an audit must know to read production's rows as the gate read its own."""
    reading: dict[str, Any] = {}
    if layer.grouped_by_user:
        reading["grouped"] = True
    if len(layer.positive_labels) > 1:
        reading["positive"] = list(layer.positive_labels)
    if layer.decide == "argmax":
        reading["rivals"] = [name for name in _left_out(layer) if name in layer.scored_classes]
    return reading


def _off(layers: list[LayerResult]) -> dict[str, Any]:
    """List what a service must not lack unawares: layers that never fire, and each recall goal that is left out."""
    whole, classes, reviews = [], {}, {}
    for layer in layers:
        left_out = [result for result in layer.classes if not result.ships]
        if layer.cut_off or len(left_out) == len(layer.classes):
            whole.append(layer.name)
            continue
        if tiers := [result.name for result in layer.classes if _leaves_off_review_recall(result)]:
            reviews[layer.name] = tiers
        if detectors := [result.name for result in left_out if result.target.recall is not None]:
            classes[layer.name] = detectors
    if reviews:
        return {"layers": whole, "classes": classes, "reviews": reviews}
    return {"layers": whole, "classes": classes} if whole or classes else {}


def _leaves_off_review_recall(result: ClassResult) -> bool:
    """Whether a class has a review tier with a recall goal, which the policy lacks."""
    goal = result.target.review
    return goal is not None and goal.rate.counts_misses and not (result.ships and result.holds_review)


def _left_out(layer: LayerResult) -> dict[str, str]:
    """Give the reason for each class that does not ship."""
    reasons: dict[str, str] = {result.name: result.status for result in layer.classes if not result.ships}
    return reasons | dict.fromkeys(layer.ignored, "ignored")
