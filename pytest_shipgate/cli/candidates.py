"""One layer of a config, on its own score files or on a candidate's."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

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


def as_named_in(data: Dataset, layer: Layer) -> tuple[Layer, dict[str, str]]:
    """For a file from before a rename: the layer with that file's class names, and those by today's."""
    former = {
        name: old
        for name, settings in layer.classes.items()
        if (old := settings.renamed_from) in data.classes and name not in data.classes and old not in layer.classes
    }
    return replace(layer, classes={former.get(name, name): own for name, own in layer.classes.items()}), former


def routes_into(config: Config, layer: Layer) -> Routes:
    routes = routes_of(config, None)
    judge_files(config.upstream_first([layer.name])[:-1], None, ReportNeeds(advice=False), routes)
    return routes


def read_rows(layer: Layer) -> Dataset:
    data = read_layer(layer.source, layer.classes)
    if data.samples.population.counts is not None:
        raise ShipgateError(f"{quoted(layer.name)} has a `count` column, and this command needs the rows themselves.")
    return data
