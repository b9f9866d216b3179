"""`renamed_from`: the stored names, as today's config calls them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.config.model import Config, Layer
from pytest_shipgate.snapshots import Snapshot

T = TypeVar("T")


class _Renames(NamedTuple):
    layer: str  # its stored name
    classes: dict[str, str]  # from today's name to the stored one


def _declared(layer: Layer, stored_names: Collection[str]) -> _Renames:
    """A name that the baseline already has needs no rename."""
    return _Renames(layer.name if layer.name in stored_names else layer.renamed_from or layer.name, layer.former_names)


def with_renames(reference: Reference, layer: Layer, present: Collection[str]) -> Reference:
    """As one layer sees it, with only that layer's items for the reviewer. `present` are its classes today.

    Against a ref, what has the very rows of something that is gone is taken for it, or a rename would hide a drop.
    """
    stored, working = reference.stored, reference.working or {}
    (old, classes), now = _declared(layer, stored), working.get(layer.name, {})
    items = []

    def found(title: str, name: str) -> str:
        items.append(f"{title}: it has the rows of {name}, and is compared with that. Add `renamed_from: {name}`")
        return name

    if old not in stored:
        alike = (name for name in stored if name not in working and same_rows(stored[name], now))
        old = next((found(layer.name, name) for name in alike), old)
    if old not in stored:
        return reference._replace(review=())
    gone = {name: before for name, before in stored[old].items() if name not in now and name not in classes.values()}
    for new, name in same_rows(gone, now).items():
        if new not in stored[old] and new not in classes:
            classes[new] = found(f"{layer.name} / {new}", name)
    renamed = {name: entries for name, entries in stored.items() if name != old}
    renamed[layer.name] = under_new_names(stored[old], classes, present)
    config = reference.config and _config_renamed(reference.config, {layer.name: _Renames(old, classes)})
    return reference._replace(stored=renamed, config=config, review=tuple(items))


def same_rows(before: Mapping[str, Snapshot], now: Mapping[str, Snapshot]) -> dict[str, str]:
    """For each class of today, a stored one with the same keys and labels."""
    by_rows = {snapshot.rows: name for name, snapshot in before.items() if snapshot.positives}
    return {name: by_rows[snapshot.rows] for name, snapshot in now.items() if snapshot.rows in by_rows}


def baseline_renamed(old: Baseline, new: Baseline, config: Config) -> tuple[Baseline, dict[str, str]]:
    """The old baseline under the new one's names, and the former name of each layer and class that has one."""
    declared = {name: _declared(layer, old) for name, layer in config.layers.items()}
    renamed = under_new_names(old, {name: own.layer for name, own in declared.items()}, declared)
    former = {name: declared[name].layer for name in renamed if name not in old}
    for layer in (name for name in declared if name in renamed):
        before, classes = renamed[layer], declared[layer].classes
        renamed[layer] = under_new_names(before, classes, new.get(layer, {}))
        former |= {f"{layer} / {name}": classes[name] for name in renamed[layer] if name not in before}
    return renamed, former


def config_renamed(old: Config, new: Config) -> Config:
    return _config_renamed(old, {name: _declared(layer, old.layers) for name, layer in new.layers.items()})


def _config_renamed(old: Config, renames: Mapping[str, _Renames]) -> Config:
    layers = under_new_names(old.layers, {name: own.layer for name, own in renames.items()}, renames)
    for name in layers.keys() & renames.keys():
        layers[name] = replace(
            layers[name], name=name, classes=under_new_names(layers[name].classes, renames[name].classes, ())
        )
    return old._replace(layers=layers)


def in_effect(renames: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """Of renames from a new name to an old one, those that apply: `names` has the old name, and not yet the new."""
    return {new: old for new, old in renames.items() if old in names and new not in names}


def under_new_names(entries: Mapping[str, T], renames: Mapping[str, str], present: Collection[str]) -> dict[str, T]:
    """An old name that is still `present` keeps its entry too."""
    moved = in_effect(renames, entries)
    gone = set(moved.values()).difference(present)
    kept = {name: entry for name, entry in entries.items() if name not in gone}
    return kept | {new: entries[old] for new, old in moved.items()}
