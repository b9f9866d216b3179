"""The `folds` check: there is a threshold with each fold left out."""

from __future__ import annotations

from pytest_shipgate.checks.check import CalibrationCheck
from pytest_shipgate.checks.explain.unreachable import unreachable
from pytest_shipgate.config.target import Target
from pytest_shipgate.stats.kernel.calibration import Trial


def _fails(target: Target, trial: Trial) -> bool:
    """The guarantee of `strict` needs no folds."""
    return target.method != "strict" and None in trial.fold_thresholds


CHECK = CalibrationCheck("folds", _fails, unreachable)
