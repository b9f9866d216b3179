"""Which stored classes a layer carries on, and how the past looks under its names."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from pytest_shipgate.baseline.renames import declared, in_effect
from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.config.model import Config, Layer
from pytest_shipgate.snapshots import Snapshot


class Place(NamedTuple):
    """Of a class."""

    layer: str
    name: str

    def __str__(self) -> str:
        return f"{self.layer} / {self.name}"


class Lineage(NamedTuple):
    layer: str  # the stored layer that it carries on. Each class that is not named below keeps its name there
    classes: Mapping[str, Place]  # where the renamed and the moved ones were
    left: Collection[str] = ()  # the stored layer's classes that go on elsewhere
    review: tuple[str, ...] = ()

    def snapshots(self, stored: Baseline, present: Collection[str]) -> dict[str, Snapshot]:
        """An old name that is still `present` keeps its entry too."""
        renamed = {old.name for old in self.classes.values() if old.layer == self.layer}.difference(present)
        own = stored.get(self.layer, {})
        kept = {name: snapshot for name, snapshot in own.items() if name not in renamed and name not in self.left}
        return kept | {name: stored[old.layer][old.name] for name, old in self.classes.items()}

    def settings(self, config: Config, name: str) -> Layer | None:
        """The layer in an earlier config. A class that moved in brings its own settings, and its layer's waiver."""
        if (own := config.layers.get(self.layer)) is None:
            return None
        renamed = {old.name for old in self.classes.values() if old.layer == self.layer}
        classes = {old: found for old, found in own.classes.items() if old not in renamed and old not in self.left}
        for new, old in self.classes.items():
            if home := config.layers.get(old.layer):
                found = home.settings(old.name)
                classes[new] = found if home is own else found._replace(waiver=found.waiver or home.waiver)
        return replace(own, name=name, classes=classes)


def named_lineage(layer: Layer, stored: Baseline) -> Lineage:
    """By names and `renamed_from` alone."""
    old, classes = declared(layer, stored)
    return Lineage(old, {new: Place(old, name) for new, name in in_effect(classes, stored.get(old, {})).items()})


def config_as_today(old: Config, lineages: Mapping[str, Lineage]) -> Config:
    """An earlier config under today's names, so that the two can be compared."""
    carried = {lineage.layer for lineage in lineages.values()}
    layers = {name: layer for name, layer in old.layers.items() if name not in carried}
    layers |= {name: layer for name, lineage in lineages.items() if (layer := lineage.settings(old, name))}
    return old._replace(layers=layers)
