"""A pass means something, and a failure names its true cause."""

import json
import shutil

import numpy as np
import pytest

from pytest_shipgate import calibrate, evaluate
from pytest_shipgate.policy import load_policy
from tests.conftest import drums

NAMES = ["kick", "snare", "hat"]


def bells(separation, positives=300, negatives=900, seed=0):
    truth = np.arange(positives + negatives) < positives
    return truth, np.random.default_rng(seed).normal(truth * separation)


@pytest.mark.parametrize("goal", [{"precision": 0.9}, {"recall": 0.8}, {"fpr": 0.1}, {"recall": 0.5, "threshold": -9}])
def test_a_class_without_negatives_fails(goal):
    result = calibrate(*bells(3, negatives=0), **goal)
    assert result.failed == ["reach"]
    assert "has no negatives" in result.message


def test_a_threshold_that_fires_on_every_row_passes_with_a_warning_in_every_report(project):
    truth, score = bells(0, 980, 20)
    project.write("s.csv", "label,score\n" + "".join(f"{int(y)},{s}\n" for y, s in zip(truth, score, strict=True)))
    project.write("shipgate.yaml", "layers: {m: {scores: s.csv, precision: 0.9}}")
    run = project.run("--shipgate-report=md:gate.md", "--shipgate-report=html:gate.html")
    assert run.ret == 0
    for text in (run.text, json.dumps(run.report), project.read("gate.md"), project.read("gate.html")):
        assert "fires on every row" in text
    assert "fires on every row" in calibrate(truth, score, precision=0.9).message


def test_a_useful_threshold_has_no_such_warning():
    assert calibrate(*bells(4), precision=0.9).message == ""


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


def test_no_target_is_suggested_at_or_under_the_base_rate():
    assert calibrate(*bells(0, 600, 600), precision=0.9).suggestion is None


def test_a_suggested_target_finds_something():
    truth = np.arange(545) < 45
    found = calibrate(truth, np.linspace(1, 0.01, 545), precision=0.95, method="strict", folds=np.arange(545) % 5)
    assert found.suggestion.recall > 0


def test_without_a_threshold_the_table_has_dashes_and_the_json_a_zero(project):
    project.scores((5, 0, 5))
    run = project.run()
    assert "snare FAIL 90% 300 - - - -" in run.text
    assert run.classes["snare"]["recall"] == 0


@pytest.mark.parametrize(("separation", "suspect"), [(0.5, False), (3.2, True)])
def test_only_a_sound_model_s_errors_are_called_label_errors(separation, suspect):
    assert ("label errors" in calibrate(*bells(separation), precision=0.999).message) == suspect


def test_a_real_class_called_negative_is_among_the_true_classes():
    names = ["negative", "neutral", "positive"]
    frame = drums((1, 1, 1), names=names)
    assert "'negative' (" in evaluate(frame["label"], frame[:, 3:], classes=names, precision=0.95)["neutral"].message
    assert "by true class" not in calibrate(*bells(1), precision=0.95).message


def test_refreshing_the_policy_ends_green_with_every_class_shipped(project):
    project.run("--shipgate-report=policy:live.json")
    project.configure("shipped_policy: live.json")
    drums().with_columns(p_hat=drums()["p_hat"] ** 0.1).write_csv("drums.csv")
    assert project.run("--shipgate-report=policy:new.json").classes["hat"]["failed"] == ["shipped"]
    shutil.copy("new.json", "live.json")
    run = project.run("--shipgate-report=policy:new.json")
    assert run.ret == 0
    assert run.report["layers"][0]["not_shipped"] == []
    assert load_policy("new.json").fired("drums", dict.fromkeys(NAMES, 1.0)) == sorted(NAMES, key=NAMES.index)


def test_a_class_that_a_new_policy_would_turn_off_is_a_warning(project):
    project.run("--shipgate-report=policy:live.json")
    project.scores((5, 1, 5))
    project.configure("shipped_policy: live.json\nclasses: {snare: {waive: {reason: weak}}}\nignore: [hat]")
    run = project.run()
    assert run.ret == 0
    assert "Warning, drums: Production fires on 'snare', 'hat'" in run.text
