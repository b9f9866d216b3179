"""Recall and false-positive goals, limits, locked thresholds, hard labels and distances."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from pytest_shipgate import ShipgateError, calibrate, evaluate
from tests.checks.test_causes import bells
from tests.conftest import drums
from tests.helpers import by_name, gate


def shows(right, rows, share):
    return binomtest(int(right), int(rows), share, alternative="greater").pvalue <= 0.05


@pytest.mark.parametrize("seed", range(3))
def test_the_thresholds_are_those_of_the_exact_binomial_test(seed):
    truth, score = bells(2.5, 150, 250, seed)
    score = score.round(1)
    recall = max(s for s in set(score[truth]) if shows((score[truth] >= s).sum(), 150, 0.8))
    fpr = min(s for s in set(score) if shows((score[~truth] < s).sum(), 250, 0.95))
    assert calibrate(truth, score, recall=0.8).threshold == recall
    assert calibrate(truth, score, fpr=0.05).threshold == fpr


@given(st.integers(0, 999), st.sampled_from([0.6, 0.7, 0.8, 0.9]), st.sampled_from([0.5, 1.0, 1.5]))
def test_a_locked_threshold_passes_when_the_exact_test_shows_each_goal(seed, level, threshold):
    truth, score = bells(2, 100, 100, seed)
    tp, fp = (score[truth] >= threshold).sum(), (score[~truth] >= threshold).sum()
    result = calibrate(truth, score, threshold=threshold, recall=level, fpr=0.3, precision=0.6)
    assert result.passed == (shows(tp, 100, level) and shows(100 - fp, 100, 0.7) and shows(tp, tp + fp, 0.6))
    assert (result.threshold, result.fold_thresholds, result.held_out) == (threshold, [], (tp, fp, 100 - tp))


def at_half(found, positives):
    truth = np.arange(positives + 200) < positives
    return calibrate(truth, (np.arange(len(truth)) < found) * 1.0, threshold=0.5, recall=0.9)


def test_a_locked_failure_says_whether_it_is_refuted():
    assert "it is refuted" in at_half(75, 100).message
    assert "has not yet shown 90% recall" in at_half(94, 100).message
    assert "labels are unlikely to show it" in at_half(89, 100).message


def test_the_labels_that_a_locked_failure_asks_for_show_the_goal():
    positives = 100 + at_half(94, 100).diagnosis.more_positives
    assert at_half(round(0.94 * positives), positives).passed


def test_a_locked_threshold_needs_its_support():
    assert "fires too seldom" in calibrate(*bells(3), threshold=5, fpr=0.01).message


@pytest.mark.parametrize(
    ("keys", "failed"),
    [
        ({"recall": 0.95, "max_fpr": 0.01}, ["fpr"]),
        ({"recall": 0.95, "max_fpr": 0.3}, []),
        ({"recall": 0.95, "min_precision": 0.95}, ["precision"]),
        ({"fpr": 0.01, "min_recall": 0.9}, ["recall"]),
    ],
)
def test_each_limit_has_its_check_and_its_suggestion_passes(keys, failed):
    result = calibrate(*bells(3), **keys)
    assert result.failed == failed
    if failed:
        goal = next(iter(keys))
        assert calibrate(*bells(3), **keys | {goal: getattr(result.suggestion, goal)}).passed


@pytest.mark.parametrize(
    "keys",
    [{"recall": 0.999}, {"recall": 0.95, "max_fpr": 0.001}, {"fpr": 0.0001}, {"recall": 0.9, "shipped_threshold": 3}],
)
def test_no_message_speaks_of_precision_to_someone_who_asked_for_another_rate(keys):
    result = calibrate(*bells(3), **keys)
    assert not result.passed
    assert "precision" not in repr(result)


def test_a_false_positive_goal_asks_for_negatives():
    assert "more negatives would probably do" in calibrate(*bells(9), fpr=0.001).message


@pytest.mark.parametrize("keys", [{"precision": 0.9}, {"recall": 0.9}, {"fpr": 0.01}])
def test_a_distance_gives_the_figures_of_its_negation_in_its_own_units(keys):
    truth, score = bells(3)
    higher = calibrate(truth, score, shipped_threshold=2, **keys)
    lower = calibrate(truth, -score, shipped_threshold=-2, lower_is_better=True, **keys)
    assert (lower.held_out, lower.failed) == (higher.held_out, higher.failed)
    assert lower.threshold == -higher.threshold
    assert lower.fold_thresholds == [-threshold for threshold in higher.fold_thresholds]
    assert lower.portable_threshold == -higher.portable_threshold
    assert lower.curve().thresholds.tolist() == (-higher.curve().thresholds).tolist()


def test_a_policy_of_distances_has_format_2_and_states_its_rule(project):
    drums().with_columns(-pl.col("^p_.*$") + 1).write_csv("drums.csv")
    project.configure("lower_is_better: true")
    project.run("--shipgate-report=policy:live.json")
    policy = json.loads(project.read("live.json"))
    assert (policy["format"], policy["serving"]["drums"]["rule"]) == (2, "score <= threshold")
    project.configure("lower_is_better: true\nshipped_policy: live.json")
    assert project.run().classes["kick"]["shipped"]["gain"] == 0


def test_hard_labels_are_verified_and_an_abstention_is_a_miss(tmp_path):
    label = ["safe", "unsafe"] * 200
    verdict = ["ERROR" if row % 2 and row < 100 else name for row, name in enumerate(label)]
    pl.DataFrame({"label": label, "verdict": verdict}).write_csv(tmp_path / "s.csv")
    found = by_name(gate(tmp_path, "scores: s.csv\ncolumns: {prediction: verdict}\nrecall: 0.85"))
    assert {name: (entry["status"], entry["recall"]) for name, entry in found.items()} == {
        "safe": ("pass", 1.0),
        "unsafe": ("fail", 0.75),
    }
    assert evaluate(label, predictions=verdict, recall=0.85)["unsafe"].held_out == (150, 0, 50)


def test_a_class_that_is_never_predicted_fails():
    assert not evaluate(["a", "b"] * 100, predictions=["a"] * 200, recall=0.5)["b"].passed


def sites(tmp_path, deaf_rows, keys="slices: {site: {min_recall: 0.85}}"):
    truth, score = bells(5, 1000, 1000)
    site = np.where(np.arange(2000) < deaf_rows, "deaf", (np.arange(2000) % 4).astype(str))
    score[:deaf_rows] = -1
    pl.DataFrame({"label": truth, "score": score, "site": site}).write_csv(tmp_path / "s.csv")
    return by_name(gate(tmp_path, f"scores: s.csv\n{keys}"))["positive"]


@pytest.mark.parametrize("rows", [8, 100])
def test_a_site_that_has_gone_deaf_fails_however_small(tmp_path, rows):
    found = sites(tmp_path, rows)
    assert found["failed"] == ["slices"]
    assert f"Where 'site' is 'deaf': 0 of {rows} positives found" in found["message"]


def test_a_slice_too_small_to_judge_is_said_to_be(tmp_path):
    assert [cell["status"] for cell in sites(tmp_path, 1)["slices"]] == [*["pass"] * 4, "inconclusive"]


def test_slices_follow_the_goal_and_a_locked_threshold(tmp_path):
    found = sites(tmp_path, 100, "slices: [site]\nrecall: 0.8\nthreshold: 2.5")
    assert found["failed"] == ["slices"]
    assert sum(cell["tp"] for cell in found["slices"]) == found["held_out"]["tp"]


def test_many_small_slices_at_their_floor_seldom_alarm():
    alarms = 0
    for seed in range(40):
        truth = np.arange(3000) < 2000
        found = truth & (np.random.default_rng(seed).random(3000) < 0.85)
        alarms += (
            "slices" in calibrate(truth, predictions=found, recall=0.85, slices={"s": np.arange(3000) % 100}).failed
        )
    assert alarms <= 2


@pytest.mark.parametrize("keys", [{}, {"precision": 0.9, "recall": 0.9}, {"recall": 0.9, "trim": True}])
def test_a_call_without_one_clear_goal_is_refused(keys):
    with pytest.raises(ShipgateError, match=r"no target|two goals|no meaning"):
        calibrate(*bells(3), **keys)


def judged_detections(project, order):
    """One class has 60 right and 40 wrong detections, among 40,000 of another."""
    rare = np.arange(40_000) % 400 == 0
    rows = pl.DataFrame({"id": np.arange(40_000), "guess": "common", "score": 0.9, "ok": np.arange(40_000) % 7 > 0})
    own = rows.filter(rare).with_columns(guess=pl.lit("rare"), ok=pl.int_range(100) < 60)
    own = own.with_columns(score=pl.when(pl.int_range(100) < 68).then(0.9).otherwise(0.1))
    pl.concat([rows, own[order]]).write_csv("d.csv")
    keys = "columns: {class: guess, correct: ok}, threshold: 0.5, fpr: 0.15, ignore: [common]"
    project.write("shipgate.yaml", f"layers:\n  found: {{scores: d.csv, {keys}}}\n")
    return project.run().classes["rare"]


@pytest.mark.parametrize(
    "order",
    [np.arange(100), np.arange(100)[::-1], np.roll(np.arange(100), 40), np.arange(900) % 100],
    ids=["ascending", "reversed", "rotated", "repeated"],
)
def test_judged_detections_count_alike_in_any_order_and_once(project, order):
    found = judged_detections(project, order)
    assert [found["held_out"][name] for name in ("tp", "fp", "fn", "tn")] == [60, 8, 0, 32]
    assert found["status"] == "fail"


def test_a_threshold_to_ship_that_breaks_a_limit_is_pointed_out():
    """No four folds can show the goal at a score of 4, and all five can."""
    truth, score = (
        np.repeat([True, True, False, False], [500, 425, 86, 900]),
        np.repeat([5, 4, 4, 1], [500, 425, 86, 900]),
    )
    result = calibrate(truth, score, precision=0.8992, max_fpr=0.03, folds=np.arange(len(truth)) % 5)
    assert (result.passed, result.threshold, result.held_out.fp) == (True, 4, 0)
    assert "clearly breaks a limit" in result.message
    assert "breaks a limit" not in calibrate(truth, score, precision=0.95, max_fpr=0.03).message


def test_a_class_goal_that_drops_one_of_the_layers_is_noted(project):
    project.configure("threshold: 0.5\nfpr: 0.2\nclasses: {kick: {precision: 0.8}, hat: {min_support: 5}}")
    text = project.run().text
    assert "The goal of 'kick' replaces all the layer's, so it is not held to 'fpr'." in text
    assert "The goal of 'hat'" not in text
