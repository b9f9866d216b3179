"""The rows under the header of a text file or sheet."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.formats.header import Header, is_number
from pytest_shipgate.read.formats.loaded import LoadedFile, is_unnamed
from pytest_shipgate.read.formats.source import Request
from pytest_shipgate.stats.arrays import Ints


def finish(frame: pl.DataFrame, header: Header, request: Request, locate: Callable[[int], str]) -> LoadedFile:
    """Empty rows are counted and dropped."""
    kept: Ints | None = None
    columns = frame.get_columns()
    all_text = all(column.dtype == pl.String for column in columns)
    if all_text and len(columns) > 1 and not all(map(is_number, header.names)):
        _refuse_repeated_header(columns, locate)
    if all_text or any(column.null_count() for column in columns):
        empty = empty_rows(columns)
        if empty.any():
            kept = np.flatnonzero(~empty.to_numpy())
    left_out = {"lines above the header": header.title_lines, "empty rows": 0}
    if kept is not None:
        left_out["empty rows"], frame = frame.height - len(kept), frame[kept]
    if header.headerless:
        whole = pl.first() if frame.width == 1 else pl.concat_arr(pl.all())
        frame = frame.select(whole.alias(request.bare_column))
    place = locate if kept is None else lambda row: locate(int(kept[row]))
    loaded = LoadedFile(request.name, frame, frame.height, place, left_out, header.headerless, header.stated_classes)
    return loaded._replace(doubt=header.doubt, opens_with_zero=header.opens_with_zero)


def _refuse_repeated_header(columns: list[pl.Series], locate: Callable[[int], str]) -> None:
    """The whole row must repeat it: one cell may well equal its heading, as `target` does."""
    rows = pl.Series(np.arange(len(columns[0])))
    for column in reversed(columns):
        # A pasted file brings its byte order mark, and `numpy.savetxt` its #.
        cells = column.gather(rows).fill_null("").str.strip_chars(' \t\ufeff"#').str.normalize("NFC")
        rows = rows.filter(cells == ("" if is_unnamed(column.name) else column.name.strip(' "#')))
        if rows.is_empty():
            return
    raise DataError(
        f"{locate(rows[0])}: the header is repeated here, as when files are pasted together. "
        "Remove this line, or list the files under `scores`."
    )


def empty_rows(columns: list[pl.Series]) -> pl.Series:
    if len(columns) == 1:
        return columns[0].is_null()  # a quoted "" is how a lone column holds a blank cell
    empty = pl.repeat(True, len(columns[0]), eager=True)
    for column in sorted(columns, key=lambda column: column.dtype == pl.String):  # numbers are quicker to test
        empty &= column.str.strip_chars().fill_null("") == "" if column.dtype == pl.String else column.is_null()
        if not empty.any():
            break
    return empty
