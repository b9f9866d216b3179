"""The test of a drop, for each class and for a layer as a whole, and the marks that keep small drops from adding up.

A class is tested against its entry in the baseline, and again, more strictly, against its mark: an older entry that
an update keeps until the class has clearly changed. The manual's page on the method gives the rules.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.baseline.tracked import RANKING, Statistic, held_out_cost, tested_statistics, with_witnesses
from pytest_shipgate.config.settings import Target
from pytest_shipgate.snapshots import Change, ChangeState, LayerChange, Snapshot
from pytest_shipgate.stats import paired
from pytest_shipgate.stats.goals import RECALL
from pytest_shipgate.stats.paired import Difference
from pytest_shipgate.stats.ranking import NO_WINDOW

# The shares of 1 - confidence that the tests of a run's classes, and of its layers as wholes, divide among them.
SHARES = 0.2, 0.05
_MARK_SHARE = 0.1  # of a level, for the same test against the mark
_HINT, _LARGE = 0.05, 0.05  # where a witness shows a drop, the figure itself needs this p-value, or this size
_MOST_NAMED = 3  # of the classes that lost most, when a layer drops as a whole
_WORST_FIRST = ("dropped", "improved", "same")  # a drop in one figure is not made good by a gain in another

_AnyChange = TypeVar("_AnyChange", Change, LayerChange)


class Pair(NamedTuple):
    """A class's stored snapshot and today's in the same window, with the target whose margins apply."""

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

    @property
    def reordered(self) -> bool:
        """Whether rows without ids look like the same rows in another order, which undoes their pairing."""
        _, before, now = self
        by_position = before.settings.get("key") == now.settings.get("key") == "position"
        same_counts = (before.positives, before.negatives) == (now.positives, now.negatives)
        return by_position and same_counts and before.rows != now.rows

    @property
    def statistics(self) -> tuple[Statistic, ...]:
        return tested_statistics(self.before.settings)

    def against_mark(self) -> Pair:
        """Return the pair with the mark in place of the stored snapshot."""
        return self._replace(before=self.before.at_mark())


class Significance(NamedTuple):
    """The p-values under which a change counts."""

    of_class: float
    of_layer: float


def significance_levels(stored: Baseline, confidence: float, shares: tuple[float, float] = SHARES) -> Significance:
    """Choose the levels. They shrink as the gate grows, so that any gate raises as few false alarms."""
    classes = sum(len(layer) for layer in stored.values())
    layers = sum(len(layer) > 1 for layer in stored.values())
    return Significance(shares[0] * (1 - confidence) / max(classes, 1), shares[1] * (1 - confidence) / max(layers, 1))


class _Evidence(NamedTuple):
    """How a statistic moved, in one class or on average over several. A positive drop is for the worse."""

    statistic: Statistic
    own: Difference
    witnesses: list[Difference]
    cost: float  # the drop itself, where it has no other

    @property
    def size(self) -> float:
        return self.statistic.size(self.own.drop, self.cost)

    @property
    def p(self) -> float:
        return max([self.own, *self.witnesses], key=_t_statistic).p

    def reversed(self) -> _Evidence:
        return _Evidence(self.statistic, self.own.reversed(), [one.reversed() for one in self.witnesses], -self.cost)

    def shows_drop(self, margin: float, level: float) -> bool:
        """Whether the drop is over the margin, beyond noise, and felt at the operating point."""
        return exceeds(self.size, margin) and self.p < level and (self.own.p < _HINT or exceeds(self.own.drop, _LARGE))

    def state(self, margin: float, level: float) -> ChangeState:
        if self.shows_drop(margin, level):
            return "dropped"
        return "improved" if self.reversed().shows_drop(margin, level) else "same"


def exceeds(size: float, limit: float) -> bool:
    """Whether a size is over a limit by more than rounding, so that 0.8 - 0.79 does not exceed 0.01."""
    return round(size - limit, 12) > 0


def _t_statistic(found: Difference) -> float:
    if found.noise:
        return found.drop / found.noise
    return math.inf if exceeds(found.drop, 0) else -math.inf


def _weigh(statistic: Statistic, pairs: Sequence[Pair]) -> _Evidence:
    """Gather the evidence on a statistic from one class, or from the weighted mean of several."""
    weights = layer_weights(pairs)
    degrees = min(min(pair.before.degrees, pair.now.degrees) for pair in pairs)
    differences = []
    for figure in with_witnesses([statistic]):
        before = paired.pooled([pair.before.tracked[figure.key] for pair in pairs], weights)
        now = paired.pooled([pair.now.tracked[figure.key] for pair in pairs], weights)
        found = paired.difference(before, now, degrees)
        differences.append(found.reversed() if figure.rate.lower_is_better else found)
    costs = []
    for pair in pairs:
        cost = statistic.cost(pair.before, pair.now, pair.limits.regression_margin)
        costs.append(_loss(statistic, pair) if cost is None else cost.size)
    mean_cost = sum(cost * weight for cost, weight in zip(costs, weights, strict=True)) / sum(weights)
    return _Evidence(statistic, differences[0], differences[1:], mean_cost)


def layer_weights(pairs: Collection[Pair]) -> list[float]:
    """Weigh the classes of a layer. A large class counts for more, but does not drown the others."""
    return [math.sqrt(pair.before.positives) for pair in pairs]


def _loss(statistic: Statistic, pair: Pair) -> float:
    """Return how much worse a class's statistic got."""
    drop = pair.before.tracked[statistic.key].value - pair.now.tracked[statistic.key].value
    return -drop if statistic.rate.lower_is_better else drop


