"""Which column plays which part."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from pytest_shipgate.config.model import PLACEHOLDER
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.formats.loaded import is_unnamed
from pytest_shipgate.read.formats.source import ExpectedColumns
from pytest_shipgate.read.samples.patterns import fill
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.text import did_you_mean, listed, quoted

# A longer list would change the folds of configs that exist.
USUAL_NAMES = {
    "label": ("label", "y_true", "truth", "target"),
    "score": ("score",),
    "fold": ("fold", "kfold"),
    "id": ("id",),
}

Roles = dict[str, str]


class UnclearColumnError(DataError):
    """A role that no column, or several, could play."""

    def __init__(self, place: str, problem: str, role: str, candidates: Iterable[str], other_way: str = "") -> None:
        self.role, self.candidates = role, [name for name in candidates if not is_unnamed(name)]
        choice = f" The candidates are {listed(self.candidates, 30)}." if self.candidates else ""
        self.problem = f"{place}: {problem}{choice}"
        super().__init__(
            f"{self.problem} Name it with `columns: {{{role}: NAME}}`{other_way}.",
            Fix(f"columns.{role}", self.candidates),
        )


def expected_columns(settings: SampleSettings) -> ExpectedColumns:
    """What a reader needs in order to find the header, and to keep names such as 007 as text."""
    text = {name for role, name in settings.columns.items() if role != "score"}
    text |= {name for role, names in USUAL_NAMES.items() if role not in (*settings.columns, "score") for name in names}
    text |= {*settings.where, *settings.slices}
    return ExpectedColumns(frozenset(text), frozenset([settings.columns.get("score", "score")]))


def find_column(name: str, table: Table) -> str | None:
    """By its exact name, else as the only one in another letter case."""
    if name in table.schema:
        return name
    alike = [column for column in table.schema if column.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else None


def no_such_column(name: str, key: str, tables: Iterable[Table]) -> DataError:
    tables = list(tables)
    columns = [column for table in tables for column in table.schema if not is_unnamed(column)]
    return DataError(
        f"{' or '.join(table.name for table in tables)}: there is no column {quoted(name)}, which `{key}` names."
        f"{did_you_mean(name, columns)} Use one of {listed(columns, 30)}."
    )


def find_roles(scores: Table, truth: Table | None, settings: SampleSettings) -> tuple[Roles, Roles]:
    """The roles in the score table and in the truth table. A pattern stays a pattern."""
    tables = [scores] if truth is None else [scores, truth]
    found: list[Roles] = [{}, {}]
    for role, name in settings.columns.items():
        sides = {"label": [len(tables) - 1], "score": [0], "class": [0], "correct": [0]}.get(role, range(len(tables)))
        for side in sides:
            table = tables[side]
            if table.headerless and role in ("label", "score"):
                found[side][role] = role
            elif column := name if PLACEHOLDER in name else find_column(name, table):
                found[side][role] = column
        switched_off = name.lower() == "none" and role in ("id", "fold")
        if not switched_off and not any(role in roles for roles in found):
            raise no_such_column(name, f"columns: {role}", (tables[side] for side in sides))
        if role == "id" and truth is not None and not switched_off:
            for table, roles in zip(tables, found, strict=True):
                if "id" not in roles:  # the other file may call it plain `id`
                    _take_usual("id", table, roles, ())
                if "id" not in roles and not table.headerless:
                    raise no_such_column(name, "columns: id", [table])
    if "label" not in settings.columns and "correct" not in settings.columns:
        _take_usual("label", tables[-1], found[len(tables) - 1], ())
        if "label" not in found[len(tables) - 1]:
            raise _no_label(tables[-1], truth is None)
    labels = _plain_labels(tables[-1], found[len(tables) - 1].get("label"), settings)
    for role in ("score", "fold", "id"):
        if role not in settings.columns and not (role == "fold" and settings.folds == "files"):
            for table, roles in zip(tables[: 1 if role == "score" else 2], found, strict=False):
                _take_usual(role, table, roles, () if "class" in found[0] else labels)
    for table, roles in zip(tables, found, strict=False):
        _refuse_double_duty(table, roles)
    return found[0], found[1]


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
        raise UnclearColumnError(table.name, f"more than one column could be the {role}.", role, fitting)
    if fitting:
        roles[role] = fitting[0]


def _plain_labels(table: Table, column: str | None, settings: SampleSettings) -> Collection[str]:
    if column not in table.schema or table.schema[column].is_nested() or settings.label_separator:
        return ()
    return set(table.coded(column).values)


def _no_label(table: Table, alone: bool) -> DataError:
    if table.headerless:
        return DataError(
            f"{table.name}: it has no header, so it is read as a matrix of scores, and the true classes are missing. "
            "Name their file with `truth`, or give this file a header.",
            Fix("truth"),
        )
    candidates = [column for column in table.schema if _could_be_label(table, column)]
    other_way = ", or name a separate `truth` file" if alone else ""
    problem = f"no column is called {', '.join(USUAL_NAMES['label'])}, so the true class is unknown."
    return UnclearColumnError(table.name, problem, "label", candidates or table.schema, other_way)


def _could_be_label(table: Table, column: str) -> bool:
    if table.schema[column].is_nested():
        return True
    sample = table.cells(column).head(2000)
    return sample.n_unique() <= max(2, len(sample) // 2)


def _refuse_double_duty(table: Table, roles: Roles) -> None:
    """The truth as its own score or prediction would pass any target."""
    truth = "correct" if "correct" in roles else "label"
    for one, other in ((truth, "score"), (truth, "class"), ("class", "score")):
        if one in roles and roles[one] == roles.get(other):
            raise DataError(
                f"{table.name}: {quoted(roles[one])} cannot be both `{one}` and `{other}`. Correct `columns`."
            )


def used_columns(roles: Mapping[str, str], table: Table, settings: SampleSettings) -> set[str]:
    """Columns that have a part other than holding scores."""
    used = {column for role, column in roles.items() if role != "score"}
    used |= {column for name in (*settings.where, *settings.slices) if (column := find_column(name, table))}
    if PLACEHOLDER in roles.get("label", ""):
        used |= label_columns(roles, table, settings).keys()
    return used | set(filter(is_unnamed, table.schema))


def label_columns(roles: Mapping[str, str], table: Table, settings: SampleSettings) -> dict[str, str]:
    """The class of each column that fits the label pattern."""
    taken = used_columns({role: name for role, name in roles.items() if role != "label"}, table, settings)
    score = roles.get("score", "")
    if len(score) > len(roles["label"]) or PLACEHOLDER not in score:  # the longer pattern is the narrower one
        taken |= fill(score, table.schema).keys() if PLACEHOLDER in score else {score}
    return fill(roles["label"], [column for column in table.schema if column not in taken])
