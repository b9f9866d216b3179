"""What a check is."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from pytest_shipgate.config.model import CheckName
from pytest_shipgate.results import ClassResult, Explanation, LayerResult


class Check(NamedTuple):
    name: CheckName
    fails: Callable[[ClassResult], bool]
    explain: Callable[[ClassResult, LayerResult], Explanation]  # called only for a class that fails


def exceeds(value: float | None, limit: float | None) -> bool:
    """Beyond rounding error: 0.8 - 0.7 does not exceed 0.1."""
    return value is not None and limit is not None and value > limit * (1 + 1e-12)
