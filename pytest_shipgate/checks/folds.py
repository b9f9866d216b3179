"""The `folds` check: there is a threshold with each fold left out."""

from __future__ import annotations

from pytest_shipgate.checks.check import Check
from pytest_shipgate.checks.unreachable import unreachable
from pytest_shipgate.results import ClassResult


def _fails(result: ClassResult) -> bool:
    """The guarantee of `strict` needs no folds."""
    return result.target.method != "strict" and None in result.fold_thresholds


CHECK = Check("folds", _fails, unreachable)
