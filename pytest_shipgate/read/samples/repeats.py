"""Why an id may repeat in a file that should have one row for each, and the key that says so."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.samples.clues import are_folds, has_fractions, holds_classes, named_like, plain_columns
from pytest_shipgate.read.samples.ids import joined, never_repeat
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.text import listed, quoted

_FEW = 20  # values: so many may be folds or models, and more are things that were sampled


def repeated_id(side: SampleTable, owner: Ints, first: Ints, truth: SampleTable) -> DataError:
    row = int((first[owner] != np.arange(len(owner))).argmax())
    remedy, fix = _remedy(replace(side, owner=owner, first=first), truth)
    earlier = side.table.place(int(first[owner[row]]))
    return side.table.error(row, f"id {quoted(side.row_ids()[row])} is repeated from {earlier}. {remedy}", fix)


def _remedy(side: SampleTable, truth: SampleTable) -> tuple[str, Fix]:
    table, column = side.table, side.id_columns[0]
    names = side.ids().to_list() if side.size <= 5 * _FEW else []
    if names and all(named_like("variant", name) for name in names):
        return _one_variant(side, column, {"columns.id": "none"})
    if are_folds(column, names):
        for other in plain_columns(table, table.schema):
            if named_like("variant", other) and 1 < table.texts(other).n_unique() <= 5 * _FEW:
                return _one_variant(side, other, {})
        remedy = f"These look like folds: say so with `columns: {{fold: {quoted(column)}, id: none}}`."
        return remedy, Fix("columns.fold", [column], {"columns.id": "none"})
    taken = {*side.id_columns, *side.roles.values()}
    others = [c for c in plain_columns(table, table.schema) if c not in taken and not has_fractions(table, c)]
    parting = [other for other in others[:30] if never_repeat(joined(table, [*side.id_columns, other]))]
    label = truth.roles.get("label", "")
    labels = truth.table.coded(label).values if label in plain_columns(truth.table, truth.table.schema) else []
    predicted = [c for c in parting if c.lower() == "class" or named_like("prediction", c)]
    if predicted := predicted or [c for c in parting if holds_classes(table, c, labels)]:
        remedy = f"If each row scores one class, name its column with `columns: {{class: {quoted(predicted[0])}}}`."
        return remedy, Fix("columns.class", predicted)
    if side.table is not truth.table and (shared := [c for c in parting if c in truth.table.schema]):
        parts = (*side.id_columns, shared[0])
        return f"If it takes both to name a sample, use `columns: {{id: [{listed(parts)}]}}`.", Fix(
            "columns.id", [parts]
        )
    remedy = (
        "Remove the repeat, or pick one model with `where`. If the rows only belong together, use "
        "`columns: {group: NAME, id: none}`, and if these are folds, `columns: {fold: NAME, id: none}`."
    )
    for other in parting:
        if len(values := table.texts(other).unique().sort()) <= _FEW:
            return remedy, Fix("where", [f"{other}={value}" for value in values])
    if side.size <= _FEW:
        return remedy, Fix("columns.fold", (), {"columns.id": "none"})
    return remedy, Fix("columns.group", [column], {"columns.id": "none"})


def _one_variant(side: SampleTable, column: str, along: dict[str, str]) -> tuple[str, Fix]:
    """Tuning and repeated cross-validation score each sample many times, and only one of them may count."""
    values = side.table.texts(column).unique().sort()
    remedy = f"The samples seem to be scored once for each {quoted(column)}: pick one with `where`."
    return remedy, Fix("where", [f"{column}={value}" for value in values], along)
