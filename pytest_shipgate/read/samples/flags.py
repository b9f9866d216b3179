"""Columns of yes and no."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from pytest_shipgate.dataset import Coded
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.table.cells import is_missing
from pytest_shipgate.stats.arrays import Bools
from pytest_shipgate.text import quoted

_WORDS = {"1": True, "+1": True, "true": True, "yes": True, "0": False, "-1": False, "false": False, "no": False}
_LETTERS = {"y": True, "n": False, "t": True, "f": False}
# A letter is a flag only among its own kind: N and F are also classes of heartbeat.
_KINDS = ({"y", "n", "yes", "no"}, {"t", "f", "true", "false"})


def flag_of(value: str) -> bool | None:
    """What a value says in a column of flags."""
    return _WORDS.get(value.lower(), _LETTERS.get(value.lower()))


def are_flags(values: Iterable[str], letters: bool = True) -> bool:
    """Among yes and no, NA is R's blank. Anywhere else it may be a class."""
    words = {value.lower() for value in values if not is_missing(value)}
    return words <= _WORDS.keys() or (letters and any(words <= kind for kind in _KINDS))


def check_flags(coded: Coded, place: Callable[[int], str], column: str, remedy: str, *fixes: Fix) -> None:
    if not are_flags(coded.values):
        odd = [value for value in coded.values if not are_flags([value], letters=False)]
        value = next((value for value in odd if flag_of(value) is None), odd[0])
        raise DataError(
            f"{place(coded.first(value))}: {quoted(value)} in {quoted(column)} is not one of 0/1, -1/+1, "
            f"true/false or yes/no. {remedy}",
            *fixes,
        )
    if "0" in coded.values and "-1" in coded.values:
        rarer = min(("-1", "0"), key=lambda value: int((coded.codes == coded.values.index(value)).sum()))
        raise DataError(
            f"{place(coded.first(rarer))}: {quoted(column)} holds both 0 and -1, and one of them may mean "
            f"unlabelled. If so, list it under `unlabelled`. {remedy}",
            Fix("unlabelled", ["-1", "0"]),
        )


def yes_or_no(coded: Coded, place: Callable[[int], str], column: str) -> Bools:
    """Which cells say yes."""
    check_flags(coded, place, column, "Correct the cell, or name another column.")
    return coded.where(lambda value: flag_of(value) is True)
