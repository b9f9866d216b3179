"""Each class's figures at each commit of the baseline."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from copy import deepcopy
from typing import NamedTuple, TypeVar

from pytest_shipgate.baseline.git import Commit, Repository
from pytest_shipgate.baseline.renames import under_new_names
from pytest_shipgate.baseline.store import Baseline, parse_baseline
from pytest_shipgate.config.model import Config
from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import real
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.text import did_you_mean, listed, quoted

T = TypeVar("T")
_Layers = dict[str, dict[str, dict[Commit, Snapshot]]]


class History(NamedTuple):
    commits: list[Commit]  # oldest first
    layers: _Layers
    notes: list[str]


def read_history(config: Config, layer: str | None, name: str | None) -> History:
    if config.baseline_path is None:
        raise ConfigError(f"{config.file} has no `baseline` key. Add one, run `pytest --shipgate-update` and commit.")
    path = real(config.baseline_path)  # a link, or a submodule's pointer, has a history of its own
    repository, history = Repository(path.parent if path.parent.is_dir() else config.path.parent), History([], {}, [])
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
                history = history._replace(layers=_carried_over(history.layers, baseline, settings))
        for layer_name, classes in baseline.items():
            for class_name, snapshot in classes.items():
                series = history.layers.setdefault(layer_name, {}).setdefault(class_name, {})
                series[commit] = snapshot._replace(tracked={})
    if not history.commits:
        raise ConfigError(f"No commit has a readable {config.baseline}. Run `pytest --shipgate-update` and commit it.")
    if repository.is_shallow():
        history.notes.append("This clone is shallow, so older commits are missing. Run: git fetch --unshallow")
    if layer is None:
        return history
    if layer not in history.layers:
        raise _unknown("layer", layer, list(history.layers))
    classes_seen = history.layers[layer]
    if name is not None and name not in classes_seen:
        raise _unknown("class", name, list(classes_seen))
    return history._replace(layers={layer: classes_seen if name is None else {name: classes_seen[name]}})


def _has_new_names(baseline: Baseline, layers: _Layers) -> bool:
    return any(name not in layers.get(layer, {}) for layer, classes in baseline.items() for name in classes)


def _config_at(repository: Repository, commit: Commit, today: Config) -> list[Config]:
    """Empty where that commit has no config that can be read."""
    try:
        return [parse_config(repository.read(commit.id, today.path) or b"", today.path, today.file)]
    except ConfigError:
        return []


def _carried_over(layers: _Layers, baseline: Baseline, config: Config) -> _Layers:
    """Each name that is new in this baseline has the history of the one that it was renamed from."""
    former = {name: layer.renamed_from for name, layer in config.layers.items() if layer.renamed_from}
    layers = _inherited(layers, former, baseline)
    for name in layers.keys() & baseline.keys() & config.layers.keys():
        layers[name] = _inherited(layers[name], config.layers[name].former_names, baseline[name])
    return layers


def _inherited(histories: dict[str, T], former: Mapping[str, str], present: Collection[str]) -> dict[str, T]:
    """An heir gets a copy, since there may be several and each history goes on by itself."""
    renamed = under_new_names(histories, {new: old for new, old in former.items() if new in present}, present)
    return {name: history if name in histories else deepcopy(history) for name, history in renamed.items()}


def _unknown(kind: str, name: str, known: list[str]) -> ConfigError:
    return ConfigError(
        f"No baseline has the {kind} {quoted(name)}.{did_you_mean(name, known)} Use one of {listed(known)}."
    )
