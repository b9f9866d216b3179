"""Regular JSON Lines, as Polars reads it.

Polars lets a repeated key win, passes over a key that it was not told of, and turns a number into text where text is
expected. Each of these changes how many colons or quotes the file holds. So its result is taken only if it accounts
for every one of them; otherwise `json_records` reads the file, and names the fault if there is one.
"""

from __future__ import annotations

import codecs
import io
import json
import re
from collections import Counter
from functools import cache
from typing import Any

import polars as pl

from pytest_shipgate.read.formats.header import SAMPLE_RECORDS
from pytest_shipgate.read.formats.loaded import LoadedFile, column_names
from pytest_shipgate.read.formats.source import Request, occurrences

_MARKS = ':"'
_PLAIN = {str: pl.String(), int: pl.Float64(), float: pl.Float64(), bool: pl.Boolean()}
_MAX_KEYS = 2000


class _IrregularError(Exception):
    """The file needs the slow reader."""


def read_regular_lines(content: bytes, request: Request) -> LoadedFile | None:
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        schema = _schema(content)
        frame = pl.read_ndjson(content, schema=schema)
        counts = occurrences(content, _MARKS + "\n")
        if not _accounts_for(content, counts, frame):
            return None
        columns = [_as_slow_reader_gives(column, request) for column in frame.get_columns()]
    except (_IrregularError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    names = column_names(frame.columns, request.name)
    frame = pl.DataFrame([column.alias(name) for name, column in zip(names, columns, strict=True)])
    gapless = counts["\n"] + (not content.endswith(b"\n")) == frame.height
    lines = (
        range(1, frame.height + 1) if gapless else [n for n, line in enumerate(io.BytesIO(content), 1) if line.strip()]
    )
    return LoadedFile(request.name, frame, frame.height, lambda row: f"{request.name}:{lines[row]}")


def _schema(content: bytes) -> dict[str, pl.DataType]:
    """From the first records."""
    first = content[: 1 << 22].split(b"\n", SAMPLE_RECORDS)[:-1]
    try:
        records = [json.loads(line) for line in first if line.strip()]
    except (ValueError, RecursionError):
        raise _IrregularError from None
    if len(records) < 2 or not all(isinstance(record, dict) for record in records):
        raise _IrregularError
    schema = {key: _dtype([record.get(key) for record in records]) for key in _keys(records)}
    _expect(bool(schema))
    return schema


def _keys(records: list[dict[str, Any]]) -> list[str]:
    keys = list(dict.fromkeys(key for record in records for key in record))
    if len(keys) > _MAX_KEYS or not all(key.isprintable() and not key.startswith(("^", "*")) for key in keys):
        raise _IrregularError
    return keys


def _dtype(values: list[Any]) -> pl.DataType:
    """Plain values, lists of them, `{class: score}` objects, and lists of `{label, score}`."""
    filled = [value for value in values if value is not None]
    if filled and all(isinstance(value, dict) for value in filled):
        keys = _keys(filled)
        if not keys or "label" in keys or "type" in keys:
            raise _IrregularError  # one prediction, or a Spark vector
        _expect(_plain([value.get(key) for value in filled for key in keys]) == pl.Float64)
        return pl.Struct(dict.fromkeys(keys, pl.Float64))
    if filled and all(isinstance(value, list) for value in filled):
        items = [item for value in filled for item in value]
        if items and all(isinstance(item, dict) and item.keys() == {"label", "score"} for item in items):
            _expect(all(isinstance(item["label"], str) for item in items))
            return pl.List(pl.Struct({"label": pl.String, "score": pl.Float64}))
        _expect(_plain(items) != pl.Boolean)
        return pl.List(_plain(items))
    return _plain(filled)


def _plain(values: list[Any]) -> pl.DataType:
    kinds = {_PLAIN.get(type(value)) for value in values if value is not None} or {pl.String()}
    if len(kinds) > 1 or (kind := kinds.pop()) is None:
        raise _IrregularError
    return kind


def _expect(regular: bool) -> None:
    if not regular:
        raise _IrregularError


def _accounts_for(content: bytes, counts: dict[str, int], frame: pl.DataFrame) -> bool:
    if _takes_true_for_one() and (b"true" in content or b"false" in content):
        return False
    if b"\\" in content and re.search(rb"\\u003[aA]", content):  # a colon that the file does not show
        return False
    marks: Counter[str] = Counter()
    lines = cache(lambda: _lines(content, frame.height))
    for column in frame.get_columns():
        written = len(column) - column.null_count()
        if column.null_count():  # the key may be absent, or stand before a null
            key = pl.escape_regex(json.dumps(column.name, ensure_ascii=False))
            written += int(lines().filter(column.is_null()).str.contains(key + r"\s*:\s*null").sum())
        marks += _key_marks(column.name, written) + _value_marks(column.drop_nulls())
    return all(counts[mark] == marks[mark] for mark in _MARKS)


@cache
def _takes_true_for_one() -> bool:
    """Older versions of Polars do, in a column of numbers."""
    try:
        pl.read_ndjson(b'{"a": true}', schema={"a": pl.Float64})
    except pl.exceptions.PolarsError:
        return False
    return True


def _lines(content: bytes, height: int) -> pl.Series:
    lines = pl.read_csv(content, has_header=False, separator="\x1f", quote_char=None, schema={"line": pl.String})
    filled = lines.to_series().filter(lines.to_series().str.contains("{", literal=True))
    _expect(len(filled) == height)
    return filled


def _key_marks(key: str, times: int) -> Counter[str]:
    return Counter({mark: times * f'"{key}":'.count(mark) for mark in _MARKS})


def _value_marks(values: pl.Series) -> Counter[str]:
    if isinstance(values.dtype, pl.List):
        items = values.filter(values.list.len() > 0).explode()
        _expect(not items.null_count())
        return _value_marks(items)
    marks: Counter[str] = Counter()
    if isinstance(values.dtype, pl.Struct):
        for field in values.struct.unnest().get_columns():
            _expect(not field.null_count())
            marks += _key_marks(field.name, len(field)) + _value_marks(field)
    elif values.dtype == pl.String:
        _expect(not values.str.contains("\0", literal=True).any())  # what Polars makes of half a surrogate pair
        marks.update({mark: int(values.str.count_matches(mark, literal=True).sum()) for mark in _MARKS})
        marks['"'] += 2 * len(values)
    return marks


def _as_slow_reader_gives(column: pl.Series, request: Request) -> pl.Series:
    """Names are text. A number's spelling is lost by now, which matters for 1.10 but not for a whole one."""
    if column.dtype == pl.Boolean:
        return column.cast(pl.String).str.to_titlecase()
    if isinstance(column.dtype, pl.Struct):
        fields = column.struct.unnest().get_columns()
        pairs = pl.concat_list(pl.struct(label=pl.lit(field.name), score=field) for field in fields)
        return pl.select(pl.when(column.is_not_null()).then(pairs)).to_series()
    if request.is_text(column.name) and column.dtype in (pl.Float64, pl.List(pl.Float64)):
        is_list = column.dtype.is_nested()
        numbers = column.explode() if is_list else column
        _expect(((numbers == numbers.floor()) & (numbers.abs() < 2.0**53)).all())
        return (
            column.cast(pl.List(pl.Int64)).cast(pl.List(pl.String))
            if is_list
            else column.cast(pl.Int64).cast(pl.String)
        )
    return column
