"""Against a ref, no edit of the config hides a drop."""

import numpy as np
import polars as pl
import pytest

from tests.baseline.projects import BAD, GOOD, TOP, configure, merge, pull_request, regression, states, update
from tests.conftest import drums


def write(separation, **more):
    drums(separation, size=3000, **more).with_columns(take=pl.int_range(3000) // 6, w=1.5).write_csv("drums.csv")


@pytest.fixture
def merged(project):
    project.configure(top=TOP)
    write(GOOD)
    update(project)
    project.commit()
    return project


EDITS = [
    "min_support: 21",
    "classes: {snare: {precision: 0.6}}",
    "classes: {snare: {recall: 0.5}}",
    "classes: {snare: {threshold: 0.5, recall: 0.3}}",
    "prevalence: 0.9",
    "floor: none",
    "columns: {id: none, fold: none}",
    "columns: {group: take, weight: w, fold: none}",
    "decide: argmax",
]


def test_a_changed_setting_is_measured_again_under_the_ref_s(merged):
    write(BAD)
    plain = pull_request(merged).classes["snare"]["regression"]
    for keys in EDITS:
        merged.configure(keys, top=TOP)
        run = pull_request(merged)
        assert run.ret == 1, keys
        assert run.classes["snare"]["regression"] == plain | {"rows_changed": False}, keys
        assert "tested under the settings of main" in run.text, keys


@pytest.mark.parametrize("keys", ["min_support: 21", "classes: {snare: {precision: 0.97}}", "decide: argmax"])
def test_a_changed_setting_alone_is_no_drop(merged, keys):
    merged.configure(keys, top=TOP)
    run = pull_request(merged)
    assert run.ret == 0
    assert (states(run)["snare"], run.classes["snare"]["regression"]["drop"]) == ("settings", 0)


@pytest.mark.parametrize(("missed", "status"), [(0, 0), (1500, 1)])
def test_a_switch_to_hard_labels_hides_no_drop(merged, missed, status):
    guess = pl.when(pl.int_range(3000) >= missed).then("label").otherwise(pl.lit("ERROR"))
    drums(GOOD, size=3000).with_columns(guess=guess).write_csv("drums.csv")
    merged.configure("columns: {prediction: guess}", top=TOP)
    assert pull_request(merged).ret == status


def write_one_score(project, keys, mean=0.88, distance=False):
    """Cosine similarities, on which the negatives lie far from any threshold."""
    label = np.arange(3000) % 3 == 0
    score = mean * label + np.random.default_rng(0).normal(0, 0.05, 3000)
    pl.DataFrame({"label": label, "score": 1 - score if distance else score}).write_csv("one.csv")
    project.write("shipgate.yaml", f"{TOP}layers:\n  faces: {{scores: one.csv, lower_is_better: {distance}, {keys}}}")


@pytest.mark.parametrize(
    ("then", "now", "mean", "state"),
    [
        ("threshold: 0.8, recall: 0.6", "threshold: 0.2, recall: 0.6", 0.88, "settings"),
        ("threshold: 0.8, recall: 0.6", "threshold: 0.2, recall: 0.6", 0.83, "dropped"),
        ("threshold: 0.1, recall: 0.6", "threshold: 0.9, recall: 0.6", 0.88, "settings"),
        ("threshold: 0.8, recall: 0.6", "recall: 0.6", 0.88, "dropped"),
        ("threshold: 0.8, recall: 0.6", "precision: 0.999", 0.0, "dropped"),
        ("floor: 0.05, precision: 0.9", "precision: 0.9", 0.88, "settings"),
        ("floor: 0.05, precision: 0.9", "precision: 0.9", 0.1, "dropped"),
    ],
)
def test_a_threshold_or_floor_of_the_ref_is_not_applied_to_scores_of_the_other_direction(
    project, then, now, mean, state
):
    write_one_score(project, then)
    assert update(project) == "pass"
    project.commit()
    write_one_score(project, now, mean, distance=True)
    run = pull_request(project)
    assert states(run) == {"positive": state}
    assert run.ret == (state == "dropped")


@pytest.mark.parametrize(("separation", "status"), [(GOOD, 0), (BAD, 1)])
def test_a_file_that_lost_the_weights_of_the_ref_s_sampling_is_still_compared(merged, separation, status):
    merged.configure("columns: {weight: w}\nsampled_by: score", top=TOP)
    update(merged)
    merged.commit()
    drums(separation, size=3000).write_csv("drums.csv")
    merged.configure(top=TOP)
    run = pull_request(merged)
    assert run.ret == status
    assert "tested under what could be restored of the settings of main" in run.text


@pytest.mark.parametrize(("separation", "status"), [(GOOD, 0), (BAD, 1)])
def test_counts_of_each_row_s_top_class_are_compared_with_the_ref_s_argmax(merged, separation, status):
    merged.configure("decide: argmax", top=TOP)
    update(merged)
    merged.commit()
    long = drums(separation, size=3000).unpivot(index=["id", "label", "fold"], value_name="score")
    top = long.filter(pl.col("score") == pl.col("score").max().over("id"))
    top.group_by("label", "fold", "score", guess=pl.col("variable").str.slice(2)).len("n").write_csv("drums.csv")
    merged.configure("columns: {class: guess, count: n}", top=TOP)
    run = pull_request(merged)
    assert run.ret == status
    assert "tested under what could be restored of the settings of main" in run.text


FEED = """
    import polars as pl

    def test_drums(shipgate):
        rows = pl.read_csv("drums.csv")
        shipgate.check("drums", rows["label"], rows.select("^p_.*$"), ids=rows["id"], folds=rows["fold"], %s)
"""


@pytest.mark.parametrize("weights", [True, False], ids=["weighted", "unweighted"])
@pytest.mark.parametrize("now", ["scores: fixture", "columns: {weight: w}"])
def test_a_fed_layer_s_baseline_is_met_with_the_weights_that_it_had(project, weights, now):
    project.write("test_drums.py", FEED % ('weights=rows["w"]' * weights))
    merge(project, {"drums": "scores: fixture"})
    project.write("test_drums.py", FEED % 'weights=rows["w"]' if "fixture" in now else "")
    configure(project, {"drums": f"{now}, min_support: 21"})
    run = pull_request(project)
    assert run.ret == 0
    assert regression(run, "drums")["ranking_drop"] == 0
    assert "tested under the settings of main" in run.text
