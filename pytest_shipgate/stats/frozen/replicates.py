"""Held-out recall on each half sample, which baselines of format 1 store. Its results may never change."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Hashes
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.frozen.halves import REPLICATES, Halves
from pytest_shipgate.stats.kernel.count_search import CountSearch

__all__ = ["REPLICATES", "replicate_recalls"]


def replicate_recalls(column: ClassScores, rule: Rule, bits: Hashes) -> Floats:
    """Rows are taken as independent and unweighted. A half sample without positives counts as recall 0."""
    search = CountSearch(column, Halves(column.population, bits))
    found = search.points(rule).own[:, 1].sum(axis=1)
    recalls: Floats = found / np.maximum(search.positives[:, -1], 1)
    return recalls
