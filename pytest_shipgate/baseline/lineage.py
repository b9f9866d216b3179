"""Which stored classes a layer carries on, and how the past looks under its names."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from pytest_shipgate.baseline.renames import declared, in_effect
from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.config.model import Config, Layer, Place
from pytest_shipgate.snapshots import Snapshot


class Lineage(NamedTuple):
    layer: str  # the stored layer that it carries on. Each class that is not named below keeps its name there
    classes: Mapping[str, Place]  # where the renamed and the moved ones were
    left: Collection[str] = ()  # the stored layer's classes that go on elsewhere
    guessed: bool = False  # whether only rows say that it carries that layer on
    upstream: Mapping[Place, Place] = {}  # the classes that passed rows to it, and what they are called today
    review: tuple[str, ...] = ()

    def given_up(self, present: Collection[str]) -> set[str]:
        """The stored layer's names whose past is now another's. One that is still `present` shares it."""
        renamed = {old.name for old in self.classes.values() if old.layer == self.layer}
        return renamed.union(self.left).difference(present).union(self.left if self.guessed else ())

    def snapshots(self, stored: Baseline, present: Collection[str]) -> dict[str, Snapshot]:
        gone = self.given_up(present)
        found = {name: snapshot for name, snapshot in stored.get(self.layer, {}).items() if name not in gone}
        found |= {name: stored[old.layer][old.name] for name, old in self.classes.items()}
        for name, snapshot in found.items():
            if after := snapshot.after and self.upstream.get(snapshot.after):
                found[name] = snapshot._replace(settings=snapshot.settings | {"after": list(after)})
        return found

    def homes(self, config: Config) -> dict[str, Layer]:
        """The layer of an earlier config that each class moved in from."""
        moved = {new: old.layer for new, old in self.classes.items() if old.layer != self.layer}
        return {new: config.layers[home] for new, home in moved.items() if home in config.layers}

    def settings(self, config: Config, name: str, present: Collection[str]) -> Layer | None:
        """The layer in an earlier config. A class that moved in brings its own settings, and its layer's waiver."""
        if (own := config.layers.get(self.layer)) is None:
            return None
        gone = self.given_up(present)
        classes = {old: found for old, found in own.classes.items() if old not in gone}
        for new, old in self.classes.items():
            if home := config.layers.get(old.layer):
                found = home.settings(old.name)
                classes[new] = found if home is own else found._replace(waiver=found.waiver or home.waiver)
        return replace(own, name=name, classes=classes, after=own.after and self.upstream.get(own.after, own.after))


def named_lineage(layer: Layer, stored: Baseline) -> Lineage:
    """By names and `renamed_from` alone."""
    old, classes = declared(layer, stored)
    return Lineage(old, {new: Place(old, name) for new, name in in_effect(classes, stored.get(old, {})).items()})


def config_as_today(old: Config, lineages: Mapping[str, Lineage], present: Mapping[str, Collection[str]]) -> Config:
    """An earlier config under today's names, so that the two can be compared. `present` has each layer's classes."""
    carried = {lineage.layer for lineage in lineages.values()}
    layers = {name: layer for name, layer in old.layers.items() if name not in carried}
    for name, lineage in lineages.items():
        if layer := lineage.settings(old, name, present.get(name, ())):
            layers[name] = layer
    return old._replace(layers=layers)
