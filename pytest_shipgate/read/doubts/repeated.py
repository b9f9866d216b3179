"""Rows that are there more than once. They add no evidence, or let a guess match whichever label suits it."""

from __future__ import annotations

import filecmp
from pathlib import Path

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Dataset, Doubt
from pytest_shipgate.errors import Fix
from pytest_shipgate.read.samples.clues import ENOUGH_ROWS, named_like, plain_columns
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.text import quoted

_LEAST_BYTES = 2000  # smaller files may be alike by chance


def copied_file(side: SampleTable) -> Doubt | None:
    filled = {Path(part.name).name for part in side.table.parts}
    seen: dict[tuple[int, int], Path] = {}
    for path in side.table.inputs if len(side.table.parts) > 1 and not side.id_columns else ():
        with open(path, "rb") as stream:
            start = stream.read(1 << 16)
        first = seen.setdefault((path.stat().st_size, hash(start)), path)
        if first != path and path.name in filled and len(start) >= _LEAST_BYTES and filecmp.cmp(first, path, False):
            return Doubt(
                f"{quoted(first.name)} and {quoted(path.name)} are the same byte for byte, so their rows count twice "
                "as evidence. Remove the copy."
            )
    return None


def repeated_runs(data: Dataset, side: SampleTable, unused: list[str]) -> Doubt | None:
    """Repeated cross-validation scores every sample in each repeat."""
    table = side.table
    if "group" in data.roles or side.owner is not None or "label" not in side.roles:
        return None
    columns = [column for column in plain_columns(table, unused) if named_like("repeat", column)]
    if (fold := side.roles.get("fold")) and named_like("repeat", data.samples.fold_names[0]):
        columns.append(fold)
    for column in columns:
        runs = table.coded(column, lambda _: None)
        if 1 < len(runs.values) <= table.height // ENOUGH_ROWS and _have_the_same_labels(runs.codes, data):
            return Doubt(
                f"Each {quoted(column)} has the same rows of every label, so the samples seem to be scored "
                f"{len(runs.values)} times, and count as often as evidence. Pick one with `where`, or name the "
                "samples' column as the `group`.",
                [Fix("where", [f"{column}={value}" for value in runs.values])] * (column != fold),
            )
    return None


def _have_the_same_labels(run: Ints, data: Dataset) -> bool:
    owner, labels = data.truth.classes_of(np.arange(len(run)))
    sizes = pl.DataFrame({"run": run[owner], "label": labels}).group_by("run", "label").len()
    return bool((sizes.group_by("label", "len").len("runs")["runs"] == run.max() + 1).all())


def several_opinions(sides: list[SampleTable]) -> Doubt | None:
    """A truth file may have a row for each true class, but then it names no class twice."""
    truth, column = sides[-1], sides[-1].roles.get("label", "")
    if len(sides) == 1 or truth.owner is None or column not in plain_columns(truth.table, truth.table.schema):
        return None
    pairs = pl.DataFrame({"sample": truth.owner, "label": truth.table.coded(column).codes})
    differing = pairs.n_unique() - truth.size
    if not differing or 2 * pairs.filter(pairs.is_duplicated())["sample"].n_unique() < truth.size:
        return None
    return Doubt(
        f"{truth.table.name} labels most samples more than once, and not always alike. Each of a sample's labels "
        "counts as true, so precision is too high if they are several opinions or versions. Keep one row for each "
        "true class."
    )
