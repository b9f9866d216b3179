"""Against a ref, no edit of the config hides a drop."""

import numpy as np
import polars as pl
import pytest

from tests.baseline.test_baseline import BAD, GOOD, TOP, states
from tests.conftest import CONFIG, drums

RENAMED = ("kick", "snare_drum", "hat")


def write(separation, **more):
    drums(separation, size=3000, **more).with_columns(take=pl.int_range(3000) // 6, w=1.5).write_csv("drums.csv")


@pytest.fixture
def merged(project):
    project.configure(top=TOP)
    write(GOOD)
    project.run("--shipgate-update")
    project.commit()
    return project


def pull_request(project):
    project.run("--shipgate-update")
    return project.run("--shipgate-against=main")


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


@pytest.mark.parametrize("keys", EDITS)
def test_a_changed_setting_is_measured_again_under_the_ref_s(merged, keys):
    write(BAD)
    plain = pull_request(merged).classes["snare"]["regression"]
    merged.configure(keys, top=TOP)
    run = pull_request(merged)
    assert run.ret == 1
    assert run.classes["snare"]["regression"] == plain | {"rows_changed": False}
    assert "tested under the settings of main" in run.text


@pytest.mark.parametrize("keys", ["min_support: 21", "classes: {snare: {precision: 0.97}}", "decide: argmax"])
def test_a_changed_setting_alone_is_no_drop(merged, keys):
    merged.configure(keys, top=TOP)
    run = pull_request(merged)
    assert run.ret == 0
    assert (states(run)["snare"], run.classes["snare"]["regression"]["drop"]) == ("settings", 0)


@pytest.mark.parametrize("keys", ["classes: {snare_drum: {renamed_from: snare}}", ""])
@pytest.mark.parametrize(("separation", "state"), [(GOOD, "same"), (BAD, "dropped")])
def test_a_renamed_class_keeps_its_history(merged, keys, separation, state):
    write(separation, names=RENAMED)
    merged.configure(keys, top=TOP)
    run = pull_request(merged)
    assert states(run) == {"kick": "same", "snare_drum": state, "hat": "same"}
    assert ("Add `renamed_from: snare`" in run.text) == (not keys)


@pytest.mark.parametrize("keys", ["    renamed_from: drums\n", ""])
@pytest.mark.parametrize(("separation", "status"), [(GOOD, 0), (BAD, 1)])
def test_a_renamed_layer_keeps_its_history(merged, keys, separation, status):
    write(separation)
    merged.write("shipgate.yaml", TOP + CONFIG.replace("drums:", "percussion:") + keys)
    run = pull_request(merged)
    assert run.ret == status
    assert states(run)["kick"] == "same"


def test_without_a_ref_a_rename_suggests_the_key_and_the_key_needs_no_update(merged):
    write(GOOD, names=RENAMED)
    assert "give 'snare_drum' the key `renamed_from: snare`" in merged.run().classes["snare"]["message"]
    merged.configure("classes: {snare_drum: {renamed_from: snare}}", top=TOP)
    assert merged.run().ret == 0


@pytest.mark.parametrize("separation", [GOOD, BAD])
def test_an_update_shows_what_a_renamed_class_lost(merged, separation):
    write(separation, names=RENAMED)
    keys = "    renamed_from: drums\n    classes: {snare_drum: {renamed_from: snare}}\n"
    merged.write("shipgate.yaml", TOP + CONFIG.replace("drums:", "kit:") + keys)
    accepted = merged.run("--shipgate-update").text.split("which accepts:")[1]
    assert "kit: renamed from drums" in accepted
    assert "kit / snare_drum: renamed from snare" in accepted
    assert ("kit / snare_drum: recall 9" in accepted) == (separation == BAD)
    assert "new," not in accepted
    assert "removed" not in accepted
    assert "is unchanged" in merged.run("--shipgate-update").text


def test_a_rename_with_other_rows_is_listed_beside_what_vanished(merged):
    drums(BAD, size=3000, names=RENAMED).head(2999).write_csv("drums.csv")
    assert [item for item in pull_request(merged).report["review"] if "If it was snare (9" in item]


@pytest.mark.parametrize(("missed", "status"), [(0, 0), (1500, 1)])
def test_a_switch_to_hard_labels_hides_no_drop(merged, missed, status):
    guess = pl.when(pl.int_range(3000) >= missed).then("label").otherwise(pl.lit("ERROR"))
    drums(GOOD, size=3000).with_columns(guess=guess).write_csv("drums.csv")
    merged.configure("columns: {prediction: guess}", top=TOP)
    assert pull_request(merged).ret == status


def test_deleted_rows_are_listed_with_their_counts(merged):
    frame = drums(GOOD, size=3000)
    frame.filter((pl.col("label") != "snare") | (pl.col("p_snare") > 0.5)).write_csv("drums.csv")
    left = (frame.filter(label="snare")["p_snare"] > 0.5).sum()
    item = f"from 1,000 positives and 2,000 negatives to {left} positives and 2,000 negatives"
    assert f"drums / snare: its evaluation rows or labels changed, {item}" in pull_request(merged).report["review"]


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
    assert project.run("--shipgate-update").ret == 0
    project.commit()
    write_one_score(project, now, mean, distance=True)
    run = pull_request(project)
    assert states(run) == {"positive": state}
    assert run.ret == (state == "dropped")


@pytest.mark.parametrize(("separation", "status"), [(GOOD, 0), (BAD, 1)])
def test_a_file_that_lost_the_weights_of_the_ref_s_sampling_is_still_compared(merged, separation, status):
    merged.configure("columns: {weight: w}\nsampled_by: score", top=TOP)
    merged.run("--shipgate-update")
    merged.commit()
    drums(separation, size=3000).write_csv("drums.csv")
    merged.configure(top=TOP)
    run = pull_request(merged)
    assert run.ret == status
    assert "tested under what could be restored of the settings of main" in run.text


@pytest.mark.parametrize(("separation", "status"), [(GOOD, 0), (BAD, 1)])
def test_counts_of_each_row_s_top_class_are_compared_with_the_ref_s_argmax(merged, separation, status):
    merged.configure("decide: argmax", top=TOP)
    merged.run("--shipgate-update")
    merged.commit()
    long = drums(separation, size=3000).unpivot(index=["id", "label", "fold"], value_name="score")
    top = long.filter(pl.col("score") == pl.col("score").max().over("id"))
    top.group_by("label", "fold", "score", guess=pl.col("variable").str.slice(2)).len("n").write_csv("drums.csv")
    merged.configure("columns: {class: guess, count: n}", top=TOP)
    run = pull_request(merged)
    assert run.ret == status
    assert "tested under what could be restored of the settings of main" in run.text
