"""A class without a threshold is told its true cause."""

import re

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import calibrate, evaluate
from tests.checks.rows import NAMES, bells, perfect
from tests.conftest import drums
from tests.helpers import by_name, gate


@pytest.mark.parametrize("goal", [{"precision": 0.9}, {"recall": 0.8}, {"fpr": 0.1}, {"recall": 0.5, "threshold": -9}])
def test_a_class_without_negatives_fails(goal):
    result = calibrate(*bells(3, negatives=0), **goal)
    assert result.failed == ["reach"]
    assert "has no negatives" in result.message


def test_a_score_that_ranks_backwards_is_called_reversed():
    result = calibrate(*bells(-3), precision=0.9)
    assert result.diagnosis.cause == "reversed"
    assert result.suggestion is None
    assert "lower_is_better" in result.message
    assert "label errors" not in result.message


@pytest.mark.parametrize("seed", range(10))
def test_noise_is_neither_reversed_nor_swapped(seed):
    frame = drums((0, 0, 0), size=300, seed=seed)
    found = evaluate(frame["label"], frame[:, 3:], classes=NAMES, precision=0.9)
    assert {result.diagnosis.cause for result in found.values()} == {"model"}


@pytest.mark.parametrize(("order", "swapped"), [([0, 2, 1], ["snare", "hat"]), ([1, 2, 0], NAMES)])
def test_columns_in_the_wrong_order_are_called_swapped(order, swapped):
    frame = drums()
    found = evaluate(frame["label"], frame[:, 3:].to_numpy()[:, order], classes=NAMES, precision=0.9)
    assert [name for name in found if found[name].diagnosis and found[name].diagnosis.cause == "swapped"] == swapped
    assert f"The scores of '{NAMES[order.index(2)]}' put its positives on top" in found["hat"].message


def test_without_a_threshold_the_table_has_dashes_and_the_json_a_zero(project):
    project.scores((5, 0, 5))
    run = project.run()
    assert "snare FAIL 90% 300 - - - -" in run.text
    assert run.classes["snare"]["recall"] == 0


@pytest.mark.parametrize(
    ("by_fold", "cell", "left_out"),
    [
        ((30, 15, 15, 15), "0.9 to 0.9 (3/4)", "fold '0'"),
        ((20, 20, 20, 5), "0.9 (1/4)", "any of the folds '0', '1', '2'"),
    ],
)
def test_folds_without_a_threshold_are_counted_and_named(by_fold, cell, left_out):
    fold = np.concatenate([np.repeat(range(4), by_fold), np.arange(400) % 4])
    truth = np.arange(len(fold)) < sum(by_fold)
    result = calibrate(truth, truth * 0.9, precision=0.95, folds=fold)  # 52 error-free predictions clear it
    assert f"%  {cell}\n" in re.sub(" {2,}", "  ", repr(result))
    assert f"there is none when {left_out} is left out." in result.message


@pytest.mark.parametrize("method", ["wilson", "strict"])
@pytest.mark.parametrize("positives", [1, 4, 10, 41])
def test_a_perfect_model_is_never_blamed(positives, method):
    truth, score, fold = perfect(positives)
    diagnosis = calibrate(truth, score, precision=0.95, folds=fold, method=method).diagnosis
    assert diagnosis.cause == "labels"
    truth, score, fold = perfect(positives + diagnosis.more_positives)
    assert calibrate(truth, score, precision=0.95, folds=fold, method=method).passed


def test_the_remedy_fits_the_cause():
    truth = np.arange(1000) < 200
    lopsided = calibrate(truth, truth * 0.9, precision=0.9, folds=np.where(truth, 0, np.arange(1000) % 5))
    assert "Label more in the other folds" in lopsided.message
    assert "set `floor: none`" in calibrate(truth, truth * 0.9, precision=0.9, floor=0.9).message
    more = calibrate(truth, truth * 0.9, precision=0.9, min_support=500).diagnosis.more_positives
    truth = np.arange(2000) < 200 + more
    assert calibrate(truth, truth * 0.9, precision=0.9, min_support=500).passed


def test_too_few_labels_reads_like_this():
    truth, score, fold = perfect(41)
    assert calibrate(truth, score, precision=0.95, folds=fold).message.splitlines() == [
        "positive cannot hold 95% precision: too few labels.",
        "  Best today: 41 of 41 right at score >= 0.926, with a lower bound of 92.9%.",
        "  An error-free run needs 59 predictions, and 65 out of fold; the class has 41 positives.",
        "  As a rough estimate, about 200 more positives would probably do.",
        "  A target of 0.88 passes, with 97.6% recall, and a retrain should keep it too.",
        "  Label more, or lower `precision` to 0.88.",
    ]


def test_a_weak_model_is_told_what_it_confuses():
    frame = drums(size=3000)
    confused = pl.when(pl.col("label") == "hat").then(pl.col("p_hat")).otherwise("p_kick")
    frame = frame.with_columns(p_kick=pl.when(pl.col("id") == "clip1").then(2.0).otherwise(confused))
    kick = evaluate(frame["label"], frame[:, 3:], classes=["kick", "snare", "hat"], ids=frame["id"], precision=0.9)[
        "kick"
    ]
    assert kick.diagnosis.cause == "model"
    assert re.search(r"by true class: 'hat' \(\d+\), 'snare' \(1\)\.", kick.message)
    assert "The most confident:\n    index 1 (score 2, labelled 'snare')" in kick.message


def test_missing_classes_say_which_way_they_are_missing(tmp_path):
    drums().drop("p_hat").with_columns(p_tom=0.5).write_csv(tmp_path / "s.csv")
    found = by_name(gate(tmp_path, "scores: s.csv\nclasses: {snair: }"))
    causes = {name: entry["diagnosis"]["cause"] for name, entry in found.items() if entry["failed"] == ["reach"]}
    assert causes == {"hat": "no_scores", "tom": "no_positives", "snair": "no_positives"}
    assert "Did you mean 'snare'?" in found["snair"]["message"]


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


def test_a_false_positive_goal_asks_for_negatives():
    assert "more negatives would probably do" in calibrate(*bells(9), fpr=0.001).message
