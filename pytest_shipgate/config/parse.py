"""From a YAML document to settings."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytest_shipgate.config import values
from pytest_shipgate.config.document import MAX_BYTES, Node, read_document
from pytest_shipgate.config.model import CHECKS, PLACEHOLDER, ROLES, ClassConfig, Config, Layer, Source, Target, Waiver
from pytest_shipgate.config.values import TARGET_KEYS
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.text import did_you_mean, listed, quoted

_TOP_KEYS = ("layers", "defaults", "baseline")


def load_config(path: Path, file: str) -> Config:
    """`file` is how messages name it."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(
            f"{path}: cannot read the config ({error.strerror}). "
            "Write one with `pytest-shipgate init FILE`, or name another with --shipgate-config=PATH."
        ) from None
    return parse_config(data, path, file)


def parse_config(data: bytes, path: Path, file: str) -> Config:
    root = read_document(data, file)
    keys = root.mapping()
    ours = [*_TOP_KEYS, "scores", "precision"]
    if "layers" not in keys and any(key not in ours and not did_you_mean(key, ours) for key in keys):
        raise root.error(
            f"this is not a pytest-shipgate config: it has {listed(keys, 5)} and no `layers`. Other tools use the "
            "same file name; if it is theirs, keep the gate in another file and pass --shipgate-config=PATH."
        )
    keys = root.mapping(_TOP_KEYS)
    defaults = _target(keys["defaults"].mapping(TARGET_KEYS), Target()) if "defaults" in keys else Target()
    layers = keys["layers"].mapping() if "layers" in keys else {}
    if not layers:
        raise keys.get("layers", root).error("the gate is empty. Under `layers`, add a layer with its `scores`.")
    baseline = keys["baseline"].parsed(values.baseline) if "baseline" in keys else None
    return Config(path, file, {name: _layer(node, defaults, path.parent) for name, node in layers.items()}, baseline)


def _target(keys: dict[str, Node], inherited: Target) -> Target:
    return inherited._replace(**{key: keys[key].parsed(parse) for key, parse in TARGET_KEYS.items() if key in keys})


def _texts(node: Node) -> tuple[str, ...]:
    return tuple(item.name() for item in node.items())


def _paths(node: Node) -> tuple[str, ...]:
    if not node.items():
        raise node.error(f"`{node.key}` is an empty list. Name at least one file.")
    return tuple(item.parsed(values.path) for item in node.items())


def _class_names(node: Node) -> tuple[str, ...] | str:
    if not isinstance(node.value, list):
        return node.parsed(values.path)
    names = _texts(node)
    if not names or len(set(names)) < len(names):
        raise node.error("`class_names` must name each class once, in the order of the columns.")
    return names


def _columns(node: Node) -> dict[str, str]:
    nodes = node.mapping(ROLES)
    columns = {role: value.name() for role, value in nodes.items()}
    for role, name in columns.items():
        if name.count(PLACEHOLDER) > (role in ("label", "score")):
            raise nodes[role].error(f"{PLACEHOLDER} may stand once in `label` or `score`. Name one column here.")
    if "correct" in columns and "label" in columns:
        raise node.error("`label` and `correct` both give the truth. Keep one.")
    if "correct" in columns and "class" not in columns:
        raise node.error("`correct` needs `class`, the column of predicted classes. For one class, use `label`.")
    if "class" in columns and PLACEHOLDER in columns.get("score", ""):
        raise node.error("with `class`, each row has one score. Name that column in `score`, without a pattern.")
    return columns


def _scalar(parse: Callable[[str], Any]) -> Callable[[Node], Any]:
    return lambda node: node.parsed(parse)


_SOURCE_KEYS: dict[str, Callable[[Node], Any]] = {
    "scores": lambda node: () if node.value == "fixture" else _paths(node),
    "truth": _paths,
    "columns": _columns,
    "positive": Node.name,
    "class_names": _class_names,
    "label_separator": Node.text,
    "where": lambda node: {column: value.name() for column, value in node.mapping().items()},
    "folds": _scalar(values.folds),
    **{key: _scalar(parse) for key, parse in values.BLANK_KEYS.items()},
    "encoding": _scalar(values.encoding),
    "sheet": Node.text,
    "slices": lambda node: tuple(dict.fromkeys(_texts(node))),
}
LAYER_KEYS = (*_SOURCE_KEYS, "floor", "shipped_policy", "classes", "ignore", *TARGET_KEYS)


def _source(keys: dict[str, Node], folder: Path) -> Source:
    source = Source(folder, **{key: read(keys[key]) for key, read in _SOURCE_KEYS.items() if key in keys})
    if not source.scores:
        for key in ("truth", "columns", "where", "sheet", *(["folds"] if source.folds == "files" else [])):
            if key in keys:
                raise keys[key].error(f"`{key}` here is about files, and a test feeds this layer. Remove it.")
    if source.folds == "files" and "fold" in source.columns:
        raise keys["folds"].error("`folds: files` and a `fold` column both give the folds. Keep one.")
    if source.truth and "correct" in source.columns:
        raise keys["truth"].error("`truth` and a `correct` column both give the truth. Keep one.")
    return source


def _layer(node: Node, defaults: Target, folder: Path) -> Layer:
    if node.key in LAYER_KEYS and not isinstance(node.value, dict):
        raise node.error(f"`{node.key}` belongs to a layer. Put the layer's name above it, and indent it under that.")
    keys = node.mapping(LAYER_KEYS)
    if "scores" not in keys or not node.key:
        raise node.error(f"layer {quoted(node.key)} needs a name and `scores`: a file, a glob or the word `fixture`.")
    target = _target(keys, defaults)
    overrides = keys["classes"].mapping() if "classes" in keys else {}
    classes = {name: _class(value, target) for name, value in overrides.items()}
    if not all(settings.target.precision for settings in classes.values()) or not (classes or target.precision):
        raise node.error(f"layer {quoted(node.key)} has no target. Add `precision: 0.95` here or in `defaults`.")
    ignore = _texts(keys["ignore"]) if "ignore" in keys and keys["ignore"].value else ()
    if both := [name for name in ignore if name in classes]:
        raise keys["ignore"].error(f"{listed(both)} is under both `ignore` and `classes`. Keep one.")
    floor = keys["floor"].parsed(values.floor) if "floor" in keys else "auto"
    policy = keys["shipped_policy"].parsed(values.path) if "shipped_policy" in keys else None
    return Layer(node.key, target, _source(keys, folder), node.file, node.line, floor, policy, classes, ignore)


def _class(node: Node, inherited: Target) -> ClassConfig:
    keys = node.mapping((*TARGET_KEYS, "waive"))
    waiver = _waiver(keys["waive"]) if "waive" in keys else None
    return ClassConfig(_target(keys, inherited), node.line, waiver, frozenset(keys))


def _waiver(node: Node) -> Waiver:
    keys = node.mapping(("reason", "until", "checks")) if isinstance(node.value, dict) else {}
    if "reason" not in keys or not keys["reason"].text().strip():
        raise node.error("a waiver needs its reason. Write `waive: {reason: why this may fail for now}`.")
    checks = tuple(item.parsed(values.choice(*CHECKS)) for item in keys["checks"].items()) if "checks" in keys else None
    if checks == ():
        raise keys["checks"].error("`checks` is empty. List the checks to waive, or remove the key to waive all.")
    return Waiver(keys["reason"].text().strip(), keys["until"].parsed(values.day) if "until" in keys else None, checks)
