"""Turning nested cells into plain columns and lists: paths into them, lists printed as text, and Spark vectors."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from pytest_shipgate.config.source import PLACEHOLDER, RANK
from pytest_shipgate.errors import DataError
from pytest_shipgate.files import without_repeats
from pytest_shipgate.read import limits
from pytest_shipgate.read.cells import MISSING, flatten, refuse_huge_cells
from pytest_shipgate.read.files import ExpectedColumns, LoadedFile
from pytest_shipgate.read.json import PAIRS_TYPE, series_from_values
from pytest_shipgate.stats.arrays import Bools
from pytest_shipgate.text import quoted

Step = str | int  # a key, or a position that may count from the end
_Nested = pl.Series | list[Any]  # a column's cells, as Polars or as Python holds them
_STEP = re.compile(r"\.([^.\[\]]+)|\[(?:(-?[0-9]{1,9})|(\{class\}|\{k\}))\]")
_CALL = r"(?:(?:np|numpy)\.[a-z]+[0-9]*_?|array|tensor|DenseVector)\("  # these only wrap a value
_OPENING = re.compile(rf"\s*(?:{_CALL})?[\[{{]")
_TOKEN = re.compile(rf"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"|{_CALL}|[\w.+=-]+|\S""")
_CONSTANTS = {"None": None, "null": None, "True": True, "true": True, "False": False, "false": False}
_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_RECORDS = re.compile(rf"(?:[\s\[]|{_CALL})*\{{")
_LIST_NUMBER = r"[-+]?(?:[0-9][0-9.]*(?:e[-+]?[0-9]+)?|nan|inf)"
_PLAIN_NUMBERS = rf"^\[\s*{_LIST_NUMBER}(?:(?:,\s*{_LIST_NUMBER})*|(?:\s+{_LIST_NUMBER})*)\s*\]$"
_HOLDS_A_SCORE = re.compile(r"[\[(:]\s*-?[0-9]+(\.[0-9]*|e-[0-9]+)(e[-+][0-9]+)?[\s,)}\]]")
_HOLDS_NAMES = re.compile(r"""\[\s*(np\.|['"0-9])""")  # unlike the class [MASK]
_PEEKED_ROWS = 20  # rows
_PEEKED_CHARACTERS = 200_000
_MAX_PEEKED_COLUMNS = 200  # a wider table has a column for each class
_SPARSE, _DENSE = 0, 1
_SCORE_LIST = pl.List(pl.Float64)
_VECTOR_FIELDS: dict[str, pl.DataType] = {
    "type": pl.Int64(),
    "size": pl.Int64(),
    "indices": pl.List(pl.Int64),
    "values": _SCORE_LIST,
}


def parse_path(text: str) -> list[Step] | None:
    """Split what follows a column's name, such as `[0].score`, into keys and positions.

    Return None if it is no path.

    >>> parse_path("[0].verdict.score")
    [0, 'verdict', 'score']
    """
    steps: list[Step] = []
    position = 0
    while position < len(text):
        if not (step := _STEP.match(text, position)):
            return None
        steps.append(step[1] or step[3] or int(step[2]))
        position = step.end()
    return steps or None


def is_path_into(name: str, column: str) -> bool:
    """Whether a name is a path that starts at this column."""
    return name.lower().startswith((f"{column.lower()}.", f"{column.lower()}["))


def add_path_columns(file: LoadedFile, names: Sequence[str]) -> LoadedFile:
    """Add a plain column for each name that is a path into nested cells, such as `reviews[0].score`.

    A path with `{class}` or `{k}` adds a column for each key or position that fits, with that in its name. Real
    columns that fit the name win. A path that leads nowhere in any row adds no column.
    """
    stored, added = file, []
    for name in names:
        if re.search(r"[.\[]", name) and not _fitting_keys(name, list(stored.schema), re.IGNORECASE):
            for column, cells in _path_columns(stored, name):
                file = file.with_column(column, cells)
                added.append(column)
    return file._replace(path_columns=added)


def _path_columns(file: LoadedFile, name: str) -> Iterator[tuple[str, pl.Series]]:
    """Yield the name and the cells of each column that a path leads to."""
    columns = list(file.schema)
    for cut in reversed([at for at, mark in enumerate(name) if mark in ".["]):
        start, steps = name[:cut], parse_path(name[cut:])
        roots = _fitting_keys(start, columns) or _fitting_keys(start, columns, re.IGNORECASE)
        if steps and roots:
            break
    else:
        return
    for root, stands_for in roots.items():
        if (nested := _nested_cells(file, str(root))) is None:
            continue
        paths = [(stands_for, steps)] if stands_for else _expand(nested, name, steps, file.name)
        for word, path in paths:
            found = _follow(nested, path)
            cells = series_from_values(name, found) if isinstance(found, list) else found
            if cells is not None and cells.null_count() < len(cells):
                yield name.replace(PLACEHOLDER, word).replace(RANK, word), cells


