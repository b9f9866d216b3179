"""Reading `shipgate.yaml` into settings, and the policy file that it names."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pytest_shipgate.config.document import MAX_BYTES, Node, read_document
from pytest_shipgate.config.keys import choice, keys_of, parse_baseline_path, parse_date, read_keys
from pytest_shipgate.config.settings import (
    CHECK_NAMES,
    ClassConfig,
    Config,
    FormerName,
    Layer,
    Target,
    Waiver,
    limits_of,
    read_place,
)
from pytest_shipgate.config.source import Source
from pytest_shipgate.errors import ConfigError, DataError
from pytest_shipgate.policy import NewerPolicyError, Policy, PolicyError
from pytest_shipgate.stats.goals import RATES, Goal
from pytest_shipgate.text import did_you_mean, listed, quoted

_TOP_KEYS = ("layers", "defaults", "baseline")
TARGET_KEYS = tuple(keys_of(Target))
LAYER_KEYS = (*keys_of(Source), *keys_of(Layer), "classes", "waive", *TARGET_KEYS)
_FILE_KEYS = ("truth", "columns", "where", "sheet", "header", "truth_header", "separator")
_NO_REVIEW = "`max_review_rate` limits a review tier, and there is none. Add `review: {recall: 0.95}`, or remove it."
_POLICY_REMEDY = "Point `shipped_policy` at a file that --shipgate-report=policy:PATH wrote."


def load_config(path: Path, file: str) -> Config:
    """Read the config at `path`. `file` is the name to use in errors."""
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
    """Parse and validate a config. The paths in it are relative to the folder of `path`.

    >>> text = b"layers: {drums: {scores: drums.csv, precision: 0.9, classes: {hat: {precision: 0.8}}}}"
    >>> layer = parse_config(text, Path("shipgate.yaml"), "shipgate.yaml").layers["drums"]
    >>> layer.settings("kick").target.precision, layer.settings("hat").target.precision
    (0.9, 0.8)
    """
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
    baseline = keys["baseline"].parsed(parse_baseline_path) if "baseline" in keys else None
    config = Config(
        path, file, {name: _read_layer(node, defaults, path.parent) for name, node in layers.items()}, baseline
    )
    for name, node in layers.items():
        _check_cascade(config.layers[name], config, node)
    return config


def _check_cascade(layer: Layer, config: Config, node: Node) -> None:
    """Refuse an `after` that leads nowhere, in a circle, or from a file to a layer that a test feeds."""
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


def _read_layer(node: Node, defaults: Target, folder: Path) -> Layer:
    """Read one layer with its classes."""
    if node.key in LAYER_KEYS and not isinstance(node.value, dict):
        raise node.error(f"`{node.key}` belongs to a layer. Put the layer's name above it, and indent it under that.")
    keys = node.mapping(LAYER_KEYS)
    if "scores" not in keys or not node.key:
        raise node.error(
            f"layer {quoted(node.key)} needs a name and `scores`: a file, a glob, a function or `fixture`."
        )
    source = _read_source(keys, folder)
    hard_labels = "prediction" in source.columns
    inherited = read_target(keys, defaults, hard_labels)
    target = without_unused_keys(inherited, hard_labels)
    class_nodes = keys["classes"].mapping() if "classes" in keys else {}
    classes = {name: read_class(value, inherited, hard_labels) for name, value in class_nodes.items()}
    limits = _read_slice_limits(keys["slices"]) if "slices" in keys else {}
    waiver = read_waiver(keys["waive"]) if "waive" in keys else None
    layer = Layer(
        node.key, target, source, node.file, node.line, classes, limits, waiver=waiver, **read_keys(Layer, keys)
    )
    for name, settings in classes.items():
        if problem := goal_problem(settings.target, hard_labels, layer.fed):
            raise class_nodes[name].error(f"class {quoted(name)} {problem}.")
    if not classes and (problem := goal_problem(target, hard_labels, layer.fed)):
        goal_nodes = [keys[name] for name in (*RATES, "review") if name in keys]
        place = goal_nodes[-1] if goal_nodes else node
        raise place.error(f"layer {quoted(node.key)} {problem}.")
    if both := [name for name in layer.ignore if name in classes]:
        raise keys["ignore"].error(f"{listed(both)} is under both `ignore` and `classes`. Keep one.")
    refuse_contradictions(layer, keys, hard_labels)
    return layer


def refuse_contradictions(layer: Layer, keys: dict[str, Node], hard_labels: bool) -> None:
    """Refuse keys that the layer's other keys make meaningless."""
    targets = [layer.target, *(settings.target for settings in layer.classes.values())]
    reviewed = any(target.review for target in targets)
    if "max_review_rate" in keys and layer.target.max_review_rate is not None and not reviewed:
        raise keys["max_review_rate"].error(_NO_REVIEW)
    locked = all(target.threshold is not None for target in targets) and not reviewed
    if locked and isinstance(layer.floor, float):
        raise keys["floor"].error("`floor` has no meaning beside a locked `threshold`. Remove it.")
    if layer.source.lower_is_better and isinstance(layer.floor, float):
        raise keys["floor"].error("`floor` has no meaning with `lower_is_better`. Remove it.")
    if hard_labels and layer.decide:
        raise keys["decide"].error("`decide` has no meaning for hard labels, which are decided already. Remove it.")
    if hard_labels and isinstance(layer.floor, float):
        raise keys["floor"].error("`floor` has no meaning for hard labels, which have no scores. Remove it.")


