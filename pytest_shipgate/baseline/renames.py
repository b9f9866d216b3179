"""Finding each class's past: the stored class of the same name, or the one that `renamed_from` names.

Nothing else links a class to its past. Equal rows only ever show that a key is missing or wrong.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.config.settings import Config, Layer, Place
from pytest_shipgate.snapshots import Snapshot

_Name = TypeVar("_Name", str, Place)


class LayerPast(NamedTuple):
    """Where the classes of one of today's layers are in the stored baseline."""

    layer: str  # its stored name. A class that `renamed` lacks has its own name there
    renamed: Mapping[str, Place]  # where each renamed or moved class was
    moved_out: Collection[str] = ()  # the stored layer's classes that are now in another layer
    upstream: Mapping[Place, Place] = {}  # each class that passed rows to it at the ref, with its name of today

    def place_of(self, name: str) -> Place:
        """Return where a class of today is stored, unless it is new."""
        return self.renamed.get(name, Place(self.layer, name))

    def given_up(self, present: Collection[str]) -> set[str]:
        """Return the stored names that another class has taken over, and that are not `present` today."""
        taken = {old.name for old in self.renamed.values() if old.layer == self.layer}
        return taken.union(self.moved_out).difference(present)

    def snapshots(self, stored: Baseline, present: Collection[str]) -> dict[str, Snapshot]:
        """Return the layer's stored classes under today's names. `present` has today's classes."""
        given_up = self.given_up(present)
        found = {name: snapshot for name, snapshot in stored.get(self.layer, {}).items() if name not in given_up}
        for name, old in self.renamed.items():
            found[name] = stored[old.layer][old.name]
        for name, snapshot in found.items():
            if snapshot.after and snapshot.after in self.upstream:
                after = list(self.upstream[snapshot.after])
                found[name] = snapshot._replace(settings=snapshot.settings | {"after": after})
        return found

    def former_layers(self, at_ref: Config) -> dict[str, Layer]:
        """Map each class that moved in to the layer of the ref's config that it came from."""
        return {
            name: at_ref.layers[old.layer]
            for name, old in self.renamed.items()
            if old.layer != self.layer and old.layer in at_ref.layers
        }

    def settings(self, at_ref: Config, name: str, present: Collection[str]) -> Layer | None:
        """Return the layer as the ref's config had it, under today's names. None for a layer without a past.

        A class that moved in brings its own settings, and the waiver of the layer that it left.
        """
        if own := at_ref.layers.get(self.layer):
            given_up = self.given_up(present)
            classes = {old: settings for old, settings in own.classes.items() if old not in given_up}
        elif former_layers := self.former_layers(at_ref):  # a new layer takes after one that its classes came from
            own, classes = next(iter(former_layers.values())), {}
        else:
            return None
        for new, old in self.renamed.items():
            if former := at_ref.layers.get(old.layer):
                settings = former.settings(old.name)
                classes[new] = settings if former is own else settings._replace(waiver=settings.waiver or former.waiver)
        after = own.after and self.upstream.get(own.after, own.after)
        return replace(own, name=name, classes=classes, after=after)


def follow_renames(config: Config, stored: Baseline) -> dict[str, LayerPast]:
    """Find each layer's past in a baseline. A name that the baseline already has keeps its own past.

    >>> from pathlib import Path
    >>> from pytest_shipgate.config.parse import parse_config
    >>> text = b'''
    ... layers:
    ...   metal: {scores: a.csv, precision: 0.9, classes: {hi_hat: {renamed_from: {layer: drums, class: hat}}}}
    ... '''
    >>> config = parse_config(text, Path("shipgate.yaml"), "shipgate.yaml")
    >>> follow_renames(config, {"drums": {"hat": ...}})["metal"].place_of("hi_hat")
    Place(layer='drums', name='hat')
    """
    return _mark_moved_out({name: find_past(layer, stored) for name, layer in config.layers.items()}, {})


