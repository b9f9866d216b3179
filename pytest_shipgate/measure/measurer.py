"""The facts of one class."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from pytest_shipgate.checks.order import CALIBRATION_CHECKS, failing
from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.facts import Shipped
from pytest_shipgate.measure.calibration import calibrated, counts_at
from pytest_shipgate.measure.diagnosis import diagnose, false_positives, suggest
from pytest_shipgate.measure.picture import picture
from pytest_shipgate.measure.slices import measure_slices
from pytest_shipgate.measure.snapshot import Snapshots
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.kernel.calibration import Calibrator
from pytest_shipgate.stats.portable import portable_threshold


class ReportNeeds(NamedTuple):
    """Work that only some reports need."""

    portable: bool = False
    pictures: bool = False


class Measurer:
    def __init__(
        self, layer: Layer, data: Dataset, policy: dict[str, float], needs: ReportNeeds, tracked: bool
    ) -> None:
        """A `tracked` layer has a baseline, so each class gets a snapshot."""
        self.layer, self.data, self.policy, self.needs = layer, data, policy, needs
        self.snapshots = Snapshots(layer, data.samples) if tracked else None

    def measure(self, name: str, scores: ClassScores) -> ClassResult:
        settings, calibrator = self.layer.settings(name), Calibrator(scores)
        result = calibrated(name, settings.target, settings.line, calibrator)
        if (shipped := self._shipped_threshold(name)) is not None:
            result = replace(result, shipped=Shipped(shipped, counts_at(scores, shipped)))
        if slices := self.data.samples.slices:
            result = replace(result, slices=measure_slices(scores, result.fold_thresholds, slices))
        if self.snapshots:
            result = replace(result, snapshot=self.snapshots.take(result, scores))
        if self.needs.portable and result.threshold is not None:
            portable = portable_threshold(result.threshold, scores.next_below(result.threshold))
            result = replace(result, portable_threshold=portable)
        result = self._with_advice(result, calibrator)
        return self._with_picture(result, scores) if self.needs.pictures else result

    def _shipped_threshold(self, name: str) -> float | None:
        settings = self.layer.settings(name)
        if "shipped_threshold" in settings.own_keys:
            return settings.target.shipped_threshold
        return self.policy.get(name, settings.target.shipped_threshold)

    def _with_advice(self, result: ClassResult, calibrator: Calibrator) -> ClassResult:
        if not (failed := failing(result, CALIBRATION_CHECKS)):
            return result
        if failed[0].name in ("reach", "folds"):
            diagnosis, errors = diagnose(calibrator.column, result.target, self.data)
            result = replace(result, diagnosis=diagnosis, false_positives=errors)
        return replace(result, suggestion=suggest(calibrator, result.target, result.diagnosis))

    def _with_picture(self, result: ClassResult, scores: ClassScores) -> ClassResult:
        if result.threshold is not None and result.diagnosis is None:
            result = replace(result, false_positives=false_positives(scores, result.threshold, self.data))
        return replace(result, picture=picture(result, scores))