def _fitting_keys(pattern: str, keys: Sequence[Step], flags: int = 0) -> dict[Step, str]:
    """Return the keys that fit a name or a pattern, each with what its `{class}` or `{k}` stands for.

    >>> _fitting_keys("p_{class}", ["id", "p_cat"]), _fitting_keys("id", ["id", "p_cat"])
    ({'p_cat': 'cat'}, {'id': ''})
    """
    expression = re.escape(pattern).replace(re.escape(PLACEHOLDER), "(.+)").replace(re.escape(RANK), "([0-9]+)")
    fits = re.compile(expression, flags | re.DOTALL).fullmatch
    return {key: "".join(match.groups()) for key in keys if (match := fits(str(key)))}


def _expand(nested: _Nested, name: str, steps: list[Step], place: str) -> list[tuple[str, list[Step]]]:
    """Return the plain paths that a path stands for, each with the value of its `{class}` or `{k}`."""
    for at, step in enumerate(steps):
        if isinstance(step, str) and (PLACEHOLDER in step or RANK in step):
            keys = _fitting_keys(step, _keys_in(_follow(nested, steps[:at]), by_position=f"[{step}]" in name))
            limits.check_classes(len(keys), place)
            return [(word, [*steps[:at], key, *steps[at + 1 :]]) for key, word in keys.items()]
    return [("", steps)]


def _keys_in(nested: _Nested | None, by_position: bool) -> Sequence[Step]:
    """List the keys of the objects, or the positions of the lists, that any of these cells has.

    A map is stored as a list of pairs, so it has either.
    """
    if isinstance(nested, list):
        keys = dict.fromkeys(key for value in nested if isinstance(value, dict) for key in value)
        return [*keys, *range(max((len(value) for value in nested if isinstance(value, list)), default=0))]
    if nested is None or not nested.dtype.is_nested():
        return []
    if isinstance((cells := _as_list_or_struct(nested)).dtype, pl.Struct):
        return cells.struct.fields
    items, lengths = flatten(cells)
    if not by_position and (fields := _pair_fields(cells.dtype)):
        return items.struct.field(fields[0]).cast(pl.String).drop_nulls().unique(maintain_order=True).to_list()
    return range(lengths.max(initial=0))


def _nested_cells(file: LoadedFile, column: str) -> _Nested | None:
    """Return a column's cells for a path to follow, or None if they are plain."""
    if column in file.objects:
        return list(file.objects[column])
    cells = file.select([column]).to_series()
    if cells.dtype == pl.String and any(map(_OPENING.match, cells.drop_nulls().head(20))):
        return read_literals(cells, file.locate)
    return cells if cells.dtype.is_nested() else None


def _follow(nested: _Nested, steps: list[Step]) -> _Nested | None:
    """Follow a path into every cell. Return None if the column's type has no such path."""
    if isinstance(nested, list):
        return [_follow_value(value, steps) for value in nested]
    cells = nested
    for step in steps:
        cells = _as_list_or_struct(cells)
        if isinstance(step, int) and isinstance(cells.dtype, pl.List):
            cells = cells.list.get(step, null_on_oob=True)
        elif isinstance(cells.dtype, pl.Struct) and step in cells.struct.fields:
            cells = cells.struct.unnest().get_column(str(step))
        elif isinstance(step, str) and (fields := _pair_fields(cells.dtype)):
            key, value = (pl.element().struct.field(field) for field in fields)
            cells = cells.list.eval(value.filter(key.cast(pl.String) == step)).list.first()
        else:
            return None
    return cells


def _as_list_or_struct(cells: pl.Series) -> pl.Series:
    """Convert arrays and Parquet maps to lists. Any other column stays as it is."""
    if isinstance(cells.dtype, pl.Array):
        return cells.arr.to_list()
    is_map = cells.dtype.is_nested() and not isinstance(cells.dtype, pl.List | pl.Struct)
    return cells.to_physical() if is_map else cells


def _follow_value(value: Any, steps: list[Step]) -> Any:
    """Follow a path into one Python value. Return None where it leads nowhere."""
    for step in steps:
        if isinstance(step, str) and isinstance(value, dict):
            value = value.get(step)
        elif isinstance(step, int) and isinstance(value, list) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def _pair_fields(dtype: pl.DataType) -> list[str] | None:
    """Return the names of the key and value fields, if the type is a list of pairs, as a map is."""
    if isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct):
        fields = [field.name for field in dtype.inner.fields]
        return fields if fields in (["key", "value"], ["label", "score"]) else None
    return None


