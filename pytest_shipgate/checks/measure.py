"""Everything that needs a class's rows. What follows works from the result alone."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_shipgate.checks.calibrated import calibrated, failed_checks, rule_of
from pytest_shipgate.checks.diagnosis import diagnose, false_positives, suggest
from pytest_shipgate.checks.explain import explain
from pytest_shipgate.checks.shipped import judge_shipped, measure_shipped
from pytest_shipgate.checks.slices import measure_slices
from pytest_shipgate.config.model import Layer
from pytest_shipgate.results import ClassResult, Picture, Snapshot
from pytest_shipgate.scores.form import LayerScores
from pytest_shipgate.stats import curves
from pytest_shipgate.stats.arrays import Hashes
from pytest_shipgate.stats.bounds import wilson_lower, z_score
from pytest_shipgate.stats.calibration import Calibrator
from pytest_shipgate.stats.column import Column
from pytest_shipgate.stats.hashing import replicate_bits
from pytest_shipgate.stats.portable import portable_threshold
from pytest_shipgate.stats.replicates import replicate_recalls

_CURVE_POINTS = 150
_HISTOGRAM_BINS = 40


class Extras(NamedTuple):
    """Work that only some runs need."""

    snapshots: bool = False
    portable: bool = False
    pictures: bool = False


class Measurer:
    def __init__(self, layer: Layer, data: LayerScores, policy: dict[str, float], extras: Extras) -> None:
        self.layer, self.data, self.policy, self.extras = layer, data, policy, extras

    def measure(self, name: str, column: Column) -> ClassResult:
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
        if self.extras.snapshots:
            result.snapshot = self._snapshot(result, column)
        if self.extras.portable and result.threshold is not None:
            result.portable_threshold = portable_threshold(result.threshold, column.next_below(result.threshold))
        if failed := failed_checks(result):
            if failed[0] in ("reach", "folds"):
                result.diagnosis, result.false_positives = diagnose(column, target, self.data)
            result.suggestion = suggest(calibrator, target, result.diagnosis)
            result.findings = [explain(check, result, column, self.data) for check in failed]
        result.findings += judge_shipped(result)
        if self.extras.pictures:
            result.picture = picture(result, column)
            if result.threshold is not None and result.diagnosis is None:
                result.false_positives = false_positives(column, result.threshold, self.data)
        return result

    @cached_property
    def _bits(self) -> Hashes:
        return replicate_bits(self.data.samples.keys())

    @cached_property
    def _all_rows(self) -> int:
        count = self.data.samples.population.counts
        return int((self._bits.sum() if count is None else count.sum()).item())

    def _snapshot(self, result: ClassResult, column: Column) -> Snapshot:
        target, samples = result.target, self.data.samples
        counted = samples.population.counts is not None
        settings = {
            "precision": target.precision,
            "min_support": target.min_support,
            "method": target.method,
            "confidence": target.confidence,
            "trim": target.trim,
            "floor": self.layer.floor,
            "folds": "given" if samples.folds_given else self.layer.source.fold_count,
            "key": "count" if counted else samples.key_kind,
        }
        # Sums, so that the order of keyed rows does not matter. Counted rows have no identity, only totals.
        positives = column.positive_count if counted else int(self._bits[column.positives].sum())
        rows = f"{(self._all_rows + 0x9E3779B97F4A7C15 * positives) % (1 << 64):016x}"
        recalls = replicate_recalls(column, rule_of(target), self._bits)
        return Snapshot(result.held_out, result.threshold, settings, rows, tuple(np.round(recalls, 5).tolist()))


def picture(result: ClassResult, column: Column) -> Picture:
    curve = curves.steps(column.scored())
    shipped = result.shipped.threshold if result.shipped else None
    best = result.diagnosis.best.threshold if result.diagnosis and result.diagnosis.best else None
    marked = [t for t in (result.threshold, shipped, best, *result.fold_thresholds[:20]) if t is not None]
    thin = curves.thinned(curve, marked, _CURVE_POINTS)
    lower = wilson_lower(thin.tp, thin.tp + thin.fp, z_score(result.target.confidence))
    edges, positives, negatives = curves.histogram(curve, _HISTOGRAM_BINS)
    count = column.population.counts
    size = len(column.population.fold) if count is None else int(count.sum())
    lines = (thin.threshold, thin.tp, thin.fp, lower, edges, positives, negatives)
    return Picture(*(line.tolist() for line in lines), chance=result.positives / size)  # type: ignore[misc]
