"""What a run compares with: the working tree's baseline, or the baseline and config at a git ref."""

from __future__ import annotations

from typing import NamedTuple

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
        raise ConfigError(
            f"{config.baseline}: the baseline is missing. Write it with `pytest --shipgate-update`, and commit it."
        )
    return Reference(stored)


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
        # A damaged baseline is what an update mends. Some other file at that path must not be lost.
        if data and not (str(config.baseline).endswith(".json") or b'"replicates"' in data):
            raise ConfigError(
                f"{config.baseline}: this is not a baseline. Give `baseline` a path of its own."
            ) from None
        return Reference({}, updating=True, notes=("The old baseline was unreadable, so nothing is compared with it.",))


def _at_ref(config: Config, ref: str) -> Reference:
    from pytest_shipgate.baseline.git import Repository

    repository = Repository(config.path.parent)
    commit, shown, notes = repository.resolve(ref), printable(ref), []
    old, data = None, repository.read(commit, config.path)
    try:
        old = None if data is None else parse_config(data, config.path, f"{shown}:{config.file}")
    except ConfigError as error:
        notes.append(f"The config at {shown} cannot be read: {error}")
    if old is None:
        notes.append(f"{shown} has no usable {config.file}, so the working tree's settings apply to its baseline.")
    owner = old or config
    data = repository.read(commit, owner.baseline_path) if owner.baseline_path else None
    remedy = f"Mend it on {shown} with `pytest --shipgate-update`; until then, compare with an earlier commit."
    stored = {} if data is None else parse_baseline(data, f"{shown}:{owner.baseline}", remedy)
    if data is None:
        notes.append(f"{shown} has no baseline yet, so every class is new.")
    working = _working(config)
    if working is None and config.baseline is not None:
        if stored:
            raise ConfigError(
                f"{config.baseline}: the baseline is missing, and {shown} has one. "
                "Restore it, or write it with `pytest --shipgate-update`."
            )
        notes.append(f"{config.baseline} is missing too. Write it with `pytest --shipgate-update`, and commit it.")
    return Reference(stored, False, shown, old, working, tuple(notes))
