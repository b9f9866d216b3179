"""The regression test for each goal, and for a layer as a whole."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

from tests.baseline.test_baseline import BAD, GOOD, TOP, states
from tests.conftest import CONFIG, drums

MANY = tuple(f"c{index}" for index in range(12))


def test_the_figures_follow_from_the_two_baselines(project):
    project.configure(top=TOP)
    entries = []
    for separation in (GOOD, (3.5, 3.4, 3.5)):
        project.scores(separation, size=3000, seed=len(entries))
        found = project.run("--shipgate-update").classes["snare"]["regression"]
        entries.append(json.loads(project.read("base.json"))["layers"]["drums"]["snare"])
    before, now = entries
    drop = before["tracked"]["ranking"] - now["tracked"]["ranking"]
    noise = np.sqrt(np.mean((np.subtract(before["replicates"][0], now["replicates"][0]) - drop) ** 2))
    assert (found["ranking_drop"], found["noise"]) == pytest.approx((drop, noise))
    assert found["drop"] == pytest.approx(before["recall"] - now["recall"])
    assert found["p_value"] == pytest.approx(stats.t.sf(drop / noise, 63))
    assert found["detectable"] == pytest.approx(stats.t.isf(0.3 * 0.05 / 3, 63) * noise)


@pytest.mark.parametrize(
    ("goal", "lost"),
    [("recall: 0.9", "precision"), ("fpr: 0.02", "recall"), ("recall: 0.4\n    threshold: 0.5", "recall")],
)
def test_each_goal_catches_a_drop(project, goal, lost):
    project.write("shipgate.yaml", TOP + CONFIG.replace("precision: 0.9", goal))
    project.scores(GOOD, size=3000)
    assert project.run("--shipgate-update").ret == 0
    project.scores(BAD, size=3000)
    run = project.run()
    assert states(run) == {"kick": "same", "snare": "dropped", "hat": "same"}
    assert f"snare lost {lost} since the baseline" in run.text


def test_at_a_locked_threshold_more_false_positives_are_a_drop(project):
    project.write("shipgate.yaml", TOP + CONFIG.replace("precision: 0.9", "recall: 0.8\n    threshold: 0.5"))
    project.scores(GOOD, size=3000)
    project.run("--shipgate-update")
    drums(GOOD, size=3000).with_columns(pl.col("p_hat") ** 0.5).write_csv("drums.csv")
    assert "hat lost precision since the baseline" in project.run().text


def test_a_regression_is_the_headline_when_reach_fails_too(project):
    project.configure(top=TOP)
    project.run("--shipgate-update")
    project.scores((5, 0.5, 5))
    entry = project.run().classes["snare"]
    assert entry["failed"] == ["reach", "regression"]
    assert entry["message"].startswith("drums / snare lost recall since the baseline.")


@pytest.fixture
def slightly_worse(project):
    """Each class loses too little to show by itself."""
    project.configure(top=TOP)
    project.scores([3.8] * 12, size=3600, names=MANY)
    project.run("--shipgate-update")
    project.scores([3.6] * 12, size=3600, names=MANY, seed=2)
    return project


def test_a_small_loss_in_every_class_fails_the_layer(slightly_worse):
    run = slightly_worse.run("--shipgate-report=md:gate.md", "--junitxml=junit.xml")
    assert set(states(run).values()) == {"same"}
    assert (run.ret, run.report["verdict"]) == (1, "fail")
    assert run.report["layers"][0]["regression"]["state"] == "dropped"
    assert "These lost most: 'c" in run.text
    assert "dropped as a whole" in slightly_worse.read("gate.md")
    assert "<failure" in slightly_worse.read("junit.xml")


def test_a_layer_s_waiver_or_an_update_accepts_its_drop(slightly_worse):
    slightly_worse.configure("waive: {reason: smaller model, checks: [regression]}", top=TOP)
    assert slightly_worse.run().ret == 0
    slightly_worse.configure(top=TOP)
    assert slightly_worse.run("--shipgate-update").ret == 0


def test_a_waived_drop_of_one_class_does_not_fail_its_layer(project):
    project.configure(top=TOP)
    project.scores(GOOD, size=3000)
    project.run("--shipgate-update")
    project.scores(BAD, size=3000)
    project.configure("classes: {snare: {waive: {reason: x, checks: [regression]}}}", top=TOP)
    assert project.run().ret == 0


def test_a_precision_at_the_base_rate_has_nothing_to_lose_so_the_ranking_gives_the_size(project):
    project.write("shipgate.yaml", TOP + CONFIG.replace("precision: 0.9", "recall: 0.99"))
    project.scores((5,) * 7 + (1,), size=8000, names=MANY[:8])
    before = project.run("--shipgate-update").classes["c7"]["precision"]
    project.scores((5,) * 7 + (0,), size=8000, names=MANY[:8])
    run = project.run()
    assert before - run.classes["c7"]["precision"] < 0.01
    assert "c7 ranks its rows worse than in the baseline" in run.text
