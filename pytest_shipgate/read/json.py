"""Reading JSON and JSON Lines.

Polars reads regular JSON Lines. Anything else goes to the `json` module, which is slow, but names a bad line and shows
a repeated key.
"""

from __future__ import annotations

import codecs
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.files import RepeatedKeyError, without_repeats
from pytest_shipgate.read import limits
from pytest_shipgate.read.files import (
    UNNAMED,
    USE_A_FUNCTION,
    LoadedFile,
    Request,
    clean_column_names,
    count_characters,
    make_frame,
    refuse_long_lines,
    utf8_content,
)
from pytest_shipgate.read.folders import is_part
from pytest_shipgate.read.header import SAMPLE_RECORDS
from pytest_shipgate.text import listed

PAIRS_TYPE = pl.List(pl.Struct({"label": pl.String, "score": pl.String}))
_LINES_NAME = re.compile(r"\.jsonl|^part-[0-9]{5}-[0-9a-f]{8}-")
_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats, parse_float=str, parse_int=str, parse_constant=str)
_MARKS = ':"'
_PLAIN = {str: pl.String(), int: pl.Float64(), float: pl.Float64(), bool: pl.Boolean()}
_MAX_KEYS = 2000
_MOST_PLAIN_KEYS = 20  # more keys than this, and than rows, are likely to be ids


def read_json(request: Request) -> LoadedFile:
    """Read a JSON or JSON Lines file."""
    content = utf8_content(request)
    if content.startswith(b"{") and b"\n{" in content:  # JSON Lines; a whole document may be one long line
        refuse_long_lines(content, request)
    file = read_regular_lines(content, request) or read_any_json(content, request)
    if not request.knows(file.schema) and not file.headerless and len(file.schema) > max(file.height, _MOST_PLAIN_KEYS):
        problem = "its keys seem to be ids, and were taken for columns. Write a record for each sample, with its `id`."
        file = file._replace(doubt=DataError(f"{request.name}: {problem}"))
    return file._replace(omits_blanks=is_part(request.path))


def read_any_json(content: bytes, request: Request) -> LoadedFile:
    """Read any usual form of JSON with the `json` module. Numbers stay text, as in a CSV file.

    >>> from pathlib import Path
    >>> read_any_json(b'[{"label": "cat", "score": 0.90}]', Request(Path("s.json"), "s.json")).frame.rows()
    [('cat', '0.90')]
    """
    values, lines = _decode_values(content.decode("utf-8-sig"), request.name)
    if len(values) != 1 or _is_one_record(values[0], request):
        return _load_records(values, request, lambda row: f"{request.name}:{lines[row]}")

    def place(row: int) -> str:
        return f"{request.name}, record {row + 1}"

    document = values[0]
    if not isinstance(document, dict):
        return _load_records(document if isinstance(document, list) else [document], request, place)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _load_records(_records_of_split(document, place), request, place)
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    if not request.knows(document):
        wrapped = [key for key, value in lists.items() if len(lists) == 1 or isinstance(value[0], dict)]
        if len(wrapped) == 1:
            return _load_records(lists[wrapped[0]], request, place)
    return _load_object(document, request, place)


def _is_one_record(document: Any, request: Request) -> bool:
    """Whether a file's only object is one record, and not a whole table.

    Spark writes JSON Lines under the name .json.
    """
    if not isinstance(document, dict):
        return False
    name = request.path.name.lower()
    plain = [not isinstance(value, list | dict) for value in document.values()]
    return bool(_LINES_NAME.search(name) or (is_part(request.path) and any(plain)) or (plain and all(plain)))


def _decode_values(text: str, name: str) -> tuple[list[Any], list[int]]:
    """Decode every top-level value, and return them with their lines. So either extension may hold either format."""
    values: list[Any] = []
    lines = []
    skip_space = json.decoder.WHITESPACE.match  # type: ignore[attr-defined]
    line, counted_to, position = 1, 0, 0
    while (position := skip_space(text, position).end()) < len(text):
        line += text.count("\n", counted_to, position)
        counted_to = position
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise DataError(
                f"{name}:{line if values else error.lineno}: not valid JSON ({error.msg}). "
                "The file may be truncated. Export it again, with `json.dump`."
            ) from None
        except RepeatedKeyError as error:
            # A record's keys are columns or classes. Those of a whole document may be ids.
            is_record = bool(values) or text.find("\n{", position) >= 0
            problem = str(error) if is_record else "an object has the same key twice"
            raise DataError(f"{name}:{line}: {problem}. Keep one.") from None
        except RecursionError:
            raise DataError(f"{name}:{line}: values are nested too deeply. Write one flat record per sample.") from None
        values.append(value)
        lines.append(line)
        if len(values) == 2 and isinstance(value, dict):  # so these are records, and their keys are columns
            limits.check_columns(len(value), name)
    return values, lines


