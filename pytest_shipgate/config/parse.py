"""From a YAML document to settings."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from pytest_shipgate.config import values
from pytest_shipgate.config.document import MAX_BYTES, Node, read_document
from pytest_shipgate.config.keys import keys_of, read_keys
from pytest_shipgate.config.model import CHECK_NAMES, ClassConfig, Config, Layer, Waiver
from pytest_shipgate.config.source import Source, read_source
from pytest_shipgate.config.target import Target
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.text import did_you_mean, listed, quoted

_TOP_KEYS = ("layers", "defaults", "baseline")
TARGET_KEYS = tuple(keys_of(Target))
LAYER_KEYS = (*keys_of(Source), *keys_of(Layer), "classes", *TARGET_KEYS)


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
    return replace(inherited, **read_keys(Target, keys))


def _layer(node: Node, defaults: Target, folder: Path) -> Layer:
    if node.key in LAYER_KEYS and not isinstance(node.value, dict):
        raise node.error(f"`{node.key}` belongs to a layer. Put the layer's name above it, and indent it under that.")
    keys = node.mapping(LAYER_KEYS)
    if "scores" not in keys or not node.key:
        raise node.error(f"layer {quoted(node.key)} needs a name and `scores`: a file, a glob or the word `fixture`.")
    target = _target(keys, defaults)
    overrides = keys["classes"].mapping() if "classes" in keys else {}
    classes = {name: _class(value, target) for name, value in overrides.items()}
    if not all(settings.target.goal.level for settings in classes.values()) or not (classes or target.goal.level):
        raise node.error(f"layer {quoted(node.key)} has no target. Add `precision: 0.95` here or in `defaults`.")
    layer = Layer(node.key, target, read_source(keys, folder), node.file, node.line, classes, **read_keys(Layer, keys))
    if both := [name for name in layer.ignore if name in classes]:
        raise keys["ignore"].error(f"{listed(both)} is under both `ignore` and `classes`. Keep one.")
    return layer


def _class(node: Node, inherited: Target) -> ClassConfig:
    keys = node.mapping((*TARGET_KEYS, "waive"))
    waiver = _waiver(keys["waive"]) if "waive" in keys else None
    return ClassConfig(_target(keys, inherited), node.line, waiver, frozenset(keys))


def _waiver(node: Node) -> Waiver:
    keys = node.mapping(("reason", "until", "checks")) if isinstance(node.value, dict) else {}
    if "reason" not in keys or not keys["reason"].text().strip():
        raise node.error("a waiver needs its reason. Write `waive: {reason: why this may fail for now}`.")
    checks = (
        tuple(item.parsed(values.choice(*CHECK_NAMES)) for item in keys["checks"].items()) if "checks" in keys else None
    )
    if checks == ():
        raise keys["checks"].error("`checks` is empty. List the checks to waive, or remove the key to waive all.")
    return Waiver(keys["reason"].text().strip(), keys["until"].parsed(values.day) if "until" in keys else None, checks)
