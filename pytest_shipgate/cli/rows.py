"""`pytest-shipgate rows`: a layer's false positives and misses as CSV, the likeliest wrong labels first."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple, TextIO

import numpy as np

from pytest_shipgate.cli.compare import find_layer, read_candidate, read_rows, upstream_routes, with_scores
from pytest_shipgate.config.settings import Config, Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.measure.cascade import Routes
from pytest_shipgate.measure.firing import mask_scores
from pytest_shipgate.measure.layer import gated_classes
from pytest_shipgate.measure.mistakes import Mistakes, mistakes
from pytest_shipgate.progress import Progress
from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.text import did_you_mean, listed, printable, quoted
from pytest_shipgate.threshold import flipped

_KINDS = ("false_positive", "miss", "fixed")
_FIXED = _KINDS.index("fixed")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")


class _Table(NamedTuple):
    """The lines to print, as columns."""

    sample: Ints
    name: Ints  # an index into the classes
    kind: Ints  # an index into _KINDS
    score: Floats
    suspicion: Floats  # how likely the label is wrong


def write_rows(
    config: Config, layer_name: str, name: str | None, before: str | None, shown: Sequence[str], out: TextIO
) -> None:
    """Write the mistakes of a layer, or of its class `name`, to `out` as CSV.

    With `before`, an earlier score file, only new and fixed mistakes are listed. `shown` names columns to add.
    """
    layer = find_layer(config, layer_name)
    routes = upstream_routes(config, layer)
    data = _as_served(read_rows(layer), layer, routes)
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
    tables = [_class_table(index, found[name], earlier.get(name), known) for index, name in enumerate(names)]
    table = _Table(*(np.concatenate(column) for column in zip(*tables, strict=True)))
    _write_csv(_most_suspect_first(table, data), names, data, shown, out)


def _as_served(data: Dataset, layer: Layer, routes: Routes) -> Dataset:
    """Keep only the scores that can fire when the layer is served."""
    return mask_scores(data, layer, routes.into(layer, data))


def _earlier_mistakes(
    old: Layer, routes: Routes, data: Dataset, names: list[str], progress: Progress
) -> tuple[dict[str, Ints], Bools]:
    """Find an earlier file's mistakes as positions among today's samples, and which of those samples it has."""
    old_data = _as_served(read_candidate(old), old, routes)
    size = len(data.samples.population.fold)
    if old_data.samples.ids and data.samples.ids:
        position = old_data.samples.ids.positions_in(data.samples.ids)
    elif len(old_data.samples.population.fold) == size:
        position = np.arange(size)
    else:
        raise ShipgateError("The two files have unequal numbers of rows, and no `id` to pair them by. Give both one.")
    if not (position >= 0).any():
        raise ShipgateError("The two files share no id, so no row can be paired. Check the file that --before names.")
    known = np.zeros(size, bool)
    known[position[position >= 0]] = True
    found = mistakes(old, old_data, names, {}, progress)
    earlier = {name: position[found[name].sample] for name in names}
    return {name: samples[samples >= 0] for name, samples in earlier.items()}, known


def _class_table(index: int, found: Mistakes, earlier: Ints | None, known: Bools) -> _Table:
    """List one class's mistakes. Beside `earlier` ones, list only the new and the fixed."""
    new = known[found.sample]
    if earlier is not None:
        new &= ~np.isin(found.sample, earlier)
    fixed = len(found.fixed_sample)
    sample = np.concatenate([found.sample[new], found.fixed_sample])
    return _Table(
        sample,
        np.full(len(sample), index),
        np.concatenate([found.missed[new], np.full(fixed, _FIXED)]),
        np.concatenate([found.score[new], found.fixed_score]),
        np.concatenate([found.suspicion[new], np.zeros(fixed)]),
    )


def _most_suspect_first(table: _Table, data: Dataset) -> _Table:
    """Sort the lines by how likely their sample's label is wrong, with fixed mistakes last."""
    samples, sample_of_line = np.unique(table.sample, return_inverse=True)
    # A wrong label makes a miss of one class and a false positive of another, so a sample's suspicions add up.
    suspicion = np.bincount(sample_of_line, table.suspicion)[sample_of_line]
    id_rank = np.argsort(data.samples.by_name(samples))[sample_of_line]
    order = np.lexsort((table.name, table.kind, id_rank, -suspicion, table.kind == _FIXED))  # the last key leads
    return _Table(*(column[order] for column in table))  # type: ignore[arg-type]


def _write_csv(table: _Table, names: list[str], data: Dataset, shown: Sequence[str], out: TextIO) -> None:
    labels: list[list[str]] = [[] for _ in table.sample]
    lines, codes = data.truth.classes_of(table.sample)
    for line, code in zip(lines.tolist(), codes.tolist(), strict=True):
        labels[line].append(data.truth.names[code])
    columns = [
        data.samples.names(table.sample),
        [names[index] for index in table.name.tolist()],
        [_KINDS[kind] for kind in table.kind.tolist()],
        [_score_text(score, data) for score in table.score.tolist()],
        ["|".join(own) for own in labels],
        *(data.show(column, table.sample) for column in shown),
    ]
    writer = csv.writer(out, lineterminator="\n")
    for row in [("id", "class", "kind", "score", "label", *shown), *zip(*columns, strict=True)]:
        writer.writerow([_safe_cell(cell) for cell in row])


def _score_text(score: float, data: Dataset) -> str:
    """Write a score as the file has it. Hard labels and unscored rows have none."""
    if data.hard_labels or score == -np.inf:
        return ""
    return repr(flipped(score, data.lower_is_better))


def _safe_cell(cell: str) -> str:
    """Escape a cell, since a spreadsheet runs what starts like a formula, and a terminal obeys control characters."""
    text = "\n".join(printable(line) for line in cell.split("\n"))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text) else text
