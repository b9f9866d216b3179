"""Reading when each sample happened: dates, timestamps, text or numbers. Only their order is used."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from datetime import datetime, time, timezone
from itertools import product
from typing import NamedTuple

import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.cells import MISSING_OR_NAN, as_numbers, looks_numeric
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.periods import Times
from pytest_shipgate.text import quoted

_USUAL_NAME = re.compile(
    r"((event|created?|creation|log|request|transaction|prediction|scored)[ _-]?)?(time[ _-]?stamp|date[ _-]?time|date)"
    r"|(event|created?|creation)[ _-]?(time|at|on)|(scored|predicted|logged|occurred)[ _-]?at|time|ts|ds|dt|day",
    re.IGNORECASE,
)
_STAMP_NAME = re.compile("time[ _-]?stamp|date|at$", re.IGNORECASE)  # a number under another name may be a duration
_ISO = "Write times as 2025-01-31 or 2025-01-31 14:30:00, or as numbers."
_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d")
_NAMED_MONTH = ("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y", "%a, %d %B %Y")
_DAY_FIRST, _MONTH_FIRST = ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"), ("%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y")
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%H", "%I:%M:%S %p", "%I:%M %p", "%H%M%S")
_ZONES = ("", "%#z", " %#z", " UTC", " GMT")
_YEAR_LAST = r"^[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}"
_WHOLE_YEAR = r"^[0-9]{4}|^[^:]*[-/. ][0-9]{4}([ T,]|$)"  # a parser would take 01/02/25 for a day in the year 1


class TimeColumn(NamedTuple):
    """A column of times, as numbers or as timestamps."""

    cells: pl.Series

    @property
    def order(self) -> Times:
        """Numbers that sort as the times do."""
        return self.cells.to_physical().to_numpy()

    def shown(self, row: int) -> str | float:
        """Return one time for a report: a number, or ISO text. One with a zone is given in UTC."""
        value = self.cells[row]
        if not isinstance(value, datetime):
            return value if isinstance(value, int) else float(value)
        if value.tzinfo:
            return value.astimezone(timezone.utc).isoformat()
        return value.date().isoformat() if value.time() == time() else value.isoformat()


def read_times(cells: pl.Series, place: Callable[[int], str], private: bool = False) -> TimeColumn:
    """Read a column of times, and refuse a blank or a time that could be read in two ways.

    No message shows a cell of a `private` column.

    >>> times = read_times(pl.Series(["31/01/2025", "02/01/2025 14:30"]), place=str)
    >>> times.shown(0), times.shown(1), times.order.argsort().tolist()
    ('2025-01-31', '2025-01-02T14:30:00', [1, 0])
    """
    reader = _Reader(cells, place, private)
    if cells.dtype.is_nested() or cells.dtype in (pl.Time, pl.Boolean, pl.Binary):
        reader.refuse(cells.is_not_null(), f"is not a date or a number. {_ISO}")
    if cells.dtype.is_temporal() or cells.dtype.is_numeric():
        reader.refuse_blank(cells.is_null() | cells.is_nan() if cells.dtype.is_float() else cells.is_null())
        if cells.dtype.is_numeric() or cells.dtype == pl.Duration:
            return TimeColumn(reader.numbers(cells.to_physical() if cells.dtype == pl.Duration else cells))
        return TimeColumn(cells.cast(pl.Datetime("us")) if cells.dtype == pl.Date else cells)
    text = cells.cast(pl.String).str.strip_chars().fill_null("")
    reader.refuse_blank(text.str.to_lowercase().is_in([*MISSING_OR_NAN, "nat"]))
    if looks_numeric(text):
        whole = text.cast(pl.Int64, strict=False)
        return TimeColumn(reader.numbers(text if whole.null_count() else whole))
    return TimeColumn(reader.dates(text))


class _Reader(NamedTuple):
    """Reads one column, and words its errors."""

    cells: pl.Series
    place: Callable[[int], str]
    private: bool

    def refuse(self, bad: pl.Series, problem: str) -> None:
        """Refuse the first cell that is marked, if any is."""
        if bad.any():
            row = int(bad.arg_true()[0])
            cell = "the cell" if self.private else quoted(str(self.cells[row]))
            raise DataError(f"{self.place(row)}: {cell} in {quoted(self.cells.name)} {problem}")

    def refuse_blank(self, blank: pl.Series) -> None:
        if blank.any():
            raise DataError(
                f"{self.place(int(blank.arg_true()[0]))}: the time in {quoted(self.cells.name)} is blank. "
                "Give every row its time, or leave such rows out."
            )

    def numbers(self, cells: pl.Series) -> pl.Series:
        """Read numbers, which must not be dates that sort by their day, as 31012025 does."""
        if not cells.dtype.is_integer():
            cells = pl.Series(as_numbers(cells, self.place)[0])
            self.refuse(~cells.is_finite(), f"is not a time. {_ISO}")
            return cells
        cells = cells.cast(pl.Int64) if cells.dtype != pl.UInt64 else cells
        if cells.is_between(1_011_900, 31_122_099).all() and (cells % 10_000).is_between(1900, 2099).all():
            one, other = cells // 1_000_000, cells // 10_000 % 100
            if (other.is_between(1, 31) & ((one <= 12) | (other <= 12))).all():
                self.refuse(cells > 0, f"seems to be a date that ends in its year, and would sort wrongly. {_ISO}")
        return cells

    def dates(self, text: pl.Series) -> pl.Series:
        """Read text. Where the year comes last, some date must show whether the day or the month comes first."""
        self.refuse(~text.str.contains(_WHOLE_YEAR), f"is not a time with a year of four digits. {_ISO}")
        year_last = text.str.contains(_YEAR_LAST)
        order: tuple[str, ...] = ()
        if year_last.any():
            first, second = (
                text.str.extract(r"^([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]", part).cast(pl.Int8).fill_null(0)
                for part in (1, 2)
            )
            if (first > 12).any():
                self.refuse(second > 12, f"has the month first, and other dates have the day first. {_ISO}")
            elif not (second > 12).any():
                self.refuse(year_last & (first != second), f"may have the day or the month first. {_ISO}")
            order = _MONTH_FIRST if (second > 12).any() else _DAY_FIRST
        # A parser would take the first two digits of 01-02-2025 for a year, so each kind has its own formats.
        found = pl.repeat(None, len(text), dtype=pl.Datetime("us"), eager=True)
        zoned = pl.repeat(False, len(text), eager=True)
        while found.null_count():
            row = int(found.is_null().arg_true()[0])
            fitting = _format_of(text[row], order if year_last[row] else (*_YEAR_FIRST, *_NAMED_MONTH))
            if fitting is None:
                self.refuse(found.is_null(), f"is not a time. {_ISO}")
                break
            rows = (found.is_null() & (year_last == year_last[row])).arg_true()
            parsed = _parsed(text.gather(rows), fitting)
            found = found.scatter(rows, parsed)
            if fitting.endswith(_ZONES[1:]):
                zoned = zoned.scatter(rows.filter(parsed.is_not_null()), True)
        has = "no time zone, and other times have one" if zoned[0] else "a time zone, and other times have none"
        self.refuse(zoned != zoned[0], f"has {has}. Give all of them a zone, or none.")
        return found.dt.replace_time_zone("UTC") if zoned[0] else found


def _format_of(text: str, dates: Iterable[str]) -> str | None:
    cell = pl.Series([text])
    for date in dates:
        clocks = product(" T", _CLOCKS, _ZONES)
        for candidate in (date, *(date + "".join(parts) for parts in clocks)):
            if not _parsed(cell, candidate).null_count():
                return candidate
    return None if _parsed(cell, "%Y-%m").null_count() else "%Y-%m"


def _parsed(text: pl.Series, pattern: str) -> pl.Series:
    """Parse times of one format, with null for the others. Those with a zone come out in UTC."""
    if "%H" in pattern and "%M" not in pattern:  # the parser takes no hour without its minutes
        text, pattern = "00 " + text, f"%M {pattern}"
    return text.str.to_datetime(pattern, time_unit="us", strict=False).dt.replace_time_zone(None)


def plain_time_columns(table: Table, columns: Iterable[str]) -> list[str]:
    """List the columns that plainly say when each row happened, by their name and their first cells.

    The finest comes first, such as a timestamp before its day.
    """
    distinct = {}
    for column in columns:
        if not _USUAL_NAME.fullmatch(column) or table.schema[column].is_nested():
            continue
        cells = table.cells(column).head(1000)
        if _hold_times(cells.drop_nulls(), numbers_too=bool(_STAMP_NAME.search(column))):
            distinct[column] = cells.n_unique()
    return sorted(distinct, key=lambda column: -distinct[column])


def _hold_times(cells: pl.Series, numbers_too: bool) -> bool:
    """Whether some cells look like dates, or like numbers that are large enough to be dates or Unix times."""
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    if cells.dtype.is_temporal() or cells.dtype == pl.Binary or not len(cells):
        return False
    text = cells.cast(pl.String).str.strip_chars()
    if looks_numeric(text):
        return bool((text.cast(pl.Float64, strict=False) >= (19_000_000 if numbers_too else 1e9)).all())
    return bool(2 * text.str.contains(r"^[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}").sum() > len(text))
