"""Reading each class's figures at each commit of the baseline."""

from __future__ import annotations

from typing import NamedTuple

from pytest_shipgate.baseline.git import Commit, Repository
from pytest_shipgate.baseline.renames import find_past
from pytest_shipgate.baseline.store import Baseline, parse_baseline
from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.config.settings import Config, Place
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import real
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.text import did_you_mean, listed, quoted

_Layers = dict[str, dict[str, dict[Commit, Snapshot]]]  # by layer, class and commit


class History(NamedTuple):
    """The commits that wrote the baseline, and each class's snapshot at each of them."""

    commits: list[Commit]  # oldest first
    layers: _Layers
    notes: list[str]


def read_history(config: Config, layer: str | None, name: str | None) -> History:
    """Read the baseline's git log, for the whole gate, one layer, or one class of a layer."""
    if config.baseline_path is None:
        raise ConfigError(f"{config.file} has no `baseline` key. Add one, run `pytest --shipgate-update` and commit.")
    path = real(config.baseline_path)  # a link, or a submodule's pointer, has a history of its own
    repository = Repository(path.parent if path.parent.is_dir() else config.path.parent)
    history = History([], {}, [])
    for commit in repository.log(path):
        try:
            data = repository.read(commit.id, repository.root / commit.path) or b""
            baseline = parse_baseline(data, f"{commit.id[:8]}:{commit.path}", "That commit is left out.")
        except ConfigError as error:
            history.notes.append(str(error))
            continue
        history.commits.append(commit)
        if history.layers and _has_new_names(baseline, history.layers):
            # `renamed_from` may have been added later, or removed since.
            for settings in (*_config_at(repository, commit, config), config):
                history = history._replace(layers=_follow_renames(history.layers, baseline, settings))
        for layer_name, classes in baseline.items():
            for class_name, snapshot in classes.items():
                series = history.layers.setdefault(layer_name, {}).setdefault(class_name, {})
                series[commit] = _without_half_samples(snapshot)
    if not history.commits:
        raise ConfigError(f"No commit has a readable {config.baseline}. Run `pytest --shipgate-update` and commit it.")
    if repository.is_shallow():
        history.notes.append("This clone is shallow, so older commits are missing. Run: git fetch --unshallow")
    return history if layer is None else _select(history, layer, name)


def _without_half_samples(snapshot: Snapshot) -> Snapshot:
    """Keep only the figures on all rows, since a long history of a large gate would not fit in memory."""
    tracked = {key: figure._replace(replicates=()) for key, figure in snapshot.tracked.items()}
    return snapshot._replace(tracked=tracked, mark=None)


def _select(history: History, layer: str, name: str | None) -> History:
    """Keep only one layer's history, or one class's."""
    if layer not in history.layers:
        raise _unknown("layer", layer, list(history.layers))
    classes = history.layers[layer]
    if name is not None and name not in classes:
        raise _unknown("class", name, list(classes))
    return history._replace(layers={layer: classes if name is None else {name: classes[name]}})


def _has_new_names(baseline: Baseline, layers: _Layers) -> bool:
    """Whether the baseline has a class without any history."""
    return any(name not in layers.get(layer, {}) for layer, classes in baseline.items() for name in classes)


def _config_at(repository: Repository, commit: Commit, today: Config) -> list[Config]:
    """Return a commit's config as a list of one, or an empty list where it has none that can be read."""
    try:
        return [parse_config(repository.read(commit.id, today.path) or b"", today.path, today.file)]
    except ConfigError:
        return []


def _follow_renames(layers: _Layers, baseline: Baseline, config: Config) -> _Layers:
    """Give each name that is new in this baseline a copy of the history that its `renamed_from` leads to."""
    renamed = {layer: dict(classes) for layer, classes in layers.items()}
    taken = set()
    for name, classes in baseline.items():
        if name not in config.layers:
            continue
        past = find_past(config.layers[name], layers)
        inherited = {new: old for new, old in past.renamed.items() if new in classes}
        if past.layer != name:  # a renamed layer also keeps the history of the classes that it no longer has
            for own in layers[past.layer]:
                if own in classes or Place(past.layer, own) not in inherited.values():
                    inherited[own] = Place(past.layer, own)
        for new, old in inherited.items():
            renamed.setdefault(name, {})[new] = dict(layers[old.layer][old.name])
            taken.add(old)
    for old in taken:
        if old.name not in baseline.get(old.layer, {}):
            del renamed[old.layer][old.name]
    return {layer: classes for layer, classes in renamed.items() if classes}


def _unknown(kind: str, name: str, known: list[str]) -> ConfigError:
    """Make the error for a layer or a class that no baseline has."""
    return ConfigError(
        f"No baseline has the {kind} {quoted(name)}.{did_you_mean(name, known)} Use one of {listed(known)}."
    )
