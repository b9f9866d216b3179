"""Baselines of formats 1 and 2: their figures, their tests and the wording of their drops.

Each is compared by the test that it was written for, until an update. So no result here may change. In a cascade,
later layers are tested on the rows that the plain search's threshold passes on, since those releases had no anchor.

Format 2 stores the ranking score, or recall and precision at a locked threshold. Its paired test is today's, with 63
degrees of freedom and no mark. The levels of a class and a layer have 0.3 and 0.1 in place of 0.2 and 0.05. A drop's
size is the loss of held-out recall, or of precision for a recall goal. Where the baseline had no threshold, or no more
than the margin to lose, it is the loss of ranking score.

Format 1 stores the held-out recall of a whole calibration on each half sample, with rows taken as independent. The
noise is the standard deviation of the 64 paired differences, and the p-value is that of
`(drop - regression_margin) / noise`. Holm's correction across the layer's classes, at `1 - confidence`, decides.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from pytest_shipgate.baseline import drops
from pytest_shipgate.baseline.drops import Pair
from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.baseline.tracked import (
    LOCKED_RECALL,
    RANKING,
    Statistic,
    Subject,
    cost_at_goal,
    held_out_cost,
    measure_all,
)
from pytest_shipgate.snapshots import Change, ChangeState, Cost, LayerChange, Tracked
from pytest_shipgate.stats import paired
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import PRECISION, RECALL
from pytest_shipgate.stats.paired import Difference
from pytest_shipgate.stats.ranking import NO_WINDOW, Replicated, held_out_recalls
from pytest_shipgate.text import percent

_SHARES = 0.3, 0.1  # of 1 - confidence, for the classes and the layers of format 2
_LOCKED_PRECISION = Statistic("precision", "precision", lambda subject, _: subject.recall_and_precision[1], PRECISION)
_NOTES = {
    1: "The baseline has format 1, so it is compared by the older test of held-out recall. "
    "`pytest --shipgate-update` moves it to the test that catches smaller drops.",
    2: "The baseline has format 2, so it is compared by the older test of the ranking score. "
    "`pytest --shipgate-update` moves it to the test of recall at the same false positives.",
}


def format_notes(stored: Baseline) -> list[str]:
    """Say that a baseline has an older format, if it has."""
    formats = {snapshot.format for classes in stored.values() for snapshot in classes.values()}
    return [note for version, note in _NOTES.items() if version in formats]


def measure(version: int, subject: Subject, rule: Rule, held_out: Counts, locked: bool) -> Tracked:
    """Measure the figures that an older format stores."""
    if version == 1:
        recalls = np.round(held_out_recalls(subject.scores, rule, subject.halves), 5)
        return {"recall": Replicated(held_out.recall or 0.0, tuple(recalls.tolist()))}
    return measure_all([LOCKED_RECALL, _LOCKED_PRECISION] if locked else [RANKING], subject, NO_WINDOW)


def compare_classes(pairs: Mapping[str, Pair], stored: Baseline, confidence: float) -> dict[str, Change]:
    """Test each class of one layer."""
    if any(pair.before.format == 1 for pair in pairs.values()):
        return _compare_format_1(pairs, confidence)
    level = drops.significance_levels(stored, confidence, _SHARES).of_class
    return {name: _compare_format_2(pair, level) for name, pair in pairs.items()}


def compare_as_format_2(pair: Pair, stored: Baseline) -> Change | None:
    """Test today's snapshot, as `pair.before`, against an older one, in the figures that both have."""
    shared = {key: figure for key, figure in pair.before.tracked.items() if key in pair.now.tracked}
    if pair.now.format == 1 or not shared:
        return None
    level = drops.significance_levels(stored, pair.limits.confidence, _SHARES).of_class
    return _compare_format_2(pair._replace(before=pair.before._replace(tracked=shared)), level)


def _compare_format_1(pairs: Mapping[str, Pair], confidence: float) -> dict[str, Change]:
    """Test each class's held-out recall, with Holm's correction over the classes of one layer."""
    alpha = 1 - confidence
    tests = []
    for limits, before, now in pairs.values():
        then, today = before.tracked["recall"], now.tracked["recall"]
        noise = paired.standard_error(then.replicates, today.replicates)
        tests.append((then.value - today.value, limits.regression_margin, noise))
    p_values = [paired.p_value(*test) for test in tests]
    dropped = paired.holm(p_values, alpha)
    improved = paired.holm([paired.p_value(-drop, margin, noise) for drop, margin, noise in tests], alpha)
    changes = {}
    for index, (name, pair) in enumerate(pairs.items()):
        _, margin, noise = tests[index]
        state: ChangeState = "same"
        if dropped[index] or pair.capped:
            state = "dropped"
        elif improved[index]:
            state = "improved"
        detectable = drops.within_cap(margin + paired.t_critical(alpha / len(pairs)) * noise, pair.limits)
        change = drops.held_out_recall_change(pair)
        changes[name] = change._replace(state=state, noise=noise, detectable=detectable, p_value=p_values[index])
    return changes


