"""What a baseline keeps of a class. The settings and the fingerprint are part of the stored format."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from pytest_shipgate.config.keys import recorded
from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.facts import Counts
from pytest_shipgate.measure.units import flipped
from pytest_shipgate.results import ClassResult
from pytest_shipgate.snapshots import Measure, Snapshot
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.frozen.halves import Halves
from pytest_shipgate.stats.frozen.ranking import Replicated, ranking_score, rates_at
from pytest_shipgate.stats.frozen.replicates import replicate_recalls
from pytest_shipgate.stats.tally import Outcomes


class Snapshots:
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

    def take(self, result: ClassResult, scores: ClassScores) -> Snapshot:
        threshold = None if result.threshold is None else flipped(result.threshold, self._data.lower_is_better)
        settings = recorded(result.target, "baseline") | self._shared
        rows, tracked = self._fingerprint(result.name, scores), self._tracked(result, scores)
        return Snapshot(_as_stored(result.held_out), threshold, settings, rows, tracked, self._version)

    def _fingerprint(self, name: str, scores: ClassScores) -> str:
        bits, hidden = self._halves.bits, self._data.truth.hidden(name)
        positives = scores.positive_count if self._counted else int(bits[scores.positives].sum())
        rows = self._all_rows - (len(hidden) if self._counted else int(bits[hidden].sum()))
        return f"{(rows + 0x9E3779B97F4A7C15 * positives) % (1 << 64):016x}"

    def _tracked(self, result: ClassResult, scores: ClassScores) -> dict[Measure, Replicated]:
        target = result.target
        if self._version == 1:
            recalls = np.round(replicate_recalls(scores, target.rule, self._halves.bits), 5)
            return {"recall": Replicated(result.held_out.recall or 0.0, tuple(recalls.tolist()))}
        if target.threshold is None and not self._data.hard_labels:
            return {"ranking": _rounded(*ranking_score(scores, target.goal, self._halves))}
        recall, precision = rates_at(scores, np.inf if result.threshold is None else result.threshold, self._halves)
        return {"recall": _rounded(*recall), "precision": _rounded(*precision)}


def _rounded(value: float, replicates: Iterable[float]) -> Replicated:
    """A rare class's precision is small, and keeps more decimals."""
    value, *rest = np.round([value, *replicates], 9 if 0 < value < 0.01 else 5).clip(0, 1).tolist()
    return Replicated(value, tuple(rest))


def _as_stored(counts: Counts) -> Counts:
    """Sums of weights are rounded, so that the order of the rows does not show in the file."""
    weights = counts.tally.weights and Outcomes(*(float(f"{weight:.8g}") for weight in counts.tally.weights))
    return Counts.of(counts.tally._replace(weights=weights, spreads=None))
