"""Listing what a change to the config loosens, for a reviewer to see."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Any

from pytest_shipgate.config.keys import keys_of, reads_other_data, shown
from pytest_shipgate.config.settings import CHECK_NAMES, CheckName, Config, Layer, Target, Waiver

# The checks that fail for one change, with what that change is called.
ONE_OFF: dict[CheckName, str] = {"regression": "drop", "stale": "model"}


def _same_waiver(old: Waiver | None, new: Waiver, check: CheckName) -> bool:
    """Whether `old` already excused this check, for the same reason."""
    return old is not None and old.covers(check) and old.reason == new.reason


def waiver_accepts(check: CheckName, waiver: Waiver | None, at_ref: Waiver | None) -> bool:
    """Whether the waiver excuses a failure of this check today.

    A waiver that the git ref already has was for an earlier drop or model, and accepts no new one.
    """
    if waiver is None or not waiver.accepts(check):
        return False
    already_used = check in ONE_OFF and _same_waiver(at_ref, waiver, check)
    return not already_used


def list_loosened(old: Config, new: Config) -> Iterator[str]:
    """List each way in which the new config asks for less than the old one.

    >>> from pathlib import Path
    >>> from pytest_shipgate.config.parse import parse_config
    >>> text = b"layers: {drums: {scores: drums.csv, precision: %.1f}}"
    >>> old, new = (parse_config(text % level, Path("shipgate.yaml"), "shipgate.yaml") for level in (0.9, 0.8))
    >>> list(list_loosened(old, new))
    ['drums: `precision` went from 0.9 to 0.8']
    """
    if old.baseline is not None and old.baseline != new.baseline:
        yield f"`baseline` went from {old.baseline} to {shown(new.baseline)}"
    for name, layer in new.layers.items():
        if name in old.layers:
            yield from _layer_changes(old.layers[name], layer)
        else:  # a renamed layer must not bring its exemptions in unseen
            plain = Layer(name, layer.target, layer.source, floor=layer.floor, decide=layer.decide, after=layer.after)
            yield from _layer_changes(plain, layer)
    yield from (f"{name}: layer removed" for name in old.layers if name not in new.layers)


def _layer_changes(old: Layer, new: Layer) -> Iterator[str]:
    """List what is looser in a layer. A change that all its classes share is listed once."""
    shared = list(_review_keys(old.target, new.target))
    yield from (f"{new.name}: {change}" for change in shared)
    for name in {**old.classes, **new.classes}:
        before, after = old.settings(name), new.settings(name)
        changes = [change for change in _review_keys(before.target, after.target) if change not in shared]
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


def list_lost_in_move(old: Layer, new: Layer) -> list[str]:
    """List the layer-wide safeguards that a class loses when it moves from `old` to `new`."""
    return _shared_changes(replace(old, ignore=new.ignore, renamed_from=new.renamed_from, after=new.after), new)


def _shared_changes(old: Layer, new: Layer) -> list[str]:
    """List what is looser in the keys that only a layer can set."""
    return [*_review_keys(old, new), *_review_keys(old.source, new.source), *_slice_changes(old, new)]


def _review_keys(old: Any, new: Any) -> Iterator[str]:
    """Run each key's review on its old and new value."""
    data_keys: list[str] = []
    for name, key in keys_of(new.__class__).items():
        lines = key.review(name, getattr(old, name), getattr(new, name))
        if key.review is reads_other_data:
            data_keys += lines
        else:
            yield from lines
    if data_keys:
        yield f"reads other data, since {', '.join(data_keys)} changed"


def _slice_changes(old: Layer, new: Layer) -> Iterator[str]:
    """List the looser limits of columns that are still sliced by."""
    for column in old.slice_limits:
        if column not in new.source.slices:
            continue
        levels = dict(new.slice_limits.get(column, ()))
        for rate, level in old.slice_limits[column]:
            key = keys_of(Target)[rate.limit_key]
            yield from (f"in the slices of {column}, {line}" for line in key.review(key.name, level, levels.get(rate)))


def _waiver_changes(old: Waiver | None, new: Waiver | None) -> list[str]:
    """List a waiver that is new, covers more or lasts longer."""
    if new is None:
        return []
    if not all(_same_waiver(old, new, check) for check in CHECK_NAMES if new.covers(check)):
        return [f"waiver added for {', '.join(new.checks or ['its goals and limits'])} ({new.reason})"]
    if old is not None and (new.until or date.max) > (old.until or date.max):
        return [f"waiver extended from {old.until} to {new.until or 'no end'} ({new.reason})"]
    return []
