"""The paired test of a drop, for each class and for a layer as a whole."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.config.settings import Target
from pytest_shipgate.snapshots import Change, ChangeState, LayerChange, Measure, Snapshot
from pytest_shipgate.stats import paired
from pytest_shipgate.stats.goals import PRECISION, RATES, RECALL
from pytest_shipgate.stats.paired import Difference
from pytest_shipgate.stats.ranking import Replicated

_MOST_NAMED = 3  # of the classes that lost most, when a layer drops as a whole
_LOW_PRECISION = 0.1  # under this, as for a rare class, a drop is sized as a share of what there was
_WORST_FIRST = ("dropped", "improved", "same")  # a drop in one figure is not made good by a gain in another


class Pair(NamedTuple):
    """A class's stored snapshot and today's, with the target whose margins apply."""

    limits: Target
    before: Snapshot
    now: Snapshot

    @property
    def same_kind(self) -> bool:
        """Whether both come from scores, or both from hard labels."""
        return self.before.hard_labels == self.now.hard_labels

    @property
    def capped(self) -> bool:
        """Whether recall fell by more than `max_recall_drop`."""
        cap = self.limits.max_recall_drop
        drop = (self.before.held_out.recall or 0) - (self.now.held_out.recall or 0)
        return cap is not None and round(drop - cap, 12) > 0


class Significance(NamedTuple):
    """The p-values under which a change counts."""

    of_class: float
    of_layer: float


def significance_levels(stored: Baseline, confidence: float) -> Significance:
    """Choose the levels. They shrink as the gate grows, so that any gate raises as few false alarms."""
    classes = sum(len(layer) for layer in stored.values())
    layers = sum(len(layer) > 1 for layer in stored.values())
    return Significance(paired.class_level(confidence, classes), paired.layer_level(confidence, layers))


def compare_class(pair: Pair, level: float) -> Change:
    """Test each of a class's tracked figures for a change, and return the worst result."""
    limits, before, now = pair
    level /= len(before.tracked)
    changes = []
    for measure in before.tracked:
        change = _size_drop(pair, measure)
        state, found = _paired_test(
            before.tracked[measure], now.tracked[measure], change.size, limits.regression_margin, level
        )
        detectable = max(limits.regression_margin, found.detectable(level))
        detectable = min(detectable, 1.0 if limits.max_recall_drop is None else limits.max_recall_drop)
        changes.append(change._replace(state=state, noise=found.noise, p_value=found.p, detectable=detectable))
    change = min(changes, key=lambda found: _WORST_FIRST.index(found.state))
    return change._replace(state="dropped", capped=True) if pair.capped else change


def compare_unpaired(pair: Pair) -> Change:
    """Compare scores with hard labels. Only recall can be compared, with the noise of two separate samples."""
    limits, before, now = pair
    change = _size_drop(pair, "recall")
    shares = ((found.held_out.recall or 0.0, found.positives) for found in (before, now))
    noise = math.sqrt(sum(recall * (1 - recall) / positives for recall, positives in shares))
    detectable = max(limits.regression_margin, 3 * noise)
    state: ChangeState = "dropped" if change.size > detectable or pair.capped else "same"
    return change._replace(state=state, noise=noise, detectable=detectable, capped=pair.capped)


def compare_layer(pairs: Mapping[str, Pair], margin: float, level: float) -> LayerChange:
    """Test the classes' weighted mean for a change. A small loss in every class shows only here."""
    measures = dict.fromkeys(measure for pair in pairs.values() for measure in pair.before.tracked)
    changes = []
    for measure in measures:
        own = {name: pair for name, pair in pairs.items() if measure in pair.before.tracked}
        weights = [math.sqrt(pair.before.positives) for pair in own.values()]
        sizes = {name: _size_drop(pair, measure).size for name, pair in own.items()}
        size = float(np.average(list(sizes.values()), weights=weights))
        before = paired.pooled([pair.before.tracked[measure] for pair in own.values()], weights)
        now = paired.pooled([pair.now.tracked[measure] for pair in own.values()], weights)
        state, found = _paired_test(before, now, size, margin, level / len(measures))
        largest = sorted(sizes.items(), key=lambda item: -item[1])[:_MOST_NAMED]
        lost_most = tuple((name, lost) for name, lost in largest if lost > 0)
        changes.append(LayerChange(state, size, found.noise, found.p, lost_most))
    return min(changes, key=lambda found: _WORST_FIRST.index(found.state))


def _paired_test(
    before: Replicated, now: Replicated, size: float, margin: float, level: float
) -> tuple[ChangeState, Difference]:
    """Test one figure. A change counts when it is beyond noise and its `size` exceeds the margin."""
    found = paired.difference(before, now)
    state: ChangeState = "same"
    if found.p < level and round(size - margin, 12) > 0:
        state = "dropped"
    elif found.reversed().p < level and round(-size - margin, 12) > 0:
        state = "improved"
    return state, found


def _size_drop(pair: Pair, measure: Measure) -> Change:
    """Work out the size of a drop in the unit that people read, without testing it."""
    limits, before, now = pair
    figure = before.figure if measure == "ranking" else RATES[measure]
    had, has = before.held_out.rate(figure) or 0.0, now.held_out.rate(figure) or 0.0
    change = Change("same", before, now, figure, had - has, rows_changed=before.rows != now.rows, limits=limits)
    if measure == "ranking":
        ranking = before.tracked[measure].value
        by_ranking = before.threshold is None or not had or _most_to_lose(before, had) <= limits.regression_margin
        change = change._replace(ranking_drop=ranking - now.tracked[measure].value, by_ranking=by_ranking)
        had = ranking if by_ranking else had
    return change._replace(out_of=had) if figure == PRECISION and 0 < had < _LOW_PRECISION else change


def _most_to_lose(before: Snapshot, had: float) -> float:
    """Return the largest possible size of a drop. Recall can fall to 0, but precision only to the base rate."""
    if before.figure == RECALL:
        return had
    positives, negatives = before.held_out.label_weights
    return (had - positives / (positives + negatives)) / (had if had < _LOW_PRECISION else 1)