def find_past(layer: Layer, stored: Mapping[str, Collection[str]]) -> LayerPast:
    """Find one layer's past, without knowing which of its classes other layers have taken."""
    stored_name = layer.name
    if layer.name not in stored and layer.renamed_from and layer.renamed_from in stored:
        stored_name = layer.renamed_from
    renamed = {}
    for name, old in _class_keys(layer, stored_name).items():
        if _is_stored(old, stored) and not _is_stored(Place(stored_name, name), stored):
            renamed[name] = old
    return LayerPast(stored_name, renamed)


def follow_renames_since_ref(
    config: Config, at_ref: Config | None, stored: Baseline, working: Baseline
) -> dict[str, LayerPast]:
    """Find each layer's past in a ref's baseline.

    The ref's config shows which keys are new, so a class or a layer may also take a name that was in use.
    """
    old_layers = at_ref.layers if at_ref else {}
    layer_names = _keys_to_follow(_layer_keys(config.layers), _layer_keys(old_layers), stored, config.layers)
    stored_names = {name: layer_names.get(name, name) for name in config.layers}
    stored_places = {Place(layer, name) for layer, classes in stored.items() for name in classes}
    present = set()
    for name, layer in config.layers.items():
        # A layer that the working baseline does not record is taken to have kept its classes.
        classes = working.get(name) or stored.get(stored_names[name], {})
        present |= {Place(stored_names[name], own) for own in classes if not layer.ignores(own)}
    # Both sides of a class's key are written in the stored layers' names, so that two layers can swap classes.
    keys: dict[str, dict[Place, Place]] = {}
    old_keys: dict[Place, Place] = {}
    for name, layer in config.layers.items():
        stored_name = stored_names[name]
        keys[name] = {Place(stored_name, new): old for new, old in _class_keys(layer, stored_name).items()}
    for name, layer in old_layers.items():
        old_keys |= {Place(name, new): old for new, old in _class_keys(layer, name).items()}
    all_keys = {new: old for own in keys.values() for new, old in own.items()}
    followed = _keys_to_follow(all_keys, old_keys, stored_places, present)
    pasts = {}
    for name, own in keys.items():
        renamed = {new.name: old for new, old in own.items() if new in followed and old in stored_places}
        pasts[name] = LayerPast(stored_names[name], renamed)
    pasts = _mark_moved_out(pasts, working)
    for name, past in pasts.items():
        routers = _stored_routers(past, old_layers, stored)
        upstream = {old: _place_today(old, config.layers[name].after, pasts, working) for old in routers}
        pasts[name] = past._replace(upstream=upstream)
    return pasts


def _layer_keys(layers: Mapping[str, Layer]) -> dict[str, str]:
    """Map each layer that has `renamed_from` to the name that it gives."""
    return {name: layer.renamed_from for name, layer in layers.items() if layer.renamed_from}


def _class_keys(layer: Layer, stored_name: str) -> dict[str, Place]:
    """Map each class that has `renamed_from` to the place that it gives. A bare name is in the same layer."""
    keys = {}
    for name, settings in layer.classes.items():
        if former := settings.renamed_from:
            keys[name] = Place(former.layer or stored_name, former.name)
    return keys


def _is_stored(place: Place, baseline: Mapping[str, Collection[str]]) -> bool:
    """Whether the baseline has this class."""
    return place.name in baseline.get(place.layer, {})


def in_effect(renames: Mapping[_Name, _Name], names: Collection[_Name]) -> dict[_Name, _Name]:
    """Keep the renames, from a new name to an old one, for which `names` has the old name and not yet the new."""
    return {new: old for new, old in renames.items() if old in names and new not in names}


def _keys_to_follow(
    keys: Mapping[_Name, _Name], at_ref: Mapping[_Name, _Name], stored: Collection[_Name], today: Collection[_Name]
) -> dict[_Name, _Name]:
    """Keep the renames that apply since a ref.

    One to a name that was in use applies only in the change that adds its key, and only if that name's old owner is
    renamed too or the name that the key gives is gone. Otherwise a key could swap a past for a weaker one.
    """
    added = {new: old for new, old in keys.items() if old in stored and at_ref.get(new) != old}
    freed = set(added.values())
    return in_effect(keys, stored) | {new: old for new, old in added.items() if new in freed or old not in today}


