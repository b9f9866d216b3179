"""Lists, arrays and data frames as a table, so that they take the same path as files. Inputs are only read."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.config.source import PLACEHOLDER, Source
from pytest_shipgate.config.values import MAX_FOLDS
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.formats.json_records import series_of
from pytest_shipgate.read.formats.loaded import LoadedFile, frame_of
from pytest_shipgate.read.formats.numpy_files import array_series
from pytest_shipgate.read.layer import assemble, class_names
from pytest_shipgate.read.samples.patterns import fill, fitting_patterns
from pytest_shipgate.read.table.cells import as_text, names_of
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.text import listed

_PLACE = "the arguments"


class Arrays(NamedTuple):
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


def read_arrays(arrays: Arrays, source: Source, expected: Collection[str] = ()) -> Dataset:
    _refuse_reordered(
        [arrays.y_true, arrays.y_scores, arrays.folds, arrays.groups, arrays.ids, arrays.weights, arrays.slices]
    )
    names = class_names(source) if arrays.classes is None else _names(arrays.classes)
    roles = {"id": "none", "fold": "none"}
    roles["label"], columns, _ = _columns("y_true", arrays.y_true, names)
    output = "prediction" if arrays.predictions else "score"
    argument = "y_pred" if arrays.predictions else "y_score" if arrays.one_class else "y_scores"
    roles[output], scores, others = _columns(argument, arrays.y_scores, names)
    if arrays.one_class and (len(columns) + len(scores) > 2 or any(c.dtype.is_nested() for c in (*columns, *scores))):
        raise DataError("One class takes one label and one score per row. Pass `y_score[:, 1]`, or use `evaluate`.")
    columns += scores
    if names is None and PLACEHOLDER in roles[output] and isinstance(columns[0].dtype, pl.Array):
        names = list(fill(roles[output], [column.name for column in scores]).values())
    elif names is None and PLACEHOLDER in roles.get("score", "") and not columns[0].dtype.is_nested():
        headers = fill(roles["score"], [column.name for column in scores]).values()
        if roles["label"] == "y_true" and not set(headers) & set(as_text(columns[0].unique())):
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
            columns.append(_series(roles[role], values))
    if arrays.slices is not None and not hasattr(arrays.slices, "items"):
        raise DataError("`slices` takes `{name: one value per row}`.")
    slices = {} if arrays.slices is None else {str(name): values for name, values in arrays.slices.items()}
    if missing := [name for name in source.slices if name not in slices]:
        raise DataError(f"The layer is sliced by {listed(missing)}. Pass `slices={{name: one value per row}}`.")
    if taken := slices.keys() & {column.name for column in columns}:
        raise DataError(f"A slice cannot be called {listed(taken)}, like an argument. Rename it.")
    spare = [] if arrays.predictions else list(_numbers(others, len(columns[0])))
    frame = frame_of([*columns, *spare, *(_series(name, values) for name, values in slices.items())], _PLACE)
    if not frame.height:
        raise DataError("`y_true` is empty. Give one label per sample.")
    table = Table([LoadedFile(_PLACE, frame, frame.height, lambda row: f"index {row}")])
    # scikit-learn's `classes_` are the labels themselves, so numbers among them are never renamed.
    numbered = arrays.classes is not None and any(name.lstrip("-").isdecimal() for name in names or ())
    source = replace(source, columns=roles, slices=tuple(slices))
    return assemble(table, None, source, names, expected, numbered, [cells.name for cells in spare])


def _numbers(columns: Mapping[str, Any], size: int) -> Iterator[pl.Series]:
    for name, values in columns.items():
        with suppress(DataError):
            if (cells := _series(name, values)).dtype.is_numeric() and len(cells) == size:
                yield cells


def _names(classes: Any) -> list[str]:
    cells = _series("classes", classes)
    names: list[str] = [] if cells.dtype.is_nested() else as_text(cells).to_list()
    if not names or not all(names) or len(set(names)) < len(names):
        raise DataError(f"`classes` must name each score column once, in order, not {listed(names)}.")
    return names


def _refuse_reordered(inputs: list[Any]) -> None:
    """Rows are paired by position, as scikit-learn does, which pandas users may not expect."""
    columns = [column for values in inputs for column in (values.values() if isinstance(values, Mapping) else [values])]
    first, *others = [values.index for values in columns if hasattr(values, "iloc")] or [None]
    for index in others:
        if not index.equals(first) and index.sort_values().equals(first.sort_values()):
            raise DataError(
                "Two pandas arguments have the same index in another order, and rows are paired by position. "
                "Align them with `.loc[y_true.index]`, or pass `.to_numpy()` if the order is right."
            )


def _columns(argument: str, values: Any, names: Sequence[str] | None) -> tuple[str, list[pl.Series], dict[str, Any]]:
    """The column or pattern for an argument, its cells, and the columns left over. They are matched by name."""
    if isinstance(values, pl.LazyFrame):
        values = values.collect()
    if not (isinstance(values, Mapping) or hasattr(values, "columns")):
        return argument, [_series(argument, values)], {}
    keys = list(values if isinstance(values, Mapping) else getattr(values, "column_names", values.columns))
    headers = names_of(map(str, keys))
    if len(set(headers)) < len(headers) or not headers:
        raise DataError(f"`{argument}` needs one column for each class, and has {listed(headers)}.")
    if len(keys) == 1 and (argument == "y_true" or names is None or len(names) > 1):
        return argument, [_series(argument, values[keys[0]])], {}
    if names is not None and not set(names) <= set(headers):
        headers = _classes_of_headers(argument, headers, names)
    kept = {key: header for header, key in zip(headers, keys, strict=True) if names is None or header in names}
    cells = [_series(f"{argument}[{header}]", values[key]) for key, header in kept.items()]
    return f"{argument}[{PLACEHOLDER}]", cells, {f"{argument}.{key}": values[key] for key in keys if key not in kept}


def _classes_of_headers(argument: str, headers: list[str], names: Sequence[str]) -> list[str]:
    unnamed = ([str(i) for i in range(len(names))], [f"column_{i}" for i in range(len(names))])
    if headers in unnamed:
        return list(names)
    patterns = fitting_patterns(headers, set(names))
    found = fill(patterns[0], headers) if len(patterns) == 1 else {}
    if set(names) <= set(found.values()):
        return [found.get(header, "") for header in headers]
    raise DataError(
        f"The columns of `{argument}` ({listed(headers, 5)}) are not named after `classes` ({listed(names, 5)}). "
        "Rename them, or pass `.to_numpy()` to match them by position."
    )


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return series_of(name, list(map(_plain, values))) if values.dtype == pl.Object else values.alias(name)
    if hasattr(values, "toarray"):  # a SciPy sparse matrix
        values = values.toarray()
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    if isinstance(values, str | bytes | Mapping | set) or not (
        hasattr(values, "__array__") or isinstance(values, Sequence)
    ):
        raise DataError(f"`{name}` must be a list, an array or a data frame, not {type(values).__name__}.")
    try:
        array = np.asarray(values)
    except ValueError:  # rows of unlike lengths
        array = np.empty(0, object)
    # NumPy would turn a NaN in a list of names into the name "nan".
    if array.dtype.kind != "O" and not (array.dtype.kind == "U" and isinstance(values, Sequence)):
        return array_series(name, array, _PLACE)
    items = list(values) if isinstance(values, Sequence) else array.tolist()
    return series_of(name, items if set(map(type, items)) == {str} else list(map(_plain, items)))


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' blanks
        return None
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [item if isinstance(item, float) else _plain(item) for item in value]
    return None if isinstance(value, float) and value != value else value
