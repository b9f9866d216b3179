"""What a run compares with: the working tree's baseline, or the baseline and config at a git ref."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from pytest_shipgate.baseline.git import LFS_POINTER
from pytest_shipgate.baseline.lineage import Lineage, named_lineage
from pytest_shipgate.baseline.past import Past
from pytest_shipgate.baseline.store import Baseline, parse_baseline
from pytest_shipgate.baseline.tracing import trace
from pytest_shipgate.config.model import Config, Layer
from pytest_shipgate.config.waiver import Waiver
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.snapshots import Snapshot


class Reference(NamedTuple):
    stored: Baseline
    updating: bool = False
    ref: str | None = None
    config: Config | None = None  # at the ref
    working: Baseline | None = None  # beside a ref, the working tree's baseline
    notes: tuple[str, ...] = ()
    review: tuple[str, ...] = ()
    adopting: bool = False  # an update that also records which classes are behind
    lineages: Mapping[str, Lineage] = {}  # beside a ref, of each layer of today
    homes: Mapping[str, Layer] = {}  # as one layer sees it, the layer at the ref that each class moved in from

    def lineage(self, layer: Layer) -> Lineage:
        return self.lineages.get(layer.name) or named_lineage(layer, self.stored)

    def seen_by(self, layer: Layer, present: Collection[str]) -> Reference:
        """With the layer's past under today's names, and only its items for the reviewer. `present` are its classes."""
        lineage = self.lineage(layer)
        stored = {name: entries for name, entries in self.stored.items() if name != lineage.layer}
        stored[layer.name] = lineage.snapshots(self.stored, present)
        seen = self._replace(stored=stored, config=None, review=lineage.review)
        if self.config is None or (at_ref := lineage.settings(self.config, layer.name, present)) is None:
            return seen
        homes = lineage.homes(self.config)
        at_ref = _strictest([at_ref, *homes.values()], layer.waiver)
        return seen._replace(config=self.config._replace(layers={layer.name: at_ref}), homes=homes)

    def layer_at_ref(self, name: str) -> Layer | None:
        return self.config.layers.get(name) if self.config else None

    def recorded(self, layer: str, name: str) -> Snapshot | None:
        return (self.working or {}).get(layer, {}).get(name)


def _strictest(merged: list[Layer], today: Waiver | None) -> Layer:
    """The first, with the confidence that fails a drop soonest, and today's waiver if any of them has spent it."""
    target = replace(merged[0].target, confidence=min(layer.target.confidence for layer in merged))
    spent = (old.waiver for old in merged if today and old.waiver and old.waiver.reason == today.reason)
    return replace(merged[0], target=target, waiver=next(spent, merged[0].waiver))


def load_reference(config: Config, update: bool, against: str | None, adopt: bool = False) -> Reference | None:
    update, flag = update or adopt, "--shipgate-adopt" if adopt else "--shipgate-update"
    if update and against is not None:
        raise ConfigError(
            f"{flag} accepts the changes that --shipgate-against is there to check. Run them one at a time."
        )
    if against is not None:
        return _at_ref(config, against)
    if config.baseline is None:
        if update:
            raise ConfigError(
                f"{config.file}:1: {flag} needs the `baseline` key. Add the line `baseline: shipgate.baseline.json`."
            )
        return None
    if update:
        return _for_update(config)._replace(adopting=adopt)
    if (stored := _working(config)) is None:
        raise ConfigError(_missing(config))
    return Reference(stored)


def _missing(config: Config) -> str:
    return (
        f"{config.baseline}: the baseline is missing. Write it with `pytest --shipgate-update`, and commit it. "
        "If classes fail today, use `pytest --shipgate-adopt`."
    )


def _read(config: Config) -> bytes | None:
    try:
        data = config.baseline_path.read_bytes() if config.baseline_path else None
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ConfigError(
            f"{config.baseline}: cannot read the baseline ({error.strerror}). Check `baseline`."
        ) from None
    if data and LFS_POINTER.match(data):
        raise ConfigError(f"{config.baseline}: this is only a Git LFS pointer to the baseline. Run: git lfs pull")
    return data


def _working(config: Config) -> Baseline | None:
    data = _read(config)
    return None if data is None else parse_baseline(data, str(config.baseline))


def _for_update(config: Config) -> Reference:
    data = _read(config)
    try:
        return Reference({} if data is None else parse_baseline(data, str(config.baseline)), updating=True)
    except ConfigError:
        if data and not _was_a_baseline(data, str(config.baseline)):
            raise ConfigError(
                f"{config.baseline}: this is not a baseline. Give `baseline` a path of its own, or delete the file."
            ) from None
        note = (
            "The old baseline was unreadable, so nothing is compared with it. If it had classes that were behind, "
            "restore it from git and update again."
        )
        return Reference({}, updating=True, notes=(note,))


def _was_a_baseline(data: bytes, name: str) -> bool:
    """A damaged baseline is what an update mends. Some other file at that path must not be lost."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        return name.endswith(".json") or b'"replicates"' in data
    return not document or (isinstance(document, dict) and document.keys() <= {"format", "models", "layers"})


def _at_ref(config: Config, ref: str) -> Reference:
    working, past = _working(config), Past(config, ref)
    old = past.config()
    stored = past.baseline(old)
    notes = [] if stored else [f"{past.ref} has no baseline yet, so every class is new."]
    if working is None and config.baseline is not None:
        if stored:
            raise ConfigError(_missing(config))
        notes.append(_missing(config))
    lineages = trace(config, working or {}, old, stored)
    return Reference(stored, False, past.ref, old, working, tuple(notes), tuple(past.review), lineages=lineages)
