import json
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_shipgate import calibrate, evaluate
from tests import oracle
from tests.conftest import drums
from tests.helpers import by_name, gate


def perfect(positives, negatives=500):
    truth = np.arange(positives + negatives) < positives
    return truth, np.linspace(1, 0.01, len(truth)), np.arange(len(truth)) % 5


def test_folds_fails_when_only_all_rows_together_reach_the_target():
    truth, score, fold = perfect(55)
    result = calibrate(truth, score, precision=0.95, folds=fold)
    assert (result.failed, result.threshold, result.fold_thresholds) == (["folds"], score[54], [None] * 5)
    assert (result.held_out, result.held_out.precision) == ((0, 0, 55), None)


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


def test_strict_needs_more_evidence_and_no_fold_thresholds():
    for positives, failed in ((38, ["reach"]), (39, [])):
        truth, score, fold = perfect(positives)
        assert calibrate(truth, score, precision=0.9, folds=fold, method="strict").failed == failed


def test_held_out_fails_when_one_fold_is_on_another_scale():
    truth = np.array([1] * 1000 + [0] * 900 + [0] * 200)
    score = np.array([0.9] * 800 + [0.5] * 200 + [0.1] * 900 + [0.6] * 200)
    fold = np.array([0, 1] * 950 + [2] * 200)
    result = calibrate(truth, score, precision=0.9, folds=fold)
    assert (result.failed, result.held_out) == (["held_out"], (800, 200, 200))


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
        "  Best today: 41 of 41 right at score >= 0.926, which supports 93.8%.",
        "  An error-free run needs 52 predictions, and 65 out of fold; the class has 41 positives.",
        "  As a rough estimate, about 140 more positives would probably do.",
        "  The highest target that passes today is 0.92, with 97.6% recall.",
        "  Label more, lower `precision` to 0.92.",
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
    assert "The most confident:\n    clip1 (score 2, labelled 'snare')" in kick.message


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


def test_missing_classes_say_which_way_they_are_missing(tmp_path):
    drums().drop("p_hat").with_columns(p_tom=0.5).write_csv(tmp_path / "s.csv")
    found = by_name(gate(tmp_path, "scores: s.csv\nclasses: {snair: }"))
    causes = {name: entry["diagnosis"]["cause"] for name, entry in found.items() if entry["failed"] == ["reach"]}
    assert causes == {"hat": "no_scores", "tom": "no_positives", "snair": "no_positives"}
    assert "Did you mean 'snare'?" in found["snair"]["message"]


def test_row_order_does_not_change_a_word_of_the_report(tmp_path):
    frame = drums((1, 2, 5)).with_columns(pl.col("^p_.*$").round(1))
    reports = []
    for rows in (frame, frame.sample(fraction=1, shuffle=True, seed=1)):
        rows.write_csv(tmp_path / "s.csv")
        reports.append(gate(tmp_path, "scores: s.csv"))
    assert reports[0] == reports[1]


def test_slices_are_judged_held_out_with_a_shared_error_budget(tmp_path):
    row = pl.int_range(pl.len())
    frame = drums(size=6000).with_columns(site=pl.when(row < 15).then(pl.lit("rare")).otherwise(row // 600))
    planted = (pl.col("site") == "4") & (row % 9 == 1)
    frame = frame.with_columns(p_kick=pl.when(planted).then(0.99).otherwise("p_kick"))
    frame.write_csv(tmp_path / "s.csv")
    found = by_name(gate(tmp_path, "scores: s.csv\nslices: [site]"))
    assert [entry["failed"] for entry in found.values()] == [["slices"], [], []]
    cells = {cell["value"]: cell for cell in found["kick"]["slices"]}
    assert [cells[value]["status"] for value in ("4", "5", "rare")] == ["fail", "pass", "inconclusive"]
    thresholds = found["kick"]["fold_thresholds"]
    fired = [
        r["label"] == "kick"
        for r in frame.rows(named=True)
        if r["site"] == "4" and r["p_kick"] >= thresholds[r["fold"]]
    ]
    assert (cells["4"]["tp"], cells["4"]["fp"]) == (sum(fired), len(fired) - sum(fired))
    assert cells["4"]["upper"] == pytest.approx(oracle.wilson(sum(fired), len(fired), 1 - 0.05 / 30, side=1))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("shipped_threshold: 0.9", None),
        ("shipped_threshold: 0.1", "the target is 90%"),
        ("shipped_threshold: 2", "fires on 0 rows"),
        ("shipped_threshold: 0.97\nmin_recall: 0.8", "`min_recall` is 80%"),
    ],
)
def test_the_shipped_threshold_is_graded(tmp_path, keys, said):
    frame = drums()
    frame.write_csv(tmp_path / "s.csv")
    kick = by_name(gate(tmp_path, f"scores: s.csv\n{keys}"))["kick"]
    assert kick["failed"] == (["shipped"] if said else [])
    assert not said or said in kick["message"]
    scores = frame.filter(label="kick")["p_kick"]
    recalls = [(scores >= threshold).mean() for threshold in (kick["threshold"], kick["shipped"]["threshold"])]
    assert (kick["shipped"]["recall"], kick["shipped"]["gain"]) == pytest.approx((recalls[1], recalls[0] - recalls[1]))


