"""How many more labels a failing class is told to get, and of which kind."""

import re

import numpy as np
import pytest
from scipy.stats import binom

from pytest_shipgate import calibrate
from tests.stats.cases import Case, every_design, every_rate

pytestmark = pytest.mark.usefixtures("without_fragility")


def separated(positives, negatives, gap=9.0, negative_weight=None, copies=1, unscored=0, **keys):
    truth = np.arange(positives + negatives) < positives
    score = np.random.default_rng(0).normal(truth * gap)
    score[:unscored] = -np.inf
    group = np.arange(len(truth)).repeat(copies)
    if negative_weight:
        keys["weights"] = np.where(truth, 1.0, negative_weight)[group]
    return calibrate(truth[group], score[group], folds=group % 5, groups=group if copies > 1 else None, **keys)


def advice(result):
    """The number and the kind of labels that the message asks for."""
    found = re.search(r"about (-?[\d,]+) more (positive|negative|group)", result.message)
    return found and (int(found[1].replace(",", "")), found[2] + "s")


def test_with_sampled_negatives_the_advice_is_more_negatives_and_it_works():
    more, kind = advice(separated(500, 1000, negative_weight=50, precision=0.95))
    assert kind == "negatives"
    assert separated(500, 1000 + more, negative_weight=50_000 / (1000 + more), precision=0.95).passed


def test_with_copies_the_advice_is_more_groups_and_it_works():
    more, kind = advice(separated(10, 90, copies=10, precision=0.9))
    assert kind == "groups"
    assert separated(10 + more // 10, 90, copies=10, precision=0.9).passed


def test_a_recall_goal_asks_for_the_error_free_run_with_room_for_uneven_folds():
    result = separated(30, 100, recall=0.95)
    assert advice(result) == (54, "positives")
    assert result.diagnosis.more_positives == 54


def test_a_false_positive_goal_asks_for_negatives_or_for_support():
    assert advice(separated(100, 1000, fpr=0.001)) == (2900, "negatives")
    assert advice(separated(5, 1000, fpr=0.01)) == (20, "positives")


@pytest.mark.parametrize(
    "keys",
    [
        {"recall": 0.9, "unscored": 100},
        {"fpr": 0.001, "gap": 0.0},
        {"precision": 0.9, "gap": 0.5, "negative_weight": 3},
    ],
    ids=str,
)
def test_no_labels_are_advised_for_a_poor_model(keys):
    result = separated(500, 5000, **keys)
    assert (result.diagnosis.cause, advice(result)) == ("model", None)


def chance_to_show_a_recall_of_90(positives, miss_rate):
    allowed_misses = binom.ppf(0.05, positives, 0.1) - 1
    return binom.cdf(allowed_misses, positives, miss_rate)


def test_the_labels_for_a_locked_threshold_show_it_about_four_times_in_five():
    more, _ = advice(separated(100, 100, unscored=6, recall=0.9, threshold=4.5))
    assert chance_to_show_a_recall_of_90(100 + more, 0.06) == pytest.approx(0.8, abs=0.06)
    assert advice(separated(100, 100, unscored=10, recall=0.9, threshold=4.5)) is None


@pytest.mark.parametrize("misses", [0, 1, 2])
def test_ten_rows_at_a_locked_threshold_neither_blame_nor_flatter_the_model(misses):
    more, _ = advice(separated(10, 100, unscored=misses, recall=0.9, threshold=4.5))
    assert chance_to_show_a_recall_of_90(10 + more, 0.05) >= 0.8


@every_design
@every_rate
def test_any_small_class_that_fails_is_told_why(design, rate):
    for seed in range(10):
        case = Case(seed, design, rate, sizes=(7, 12, 60))
        case.locked = case.pick(None, None, 1.0)
        result = case.calibrate()
        assert result.threshold is not None or result.diagnosis.cause
        assert advice(result) is None or advice(result)[0] > 0


def test_the_error_free_run_that_is_asked_for_is_longer_than_one_that_fails():
    truth = np.arange(2000) < 334
    result = calibrate(truth, np.where(np.arange(2000) < 300, 0.9, 0.1), precision=0.99)
    assert "300 of 300 right" in result.message
    assert "An error-free run needs 303 predictions" in result.message
    assert calibrate(truth, np.where(np.arange(2000) < 303, 0.9, 0.1), precision=0.99).threshold == 0.9


@pytest.mark.parametrize("design", ["plain", "groups", "weights"])
def test_a_class_without_a_threshold_never_supports_its_target_and_passes_at_the_suggested_one(design):
    rng, suggested = np.random.default_rng(0), 0
    truth = np.arange(400) % 4 == 0
    keys = {"plain": {}, "groups": {"groups": np.arange(400) // 2}, "weights": {"weights": 2.0 - truth}}[design]
    for _ in range(8):
        score = rng.normal(size=400) + 2.5 * truth
        result = calibrate(truth, score, precision=0.88, **keys)
        if result.threshold is None:
            assert result.diagnosis.best.supports < 0.88
        if result.suggestion:
            suggested += 1
            assert calibrate(truth, score, precision=result.suggestion.precision, **keys).passed
    assert suggested >= 3