def _records_of_split(document: dict[str, Any], place: Callable[[int], str]) -> list[Any]:
    """Return the records of a document that pandas wrote with `orient="split"`."""
    names = clean_column_names([str(name) for name in document["columns"]], place(0))
    for row, values in enumerate(document["data"]):
        if not isinstance(values, list) or len(values) != len(names):
            raise DataError(f"{place(row)}: this row does not have one value per column. Export the file again.")
    return [dict(zip(names, values, strict=True)) for values in document["data"]]


def _load_object(document: dict[str, Any], request: Request, place: Callable[[int], str]) -> LoadedFile:
    """Load a table that is one object.

    It holds lists, which are columns; or objects, which are columns keyed by row (pandas' default) or records keyed by
    id.
    """
    columns = {key: value for key, value in document.items() if isinstance(value, list)}
    if not columns and not all(isinstance(value, dict) for value in document.values()):
        raise DataError(
            f"{request.name}: it is one object, with the keys {listed(document)}, and no list of records is among "
            f"them. The records may lie deeper. {USE_A_FUNCTION}"
        )
    if columns:
        return _load_columns(columns, request, place)
    inner = dict.fromkeys(key for value in document.values() for key in value)
    if len(document) > len(inner) and not request.knows(document):
        key = UNNAMED.format(1) if any(name.lower() == "id" for name in inner) else "id"
        return _load_records([{key: name} | record for name, record in document.items()], request, place)
    columns = {key: [column.get(row) for row in inner] for key, column in document.items()}
    return _load_columns({UNNAMED.format(1): list(inner)} | columns, request, place)


def _load_records(records: list[Any], request: Request, place: Callable[[int], str]) -> LoadedFile:
    """Load a list of records, or a bare list of values."""
    objects = [isinstance(record, dict) for record in records]
    if not any(objects):
        return _load_columns({request.bare_column: records}, request, place)._replace(headerless=True)
    if not all(objects):
        raise DataError(f"{place(objects.index(False))}: this is not an object like the other records. Remove it.")
    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_classes(len(keys), request.name)
    return _load_columns({key: [record.get(key) for record in records] for key in keys}, request, place)


def _load_columns(columns: dict[str, list[Any]], request: Request, place: Callable[[int], str]) -> LoadedFile:
    names = clean_column_names(list(columns), request.name)
    frame = make_frame(
        [series_from_values(*column) for column in zip(names, columns.values(), strict=True)], request.name
    )
    objects = {
        name: cells for name, cells in zip(names, columns.values(), strict=True) if frame[name].dtype.is_nested()
    }
    return LoadedFile(request.name, frame, frame.height, place, objects=objects)


def series_from_values(name: str, values: Sequence[Any]) -> pl.Series:
    """Convert Python values to a column of text, of lists of text, or of lists of `{label, score}`."""
    kinds = set(map(type, values))
    if kinds <= {str, type(None)}:
        return pl.Series(name, values, pl.String)
    if not kinds & {list, dict}:
        return pl.Series(name, [_text_or_none(value) for value in values], pl.String)
    lists = [value if value is None or isinstance(value, list) else [value] for value in values]
    # A pipeline that is called on one text wraps its answer in one more list.
    lists = [row[0] if row and len(row) == 1 and isinstance(row[0], list) else row for row in lists]
    if not any(isinstance(item, dict) for row in lists if row for item in row):
        return pl.Series(name, [row and [_text_or_none(item) for item in row] for row in lists], pl.List(pl.String))
    return pl.Series(
        name, [row and [pair for item in row for pair in _class_score_pairs(item)] for row in lists], PAIRS_TYPE
    )


