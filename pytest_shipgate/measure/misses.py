"""Where each class's misses went, in a layer whose rows have one class."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pytest_shipgate.dataset import Dataset
from pytest_shipgate.measure.firing import columns_of
from pytest_shipgate.results import LayerResult
from pytest_shipgate.stats.arrays import Floats, Ints, sum_by
from pytest_shipgate.stats.search import Calibration
from pytest_shipgate.text import natural_key
from pytest_shipgate.threshold import flipped


def with_misses(outcome: LayerResult, data: Dataset) -> LayerResult:
    """Count, for each class, how many of its held-out misses each other class won. This reads the scores again.

    A class wins a miss if it has the row's highest score, and that is higher than the true class's own. Among rivals
    that tie, the first by name wins, so that the order of the columns does not show.
    """
    if not _classes_compete(data):
        return outcome
    population, names = data.samples.population, sorted(data.scores.names, key=natural_key)
    highest, winner, own = _scores_by_sample(data, {name: code for code, name in enumerate(names)})
    classes = []
    for result in outcome.classes:
        if not result.vanished:
            sample = np.setdiff1d(data.truth.positives(result.name), data.truth.hidden(result.name), assume_unique=True)
            is_missed = own[sample] < _fold_thresholds(result.calibration, data)[population.fold[sample]]
            lost = sample[is_missed & (highest[sample] > own[sample])]
            totals = sum_by(winner[lost], 0, population.counts_of(lost))
            winners = np.flatnonzero(totals)
            winners = winners[np.argsort(-totals[winners], kind="stable")]  # the commonest first
            result = result.with_measured(misses={names[code]: int(totals[code]) for code in winners})
        classes.append(result)
    return replace(outcome, classes=classes)


def _scores_by_sample(data: Dataset, codes: Mapping[str, int]) -> tuple[Floats, Ints, Floats]:
    """Return each sample's highest score, the code of the class that has it, and its true class's score."""
    size = len(data.samples.population)
    highest, winner, own = np.full(size, -np.inf), np.zeros(size, np.int32), np.full(size, -np.inf)
    for batch in data.scores.batches():
        for name, samples, score in columns_of(batch):
            positives = data.truth.positives(name)
            if samples is None:
                own[positives] = score[positives]
                entry = np.flatnonzero(score >= highest)
            else:
                is_own = np.isin(samples, positives)
                own[samples[is_own]] = score[is_own]
                entry = np.flatnonzero(score >= highest[samples])
            sample = entry if samples is None else samples[entry]
            wins = (score[entry] > highest[sample]) | (codes[name] < winner[sample])
            highest[sample], winner[sample[wins]] = score[entry], codes[name]
        del batch  # before the next one is read
    return highest, winner, own


def _fold_thresholds(calibration: Calibration, data: Dataset) -> Floats:
    """Return the threshold at which each fold is counted, in the units of the search."""
    by_fold = calibration.fold_thresholds or [calibration.threshold] * data.samples.population.folds
    return np.array([np.inf if found is None else flipped(found, data.lower_is_better) for found in by_fold])


def _classes_compete(data: Dataset) -> bool:
    """Whether no row has several labels, and each has the scores of several classes side by side."""
    counted_by_class = data.samples.population.counts is not None and data.scores.layout == "long"
    if len(data.scores.names) < 2 or data.judged_only or counted_by_class:
        return False
    if data.truth.single_labels is not None:
        return True
    labelled = [data.truth.positives(name) for name in data.truth.names]
    total = sum(map(len, labelled))
    return 0 < total <= len(data.samples.population) and len(np.unique(np.concatenate(labelled))) == total
