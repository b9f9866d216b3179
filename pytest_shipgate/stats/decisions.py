"""Tallies of a class's decisions: at one threshold, out of fold, and for each value of a slice column."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints, remainder, sum_by
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.effective import Sums
from pytest_shipgate.stats.goals import RATES, Outcome, Rate
from pytest_shipgate.stats.kernel.rows import Rows, identities
from pytest_shipgate.stats.population import Population
from pytest_shipgate.stats.tally import Outcomes, Spread, Tally


class Parts(NamedTuple):
    """The groups, cut where they cross from one slice to another, in order of their slice."""

    of_sample: Ints | None  # None where they are a class's own groups
    weight: Floats
    times: Ints | None
    starts: Ints  # of each slice


def whole(population: Population) -> Parts:
    return Parts(None, population.group_weights, population.counts, np.zeros(1, np.intp))


class Slicing:
    """A layer's samples by the value of one column. Make it once: its classes share the work."""

    def __init__(self, population: Population, codes: Ints, size: int) -> None:
        """Each code under `size` occurs."""
        self.population, self.codes, self.size = population, codes, size
        self.rows = self.count(slice(None))

    def count(self, sample: Ints | slice) -> Ints:
        """The rows of some samples, by their value."""
        rows: Ints = sum_by(self.codes[sample], self.size, self.population.times(sample))[0]
        return rows

    @cached_property
    def parts(self) -> Parts:
        population, groups = self.population, self.population.group_count
        pairs = self.codes.astype(np.int64) * groups + population.group_of(np.arange(len(self.codes)))
        pairs, member, part = np.unique(pairs, return_index=True, return_inverse=True)
        weight = np.bincount(part, population.sample_weights).astype(float)
        times = None if population.counts is None else population.counts[member]
        return Parts(part, weight, times, pairs.searchsorted(np.arange(self.size) * groups))


def tally_at(column: ClassScores, threshold: float) -> Tally:
    """Whatever the floor."""
    return _tally(column, column.fired(threshold))


def tally_calibration(
    column: ClassScores, fold_thresholds: Sequence[float | None], threshold: float | None
) -> tuple[Tally, Tally, float]:
    """Out of fold; at the threshold; and the weight of the positives that lie among the fold thresholds."""
    *by_fold, on_all = (np.inf if value is None else value for value in (*fold_thresholds, threshold))
    rows = column.fired(min(*by_fold, on_all))
    copies = _copies(rows, column.population) > 0
    held_out = _tally(column, rows.take(np.flatnonzero(rows.score >= np.array(by_fold).take(rows.fold))), copies)
    all_rows = _tally(column, rows.take(np.flatnonzero(rows.score >= on_all)), copies)
    highest = max((value for value in by_fold if value < np.inf), default=-np.inf)
    swing = rows.take(np.flatnonzero(rows.truth & (rows.score >= min(by_fold)) & (rows.score < highest)))
    return held_out, all_rows, float((column.weights(swing) * (1 if swing.times is None else swing.times[:, 0])).sum())


def tally_slices(column: ClassScores, fold_thresholds: Sequence[float | None], slicing: Slicing) -> list[Tally]:
    """One for each value, in order of their codes. For one locked threshold, repeat it for each fold."""
    fired, codes, size = fired_out_of_fold(column, fold_thresholds), slicing.codes, slicing.size
    fp, tp = sum_by(fired.truth * size + codes[fired.sample], 2 * size, fired.times).reshape(2, size)
    positives = slicing.count(column.positives)
    rows = slicing.rows if column.known is None else slicing.count(column.known)
    support = tp + fp
    if column.population.grouped and slicing.parts.of_sample is not None:
        _, first = np.unique(identities(fired, slicing.parts.of_sample[fired.sample]), return_index=True)
        support = np.bincount(codes[fired.sample[first]], minlength=size)
    counts = np.array([tp, fp, positives - tp, rows - positives - fp, support])
    tallies = [Tally(*values) for values in counts.T.tolist()]
    return tallies if column.plain else _weighed(tallies, column, fired, slicing.parts)


