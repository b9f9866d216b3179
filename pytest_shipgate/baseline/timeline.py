"""Each class's figures at each commit of the baseline."""

from __future__ import annotations

from typing import NamedTuple

from pytest_shipgate.baseline.git import Commit, Repository
from pytest_shipgate.baseline.store import parse_baseline
from pytest_shipgate.config.model import Config
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import real
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.text import did_you_mean, listed, quoted


class History(NamedTuple):
    commits: list[Commit]  # oldest first
    layers: dict[str, dict[str, dict[Commit, Snapshot]]]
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
        for layer_name, classes in baseline.items():
            for class_name, snapshot in classes.items():
                history.layers.setdefault(layer_name, {}).setdefault(class_name, {})[commit] = snapshot._replace(
                    tracked={}
                )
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


def _unknown(kind: str, name: str, known: list[str]) -> ConfigError:
    return ConfigError(
        f"No baseline has the {kind} {quoted(name)}.{did_you_mean(name, known)} Use one of {listed(known)}."
    )
