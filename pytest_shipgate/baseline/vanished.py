"""Catching a `renamed_from` that is missing or wrong, by a class that has the rows and labels of a vanished one.

Such a class is never compared with the vanished one. It fails, and its message gives the key to write.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.config.settings import Layer, Place
from pytest_shipgate.results import ClassResult, Finding, LayerResult
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.text import percent, quoted

_MOST_LISTED = 3  # of the vanished classes that share their rows, as when several models have one test set


def check_renames(
    classes: list[ClassResult], layer: Layer, reference: Reference
) -> tuple[list[ClassResult], list[str]]:
    """Fail each class whose key is missing or wrong. Also return items for the reviewer, where that is only likely."""
    if reference.ref is None:
        return classes, []
    past, stored = reference.pasts[layer.name], reference.stored[layer.name]
    rows = {result.name: result.measured.snapshot.rows for result in classes if result.measured.snapshot}
    vanished = _vanished_today(rows, layer, reference)
    by_rows, by_name = defaultdict[str, list[Place]](list), {}
    for place, snapshot in vanished.items():
        by_rows[snapshot.rows].append(place)
        by_name[place.name] = place
    unmatched = {name for name in rows if name not in stored or stored[name].rows != rows[name]}
    lookalikes = {name: by_rows[rows[name]] for name in unmatched if rows[name] in by_rows}
    # One key on the layer is enough where no class fits the layer's present past, and all fit the same other one.
    whole_layers = _layers_with_all(lookalikes, reference) if unmatched == rows.keys() else set()

    checked, items = [], []
    for result in classes:
        name, here = result.name, Place(layer.name, result.name)
        compared_with = past.place_of(name) if name in stored else None
        if name in lookalikes and compared_with == here:  # its name says one thing, and its rows another
            other = lookalikes[name][0]
            items.append(
                f"{here}: it is compared by its name, but has the rows and labels of {other}, which has vanished. "
                f"If it was that, write {_class_key(other, past.layer)}"
            )
        elif name in lookalikes:
            remedy = _remedy(here, lookalikes[name], whole_layers, past.layer)
            result = result._replace(findings=[_finding(lookalikes[name], compared_with, remedy, reference)])
        elif compared_with is None and name in by_name and by_name[name].layer != past.layer:
            other = by_name[name]
            items.append(
                f"{here}: new, with a recall of {percent(result.held_out.recall)}, and not compared. If it was {other} "
                f"({percent(vanished[other].held_out.recall)}), add {_class_key(other, past.layer)}"
            )
        checked.append(result)
    return checked, items


def _vanished_today(rows: Mapping[str, str], layer: Layer, reference: Reference) -> dict[Place, Snapshot]:
    """Correct the reference's vanished classes by this layer's own rows, since the working baseline may be old."""
    vanished, continued = dict(reference.vanished), set()
    for name, before in reference.stored[layer.name].items():
        place = reference.pasts[layer.name].place_of(name)
        if name in rows and (place == Place(layer.name, name) or rows[name] == before.rows):
            continued.add(place)
        elif before.positives:
            vanished[place] = before
    return {place: before for place, before in vanished.items() if place not in continued}


def _layers_with_all(lookalikes: Mapping[str, list[Place]], reference: Reference) -> set[str]:
    """Name the stored layers that have a lookalike of each of these classes, and are not there under their own name."""
    if not lookalikes:
        return set()
    common = set.intersection(*({place.layer for place in places} for places in lookalikes.values()))
    return common.difference(reference.pasts)


def _finding(lookalikes: list[Place], compared_with: Place | None, remedy: str, reference: Reference) -> Finding:
    """Describe the failure. No waiver excuses it, since a renamed layer brings its old waivers along as new ones."""
    names = " and of ".join(map(str, lookalikes[:_MOST_LISTED]))
    if compared_with is None:
        headline = f"is new, and has the rows and labels of a class that has vanished since {reference.ref}"
        details: tuple[str, ...] = (
            f"They are those of {names}. Without `renamed_from` nothing is compared, so a drop would go unseen.",
            "If the classes are unrelated, remove the old one in a change of its own.",
        )
    else:
        headline = "has a `renamed_from` that its rows and labels contradict"
        details = (f"The key leads to {compared_with}, but the rows and labels are those of {names}.",)
    return Finding("regression", headline, details, remedy, waivable=False)


def _remedy(here: Place, lookalikes: list[Place], whole_layers: set[str], stored_layer: str) -> str:
    """Say which key to write and where. Where several classes fit, the user chooses."""
    if here in lookalikes:
        return "Remove that key"
    layers = [place.layer for place in lookalikes if place.name == here.name and place.layer in whole_layers]
    if layers:
        keys = [f"`renamed_from: {_as_yaml(name)}`" for name in layers[:_MOST_LISTED]]
        return f"Give the layer {quoted(here.layer)} the key {' or '.join(keys)}"
    keys = [_class_key(place, stored_layer) for place in lookalikes[:_MOST_LISTED]]
    return f"Under `classes`, give {quoted(here.name)} the key {' or '.join(keys)}"


def _class_key(old: Place, stored_layer: str) -> str:
    """Write the key that links a class of `stored_layer` to this past.

    >>> _class_key(Place("drums", "hat"), "drums"), _class_key(Place("drums", "hat, open"), "metal")
    ('`renamed_from: hat`', '`renamed_from: {layer: drums, class: "hat, open"}`')
    """
    if old.layer == stored_layer:
        return f"`renamed_from: {_as_yaml(old.name)}`"
    return f"`renamed_from: {{layer: {_as_yaml(old.layer)}, class: {_as_yaml(old.name)}}}`"


def _as_yaml(name: str) -> str:
    """Write a name so that it can be pasted into the config."""
    return name if re.fullmatch(r"\w[\w./-]*", name) else json.dumps(name, ensure_ascii=False)


def suggest_layer_key(name: str, layers: list[LayerResult], stored: Baseline) -> str:
    """Suggest a key for a new layer that has rows of this vanished one. The sentence starts with a space."""
    rows = {snapshot.rows for snapshot in stored[name].values() if snapshot.positives}
    for layer in layers:
        if layer.name not in stored and any(
            c.measured.snapshot and c.measured.snapshot.rows in rows for c in layer.classes
        ):
            key = f"`renamed_from: {_as_yaml(name)}`"
            return f" If it is now {quoted(layer.name)}, which has its rows, give that layer {key}."
    return ""
