"""A run beside the working baseline: drops, vanished classes, changed settings, and classes that are behind."""

import json

import numpy as np
import polars as pl
import pytest

from tests.baseline.projects import BAD, GOOD, TOP, states, update
from tests.conftest import CONFIG, drums

WEAK = (5, 1.2, 5)


def test_a_drop_fails_until_an_update_accepts_it(tracked):
    tracked.scores(BAD, size=3000)
    before = json.loads(tracked.read("base.json"))["layers"]["drums"]["snare"]
    dropped = tracked.run()
    assert (dropped.ret, dropped.classes["snare"]["failed"]) == (1, ["regression"])
    assert states(dropped) == {"kick": "same", "snare": "dropped", "hat": "same"}
    assert "The threshold moved from" in dropped.text
    update = tracked.run("--shipgate-update")
    assert update.ret == 0
    assert f"drums / snare: recall {before['recall']:.1%} -> " in update.text
    tracked.scores(GOOD, size=3000)
    improved = tracked.run()
    assert (improved.ret, "Lock it in: pytest --shipgate-update" in improved.text) == (0, True)


def test_reshuffled_folds_are_noise_and_changed_rows_are_said(tracked):
    frame = drums(GOOD, size=3000)
    frame.with_columns(pl.col("fold").shuffle(seed=3)).write_csv(tracked.path / "drums.csv")
    reshuffled = tracked.run()
    assert (reshuffled.ret, "rows or labels changed" in reshuffled.text) == (0, False)
    frame.head(2990).write_csv(tracked.path / "drums.csv")
    fewer = tracked.run()
    assert (fewer.ret, "rows or labels changed" in fewer.text) == (0, True)


def test_counted_rows_are_tracked_too(project):
    def aggregate(separation):
        frame = drums(separation, size=6000).select(
            "fold", label=pl.col("label") == "snare", score=pl.col("p_snare").round(2)
        )
        frame.group_by(pl.all()).len().write_csv(project.path / "drums.csv")

    project.configure("columns: {count: len}", top=TOP)
    aggregate(GOOD)
    update(project)
    aggregate(GOOD)
    assert project.run().classes["positive"]["regression"]["noise"] == 0
    aggregate(BAD)
    assert project.run().classes["positive"]["failed"] == ["regression"]


@pytest.mark.parametrize("keys", ["", "classes: {hat: {waive: {reason: x}}}"])
def test_a_vanished_class_fails_whatever_the_waiver_and_a_new_one_is_marked(tracked, keys):
    tracked.scores(GOOD, size=3000, names=("kick", "snare", "tom"))
    tracked.configure(keys, top=TOP)
    result = tracked.run()
    assert (result.ret, result.classes["hat"]["status"]) == (1, "fail")
    assert states(result) == {"kick": "same", "snare": "same", "tom": "new", "hat": "removed"}
    assert tracked.run("--shipgate-update").ret == tracked.run().ret == 0


def test_an_ignored_class_and_a_renamed_layer_have_vanished_too(tracked):
    tracked.configure("ignore: [hat]", top=TOP)
    assert "is now ignored" in tracked.run().classes["hat"]["message"]
    tracked.write("shipgate.yaml", TOP + CONFIG.replace("drums:", "percussion:"))
    result = tracked.run()
    result.assert_outcomes(passed=3, failed=1)
    assert "FAILED shipgate.yaml::drums" in result.text


@pytest.mark.parametrize(
    "keys",
    [
        "min_support: 30",
        "trim: true",
        "floor: none",
        "method: strict",
        "confidence: 0.9",
        "columns: {id: none}",
        "columns: {fold: none}",
    ],
)
def test_a_changed_setting_asks_for_an_update(tracked, keys):
    tracked.configure(keys, top=TOP)
    result = tracked.run()
    assert [entry["failed"] for entry in result.classes.values()] == [["regression"]] * 3
    assert set(states(result).values()) == {"settings"}
    assert "--shipgate-update" in result.classes["kick"]["message"]


def behind(run):
    return [name for name, entry in run.classes.items() if entry["behind"]]


@pytest.fixture
def adopted(project):
    project.scores(WEAK)
    assert "pytest --shipgate-adopt" in project.run().text
    project.configure("min_recall: 0.5", top=TOP)
    assert project.run("--shipgate-adopt").ret == 0
    return project


def test_a_class_that_is_behind_is_waived_counted_and_not_shipped(adopted):
    run = adopted.run("--shipgate-report=policy:live.json")
    run.assert_outcomes(passed=2, xfailed=1)
    assert (behind(run), run.classes["snare"]["status"]) == (["snare"], "waived")
    assert "1 class is behind, and must not get worse. The policy leaves it out." in run.text
    assert json.loads(adopted.read("live.json"))["left_out"] == {"drums": {"snare": "waived"}}


def test_it_may_not_get_worse_even_without_a_threshold(adopted):
    adopted.scores((5, 0, 5))
    run = adopted.run()
    assert run.ret == 1
    assert "snare lost recall since the baseline" in run.text


def with_a_rare_class():
    """Eight poorly ranked positives are too few for the paired test to tell even a total loss from noise."""
    frame = drums((5, 5, 0.7), size=1500, seed=1)
    return frame.filter((pl.col("label") != "hat") | (pl.int_range(1500) < 24))


def top_one(frame):
    long = frame.unpivot(index=["id", "label"], on=pl.selectors.starts_with("p_"), value_name="score")
    best = long.sort("score").group_by("id", maintain_order=True).last()
    return best.select("id", "label", "score", guess=pl.col("variable").str.strip_prefix("p_"))


