"""Signs that the labels mean something else than they were taken for."""

from __future__ import annotations

import re

from pytest_shipgate.dataset import Dataset, Doubt
from pytest_shipgate.errors import Fix
from pytest_shipgate.read.layouts.candidates import about_pairs, numbered_pairs
from pytest_shipgate.read.samples.clues import (
    named_like,
    plain_columns,
    separator_in,
)
from pytest_shipgate.read.samples.labelled import BLANK_LABELS
from pytest_shipgate.read.samples.naming import are_indexes
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.text import counted, listed, natural_key, quoted


def no_label_is_scored(data: Dataset, side: SampleTable, unused: list[str]) -> Doubt | None:
    labels, names = data.truth.names, data.scores.names
    if data.scores.layout == "binary" or set(labels) & set(names):
        return None
    problem = f"No label ({listed(labels, 3)}) is spelt as a scored class ({listed(names, 3)})."
    if fix := numbered_pairs(side.table, [*unused, *data.scores.columns], labels):
        return Doubt(f"{problem} {about_pairs(fix)}", [fix])
    paths = [f"{data.scores.shown}.{name}" for name in names if named_like("score", name)]
    if paths and data.scores.layout == "long" and "class" not in side.roles:
        remedy = f"If the score is one of these fields, name its path with `columns: {{score: PATH}}`: {listed(paths)}."
        return Doubt(f"{problem} {remedy}", [Fix("columns.score", paths)])
    if not labels or not are_indexes(labels, len(names)):
        return Doubt(f"{problem} Spell them alike, or name other `columns`.")
    ordered = tuple(sorted(names, key=natural_key))
    # Only names such as LABEL_0 say which number each stands for.
    numbered = all(re.findall("[0-9]+", name)[-1:] == [str(index)] for index, name in enumerate(ordered))
    remedy = "If the labels are the classes' numbers, list the classes in that order under `class_names`."
    return Doubt(f"{problem} {remedy}", [Fix("class_names", [ordered] if numbered else ())])


def marker_as_class(data: Dataset) -> Doubt | None:
    """Training code marks rows to skip with a label such as -100."""
    names = data.scores.names
    unscored = data.classes[len(names) :]
    markers = [name for name in unscored if re.fullmatch("-[0-9]+", name)]
    if len(markers) != 1 or len(data.truth.names) < 3:
        return None
    return Doubt(
        f"The label {markers[0]} has no scores, and its rows count as negatives of every class, even if it is ignored. "
        f"If it means not known, leave them out with `unlabelled: [{markers[0]}]`.",
        [Fix("unlabelled", markers)],
        faint=len(markers[0]) < 3,  # -1 as often means none of the classes, and those rows must stay
    )


def joined_labels(data: Dataset, side: SampleTable) -> Doubt | None:
    if (column := side.roles.get("label", "")) not in plain_columns(side.table, side.table.schema):
        return None
    if side.table.schema[column].is_integer():  # it holds no separator, and need not be read again
        return None
    labels = side.table.coded(column).values
    if set(data.truth.names).isdisjoint(labels) and data.scores.layout != "binary":
        return None  # they were read as lists
    if (separator := separator_in(labels, () if data.hard_labels else data.scores.names)) is None:
        return None
    return Doubt(
        f"A label such as {quoted(next(label for label in labels if separator in label))} is taken whole, so its rows "
        f"are negatives of the classes in it. If it lists several, set `label_separator: {quoted(separator)}`.",
        [Fix("label_separator", [separator])],
    )


def empty_labels_as_unknown(data: Dataset) -> Doubt | None:
    if not (rows := data.left_out.get(BLANK_LABELS)):
        return None
    return Doubt(
        f"`blank_labels: skip` left out {counted(rows, 'row')} with an empty label. If that means no class, they are "
        "the negatives, and precision is too high without them. Then remove the key, or give them a label to `ignore`.",
        faint=True,
    )