def worst(changes: Sequence[_AnyChange]) -> _AnyChange:
    """Return the first drop among some changes, or else the first improvement, or else the first."""
    return min(changes, key=lambda change: _WORST_FIRST.index(change.state))


def compare_class(pair: Pair, level: float) -> Change:
    """Test a class against its stored snapshot, and against its mark."""
    change = _test_class(pair, level)
    if change.state != "dropped" and pair.before.mark:
        slide = _test_class(pair.against_mark(), _MARK_SHARE * level)
        if slide.state == "dropped":
            change = slide._replace(before=pair.before, rows_changed=change.rows_changed, since_mark=True)
    return change._replace(state="dropped", capped=True) if pair.capped else change


def _test_class(pair: Pair, level: float) -> Change:
    """Test each of a class's statistics for a change, and return the worst result."""
    return worst([_test_statistic(statistic, pair, level / len(pair.statistics)) for statistic in pair.statistics])


def _test_statistic(statistic: Statistic, pair: Pair, level: float) -> Change:
    """Test one statistic of one class."""
    limits, before, now = pair
    evidence, margin = _weigh(statistic, [pair]), limits.regression_margin
    state, detectable = evidence.state(margin, level), max(margin, evidence.own.detectable(level))
    size, cost = evidence.size, statistic.cost(before, now, margin)
    if pair.reordered:
        # The noise is now that of two separate samples, and hides real drops. The same scores would lose nothing.
        if pair.before.window != NO_WINDOW:  # a cost comes from the folds, which follow the order too
            size, cost = evidence.own.drop, None
        state, detectable = "dropped" if exceeds(size, margin) else state, margin
    ranked = RANKING in statistic.witnesses
    return Change(
        state,
        before,
        now,
        statistic.rate,
        evidence.own.drop,
        tested=statistic.words,
        values=(before.tracked[statistic.key].value, now.tracked[statistic.key].value),
        cost=cost,
        ranking_drop=_loss(RANKING, pair) if ranked else None,
        noise=evidence.own.noise,
        detectable=within_cap(detectable, limits),
        p_value=evidence.p,
        within_margin=not exceeds(max(size, evidence.reversed().size), margin),
        rows_changed=before.rows != now.rows,
        reordered=pair.reordered,
        limits=limits,
    )


def within_cap(detectable: float, limits: Target) -> float:
    """Lower the smallest drop that fails to `max_recall_drop`, or to all that there is to lose."""
    return min(detectable, 1.0 if limits.max_recall_drop is None else limits.max_recall_drop)