def _class_score_pairs(item: Any) -> list[dict[str, str | None]]:
    """Return the `{label, score}` pairs that one item of a list stands for."""
    if not isinstance(item, dict):
        return [{"label": None, "score": _text_or_none(item)}]
    if "label" in item and "score" in item and (len(item) == 2 or not _all_numbers(item)):
        return [{"label": _text_or_none(item["label"]), "score": _text_or_none(item["score"])}]
    return [{"label": _text_or_none(label), "score": _text_or_none(score)} for label, score in item.items()]


def _all_numbers(item: dict[str, Any]) -> bool:
    """Whether every value of an object is a decimal number. If so, its keys `label` and `score` are classes."""
    return all(
        isinstance(value, str) and value.replace(".", "", 1).isdigit() and "." in value for value in item.values()
    )


def _text_or_none(value: Any) -> str | None:
    return None if value is None else str(value)


class _IrregularError(Exception):
    """The file needs the slow reader."""


def read_regular_lines(content: bytes, request: Request) -> LoadedFile | None:
    """Read regular JSON Lines with Polars. Return None if it fails, or might have misread them.

    Polars lets a repeated key win, skips a key that it was not told of, and turns a number into text where text is
    expected. Each of these changes how many colons or quotes the file holds. So the result is used only if it accounts
    for all of them.
    """
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        schema = _infer_schema(content)
        frame = pl.read_ndjson(content, schema=schema)
        counts = count_characters(content, _MARKS + "\n")
        if not _accounts_for_all_marks(content, counts, frame):
            return None
        columns = [_match_slow_reader(column, request) for column in frame.get_columns()]
    except (_IrregularError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    names = clean_column_names(frame.columns, request.name)
    frame = pl.DataFrame([column.alias(name) for name, column in zip(names, columns, strict=True)])
    line_count = counts["\n"] if content.endswith(b"\n") else counts["\n"] + 1
    lines: Sequence[int] = range(1, frame.height + 1)
    if line_count != frame.height:  # some lines are blank
        lines = [number for number, line in enumerate(io.BytesIO(content), 1) if line.strip()]
    return LoadedFile(request.name, frame, frame.height, lambda row: f"{request.name}:{lines[row]}")


def _infer_schema(content: bytes) -> dict[str, pl.DataType]:
    """Infer the type of each key from the first records."""
    first = content[: 2**22].split(b"\n", SAMPLE_RECORDS)[:-1]
    try:
        records = [json.loads(line) for line in first if line.strip()]
    except (ValueError, RecursionError):
        raise _IrregularError from None
    if len(records) < 2 or not all(isinstance(record, dict) for record in records):
        raise _IrregularError
    schema = {key: _infer_type([record.get(key) for record in records]) for key in _all_keys(records)}
    _require_regular(bool(schema))
    return schema


def _all_keys(records: list[dict[str, Any]]) -> list[str]:
    keys = list(dict.fromkeys(key for record in records for key in record))
    if len(keys) > _MAX_KEYS or not all(key.isprintable() and not key.startswith(("^", "*")) for key in keys):
        raise _IrregularError
    return keys


def _infer_type(values: list[Any]) -> pl.DataType:
    """Infer the type of plain values, lists of them, `{class: score}` objects, or lists of `{label, score}`."""
    filled = [value for value in values if value is not None]
    if filled and all(isinstance(value, dict) for value in filled):
        keys = _all_keys(filled)
        if not keys or "label" in keys or "type" in keys:
            raise _IrregularError  # one prediction, or a Spark vector
        _require_regular(_infer_plain_type([value.get(key) for value in filled for key in keys]) == pl.Float64)
        return pl.Struct(dict.fromkeys(keys, pl.Float64))
    if filled and all(isinstance(value, list) for value in filled):
        items = [item for value in filled for item in value]
        if items and all(isinstance(item, dict) and item.keys() == {"label", "score"} for item in items):
            _require_regular(all(isinstance(item["label"], str) for item in items))
            return pl.List(pl.Struct({"label": pl.String, "score": pl.Float64}))
        _require_regular(_infer_plain_type(items) != pl.Boolean)
        return pl.List(_infer_plain_type(items))
    return _infer_plain_type(filled)


def _infer_plain_type(values: list[Any]) -> pl.DataType:
    """Return the one type that plain values share."""
    kinds = {_PLAIN.get(type(value)) for value in values if value is not None} or {pl.String()}
    if len(kinds) > 1 or (kind := kinds.pop()) is None:
        raise _IrregularError
    return kind


def _require_regular(regular: bool) -> None:
    """Hand the file to the slow reader unless the condition holds."""
    if not regular:
        raise _IrregularError


def _accounts_for_all_marks(content: bytes, counts: dict[str, int], frame: pl.DataFrame) -> bool:
    """Whether the frame explains every colon and quote that the file holds."""
    if _polars_reads_true_as_one() and (b"true" in content or b"false" in content):
        return False
    if b"\\" in content and re.search(rb"\\u003[aA]", content):  # a colon that the file does not show
        return False
    marks: Counter[str] = Counter()
    lines = cache(lambda: _record_lines(content, frame.height))
    for column in frame.get_columns():
        written = len(column) - column.null_count()
        if column.null_count():  # the key may be absent, or stand before a null
            key = pl.escape_regex(json.dumps(column.name, ensure_ascii=False))
            written += int(lines().filter(column.is_null()).str.contains(key + r"\s*:\s*null").sum())
        marks += _key_marks(column.name, written) + _value_marks(column.drop_nulls())
    return all(counts[mark] == marks[mark] for mark in _MARKS)


@cache
def _polars_reads_true_as_one() -> bool:
    """Whether Polars reads `true` as 1 in a column of numbers, as its older versions do."""
    try:
        pl.read_ndjson(b'{"a": true}', schema={"a": pl.Float64})
    except pl.exceptions.PolarsError:
        return False
    return True


def _record_lines(content: bytes, height: int) -> pl.Series:
    lines = pl.read_csv(content, has_header=False, separator="\x1f", quote_char=None, schema={"line": pl.String})
    filled = lines.to_series().filter(lines.to_series().str.contains("{", literal=True))
    _require_regular(len(filled) == height)
    return filled


def _key_marks(key: str, times: int) -> Counter[str]:
    """Count the colons and quotes of a key that is written so many times."""
    return Counter({mark: times * f'"{key}":'.count(mark) for mark in _MARKS})


def _value_marks(values: pl.Series) -> Counter[str]:
    """Count the colons and quotes that it takes to write these values."""
    if isinstance(values.dtype, pl.List):
        items = values.filter(values.list.len() > 0).explode()
        _require_regular(not items.null_count())
        return _value_marks(items)
    marks: Counter[str] = Counter()
    if isinstance(values.dtype, pl.Struct):
        for field in values.struct.unnest().get_columns():
            _require_regular(not field.null_count())
            marks += _key_marks(field.name, len(field)) + _value_marks(field)
    elif values.dtype == pl.String:
        # A NUL is what Polars makes of half a surrogate pair.
        _require_regular(not values.str.contains("\0", literal=True).any())
        marks.update({mark: int(values.str.count_matches(mark, literal=True).sum()) for mark in _MARKS})
        marks['"'] += 2 * len(values)
    return marks


def _match_slow_reader(column: pl.Series, request: Request) -> pl.Series:
    """Convert a column to the form that `read_any_json` gives, in which names are text.

    A number's spelling is lost by now. That matters for 1.10, so only whole numbers are taken as names.
    """
    if column.dtype == pl.Boolean:
        return column.cast(pl.String).str.to_titlecase()
    if isinstance(column.dtype, pl.Struct):
        fields = column.struct.unnest().get_columns()
        pairs = pl.concat_list(pl.struct(label=pl.lit(field.name), score=field) for field in fields)
        return pl.select(pl.when(column.is_not_null()).then(pairs)).to_series()
    if request.is_text(column.name) and column.dtype in (pl.Float64, pl.List(pl.Float64)):
        is_list = column.dtype.is_nested()
        numbers = column.explode() if is_list else column
        _require_regular(((numbers == numbers.floor()) & (numbers.abs() < 2.0**53)).all())
        if is_list:
            return column.cast(pl.List(pl.Int64)).cast(pl.List(pl.String))
        return column.cast(pl.Int64).cast(pl.String)
    return column