def _compare_format_2(pair: Pair, level: float) -> Change:
    """Test a class's ranking score, or at a locked threshold its recall and precision, and return the worst result."""
    limits, before, now = pair
    margin, level = limits.regression_margin, level / len(before.tracked)
    changes = []
    for key in before.tracked:
        cost, ranked = _cost(pair, key), key == RANKING.key
        rate = cost.rate or before.figure
        state, found = _test(before.tracked[key], now.tracked[key], cost.size, margin, level)
        held_out = held_out_cost(before, now, rate)
        changes.append(
            drops.held_out_recall_change(pair)._replace(
                state=state,
                figure=rate,
                drop=held_out.before - held_out.now,
                cost=cost,
                ranking_drop=found.drop if ranked else None,
                noise=found.noise,
                detectable=drops.within_cap(max(margin, found.detectable(level)), limits),
                p_value=found.p,
                within_margin=abs(cost.size) <= margin,
            )
        )
    change = drops.worst(changes)
    return change._replace(state="dropped") if pair.capped else change


def compare_layer(pairs: Mapping[str, Pair], stored: Baseline, margin: float, confidence: float) -> LayerChange:
    """Test the weighted mean of a layer's classes, for format 2. Format 1 has no such test."""
    keys = dict.fromkeys(key for pair in pairs.values() for key in pair.before.tracked)
    level = drops.significance_levels(stored, confidence, _SHARES).of_layer / len(keys)
    changes = []
    for key in keys:
        own = {name: pair for name, pair in pairs.items() if key in pair.before.tracked}
        weights = drops.layer_weights(own.values())
        sizes = {name: _cost(pair, key).size for name, pair in own.items()}
        size = float(np.average(list(sizes.values()), weights=weights))
        before = paired.pooled([pair.before.tracked[key] for pair in own.values()], weights)
        now = paired.pooled([pair.now.tracked[key] for pair in own.values()], weights)
        state, found = _test(before, now, size, margin, level)
        changes.append(LayerChange(state, size, found.noise, found.p, drops.lost_most(sizes)))
    return drops.worst(changes)


def _cost(pair: Pair, key: str) -> Cost:
    """Work out the size of a drop in one of format 2's figures."""
    if key == RANKING.key:
        return cost_at_goal(pair.before, pair.now, pair.limits.regression_margin)
    return held_out_cost(pair.before, pair.now, RECALL if key == RECALL.key else PRECISION)


def _test(
    before: Replicated, now: Replicated, size: float, margin: float, level: float
) -> tuple[ChangeState, Difference]:
    """Test one figure. A change counts when it is beyond noise and its `size` exceeds the margin."""
    found = paired.difference(before, now)
    state: ChangeState = "same"
    if found.p < level and drops.exceeds(size, margin):
        state = "dropped"
    elif found.reversed().p < level and drops.exceeds(-size, margin):
        state = "improved"
    return state, found


def describe_drop(change: Change, limit: str) -> list[str]:
    """Give the size and the noise of a drop in a held-out rate. `limit` says what the margin allows."""
    assert change.before is not None
    assert change.now is not None
    rate, noise = change.figure, f"the noise is {(change.noise or 0) * 100:.1f}"
    went = f"went from {percent(change.before.held_out.rate(rate))} to {percent(change.now.held_out.rate(rate))}"
    size = f"Held-out {rate.words} {went}: down {(change.drop or 0) * 100:.1f} points"
    if change.ranking_drop is None:
        return [f"{size}, where {noise} and {limit}."]
    ranking = f"Its ranking score is down {change.ranking_drop * 100:.1f} points, where {noise}"
    if change.cost and change.cost.rate is None:
        return [
            f"{ranking} and {limit}.",
            f"The baseline had too little {rate.words} to lose, so that is the size of the drop.",
        ]
    return [f"{size}, and {limit}.", f"{ranking}."]
