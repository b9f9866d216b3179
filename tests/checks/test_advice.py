"""What a failure suggests is true, and speaks of the rate that was asked for."""

import json
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_shipgate import calibrate, evaluate
from tests.checks.rows import bells
from tests.conftest import drums
from tests.helpers import gate


def test_no_target_is_suggested_at_or_under_the_base_rate():
    assert calibrate(*bells(0, 600, 600), precision=0.9).suggestion is None


def test_a_suggested_target_finds_something():
    truth = np.arange(545) < 45
    found = calibrate(truth, np.linspace(1, 0.01, 545), precision=0.95, method="strict", folds=np.arange(545) % 5)
    assert found.suggestion.recall > 0


@pytest.mark.parametrize(("separation", "suspect"), [(0.5, False), (3.2, True)])
def test_only_a_sound_model_s_errors_are_called_label_errors(separation, suspect):
    assert ("label errors" in calibrate(*bells(separation), precision=0.999).message) == suspect


def test_a_real_class_called_negative_is_among_the_true_classes():
    names = ["negative", "neutral", "positive"]
    frame = drums((1, 1, 1), names=names)
    assert "'negative' (" in evaluate(frame["label"], frame[:, 3:], classes=names, precision=0.95)["neutral"].message
    assert "by true class" not in calibrate(*bells(1), precision=0.95).message


@pytest.mark.usefixtures("without_fragility")
@settings(max_examples=40)
@given(
    st.integers(0, 999), st.sampled_from([30, 300]), st.sampled_from([1, 2.5]), st.sampled_from(["wilson", "strict"])
)
def test_the_suggested_target_is_the_highest_that_passes(seed, positives, separation, method):
    truth = np.arange(4 * positives) < positives
    score = np.random.default_rng(seed).normal(truth * separation).round(2)
    options = {"min_recall": 0.3, "method": method}
    result = calibrate(truth, score, precision=0.99, **options)
    best = result.suggestion.precision if result.suggestion else 0.25  # the base rate
    if result.suggestion:
        followed = calibrate(truth, score, precision=best, **options)
        assert (followed.passed, followed.held_out.recall) == (True, result.suggestion.recall)
    assert best >= 0.25
    assert not any(calibrate(truth, score, precision=round(best + step, 2), **options).passed for step in (0.01, 0.02))


def test_row_order_changes_only_the_lines_that_the_report_names(tmp_path):
    frame = drums((1, 2, 5)).with_columns(pl.col("^p_.*$").round(1))
    reports = []
    for rows in (frame, frame.sample(fraction=1, shuffle=True, seed=1)):
        rows.write_csv(tmp_path / "s.csv")
        reports.append(re.sub(r"s\.csv:\d+", "a line", json.dumps(gate(tmp_path, "scores: s.csv"))))
    assert reports[0] == reports[1]


@pytest.mark.parametrize(
    "keys",
    [{"recall": 0.999}, {"recall": 0.95, "max_fpr": 0.001}, {"fpr": 0.0001}, {"recall": 0.9, "shipped_threshold": 3}],
)
def test_no_message_speaks_of_precision_to_someone_who_asked_for_another_rate(keys):
    result = calibrate(*bells(3), **keys)
    assert not result.passed
    assert "precision" not in repr(result)


def test_a_fragile_pass_is_a_note_with_a_target_that_has_headroom_and_is_not_behind(project):
    project.scores((5, 2.7, 5))
    recall = project.run().classes["snare"]["recall"]
    project.configure(f"min_recall: {recall - 0.005:.3f}")
    run = project.run("-v")
    assert run.ret == 0
    assert [entry["fragile"] for entry in run.classes.values()] == [False, True, False]
    level = run.text.partition("should keep): 'snare' (")[2].partition(")")[0]
    project.configure(f"min_recall: {recall - 0.005:.3f}\nclasses: {{snare: {{precision: {level}}}}}")
    assert project.run().classes["snare"]["fragile"] is False
    project.configure(f"min_recall: {recall - 0.005:.3f}", top="baseline: base.json\n")
    assert not any(entry["behind"] for entry in project.run("--shipgate-adopt").classes.values())
