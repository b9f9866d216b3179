"""Loading what a run compares with: the working tree's baseline, or the baseline and the config at a git ref."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pytest_shipgate.baseline.conflicts import MERGE_REMEDY, has_conflict, read_sides
from pytest_shipgate.baseline.git import LFS_POINTER, Repository
from pytest_shipgate.baseline.renames import (
    LayerPast,
    find_past,
    find_vanished,
    follow_renames,
    follow_renames_since_ref,
)
from pytest_shipgate.baseline.store import REWRITE, Baseline, is_adopted, parse_baseline
from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.config.settings import Config, Layer, Place, Waiver
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import real, relative_name
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.stats.ranking import Window
from pytest_shipgate.text import listed, printable


@dataclass(frozen=True)
class Reference:
    """What a run compares with. `Reference({})` makes every class new."""

    stored: Baseline
    updating: bool = False
    adopting: bool = False  # an update that also records which classes are behind
    notes: tuple[str, ...] = ()
    pasts: Mapping[str, LayerPast] = field(default_factory=dict)  # of each layer of today

    # Only in an update that resolves a merge conflict.
    merging: bool = False
    other_side: Reference | None = None

    # Only against a git ref.
    ref: str | None = None
    config: Config | None = None  # the ref's
    commit: tuple[Repository, str] | None = None  # where the ref's files are read
    working: Baseline | None = None  # the working tree's baseline
    review: tuple[str, ...] = ()
    vanished: Mapping[Place, Snapshot] = field(default_factory=dict)  # stored classes that no class continues
    former_layers: Mapping[str, Layer] = field(default_factory=dict)  # after `seen_by`, of each class that moved in

    @cached_property
    def adopted(self) -> bool:
        """Whether the gate is adopted. Against a ref the working baseline decides, so that a change can adopt."""
        return self.adopting or is_adopted(self.working or self.stored)

    @property
    def accepts_drops(self) -> bool:
        """Whether this run accepts what got worse. An update that resolves a merge conflict does not."""
        return self.updating and not self.merging

    def seen_by(self, layer: Layer, present: Collection[str]) -> Reference:
        """Return this reference with one layer's past under today's names. `present` has that layer's classes."""
        past = self.pasts.get(layer.name) or find_past(layer, self.stored)
        stored = {name: classes for name, classes in self.stored.items() if name != past.layer}
        stored[layer.name] = past.snapshots(self.stored, present)
        seen = replace(self, stored=stored, config=None, review=())
        at_ref = self.config and past.settings(self.config, layer.name, present)
        if self.config is None or at_ref is None:
            return seen
        former_layers = past.former_layers(self.config)
        at_ref = _strictest([at_ref, *former_layers.values()], layer.waiver)
        return replace(seen, config=self.config._replace(layers={layer.name: at_ref}), former_layers=former_layers)

    def layer_at_ref(self, name: str) -> Layer | None:
        """Return a layer's settings at the ref, if there is a ref and it has the layer."""
        return self.config.layers.get(name) if self.config else None

    def windows(self, layer: str) -> dict[str, list[Window]]:
        """List the windows in which each class of a layer is stored: in the baseline, and in the working tree's."""
        windows: dict[str, list[Window]] = {}
        for baseline in (self.stored, self.working or {}):
            for name, snapshot in baseline.get(layer, {}).items():
                windows.setdefault(name, []).extend(snapshot.windows)
        return windows

    def recorded(self, layer: str, name: str) -> Snapshot | None:
        """Return what the working tree's baseline has of a class, in a run against a ref."""
        return (self.working or {}).get(layer, {}).get(name)


def _strictest(layers: list[Layer], waiver: Waiver | None) -> Layer:
    """Combine the ref's layers that were merged into one, so that the merge loosens no regression test.

    The result is the first, with the lowest confidence of all. It has today's waiver if any of them had it already.
    """
    first = layers[0]
    target = replace(first.target, confidence=min(layer.target.confidence for layer in layers))
    for layer in layers:
        if waiver and layer.waiver and layer.waiver.reason == waiver.reason:
            return replace(first, target=target, waiver=layer.waiver)
    return replace(first, target=target)


