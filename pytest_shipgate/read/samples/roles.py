"""Which column plays which part."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from pytest_shipgate.config.source import PLACEHOLDER, RANK
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.formats.loaded import is_unnamed
from pytest_shipgate.read.formats.source import ExpectedColumns
from pytest_shipgate.read.samples.clues import unclear_column
from pytest_shipgate.read.samples.no_label import LABEL_NAMES, no_label
from pytest_shipgate.read.samples.patterns import fill
from pytest_shipgate.read.samples.sample_table import Roles, SampleTable
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.text import did_you_mean, listed, quoted

# A longer list would change the folds of configs that exist.
USUAL_NAMES = {
    "label": LABEL_NAMES,
    "score": ("score",),
    "fold": ("fold", "kfold"),
    "id": ("id",),
}
_IN_EITHER_TABLE = ("fold", "id", "group", "count", "weight")


def expected_columns(settings: SampleSettings) -> ExpectedColumns:
    """What a reader needs in order to find the header, and to keep names such as 007 as text."""
    text = {name for role, name in settings.columns.items() if role not in ("score", "weight")}
    text |= {name for role, names in USUAL_NAMES.items() if role not in (*settings.columns, "score") for name in names}
    text |= {*settings.id_parts, *settings.where, *settings.slices}
    weights = frozenset(name for role, name in settings.columns.items() if role == "weight")
    return ExpectedColumns(frozenset(text), frozenset([settings.columns.get("score", "score")]), weights)


def find_column(name: str, table: Table) -> str | None:
    """By its exact name, else as the only one in another letter case."""
    if name in table.schema:
        return name
    alike = [column for column in table.schema if column.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else None


def no_such_column(name: str, key: str, tables: Iterable[Table]) -> DataError:
    tables = list(tables)
    columns = [column for table in tables for column in table.schema if not is_unnamed(column)]
    role = key.removeprefix("columns: ")
    # Without its key, a label or score is looked for afresh.
    fixes = [Fix(f"columns.{role}", [None] if role in ("label", "score") else ())] if role != key else []
    return DataError(
        f"{' or '.join(table.name for table in tables)}: there is no column {quoted(name)}, which `{key}` names."
        f"{did_you_mean(name, columns)} Use one of {listed(columns, 30)}.",
        *fixes,
    )


def find_roles(tables: list[Table], settings: SampleSettings) -> list[SampleTable]:
    """`tables` are the score table, then any truth table. A pattern stays a pattern."""
    found = _named_roles(tables, settings)
    if "label" not in settings.columns and "correct" not in settings.columns:
        _take_usual("label", tables[-1], found[-1], ())
        if len(tables) == 2 and list(tables[1].schema) == ["0"]:  # as pandas heads a column without a name
            found[1]["label"] = "0"
        if "label" not in found[-1]:
            raise no_label(tables, found[-1])
    labels = () if "class" in found[0] else _plain_labels(tables[-1], found[-1].get("label"), settings)
    settled = {"score": "prediction" in found[0], "fold": settings.folds == "files", "id": bool(settings.id_parts)}
    for role in ("score", "fold", "id"):
        if role not in settings.columns and not settled[role]:
            for table, roles in zip(tables[: 1 if role == "score" else 2], found, strict=False):
                _take_usual(role, table, roles, labels)
    sides = []
    for table, roles in zip(tables, found, strict=True):
        _refuse_double_duty(table, roles)
        ids = (roles.pop("id"),) if "id" in roles else tuple(_id_part(name, table) for name in settings.id_parts)
        sides.append(SampleTable(table, roles, ids))
    return sides


def _named_roles(tables: list[Table], settings: SampleSettings) -> list[Roles]:
    found: list[Roles] = [{} for _ in tables]
    for role, name in settings.columns.items():
        sides = range(len(tables)) if role in _IN_EITHER_TABLE else [-1 if role == "label" else 0]
        for side in sides:
            table = tables[side]
            if table.headerless and role in ("label", "score", "prediction"):
                found[side][role] = next(iter(table.schema))
            elif column := name if PLACEHOLDER in name or RANK in name else find_column(name, table):
                found[side][role] = column
        switched_off = name.lower() == "none" and role in ("id", "fold")
        if not switched_off and not any(role in roles for roles in found):
            raise no_such_column(name, f"columns: {role}", (tables[side] for side in sides))
        if role == "id" and not switched_off:
            for table, roles in zip(tables, found, strict=True):
                if "id" not in roles:  # the other file may call it plain `id`
                    _take_usual("id", table, roles, ())
                if "id" not in roles and not table.headerless:
                    raise no_such_column(name, "columns: id", [table])
    return found


def _id_part(name: str, table: Table) -> str:
    if column := find_column(name, table):
        return column
    raise no_such_column(name, "columns: id", [table])


def _take_usual(role: str, table: Table, roles: Roles, classes: Collection[str]) -> None:
    """A column of numbers named after a class holds its scores: `id` is also Indonesian."""
    fitting = [
        column
        for column in table.schema
        if column.lower() in USUAL_NAMES[role]
        and column not in roles.values()
        and not (column in classes and table.is_numeric(column))
    ]
    if role == "label" and len(fitting) > 1:
        named = {value for column in fitting if not table.is_numeric(column) for value in table.coded(column).values}
        fitting = [column for column in fitting if not (column in named and table.is_numeric(column))]
    if len(fitting) > 1:
        raise unclear_column(table.name, f"more than one column could be the {role}.", role, fitting)
    if fitting:
        roles[role] = fitting[0]


def _plain_labels(table: Table, column: str | None, settings: SampleSettings) -> Collection[str]:
    if column not in table.schema or table.schema[column].is_nested() or settings.label_separator:
        return ()
    return set(table.coded(column).values)


def _refuse_double_duty(table: Table, roles: Roles) -> None:
    """The truth as its own score or prediction would pass any target."""
    truth = "correct" if "correct" in roles else "label"
    for one, other in ((truth, "score"), (truth, "class"), (truth, "prediction"), ("class", "score")):
        if one in roles and roles[one] == roles.get(other):
            raise DataError(
                f"{table.name}: {quoted(roles[one])} cannot be both `{one}` and `{other}`. Correct `columns`."
            )


def used_columns(side: SampleTable, settings: SampleSettings) -> set[str]:
    """Columns that have a part other than holding the model's scores or predictions."""
    used = _plainly_used(side, settings)
    return used | label_columns(side, settings).keys() if PLACEHOLDER in side.roles.get("label", "") else used


def _plainly_used(side: SampleTable, settings: SampleSettings) -> set[str]:
    used = {column for role, column in side.roles.items() if role not in ("score", "prediction")}
    used |= {column for name in (*settings.where, *settings.slices) if (column := find_column(name, side.table))}
    return used | {*side.id_columns, *filter(is_unnamed, side.table.schema)}


def label_columns(side: SampleTable, settings: SampleSettings) -> dict[str, str]:
    """The class of each column that fits the label pattern."""
    taken, pattern = _plainly_used(side, settings), side.roles["label"]
    output = side.roles.get("score") or side.roles.get("prediction", "")
    if len(output) > len(pattern) or PLACEHOLDER not in output:  # the longer pattern is the narrower one
        taken |= fill(output, side.table.schema).keys() if PLACEHOLDER in output else {output}
    return fill(pattern, [column for column in side.table.schema if column not in taken])
