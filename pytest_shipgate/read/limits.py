"""Sizes past which input is refused at once. They are far above real use, so reaching one usually means a mix-up."""

from __future__ import annotations

from pytest_shipgate.errors import DataError

MAX_CLASSES = 100_000
MAX_HEADING = 10_000  # characters
MAX_ROWS = 500_000_000
MAX_SLICE_VALUES = 1000
MAX_TOTAL_COUNT = 10**14
MAX_TEXT_BYTES = 16 * 2**20  # of one line or cell
MAX_UNPACKED_BYTES = 2 * 2**30


def refuse_over(found: int, limit: int, place: str, what: str, remedy: str) -> None:
    """Raise a `DataError` if `found` is over the limit."""
    if found > limit:
        raise DataError(f"{place}: {found:,} {what} is over the limit of {limit:,}. {remedy}")


def check_classes(found: int, place: str) -> None:
    """Refuse a column that holds too many distinct classes."""
    refuse_over(found, MAX_CLASSES, place, "classes", "Check that this holds classes, and not ids or scores.")


def check_columns(found: int, place: str) -> None:
    """Refuse a file that has too many columns."""
    refuse_over(found, MAX_CLASSES, place, "classes", "A file has a column for each class, and a row for each sample.")


def check_rows(found: int, place: str) -> None:
    """Refuse a table that has too many rows."""
    refuse_over(found, MAX_ROWS, place, "rows", "Aggregate them, with a `count` column.")


def too_long_error(place: str, what: str) -> DataError:
    """Return the error for a line or cell that is over the limit."""
    return DataError(
        f"{place}: {what} is over the limit of {MAX_TEXT_BYTES / 2**20:g} MiB. Check that the file is whole and "
        "has a row for each sample, and leave long documents out of it."
    )


def check_unpacked(size: int, name: str) -> None:
    """Refuse a compressed file that unpacks to too many bytes."""
    if size > MAX_UNPACKED_BYTES:
        raise DataError(
            f"{name}: it decompresses to over the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB. "
            "Save the scores as Parquet, which is read in parts."
        )
