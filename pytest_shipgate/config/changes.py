"""What a change to the config loosens, for a reviewer to see."""

from __future__ import annotations

import math
from collections.abc import Iterator
from datetime import date

from pytest_shipgate.config.model import CHECKS, Config, Layer, Target, Waiver

_FLOORS = ("precision", "min_support", "min_recall", "confidence")  # lower is looser
_CEILINGS = ("max_swing", "max_recall_swing", "regression_margin", "max_recall_drop")
_READING = ("scores", "truth", "columns", "where", "positive", "class_names", "label_separator", "sheet")


def same_waiver(old: Waiver | None, new: Waiver, check: str) -> bool:
    """Whether `old` already excused this check, for the same reason."""
    return old is not None and old.covers(check) and old.reason == new.reason


def loosened(old: Config, new: Config) -> Iterator[str]:
    if old.baseline is not None and old.baseline != new.baseline:
        yield f"`baseline` went from {old.baseline} to {_shown(new.baseline)}"
    for name, layer in new.layers.items():
        if name in old.layers:
            yield from _layer_changes(old.layers[name], layer)
        else:  # a renamed layer must not bring its exemptions in unseen
            yield from _layer_changes(Layer(name, layer.target, layer.source, floor=layer.floor), layer)
    yield from (f"{name}: layer removed" for name in old.layers if name not in new.layers)


def _layer_changes(old: Layer, new: Layer) -> Iterator[str]:
    shared = list(_looser_targets(old.target, new.target))
    yield from (f"{new.name}: {change}" for change in shared)
    for name in {**old.classes, **new.classes}:
        before, after = old.settings(name), new.settings(name)
        changes = [change for change in _looser_targets(before.target, after.target) if change not in shared]
        changes += _waiver_changes(before.waiver, after.waiver)
        if new.ignores(name) and not old.ignores(name) and name not in new.ignore:
            changes.append("now ignored")
        yield from (f"{new.name} / {name}: {change}" for change in changes)
    yield from (f"{new.name}: now ignores {pattern}" for pattern in new.ignore if pattern not in old.ignore)
    yield from (
        f"{new.name}: no longer sliced by {name}" for name in old.source.slices if name not in new.source.slices
    )
    if old.shipped_policy is not None and old.shipped_policy != new.shipped_policy:
        yield f"{new.name}: `shipped_policy` went from {old.shipped_policy} to {_shown(new.shipped_policy)}"
    for key, lenient in (("blank_labels", "skip"), ("blank_scores", "unscored")):
        if getattr(old.source, key) != getattr(new.source, key) == lenient:
            yield f"{new.name}: `{key}` is now {lenient}"
    if keys := [f"`{key}`" for key in _READING if getattr(old.source, key) != getattr(new.source, key)]:
        yield f"{new.name}: reads other data, since {', '.join(keys)} changed"


def _looser_targets(old: Target, new: Target) -> Iterator[str]:
    for key in Target._fields:
        before, after = getattr(old, key), getattr(new, key)
        if key in _FLOORS:
            looser = (after or 0) < (before or 0)
        elif key in _CEILINGS:
            looser = (math.inf if after is None else after) > (math.inf if before is None else before)
        else:
            looser = before != after and (before == "strict" or (key == "shipped_threshold" and before is not None))
        if looser:
            yield f"`{key}` went from {_shown(before)} to {_shown(after)}"


def _waiver_changes(old: Waiver | None, new: Waiver | None) -> list[str]:
    if new is None:
        return []
    if not all(same_waiver(old, new, check) for check in new.checks or CHECKS):
        return [f"waiver added for {', '.join(new.checks or ['every check'])} ({new.reason})"]
    if old is not None and (new.until or date.max) > (old.until or date.max):
        return [f"waiver extended from {old.until} to {new.until or 'no end'} ({new.reason})"]
    return []


def _shown(value: object) -> str:
    return "none" if value is None else str(value)
