"""What a run compares with: the working tree's baseline, or the baseline and config at a git ref."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import NamedTuple

from pytest_shipgate.baseline.git import Repository
from pytest_shipgate.baseline.store import Baseline, parse_baseline
from pytest_shipgate.config.model import Config, Layer
from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.results import Snapshot
from pytest_shipgate.text import printable


class Reference(NamedTuple):
    stored: Baseline
    updating: bool = False
    ref: str | None = None
    config: Config | None = None  # at the ref
    working: Baseline | None = None  # beside a ref, the working tree's baseline
    notes: tuple[str, ...] = ()
    review: tuple[str, ...] = ()

    def layer_at_ref(self, name: str) -> Layer | None:
        return self.config.layers.get(name) if self.config else None

    def recorded(self, layer: str, name: str) -> Snapshot | None:
        return (self.working or {}).get(layer, {}).get(name)


def load_reference(config: Config, update: bool, against: str | None) -> Reference | None:
    if update and against is not None:
        raise ConfigError(
            "--shipgate-update accepts the changes that --shipgate-against is there to check. Run them one at a time."
        )
    if against is not None:
        return _at_ref(config, against)
    if config.baseline is None:
        if update:
            raise ConfigError(
                f"{config.file}:1: --shipgate-update needs the `baseline` key. "
                "Add the line `baseline: shipgate.baseline.json`."
            )
        return None
    if update:
        return _for_update(config)
    if (stored := _working(config)) is None:
        raise ConfigError(_missing(config))
    return Reference(stored)


def _missing(config: Config) -> str:
    return f"{config.baseline}: the baseline is missing. Write it with `pytest --shipgate-update`, and commit it."


def _read(config: Config) -> bytes | None:
    try:
        return config.baseline_path.read_bytes() if config.baseline_path else None
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ConfigError(
            f"{config.baseline}: cannot read the baseline ({error.strerror}). Check `baseline`."
        ) from None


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
        return Reference({}, updating=True, notes=("The old baseline was unreadable, so nothing is compared with it.",))


def _was_a_baseline(data: bytes, name: str) -> bool:
    """A damaged baseline is what an update mends. Some other file at that path must not be lost."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        return name.endswith(".json") or b'"replicates"' in data
    return not document or (isinstance(document, dict) and document.keys() <= {"format", "layers"})


def _at_ref(config: Config, ref: str) -> Reference:
    repository, shown = Repository(config.path.parent), printable(ref)
    commit, working = repository.resolve(ref), _working(config)
    review: list[str] = []
    old = _config_at(repository, commit, config, shown, review)
    stored = _baseline_at(repository, commit, old or config, shown, review)
    notes = [] if stored else [f"{shown} has no baseline yet, so every class is new."]
    if working is None and config.baseline is not None:
        if stored:
            raise ConfigError(_missing(config))
        notes.append(_missing(config))
    return Reference(stored, False, shown, old, working, tuple(notes), tuple(review))


def _config_at(repository: Repository, commit: str, config: Config, ref: str, review: list[str]) -> Config | None:
    """Moving or renaming the config must not end the comparison."""
    path, data = config.path, repository.read(commit, config.path)
    if data is None:
        names = (config.path.name, "shipgate.yaml")
        if len(gone := [file for file in repository.files(commit) if file.name in names and not file.exists()]) == 1:
            path, data = gone[0], repository.read(commit, gone[0])
            review.append(f"the config moved from {path.relative_to(repository.root).as_posix()}")
    try:
        if data is not None:
            return parse_config(data, path, f"{ref}:{path.name}")
        review.append(f"{config.file} is new, so no target is compared")
    except ConfigError as error:
        review.append(f"no target is compared, and the working tree's regression keys apply, since {error}")
    return None


def _baseline_at(repository: Repository, commit: str, config: Config, ref: str, review: list[str]) -> Baseline:
    if config.baseline_path is None or (data := repository.read(commit, config.baseline_path)) is None:
        return {}
    try:
        return parse_baseline(data, f"{ref}:{config.baseline}", f"Mend it on {ref} with `pytest --shipgate-update`.")
    except ConfigError:
        # The change that mends a bad merge has to be able to pass.
        for earlier in reversed(repository.log(config.baseline_path, commit)):
            with suppress(ConfigError):
                stored = parse_baseline(repository.read(earlier.id, repository.root / earlier.path) or b"", "")
                review.append(f"the baseline at {ref} is damaged, so recall is compared with that of {earlier.id[:8]}")
                return stored
        raise
