"""The `shipped` check, and the policy that it grades."""

import json
import shutil

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import calibrate
from pytest_shipgate.policy import load_policy
from tests.checks.rows import NAMES, NEGATIVES, judged, write
from tests.conftest import drums
from tests.helpers import by_name, gate

pytestmark = pytest.mark.usefixtures("without_fragility")


@pytest.mark.parametrize(("rows", "failed"), [(20, []), (19, ["shipped"])])
def test_a_shipped_threshold_may_fire_on_exactly_min_support_rows(rows, failed):
    assert judged((rows, 1, 0.9), (80, 1, 0.5), NEGATIVES, shipped_threshold=0.9).failed == failed


@pytest.mark.parametrize(("wrong", "failed"), [(34, []), (35, ["shipped"])])
def test_a_shipped_threshold_fails_only_when_its_upper_bound_is_under_the_target(wrong, failed):
    # 100 of 134 is 74.6%, and at most 80.3%. 100 of 135 is at most 79.8%.
    assert judged((100, 1, 0.9), (wrong, 0, 0.5), NEGATIVES, shipped_threshold=0.5).failed == failed


@pytest.mark.parametrize(("least", "failed"), [(0.5, []), (0.501, ["shipped"])])
def test_a_shipped_threshold_may_find_exactly_min_recall(least, failed):
    assert judged((50, 1, 0.9), (50, 1, 0.5), NEGATIVES, shipped_threshold=0.9, min_recall=least).failed == failed


@pytest.mark.parametrize(("confidence", "failed"), [(0.95, []), (0.6, ["shipped"])])
def test_a_shipped_threshold_is_graded_at_the_confidence_of_its_class(project, confidence, failed):
    keys = f"shipped_threshold: 0.5\nclasses: {{positive: {{confidence: {confidence}}}}}"
    write(project, [(100, 1, 0.9), (15, 0, 0.5), NEGATIVES], keys)
    assert project.run().classes["positive"]["failed"] == failed


def test_the_shipped_threshold_comes_from_the_class_then_the_policy_then_the_layer(project):
    policy = {"format": 1, "verdict": "pass", "rule": "score >= threshold"}
    entry = {"threshold": 0.6, "portable_threshold": 0.6}
    project.write("policy.json", json.dumps(policy | {"layers": {"drums": {"kick": entry, "snare": entry}}}))
    project.configure("shipped_policy: policy.json\nshipped_threshold: 0.7\nclasses: {kick: {shipped_threshold: 0.5}}")
    shipped = {name: entry["shipped"]["threshold"] for name, entry in project.run().classes.items()}
    assert shipped == {"kick": 0.5, "snare": 0.6, "hat": 0.7}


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


def test_a_limit_that_only_held_out_rows_keep_fails_once():
    for seed in range(60):
        truth = np.arange(400) < 100
        score = np.random.default_rng(seed).normal(truth * 2.0)
        first = calibrate(truth, score, precision=0.7)
        if first.passed and (score[truth] >= first.threshold).mean() < first.held_out.recall:
            keys = {"min_recall": first.held_out.recall, "shipped_threshold": first.threshold}
            assert calibrate(truth, score, precision=0.7, **keys).failed == ["recall"]
            return
    pytest.fail("no seed gave such a class")


@pytest.mark.parametrize("source", ["shipped_threshold: 0.5", "shipped_policy: live.json"])
def test_production_is_graded_where_no_threshold_can_be_calibrated(project, source):
    policy = {"format": 1, "verdict": "pass", "layers": {"drums": {"positive": {"threshold": 0.5}}}}
    project.write("live.json", json.dumps(policy))
    waiver = "\nwaive: {reason: known, checks: [reach]}"
    write(project, [(100, 1, 0.9), (100, 0, 0.9), NEGATIVES], source + waiver)
    run = project.run()
    found = run.classes["positive"]
    assert (run.ret, found["threshold"], found["failed"]) == (1, None, ["reach", "shipped"])
    assert "100 of 200 right" in found["message"]


def test_a_shipped_threshold_that_fires_on_every_row_meets_no_recall_goal():
    found = judged((100, 1, 0.9), (500, 0, 0.2), precision=None, recall=0.9, shipped_threshold=0.1)
    assert found.failed == ["shipped"]
    assert "100.0% of the positives and 100.0% of the negatives" in found.message


@pytest.mark.parametrize(("shipped", "failed"), [(0.5, ["slices"]), (0.8, [])])
def test_slices_are_graded_at_the_shipped_threshold_and_a_new_policy_mends_them(project, shipped, failed):
    runs = [(40, 0, 0.6), (350, 1, 0.9), NEGATIVES]
    write(project, runs, f"slices: [site]\nshipped_threshold: {shipped}", ["bad"] * 60 + ["good"] * 830)
    found = project.run("--shipgate-report=policy:new.json").classes["positive"]
    assert found["failed"] == failed
    assert not failed or "Where 'site' is 'bad': 20 of 60 right" in found["message"]
    assert json.loads(project.read("new.json"))["layers"]["drums"]["positive"]["portable_threshold"] == 0.75


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "cannot read the policy"),
        ("{", "corrupt"),
        ('{"format": 4}', "Upgrade"),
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


def test_a_policy_of_distances_has_format_2_and_states_its_rule(project):
    drums().with_columns(-pl.col("^p_.*$") + 1).write_csv("drums.csv")
    project.configure("lower_is_better: true")
    project.run("--shipgate-report=policy:live.json")
    policy = json.loads(project.read("live.json"))
    assert (policy["format"], policy["serving"]["drums"]["rule"]) == (2, "score <= threshold")
    project.configure("lower_is_better: true\nshipped_policy: live.json")
    assert project.run().classes["kick"]["shipped"]["gain"] == 0
