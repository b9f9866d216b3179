"""What a check is."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from pytest_shipgate.config.target import Target
from pytest_shipgate.config.waiver import CheckName
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.stats.kernel.calibration import Trial

Explain = Callable[[ClassResult, LayerResult], Explanation]  # called only for a class that fails


class Check(NamedTuple):
    name: CheckName
    fails: Callable[[ClassResult], bool]
    explain: Explain


class CalibrationCheck(NamedTuple):
    """One that a calibration decides by itself, so that it can also be tried at other levels and on half samples."""

    name: CheckName
    fails_trial: Callable[[Target, Trial], bool]
    explain: Explain

    def fails(self, result: ClassResult) -> bool:
        return self.fails_trial(result.target, result.trial)
