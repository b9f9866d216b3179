"""The layout follows from the columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_shipgate.dataset import Scores
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.layouts import dense
from pytest_shipgate.read.layouts.candidates import no_scores, predicted_columns
from pytest_shipgate.read.layouts.hard_labels import hard_label_scores
from pytest_shipgate.read.layouts.pairs import holds_pairs
from pytest_shipgate.read.layouts.settings import LayoutSettings
from pytest_shipgate.read.layouts.sparse import sparse_scores
from pytest_shipgate.read.layouts.validate import read_scores
from pytest_shipgate.read.layouts.wide import wide_scores
from pytest_shipgate.read.samples.clues import cuts_in_two, unclear_column
from pytest_shipgate.read.samples.flags import are_flags
from pytest_shipgate.read.samples.labels import Labels
from pytest_shipgate.read.samples.naming import flags_as_classes, one_against_rest
from pytest_shipgate.read.samples.roles import USUAL_NAMES
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.table.cells import as_numbers
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.text import listed, quoted


class Layout(NamedTuple):
    scores: Scores
    labels: Labels  # spelt as the scored classes are
    notes: Sequence[str] = ()


def find_layout(
    sides: list[SampleTable], free: list[str], labels: Labels, settings: LayoutSettings, left_out: Counter[str]
) -> Layout:
    """`free` are the columns that may hold scores."""
    side, values = sides[0], labels.coded.values
    table = side.table
    if "prediction" in side.roles:
        return Layout(*hard_label_scores(sides, free, labels, settings))
    if (found := wide_scores(side, free, values, settings)) is None:
        column = side.roles.get("score") or _only_nested_column(side, free, values)
        side = replace(side, roles=side.roles | {"score": column})
        if "class" in side.roles or holds_pairs(table.schema[column]):
            found = sparse_scores(side, values, settings, left_out)
        elif table.schema[column].is_nested() and not _is_one_score(table, column, settings):
            found = dense.matrix_scores(side, labels, settings)
        else:
            return _binary([side, *sides[1:]], free, labels, settings)
    if settings.positive is not None:
        raise DataError(
            f"{table.name}: `positive` is for a file with one score, and this has scores for "
            f"{listed(found.names, 5)}. Remove the key, or name one column with `columns: {{score: NAME}}`.",
            Fix("positive", [None]),
        )
    return Layout(found, labels.renamed(flags_as_classes(values, found.names)))


def _only_nested_column(side: SampleTable, free: list[str], labels: Sequence[str]) -> str:
    nested = [column for column in free if side.table.schema[column].is_nested()]
    if len(nested) == 1 and not side.is_long:
        return nested[0]
    raise no_scores(side, free, labels)


def _is_one_score(table: Table, column: str, settings: LayoutSettings) -> bool:
    """A list of one is a binary file's score, unless it is named as a matrix of one class."""
    return len(settings.class_names or ()) != 1 and table.wraps_one_number(column)


def _binary(sides: list[SampleTable], free: list[str], labels: Labels, settings: LayoutSettings) -> Layout:
    table, column = sides[0].table, sides[0].roles["score"]
    if not table.is_numeric(column):
        as_numbers(table.cells(column), table.place)  # the likelier fault, so it is reported first
    if len(sides) == 2:
        _refuse_predicted_labels(sides[0], sides[1], settings)
    values = labels.coded.values
    several = settings.positive is None and len(values) > 2 and not are_flags(values)
    if several and (predicted := predicted_columns(table, [other for other in free if other != column], values)):
        problem = "there are several labels and one score, which may be the confidence of the predicted class."
        raise unclear_column(table.name, problem, "class", predicted, ", or set `positive` to the label that it scores")
    renamed, name = one_against_rest(labels, sides[-1].roles["label"], settings.positive, settings.class_names)
    return Layout(dense.column_scores(table, {column: name}, settings, "binary", column), labels.renamed(renamed))


def _refuse_predicted_labels(scores: SampleTable, truth: SampleTable, settings: LayoutSettings) -> None:
    """A top-1 file's `label` is the prediction, and its `score` is that class's, not the positive one's."""
    table, label, score = scores.table, truth.roles["label"], scores.roles["score"]
    column = next((name for name in table.schema if name.lower() in USUAL_NAMES["label"] and name != score), None)
    if column is None or label not in truth.table.schema or table.schema[column].is_nested():
        return
    differs = table.texts(column) != truth.table.texts(label).head(table.height)
    # A prediction that is only the score, cut in two, shows that the score is one class's throughout.
    if differs.any() and not cuts_in_two(
        table.coded(column), read_scores(table.cells(score), table.place, settings)[0]
    ):
        problem = f"{quoted(column)} differs from the label in {truth.table.name}, so it may be the predicted class."
        raise unclear_column(table.place(differs.arg_true()[0]), problem, "class", [column], ", or remove it")
