"""A locked threshold, verified on each half sample."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.stats.bounds import EXACT, Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.effective import Sums
from pytest_shipgate.stats.evidence import walk_states
from pytest_shipgate.stats.frozen.draws import BLOCK, REPLICATES
from pytest_shipgate.stats.frozen.halves import Halves
from pytest_shipgate.stats.goals import PRECISION, Goal
from pytest_shipgate.stats.kernel.calibration import Trial
from pytest_shipgate.stats.kernel.rows import without_copies
from pytest_shipgate.stats.kernel.walking import walk_of
from pytest_shipgate.stats.tally import Outcomes


def locked_trials(column: ClassScores, rules: Sequence[Rule], threshold: float, halves: Halves) -> list[Trial]:
    """A trial has the threshold where it has each rule's support, and the exact test shows each rule's goal."""
    fired = column.fired(threshold)
    fp, tp = (halves.draws(column, fired.take(np.flatnonzero(fired.truth == truth))).total() for truth in (False, True))
    positives = halves.draws(column, column.positive_rows()).total()
    fn, tn = np.maximum(positives - tp, 0), np.maximum(halves.negative_total(column, positives) - fp, 0)
    outcomes = {"tp": tp[1:], "fp": fp[1:], "fn": fn[1:], "tn": tn[1:]}
    support: Floats = tp + fp
    if not column.plain:
        support = halves.draws(column, without_copies(fired, column.population))._replace(weight=None).total()
    shown = np.ones(REPLICATES, bool)
    for rule in rules:
        right, wrong = outcomes[rule.goal.rate.right], outcomes[rule.goal.rate.wrong]
        right, rows = (right, right + wrong) if column.plain else _effective(column, rule.goal, threshold, halves)
        shown &= EXACT.shows(right, rows, rule.goal.t, rule.confidence) & (support[1:] >= rule.min_support)
    each = zip(shown.tolist(), np.transpose(list(outcomes.values())).tolist(), strict=True)
    return [Trial(threshold if met else None, [], None, False, Outcomes(*values)) for met, values in each]


def _effective(column: ClassScores, goal: Goal, threshold: float, halves: Halves) -> tuple[Floats, Floats]:
    """The heaviest plausible error is that of the whole sample."""
    rate, sums = goal.rate, np.zeros((5, REPLICATES))
    if rate != PRECISION:
        sums[0], sums[2] = (halves.label_sums(column, rate.highest_wins, power).sum(axis=1) for power in (1, 2))
    if rate.highest_wins:
        passed = column.positive_rows()
        passed = passed.take(np.flatnonzero(passed.score < threshold))
    else:
        passed = column.fired(threshold)
    walk = walk_of(column, rate, halves.reweigh(passed), complete=False)
    assert walk.rows.times is not None
    for start in range(0, len(walk.weight), BLOCK):
        sums += walk.steps[:, start : start + BLOCK] @ walk.rows.times[start : start + BLOCK]
    return Sums(*sums).effective(goal.t, walk_states(column, rate, np.array([threshold], float)).heaviest(goal.t))
