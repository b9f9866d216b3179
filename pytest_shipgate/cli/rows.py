"""`pytest-shipgate rows`: a layer's false positives and misses as CSV, the likeliest wrong labels first."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple, TextIO

import numpy as np

from pytest_shipgate.cli.candidates import layer_named, read_candidate, read_rows, routes_into, with_scores
from pytest_shipgate.config.model import Config, Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.measure.firing import fired
from pytest_shipgate.measure.layer import gated_classes
from pytest_shipgate.measure.mistakes import Mistakes, mistakes
from pytest_shipgate.measure.routes import Routes
from pytest_shipgate.measure.units import flipped
from pytest_shipgate.progress import Progress
from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.text import did_you_mean, listed, printable, quoted

_KINDS = ("false_positive", "miss", "fixed")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")


class _Lines(NamedTuple):
    sample: Ints
    name: Ints  # an index into the classes
    kind: Ints
    score: Floats
    suspicion: Floats


def write_rows(
    config: Config, layer_name: str, name: str | None, before: str | None, shown: Sequence[str], out: TextIO
) -> None:
    layer = layer_named(config, layer_name)
    routes = routes_into(config, layer)
    data = _served(read_rows(layer), layer, routes)
    names = gated_classes(layer, data)
    if name is not None and name not in names:
        hint = did_you_mean(name, names)
        raise ShipgateError(f"{quoted(layer.name)} gates no class {quoted(name)}.{hint} Use one of {listed(names)}.")
    names = names if name is None else [name]
    with Progress() as progress:
        earlier: dict[str, Ints] = {}
        known = np.ones(len(data.samples.population.fold), bool)
        if before is not None:
            earlier, known = _earlier_mistakes(with_scores(layer, before), routes, data, names, progress)
        found = mistakes(layer, data, names, earlier, progress)
    parts = [_lines(index, found[name], earlier.get(name), known) for index, name in enumerate(names)]
    _write(_in_order(_Lines(*map(np.concatenate, zip(*parts, strict=True))), data), names, data, shown, out)


def _served(data: Dataset, layer: Layer, routes: Routes) -> Dataset:
    return fired(data, layer, routes.into(layer, data))


def _earlier_mistakes(
    old: Layer, routes: Routes, data: Dataset, names: list[str], progress: Progress
) -> tuple[dict[str, Ints], Bools]:
    """As today's samples, and which of today's samples the earlier file has at all."""
    then, size = _served(read_candidate(old), old, routes), len(data.samples.population.fold)
    if then.samples.ids and data.samples.ids:
        here = then.samples.ids.positions_in(data.samples.ids)
    elif len(then.samples.population.fold) == size:
        here = np.arange(size)
    else:
        raise ShipgateError("The two files have unequal numbers of rows, and no `id` to pair them by. Give both one.")
    if not (here >= 0).any():
        raise ShipgateError("The two files share no id, so no row can be paired. Check the file that --before names.")
    known = np.zeros(size, bool)
    known[here[here >= 0]] = True
    found = mistakes(old, then, names, {}, progress)
    earlier = {name: here[found[name].sample] for name in names}
    return {name: samples[samples >= 0] for name, samples in earlier.items()}, known


def _lines(index: int, found: Mistakes, earlier: Ints | None, known: Bools) -> _Lines:
    new = slice(None) if earlier is None else known[found.sample] & ~np.isin(found.sample, earlier)
    fixed = len(found.fixed_sample)
    sample = np.concatenate([found.sample[new], found.fixed_sample])
    return _Lines(
        sample,
        np.full(len(sample), index),
        np.concatenate([found.missed[new], np.full(fixed, 2)]),
        np.concatenate([found.score[new], found.fixed_score]),
        np.concatenate([found.suspicion[new], np.zeros(fixed)]),
    )


def _in_order(lines: _Lines, data: Dataset) -> _Lines:
    """A wrong label makes a miss of one class and a false positive of another, so a sample's suspicions add up."""
    samples, place = np.unique(lines.sample, return_inverse=True)
    by_name = np.argsort(data.samples.by_name(samples))[place]
    order = np.lexsort((lines.name, lines.kind, by_name, -np.bincount(place, lines.suspicion)[place], lines.kind == 2))
    return _Lines(*(column[order] for column in lines))  # type: ignore[arg-type]


def _write(lines: _Lines, names: list[str], data: Dataset, shown: Sequence[str], out: TextIO) -> None:
    labels: list[list[str]] = [[] for _ in lines.sample]
    for owner, code in zip(*(pairs.tolist() for pairs in data.truth.classes_of(lines.sample)), strict=True):
        labels[owner].append(data.truth.names[code])
    columns = [
        data.samples.names(lines.sample),
        [names[index] for index in lines.name.tolist()],
        [_KINDS[kind] for kind in lines.kind.tolist()],
        [
            "" if data.hard_labels or score == -np.inf else repr(flipped(score, data.lower_is_better))
            for score in lines.score.tolist()
        ],
        ["|".join(own) for own in labels],
        *(data.show(column, lines.sample) for column in shown),
    ]
    writer = csv.writer(out, lineterminator="\n")
    for row in [("id", "class", "kind", "score", "label", *shown), *zip(*columns, strict=True)]:
        writer.writerow(map(_as_text, row))


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and a terminal obeys control characters."""
    text = "\n".join(map(printable, cell.split("\n")))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text) else text
