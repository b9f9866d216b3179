"""What every reader returns: one file's rows, each of which can say where it came from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.text import composed, printable, quoted

UNNAMED = "(unnamed column {})"


class EmptyFileError(DataError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name}: the file is empty. Export the scores again.")


class Derived(NamedTuple):
    """A column that is worked out only when it is asked for."""

    dtype: pl.DataType
    read: Callable[[], pl.Series]


class LoadedFile(NamedTuple):
    """One file."""

    name: str
    frame: pl.DataFrame | pl.LazyFrame
    height: int
    locate: Callable[[int], str]
    left_out: Mapping[str, int] = {}
    headerless: bool = False
    stated_classes: tuple[str, ...] = ()  # what the file says beside a matrix, which may name its columns
    doubt: DataError | None = None  # a likely cause, to be given if a later stage cannot use the file
    opens_with_zero: bool = False  # a lone column whose first line, 0, is either a cell or pandas' heading
    omits_blanks: bool = False  # a column that is blank throughout is absent
    objects: Mapping[str, Sequence[Any]] = {}  # JSON's nested cells as written, which `frame` holds flattened
    derived: Mapping[str, Derived] = {}  # beside the columns of `frame`, or in their place

    @property
    def schema(self) -> dict[str, pl.DataType]:
        return {**self.frame.collect_schema(), **{name: column.dtype for name, column in self.derived.items()}}

    def select(self, columns: Sequence[str], rows: int | None = None) -> pl.DataFrame:
        """With `rows`, only the first so many."""
        frame = self.frame if rows is None else self.frame.head(rows)
        stored = [column for column in columns if column not in self.derived]
        with reading(self.name):
            if isinstance(frame, pl.LazyFrame) and stored:
                # By position, since Polars would take a name such as * or ^a$ for a pattern.
                position = {column: index for index, column in enumerate(frame.collect_schema())}
                frame = frame.select(pl.nth([position[column] for column in stored])).collect()
            found = {column: frame.get_column(column) for column in stored if isinstance(frame, pl.DataFrame)}
            found |= {name: self.derived[name].read()[:rows].alias(name) for name in columns if name in self.derived}
        return pl.DataFrame([found[column] for column in columns])

    def with_derived(self, name: str, dtype: pl.DataType, read: Callable[[], pl.Series]) -> LoadedFile:
        return self._replace(derived={**self.derived, name: Derived(dtype, cache(read))})

    def with_column(self, name: str, cells: pl.Series) -> LoadedFile:
        return self.with_derived(name, cells.dtype, lambda: cells)


def by_row(name: str) -> Callable[[int], str]:
    return lambda row: f"{name}, row {row + 1}"


def is_unnamed(column: str) -> bool:
    """An index that R or pandas wrote beside the data."""
    return column.startswith((UNNAMED[:9], "Unnamed: ", "__index_level_"))


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns a library's complaint about a file into ours."""
    try:
        yield
    except DataError:
        raise
    except UnicodeError as error:
        raise DataError(f"{name}: it holds text that is not valid Unicode ({error}). Export it again.") from None
    except MemoryError:
        raise DataError(
            f"{name}: there is not enough memory to read it. Save the scores as Parquet with a column for each class, "
            "which is read in parts; or aggregate the rows, with a `count` column."
        ) from None
    except PermissionError as error:
        raise DataError(f"{name}: cannot be opened ({error.strerror}). Make it readable.") from None
    except (OSError, EOFError, ValueError, OverflowError) as error:
        raise _unreadable(name, error, "or not be what its extension says. Export it again.") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        other = "or have a column of a type that Polars cannot read. Export it again, with only numbers and text."
        raise _unreadable(name, error, other) from None


def _unreadable(name: str, error: BaseException, other: str) -> DataError:
    cause = printable(str(error).partition("\n")[0][:200])
    return DataError(f"{name}: cannot be read ({cause}). It may be truncated or damaged, {other}")


def appended_to(name: str, kind: str) -> DataError:
    return DataError(
        f"{name}: more follows its first {kind}, as when a file is appended to, and those rows would be lost. "
        "Join the pieces and save them at once, or save each in a file of its own and name them with a glob."
    )


def column_names(names: Sequence[str], place: str) -> list[str]:
    longest = max(map(len, names), default=0)
    limits.refuse_over(longest, limits.MAX_HEADING, place, "characters in a column's name", "Check the file's header.")
    cleaned = [composed(name.strip()) or UNNAMED.format(index + 1) for index, name in enumerate(names)]
    if repeated := [name for name, times in Counter(cleaned).items() if times > 1]:
        raise DataError(f"{place}: the header has {quoted(repeated[0])} twice. Rename or remove the repeated column.")
    return cleaned


def frame_of(columns: list[pl.Series], place: str) -> pl.DataFrame:
    for column in columns:
        if len(column) != len(columns[0]):
            raise DataError(
                f"{place}: the lengths are unequal: {quoted(columns[0].name)} has {len(columns[0]):,} rows and "
                f"{quoted(column.name)} has {len(column):,}. Give each one value per sample."
            )
    return pl.DataFrame(columns)
