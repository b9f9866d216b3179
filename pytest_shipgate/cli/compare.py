"""`pytest-shipgate compare`: candidates side by side, each tested against the first as a baseline would test it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.baseline.renames import in_effect
from pytest_shipgate.baseline.store import Baseline, baseline_of
from pytest_shipgate.baseline.tracked import Statistic, tested_statistics
from pytest_shipgate.checks.advice import format_rate
from pytest_shipgate.config.settings import Config, Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.gate import judge_files, judge_layer, routes_of
from pytest_shipgate.measure.cascade import Routes
from pytest_shipgate.measure.one_class import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.layer import read_layer
from pytest_shipgate.reports.json import dump, layer_fields
from pytest_shipgate.reports.tables import Table
from pytest_shipgate.reports.terminal import table_lines, wrapped
from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from pytest_shipgate.stats.paired import difference
from pytest_shipgate.text import DASH, counted, did_you_mean, listed, points, quoted

Candidates = list[tuple[str, LayerResult]]  # each score file, with the layer's result on it


def judge_candidates(config: Config, layer_name: str, files: Sequence[str]) -> Candidates:
    """Judge a layer on each score file, with the first file's result as the baseline of the others."""
    layer = find_layer(config, layer_name)
    routes = upstream_routes(config, layer)
    baseline: Baseline = {}
    candidates = []
    with Progress() as progress:
        for file in files:
            candidate = with_scores(layer, file)
            data = read_candidate(candidate)
            result = judge_layer(
                candidate, data, Reference(baseline), ReportNeeds(advice=False, misses=True), progress, routes
            )
            candidates.append((file, result))
            if not baseline:
                baseline = baseline_of(GateResult([result]))
    return candidates


def find_layer(config: Config, name: str) -> Layer:
    """Look up the layer that a command names. It must be one that reads files."""
    if name not in config.layers:
        hint = did_you_mean(name, config.layers)
        raise ShipgateError(f"{config.file} has no layer {quoted(name)}.{hint} Use one of {listed(config.layers)}.")
    if config.layers[name].fed:
        raise ShipgateError(f"A test feeds {quoted(name)}, so it has no score files. Save its scores, and gate those.")
    return config.layers[name]


def with_scores(layer: Layer, file: str) -> Layer:
    """Point a layer at another score file, whose path is relative to the working directory."""
    return replace(layer, source=replace(layer.source, scores=(Path(file).absolute().as_posix(),)), model=())


def upstream_routes(config: Config, layer: Layer) -> Routes:
    """Judge the layers before this one in its cascade, to learn which rows reach it."""
    routes = routes_of(config, None)
    judge_files(config.upstream_first([layer.name])[:-1], None, ReportNeeds(advice=False), routes)
    return routes


def read_rows(layer: Layer) -> Dataset:
    """Read a layer's files, and refuse those that hold counts in place of rows."""
    data = read_layer(layer.source, layer.classes)
    if data.samples.population.counts is not None:
        raise ShipgateError(f"{quoted(layer.name)} has a `count` column, and this command needs the rows themselves.")
    return data


def read_candidate(layer: Layer) -> Dataset:
    """Read a candidate's file, and give its classes today's names if it is from before a rename."""
    data = read_rows(layer)

    def new_names(names: Collection[str]) -> dict[str, str]:
        return {old: new for new, old in in_effect(layer.former_names, names).items() if old not in layer.classes}

    # Labels from a separate file may have today's names already.
    scored, labelled = new_names(data.scores.names), new_names(data.truth.names)
    if not scored and not labelled:
        return data
    scores, truth = data.scores.renamed(scored), data.truth.renamed(labelled)
    unscored = (labelled.get(name, name) for name in data.classes[len(scores.names) :])
    return replace(data, scores=scores, truth=truth, classes=list(dict.fromkeys([*scores.names, *unscored])))


def compare_json(candidates: Candidates) -> str:
    """Write the candidates as JSON, each with the fields of a layer in the JSON report."""
    entries: list[dict[str, Any]] = [{"file": file, **layer_fields(layer)} for file, layer in candidates]
    return dump({"format": 1, "candidates": entries}).rstrip()


