"""`pytest-shipgate audit`: how the files are read, from the options, the config's layer and the policy."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_shipgate.cli.options import LayerOptions, flag, source_of
from pytest_shipgate.config.keys import parse_prevalence
from pytest_shipgate.config.source import Source
from pytest_shipgate.errors import DataError, ShipgateError
from pytest_shipgate.measure.audit import Audit, audit_layer
from pytest_shipgate.measure.deployed import DeployedLayer, read_deployed
from pytest_shipgate.read.layer import stated_class_names
from pytest_shipgate.read.production import read_production
from pytest_shipgate.runner.options import find_config, usual_config_path
from pytest_shipgate.text import quoted

# The keys that say how a team writes its files. The others are about the gate's own rows.
_INHERITED = (
    *("where", "positive", "label_separator", "unlabelled", "independent_rows"),
    *("header", "truth_header", "separator", "encoding", "sheet"),
)
# A typed role replaces these of the config's, beside its own.
_REPLACES = {
    "label": ("correct",),
    "correct": ("label",),
    "prediction": ("score", "class"),
    "count": ("weight",),
    "weight": ("count",),
}


def run_audit(policy: Path, layer: str | None, options: LayerOptions, config: Path | None) -> Audit:
    """Audit one layer of a policy on the files of `options`."""
    deployed, prevalence = read_deployed(policy, layer), _prevalence(options)
    source, inherited = source_of(options), list[str]()
    if own := _configured_source(deployed.name, config):
        source, inherited = _with_config(source, options, own)
    source = _as_served(source, deployed, options, own)
    independent = source.independent_rows
    if source.columns.get("group") == "none":
        independent = True
        source = replace(source, columns={role: name for role, name in source.columns.items() if role != "group"})
    try:
        production = read_production(source, deployed.policy, deployed.name, inherited)
        labelled = production.labelled
        if labelled and deployed.grouped and not independent and "group" not in labelled.roles:
            raise ShipgateError(
                f"The rows of {quoted(deployed.name)} came in groups when it was gated, and these have none. Name "
                "their column with --group NAME, or pass --group none if these rows are independent."
            )
        sampled_by = source.sampled_by
        if "sampled_by" in inherited and labelled and labelled.samples.population.weights is None:
            sampled_by = None
        return audit_layer(deployed, production, sampled_by, prevalence)
    except DataError as error:
        if "`" not in str(error):
            raise
        raise DataError(f"{error} An audit takes each key as an option, such as --label NAME.") from None


def _prevalence(options: LayerOptions) -> float | None:
    if (text := options.keys.get("prevalence")) is None:
        return None
    try:
        return parse_prevalence(str(text))
    except ValueError:
        raise ShipgateError(f"--prevalence takes a share between 0 and 1, and not {quoted(text)}.") from None


def _configured_source(layer: str, given: Path | None) -> Source | None:
    """Return how the config reads this layer. Only a config that was named has to exist, and to have the layer."""
    path = given or usual_config_path()
    if given is None and not path.exists():
        return None
    config = find_config(path)
    if layer not in config.layers and given:
        raise ShipgateError(f"{config.file} has no layer {quoted(layer)}. Name the policy's config, or none.")
    return config.layers[layer].source if layer in config.layers else None


def _with_config(typed: Source, options: LayerOptions, own: Source) -> tuple[Source, list[str]]:
    """Fill in what was not typed from the config's layer. Return too which keys and roles came from there."""
    keys: dict[str, Any] = {key: getattr(own, key) for key in _INHERITED if key not in options.keys}
    if "class_names" not in options.keys and (names := stated_class_names(own)):
        keys["class_names"] = tuple(names)
    replaced = {"fold", *typed.columns, *(other for role in typed.columns for other in _REPLACES.get(role, ()))}
    if not typed.truth:
        replaced.add("truth_id")
        keys.pop("truth_header", None)
    columns = {role: name for role, name in own.columns.items() if role not in replaced}
    if "weight" in columns and "sampled_by" not in options.keys:
        keys["sampled_by"] = own.sampled_by
    return replace(typed, columns={**columns, **typed.columns}, **keys), [*keys, *columns]


def _as_served(source: Source, deployed: DeployedLayer, options: LayerOptions, own: Source | None) -> Source:
    """Add what the policy says of the scores, and settle what a blank label means."""
    layer = quoted(deployed.name)
    if deployed.hard_labels and "prediction" not in source.columns:
        raise ShipgateError(f"{layer} serves hard labels. Name their column with {flag('columns.prediction')}.")
    if not deployed.hard_labels and "prediction" in source.columns:
        raise ShipgateError(f"{layer} has thresholds, so it needs scores in place of predictions. Pass --score.")
    if deployed.positives and not source.positives:
        source = replace(source, positive=deployed.positives)
    if "blank_labels" not in options.keys:
        # Where the gate's blanks were negatives, production's may be that too, or rows that nobody labelled.
        stated = own.blank_labels if own else None
        is_unclear = stated == "negative" or (source.label_separator and stated != "skip")
        source = replace(source, blank_labels="error" if is_unclear else "skip")
    return replace(source, lower_is_better=deployed.lower_is_better)
