"""One layer of a config, on its own score files or on a candidate's."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from pytest_shipgate.baseline.renames import in_effect
from pytest_shipgate.config.model import Config, Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.gate import judge_files, routes_of
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.measure.routes import Routes
from pytest_shipgate.read.layer import read_layer
from pytest_shipgate.text import did_you_mean, listed, quoted


def layer_named(config: Config, name: str) -> Layer:
    if name not in config.layers:
        hint = did_you_mean(name, config.layers)
        raise ShipgateError(f"{config.file} has no layer {quoted(name)}.{hint} Use one of {listed(config.layers)}.")
    if config.layers[name].fed:
        raise ShipgateError(f"A test feeds {quoted(name)}, so it has no score files. Save its scores, and gate those.")
    return config.layers[name]


def with_scores(layer: Layer, file: str) -> Layer:
    """`file` is as typed on the command line, so it is relative to the working directory."""
    return replace(layer, source=replace(layer.source, scores=(Path(file).absolute().as_posix(),)), model=())


def routes_into(config: Config, layer: Layer) -> Routes:
    routes = routes_of(config, None)
    judge_files(config.upstream_first([layer.name])[:-1], None, ReportNeeds(advice=False), routes)
    return routes


def read_rows(layer: Layer) -> Dataset:
    data = read_layer(layer.source, layer.classes)
    if data.samples.population.counts is not None:
        raise ShipgateError(f"{quoted(layer.name)} has a `count` column, and this command needs the rows themselves.")
    return data


def read_candidate(layer: Layer) -> Dataset:
    """A file from before a rename gets today's names. Its labels may have them already, if they are in another file."""
    data = read_rows(layer)

    def today(names: Collection[str]) -> dict[str, str]:
        return {old: new for new, old in in_effect(layer.former_names, names).items() if old not in layer.classes}

    scored, labelled = today(data.scores.names), today(data.truth.names)
    if not scored and not labelled:
        return data
    scores, truth = data.scores.renamed(scored), data.truth.renamed(labelled)
    unscored = (labelled.get(name, name) for name in data.classes[len(scores.names) :])
    return replace(data, scores=scores, truth=truth, classes=list(dict.fromkeys([*scores.names, *unscored])))