def compare_lines(candidates: Candidates) -> Iterator[str]:
    """Yield a table of the classes, and then a conclusion for each candidate."""
    (first_file, first), *others = candidates
    columns = [{result.name: result for result in layer.classes} for _, layer in candidates]
    names = dict.fromkeys(name for column in columns for name in column)
    statistics = {name: _shown_statistics(name, columns) for name in names}
    figures = dict.fromkeys(statistic.words for own in statistics.values() for statistic in own)
    caption = f"{' or '.join(figures).capitalize()}. In brackets: the change in points, and its paired noise"
    headings = ("class", *(f"#{number}" for number in range(1, len(candidates) + 1)))
    rows = []
    for name, own in statistics.items():
        for statistic in own:
            title = name if len(own) == 1 else f"{name}: {statistic.words}"
            rows.append((title, *(_cell(column.get(name), statistic) for column in columns)))
    yield from table_lines(Table(caption, headings, rows))
    yield ""
    if first.after:
        yield from wrapped(f"Every candidate gets the rows that {first.after} passes on with its scores of today.")
    yield from wrapped(f"#1 {first_file}: {_targets_met(first, first)}.")
    for number, (file, layer) in enumerate(others, 2):
        yield from wrapped(f"#{number} {file}: {_conclusion(layer)}. {_targets_met(layer, first)}.")


def _shown_statistics(name: str, columns: list[dict[str, ClassResult]]) -> tuple[Statistic, ...]:
    """List the statistics in which a class is tested, by the first candidate that has it."""
    snapshots = (column[name].measured.snapshot for column in columns if name in column)
    return next((tested_statistics(snapshot.settings) for snapshot in snapshots if snapshot), ())


def _cell(result: ClassResult | None, statistic: Statistic) -> str:
    """Write a class's tested figure, with its change from the first candidate where the two can be paired."""
    if result is None or result.measured.snapshot is None or not result.positives:
        return DASH
    change, key = result.change, statistic.key
    now = change.now if change and change.now else result.measured.snapshot
    if key not in now.tracked:
        return DASH
    figure = format_rate(statistic.rate, now.tracked[key].value)
    if change is None or change.before is None or not change.tested:
        return figure
    found = difference(change.before.tracked[key], now.tracked[key])
    states = {"dropped": "DROPPED ", "improved": "improved "} if change.tested == statistic.words else {}
    return f"{states.get(change.state, '')}{figure} ({points(-found.drop)} ±{found.noise * 100:.1f})"


def _targets_met(layer: LayerResult, first: LayerResult) -> str:
    """Say how many classes meet their target, and which no longer do."""
    met = sum(result.measured.meets_target for result in layer.classes)
    text = f"{met:,} of {counted(len(layer.classes), 'class')} meet their target"
    met_at_first = {result.name for result in first.classes if result.measured.meets_target}
    lost = [result.name for result in layer.classes if not result.measured.meets_target and result.name in met_at_first]
    return f"{text}; unlike in #1, {listed(lost)} do not" if lost else text


def _conclusion(layer: LayerResult) -> str:
    """Say whether a candidate is worse than the first, better, or cannot be ranked."""
    state = layer.change.state if layer.change else "same"
    worse_in = []
    if state == "dropped":
        worse_in.append("the layer as a whole")
    if dropped := [result.name for result in layer.classes if result.dropped or result.vanished]:
        worse_in.append(listed(dropped))
    if worse_in:
        return f"worse than #1, in {' and in '.join(worse_in)}"
    if any(result.change and result.change.rows_changed for result in layer.classes):
        return "has other rows or labels than #1, so the two cannot be ranked. Score the same rows with both"
    untested = [
        result.name for result in layer.classes if result.change and result.change.noise is None and result.positives
    ]
    if untested:
        return f"cannot be paired with #1 for {listed(untested)}; give both files the same columns and classes"
    return "better than #1" if state == "improved" else "no worse than #1, within noise"
