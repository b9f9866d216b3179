"""What a policy file of any format records about a layer: its thresholds, their goals, and the rates at gating time."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pytest_shipgate.config.settings import limits_of
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.policy import HARD_LABELS, LOWER, Policy, PolicyError, load_policy
from pytest_shipgate.stats.goals import RATES, Goal
from pytest_shipgate.text import composed, did_you_mean, listed, quoted


class Tier(NamedTuple):
    """One threshold of a class, with what the gate showed of it."""

    threshold: float  # as it is served, and negated where lower is better
    goals: tuple[Goal, ...]
    limits: tuple[Goal, ...]
    confidence: float
    prevalence: float | None
    fire_rate: float | None  # at gating time; for a review tier, the share of rows in its queue


class DeployedLayer(NamedTuple):
    """One layer of a policy."""

    policy: Policy
    name: str
    classes: dict[str, Tier]
    reviews: dict[str, Tier]
    silent: float | None  # at least this share of the gate's rows fired no class
    grouped: bool = False  # whether the gate's rows came in groups
    positives: tuple[str, ...] = ()  # the labels of its one class, where there are several
    rivals: tuple[str, ...] | None = None  # under argmax, the scored classes that do not ship; None if not recorded

    @property
    def lower_is_better(self) -> bool:
        return bool(self.policy.serving(self.name)["rule"] == LOWER)

    @property
    def hard_labels(self) -> bool:
        return bool(self.policy.serving(self.name)["rule"] == HARD_LABELS)

    @property
    def argmax(self) -> bool:
        return bool(self.policy.serving(self.name)["decide"] == "argmax")

    @property
    def after(self) -> str | None:
        """The layer and the class that pass rows to this one."""
        after = self.policy.serving(self.name)["after"]
        return after and f"{after.get('layer')} / {after.get('class')}"


def read_deployed(path: Path, layer: str | None) -> DeployedLayer:
    """Read a layer of a policy that a service could load. The only layer of a policy need not be named."""
    try:
        policy = load_policy(path, partial=True)
    except PolicyError as error:
        raise ShipgateError(str(error)) from None
    if layer is None and len(policy.layers) != 1:
        raise ShipgateError(f"{path}: it has the layers {listed(policy.layers)}. Name one with --layer.")
    name = policy.layers[0] if layer is None else composed(layer)
    if name not in policy.layers:
        hint = did_you_mean(name, policy.layers)
        raise ShipgateError(f"{path}: it has no layer {quoted(name)}.{hint} Use one of {listed(policy.layers)}.")
    if not policy.thresholds(name):
        raise ShipgateError(f"{path}: it ships no class of {quoted(name)}, so there is nothing to audit.")
    try:
        return _read_layer(policy, name, json.loads(path.read_bytes()))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ShipgateError(f"{path}: the targets of {quoted(name)} are corrupt. Write the policy again.") from None


def _read_layer(policy: Policy, layer: str, document: Mapping[str, Any]) -> DeployedLayer:
    entries, sign = document["layers"][layer], -1 if policy.serving(layer)["rule"] == LOWER else 1
    classes, reviews = {}, {}
    for name, threshold in policy.thresholds(layer).items():
        classes[name] = _read_tier(entries[name], sign * threshold, _fire_rate(entries[name]))
    for name, threshold in policy.review_thresholds(layer).items():
        entry = entries[name]["review"]
        reviews[name] = _read_tier(entry, sign * threshold, _share(entry.get("rate")))

    shares = [_share(document.get("abstain_rate", {}).get(layer))]
    rates = [tier.fire_rate for tier in (*classes.values(), *reviews.values())]
    if None not in rates:  # what the classes leave over, were no two to fire on one row
        shares.append(max(0.0, 1 - sum(filter(None, rates))))
    silent = max((share for share in shares if share is not None), default=None)
    reading = document.get("reading", {}).get(layer, {})
    positives = tuple(map(str, reading.get("positive", ())))
    rivals = tuple(map(str, reading["rivals"])) if "rivals" in reading else None
    return DeployedLayer(policy, layer, classes, reviews, silent, bool(reading.get("grouped")), positives, rivals)


def _read_tier(entry: Mapping[str, Any], threshold: float, fire_rate: float | None) -> Tier:
    target = entry.get("target", {})
    goals = tuple(Goal(rate, _level(target[key])) for key, rate in RATES.items() if target.get(key) is not None)
    limits = limits_of({key: _share(level) for key, level in entry.get("limits", {}).items()})
    confidence, prevalence = _level(target.get("confidence", 0.95)), target.get("prevalence")
    return Tier(threshold, goals, limits, confidence, prevalence and _level(prevalence), fire_rate)


def _fire_rate(entry: Mapping[str, Any]) -> float | None:
    """Return a class's fire rate at gating time. An older policy has only its held-out figures to go by."""
    if "fire_rate" in entry:
        return _share(entry["fire_rate"])
    held_out = entry.get("held_out", {})
    if held_out.get("tn") is None:
        return None
    # The rates follow weights and `prevalence`, and the counts do not.
    precision, recall, fpr = (held_out.get(key) for key in ("precision", "recall", "fpr"))
    if precision and recall and fpr and precision < 1:
        return _share(recall * fpr / (precision * fpr + recall * (1 - precision)))
    if recall is not None and (prevalence := entry.get("target", {}).get("prevalence")):
        return _share(prevalence * recall + (1 - prevalence) * (fpr or 0))
    rows = sum(held_out[key] for key in ("tp", "fp", "fn", "tn"))
    return _share((held_out["tp"] + held_out["fp"]) / rows) if rows else None


def _share(value: Any) -> float | None:
    """Check a number from 0 to 1, or None."""
    if value is not None and not 0 <= value <= 1 + 1e-9:
        raise ValueError(value)
    return None if value is None else min(float(value), 1.0)


def _level(value: Any) -> float:
    """Check a number strictly between 0 and 1."""
    if not 0 < value < 1:
        raise ValueError(value)
    return float(value)
