"""The layout follows from the columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from pytest_shipgate.dataset import Scores
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.layouts import dense
from pytest_shipgate.read.layouts.settings import LayoutSettings
from pytest_shipgate.read.layouts.sparse import holds_pairs, sparse_scores
from pytest_shipgate.read.layouts.wide import wide_scores
from pytest_shipgate.read.samples.align import SampleTable, refuse_predicted_labels
from pytest_shipgate.read.samples.labels import Labels
from pytest_shipgate.read.samples.naming import one_against_rest
from pytest_shipgate.read.samples.roles import UnclearColumnError
from pytest_shipgate.read.table.cells import as_numbers
from pytest_shipgate.text import listed


def find_scores(
    sides: list[SampleTable], free: list[str], labels: Labels, settings: LayoutSettings, left_out: Counter[str]
) -> tuple[Scores, Labels]:
    """`free` are the columns that may hold scores. A binary file's labels come back renamed after its class."""
    side, values = sides[0], labels.coded.values
    table = side.table
    if (found := wide_scores(side, free, values, settings)) is None:
        column = side.roles.get("score") or _only_nested_column(side, free, values)
        side = side._replace(roles=side.roles | {"score": column})
        if "class" in side.roles or holds_pairs(table.schema[column]):
            found = sparse_scores(side, settings, left_out)
        elif table.schema[column].is_nested():
            found = dense.matrix_scores(side, labels, settings)
        else:
            if not table.is_numeric(column):
                as_numbers(table.cells(column), table.place)  # the likelier fault, so it is reported first
            if len(sides) == 2:
                refuse_predicted_labels(side, sides[1])
            labels, name = one_against_rest(labels, sides[-1].roles["label"], settings.positive, settings.class_names)
            return dense.column_scores(table, {column: name}, settings, "binary", column), labels
    if settings.positive is not None:
        raise DataError(
            f"{table.name}: `positive` is for a file with one score, and this has scores for "
            f"{listed(found.names, 5)}. Remove the key, or name one column with `columns: {{score: NAME}}`.",
            Fix("columns.score"),
        )
    return found, labels


def _only_nested_column(side: SampleTable, free: list[str], labels: Sequence[str]) -> str:
    table = side.table
    nested = [column for column in free if table.schema[column].is_nested()]
    if len(nested) == 1 and ("class" not in side.roles or table.schema[side.roles["class"]].is_nested()):
        return nested[0]
    candidates = nested + [column for column in free if table.is_numeric(column)]
    problem = "no column is called score."
    if "class" not in side.roles:
        problem = (
            f"no column is called score, and none is named after the labels ({listed(labels, 5)}) letter for letter."
        )
    raise UnclearColumnError(table.name, problem, "score", candidates or free, ', or a pattern such as "p_{class}"')
