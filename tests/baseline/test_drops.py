"""The regression test for each goal and for a layer as a whole, and the keys that move its line."""

import numpy as np
import polars as pl
import pytest

from tests.baseline.projects import BAD, GOOD, TOP, states, update
from tests.conftest import CONFIG, drums

MANY = tuple(f"c{index}" for index in range(12))
EVERY_CLASS_AT_95 = "classes: {kick: {confidence: 0.95}, snare: {confidence: 0.95}, hat: {confidence: 0.95}}\n"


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
    update(project)
    drums(GOOD, size=3000).with_columns(pl.col("p_hat") ** 0.5).write_csv("drums.csv")
    assert "hat lost precision since the baseline" in project.run().text


def test_a_regression_is_the_headline_when_reach_fails_too(project):
    project.configure(top=TOP)
    update(project)
    project.scores((5, 0.5, 5))
    entry = project.run().classes["snare"]
    assert entry["failed"] == ["reach", "regression"]
    assert entry["message"].startswith("drums / snare lost recall since the baseline.")


@pytest.fixture
def slightly_worse(project):
    """Each class loses too little to show by itself."""
    project.configure(top=TOP)
    project.scores([3.8] * 12, size=3600, names=MANY)
    update(project)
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
    update(project)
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
    assert "c7 lost recall since the baseline" in run.text


def test_the_margin_and_the_cap_move_the_line(tracked):
    tracked.scores(BAD, size=3000)
    tracked.configure("regression_margin: 0.5", top=TOP)
    assert tracked.run().ret == 0
    tracked.configure("regression_margin: 0.5\nmax_recall_drop: 0.1", top=TOP)
    assert "`max_recall_drop` allows 10.0" in tracked.run().classes["snare"]["message"]


def configure(project, keys):
    project.configure(keys, top="baseline: base.json\n")


def commit_baseline(project, keys=""):
    configure(project, keys)
    project.scores((4, 4, 4), size=1500)
    update(project)
    project.commit()


def compared(project, *flags):
    return project.run(*flags).classes["snare"]["regression"]


@pytest.mark.parametrize(
    "keys",
    [
        f"{EVERY_CLASS_AT_95}confidence: 0.999999",
        "regression_margin: 0.5",
        "classes: {snare: {regression_margin: 0.5}}",
        "max_recall_drop: 0.001",
    ],
)
def test_against_a_ref_the_regression_keys_are_those_of_the_ref(project, keys):
    commit_baseline(project)
    project.scores((4, 3, 4), size=1500)
    unchanged = compared(project, "--shipgate-against=main")
    configure(project, keys)
    assert compared(project, "--shipgate-against=main") == unchanged
    assert compared(project)["detectable"] != unchanged["detectable"]


def test_a_class_has_its_own_margin_and_the_confidence_of_its_layer(project):
    commit_baseline(project, "classes: {snare: {confidence: 0.8, regression_margin: 0.2}, kick: {confidence: 0.8}}")
    classes = project.run().classes
    assert classes["snare"]["regression"]["detectable"] == pytest.approx(0.2)
    assert classes["kick"]["regression"]["detectable"] == pytest.approx(0.01)


def test_the_detectable_drop_is_corrected_for_the_number_of_classes(project):
    def detectable(keys):
        commit_baseline(project, keys)
        project.scores((4, 3, 4), size=1500)
        return compared(project)["detectable"]

    among_three = detectable(f"{EVERY_CLASS_AT_95}confidence: 0.97")
    alone = detectable("ignore: [kick, hat]\nclasses: {snare: {confidence: 0.95}}\nconfidence: 0.99")
    assert among_three == pytest.approx(alone)  # 3% shared among three is 1% each
    assert alone > detectable("ignore: [kick, hat]\nclasses: {snare: {confidence: 0.95}}\nconfidence: 0.97")


@pytest.mark.parametrize(("cap", "state"), [(0.03, "same"), (0.029, "dropped")])
def test_a_drop_may_equal_max_recall_drop(project, cap, state):
    def write_scores(missed):
        rows = [(1, 0.0)] * missed + [(1, 0.9)] * (100 - missed) + [(0, 0.0)] * 100
        project.write("drums.csv", "label,score\n" + "".join(f"{label},{score}\n" for label, score in rows))

    configure(project, f"regression_margin: 0.5\nmax_recall_drop: {cap}")
    write_scores(0)
    update(project)
    write_scores(3)
    assert project.run().classes["positive"]["regression"]["state"] == state


def test_a_drop_or_a_gain_counts_from_the_margin_on(project):
    """Where the ranking score has clearly moved, the size in recall decides."""

    def state(margin, before, after):
        configure(project, f"regression_margin: {margin}")
        project.scores((4, before, 4), size=1500)
        update(project)
        project.scores((4, after, 4), size=1500)
        return compared(project)

    for skills, clear in (((4, 2.8), "dropped"), ((2.8, 4), "improved")):
        change = state(0, *skills)
        spare = abs(change["drop"])
        assert state(round(spare - 0.002, 6), *skills)["state"] == clear
        assert state(round(spare + 0.002, 6), *skills)["state"] == "same"


def write_binary(truth, score):
    pl.DataFrame({"label": truth.astype(int), "score": score}).write_csv("drums.csv")