@pytest.mark.parametrize("keys", ["", "decide: argmax"])
def test_a_rare_class_may_not_lose_its_column(project, keys):
    frame = with_a_rare_class()
    frame.write_csv("drums.csv")
    project.configure(keys, top=TOP)
    assert behind(project.run("--shipgate-adopt")) == ["hat"]
    frame.drop("p_hat").write_csv("drums.csv")
    run = project.run()
    assert (run.ret, run.classes["hat"]["regression"]["state"]) == (1, "dropped")
    assert "hat has lost its scores since the baseline" in run.text
    update(project)
    assert project.run().ret == 0


def test_a_rare_class_that_is_in_no_top_list_has_dropped(project):
    frame = with_a_rare_class()
    top_one(frame).write_csv("drums.csv")
    project.configure("columns: {class: guess}", top=TOP)
    assert behind(project.run("--shipgate-adopt")) == ["hat"]
    assert "any more" not in project.run().text
    top_one(frame.drop("p_hat")).write_csv("drums.csv")
    run = project.run()
    assert (run.ret, run.classes["hat"]["regression"]["state"]) == (1, "dropped")
    assert "No row has a score for it any more." in run.text
    update(project)
    assert project.run().ret == 0


def test_an_update_takes_it_off_the_list_once_it_passes(adopted):
    adopted.scores((5, 2.3, 5))
    assert "no longer behind" in adopted.run("--shipgate-update").text
    assert behind(adopted.run()) == []


def test_an_update_never_excuses_a_class_that_was_never_in_the_policy(adopted):
    adopted.scores((1, 1.2, 5), names=("tom", "snare", "hat"))
    assert adopted.run("--shipgate-update").ret == 1
    assert behind(adopted.run()) == ["snare"]


def test_adopting_hides_no_drop_from_a_ref_and_is_listed(adopted):
    adopted.commit()
    adopted.scores((1, 1.2, 5))
    assert adopted.run("--shipgate-adopt").ret == 0
    run = adopted.run("--shipgate-against=main")
    assert run.classes["kick"]["status"] == "fail"
    assert [item for item in run.report["review"] if "newly behind" in item] == [
        "drums / kick: newly behind, so it need not meet its target"
    ]


@pytest.mark.parametrize("goal", ["recall: 0.9, max_fpr: 0.01", "recall: 0.9, fpr: 0.01, threshold: 0.4"])
def test_ruining_a_rare_class_is_a_drop_although_its_precision_was_under_a_point(project, goal):
    project.write("shipgate.yaml", f"{TOP}layers: {{m: {{scores: drums.csv, prevalence: 0.0005, {goal}}}}}")
    frame = drums((5, 2.5, 5), size=3000)
    frame.write_csv("drums.csv")
    assert project.run("--shipgate-adopt").classes["snare"]["precision"] < 0.01
    frame.with_columns(p_snare=0.4 + 0.6 * frame["p_snare"].shuffle(seed=0)).write_csv("drums.csv")
    assert project.run().classes["snare"]["status"] == "fail"


def test_a_mistyped_class_and_swapped_columns_are_not_adopted(project):
    drums().rename({"p_hat": "p_kick", "p_kick": "p_hat"}).write_csv("drums.csv")
    project.configure("classes: {snair: }", top=TOP)
    run = project.run("--shipgate-adopt")
    assert (run.ret, behind(run)) == (1, [])


def test_a_layer_s_waiver_covers_its_classes_and_says_when_it_is_idle(project):
    project.scores((1, 1, 5))
    project.configure("waive: {reason: a prototype}")
    project.run().assert_outcomes(passed=1, xfailed=2)
    project.scores()
    assert "its waiver is no longer needed" in project.run().text


def test_many_failures_are_grouped_by_reason_and_shown_whole_under_v(project):
    names = [f"c{index}" for index in range(30)]
    drums(np.repeat([0.5, 9], 15), size=1200, names=names).write_csv("drums.csv")
    project.configure("classes: {c29: {precision: 0.99}}")
    run = project.run()
    assert "15 classes: each cannot hold 90% precision: the model falls short." in run.text
    assert len(run.outlines) < 100
    assert project.run("-v").text.count("Best today") >= 16


def test_a_handful_of_failures_each_get_their_reason(project):
    names = [f"c{index}" for index in range(7)]
    drums([0.5] * 6 + [9], size=2100, names=names).write_csv("drums.csv")
    project.configure("classes: {c6: {shipped_threshold: 2}}")
    text = project.run().text.partition("1 class: misses its target at the shipped threshold.")[2]
    assert text.startswith(" class shipped target fired min_support drums / c6 2 90% 0 ")


def test_a_renamed_class_stays_behind_before_the_baseline_has_its_new_name(adopted):
    adopted.commit()
    adopted.scores(WEAK, names=("kick", "side", "hat"))
    adopted.configure("min_recall: 0.5\nclasses: {side: {renamed_from: snare}}", top=TOP)
    run = adopted.run("--shipgate-against=main")
    assert (run.ret, behind(run)) == (0, ["side"])


def test_recall_that_fell_without_proof_is_noted_with_the_largest_fall_first(project):
    project.configure("regression_margin: 0.9\nmin_recall: 0.9", top=TOP)
    project.scores((5, 3, 5), size=3000)
    assert behind(project.run("--shipgate-adopt")) == ["snare"]
    project.scores((3.3, 2.3, 5), size=3000)
    assert "Recall fell by over 5 points for 'snare', 'kick'" in project.run().text
