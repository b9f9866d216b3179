"""JSON in each of its usual forms, and the JSON Lines that `json_lines` cannot vouch for.

The `json` module is slow, but it names a bad line and shows a repeated key. Numbers stay text, as in a CSV file.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.files import RepeatedKeyError, without_repeats
from pytest_shipgate.read import limits
from pytest_shipgate.read.formats.discovery import is_part
from pytest_shipgate.read.formats.json_lines import read_regular_lines
from pytest_shipgate.read.formats.loaded import UNNAMED, LoadedFile, column_names, frame_of
from pytest_shipgate.read.formats.source import Request, refuse_long_lines, utf8_content

PAIRS = pl.List(pl.Struct({"label": pl.String, "score": pl.String}))
_LINES_NAME = re.compile(r"\.jsonl|^part-[0-9]{5}-[0-9a-f]{8}-")
_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats, parse_float=str, parse_int=str, parse_constant=str)


def read_json(request: Request) -> LoadedFile:
    content = utf8_content(request)
    if content.startswith(b"{") and b"\n{" in content:  # JSON Lines; a whole document may be one long line
        refuse_long_lines(content, request)
    file = read_regular_lines(content, request) or read_any_json(content, request)
    return file._replace(omits_blanks=is_part(request.path))


def read_any_json(content: bytes, request: Request) -> LoadedFile:
    values, lines = _values(content.decode("utf-8-sig"), request.name)
    if len(values) != 1 or _is_one_record(values[0], request):
        return _records(values, request, lambda row: f"{request.name}:{lines[row]}")

    def place(row: int) -> str:
        return f"{request.name}, record {row + 1}"

    document = values[0]
    if not isinstance(document, dict):
        return _records(document if isinstance(document, list) else [document], request, place)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _records(_split_records(document, place), request, place)
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    if not request.known_columns & {key.lower() for key in document}:
        wrapped = [key for key, value in lists.items() if len(lists) == 1 or isinstance(value[0], dict)]
        if len(wrapped) == 1:
            return _records(lists[wrapped[0]], request, place)
    return _columns(document, request, place)


def _is_one_record(document: Any, request: Request) -> bool:
    """A lone object is otherwise a whole table. Spark, though, writes JSON Lines under the name .json."""
    if not isinstance(document, dict):
        return False
    name = request.path.name.lower()
    plain = [not isinstance(value, list | dict) for value in document.values()]
    return bool(_LINES_NAME.search(name) or (is_part(request.path) and any(plain)) or (plain and all(plain)))


def _values(text: str, name: str) -> tuple[list[Any], list[int]]:
    """Every top-level value, with its line. So either extension may hold either format."""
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
            raise DataError(f"{name}:{line}: {error}. Keep one.") from None
        except RecursionError:
            raise DataError(f"{name}:{line}: values are nested too deeply. Write one flat record per sample.") from None
        values.append(value)
        lines.append(line)
        if len(values) == 2 and isinstance(value, dict):  # so these are records, and their keys are columns
            limits.check_columns(len(value), name)
    return values, lines


def _split_records(document: dict[str, Any], place: Callable[[int], str]) -> list[Any]:
    """pandas' `orient="split"`."""
    names = column_names([str(name) for name in document["columns"]], place(0))
    for row, values in enumerate(document["data"]):
        if not isinstance(values, list) or len(values) != len(names):
            raise DataError(f"{place(row)}: this row does not have one value per column. Export the file again.")
    return [dict(zip(names, values, strict=True)) for values in document["data"]]


def _columns(document: dict[str, Any], request: Request, place: Callable[[int], str]) -> LoadedFile:
    """An object of lists; or of objects, which are columns keyed by row (pandas' default) or records keyed by id."""
    columns = {key: value for key, value in document.items() if isinstance(value, list)}
    if columns or not all(isinstance(value, dict) for value in document.values()):
        return _part(columns, request, place)
    inner = dict.fromkeys(key for value in document.values() for key in value)
    if len(document) > len(inner) and not request.known_columns & {key.lower() for key in document}:
        key = UNNAMED.format(1) if any(name.lower() == "id" for name in inner) else "id"
        return _records([{key: name} | record for name, record in document.items()], request, place)
    columns = {key: [column.get(row) for row in inner] for key, column in document.items()}
    return _part({UNNAMED.format(1): list(inner)} | columns, request, place)


def _records(records: list[Any], request: Request, place: Callable[[int], str]) -> LoadedFile:
    objects = [isinstance(record, dict) for record in records]
    if not any(objects):
        return _part({request.bare_column: records}, request, place)._replace(headerless=True)
    if not all(objects):
        raise DataError(f"{place(objects.index(False))}: this is not an object like the other records. Remove it.")
    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_classes(len(keys), request.name)
    return _part({key: [record.get(key) for record in records] for key in keys}, request, place)


def _part(columns: dict[str, list[Any]], request: Request, place: Callable[[int], str]) -> LoadedFile:
    names = column_names(list(columns), request.name)
    frame = frame_of([series_of(*column) for column in zip(names, columns.values(), strict=True)], request.name)
    objects = {
        name: cells for name, cells in zip(names, columns.values(), strict=True) if frame[name].dtype.is_nested()
    }
    return LoadedFile(request.name, frame, frame.height, place, objects=objects)


def series_of(name: str, values: Sequence[Any]) -> pl.Series:
    """Python values as text, lists of text, or lists of a class and its score."""
    kinds = set(map(type, values))
    if kinds <= {str, type(None)}:
        return pl.Series(name, values, pl.String)
    if not kinds & {list, dict}:
        return pl.Series(name, [_text(value) for value in values], pl.String)
    lists = [value if value is None or isinstance(value, list) else [value] for value in values]
    # A pipeline that is called on one text wraps its answer in one more list.
    lists = [row[0] if row and len(row) == 1 and isinstance(row[0], list) else row for row in lists]
    if not any(isinstance(item, dict) for row in lists if row for item in row):
        return pl.Series(name, [row and [_text(item) for item in row] for row in lists], pl.List(pl.String))
    return pl.Series(name, [row and [pair for item in row for pair in _pairs(item)] for row in lists], PAIRS)


def _pairs(item: Any) -> list[dict[str, str | None]]:
    if not isinstance(item, dict):
        return [{"label": None, "score": _text(item)}]
    if "label" in item and "score" in item and (len(item) == 2 or not _all_numbers(item)):
        return [{"label": _text(item["label"]), "score": _text(item["score"])}]
    return [{"label": _text(label), "score": _text(score)} for label, score in item.items()]


def _all_numbers(item: dict[str, Any]) -> bool:
    """Then `label` and `score` are two of its classes."""
    return all(
        isinstance(value, str) and value.replace(".", "", 1).isdigit() and "." in value for value in item.values()
    )


def _text(value: Any) -> str | None:
    return None if value is None else str(value)