def load_reference(config: Config, update: bool, against: str | None, adopt: bool = False) -> Reference | None:
    """Load what the flags ask to compare with. None for a gate that has no baseline and no ref."""
    flag = "--shipgate-adopt" if adopt else "--shipgate-update"
    update = update or adopt
    if update and against is not None:
        raise ConfigError(
            f"{flag} accepts the changes that --shipgate-against is there to check. Run them one at a time."
        )
    if against is not None:
        return _load_at_ref(config, against)
    if config.baseline is None:
        if update:
            raise ConfigError(
                f"{config.file}:1: {flag} needs the `baseline` key. Add the line `baseline: shipgate.baseline.json`."
            )
        return None
    if update:
        return _load_for_update(config, adopt)
    if (stored := _load_working(config)) is None:
        raise ConfigError(_missing_message(config))
    return Reference(stored, pasts=follow_renames(config, stored))


def _missing_message(config: Config) -> str:
    """Say that the working tree has no baseline, and how to write one."""
    return (
        f"{config.baseline}: the baseline is missing. Write it with `pytest --shipgate-update`, and commit it. "
        "If classes fail today, use `pytest --shipgate-adopt`."
    )


def _read_working(config: Config) -> bytes | None:
    """Read the working tree's baseline file. None if there is none."""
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


def _load_working(config: Config) -> Baseline | None:
    """Parse the working tree's baseline. None if there is none."""
    if (data := _read_working(config)) is None:
        return None
    return parse_baseline(data, str(config.baseline), MERGE_REMEDY if has_conflict(data) else REWRITE)


def _load_for_update(config: Config, adopt: bool) -> Reference:
    """Load the baseline that an update will replace. It may be missing, damaged or in conflict."""

    def updating(stored: Baseline) -> Reference:
        return Reference(stored, updating=True, adopting=adopt, pasts=follow_renames(config, stored))

    data = _read_working(config)
    if data and config.baseline_path and has_conflict(data):
        ours, theirs = read_sides(data, config.baseline_path, str(config.baseline))
        note = "The baseline had a merge conflict. Both sides' marks are kept, and no drop since either is accepted."
        return replace(updating(ours), notes=(note,), merging=True, other_side=replace(updating(theirs), merging=True))
    try:
        return updating({} if data is None else parse_baseline(data, str(config.baseline)))
    except ConfigError:
        if data and not _was_a_baseline(data, str(config.baseline)):
            raise ConfigError(
                f"{config.baseline}: this is not a baseline. Give `baseline` a path of its own, or delete the file."
            ) from None
        note = (
            "The old baseline was unreadable, so nothing is compared with it. If the gate was adopted, "
            "restore it from git and update again."
        )
        return replace(updating({}), notes=(note,))


def _was_a_baseline(data: bytes, name: str) -> bool:
    """Whether an unreadable file is a damaged baseline. Any other file must not be overwritten."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        return name.endswith(".json") or b'"replicates"' in data
    return not document or (isinstance(document, dict) and document.keys() <= {"format", "adopted", "models", "layers"})


def _load_at_ref(config: Config, ref: str) -> Reference:
    """Load the baseline and the config at a git ref, beside the working tree's baseline."""
    working, gate = _load_working(config), _GateAtRef(config, ref)
    at_ref = gate.config()
    stored = gate.baseline(at_ref)
    notes = [] if stored else [f"{gate.ref} has no baseline yet, so every class is new."]
    if working is None and config.baseline is not None:
        if stored:
            raise ConfigError(_missing_message(config))
        notes.append(_missing_message(config))
    pasts = follow_renames_since_ref(config, at_ref, stored, working or {})
    return Reference(
        stored,
        notes=tuple(notes),
        pasts=pasts,
        ref=gate.ref,
        config=at_ref,
        commit=gate.commit,
        working=working,
        review=tuple(gate.review),
        vanished=find_vanished(config, pasts, stored, working),
    )


