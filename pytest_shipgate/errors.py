"""Errors whose message is written for the user: each names the place, the cause and the remedy."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

OUT_OF_MEMORY = (
    "There was not enough memory. Give the run more, or keep the scores in Parquet, which is read a part at a time."
)


class ShipgateError(ValueError):
    """Input that the gate cannot use."""


class ConfigError(ShipgateError):
    """A bad config, flag or baseline. It stops the run."""


class DataError(ShipgateError):
    """Scores that cannot be read. It fails one layer; the others are still judged."""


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
