"""What every reader returns: one file's rows, each of which can say where it came from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.text import composed, printable, quoted

UNNAMED = "(unnamed column {})"


class LoadedFile(NamedTuple):
    """One file."""

    name: str
    frame: pl.DataFrame | pl.LazyFrame
    height: int
    locate: Callable[[int], str]
    left_out: Mapping[str, int] = {}
    headerless: bool = False
    stated_classes: tuple[str, ...] = ()  # what the file says beside a matrix, which may name its columns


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
    except (OSError, EOFError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = printable(str(error).partition("\n")[0][:200])
        raise DataError(
            f"{name}: cannot be read ({cause}). It may be truncated or damaged, or not be what its extension says. "
            "Export it again."
        ) from None


def column_names(names: Sequence[str], place: str) -> list[str]:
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