def read_literals(cells: pl.Series, place: Callable[[int], str]) -> list[Any]:
    """Parse each cell of a column of printed lists or objects."""
    values = []
    for row, text in enumerate(cells):
        try:
            values.append(None if (text or "").strip().lower() in MISSING else parse_literal(text))
        except ValueError as error:
            raise DataError(
                f"{place(row)}: {quoted(text)} in {quoted(cells.name)} cannot be read as a list or an object: {error}. "
                "Write the cells with `json.dumps(value.tolist())`, or save the table as Parquet."
            ) from None
    return values


def parse_literal(text: str) -> Any:
    """Parse a list or object as JSON, Python or NumPy printed it. Numbers stay text, as in the JSON reader.

    `ast.literal_eval` will not do: it knows neither `nan` nor `np.float32(0.5)`, and it joins NumPy's `['a' 'b']`
    into one name.

    >>> parse_literal("[np.float32(0.5), nan]"), parse_literal("['a' 'b']")
    (['0.5', 'nan'], ['a', 'b'])
    """
    tokens = (token[0] for token in _TOKEN.finditer(text))
    try:
        value = _parse_value(next(tokens), tokens)
    except StopIteration:
        raise ValueError("it is cut short") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if (extra := next(tokens, None)) is not None:
        raise ValueError(f"{quoted(extra)} follows its end")
    return value


def _parse_value(token: str, tokens: Iterator[str]) -> Any:
    """Parse the value that starts with `token`."""
    if token == "{":
        return without_repeats(_parse_items("}", tokens, _parse_pair))
    if token in _CLOSERS:
        return _parse_items(_CLOSERS[token], tokens, _parse_value)
    if token[0] in "'\"" and len(token) > 1:
        return unquote_string(token)
    if token.endswith("("):
        value = _parse_value(next(tokens), tokens)
        if (after := next(tokens)) not in (",", ")"):
            raise ValueError(f"{quoted(after)} is out of place")
        while after != ")":  # such as dtype=float32
            after = next(tokens)
        return value
    if token == "...":
        raise ValueError("NumPy left out its middle when it printed it")
    if not (token[0].isalnum() or token[0] in "+-."):
        raise ValueError(f"{quoted(token)} is out of place")
    return _CONSTANTS.get(token, token)


def _parse_pair(token: str, tokens: Iterator[str]) -> tuple[str, Any]:
    key = _parse_value(token, tokens)
    if next(tokens) != ":":
        raise ValueError(f"the key {quoted(key)} has no value")
    return str(key), _parse_value(next(tokens), tokens)


def _parse_items(closer: str, tokens: Iterator[str], read: Callable[[str, Iterator[str]], Any]) -> list[Any]:
    """Parse items up to the closing bracket.

    They are separated by commas or by blanks. A mix of both, as in `[0,1 0,9]`, comes from decimal commas, and is
    refused.
    """
    items, commas = [], set()
    token = next(tokens)
    while token != closer:
        items.append(read(token, tokens))
        if (token := next(tokens)) != closer:
            commas.add(token == ",")
            token = next(tokens) if token == "," else token
    if len(commas) > 1:
        raise ValueError("some items are parted by commas and some are not")
    return items


def unquote_string(token: str) -> str:
    """Return the text of a quoted JSON or Python string."""
    if "\\" not in token:
        return token[1:-1]
    try:
        return str(json.loads(token))
    except ValueError:
        try:
            return str(ast.literal_eval(token))
        except SyntaxError:
            raise ValueError(f"{quoted(token)} has a bad escape") from None


def convert_printed_lists(file: LoadedFile, expected: ExpectedColumns) -> LoadedFile:
    """Convert score lists that were printed into text cells to real lists, as JSON or Parquet would hold them.

    A column that the config does not name is looked at only if the file has no score column.
    """
    schema = file.schema
    score_names = {name.lower() for name in expected.scores}
    text_names = {name.lower() for name in expected.text}
    if named := [column for column in schema if column.lower() in score_names]:
        found = _printed_columns(file, named, _OPENING)
        if pl.List(pl.String) in found.values():  # a printed list of classes may stand beside the scores
            found |= _printed_columns(file, [column for column in schema if column.lower() in text_names], _HOLDS_NAMES)
    elif len(schema) <= _MAX_PEEKED_COLUMNS:
        found = _printed_columns(
            file, [column for column in schema if column.lower() not in text_names], _HOLDS_A_SCORE
        )
    else:
        return file
    converted = file
    for column, dtype in found.items():
        converted = converted.with_derived(column, dtype, partial(_read_printed_lists, file, column))
    return converted