def test_positives_that_slip_just_under_the_threshold_are_a_drop(project):
    rng = np.random.default_rng(0)
    truth = np.arange(20_000) % 20 == 0
    common = 10 + 3.45 * truth + 0.95 * rng.normal(size=20_000)
    project.configure(top=TOP)
    write_binary(truth, common + 0.3 * rng.normal(size=20_000))
    threshold = project.run("--shipgate-update").classes["positive"]["threshold"]
    score = common + 0.3 * rng.normal(size=20_000)
    write_binary(truth, score - 0.35 * (truth & (score >= threshold) & (score < threshold + 0.35)))
    assert states(project.run()) == {"positive": "dropped"}


def test_harm_that_costs_no_recall_is_no_drop(project):
    truth = np.arange(6000) % 20 == 0
    score = np.random.default_rng(0).normal(10 + 3.45 * truth)
    project.configure(top=TOP)
    write_binary(truth, score)
    threshold = project.run("--shipgate-update").classes["positive"]["threshold"]
    write_binary(truth, score - 3 * (truth & (score < threshold - 0.3)))
    found = project.run().classes["positive"]["regression"]
    assert (found["state"], found["drop"]) == ("same", 0)
    assert found["p_value"] < 1e-4  # the ranking alone would alarm


def write_decisions(hits, errors, positives=7, negatives=76):
    rows = [(1, int(row < hits)) for row in range(positives)] + [(0, int(row < errors)) for row in range(negatives)]
    pl.DataFrame(rows, ["label", "decision"], orient="row").with_row_index("id").write_csv("drums.csv")


@pytest.fixture
def hard_labels(project):
    project.configure("columns: {prediction: decision}", top=TOP)
    return project


def test_hard_labels_that_gain_false_positives_have_dropped(hard_labels):
    write_decisions(5, 8)
    assert hard_labels.run("--shipgate-adopt").ret == 0
    write_decisions(5, 38)
    run = hard_labels.run()
    entry = run.classes["positive"]
    assert (run.ret, entry["regression"]["figure"]) == (1, "fpr")
    assert entry["regression"]["drop"] == pytest.approx(30 / 76, abs=1e-5)
    assert "false-positive rate went from 10.5% to 50.0%: up 39.5 points, where the noise is" in entry["message"]
    assert "precision went from 38.5% to 11.6%" in entry["message"]


def test_false_positives_that_come_with_a_better_precision_are_no_drop(hard_labels):
    write_decisions(2, 2, positives=100, negatives=400)
    update(hard_labels)
    write_decisions(90, 20, positives=100, negatives=400)
    assert states(hard_labels.run()) == {"positive": "improved"}


def test_a_rare_class_s_false_positives_count_by_the_precision_that_they_cost(hard_labels):
    write_decisions(20, 2, positives=20, negatives=5000)
    update(hard_labels)
    write_decisions(20, 32, positives=20, negatives=5000)
    found = hard_labels.run().classes["positive"]["regression"]
    assert (found["state"], found["drop"]) == ("dropped", pytest.approx(0.006))


@pytest.mark.parametrize(("recall", "size", "common"), [(0.9, 10_000, 200), (0.999, 400, 2)])
def test_a_common_class_may_not_turn_to_noise(project, recall, size, common):
    """The second has too few positives for any threshold, so its window is a guess."""
    rng, truth = np.random.default_rng(0), np.arange(size) % common != 0
    project.write("shipgate.yaml", TOP + CONFIG.replace("precision: 0.9", f"recall: {recall}"))
    write_binary(truth, rng.normal(10 + 3 * truth))
    project.run("--shipgate-adopt")
    write_binary(truth, rng.normal(10, size=size))
    assert "regression" in project.run().classes["positive"]["failed"]


def test_rows_without_ids_hide_no_loss_by_changing_their_order(project):
    def write(skill, seed=None):
        frame = drums((3.5, skill, 3.5), size=900).drop("id", "fold")
        (frame if seed is None else frame.sample(fraction=1, shuffle=True, seed=seed)).write_csv("drums.csv")

    project.configure(top=TOP)
    write(3.5)
    update(project)
    write(3.5, seed=1)
    assert set(states(project.run()).values()) == {"same"}
    write(3.2, seed=1)
    run = project.run()
    assert states(run) == {"kick": "same", "snare": "dropped", "hat": "same"}
    assert run.classes["snare"]["regression"]["p_value"] > 0.01  # unpaired, it is within noise
    assert "`columns.id`, or keep the rows in a stable order" in run.classes["snare"]["message"]
    write(3.5, seed=1)
    update(project)
    assert "mark" not in project.read("base.json")


def test_the_advice_for_a_class_that_dropped_is_about_the_change(project):
    project.configure("min_recall: 0.5", top=TOP)
    project.scores((5, 5, 1.6))
    update(project)
    project.scores((5, 1.6, 1.6))
    classes = project.run().classes
    dropped, weak = classes["snare"]["message"], classes["hat"]["message"]
    assert "Its recall at the same false positives went from " in dropped
    assert "pytest-shipgate rows drums snare --before OLD_SCORES_FILE" in dropped
    assert "accept the drop with `pytest --shipgate-update`" in dropped
    for advice in ("lower `precision`", "passes today", "More labels"):
        assert (advice in dropped, advice in weak) == (False, True)