def _read_source(keys: dict[str, Node], folder: Path) -> Source:
    """Read where a layer's rows are, and refuse keys that contradict each other."""
    source = Source(folder, **read_keys(Source, keys))
    if not source.scores:
        file_keys = (*_FILE_KEYS, "folds") if source.folds == "files" else _FILE_KEYS
        for name in file_keys:
            if name in keys:
                raise keys[name].error(f"`{name}` here is about files, and a test feeds this layer. Remove it.")
    if source.folds == "files" and "fold" in source.columns:
        raise keys["folds"].error("`folds: files` and a `fold` column both give the folds. Keep one.")
    if "truth_id" in source.columns and not source.truth:
        raise keys["columns"].error("`truth_id` names a column of the `truth` file. Add that file, or use `id`.")
    if source.truth and "correct" in source.columns:
        raise keys["truth"].error("`truth` and a `correct` column both give the truth. Keep one.")
    if source.lower_is_better and "prediction" in source.columns:
        raise keys["lower_is_better"].error("`lower_is_better` is about scores, and `prediction` has none. Remove it.")
    return source


def _read_slice_limits(node: Node) -> dict[str, tuple[Goal, ...]]:
    """Read the limits that `slices` sets for each column."""
    columns = node.mapping() if isinstance(node.value, dict) else {}
    limit_keys = [rate.limit_key for rate in RATES.values()]
    nodes = {name: {} if own.null else own.mapping(limit_keys) for name, own in columns.items()}
    return {name: limits_of(read_keys(Target, own)) for name, own in nodes.items()}


def read_class(node: Node, inherited: Target, hard_labels: bool) -> ClassConfig:
    """Read one entry of `classes`."""
    keys = node.mapping((*TARGET_KEYS, "waive", "renamed_from"))
    waiver = read_waiver(keys["waive"]) if "waive" in keys else None
    renamed_from = _read_former_name(keys["renamed_from"]) if "renamed_from" in keys else None
    target = without_unused_keys(read_target(keys, inherited, hard_labels), hard_labels)
    if "max_review_rate" in keys and target.max_review_rate is not None and target.review is None:
        raise keys["max_review_rate"].error(_NO_REVIEW)
    return ClassConfig(target, node.line, waiver, frozenset(keys), renamed_from)


def _read_former_name(node: Node) -> FormerName:
    """Read a class's `renamed_from`: its old name, or `{layer: NAME, class: NAME}`."""
    if isinstance(node.value, str):
        return FormerName(node.name())
    place = read_place(node)
    return FormerName(place.name, place.layer)


def read_waiver(node: Node) -> Waiver:
    """Read a `waive` key."""
    keys = node.mapping(("reason", "until", "checks")) if isinstance(node.value, dict) else {}
    if "reason" not in keys or keys["reason"].null or not keys["reason"].text().strip():
        raise node.error("a waiver needs its reason. Write `waive: {reason: why this may fail for now}`.")
    checks = None
    if "checks" in keys:
        checks = tuple(item.parsed(choice(*CHECK_NAMES)) for item in keys["checks"].items())
    if checks == ():
        raise keys["checks"].error(
            "`checks` is empty. List the checks to waive, or remove the key to waive the goals and limits."
        )
    return Waiver(keys["reason"].text().strip(), keys["until"].parsed(parse_date) if "until" in keys else None, checks)


def read_target(nodes: Mapping[str, Node], inherited: Target, hard_labels: bool = False) -> Target:
    """Read target keys over the inherited ones. A goal that is named here replaces all inherited goals."""
    own = read_keys(Target, nodes)
    if own.keys() & RATES.keys():
        own |= {name: None for name in RATES if name not in own}
    target = replace(inherited, **own)
    if hard_labels and target.threshold is not None and "threshold" in own:
        raise nodes["threshold"].error("hard labels have no scores, so `threshold` has no meaning. Remove it.")
    for name, reason in _unused_keys(target, hard_labels).items():
        if own.get(name) not in (None, keys_of(Target)[name].default):
            raise nodes[name].error(f"`{name}` has no meaning {reason}. Remove it.")
    return target