class _GateAtRef:
    """Reads the gate's files at a git ref. Its baseline is found, or shown not to exist, or the run stops."""

    def __init__(self, today: Config, ref: str) -> None:
        self.ref = printable(ref)
        self.review: list[str] = []
        self._today = today
        self._repository = Repository(today.path.parent).seen_from(Path.cwd())
        self._commit = self._repository.resolve(ref)
        self._config_is_new = False

    @property
    def commit(self) -> tuple[Repository, str]:
        """The repository, and the commit that the ref names."""
        return self._repository, self._commit

    def config(self) -> Config | None:
        """Read the ref's config. None where it has none, or one that cannot be read."""
        path = self._today.path
        if (data := self._repository.read(self._commit, path)) is None:
            return self._moved_config()
        try:
            return self._parse_config(data, path)
        except ConfigError as error:
            self.review.append(f"no target is compared, and the working tree's regression keys apply, since {error}")
            return None

    def baseline(self, old: Config | None) -> Baseline:
        """Read the baseline that the ref's config, `old`, names. It is empty only if the gate had none."""
        config = old or self._today
        if (path := config.baseline_path) is not None:
            if (data := self._repository.read(self._commit, path)) is not None:
                return self._last_valid_baseline(data, path, str(config.baseline))
            if not self._config_is_new:
                raise ConfigError(
                    f"{self.ref} has no {config.baseline}, which `baseline` names, so nothing can be compared. "
                    f"Commit it to {self.ref} in a change of its own, and check that git does not ignore it."
                )
        self._refuse_uncommitted()
        return {}

    def _parse_config(self, data: bytes, path: Path) -> Config:
        """Parse a config from the ref, and name the ref in its errors."""
        return parse_config(data, path, f"{self.ref}:{path.name}")

    def _moved_config(self) -> Config | None:
        """Look for the config among the deleted files, since moving it must not end the comparison."""
        gone = self._deleted_configs()
        candidates = [old for old in gone if old.layers.keys() & self._today.layers.keys()] or gone
        names = [relative_name(old.path, self._repository.root) for old in candidates]
        if len(candidates) > 1:
            raise ConfigError(
                f"{self._today.file} is not in {self.ref}, where it may have been any of {listed(names)}. "
                "Move one gate at a time, so that each is compared with its own baseline."
            )
        if candidates:
            self.review.append(f"the config moved from {names[0]}")
            return candidates[0]
        self._config_is_new = True
        self.review.append(f"{self._today.file} is new, so no target is compared")
        return None

    def _deleted_configs(self) -> list[Config]:
        """List the ref's configs that the working tree no longer has."""
        configs = []
        for path in self._repository.deleted_since(self._commit):
            if path.suffix in (".yaml", ".yml", self._today.path.suffix):
                with suppress(ConfigError):  # some other tool's file
                    configs.append(self._parse_config(self._repository.read(self._commit, path) or b"", path))
        return configs

    def _last_valid_baseline(self, data: bytes, path: Path, name: str) -> Baseline:
        """Parse the ref's baseline or, if it is damaged, its last valid version."""
        try:
            remedy = f"Mend it on {self.ref} with `pytest --shipgate-update`."
            return parse_baseline(data, f"{self.ref}:{name}", remedy)
        except ConfigError:
            # The change that mends a bad merge has to be able to pass.
            for earlier in reversed(self._repository.log(path, self._commit)):
                data = self._repository.read(earlier.id, self._repository.root / earlier.path) or b""
                with suppress(ConfigError):
                    stored = parse_baseline(data, "")
                    self.review.append(
                        f"the baseline at {self.ref} is damaged, so recall is compared with that of {earlier.id[:8]}"
                    )
                    return stored
            raise

    def _refuse_uncommitted(self) -> None:
        """Refuse a first baseline that will never reach the ref, since every class would stay new."""
        if (path := self._today.baseline_path) is None or not path.exists():
            return
        path = real(path)
        home = Repository(path.parent)
        if home.ignores(path) or (self._config_is_new and not home.tracks(path)):
            raise ConfigError(
                f"{self._today.baseline} is not in git, so no run could be compared with it. "
                "Take it out of .gitignore if it is there, and commit it with the config."
            )
