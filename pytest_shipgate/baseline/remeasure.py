"""Measuring today's scores under the settings that the baseline was made with, so that an edit hides no drop."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_shipgate.config.keys import keys_of
from pytest_shipgate.config.settings import ClassConfig, Layer, Target
from pytest_shipgate.config.source import Source
from pytest_shipgate.errors import DataError
from pytest_shipgate.snapshots import Snapshot

# Today's scores under other settings: a snapshot of each given class, in its stored format and window.
Remeasure = Callable[[Layer, Mapping[str, Snapshot]], dict[str, Snapshot]]
_DESIGN_ROLES = ("id", "truth_id", "group", "fold", "weight", "time")


def measure_as_stored(
    stored: Mapping[str, Snapshot],
    today: Mapping[str, Snapshot],
    layer: Layer,
    layers_at_ref: Mapping[str, Layer],
    remeasure: Remeasure,
    rerouted: bool,
) -> dict[str, Snapshot]:
    """Return today's snapshots in the stored windows, taken again where the format or the settings differ.

    `layers_at_ref` has the layer that each class was in at the ref. `rerouted` says that the settings upstream differ.
    """
    # Classes that came from different layers may have had different layer-wide settings, and are measured apart.
    groups: defaultdict[str, dict[str, Snapshot]] = defaultdict(dict)
    for name, before in stored.items():
        now = today[name]
        differs = rerouted or before.format != now.format or before.settings != now.settings
        if differs and before.hard_labels == now.hard_labels:  # no setting turns one kind into the other
            layer_wide = sorted(item for item in before.settings.items() if item[0] not in keys_of(Target))
            source = layers_at_ref[name].source if name in layers_at_ref else None
            groups[repr([layer_wide, source])][name] = before
    snapshots = dict(today)
    for group in groups.values():
        first = next(iter(group))
        options = _stored_settings(layer, layers_at_ref.get(first), group, today)
        snapshots |= _measure_first_possible(options, group, remeasure)
    return {name: snapshots[name].in_window(*before.windows) for name, before in stored.items()}


def _measure_first_possible(
    options: list[Layer], stored: Mapping[str, Snapshot], remeasure: Remeasure
) -> dict[str, Snapshot]:
    """Measure under the first of these settings that today's data allows."""
    for settings in options[:-1]:
        with suppress(DataError):
            return remeasure(settings, stored)
    return remeasure(options[-1], stored)


def _stored_settings(
    layer: Layer, at_ref: Layer | None, stored: Mapping[str, Snapshot], today: Mapping[str, Snapshot]
) -> list[Layer]:
    """Rebuild the layer as the baseline had it, the most faithful version first.

    The later versions keep more of today's settings, for files or layers that cannot give what the first needs.
    """
    first_name = next(iter(stored))
    first, now = stored[first_name], today[first_name]
    settings = first.settings
    classes = {name: ClassConfig(_stored_target(before, today[name]), layer.line) for name, before in stored.items()}
    floor = settings.get("floor", "auto") if first.lower_is_better == layer.source.lower_is_better else layer.floor
    sampled = _with_stored_sampling(first, layer.source)
    if "weighted" in now.settings and "weighted" not in settings:
        sampled = sampled.unweighted()
    if "time" in now.settings and "time" not in settings:
        sampled = sampled.untimed()
    # A test names no columns.
    keyed = sampled if at_ref is None or at_ref.fed or layer.fed else _with_stored_columns(at_ref.source, sampled)
    options = [
        replace(layer, classes=classes, floor=floor, decide=decide, after=after, source=source)
        for decide in (settings.get("decide"), layer.decide)
        for after in (first.after, layer.after)
        for source in (keyed, sampled, layer.source)
    ]
    return [option for index, option in enumerate(options) if option not in options[:index]]


def _stored_target(before: Snapshot, now: Snapshot) -> Target:
    """Rebuild a class's stored target. If the scores changed direction, today's threshold replaces a locked one."""
    settings = {name: value for name, value in before.settings.items() if name in keys_of(Target)}
    if "threshold" in settings and before.lower_is_better != now.lower_is_better:
        never = -math.inf if now.lower_is_better else math.inf
        settings["threshold"] = never if now.threshold is None else float(now.threshold)
    settings["review"] = before.review_goal
    return Target(**settings)


def _with_stored_sampling(snapshot: Snapshot, source: Source) -> Source:
    """Return the source with the stored `sampled_by`, `independent_rows` and number of folds."""
    settings = snapshot.settings
    changed: dict[str, Any] = {"sampled_by": settings.get("sampled_by")}
    if "group" in source.columns or settings.get("key") == "group":
        changed["independent_rows"] = snapshot.format == 1 or settings.get("independent_rows", False)
    if isinstance(settings.get("folds"), int) and settings["folds"] != source.fold_count:
        changed["folds"] = settings["folds"]
    return replace(source, **changed)


def _with_stored_columns(old: Source, source: Source) -> Source:
    """Return the source with the old one's folds, and its columns for id, group, fold, weight and time."""
    columns = {role: name for role, name in source.columns.items() if role not in _DESIGN_ROLES}
    columns |= {role: name for role, name in old.columns.items() if role in _DESIGN_ROLES}
    return replace(source, columns=columns, folds=old.folds)
