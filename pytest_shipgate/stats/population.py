"""The samples of a layer, and how they were drawn. What is worked out from them is kept for all its classes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints, grouped, sum_by


@dataclass(frozen=True, eq=False)
class Population:
    fold: Ints
    folds: int
    counts: Ints | None = None  # how many independent rows each sample stands for; never with groups or weights
    groups: Ints | None = None  # dense codes, each within one fold; None for independent rows
    weights: Floats | None = None  # how many production rows each stands for; all positive
    sampled_by: Literal["label", "score"] | None = None  # what decided a sample's chance of being labelled

    @cached_property
    def rows(self) -> int:
        return len(self.fold) if self.counts is None else int(self.counts.sum())

    @cached_property
    def rows_by_fold(self) -> Ints:
        by_fold: Ints = sum_by(self.fold, self.folds, self.times(slice(None)))[0]
        return by_fold

    @cached_property
    def group_count(self) -> int:
        return len(self.fold) if self.groups is None else int(self.groups.max(initial=0)) + (len(self.fold) > 0)

    @property
    def grouped(self) -> bool:
        """Whether any samples share a group."""
        return self.group_count < len(self.fold)

    def among(self, sample: Ints) -> Population:
        """Some of the samples, numbered afresh."""
        counts = None if self.counts is None else self.counts[sample]
        groups = np.unique(self.group_of(sample), return_inverse=True)[1] if self.grouped else None
        weights = None if self.weights is None else self.sample_weights[sample]
        return Population(self.fold[sample], self.folds, counts, groups, weights, self.sampled_by)

    def times(self, sample: Ints | slice) -> Ints | None:
        """The counts of some samples, as `Rows` holds them."""
        return None if self.counts is None else self.counts[sample][:, None]

    def group_of(self, sample: Ints) -> Ints:
        """Where no samples share a group, each is its own."""
        return self._narrow_groups.take(sample) if self.grouped else sample

    def weights_by_group(self, sample: Ints) -> Floats:
        weights = None if self.weights is None else self.sample_weights[sample]
        return np.bincount(self.group_of(sample), weights, self.group_count).astype(float, copy=False)

    @cached_property
    def _narrow_groups(self) -> Ints:
        return np.asarray(self.groups, np.int32)

    @cached_property
    def members(self) -> Ints:
        """One sample of each group."""
        samples = np.arange(len(self.fold))
        members = np.zeros(self.group_count, np.intp)
        members[self.group_of(samples)] = samples
        return members

    @cached_property
    def group_folds(self) -> Ints:
        return self.fold[self.members] if self.grouped else self.fold

    @cached_property
    def sample_weights(self) -> Floats:
        """Only their ratios matter, so weights whose squares would leave a float's range are scaled."""
        if self.weights is None:
            return np.broadcast_to(1.0, len(self.fold))
        heaviest = float(self.weights.max(initial=0))
        return self.weights.astype(float, copy=False) if 1e-60 < heaviest < 1e60 else self.weights / heaviest

    @cached_property
    def group_weights(self) -> Floats:
        if self.groups is None or not self.grouped:
            return self.sample_weights
        return np.bincount(self.groups, self.sample_weights).astype(float, copy=False)

    @cached_property
    def heaviest_by_fold(self) -> Floats:
        heaviest = np.zeros(self.folds)
        np.maximum.at(heaviest, self.fold, self.sample_weights)
        return heaviest

    @cached_property
    def by_fold(self) -> tuple[Ints, Ints]:
        """The samples in order of their fold, and the edges between the folds."""
        return grouped(self.fold, self.folds)