def held_out_recall_change(pair: Pair) -> Change:
    """Describe the change in held-out recall, without testing it."""
    limits, before, now = pair
    cost = held_out_cost(before, now, RECALL)
    return Change(
        "same",
        before,
        now,
        drop=cost.size,
        within_margin=abs(cost.size) <= limits.regression_margin,
        rows_changed=before.rows != now.rows,
        limits=limits,
        capped=pair.capped,
    )


def compare_unpaired(pair: Pair) -> Change:
    """Compare scores with hard labels. Only recall can be compared, with the noise of two separate samples."""
    limits, before, now = pair
    change = held_out_recall_change(pair)
    shares = ((found.held_out.recall or 0.0, found.positives) for found in (before, now))
    noise = math.sqrt(sum(recall * (1 - recall) / positives for recall, positives in shares))
    detectable = max(limits.regression_margin, 3 * noise)
    state: ChangeState = "dropped" if change.size > detectable or pair.capped else "same"
    return change._replace(state=state, noise=noise, detectable=detectable)


def compare_layer(pairs: Mapping[str, Pair], margin: float, level: float) -> LayerChange:
    """Test the classes' weighted mean, as a class is tested. A small loss in every class shows only here."""
    change = _test_layer(pairs, margin, level)
    if change.state != "dropped" and any(pair.before.mark for pair in pairs.values()):
        slide = _test_layer({name: pair.against_mark() for name, pair in pairs.items()}, margin, _MARK_SHARE * level)
        if slide.state == "dropped":
            return slide._replace(since_mark=True)
    return change


def _test_layer(pairs: Mapping[str, Pair], margin: float, level: float) -> LayerChange:
    """Test the mean of each statistic over the classes that have it, and return the worst result."""
    statistics = dict.fromkeys(statistic for pair in pairs.values() for statistic in pair.statistics)
    changes = []
    for statistic in statistics:
        own = {name: pair for name, pair in pairs.items() if statistic in pair.statistics}
        evidence = _weigh(statistic, list(own.values()))
        had = [pair.before.tracked[statistic.key].value for pair in own.values()]
        has = [pair.now.tracked[statistic.key].value for pair in own.values()]
        before, now = np.average([had, has], axis=1, weights=layer_weights(own.values())).tolist()
        changes.append(
            LayerChange(
                evidence.state(margin, level / len(statistics)),
                evidence.own.drop,
                evidence.own.noise,
                evidence.p,
                lost_most({name: _loss(statistic, pair) for name, pair in own.items()}),
                figure=statistic.rate,
                tested=statistic.words,
                values=(before, now),
            )
        )
    return worst(changes)


def lost_most(losses: Mapping[str, float]) -> tuple[tuple[str, float], ...]:
    """Name the few classes that lost most, with their losses."""
    largest = sorted(losses.items(), key=lambda item: -item[1])[:_MOST_NAMED]
    return tuple((name, lost) for name, lost in largest if lost > 0)


def marks_to_move(
    pairs: Mapping[str, Pair], dropped: Collection[str], pooled: Collection[str], margin: float, levels: Significance
) -> set[str]:
    """Choose the classes whose mark and window an update moves to today.

    `dropped` has the classes whose drop it accepts, and `pooled` those that count in the test of the layer.
    """
    marks = {name: pair.against_mark() for name, pair in pairs.items()}
    moved = set(dropped)
    for name, pair in marks.items():
        # A mark in another order pairs with nothing, so it is renewed as soon as that forgives no loss.
        renewed = pair.reordered and all(_loss(statistic, pair) <= 0 for statistic in pair.statistics)
        if renewed or _test_class(pair, levels.of_class).state == "improved":
            moved.add(name)
    pool, settled = {name: marks[name] for name in pooled}, set[str]()
    # Moving some marks changes the layer's mean. Go on until the next run, and the next update, would find nothing.
    while len(pool) > 1:
        if _test_layer(pool, margin, _MARK_SHARE * levels.of_layer).state == "dropped":
            return moved.union(pool)
        if _test_layer(pool, margin, levels.of_layer).state == "improved":
            moved |= {name for name, pair in pool.items() if _loss(pair.statistics[0], pair) < 0}
        if moved == settled:
            break
        settled = set(moved)
        pool = {name: pair._replace(before=pair.now) if name in moved else pair for name, pair in pool.items()}
    return moved
