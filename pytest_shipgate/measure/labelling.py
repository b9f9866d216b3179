"""Whether the rows that have a label stand for all rows. Teams often label only what fired, or what was disputed."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.read.production import Production
from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.bounds import upper_tail

_CHANCE = 0.001  # on each side, that labels which were drawn at random are taken for chosen ones


class Labelling:
    """Compares a layer's labelled rows, under their weights, with all its rows."""

    def __init__(self, production: Production) -> None:
        assert production.labelled is not None
        every, self._labelled = production.every.samples.population, production.labelled.samples.population
        self._position, self._weights = production.position, production.weights
        self._rows = np.ones(len(every)) if every.counts is None else every.counts.astype(float)

    def is_lopsided(self, known: Ints, marked: Bools, among: Bools | None = None) -> bool:
        """Say whether marked rows make up another share of the labelled rows than of all, beyond chance.

        `known` are the labelled samples that count. Only the rows `among` are compared. Both masks are of all rows.
        """
        among = np.ones(len(marked), bool) if among is None else among
        known = known[among[self._position[known]]]
        if len(known) in (0, np.count_nonzero(among & (self._rows > 0))):
            return False
        right, rows = self._effective(known, marked[self._position[known]])
        if self._labelled.weights is None:  # the more of the rows are labelled, the less the two shares can differ
            unlabelled = 1 - self._rows[self._position[known]].sum() / self._rows[among].sum()
            right, rows = right / unlabelled, rows / unlabelled
        # Beside weighted labels, the other rows are either a whole log or a weighted sample of their own.
        readings = [self._rows] if self._weights is None else [self._rows, self._weights]
        return all(_differs(right, rows, _share(amounts, marked, among)) for amounts in readings)

    def _effective(self, known: Ints, marked: Bools) -> tuple[float, float]:
        """Return how many independent marked rows, and rows in all, some labelled samples are worth."""
        population = self._labelled
        if population.counts is not None:
            return float(population.counts[known][marked].sum()), float(population.counts[known].sum())
        weights = population.sample_weights[known]
        share, rows = weights[marked].sum() / weights.sum(), weights.sum() ** 2 / (weights**2).sum()
        if population.grouped:
            residuals = weights * (marked - share)
            between = (np.bincount(population.group_of(known), residuals) ** 2).sum()
            rows /= max(1.0, between / ((residuals**2).sum() or 1.0))
        return float(share * rows), float(rows)


def _share(amounts: Floats, marked: Bools, among: Bools) -> float:
    return float(amounts[marked & among].sum() / amounts[among].sum())


def _differs(marked: float, rows: float, share: float) -> bool:
    """Say whether so many marked rows are too many or too few for a share."""
    if not 0 < share < 1:
        return False
    return min(upper_tail(marked, rows, share), upper_tail(rows - marked, rows, 1 - share)) < _CHANCE
