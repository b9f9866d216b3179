"""Quick, seeded versions of the simulations in `benchmarks/`."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks import advice, regression, shapes, validity
from pytest_shipgate import calibrate


def at_most(share, runs):
    """The most hits that a true rate of `share` explains: it gives more under 2.5% of the time."""
    return binom.ppf(0.975, runs, share)


@pytest.mark.parametrize("name", validity.SHAPES)
def test_a_large_sample_has_the_precision_and_recall_that_its_shape_claims(name):
    shape = validity.SHAPES[name]()
    truth, score = shape.draw(np.random.default_rng(0), 50_000)
    for threshold in (0.2, 0.8, 0.95):
        assert truth[score >= threshold].mean() == pytest.approx(shape.precision(threshold), abs=0.01)
        assert (score[truth] >= threshold).mean() == pytest.approx(shape.recall(threshold), abs=0.01)


def test_a_simulated_layer_has_the_recall_asked_for_at_the_target():
    rng = np.random.default_rng(0)
    labels = shapes.layer_labels(rng, 3, 50_000)
    scores = shapes.layer_scores(labels, rng.normal(size=(len(labels), 3)), [0.7, 0.8, 0.8])
    found = calibrate(labels == 0, scores[:, 0], precision=shapes.TARGET, confidence=0.5)
    assert found.held_out.recall == pytest.approx(0.7, abs=0.01)


def test_where_precision_is_flat_just_under_the_target_strict_holds_its_promise_and_wilson_does_not():
    runs = 300
    strict, wilson = (
        sum(outcome.short for outcome in validity.simulate(shapes.flat(), 1000, runs, method=method))
        for method in ("strict", "wilson")
    )
    assert strict <= at_most(0.05, runs) < wilson


def test_strict_does_not_keep_its_promise_by_giving_up_recall():
    shape = shapes.binormal()
    outcomes = validity.simulate(shape, 1000, 40, method="strict")
    assert np.mean([outcome.recall for outcome in outcomes]) > shape.best_recall - 0.05


@pytest.mark.parametrize("method", advice.METHODS)
def test_a_suggested_target_passes_on_the_same_rows(method):
    settings = [(shapes.binormal(1.5), 300), (shapes.knn_votes(), 20), (shapes.label_noise(), 30)]
    passed = [ok for shape, size in settings for ok in advice.follow_suggestions(shape, size, method, 12)]
    assert len(passed) > 20
    assert all(passed)


@pytest.mark.parametrize(
    ("method", "positives"),
    [
        ("wilson", 3),
        ("wilson", 20),
        ("wilson", 40),
        ("strict", 3),
        ("strict", 20),
    ],
)
def test_four_in_five_good_classes_pass_with_the_labels_that_the_diagnosis_asks_for(method, positives):
    tally = sum((advice.follow_sizes(make(), positives, method, 25) for make in advice.GOOD.values()), Counter())
    assert tally["labels"] > 60
    assert tally["added"] >= 0.8 * tally["labels"]


def test_random_slices_of_a_good_model_fail_at_most_one_run_in_twenty():
    assert advice.slice_alarms(1000, 20, 100, planted=False) <= 5


def test_a_planted_bad_slice_is_caught_and_named():
    assert advice.slice_alarms(1000, 4, 20, planted=True) >= 19


def test_regression_ignores_an_equally_good_model_and_catches_a_ten_point_drop():
    found = regression.simulate(1000, {"equal": 8, "drop": 8})
    assert regression.alarms(found["equal"]) <= at_most(0.02, 8)
    assert regression.caught(found["drop"]) >= 6


def test_the_docs_give_the_label_counts_that_the_product_does():
    page = (Path(__file__).parent.parent / "docs" / "validity.md").read_text(encoding="utf-8")
    assert advice.labels_table() in page
