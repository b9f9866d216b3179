"""Lists and objects that JSON, Python or NumPy printed into a text cell.

`ast.literal_eval` will not do: it knows neither `nan` nor `np.float32(0.5)`, and it joins NumPy's `['a' 'b']` into
one name. Numbers stay text, as in the JSON reader.
"""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.files import without_repeats
from pytest_shipgate.read.table.cells import MISSING
from pytest_shipgate.text import quoted

CALL = r"(?:(?:np|numpy)\.[a-z]+[0-9]*_?|array|tensor|DenseVector)\("  # these only wrap a value
OPENING = re.compile(rf"\s*(?:{CALL})?[\[{{]")
_TOKEN = re.compile(rf"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"|{CALL}|[\w.+=-]+|\S""")
_WORDS = {"None": None, "null": None, "True": True, "true": True, "False": False, "false": False}
_CLOSERS = {"[": "]", "(": ")", "{": "}"}


def read_literals(cells: pl.Series, place: Callable[[int], str]) -> list[Any]:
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
    tokens = (token[0] for token in _TOKEN.finditer(text))
    try:
        value = _value(next(tokens), tokens)
    except StopIteration:
        raise ValueError("it is cut short") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if (extra := next(tokens, None)) is not None:
        raise ValueError(f"{quoted(extra)} follows its end")
    return value


def _value(token: str, tokens: Iterator[str]) -> Any:
    if token == "{":
        return without_repeats(_items("}", tokens, _pair))
    if token in _CLOSERS:
        return _items(_CLOSERS[token], tokens, _value)
    if token[0] in "'\"" and len(token) > 1:
        return unquoted(token)
    if token.endswith("("):
        value = _value(next(tokens), tokens)
        if (after := next(tokens)) not in (",", ")"):
            raise ValueError(f"{quoted(after)} is out of place")
        while after != ")":  # such as dtype=float32
            after = next(tokens)
        return value
    if token == "...":
        raise ValueError("NumPy left out its middle when it printed it")
    if not (token[0].isalnum() or token[0] in "+-."):
        raise ValueError(f"{quoted(token)} is out of place")
    return _WORDS.get(token, token)


def _pair(token: str, tokens: Iterator[str]) -> tuple[str, Any]:
    key = _value(token, tokens)
    if next(tokens) != ":":
        raise ValueError(f"the key {quoted(key)} has no value")
    return str(key), _value(next(tokens), tokens)


def _items(closer: str, tokens: Iterator[str], read: Callable[[str, Iterator[str]], Any]) -> list[Any]:
    """Parted by commas or by blanks. A mix of both, as in `[0,1 0,9]`, comes from decimal commas."""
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


def unquoted(token: str) -> str:
    if "\\" not in token:
        return token[1:-1]
    try:
        return str(json.loads(token))
    except ValueError:
        try:
            return str(ast.literal_eval(token))
        except SyntaxError:
            raise ValueError(f"{quoted(token)} has a bad escape") from None
