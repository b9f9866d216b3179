"""What a baseline keeps of a class. The settings and the fingerprint are part of the stored format."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_shipgate.config.keys import recorded
from pytest_shipgate.config.settings import Layer, Target
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.snapshots import Measure, Snapshot
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.halves import Halves
from pytest_shipgate.stats.ranking import Replicated, held_out_recalls, ranking_score, rates_at
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import Calibration
from pytest_shipgate.threshold import flipped


class Snapshots:
    """Takes the snapshots of one layer's classes, in one format of the baseline."""

    def __init__(self, layer: Layer, data: Dataset, halves: Halves, version: int) -> None:
        samples, population = data.samples, data.samples.population
        self._halves, self._version, self._data = halves, version, data
        self._counted = population.counts is not None
        # Sums, so that the order of keyed rows does not matter. Counted rows have no identity, only totals.
        self._all_rows = population.rows if self._counted else int(halves.bits.sum())
        key = "count" if self._counted else samples.key_kind
        design: dict[str, Any] = {
            "independent_rows": key == "group" and layer.source.independent_rows and version > 1,
            "weighted": population.weights is not None,
            "sampled_by": population.sampled_by,
            "lower_is_better": data.lower_is_better,
            "hard_labels": data.hard_labels,
        }
        self._shared = {
            **recorded(layer, "baseline"),
            "folds": "given" if samples.folds_given else layer.source.fold_count,
            "key": key,
            **{name: value for name, value in design.items() if value},
        }

    def take(self, name: str, target: Target, calibration: Calibration, scores: ClassScores) -> Snapshot:
        """Take one class's snapshot. `calibration` is in the user's units."""
        settings = recorded(target, "baseline") | self._shared
        rows, tracked = self._fingerprint(name, scores), self._tracked(target, calibration, scores)
        return Snapshot(_as_stored(calibration.held_out), calibration.threshold, settings, rows, tracked, self._version)

    def _fingerprint(self, name: str, scores: ClassScores) -> str:
        """Hash a class's keys and labels, whatever their order."""
        bits, hidden = self._halves.bits, self._data.truth.hidden(name)
        positives = scores.positive_count if self._counted else int(bits[scores.positives].sum())
        rows = self._all_rows - (len(hidden) if self._counted else int(bits[hidden].sum()))
        return f"{(rows + 0x9E3779B97F4A7C15 * positives) % (1 << 64):016x}"

    def _tracked(self, target: Target, calibration: Calibration, scores: ClassScores) -> dict[Measure, Replicated]:
        """Measure the figures in which a drop is tested."""
        if self._version == 1:
            recalls = np.round(held_out_recalls(scores, target.rule, self._halves), 5)
            return {"recall": Replicated(calibration.held_out.recall or 0.0, tuple(recalls.tolist()))}
        if target.threshold is None and not self._data.hard_labels:
            return {"ranking": _rounded(*ranking_score(scores, target.goal, self._halves))}
        locked = np.inf if calibration.threshold is None else flipped(calibration.threshold, self._data.lower_is_better)
        recall, precision = rates_at(scores, locked, self._halves)
        return {"recall": _rounded(*recall), "precision": _rounded(*precision)}


def _rounded(value: float, replicates: Iterable[float]) -> Replicated:
    """Round a figure for the file. A rare class's precision is small, and keeps more decimals."""
    value, *rest = np.round([value, *replicates], 9 if 0 < value < 0.01 else 5).clip(0, 1).tolist()
    return Replicated(value, tuple(rest))


def _as_stored(counts: Counts) -> Counts:
    """Round the sums of weights, so that the order of the rows does not show in the file."""
    weights = counts.weights and {outcome: float(f"{weight:.8g}") for outcome, weight in counts.weights.items()}
    return replace(counts, weights=weights, spreads=None)
