"""From a YAML document to settings."""

from __future__ import annotations

from pathlib import Path

from pytest_shipgate.config import values
from pytest_shipgate.config.document import MAX_BYTES, Node, read_document
from pytest_shipgate.config.keys import keys_of, read_keys
from pytest_shipgate.config.model import ClassConfig, Config, Layer
from pytest_shipgate.config.source import Source, read_source
from pytest_shipgate.config.target import LIMIT_KEYS, Target, goal_problem, in_force, limits_of, read_target
from pytest_shipgate.config.waiver import read_waiver
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.stats.goals import RATES, Goal
from pytest_shipgate.text import did_you_mean, listed, quoted

_TOP_KEYS = ("layers", "defaults", "baseline")
TARGET_KEYS = tuple(keys_of(Target))
LAYER_KEYS = (*keys_of(Source), *keys_of(Layer), "classes", "waive", *TARGET_KEYS)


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
    defaults = read_target(keys["defaults"].mapping(TARGET_KEYS), Target()) if "defaults" in keys else Target()
    layers = keys["layers"].mapping() if "layers" in keys else {}
    if not layers:
        raise keys.get("layers", root).error("the gate is empty. Under `layers`, add a layer with its `scores`.")
    baseline = keys["baseline"].parsed(values.baseline) if "baseline" in keys else None
    config = Config(path, file, {name: _layer(node, defaults, path.parent) for name, node in layers.items()}, baseline)
    for name, node in layers.items():
        _check_cascade(config.layers[name], config, node)
    return config


def _check_cascade(layer: Layer, config: Config, node: Node) -> None:
    chain = [layer.name]
    while after := config.layers[chain[-1]].after:
        place = node.mapping()["after"]
        if after.layer not in config.layers:
            hint = did_you_mean(after.layer, config.layers)
            raise place.error(
                f"`after` leads to {quoted(after.layer)}, which is no layer.{hint} Use one of {listed(config.layers)}."
            )
        if after.layer in chain:
            raise place.error(
                f"`after` goes in a circle: {listed([*chain, after.layer])}. Remove it from the first layer."
            )
        if config.layers[after.layer].fed and not layer.fed:
            raise place.error(
                f"a test feeds {quoted(after.layer)}, after files are read. Feed this layer from that test too."
            )
        chain.append(after.layer)


def _layer(node: Node, defaults: Target, folder: Path) -> Layer:
    if node.key in LAYER_KEYS and not isinstance(node.value, dict):
        raise node.error(f"`{node.key}` belongs to a layer. Put the layer's name above it, and indent it under that.")
    keys = node.mapping(LAYER_KEYS)
    if "scores" not in keys or not node.key:
        raise node.error(f"layer {quoted(node.key)} needs a name and `scores`: a file, a glob or the word `fixture`.")
    source = read_source(keys, folder)
    hard_labels = "prediction" in source.columns
    inherited = read_target(keys, defaults, hard_labels)
    target = in_force(inherited, hard_labels)
    overrides = keys["classes"].mapping() if "classes" in keys else {}
    classes = {name: _class(value, inherited, hard_labels) for name, value in overrides.items()}
    limits = _slice_limits(keys["slices"]) if "slices" in keys else {}
    waiver = read_waiver(keys["waive"]) if "waive" in keys else None
    layer = Layer(
        node.key, target, source, node.file, node.line, classes, limits, waiver=waiver, **read_keys(Layer, keys)
    )
    # A test may feed hard labels, which take several goals.
    for place, own in [(overrides[name], classes[name].target) for name in classes] or [(node, target)]:
        if problem := goal_problem(own, hard_labels or layer.fed):
            goals = [keys[name] for name in RATES if name in keys and place is node]
            whose = f"layer {quoted(node.key)}" if place is node else f"class {quoted(place.key)}"
            raise (goals or [place])[-1].error(f"{whose} {problem}.")
    if both := [name for name in layer.ignore if name in classes]:
        raise keys["ignore"].error(f"{listed(both)} is under both `ignore` and `classes`. Keep one.")
    refuse_contradictions(layer, keys, hard_labels)
    return layer


def refuse_contradictions(layer: Layer, keys: dict[str, Node], hard_labels: bool) -> None:
    locked = all(own.threshold is not None for own in (layer.target, *(c.target for c in layer.classes.values())))
    if locked and isinstance(layer.floor, float):
        raise keys["floor"].error("`floor` has no meaning beside a locked `threshold`. Remove it.")
    if layer.source.lower_is_better and isinstance(layer.floor, float):
        raise keys["floor"].error("`floor` has no meaning with `lower_is_better`. Remove it.")
    if hard_labels and layer.decide:
        raise keys["decide"].error("`decide` has no meaning for hard labels, which are decided already. Remove it.")
    if hard_labels and isinstance(layer.floor, float):
        raise keys["floor"].error("`floor` has no meaning for hard labels, which have no scores. Remove it.")


def _slice_limits(node: Node) -> dict[str, tuple[Goal, ...]]:
    columns = node.mapping() if isinstance(node.value, dict) else {}
    nodes = {name: {} if own.null else own.mapping(LIMIT_KEYS.values()) for name, own in columns.items()}
    return {name: limits_of(read_keys(Target, own)) for name, own in nodes.items()}


def _class(node: Node, inherited: Target, hard_labels: bool) -> ClassConfig:
    keys = node.mapping((*TARGET_KEYS, "waive", "renamed_from"))
    waiver = read_waiver(keys["waive"]) if "waive" in keys else None
    renamed_from = keys["renamed_from"].name() if "renamed_from" in keys else None
    target = in_force(read_target(keys, inherited, hard_labels), hard_labels)
    return ClassConfig(target, node.line, waiver, frozenset(keys), renamed_from)
