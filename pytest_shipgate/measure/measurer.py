"""Everything that needs a class's rows. What follows works from the result alone."""

from __future__ import annotations

from typing import NamedTuple

from pytest_shipgate.checks.calibrated import calibrated, failed_checks
from pytest_shipgate.checks.explain import explain
from pytest_shipgate.checks.shipped import judge_shipped, measure_shipped
from pytest_shipgate.checks.slices import measure_slices
from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.measure.diagnosis import diagnose, false_positives, suggest
from pytest_shipgate.measure.picture import picture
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

    def measure(self, name: str, column: ClassScores) -> ClassResult:
        settings, calibrator = self.layer.settings(name), Calibrator(column)
        target = settings.target
        result = calibrated(name, target, settings.line, calibrator)
        shipped = target.shipped_threshold
        if "shipped_threshold" not in settings.own_keys:
            shipped = self.policy.get(name, shipped)
        if shipped is not None:
            result.shipped = measure_shipped(column, shipped)
        if self.data.samples.slices:
            result.slices = measure_slices(column, result.fold_thresholds, self.data.samples.slices)
        if self.snapshots:
            result.snapshot = self.snapshots.take(result, column)
        if self.needs.portable and result.threshold is not None:
            result.portable_threshold = portable_threshold(result.threshold, column.next_below(result.threshold))
        if failed := failed_checks(result):
            if failed[0] in ("reach", "folds"):
                result.diagnosis, result.false_positives = diagnose(column, target, self.data)
            result.suggestion = suggest(calibrator, target, result.diagnosis)
            result.findings = [explain(check, result, column, self.data) for check in failed]
        result.findings += judge_shipped(result)
        if self.needs.pictures:
            result.picture = picture(result, column)
            if result.threshold is not None and result.diagnosis is None:
                result.false_positives = false_positives(column, result.threshold, self.data)
        return result
