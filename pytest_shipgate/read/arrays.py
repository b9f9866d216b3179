"""Reading lists, arrays and data frames as a table, so that they take the same path as files. Inputs are only read."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import polars as pl

from pytest_shipgate.config.keys import MAX_FOLDS
from pytest_shipgate.config.source import PLACEHOLDER, Source
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.cells import as_text, names_of
from pytest_shipgate.read.columns import fitting_patterns, match_pattern, named_like
from pytest_shipgate.read.files import LoadedFile, make_frame
from pytest_shipgate.read.layer import assemble, stated_class_names
from pytest_shipgate.read.objects import ARGUMENTS, to_series
from pytest_shipgate.read.tables import Table
from pytest_shipgate.text import listed


class Arrays(NamedTuple):
    """The arguments that describe a layer in memory."""

    y_true: Any
    y_scores: Any
    classes: Any = None
    folds: Any = None
    groups: Any = None
    ids: Any = None
    slices: Mapping[str, Any] | None = None
    one_class: bool = False
    weights: Any = None
    predictions: bool = False  # `y_scores` holds hard labels
    time: Any = None


def read_arrays(arrays: Arrays, source: Source, expected: Collection[str] = ()) -> Dataset:
    """Read a layer from memory as a `Dataset`. `expected` are the classes that the config names."""
    design = [arrays.folds, arrays.groups, arrays.ids, arrays.weights, arrays.time, arrays.slices]
    _refuse_reordered([arrays.y_true, arrays.y_scores, *design])
    names = stated_class_names(source) if arrays.classes is None else _read_classes(arrays.classes)
    roles = {"id": "none", "fold": "none"}
    roles["label"], columns, _ = _read_argument("y_true", arrays.y_true, names)
    if arrays.predictions:
        output, argument = "prediction", "y_pred"
    else:
        output, argument = "score", "y_score" if arrays.one_class else "y_scores"
    roles[output], scores, others = _read_argument(argument, arrays.y_scores, names)
    columns += scores
    if arrays.one_class and (len(columns) > 2 or any(column.dtype.is_nested() for column in columns)):
        raise DataError("One class takes one label and one score per row. Pass `y_score[:, 1]`, or use `evaluate`.")

    if names is None and PLACEHOLDER in roles[output]:
        truth = columns[0]
        headers = list(match_pattern(roles[output], [column.name for column in scores]).values())
        one_label_each = roles["label"] == "y_true" and not truth.dtype.is_nested()
        if isinstance(truth.dtype, pl.Array):
            names = headers  # a multi-hot matrix has the classes of the scores, in their order
        elif output == "score" and one_label_each and not set(headers) & set(as_text(truth.unique())):
            del roles["score"]  # names such as p_cat, whose pattern is found as in a file

    folds = arrays.folds
    if isinstance(folds, Integral):
        if not 2 <= int(folds) <= MAX_FOLDS:
            raise DataError(f"`folds` must be a count from 2 to {MAX_FOLDS:,}, or one fold per row, not {folds}.")
        source, folds = replace(source, folds=int(folds)), None
    weights = arrays.weights if source.weighs else None
    for role, values in {"fold": folds, "group": arrays.groups, "id": arrays.ids, "weight": weights}.items():
        if values is not None:
            roles[role] = f"{role}s"
            columns.append(to_series(roles[role], values))
    if arrays.time is not None and source.timed:
        roles["time"] = "time"
        columns.append(to_series("time", arrays.time))

    # A series that is named like a prediction keeps its name, by which `reading` knows it.
    name = str(getattr(arrays.y_true, "name", ""))
    if roles["label"] == "y_true" and named_like("own prediction", name) and all(c.name != name for c in columns):
        roles["label"], columns[0] = name, columns[0].alias(name)

    slices = _check_slices(arrays.slices, source, columns)
    spare = [] if arrays.predictions else list(_numeric_columns(others, len(columns[0])))
    frame = make_frame([*columns, *spare, *(to_series(name, values) for name, values in slices.items())], ARGUMENTS)
    if not frame.height:
        raise DataError("`y_true` is empty. Give one label per sample.")
    table = Table([LoadedFile(ARGUMENTS, frame, frame.height, lambda row: f"index {row}")])
    # scikit-learn's `classes_` are the labels themselves, so numbers among them are never renamed.
    labels_are_names = arrays.classes is not None and any(name.lstrip("-").isdecimal() for name in names or ())
    source = replace(source, columns=roles, slices=tuple(slices))
    return assemble(table, None, source, names, expected, labels_are_names, [cells.name for cells in spare])


def _check_slices(given: Mapping[str, Any] | None, source: Source, columns: list[pl.Series]) -> dict[str, Any]:
    """Return the `slices` argument by name, after checking it against the config and the other columns."""
    if given is not None and not hasattr(given, "items"):
        raise DataError("`slices` takes `{name: one value per row}`.")
    slices = {} if given is None else {str(name): values for name, values in given.items()}
    if missing := [name for name in source.slices if name not in slices]:
        raise DataError(f"The layer is sliced by {listed(missing)}. Pass `slices={{name: one value per row}}`.")
    if taken := slices.keys() & {column.name for column in columns}:
        raise DataError(f"A slice cannot be called {listed(taken)}, like an argument. Rename it.")
    return slices


def _numeric_columns(columns: Mapping[str, Any], size: int) -> Iterator[pl.Series]:
    """Yield those of the columns that hold one number per sample."""
    for name, values in columns.items():
        with suppress(DataError):
            if (cells := to_series(name, values)).dtype.is_numeric() and len(cells) == size:
                yield cells


def _read_classes(classes: Any) -> list[str]:
    """Convert the `classes` argument to names, and refuse blanks and repeats."""
    cells = to_series("classes", classes)
    names: list[str] = [] if cells.dtype.is_nested() else as_text(cells).to_list()
    if not names or not all(names) or len(set(names)) < len(names):
        raise DataError(f"`classes` must name each score column once, in order, not {listed(names)}.")
    return names


def _refuse_reordered(inputs: list[Any]) -> None:
    """Refuse pandas arguments whose indexes are in different orders.

    Rows are paired by position, as in scikit-learn.
    """
    columns: list[Any] = []
    for values in inputs:
        columns += values.values() if isinstance(values, Mapping) else [values]
    indexes = [values.index for values in columns if hasattr(values, "iloc")]
    for index in indexes[1:]:
        if not index.equals(indexes[0]) and index.sort_values().equals(indexes[0].sort_values()):
            raise DataError(
                "Two pandas arguments have the same index in another order, and rows are paired by position. "
                "Align them with `.loc[y_true.index]`, or pass `.to_numpy()` if the order is right."
            )


def _read_argument(
    argument: str, values: Any, names: Sequence[str] | None
) -> tuple[str, list[pl.Series], dict[str, Any]]:
    """Convert `y_true` or the scores to columns. A data frame's columns are matched to the class `names` by name.

    Return the column or pattern for the role, the columns that are used, and those that are left over.
    """
    if isinstance(values, pl.LazyFrame):
        values = values.collect()
    if not (isinstance(values, Mapping) or hasattr(values, "columns")):
        return argument, [to_series(argument, values)], {}
    keys = list(values if isinstance(values, Mapping) else getattr(values, "column_names", values.columns))
    headers = names_of(map(str, keys))
    if len(set(headers)) < len(headers) or not headers:
        raise DataError(f"`{argument}` needs one column for each class, and has {listed(headers)}.")
    if len(keys) == 1 and (argument == "y_true" or names is None or len(names) > 1):
        return argument, [to_series(argument, values[keys[0]])], {}
    if names is not None and not set(names) <= set(headers):
        headers = _classes_of_headers(argument, headers, names)
    kept = {key: header for header, key in zip(headers, keys, strict=True) if names is None or header in names}
    cells = [to_series(f"{argument}[{header}]", values[key]) for key, header in kept.items()]
    return f"{argument}[{PLACEHOLDER}]", cells, {f"{argument}.{key}": values[key] for key in keys if key not in kept}


def _classes_of_headers(argument: str, headers: list[str], names: Sequence[str]) -> list[str]:
    """Return the class of each column of a data frame whose headers are numbers, or names such as `p_cat`."""
    unnamed = ([str(i) for i in range(len(names))], [f"column_{i}" for i in range(len(names))])
    if headers in unnamed:
        return list(names)
    patterns = fitting_patterns(headers, set(names))
    found = match_pattern(patterns[0], headers) if len(patterns) == 1 else {}
    if set(names) <= set(found.values()):
        return [found.get(header, "") for header in headers]
    raise DataError(
        f"The columns of `{argument}` ({listed(headers, 5)}) are not named after `classes` ({listed(names, 5)}). "
        "Rename them, or pass `.to_numpy()` to match them by position."
    )
