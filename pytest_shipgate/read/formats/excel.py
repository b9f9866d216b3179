"""Excel workbooks, through the `excel` extra."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import polars as pl

from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.formats.body import finish
from pytest_shipgate.read.formats.header import SAMPLE_RECORDS, find_header
from pytest_shipgate.read.formats.loaded import LoadedFile
from pytest_shipgate.read.formats.source import Request, check_archive
from pytest_shipgate.text import did_you_mean, listed, quoted

if TYPE_CHECKING:
    from fastexcel import ExcelReader


def read_excel(request: Request) -> LoadedFile:
    try:
        import fastexcel
    except ImportError:
        raise DataError(
            f'{request.name}: Excel files need the `excel` extra. Run: pip install "pytest-shipgate[excel]"'
        ) from None
    check_archive(request)
    try:
        book = fastexcel.read_excel(request.path)
        sheet, text = _choose_sheet(book, request)
        numbers = _load(book, sheet, "float")
    except fastexcel.FastExcelError as error:
        raise OSError(error) from None

    def place(row: int) -> str:
        return f"{request.name}, sheet {quoted(sheet)}, row {row + 1}"

    header = find_header(_records(text), request, place)
    columns = []
    for name, words, values in zip(header.names, text[header.body :], numbers[header.body :], strict=True):
        if header.headerless or not request.is_text(name):
            # A number read as text is rounded, so take its exact value. A date is no number, though it has one.
            exact = (words.cast(pl.Float64, strict=False).is_not_null() & values.is_not_null()).fill_null(False)
            words = values.cast(pl.String).zip_with(exact & (words.str.contains(r"\.") | (values.abs() < 1)), words)
        columns.append(words.alias(name))
    return finish(pl.DataFrame(columns), header, request, lambda row: place(header.body + row))


def _load(book: ExcelReader, sheet: str, dtype: Literal["string", "float"]) -> pl.DataFrame:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _records(text: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in text.head(SAMPLE_RECORDS).iter_rows()]


def _choose_sheet(book: ExcelReader, request: Request) -> tuple[str, pl.DataFrame]:
    names, wanted = book.sheet_names, request.sheet
    if wanted is not None and not (request.is_truth and len(names) == 1):
        if wanted not in names:
            raise DataError(
                f"{request.name}: there is no sheet {quoted(wanted)}.{did_you_mean(wanted, names)} "
                f"Set `sheet` to one of {listed(names)}.",
                Fix("sheet", names),
            )
        names = [wanted]
    sheets = {name: _load(book, name, "string") for name in names}
    filled = [name for name in names if sheets[name].height] or names[:1]
    headed = [
        name
        for name in filled
        if any(cell.lower() in request.known_columns for record in _records(sheets[name]) for cell in record)
    ]
    if len(fitting := headed or filled) > 1:
        raise DataError(
            f"{request.name}: several sheets may hold the scores. Set `sheet` to one of {listed(fitting)}.",
            Fix("sheet", fitting),
        )
    return fitting[0], sheets[fitting[0]]
