"""What a change to the config loosens, for a reviewer to see."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Any

from pytest_shipgate.config.keys import keys_of, reads_other_data, shown
from pytest_shipgate.config.model import Config, Layer
from pytest_shipgate.config.target import LIMIT_KEYS, Target
from pytest_shipgate.config.waiver import CHECK_NAMES, CheckName, Waiver

# The checks that fail for one change, with what that change is called.
ONE_OFF: dict[CheckName, str] = {"regression": "drop", "stale": "model"}


def same_waiver(old: Waiver | None, new: Waiver, check: CheckName) -> bool:
    """Whether `old` already excused this check, for the same reason."""
    return old is not None and old.covers(check) and old.reason == new.reason


def accepts(check: CheckName, waiver: Waiver | None, at_ref: Waiver | None) -> bool:
    """A waiver that the ref already has was for an earlier drop or model, and accepts no new one."""
    spent = waiver is not None and check in ONE_OFF and same_waiver(at_ref, waiver, check)
    return waiver is not None and waiver.accepts(check) and not spent


def loosened(old: Config, new: Config) -> Iterator[str]:
    if old.baseline is not None and old.baseline != new.baseline:
        yield f"`baseline` went from {old.baseline} to {shown(new.baseline)}"
    for name, layer in new.layers.items():
        if name in old.layers:
            yield from _layer_changes(old.layers[name], layer)
        else:  # a renamed layer must not bring its exemptions in unseen
            yield from _layer_changes(
                Layer(name, layer.target, layer.source, floor=layer.floor, decide=layer.decide, after=layer.after),
                layer,
            )
    yield from (f"{name}: layer removed" for name in old.layers if name not in new.layers)


def _layer_changes(old: Layer, new: Layer) -> Iterator[str]:
    shared = list(_reviewed(old.target, new.target))
    yield from (f"{new.name}: {change}" for change in shared)
    for name in {**old.classes, **new.classes}:
        before, after = old.settings(name), new.settings(name)
        changes = [change for change in _reviewed(before.target, after.target) if change not in shared]
        if new.shipped_policy and "shipped_threshold" in after.own_keys - before.own_keys:
            changes.append(
                f"`shipped_threshold: {shown(after.target.shipped_threshold)}` now overrides `shipped_policy`"
            )
        if after.renamed_from not in (None, before.renamed_from):
            changes.append(f"renamed from {after.renamed_from}")
        changes += _waiver_changes(before.waiver, after.waiver)
        if new.ignores(name) and not old.ignores(name) and name not in new.ignore:
            changes.append("now ignored")
        yield from (f"{new.name} / {name}: {change}" for change in changes)
    changes = [*_waiver_changes(old.waiver, new.waiver), *_shared_changes(old, new)]
    yield from (f"{new.name}: {change}" for change in changes)


def lost_in_a_move(old: Layer, new: Layer) -> list[str]:
    """For a class that goes from one layer to another. Its own settings, `after` among them, are compared elsewhere."""
    return _shared_changes(replace(old, ignore=new.ignore, renamed_from=new.renamed_from, after=new.after), new)


def _shared_changes(old: Layer, new: Layer) -> list[str]:
    return [*_reviewed(old, new), *_reviewed(old.source, new.source), *_slice_changes(old, new)]


def _reviewed(old: Any, new: Any) -> Iterator[str]:
    """What each key of these settings has to say about its own change."""
    data_keys: list[str] = []
    for name, key in keys_of(new.__class__).items():
        said = key.review(name, getattr(old, name), getattr(new, name))
        if key.review is reads_other_data:
            data_keys += said
        else:
            yield from said
    if data_keys:
        yield f"reads other data, since {', '.join(data_keys)} changed"


def _slice_changes(old: Layer, new: Layer) -> Iterator[str]:
    for column in filter(new.source.slices.__contains__, old.slice_limits):
        levels = dict(new.slice_limits.get(column, ()))
        for rate, level in old.slice_limits[column]:
            key = keys_of(Target)[LIMIT_KEYS[rate]]
            yield from (f"in the slices of {column}, {said}" for said in key.review(key.name, level, levels.get(rate)))


def _waiver_changes(old: Waiver | None, new: Waiver | None) -> list[str]:
    if new is None:
        return []
    if not all(same_waiver(old, new, check) for check in CHECK_NAMES if new.covers(check)):
        return [f"waiver added for {', '.join(new.checks or ['every check'])} ({new.reason})"]
    if old is not None and (new.until or date.max) > (old.until or date.max):
        return [f"waiver extended from {old.until} to {new.until or 'no end'} ({new.reason})"]
    return []
