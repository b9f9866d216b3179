"""A common class of a large layer is searched in a window of its scores, which is only a guess."""

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.metrics import roc_curve

from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Goal
from pytest_shipgate.stats.kernel import count_search, window
from pytest_shipgate.stats.kernel.calibration import Calibrator
from pytest_shipgate.stats.population import Population

ROWS = 40_000
GOALS = [Goal(PRECISION, 0.9), Goal(RECALL, 0.8), Goal(FPR, 0.1)]


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr(count_search, "_WINDOW_FROM", 0)


def rows(seed, decimals=9, dtype=float, folds=5):
    rng = np.random.default_rng(seed)
    truth = rng.random(ROWS) < 0.5
    return (
        truth,
        (rng.normal(10, size=ROWS) + 2.5 * truth).round(decimals).astype(dtype),
        rng.integers(folds, size=ROWS),
    )


def column(truth, score, fold):
    return ClassScores(np.split(score, [7000]), None, np.flatnonzero(truth), Population(fold, int(fold.max()) + 1), 0.0)


def operating_point(truth, score, goal):
    fpr, recall, thresholds = (values[1:] for values in roc_curve(truth, score, drop_intermediate=False))
    tp, fp = np.rint(recall * truth.sum()), np.rint(fpr * (~truth).sum())
    if goal.rate == RECALL:
        return thresholds[tp > binom.isf(0.05, truth.sum(), goal.level)].max()
    lower = (tp + 1.645**2 / 2 - 1.645 * np.sqrt(tp * fp / (tp + fp) + 1.645**2 / 4)) / (tp + fp + 1.645**2)
    return thresholds[lower >= goal.level].min()


def without_window(data, rule):
    scores = column(*data)
    scores.top(1)
    return Calibrator(scores).calibrate(rule)


@pytest.mark.parametrize("shape", [{}, {"dtype": np.float32}, {"decimals": 3}, {"folds": 130}], ids=str)
@pytest.mark.parametrize("goal", GOALS[:2], ids=lambda goal: goal.key)
def test_a_window_gives_the_thresholds_of_scikit_learns_counts(goal, shape):
    truth, score, fold = rows(0, **shape)
    scores = column(truth, score, fold)
    found = Calibrator(scores).calibrate(Rule(goal, 20))
    by_fold = [operating_point(truth[fold != left], score[fold != left], goal) for left in range(fold.max() + 1)]
    fired = score >= np.array(by_fold)[fold]
    assert scores.unread
    assert found.threshold == operating_point(truth, score, goal)
    assert found.fold_thresholds == by_fold
    assert found.held_out[:2] == ((fired & truth).sum(), (fired & ~truth).sum())
    assert scores.next_below(found.threshold) == score[score < found.threshold].max()


@pytest.mark.parametrize("trim", [False, True])
@pytest.mark.parametrize("goal", GOALS, ids=lambda goal: goal.key)
def test_a_wrong_guess_changes_nothing(monkeypatch, goal, trim):
    rule, data = Rule(goal, 20, trim=trim), rows(1)
    expected, used = without_window(data, rule), []
    for low, high in [(-0.3, 0.3), (-3, 3), (0.2, 1), (-1, -0.2), (-0.001, 0.001), (-3, 0), (0, 3), (20, 21)]:
        monkeypatch.setattr(window, "_edges", lambda *_, edges=(low, high): np.add(expected.threshold, edges).tolist())
        scores = column(*data)
        assert Calibrator(scores).calibrate(rule) == expected
        used.append(scores.unread)
    assert set(used) == {True, False}


def test_a_better_threshold_under_the_window_is_found(monkeypatch):
    """Precision dips under the target, and a run of low positives lifts it again."""
    score = np.linspace(2, 1, ROWS)
    truth = ~np.isin(np.arange(ROWS) // 1000, [10, 11, *range(32, 40)])
    data, rule = (truth, score, np.arange(ROWS) % 5), Rule(GOALS[0], 20)
    monkeypatch.setattr(window, "_edges", lambda *_: (score[12_000], score[9000]))
    assert (
        Calibrator(column(*data)).calibrate(rule).threshold == operating_point(truth, score, rule.goal) < score[32_000]
    )