def test_a_written_policy_passes_as_the_shipped_one(project):
    project.scores((5, 1, 3))
    first = project.run("--shipgate-report=policy:live.json")
    policy = json.loads(project.read("live.json"))
    assert (policy["format"], policy["rule"], policy["verdict"]) == (1, "score >= threshold", "fail")
    assert (policy["left_out"], list(policy["sha256"])) == (
        {"drums": {"snare": "fail"}},
        ["drums.csv", "shipgate.yaml"],
    )
    assert policy["layers"]["drums"]["hat"]["threshold"] == first.classes["hat"]["threshold"]
    project.configure("shipped_policy: live.json")
    second = project.run()
    assert [entry["failed"] for entry in second.classes.values()] == [[], ["reach"], []]
    assert (second.classes["hat"]["shipped"]["gain"], second.report["layers"][0]["not_shipped"]) == (0, ["snare"])


def test_a_policy_passes_where_held_out_recall_is_the_higher_one():
    for seed in range(60):
        truth = np.arange(400) < 100
        score = np.random.default_rng(seed).normal(truth * 2.0)
        first = calibrate(truth, score, precision=0.7)
        if first.passed and (score[truth] >= first.threshold).mean() < first.held_out.recall:
            assert calibrate(
                truth, score, precision=0.7, min_recall=first.held_out.recall, shipped_threshold=first.threshold
            ).passed
            return
    pytest.fail("no seed gave such a class")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "cannot read the policy"),
        ("{", "corrupt"),
        ('{"format": 3}', "Upgrade"),
        ('{"format": 1, "layers": {"other": {}}}', "no layer 'layer'"),
        ('{"format": 1, "layers": {"layer": {"kick": {"threshold": NaN}}}}', "no number"),
    ],
)
def test_an_unusable_policy_fails_the_layer(tmp_path, text, said):
    drums().write_csv(tmp_path / "s.csv")
    if text:
        (tmp_path / "live.json").write_text(text)
    assert said in gate(tmp_path, "scores: s.csv\nshipped_policy: live.json")["error"]


@pytest.mark.parametrize("stored", [np.float32, np.float64])
def test_a_portable_threshold_decides_votes_alike_in_every_arithmetic(project, stored):
    rng = np.random.default_rng(0)
    label = np.arange(3000) % 6
    votes = (rng.binomial(15, np.where(label[:, None] == np.arange(6), 0.8, np.linspace(0.02, 0.5, 6))) / 15).astype(
        stored
    )
    np.savez(project.path / "votes.npz", label=label, score=votes)
    project.write("shipgate.yaml", "layers: {knn: {scores: votes.npz, precision: 0.8}}")
    project.run("--shipgate-report=policy:live.json")
    entries = json.loads(project.read("live.json"))["layers"]["knn"]
    assert len({entry["threshold"] for entry in entries.values()}) >= 4
    for name, entry in entries.items():
        column = votes[:, int(name)]
        expected = column.astype(float) >= entry["threshold"]
        for score_type in (np.float32, np.float64):
            for threshold_type in (np.float32, np.float64):
                scores, portable = column.astype(score_type), np.array([entry["portable_threshold"]], threshold_type)
                assert (scores > portable).tolist() == (scores >= portable).tolist() == expected.tolist()
