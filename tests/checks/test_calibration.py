"""The checks of a calibration, on both sides of their lines, for each kind of goal."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from pytest_shipgate import ShipgateError, calibrate, evaluate
from tests.checks.rows import NEGATIVES, bells, judged, perfect, unrolled, write
from tests.helpers import by_name, gate


@pytest.mark.parametrize(("support", "failed"), [(50, []), (51, ["reach"])])
def test_a_threshold_may_fire_on_exactly_min_support_rows(support, failed):
    assert judged((50, 1, 0.9), NEGATIVES, min_support=support).failed == failed


@pytest.mark.parametrize(("floor", "threshold"), [(0.399, 0.4), (0.4, 0.9)])
def test_a_threshold_lies_over_the_floor(floor, threshold):
    assert judged((50, 1, 0.9), (50, 1, 0.4), NEGATIVES, floor=floor).threshold == threshold


@pytest.mark.parametrize(("least", "failed"), [(0.5, []), (0.501, ["recall"])])
def test_recall_may_equal_min_recall(least, failed):
    assert judged((50, 1, 0.9), (50, 1, 0.0), NEGATIVES, min_recall=least).failed == failed


@pytest.mark.parametrize(
    ("limit", "failed"),
    [
        ({"max_swing": 0.1}, []),
        ({"max_swing": 0.099}, ["swing"]),
        ({"max_recall_swing": 0.01}, []),
        ({"max_recall_swing": 0.009}, ["swing"]),
    ],
)
def test_a_swing_may_equal_its_limit(limit, failed):
    assert judged((99, 1, 0.8), (1, 1, 0.7), NEGATIVES, **limit).failed == failed


@pytest.mark.parametrize(
    ("target", "failed"),
    [({"precision": 0.83}, []), ({"precision": 0.84}, ["held_out"]), ({"precision": 0.84, "confidence": 0.97}, [])],
)
def test_held_out_precision_fails_only_when_its_upper_bound_is_under_the_target(target, failed):
    truth, scores, folds = unrolled((400, 1, 0.9), (40, 1, 0.5), NEGATIVES)
    # The other folds set a threshold of 0.5, at which the first one has 94 false positives.
    result = calibrate(truth + [0] * 94, scores + [0.6] * 94, folds=folds + [0] * 94, **target)
    assert (result.held_out.tp, result.held_out.fp) == (408, 94)  # 81.3%, and at most 83.97%
    assert result.failed == failed


@pytest.mark.parametrize(("support", "thresholds"), [(50, [0.9] * 5), (51, [None, 0.9, 0.9, 0.9, 0.9])])
def test_the_support_of_a_fold_is_rounded_up(support, thresholds):
    # Without the first fold there are 40 positives, and four fifths of 51 is 40.8.
    assert judged((51, 1, 0.9), NEGATIVES, min_support=support).fold_thresholds == thresholds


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


def test_folds_fails_when_only_all_rows_together_reach_the_target():
    truth, score, fold = perfect(60)
    result = calibrate(truth, score, precision=0.95, folds=fold)
    assert (result.failed, result.threshold, result.fold_thresholds) == (["folds"], score[59], [None] * 5)
    assert (counts(result), result.held_out.precision) == ((0, 0, 60), None)


def test_strict_needs_more_evidence_and_no_fold_thresholds():
    for positives, failed in ((38, ["reach"]), (39, [])):
        truth, score, fold = perfect(positives)
        assert calibrate(truth, score, precision=0.9, folds=fold, method="strict").failed == failed


def test_held_out_fails_when_one_fold_is_on_another_scale():
    truth = np.array([1] * 1000 + [0] * 900 + [0] * 200)
    score = np.array([0.9] * 800 + [0.5] * 200 + [0.1] * 900 + [0.6] * 200)
    fold = np.array([0, 1] * 950 + [2] * 200)
    result = calibrate(truth, score, precision=0.9, folds=fold)
    assert (result.failed, counts(result)) == (["held_out"], (800, 200, 200))


def test_a_swing_names_the_odd_fold():
    truth = np.array([1] * 1000 + [0] * 140 + [1] * 500 + [0] * 2000)
    score = np.array([0.9] * 1000 + [0.8] * 140 + [0.7] * 500 + [0.1] * 2000)
    fold = np.where((score == 0.8), 3, np.arange(3640) % 5)
    result = calibrate(truth, score, precision=0.9, folds=fold)
    assert (result.failed, result.recall_swing) == (["swing"], pytest.approx(1 / 3))
    assert "0: 0.9, 1: 0.9, 2: 0.9, 3: 0.7, 4: 0.9" in result.message
    assert "The odd one out is fold '3'" in result.message
    assert calibrate(truth, score, precision=0.9, folds=fold, max_recall_swing=None, max_swing=0.2).passed
    assert not calibrate(truth, score, precision=0.9, folds=fold, max_recall_swing=None, max_swing=0.19).passed


def test_recall_fails_just_under_its_limit():
    truth, score = np.array([1] * 400 + [0] * 600), np.array([0.9] * 200 + [0.0] * 800)
    assert [calibrate(truth, score, precision=0.9, min_recall=least).failed for least in (0.5, 0.501)] == [
        [],
        ["recall"],
    ]


def test_trim_gives_up_no_recall_on_all_rows():
    truth, score, fold = perfect(400)
    plain, trimmed = (calibrate(truth, score, precision=0.9, folds=fold, trim=trim) for trim in (False, True))
    assert plain.threshold < trimmed.threshold == score[399]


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


@settings(max_examples=40)
@given(st.integers(0, 999), st.sampled_from([0.6, 0.7, 0.8, 0.9]), st.sampled_from([0.5, 1.0, 1.5]))
def test_a_locked_threshold_passes_when_the_exact_test_shows_each_goal(seed, level, threshold):
    truth, score = bells(2, 100, 100, seed)
    tp, fp = (score[truth] >= threshold).sum(), (score[~truth] >= threshold).sum()
    result = calibrate(truth, score, threshold=threshold, recall=level, fpr=0.3, precision=0.6)
    assert result.passed == (shows(tp, 100, level) and shows(100 - fp, 100, 0.7) and shows(tp, tp + fp, 0.6))
    assert (result.threshold, result.fold_thresholds, counts(result)) == (threshold, [], (tp, fp, 100 - tp))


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


def test_hard_labels_are_verified_and_an_abstention_is_a_miss(tmp_path):
    label = ["safe", "unsafe"] * 200
    verdict = ["ERROR" if row % 2 and row < 100 else name for row, name in enumerate(label)]
    pl.DataFrame({"label": label, "verdict": verdict}).write_csv(tmp_path / "s.csv")
    found = by_name(gate(tmp_path, "scores: s.csv\ncolumns: {prediction: verdict}\nrecall: 0.85"))
    assert {name: (entry["status"], entry["recall"]) for name, entry in found.items()} == {
        "safe": ("pass", 1.0),
        "unsafe": ("fail", 0.75),
    }
    assert counts(evaluate(label, predictions=verdict, recall=0.85)["unsafe"]) == (150, 0, 50)


def test_a_class_that_is_never_predicted_fails():
    assert not evaluate(["a", "b"] * 100, predictions=["a"] * 200, recall=0.5)["b"].passed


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


def test_a_threshold_to_ship_that_breaks_a_limit_fails(project):
    """No four folds can show the goal at a score of 4, and all five can."""
    rows = [(500, 1, 5), (425, 1, 4), (86, 0, 4), (900, 0, 1)]
    write(project, rows, "classes: {positive: {precision: 0.8992, max_fpr: 0.03}}")
    found = project.run().classes["positive"]
    assert (found["failed"], found["threshold"], found["held_out"]["fp"]) == (["fpr"], 4, 0)
    assert "the threshold to ship, 4, gives a false-positive rate of 8.7%: 86 of 986" in found["message"]
    assert found["suggestion"] is None  # every easier level ships that threshold too
    assert judged(*rows, precision=0.95, max_fpr=0.03).passed


def test_a_class_goal_that_drops_one_of_the_layers_is_noted(project):
    project.configure("threshold: 0.5\nfpr: 0.2\nclasses: {kick: {precision: 0.8}, hat: {min_support: 5}}")
    text = project.run().text
    assert "The goal of 'kick' replaces all the layer's, so it is not held to 'fpr'." in text
    assert "The goal of 'hat'" not in text


def counts(result):
    return result.held_out.tp, result.held_out.fp, result.held_out.fn
