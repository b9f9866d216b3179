"""`renamed_from`: the stored names, as today's config calls them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeVar

from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.config.model import Config, Layer

T = TypeVar("T")


class Renames(NamedTuple):
    layer: str  # its stored name
    classes: dict[str, str]  # from today's name to the stored one


def declared(layer: Layer, stored_names: Collection[str]) -> Renames:
    """A name that the baseline already has needs no rename."""
    return Renames(layer.name if layer.name in stored_names else layer.renamed_from or layer.name, layer.former_names)


def baseline_renamed(old: Baseline, new: Baseline, config: Config) -> tuple[Baseline, dict[str, str]]:
    """The old baseline under the new one's names, and the former name of each layer and class that has one."""
    renames = {name: declared(layer, old) for name, layer in config.layers.items()}
    renamed = under_new_names(old, {name: own.layer for name, own in renames.items()}, renames)
    former = {name: renames[name].layer for name in renamed if name not in old}
    for layer in (name for name in renames if name in renamed):
        before, classes = renamed[layer], renames[layer].classes
        renamed[layer] = under_new_names(before, classes, new.get(layer, {}))
        former |= {f"{layer} / {name}": classes[name] for name in renamed[layer] if name not in before}
    return renamed, former


def in_effect(renames: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """Of renames from a new name to an old one, those that apply: `names` has the old name, and not yet the new."""
    return {new: old for new, old in renames.items() if old in names and new not in names}


def under_new_names(entries: Mapping[str, T], renames: Mapping[str, str], present: Collection[str]) -> dict[str, T]:
    """An old name that is still `present` keeps its entry too."""
    moved = in_effect(renames, entries)
    gone = set(moved.values()).difference(present)
    kept = {name: entry for name, entry in entries.items() if name not in gone}
    return kept | {new: entries[old] for new, old in moved.items()}