def _printed_columns(file: LoadedFile, columns: list[str], sign: re.Pattern[str]) -> dict[str, pl.DataType]:
    """Return those of the columns that hold printed lists, each with the type of its lists."""
    return {column: dtype for column in columns if (dtype := _printed_type(file, column, sign))}


def _printed_type(file: LoadedFile, column: str, sign: re.Pattern[str]) -> pl.DataType | None:
    """Return the type of list that a text column prints, if most of its first cells are lists and `sign` is found."""
    if file.schema[column] != pl.String:
        return None
    cells = [cell for cell in file.select([column], _PEEKED_ROWS).to_series().to_list() if cell]
    printed = [cell for cell in cells if _OPENING.match(cell)]
    if not printed or 2 * len(printed) < len(cells):
        return None
    first = next((cell for cell in printed if len(cell) > 2), printed[0])[:_PEEKED_CHARACTERS]
    if not sign.search(first):
        return None
    return PAIRS_TYPE if _RECORDS.match(first) else pl.List(pl.String)


def _read_printed_lists(file: LoadedFile, column: str) -> pl.Series:
    cells = file.select([column]).to_series()
    refuse_huge_cells(cells, file.locate)
    if cells.str.contains(_PLAIN_NUMBERS).all():  # the usual case, which needs no loop
        return cells.str.extract_all(r"[^\[\],\s]+")
    return series_from_values(column, read_literals(cells, file.locate))


def convert_spark_vectors(file: LoadedFile) -> LoadedFile:
    """Convert Spark ML vectors, dense and sparse, to lists of scores.

    None is read until it is asked for, since a `features` vector beside the scores may be huge.
    """
    stored = file
    for column, dtype in file.schema.items():
        if isinstance(dtype, pl.Struct):
            keys = {field.name for field in dtype.fields}
        else:
            first = next((value for value in file.objects.get(column, ()) if value is not None), None)
            keys = set(first) if isinstance(first, dict) else set()
        if {"type", "values"} <= keys <= set(_VECTOR_FIELDS):
            file = file.with_derived(column, _SCORE_LIST, partial(_read_vectors, stored, column))
    return file


def _vector_fields(file: LoadedFile, column: str) -> list[pl.Series]:
    """Return the type, size, indices and values of a column of vectors."""
    if column in file.objects:
        cells = [value if isinstance(value, dict) else {} for value in file.objects[column]]
        stored = pl.DataFrame([series_from_values(name, [cell.get(name) for cell in cells]) for name in _VECTOR_FIELDS])
    else:
        stored = file.select([column]).to_series().struct.unnest()
    filled = {field.name: field for field in stored.get_columns() if field.null_count() < len(field)}
    return [filled.get(name, pl.Series().clear(file.height)).cast(dtype) for name, dtype in _VECTOR_FIELDS.items()]


def _read_vectors(file: LoadedFile, column: str) -> pl.Series:
    """Convert a column of vectors to lists, filling the sparse ones with zeros."""
    kind, size, indices, values = _vector_fields(file, column)

    def refuse(bad: Bools, rows: np.typing.NDArray[np.integer], problem: str) -> None:
        if bad.any():
            place = file.locate(int(rows[bad.argmax()]))
            raise DataError(f"{place}: the vector in {quoted(column)} {problem}. Export the scores again.")

    refuse((~kind.is_in([_SPARSE, _DENSE])).fill_null(False).to_numpy(), np.arange(len(kind)), "is of no known type")
    is_sparse = (kind == _SPARSE).fill_null(False)
    if not is_sparse.any():
        return values
    rows = is_sparse.arg_true().to_numpy()
    sizes = size.filter(is_sparse).fill_null(0).to_numpy()
    width = int(sizes[0])
    refuse((sizes != width) | (sizes < 1), rows, "has no size, or not that of the first")
    limits.check_classes(width, f"{file.name}, column {quoted(column)}")
    positions, lengths = flatten(indices.filter(is_sparse))
    scores, score_lengths = flatten(values.filter(is_sparse))
    refuse(lengths != score_lengths, rows, "does not have one value for each index")
    owner, index = np.repeat(np.arange(len(rows), dtype=np.int64), lengths), positions.fill_null(-1).to_numpy()
    disordered = np.diff(owner * width + index, prepend=-1) <= 0
    refuse((index < 0) | (index >= width) | disordered, rows[owner], "has an index that is repeated or out of place")
    matrix = np.zeros((len(rows), width))  # what a sparse vector leaves out is 0
    matrix[owner, index] = scores.to_numpy()
    filled = pl.Series(matrix.ravel()).reshape(matrix.shape).arr.to_list()
    source = np.arange(len(values), dtype=np.int64)
    source[rows] = len(values) + np.arange(len(rows))
    return pl.concat([values, filled.alias(values.name)]).gather(source)
