"""Groups, weights and a prevalence, from the arguments to the words."""

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from sklearn.metrics import precision_recall_curve, precision_score

from pytest_shipgate import calibrate
from tests.conftest import drums
from tests.helpers import by_name, figures, gate


def bells(separation, positives, negatives):
    truth = np.arange(positives + negatives) < positives
    return truth, np.random.default_rng(0).normal(truth * separation)


def copies():
    group = np.arange(570) // 10
    return group < 7, np.where(group < 7, 0.9, 0.1), group


def test_seven_positives_copied_ten_times_are_not_seventy():
    truth, score, group = copies()
    result = calibrate(truth, score, precision=0.9, groups=group, min_support=5)
    assert result.failed == ["reach"]
    assert result.effective_rows == pytest.approx(7)
    assert "worth 7 independent rows" in result.message
    assert "`independent_rows: true`" in result.message
    assert "more groups" in result.message


def test_independent_rows_keeps_groups_for_folds_only():
    truth, score, group = copies()
    assert calibrate(truth, score, precision=0.9, groups=group, independent_rows=True).effective_rows == 70


def test_the_rates_are_weighted_and_the_counts_are_rows():
    truth, score = bells(4, 1000, 3000)
    weight, fold = np.where(truth, 1, 10), np.arange(4000) % 5
    result = calibrate(truth, score, precision=0.8, weights=weight, folds=fold)
    fired = score >= np.array(result.fold_thresholds)[fold]
    assert result.held_out.precision == pytest.approx(precision_score(truth, fired, sample_weight=weight))
    assert (result.held_out.fp, result.held_out.tn) == ((fired & ~truth).sum(), (~fired & ~truth).sum())
    assert "estimates for production" in repr(result)
    np.testing.assert_allclose(result.curve().precision, precision_recall_curve(truth, score, sample_weight=weight)[0])


def test_a_prevalence_is_the_weights_that_give_it():
    truth, score = bells(4, 2000, 2000)
    weighted = calibrate(truth, score, precision=0.8, weights=np.where(truth, 1, 19))
    assert calibrate(truth, score, precision=0.8, prevalence=0.05).threshold == weighted.threshold
    assert calibrate(truth, score, precision=0.8).threshold < weighted.threshold


def test_with_sampled_negatives_the_advice_is_more_negatives():
    truth, score = bells(9, 200, 500)
    assert "more negatives" in calibrate(truth, score, precision=0.9, weights=np.where(truth, 1, 20)).message


def test_a_file_labelled_by_score_band_is_told_of_sampled_by():
    truth, score = bells(5, 300, 600)
    weight = np.where(score > 2, 1, 100)
    assert "`sampled_by: score`" in calibrate(truth, score, precision=0.9, weights=weight).message
    assert calibrate(truth, score, precision=0.9, weights=weight, sampled_by="score").passed


def test_equal_class_counts_get_a_note_until_there_is_a_prevalence(project):
    assert "set `prevalence`" in project.run("-v").text
    project.configure("prevalence: 0.3")
    assert "set `prevalence`" not in project.run("-v").text
    drums().head(899).write_csv("drums.csv")
    project.configure()
    assert "set `prevalence`" not in project.run("-v").text


def test_a_weighted_baseline_is_read_back_whole(project):
    drums(size=3000).with_columns(w=pl.int_range(3000) % 7 / 3 + 1).write_csv("drums.csv")
    project.configure("columns: {weight: w}\nshipped_threshold: 0.8", top="baseline: base.json\n")
    assert project.run("--shipgate-update").ret == 0
    pl.read_csv("drums.csv").reverse().write_csv("drums.csv")
    assert "base.json is unchanged" in project.run("--shipgate-update").text


def test_a_detector_that_finds_fewer_objects_has_not_improved(project):
    truth, score = bells(2.5, 1500, 1500)
    frame = pl.DataFrame({"id": range(3000), "class": "owl", "correct": truth, "score": score})
    frame.write_csv("drums.csv")
    project.configure("columns: {class: class, correct: correct}", top="baseline: base.json\n")
    project.run("--shipgate-update")
    frame.filter(~pl.col("correct") | (pl.col("score") > 2.5)).write_csv("drums.csv")
    run = project.run()
    assert run.classes["owl"]["regression"]["drop"] < -0.05
    assert run.classes["owl"]["regression"]["state"] == "same"
    assert "finds fewer objects" in run.text


def test_the_judged_rows_of_other_classes_are_no_true_negatives(tmp_path):
    frame = drums((3, 3, 3))
    frame.write_csv(tmp_path / "wide.csv")
    pairs = frame.unpivot(cs.starts_with("p_"), index=["label", "fold"], variable_name="class", value_name="score")
    pairs = pairs.with_columns(pl.col("class").str.slice(2)).with_columns(correct=pl.col("class") == pl.col("label"))
    pairs.drop("label").write_csv(tmp_path / "long.csv")
    long = gate(tmp_path, "scores: long.csv\ncolumns: {class: class, correct: correct}\nfpr: 0.05")
    assert figures(long) == figures(gate(tmp_path, "scores: wide.csv\nfpr: 0.05"))


@pytest.mark.parametrize(("keys", "failed"), [("", []), ("max_fpr: 0.1", ["reach"]), ("prevalence: 0.1", ["reach"])])
def test_detections_that_are_all_right_show_only_their_precision(tmp_path, keys, failed):
    rows = {"class": ["owl", "wren"] * 100, "correct": [True, True, True, False] * 50, "score": 0.9}
    pl.DataFrame(rows).write_csv(tmp_path / "s.csv")
    found = by_name(gate(tmp_path, f"scores: s.csv\ncolumns: {{class: class, correct: correct}}\n{keys}"))
    assert found["owl"]["failed"] == failed


@pytest.mark.parametrize("seed", range(10))
def test_a_suggestion_that_misses_nothing_has_a_recall_of_exactly_one(seed):
    rng, truth = np.random.default_rng(seed), np.arange(500) < 40
    score, weights = rng.uniform(0.01, 0.2, 500) + 0.7 * truth, rng.choice([0.3, 1, 1.7, 2.1], 500)
    score[:10] = 0.71  # so that no fold's threshold is over the lowest positive
    assert calibrate(truth, score, precision=0.99, weights=weights, trim=True).suggestion.recall == 1


@pytest.mark.parametrize(
    ("keys", "fails"),
    [
        ("classes: {kick: {prevalence: 0.05}, snare: {prevalence: 0.9}}", True),
        ("classes: {kick: {prevalence: 0.05}}", False),
        ("prevalence: 0.05", False),
        ("classes: {kick: {prevalence: 0.05}, snare: {prevalence: 0.9}}\nrecall: 0.9", False),
        ("prevalence: 0.05\ncolumns: {score: p_kick}\npositive: kick", False),
    ],
)
def test_prevalences_that_state_another_mix_of_classes_point_to_weights(tmp_path, keys, fails):
    drums().write_csv(tmp_path / "drums.csv")
    assert ("reading" in gate(tmp_path, f"scores: drums.csv\n{keys}")["classes"][0]["failed"]) == fails
