"""Quick, seeded versions of the simulations in `benchmarks/`."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks import advice, designs, files, goals, headroom, layers, regression, serving, shapes, slices, validity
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


def test_where_precision_is_flat_just_under_the_target_both_methods_hold_their_promise():
    runs = 300
    strict, wilson = (
        sum(outcome.short for outcome in validity.simulate(shapes.flat(), 1000, runs, method=method))
        for method in ("strict", "wilson")
    )
    assert max(strict, wilson) <= at_most(0.05, runs)


@pytest.mark.parametrize("length", [0.3, 1])
def test_a_ledge_meets_the_target_only_at_its_head(length):
    shape = shapes.ledge(0.07, length)
    assert shape.best_recall == pytest.approx(0.07, abs=0.001)
    for recall in (0.08, length - 0.01):
        assert shapes.TARGET - 0.0002 < shape.precision(shape.threshold_for("recall", recall)) < shapes.TARGET


def test_the_anchor_keeps_a_short_ledge_from_passing_by_luck():
    shape, runs, anchored, plain = shapes.ledge(0.07, 0.3), 300, 0, 0
    for sample in validity.samples(shape, 1000, runs):
        found = validity.calibration(*sample)
        anchored += validity.judged(shape, found).green_and_short
        plain += validity.judged(shape, validity.without_anchor(found, *sample)).green_and_short
    assert anchored <= at_most(0.065, runs) < plain


@pytest.mark.parametrize(
    "name",
    [
        "200 groups of 20, correlated 0.3",
        "1,000 positives, one negative in 10 labelled",
        "ten score bands of 100 labels",
    ],
)
def test_the_simulation_ships_the_threshold_that_the_gate_does(name):
    truth, score, keys = designs.designs()[name].draw(np.random.default_rng(0))
    expected = calibrate(truth, score, precision=shapes.TARGET, **keys).threshold
    assert validity.calibration(truth, score, **keys).threshold == expected


def test_strict_does_not_keep_its_promise_by_giving_up_recall():
    shape = shapes.binormal()
    outcomes = validity.simulate(shape, 1000, 40, method="strict")
    assert np.mean([outcome.recall for outcome in outcomes]) > shape.best_recall - 0.05


@pytest.mark.parametrize("method", advice.METHODS)
@pytest.mark.usefixtures("without_fragility")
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
@pytest.mark.usefixtures("without_fragility")
def test_four_in_five_good_classes_pass_with_the_labels_that_the_diagnosis_asks_for(method, positives):
    tally = sum((advice.follow_sizes(make(), positives, method, 25) for make in advice.GOOD.values()), Counter())
    assert tally["labels"] > 60
    assert tally["added"] >= 0.8 * tally["labels"]


def test_random_slices_of_a_good_model_fail_at_most_one_run_in_twenty():
    assert slices.slice_alarms(1000, 20, 100, planted=False) <= 5


def test_a_planted_bad_slice_is_caught_and_named():
    assert slices.slice_alarms(1000, 4, 20, planted=True) >= 19


def test_a_deaf_site_is_the_one_that_fails():
    assert list(slices.failing_sites(10, 30, 0.92, 0, 5)) == [["0"]] * 5


def test_many_small_sites_at_their_floor_seldom_fail():
    assert sum(map(bool, slices.failing_sites(10, 100, slices.FLOOR, slices.FLOOR, 40))) <= at_most(0.05, 40)


@pytest.mark.parametrize(
    "design",
    [
        files.grouped(shapes.heavy_tails(), files.about(100_000, 4), 0.8, one_label=True),
        files.wrong_groups(shapes.binormal(), 100_000, 4, 0.02),
        files.sampled_negatives(shapes.binormal(), 100_000, 5),
        files.sampled(files.independent(shapes.binormal(), 100_000), files.rising_with_score),
    ],
)
def test_a_large_file_of_a_design_has_the_precision_that_its_shape_claims(design):
    truth, score, keys = design.draw(np.random.default_rng(0))
    threshold = design.shape.threshold_for("recall", 0.8)
    fired = keys.get("weights", 1) * (score >= threshold)
    assert np.average(truth, weights=fired) == pytest.approx(design.shape.precision(threshold), abs=0.01)


@pytest.mark.parametrize(
    "design",
    [
        files.grouped(shapes.binormal(), files.equal(500, 10), 1, one_label=True),
        files.sampled_negatives(shapes.binormal(), 1000, 10),
        files.shifted(shapes.binormal(), 1000, 1000, 0.05),
    ],
    ids=["copies", "sampled negatives", "prevalence"],
)
def test_a_file_unlike_production_falls_short_often_unless_its_design_is_declared(design):
    runs = 30
    declared, plain = (sum(o.short for o in designs.simulate(design, runs, told)) for told in (True, False))
    assert declared <= at_most(0.06, runs) < plain


@pytest.mark.parametrize("key", goals.LEVELS)
def test_a_locked_threshold_that_barely_misses_its_goal_seldom_passes(key):
    passed = goals.locked(files.independent(shapes.binormal(), 300), key, goals.BARELY_WORSE, 40)
    assert sum(passed) <= at_most(0.05, 40)


@pytest.mark.parametrize("key", goals.LEVELS)
def test_hard_labels_with_half_the_errors_allowed_pass(key):
    assert all(goals.locked(files.independent(shapes.binormal(), 1000), key, goals.CLEARLY_BETTER, 5, hard_labels=True))


def test_a_retrained_layer_has_the_recall_asked_for_at_the_target():
    rng, setting = np.random.default_rng(0), layers.Setting(5000, groups=25_000, one_label=True)
    rows = setting.rows(rng)
    fired = layers.scored(rows, setting.retrained(rng, rows, setting.noise(rng, rows))) >= regression.THRESHOLD
    assert fired[rows.truth].mean() == pytest.approx(layers.RECALL, abs=0.01)
    assert rows.truth[fired].mean() == pytest.approx(shapes.TARGET, abs=0.01)


def test_regression_ignores_an_equally_good_model_and_catches_a_ten_point_drop():
    setting = layers.Setting(300)
    assert sum(regression.false_alarms(setting, 5)) <= at_most(0.035, 5)
    assert sum(regression.caught(setting, regression.one_class_loses(10), 10)) >= 6


def test_fragile_passes_fail_on_retrains_more_often_than_steady_ones_or_suggested_targets():
    red = {kind: np.mean(found) for (kind, _), found in headroom.red_on_retrains((0.99,), 3).items()}
    assert red["fragile pass"] > 2 * max(red["steady pass"], red["suggested target"])


def test_the_served_cascade_is_skipped_without_its_data(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("SHIPGATE_CORPUS", str(tmp_path))
    serving.main()
    assert "Skipped" in capsys.readouterr().out


def test_the_docs_give_the_label_counts_that_the_benchmark_does():
    page = (Path(__file__).parents[2] / "docs" / "validity.md").read_text(encoding="utf-8")
    assert advice.labels_table() in page