def without_unused_keys(target: Target, hard_labels: bool) -> Target:
    """Reset the inherited keys that mean nothing for this target's goal."""
    return replace(target, **{name: keys_of(Target)[name].default for name in _unused_keys(target, hard_labels)})


def _unused_keys(target: Target, hard_labels: bool) -> dict[str, str]:
    """Map each key that means nothing for this target, nor for its review tier, to the reason why."""
    unused = _unused_by_tier(target, hard_labels)
    if target.review_target is None:
        return unused
    by_review = {"max_swing", *_unused_by_tier(target.review_target, hard_labels)}
    return {name: reason for name, reason in unused.items() if name in by_review}


def _unused_by_tier(target: Target, hard_labels: bool) -> dict[str, str]:
    """Map each key that means nothing for this target's own goal to the reason why."""
    searching = ("trim", "method", "max_swing", "max_recall_swing")
    if hard_labels:
        return dict.fromkeys((*searching, "threshold", "shipped_threshold"), "for hard labels, which have no scores")
    if target.threshold is not None:
        return dict.fromkeys(searching, "beside a locked `threshold`, since nothing is searched")
    if not target.goals or target.precision is not None:
        return {}
    unused = {"method": f"for the goal `{target.goal.key}`, which always uses the exact test"}
    if target.goal.rate.counts_misses:
        unused["trim"] = f"for the goal `{target.goal.key}`, whose threshold is a positive's score already"
    return unused


def goal_problem(target: Target, hard_labels: bool, unfed: bool = False) -> str | None:
    """Say why a class cannot be judged by this target, as the end of a sentence. None if it can.

    A layer that is still `unfed` may get either scores or hard labels from its test.
    """
    if not target.goals:
        return "has no target. Add `precision: 0.95`, or a `recall` or `fpr` goal"
    if len(target.goals) > 1 and target.threshold is None and not (hard_labels or unfed):
        first, second = target.goals[:2]
        return (
            f"has two goals, `{first.key}` and `{second.key}`, and a threshold can be chosen for only one. "
            f"Write the other as a limit, such as `{second.rate.limit_key}`, or lock the `threshold`"
        )
    if hard_labels and target.review:
        return "has `review`, and hard labels have no scores for a second threshold. Give scores, or set `review: none`"
    return None


class InProduction(NamedTuple):
    """The thresholds at which production serves a layer, by class."""

    thresholds: Mapping[str, float] = {}
    review_thresholds: Mapping[str, float] = {}


def read_policy(
    path: Path, name: str, layer: str, serving: Mapping[str, Any], old_name: str | None = None
) -> InProduction:
    """Read the thresholds at which production serves the layer, from the file that `shipped_policy` names.

    `serving` is how the config says that the layer is served. The policy must agree with it.
    """
    try:
        policy = Policy(path, name)
        if layer not in policy.layers and old_name and old_name in policy.layers:
            layer = old_name
        found = None
        if layer in policy.layers:
            found = InProduction(policy.thresholds(layer), policy.review_thresholds(layer))
    except OSError as error:
        raise DataError(f"{name}: cannot read the policy ({error.strerror}). {_POLICY_REMEDY}") from None
    except NewerPolicyError as error:
        raise DataError(str(error)) from None
    except PolicyError as error:
        raise DataError(f"{error} {_POLICY_REMEDY}") from None
    if found is None:
        raise DataError(
            f"{name}: the policy has no layer {quoted(layer)}, only {listed(policy.layers)}."
            f"{did_you_mean(layer, policy.layers)} If the layer is not in production, remove its `shipped_policy`."
        )
    live = dict(policy.serving(layer))
    if live["after"] and serving["after"] and serving["after"]["layer"] not in policy.layers:
        live["after"] = live["after"] | {"layer": serving["after"]["layer"]}  # the layer before it was renamed
    for key, value in serving.items():
        if live[key] != value:
            raise DataError(
                f"{name}: it serves {quoted(layer)} with `{key}` {_quote_serving(live[key])}, and the config with "
                f"{_quote_serving(value)}, so its thresholds cannot be graded here. Remove `shipped_policy` "
                "until the new policy is shipped."
            )
    return found


def _quote_serving(value: object) -> str:
    """Quote one value of a policy's `serving` entry."""
    return quoted(" / ".join(map(str, value.values())) if isinstance(value, dict) else value or "none")
