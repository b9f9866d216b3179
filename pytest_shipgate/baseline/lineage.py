"""Which stored classes a layer carries on: those that the config names, and against a ref those with its rows.

What has the very rows of something that is gone is taken for it, or a rename or a move would hide a drop.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.baseline.renames import Renames, declared, layers_renamed, under_new_names
from pytest_shipgate.config.model import Layer
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.text import quoted


class _Stored(NamedTuple):
    layer: str
    name: str
    snapshot: Snapshot


def with_lineage(reference: Reference, layer: Layer, present: Collection[str]) -> Reference:
    """As one layer sees it, with only that layer's items for the reviewer. `present` are its classes today."""
    now = (reference.working or {}).get(layer.name, {})
    renames, items = declared(layer, reference.stored), []
    if renames.layer not in reference.stored and (former := _former_layers(reference, layer, now)):
        renames = renames._replace(layer=former[0])
        doubt = f". If it was {quoted(former[1])}, say so instead" if len(former) > 1 else ""
        items.append(_taken_for(layer.name, former[0]) + doubt)
    seen = reference
    if (before := reference.stored.get(renames.layer)) is not None:
        found = _former_classes(before, now, renames.classes)
        items += [_taken_for(f"{layer.name} / {new}", old) for new, old in found.items()]
        seen = _renamed(reference, layer.name, renames._replace(classes=renames.classes | found), present)
    new = {name: snapshot for name, snapshot in now.items() if name not in seen.stored.get(layer.name, {})}
    moved = _moved(reference, renames.layer, new) if new else {}
    items += [
        f"{layer.name} / {name}: it has the rows of {old.layer} / {old.name}, and is compared with that"
        for name, old in moved.items()
    ]
    return (_with_moved(seen, reference, layer.name, moved) if moved else seen)._replace(review=tuple(items))


def same_rows(before: Mapping[str, Snapshot], now: Mapping[str, Snapshot]) -> dict[str, str]:
    """For each class of today, a stored one with the same keys and labels."""
    by_rows = {snapshot.rows: name for name, snapshot in before.items() if snapshot.positives}
    return {name: by_rows[snapshot.rows] for name, snapshot in now.items() if snapshot.rows in by_rows}


def _taken_for(title: str, name: str) -> str:
    return f"{title}: it has the rows of {name}, and is compared with that. Add `renamed_from: {name}`"


def _same_files(reference: Reference, layer: Layer, stored_name: str) -> bool:
    at_ref = reference.layer_at_ref(stored_name)
    return at_ref is not None and at_ref.source.scores == layer.source.scores


def _strength(snapshot: Snapshot) -> float:
    """Of several with the same rows the best is taken, so that a wrong guess cannot pass."""
    return min((figure.value for figure in snapshot.tracked.values()), default=0.0)


def _former_layers(reference: Reference, layer: Layer, now: Mapping[str, Snapshot]) -> list[str]:
    """The likeliest of the layers that are gone, and then those that nothing tells from it."""
    stored = reference.stored
    shared = {name: same_rows(stored[name], now) for name in stored if not reference.successor(name)}
    ranks = {
        name: (_same_files(reference, layer, name), len(found), sum(_strength(stored[name][c]) for c in found.values()))
        for name, found in shared.items()
        if found
    }
    ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
    return [
        name for name in ranked if ranks[name][0] == ranks[ranked[0]][0] and shared[name].keys() & shared[ranked[0]]
    ]


def _former_classes(
    before: Mapping[str, Snapshot], now: Mapping[str, Snapshot], named: Mapping[str, str]
) -> dict[str, str]:
    claimed = set(named.values())
    gone = {name: snapshot for name, snapshot in before.items() if name not in now and name not in claimed}
    return {new: old for new, old in same_rows(gone, now).items() if new not in before and new not in named}


def _renamed(reference: Reference, name: str, renames: Renames, present: Collection[str]) -> Reference:
    stored = {other: entries for other, entries in reference.stored.items() if other != renames.layer}
    stored[name] = under_new_names(reference.stored[renames.layer], renames.classes, present)
    config = reference.config and layers_renamed(reference.config, {name: renames})
    return reference._replace(stored=stored, config=config)


def _given_up(reference: Reference, own: str) -> Iterator[_Stored]:
    """The classes of other layers that those no longer have, under any name."""
    for layer, entries in reference.stored.items():
        kept = (reference.working or {}).get(reference.successor(layer) or layer, {})
        rows = {snapshot.rows for snapshot in kept.values()}
        for name, snapshot in entries.items() if layer != own else ():
            if snapshot.positives and name not in kept and snapshot.rows not in rows:
                yield _Stored(layer, name, snapshot)


def _moved(reference: Reference, own: str, new: Mapping[str, Snapshot]) -> dict[str, _Stored]:
    weakest_first = sorted(_given_up(reference, own), key=lambda old: _strength(old.snapshot))
    by_rows = {old.snapshot.rows: old for old in weakest_first}
    return {name: by_rows[snapshot.rows] for name, snapshot in new.items() if snapshot.rows in by_rows}


def _with_moved(seen: Reference, reference: Reference, name: str, moved: Mapping[str, _Stored]) -> Reference:
    """Each brings its limits and its waiver at the ref, but not its layer's model."""
    leaving = {(old.layer, old.name) for old in moved.values()}
    stored = {
        layer: {own: snapshot for own, snapshot in entries.items() if (layer, own) not in leaving}
        for layer, entries in seen.stored.items()
    }
    stored[name] = stored.get(name, {}) | {new: old.snapshot._replace(origin=None) for new, old in moved.items()}
    donors = {new: donor for new, old in moved.items() if (donor := reference.layer_at_ref(old.layer))}
    if seen.config is None or not donors:
        return seen._replace(stored=stored)
    at_ref = seen.layer_at_ref(name) or replace(next(iter(donors.values())), name=name)
    classes = {**at_ref.classes, **{new: donor.settings(moved[new].name) for new, donor in donors.items()}}
    layers = {**seen.config.layers, name: replace(at_ref, classes=classes)}
    return seen._replace(stored=stored, config=seen.config._replace(layers=layers))
