"""Converting cells to names, numbers and flags (yes or no), whichever format held them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import cast

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Coded
from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.text import quoted

# How R, pandas and spreadsheets write a missing value. Among class names these are names like any other.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "null", "none")
MISSING_OR_NAN = (*MISSING, "nan")
# Numbers as programs print them. 007 and 1.10 are not, and show that their column holds names.
_PRINTED_NUMBER = r"^([-+]?(0|[1-9][0-9]*)([.,]0+|[.,][0-9]*[1-9])?|-?[0-9]\.[0-9]+[eE][-+][0-9]+)$"
_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+$"
_MAY_BE_A_NUMBER = (
    r"\p{N}|\u221e|^[-+]?(inf|infinity|true|false|yes|no|[tfyn]|"
    r"zero|one|two|three|four|five|six|seven|eight|nine|ten)\.?$"
)
_WORDS = {"1": True, "+1": True, "true": True, "yes": True, "0": False, "-1": False, "false": False, "no": False}
_LETTERS = {"y": True, "n": False, "t": True, "f": False}
# A letter is a flag only among its own kind: N and F are also classes of heartbeat.
_KINDS = ({"y", "n", "yes", "no"}, {"t", "f", "true", "false"})


def _as_strings(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Time:  # a cast would drop the parts of a second
        return cells.dt.to_string("%H:%M:%S%.f")
    try:
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:  # such as a UUID's bytes or a duration, which still tell rows apart
        return cells.bin.encode("hex") if cells.dtype == pl.Binary else cells.to_physical().cast(pl.String)


def as_text(cells: pl.Series) -> pl.Series:
    """Convert cells to names: stripped, in composed Unicode, and "" where blank. A number stored as 3.0 becomes "3".

    >>> as_text(pl.Series([3.0, 2.5, None])).to_list()
    ['3', '2.5', '']
    """
    if cells.dtype.is_integer():
        return cells.cast(pl.String).fill_null("")
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.String).str.to_titlecase().fill_null("")
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    text = _as_strings(cells).str.strip_chars().fill_null("")
    if text.str.len_bytes().sum() != text.str.len_chars().sum():
        text = text.str.normalize("NFC")
    # The first cells rule out most columns of names, before all are searched.
    numbers = cells.dtype.is_numeric() or (_are_printed_numbers(text.head(20)) and _are_printed_numbers(text))
    if not numbers or not text.str.contains(r"[.,eE]").any():
        return text
    if text.str.contains(_THOUSANDS).any() and text.str.contains(r"^-?[0-9]+$").any():
        return text  # beside 10, the name 10,000 has no decimal comma
    value = text.cast(pl.Float64, strict=False)
    whole = (text.str.contains("[eE]") & (value == value.round()) & (value.abs() < 2.0**53)).fill_null(False)
    text = value.cast(pl.Int64, strict=False).cast(pl.String).zip_with(whole, text)
    return text.str.replace(r"[.,]0+$", "").str.replace(r"^-0$", "0")


def _are_printed_numbers(text: pl.Series) -> bool:
    """Whether every cell is blank, or a number as a program would print it."""
    return (text.str.contains(_PRINTED_NUMBER) | text.is_in(["", "NA"])).all()


def names_of(texts: Iterable[str]) -> list[str]:
    """Normalise some texts as `as_text` normalises cells."""
    names = list(texts)
    return as_text(pl.Series(names, dtype=pl.String)).to_list() if names else names


def is_missing(value: str) -> bool:
    """Whether a value is one of the usual ways to write a blank."""
    return value.lower() in MISSING_OR_NAN


def number_of(text: str) -> float | None:
    """Return the number that a label spells, if any. A name such as 007 or 10,000 spells none.

    >>> number_of("0,8"), number_of("1E+00"), number_of("007")
    (0.8, 1.0, None)
    """
    plain = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    if re.match("0[0-9]", plain) or re.match(_THOUSANDS, plain):
        return None
    try:
        return float(plain.replace(",", "."))
    except ValueError:
        return None


def with_plain_flags(coded: Coded) -> Coded:
    """Write 0, 1 and -1 plainly. Beside a word such as NaN, or as 0E+00, they are still spelt as in the file."""
    numbers = map(number_of, coded.values)
    return coded.renamed(
        str(int(number)) if number is not None and number in (0, 1, -1) else value
        for value, number in zip(coded.values, numbers, strict=True)
    )


def matching_values(typed: str, values: Sequence[str]) -> set[str]:
    """Return the values that a text from the config means: itself, or else the same number, truth value or day.

    >>> matching_values("1", ["1.0", "01", "2.0"])
    {'1.0'}
    """

    def meaning(text: str) -> object:
        if (number := number_of(text)) is not None:
            return number
        return text.lower() if text.lower() in ("true", "false") else re.sub(r"[ T]00:00:00(\.0+)?$", "", text)

    if typed in values and typed.lower() not in ("true", "false"):
        return {value for value in values if unicodedata.normalize("NFKC", value) == typed} | {typed}
    wanted = meaning(typed)
    return {value for value in values if meaning(value) == wanted}


def encode(cells: pl.Series, check_size: Callable[[int], None]) -> Coded:
    """Convert a column to codes and its distinct names. `check_size` is called with their number, and may refuse it.

    >>> coded = encode(pl.Series(["dog", "cat", " dog"]), check_size=lambda size: None)
    >>> [coded.values[code] for code in coded.codes], sorted(coded.values)
    (['dog', 'cat', 'dog'], ['cat', 'dog'])
    """
    if (cells.dtype.is_integer() or cells.dtype == pl.Boolean) and len(cells) and not cells.null_count():
        coded = _encode_integers(cells)
        check_size(len(coded.values))
        return coded
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    text = (as_text(cells) if cells.dtype == pl.Boolean else _as_strings(cells)).fill_null("")
    distinct = text.unique().sort()
    check_size(len(distinct))
    codes = text.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return Coded(compact_codes(codes, len(distinct)), distinct.to_list()).renamed(as_text(distinct).to_list())


def _encode_integers(cells: pl.Series) -> Coded:
    """Encode integers or booleans, as labels and folds mostly are, without turning every cell into text."""
    lowest, highest = (int(cast(int, end)) for end in (cells.min(), cells.max()))
    if lowest < 0 or highest > 255:
        distinct = cells.unique().sort()
        codes = compact_codes(distinct.search_sorted(cells).to_numpy(), len(distinct))
        return Coded(codes, as_text(distinct).to_list())
    codes = cells.cast(pl.UInt8).to_numpy()
    content = codes.tobytes()  # a search in bytes stops at the first match, unlike `unique`
    present = [number for number in range(highest + 1) if number in content]
    if len(present) <= highest:  # with gaps, the numbers are not their own codes
        codes = np.searchsorted(present, np.arange(highest + 1)).astype(np.uint8).take(codes)
    return Coded(codes, as_text(pl.Series(present).cast(cells.dtype)).to_list())


def compact_codes(codes: Ints, size: int) -> Ints:
    """Store codes under `size` in one byte each where they fit. Labels and folds are kept for every row."""
    return codes.astype(np.uint8 if size <= 256 else np.int64, copy=False)


def _strip_number(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars().str.replace("\u2212", "-", literal=True)


def looks_numeric(cells: pl.Series) -> bool:
    """Whether most of the first cells of a text column are numbers.

    So one bad cell is reported, and does not hide the column.
    """
    text = _strip_number(cells.drop_nulls().head(50))
    text = text.filter(~text.str.to_lowercase().is_in(MISSING))
    parsed = text.str.replace(",", ".", literal=True).str.strip_suffix("%").cast(pl.Float64, strict=False)
    return 2 * parsed.null_count() < len(parsed)


def holds_one_each(cells: pl.Series) -> bool:
    """Whether no cell in a column of lists has more than one plain item."""
    if isinstance(cells.dtype, pl.Array):
        return cells.dtype.size == 1 and not cells.dtype.inner.is_nested()
    return isinstance(cells.dtype, pl.List) and not cells.dtype.inner.is_nested() and cells.list.len().max() == 1


def as_numbers(cells: pl.Series, place: Callable[[int], str], words_are_blank: bool = False) -> tuple[Floats, Ints]:
    """Convert cells to numbers. Return the values, with -inf for blanks, and the rows that are blank.

    A list of one number counts as that number. With `words_are_blank`, a word such as ERROR is a blank too.

    >>> values, blank = as_numbers(pl.Series(["0,5", "NA", "2"]), place=str)
    >>> values.tolist(), blank.tolist()
    ([0.5, -inf, 2.0], [1])
    """
    if isinstance(cells.dtype, pl.List | pl.Array) and holds_one_each(cells):
        cells = (cells.list if isinstance(cells.dtype, pl.List) else cells.arr).first()
    if not (cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null)):
        cells = _parse_numbers(cells, place, words_are_blank)
    elif cells.dtype != pl.Float32:
        cells = cells.cast(pl.Float64)
    if not cells.null_count():
        return cells.to_numpy(), np.empty(0, np.int64)
    return cells.fill_null(-np.inf).to_numpy(), cells.is_null().arg_true().to_numpy()


def are_words(cells: pl.Series) -> pl.Series:
    """Mark the cells of text that cannot be a number, however it is spelt.

    >>> are_words(pl.Series(["Invalid SMILES", "#DIV/0!", "95%", "p=0.9", "True", "-inf"])).to_list()
    [True, True, False, False, False, False]
    """
    text = _strip_number(cells).str.to_lowercase()
    return (text == "#div/0!") | ~text.str.contains(_MAY_BE_A_NUMBER)


def _parse_numbers(cells: pl.Series, place: Callable[[int], str], words_are_blank: bool) -> pl.Series:
    """Parse text as numbers, with a decimal point or a decimal comma, and refuse what is unclear."""

    def refuse(bad: pl.Series, problem: str) -> None:
        if bad.any():
            row = int(bad.arg_true()[0])
            # In a column without any number, the cell may be an id or a text.
            has_numbers = cells.dtype == pl.String and cells.str.contains(r"^\s*[-+\u2212$€£(]?[.,]?[0-9]").any()
            is_safe = (has_numbers or cells.dtype.is_nested()) and cells.name.lower() != "id"
            shown = quoted(cells[row : row + 1].to_list()[0]) if is_safe else "the cell"
            raise DataError(f"{place(row)}: {shown} in {quoted(cells.name)} {problem}")

    if cells.dtype.is_nested():
        refuse(cells.is_not_null(), "is not a number. Name another column.")
    if cells.dtype == pl.Binary:
        with suppress(pl.exceptions.PolarsError):  # some writers do not mark text as such
            cells = cells.cast(pl.String)
    if cells.dtype.is_temporal() or cells.dtype == pl.Binary:
        refuse(cells.is_not_null(), f"is not a number: the column's type is {cells.dtype}. Save it as numbers.")
    if cells.dtype == pl.String and (plain := cells.cast(pl.Float64, strict=False)).null_count() == cells.null_count():
        return plain
    text = _strip_number(cells)
    if words_are_blank:
        text = pl.select(pl.when(~are_words(text)).then(text)).to_series()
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
    """Return the items of a column of lists, and how many each row has.

    >>> items, lengths = flatten(pl.Series([["a", "b"], [], ["c"]]))
    >>> items.to_list(), lengths.tolist()
    (['a', 'b', 'c'], [2, 0, 1])
    """
    if isinstance(cells.dtype, pl.Array):
        if not cells.null_count():
            return cells.rechunk().reshape((-1,)), np.broadcast_to(np.int64(cells.dtype.size), len(cells))
        cells = cells.arr.to_list()
    lengths = cells.list.len().fill_null(0)
    # Some versions of Polars repeat items when they reshape lists that were sliced, or are in pieces.
    return cells.filter(lengths > 0).explode(), lengths.to_numpy().astype(np.int64)


def refuse_huge_cells(cells: pl.Series, place: Callable[[int], str]) -> None:
    """Refuse a cell of text that is over the limit."""
    if cells.dtype != pl.String or cells.estimated_size() <= limits.MAX_TEXT_BYTES:
        return
    if (huge := cells.str.len_bytes() > limits.MAX_TEXT_BYTES).any():
        raise limits.too_long_error(place(int(huge.arg_true()[0])), f"the cell in {quoted(cells.name)}")


def flag_of(value: str) -> bool | None:
    """Return True for a word that means yes, False for one that means no, and None for any other."""
    return _WORDS.get(value.lower(), _LETTERS.get(value.lower()))


def are_flags(values: Iterable[str], letters: bool = True) -> bool:
    """Whether all values mean yes, no or blank. With `letters`, Y/N and T/F count too.

    >>> are_flags(["Y", "N", "NA"]), are_flags(["N", "F"])
    (True, False)
    """
    words = {value.lower() for value in values if not is_missing(value)}
    return words <= _WORDS.keys() or (letters and any(words <= kind for kind in _KINDS))


def check_flags(coded: Coded, place: Callable[[int], str], column: str, remedy: str) -> None:
    """Refuse a column that holds anything but flags and blanks, or both 0 and -1."""
    if not are_flags(coded.values):
        odd = [value for value in coded.values if not are_flags([value], letters=False)]
        value = next((value for value in odd if flag_of(value) is None), odd[0])
        raise DataError(
            f"{place(coded.first(value))}: {quoted(value)} in {quoted(column)} is not one of 0/1, -1/+1, "
            f"true/false or yes/no. {remedy}"
        )
    if "0" in coded.values and "-1" in coded.values:
        rarer = min(("-1", "0"), key=lambda value: int((coded.codes == coded.values.index(value)).sum()))
        raise DataError(
            f"{place(coded.first(rarer))}: {quoted(column)} holds both 0 and -1, and one of them may mean "
            f"unlabelled. If so, list it under `unlabelled`. {remedy}"
        )


def are_indexes(values: Sequence[str], size: int) -> bool:
    """Whether all values are plain whole numbers from 0 to `size` - 1."""
    return all(value.isdecimal() and value == str(int(value[:9])) and int(value) < size for value in values)