def _mark_moved_out(pasts: Mapping[str, LayerPast], working: Baseline) -> dict[str, LayerPast]:
    """Tell each layer which of its stored classes are now elsewhere, so that they do not count as vanished."""
    by_key, recorded = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for name, past in pasts.items():
        for old in past.renamed.values():
            by_key[old.layer].add(old.name)
        recorded[past.layer].update(new for new in working.get(name, {}) if new not in past.renamed)
    marked = {}
    for name, past in pasts.items():
        # The parts of a split layer all name it in `renamed_from`. The working baseline shows which has which class.
        in_other_parts = recorded[past.layer].difference(working.get(name, {}))
        marked[name] = past._replace(moved_out=by_key[past.layer] | in_other_parts)
    return marked


def _stored_routers(past: LayerPast, old_layers: Mapping[str, Layer], stored: Baseline) -> list[Place]:
    """List the classes that passed rows to a layer at the ref, or to the layers that its classes came from."""
    routers = set()
    for name in {past.layer, *(old.layer for old in past.renamed.values())}:
        routers |= {snapshot.after for snapshot in stored.get(name, {}).values()}
        if name in old_layers:
            routers.add(old_layers[name].after)
    return sorted(router for router in routers if router)


def _place_today(old: Place, preferred: Place | None, pasts: Mapping[str, LayerPast], working: Baseline) -> Place:
    """Return what a stored class is called today. One that is gone keeps its name.

    A class that was split has several names. Then `preferred` wins, and after it the old name.
    """
    places = []
    for name, past in pasts.items():
        places += [Place(name, new) for new, former in past.renamed.items() if former == old]
        if past.place_of(old.name) == old and old.name not in past.given_up(working.get(name, {})):
            places.append(Place(name, old.name))
    if preferred and preferred in places:
        return preferred
    return places[0] if places and old not in places else old


def find_vanished(
    config: Config, pasts: Mapping[str, LayerPast], stored: Baseline, working: Baseline | None
) -> dict[Place, Snapshot]:
    """Find the stored classes that no class of today continues, by the config and the working baseline.

    A key continues a class only where the rows agree. So two keys that are mixed up still leave both vanished.
    """
    continued = set()
    for name, past in pasts.items():
        layer, recorded = config.layers[name], (working or {}).get(name, {})
        known = stored.get(past.layer, {}) if working is None else recorded
        for new in {*known, *layer.classes}:
            old = past.place_of(new)
            if layer.ignores(new) or not _is_stored(old, stored):
                continue
            by_name = old == Place(name, new)
            if by_name or new not in recorded or recorded[new].rows == stored[old.layer][old.name].rows:
                continued.add(old)
    return {
        Place(layer, name): snapshot
        for layer, classes in stored.items()
        for name, snapshot in classes.items()
        if snapshot.positives and Place(layer, name) not in continued
    }


def rename_config(at_ref: Config, pasts: Mapping[str, LayerPast], present: Mapping[str, Collection[str]]) -> Config:
    """Return the ref's config under today's names, so that the two can be compared. `present` has today's classes."""
    continued = {past.layer for past in pasts.values()}
    layers = {name: layer for name, layer in at_ref.layers.items() if name not in continued}
    for name, past in pasts.items():
        if layer := past.settings(at_ref, name, present.get(name, ())):
            layers[name] = layer
    return at_ref._replace(layers=layers)


def rename_baseline(old: Baseline, new: Baseline, config: Config) -> tuple[Baseline, dict[str, str]]:
    """Return the old baseline under the new one's names, and the former name of each renamed layer and class."""
    pasts = _mark_moved_out(follow_renames(config, old), new)
    continued = {past.layer for past in pasts.values()}
    moved = {place for past in pasts.values() for place in past.renamed.values()}
    renamed = {}
    for layer, classes in old.items():
        if layer not in continued:
            renamed[layer] = {name: found for name, found in classes.items() if Place(layer, name) not in moved}
    former = {layer: past.layer for layer, past in pasts.items() if past.layer != layer}
    for layer, past in pasts.items():
        renamed[layer] = past.snapshots(old, new.get(layer, {}))
        for name, place in past.renamed.items():
            former[f"{layer} / {name}"] = place.name if place.layer == past.layer else str(place)
    return {layer: classes for layer, classes in renamed.items() if classes}, former
