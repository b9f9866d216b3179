"""What a baseline keeps of a class. The settings and the fingerprint are part of the stored format."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.config.keys import recorded
from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Samples
from pytest_shipgate.facts import Snapshot
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.frozen.hashing import replicate_bits
from pytest_shipgate.stats.frozen.replicates import replicate_recalls


class Snapshots:
    def __init__(self, layer: Layer, samples: Samples) -> None:
        self._bits = replicate_bits(samples.keys())
        self._counted = samples.population.counts is not None
        # Sums, so that the order of keyed rows does not matter. Counted rows have no identity, only totals.
        self._all_rows = samples.population.rows if self._counted else int(self._bits.sum())
        self._shared = {
            **recorded(layer, "baseline"),
            "folds": "given" if samples.folds_given else layer.source.fold_count,
            "key": "count" if self._counted else samples.key_kind,
        }

    def take(self, result: ClassResult, column: ClassScores) -> Snapshot:
        target = result.target
        settings = recorded(target, "baseline")
        positives = column.positive_count if self._counted else int(self._bits[column.positives].sum())
        rows = f"{(self._all_rows + 0x9E3779B97F4A7C15 * positives) % (1 << 64):016x}"
        recalls = np.round(replicate_recalls(column, target.rule, self._bits), 5)
        return Snapshot(result.held_out, result.threshold, settings | self._shared, rows, tuple(recalls.tolist()))
