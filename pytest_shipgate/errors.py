"""Errors whose message is written for the user: each names the place, the cause and the remedy."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import NamedTuple, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

OUT_OF_MEMORY = (
    "There was not enough memory. Give the run more, or keep the scores in Parquet, which is read a part at a time."
)


class ShipgateError(ValueError):
    """Input that the gate cannot use."""


class ConfigError(ShipgateError):
    """A bad config, flag or baseline. It stops the run."""


class Fix(NamedTuple):
    """A layer key that would mend an error, such as `encoding` or `columns.score`."""

    key: str
    candidates: Sequence[str | tuple[str, ...] | None] = ()  # values to try; one is safe to paste, and None removes it
    along: Mapping[str, str | None] = {}  # keys that change with it: None removes one, "" is for the user to fill


class DataError(ShipgateError):
    """Scores that cannot be read. It fails one layer; the others are still judged."""

    def __init__(self, message: str, *fixes: Fix) -> None:
        """`fixes` are alternatives, the likeliest first."""
        super().__init__(message)
        self.fixes = fixes


def without_traceback(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function's `ShipgateError` start at its caller. pytest prints each frame's arguments, and so their ids."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        __tracebackhide__ = True
        try:
            return function(*args, **kwargs)
        except ShipgateError as error:
            raise error.with_traceback(None) from None

    return call
