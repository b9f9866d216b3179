"""What a cell means as a name, a number or a yes or no, whichever format held it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import cast

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Coded
from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.stats.arrays import Floats, Ints, narrow, sum_by
from pytest_shipgate.text import quoted

# How R, pandas and spreadsheets write a missing value. Among class names these are names like any other.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "null", "none")
MISSING_OR_NAN = (*MISSING, "nan")

# Numbers as programs print them. 007 and 1.10 are not, and show that their column holds names.
_PRINTED_NUMBER = r"^([-+]?(0|[1-9][0-9]*)([.,]0+|[.,][0-9]*[1-9])?|-?[0-9]\.[0-9]+[eE][-+][0-9]+)$"
_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+$"


def _as_strings(cells: pl.Series) -> pl.Series:
    try:
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:  # such as a UUID's bytes or a duration, which still tell rows apart
        return cells.bin.encode("hex") if cells.dtype == pl.Binary else cells.to_physical().cast(pl.String)


def as_text(cells: pl.Series) -> pl.Series:
    """Composed names without surrounding spaces. Blank is "", and a number stored as 3.0 is "3"."""
    if cells.dtype.is_integer():
        return cells.cast(pl.String).fill_null("")
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.String).str.to_titlecase().fill_null("")
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    text = _as_strings(cells).str.strip_chars().fill_null("")
    if text.str.len_bytes().sum() != text.str.len_chars().sum():
        text = text.str.normalize("NFC")
    numbers = cells.dtype.is_numeric() or all(
        (part.str.contains(_PRINTED_NUMBER) | part.is_in(["", "NA"])).all() for part in (text.head(20), text)
    )
    if not numbers or not text.str.contains(r"[.,eE]").any():
        return text
    if text.str.contains(_THOUSANDS).any() and text.str.contains(r"^-?[0-9]+$").any():
        return text  # beside 10, the name 10,000 has no decimal comma
    value = text.cast(pl.Float64, strict=False)
    whole = (text.str.contains("[eE]") & (value == value.round()) & (value.abs() < 2.0**53)).fill_null(False)
    text = value.cast(pl.Int64, strict=False).cast(pl.String).zip_with(whole, text)
    return text.str.replace(r"[.,]0+$", "").str.replace(r"^-0$", "0")


def names_of(texts: Iterable[str]) -> list[str]:
    names = list(texts)
    return as_text(pl.Series(names, dtype=pl.String)).to_list() if names else names


def is_missing(value: str) -> bool:
    return value.lower() in MISSING_OR_NAN


def matching(typed: str, values: Sequence[str]) -> set[str]:
    """The values that one typed in the config means: itself, or else the same number, truth value or day."""

    def meaning(text: str) -> object:
        with suppress(ValueError):
            return text if re.match("0[0-9]", text) else float(text)
        return text.lower() if text.lower() in ("true", "false") else re.sub(r"[ T]00:00:00(\.0+)?$", "", text)

    if typed in values and typed.lower() not in ("true", "false"):
        return {typed}
    wanted = meaning(typed)
    return {value for value in values if meaning(value) == wanted}


def _encode_small_integers(cells: pl.Series) -> Coded | None:
    """Labels and folds are mostly these, and need no hashing."""
    if not (cells.dtype.is_integer() or cells.dtype == pl.Boolean) or not len(cells) or cells.null_count():
        return None
    low, high = (cast(int, end) for end in (cells.min(), cells.max()))
    if not -(1 << 62) < low <= high < min(low + (1 << 16), 1 << 62):
        return None
    span = high - low + 1
    shifted = cells.cast(pl.Int64) - low if low else cells
    if shifted.dtype == pl.Boolean:  # Polars chooses between two bytes ten times as fast as it unpacks bits
        shifted = pl.select(pl.when(shifted).then(pl.lit(1, pl.UInt8)).otherwise(pl.lit(0, pl.UInt8))).to_series()
    # Piece by piece, since Polars would first join them at their full width.
    pieces = [piece.to_numpy() for piece in shifted.get_chunks()]
    offsets: Ints = np.concatenate(pieces, dtype=np.uint8 if span <= 256 else np.uint16, casting="unsafe")
    seen = np.arange(span) if span < 3 else np.flatnonzero(np.bincount(offsets[:20_000], minlength=span))
    if len(seen) < span:
        seen = np.flatnonzero(sum_by(offsets, span, None))
    if len(seen) < span:
        offsets = narrow(seen.searchsorted(np.arange(span)), len(seen)).take(offsets)
    return Coded(offsets, [str(type(low)(low + offset)) for offset in seen.tolist()])


def encode(cells: pl.Series, check_size: Callable[[int], None]) -> Coded:
    if coded := _encode_small_integers(cells):
        check_size(len(coded.values))
        return coded
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    text = (as_text(cells) if cells.dtype == pl.Boolean else _as_strings(cells)).fill_null("")
    distinct = text.unique().sort()
    check_size(len(distinct))
    codes = narrow(text.cast(pl.Enum(distinct)).to_physical().to_numpy(), len(distinct))
    return Coded(codes, distinct.to_list()).renamed(as_text(distinct).to_list())


def _spelled_plainly(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars().str.replace("\u2212", "-", literal=True)


def looks_numeric(cells: pl.Series) -> bool:
    """A column of text, by most of its cells, so that one bad cell is reported rather than hiding the column."""
    text = _spelled_plainly(cells.drop_nulls().head(50))
    text = text.filter(~text.str.to_lowercase().is_in(MISSING))
    parsed = text.str.replace(",", ".", literal=True).str.strip_suffix("%").cast(pl.Float64, strict=False)
    return 2 * parsed.null_count() < len(parsed)


def holds_one_each(cells: pl.Series) -> bool:
    """Whether no cell of a column of lists has more than one plain item."""
    if isinstance(cells.dtype, pl.Array):
        return cells.dtype.size == 1 and not cells.dtype.inner.is_nested()
    return isinstance(cells.dtype, pl.List) and not cells.dtype.inner.is_nested() and cells.list.len().max() == 1


def as_numbers(cells: pl.Series, place: Callable[[int], str]) -> tuple[Floats, Ints]:
    """The values, with -inf for blanks, and where the blanks are. A list of one is its item."""
    if isinstance(cells.dtype, pl.List | pl.Array) and holds_one_each(cells):
        cells = (cells.list if isinstance(cells.dtype, pl.List) else cells.arr).first()
    if not (cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null)):
        cells = _parse_numbers(cells, place)
    elif cells.dtype != pl.Float32:
        cells = cells.cast(pl.Float64)
    if not cells.null_count():
        return cells.to_numpy(), np.empty(0, np.int64)
    return cells.fill_null(-np.inf).to_numpy(), cells.is_null().arg_true().to_numpy()


def _parse_numbers(cells: pl.Series, place: Callable[[int], str]) -> pl.Series:
    def refuse(bad: pl.Series, problem: str) -> None:
        if bad.any():
            row = int(bad.arg_true()[0])
            raise DataError(f"{place(row)}: {quoted(cells[row])} in {quoted(cells.name)} {problem}")

    if cells.dtype.is_nested():
        refuse(cells.is_not_null(), "is not a number. Name another column.")
    if cells.dtype == pl.String and (plain := cells.cast(pl.Float64, strict=False)).null_count() == cells.null_count():
        return plain
    text = _spelled_plainly(cells)
    comma = text.str.contains(",", literal=True)
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        unread = numbers.is_null() & ~text.str.to_lowercase().is_in(MISSING)
        refuse(unread, "is not a number. Write a plain one, such as 0.95, without units or thousands separators.")
    if comma.any():
        if text.str.contains(".", literal=True).any():
            refuse(comma, "has a comma, and other cells have a decimal point. Write them all the same way.")
        if text.filter(comma).str.contains(_THOUSANDS).all():
            refuse(comma, "may have a decimal comma or a thousands separator. Use a decimal point, and no separator.")
    return numbers


def flatten(cells: pl.Series) -> tuple[pl.Series, Ints]:
    """The items of a column of lists, and how many each row has."""
    if isinstance(cells.dtype, pl.Array):
        if not cells.null_count():
            return cells.rechunk().reshape((-1,)), np.broadcast_to(np.int64(cells.dtype.size), len(cells))
        cells = cells.arr.to_list()
    lengths = cells.list.len().fill_null(0)
    # Some versions of Polars repeat items when they reshape lists that were sliced, or are in pieces.
    return cells.filter(lengths > 0).explode(), lengths.to_numpy().astype(np.int64)


def refuse_huge_cells(cells: pl.Series, place: Callable[[int], str]) -> None:
    if cells.dtype != pl.String or cells.estimated_size() <= limits.MAX_TEXT_BYTES:
        return
    if (huge := cells.str.len_bytes() > limits.MAX_TEXT_BYTES).any():
        raise limits.too_long(place(int(huge.arg_true()[0])), f"the cell in {quoted(cells.name)}")
