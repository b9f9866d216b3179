"""`pytest-shipgate compare`: candidates side by side, each tested against the first as a baseline would test it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.baseline.store import Baseline, baseline_of
from pytest_shipgate.cli.candidates import layer_named, read_candidate, routes_into, with_scores
from pytest_shipgate.config.model import Config
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.reports.json_report import dump, layer_fields
from pytest_shipgate.reports.tables import Grid
from pytest_shipgate.reports.terminal import grid_lines, wrapped
from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from pytest_shipgate.text import DASH, counted, listed, percent, points

Candidates = list[tuple[str, LayerResult]]  # by file


def judge_candidates(config: Config, layer_name: str, files: Sequence[str]) -> Candidates:
    layer = layer_named(config, layer_name)
    routes, judged = routes_into(config, layer), []
    first: Baseline = {}
    with Progress() as progress:
        for file in files:
            candidate = with_scores(layer, file)
            data, needs = read_candidate(candidate), ReportNeeds(advice=False)
            judged.append((file, judge_layer(candidate, data, Reference(first), needs, progress, routes)))
            first = first or baseline_of(GateResult([judged[0][1]]))
    return judged


def compare_json(candidates: Candidates) -> str:
    entries: list[dict[str, Any]] = [{"file": file, **layer_fields(layer)} for file, layer in candidates]
    return dump({"format": 1, "candidates": entries}).rstrip()


def compare_lines(candidates: Candidates) -> Iterator[str]:
    (first_file, first), *others = candidates
    results = [{result.name: result for result in layer.classes} for _, layer in candidates]
    names = dict.fromkeys(name for own in results for name in own)
    figures = " or ".join(dict.fromkeys(c.snapshot.figure.words for c in first.classes if c.snapshot))
    caption = f"Held-out {figures}. In brackets: the change in points of the tested figure, and its paired noise"
    headings = ("class", *(f"#{number}" for number in range(1, len(candidates) + 1)))
    yield from grid_lines(
        Grid(caption, headings, [(name, *(_cell(own.get(name)) for own in results)) for name in names])
    )
    yield ""
    if first.after:
        yield from wrapped(f"Every candidate gets the rows that {first.after} passes on with its scores of today.")
    yield from wrapped(f"#1 {first_file}: {_met(first)}.")
    for number, (file, layer) in enumerate(others, 2):
        yield from wrapped(f"#{number} {file}: {_answer(layer, results[0])}")


def _cell(result: ClassResult | None) -> str:
    if result is None or result.snapshot is None:
        return DASH
    cell, change = (
        percent(None if result.threshold is None else result.held_out.rate(result.snapshot.figure)),
        result.change,
    )
    if change is None or change.noise is None:
        return cell
    tested = change.drop if change.ranking_drop is None else change.ranking_drop
    state = {"dropped": "DROPPED ", "improved": "improved "}.get(change.state, "")
    return f"{state}{cell} ({points(-(tested or 0))} ±{change.noise * 100:.1f})"


def _met(layer: LayerResult) -> str:
    met = sum(result.meets_target for result in layer.classes)
    return f"{met:,} of {counted(len(layer.classes), 'class')} meet their target"


def _answer(layer: LayerResult, first: dict[str, ClassResult]) -> str:
    whole = layer.change.state if layer.change else "same"
    dropped = [result.name for result in layer.classes if result.dropped or result.vanished]
    untested = [c.name for c in layer.classes if c.change and c.change.noise is None and c.positives]
    if dropped or whole == "dropped":
        where = ["the layer as a whole"] * (whole == "dropped") + [listed(dropped)] * bool(dropped)
        answer = f"worse than #1, in {' and in '.join(where)}"
    elif any(result.change and result.change.rows_changed for result in layer.classes):
        answer = "has other rows or labels than #1, so the two cannot be ranked. Score the same rows with both"
    elif untested:
        answer = f"cannot be paired with #1 for {listed(untested)}; give both files the same columns and classes"
    else:
        answer = "better than #1" if whole == "improved" else "no worse than #1, within noise"
    lost = [c.name for c in layer.classes if not c.meets_target and c.name in first and first[c.name].meets_target]
    return f"{answer}. {_met(layer)}{f'; unlike in #1, {listed(lost)} do not' if lost else ''}."