def fired_out_of_fold(column: ClassScores, fold_thresholds: Sequence[float | None]) -> Rows:
    """Each row is decided by the threshold that was found without its fold. None fires nothing."""
    thresholds = np.array([np.inf if threshold is None else threshold for threshold in fold_thresholds])
    rows = column.fired(float(thresholds.min()))
    return rows.take(np.flatnonzero(rows.score >= thresholds[rows.fold]))


def _tally(column: ClassScores, fired: Rows, copies: bool = True) -> Tally:
    """Without `copies`, the rows are known to have none."""
    fp, tp = sum_by(fired.truth.view(np.uint8), 2, fired.times)[0].tolist()
    support = tp + fp - (_copies(fired, column.population) if copies else 0)
    tally = Tally(tp, fp, column.positive_count - tp, column.negative_count - fp, support)
    return tally if column.plain else _weighed([tally], column, fired, whole(column.own))[0]


def _copies(rows: Rows, population: Population) -> int:
    """How many rows repeat the group, score and label of another."""
    if not population.grouped:
        return 0
    score = np.sort(rows.score)
    if not (score[1:] == score[:-1]).any():
        return 0
    keys = np.sort(identities(rows, population.group_of(rows.sample)))
    return int(np.count_nonzero(keys[1:] == keys[:-1]))


def _weighed(tallies: list[Tally], column: ClassScores, fired: Rows, parts: Parts) -> list[Tally]:
    weights = outcome_weights(column, fired, parts)
    by_rate = {key: spreads(weights, rate, parts) for key, rate in RATES.items()}
    weighed = []
    for index, tally in enumerate(tallies):
        own = {key: found[index] for key, found in by_rate.items()}
        precision, recall, fpr = (own[key].sums for key in ("precision", "recall", "fpr"))
        outcomes = Outcomes(precision.right, precision.wrong, recall.wrong, fpr.right)
        weighed.append(tally._replace(weights=outcomes if column.weighted else None, spreads=own))
    return weighed


def outcome_weights(column: ClassScores, fired: Rows, parts: Parts) -> dict[Outcome, Floats]:
    """Each part's weight in each outcome. Those that do not fire are found by subtraction, and never read."""
    population = column.population

    def by_part(sample: Ints, truth: bool) -> Floats:
        if parts.of_sample is None:
            return column.own.weights_by_group(column.local(sample)) * column.scale[truth]
        weights = np.bincount(parts.of_sample[sample], population.sample_weights[sample], len(parts.weight))
        return weights * column.scale[truth]

    if parts.of_sample is None:
        positive, negative = column.label_weights(True), column.label_weights(False)
    else:
        positive, others = by_part(column.positives, True), np.concatenate([column.positives, column.hidden])
        negative = remainder(parts.weight * column.scale[0], by_part(others, False))
    tp, fp = by_part(fired.sample[fired.truth], True), by_part(fired.sample[~fired.truth], False)
    return {"tp": tp, "fp": fp, "fn": remainder(positive, tp), "tn": remainder(negative, fp)}


def spreads(weights: dict[Outcome, Floats], rate: Rate, parts: Parts) -> list[Spread]:
    """One for each slice."""
    right, wrong = weights[rate.right], weights[rate.wrong]
    if not len(right):
        return [Spread(Sums(0.0, 0.0, 0.0, 0.0, 0.0), 0.0)]
    all_right, all_wrong = (right, wrong) if parts.times is None else (right * parts.times, wrong * parts.times)
    pairs = (all_right, right), (all_right, wrong), (all_wrong, wrong)
    terms = [np.add.reduceat(term, parts.starts) for term in (all_right, all_wrong)]
    if len(parts.starts) == 1:  # without the products in memory
        terms += [np.einsum("i,i", *pair).reshape(1) for pair in pairs]
    else:
        terms += [np.add.reduceat(first * second, parts.starts) for first, second in pairs]
    sums = np.transpose(terms).tolist()
    heaviest = np.maximum.reduceat(right if parts.times is None else right * (parts.times > 0), parts.starts)
    return [Spread(Sums(*values), most) for values, most in zip(sums, heaviest.tolist(), strict=True)]
