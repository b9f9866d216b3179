"""A layer under the settings that its baseline was made with, so that today's scores can be measured alike."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_shipgate.config.keys import keys_of
from pytest_shipgate.config.model import ClassConfig, Layer
from pytest_shipgate.config.source import Source
from pytest_shipgate.config.target import Target
from pytest_shipgate.errors import DataError
from pytest_shipgate.snapshots import Snapshot

# Today's scores under other settings: a snapshot, in the given format, of each class that those settings name.
Remeasure = Callable[[Layer, int], dict[str, Snapshot]]
_DESIGN_ROLES = ("id", "group", "fold", "weight")


def measured_alike(
    stored: Mapping[str, Snapshot],
    today: Mapping[str, Snapshot],
    layer: Layer,
    homes: Mapping[str, Layer],
    remeasure: Remeasure,
    rerouted: bool,
) -> dict[str, Snapshot]:
    """Today's snapshots, taken again where the stored one has another format or other settings, here or upstream.

    Beside a ref, `homes` has the layer that each class was in there.
    """
    unlike = {
        name: before
        for name, before in stored.items()
        if (rerouted or (before.format, before.settings) != (today[name].format, today[name].settings))
        and before.hard_labels == today[name].hard_labels  # no setting turns one kind into the other
    }
    # Classes that came from different layers may have had different settings for the whole layer.
    by_layer: defaultdict[str, dict[str, Snapshot]] = defaultdict(dict)
    for name, before in unlike.items():
        shared = sorted(item for item in before.settings.items() if item[0] not in keys_of(Target))
        by_layer[repr([shared, name in homes and homes[name].source])][name] = before
    alike = dict(today)
    for some in by_layer.values():
        first = next(iter(some))
        alike |= _first_possible(_restored(layer, homes.get(first), some, today), some[first].format, remeasure)
    return alike


def _first_possible(options: list[Layer], version: int, remeasure: Remeasure) -> dict[str, Snapshot]:
    for settings in options[:-1]:
        with suppress(DataError):
            return remeasure(settings, version)
    return remeasure(options[-1], version)


def _restored(
    layer: Layer, at_ref: Layer | None, stored: Mapping[str, Snapshot], today: Mapping[str, Snapshot]
) -> list[Layer]:
    """The most faithful first. The later ones are for when today's files or layers cannot give what it needs."""
    first, now = next((before, today[name]) for name, before in stored.items())
    settings = first.settings
    classes = {name: ClassConfig(_target_of(before, today[name]), layer.line) for name, before in stored.items()}
    floor = settings.get("floor", "auto") if first.lower_is_better == layer.source.lower_is_better else layer.floor
    drawn = _drawn_as(first, layer.source)
    if "weighted" in now.settings and "weighted" not in settings:
        drawn = drawn.unweighted()
    # A test names no columns.
    keyed = drawn if at_ref is None or at_ref.fed or layer.fed else _keyed_as(at_ref.source, drawn)
    options = [
        replace(layer, classes=classes, floor=floor, decide=decide, after=after, source=source)
        for decide in (settings.get("decide"), layer.decide)
        for after in (first.after, layer.after)
        for source in (keyed, drawn, layer.source)
    ]
    return [option for index, option in enumerate(options) if option not in options[:index]]


def _target_of(before: Snapshot, now: Snapshot) -> Target:
    """A locked threshold says nothing about scores of the other direction, so today's stands in for it."""
    settings = {name: value for name, value in before.settings.items() if name in keys_of(Target)}
    if "threshold" in settings and before.lower_is_better != now.lower_is_better:
        never = -math.inf if now.lower_is_better else math.inf
        settings["threshold"] = never if now.threshold is None else float(now.threshold)
    return Target(**settings)


def _drawn_as(snapshot: Snapshot, source: Source) -> Source:
    settings = snapshot.settings
    changed: dict[str, Any] = {"sampled_by": settings.get("sampled_by")}
    if "group" in source.columns or settings.get("key") == "group":
        changed["independent_rows"] = snapshot.format == 1 or settings.get("independent_rows", False)
    if isinstance(settings.get("folds"), int) and settings["folds"] != source.fold_count:
        changed["folds"] = settings["folds"]
    return replace(source, **changed)


def _keyed_as(old: Source, source: Source) -> Source:
    columns = {role: name for role, name in source.columns.items() if role not in _DESIGN_ROLES}
    columns |= {role: name for role, name in old.columns.items() if role in _DESIGN_ROLES}
    return replace(source, columns=columns, folds=old.folds)
