"""Against a ref, a class keeps its baseline when it moves to another layer, or between files and the fixture."""

import numpy as np
import polars as pl
import pytest

from tests.baseline.test_baseline import BAD, GOOD, TOP
from tests.baseline.test_edits import pull_request
from tests.conftest import drums

WHOLE = {"drums": ""}
SPLIT = {"drums": "ignore: [snare]", "snares": "ignore: [kick, hat]"}
FEED = """
    import polars as pl

    def test_drums(shipgate):
        rows = pl.read_csv("drums.csv")
        shipgate.check("drums", rows["label"], rows.select("^p_.*$"), ids=rows["id"], folds=rows["fold"], %s)
"""


def configure(project, layers):
    entries = (
        f"  {name}: {{{'' if 'scores:' in keys else 'scores: drums.csv, '}{keys}}}\n" for name, keys in layers.items()
    )
    project.write("shipgate.yaml", f"{TOP}defaults: {{precision: 0.9}}\nlayers:\n{''.join(entries)}")


def write(separation, file="drums.csv"):
    """Snares weigh little, which makes their precision much harder to hold."""
    drums(separation, size=3000).with_columns(w=np.resize([4, 1, 4], 3000)).write_csv(file)


def merge(project, layers):
    configure(project, layers)
    write(GOOD)
    assert project.run("--shipgate-update").ret == 0
    project.commit()


def regression(run, layer, name="snare"):
    (classes,) = (entry["classes"] for entry in run.report["layers"] if entry["name"] == layer)
    return next(entry["regression"] for entry in classes if entry["name"] == name)


@pytest.mark.parametrize(("separation", "status"), [(GOOD, 0), (BAD, 1)])
@pytest.mark.parametrize(
    ("then", "now", "layer"),
    [(WHOLE, SPLIT, "snares"), (SPLIT, WHOLE, "drums"), (SPLIT, {"kit": ""}, "kit")],
    ids=["split", "merged", "merged under a new name"],
)
def test_a_class_that_moves_to_another_layer_is_compared(project, then, now, layer, separation, status):
    merge(project, then)
    configure(project, now)
    write(separation)
    run = pull_request(project)
    assert run.ret == status
    assert regression(run, layer)["state"] == ("dropped" if status else "same")
    assert "new" not in {entry["regression"]["state"] for entry in run.classes.values()}


def test_each_class_of_a_merged_layer_is_measured_under_the_settings_that_it_had(project):
    merge(project, {"drums": "ignore: [kick]", "kicks": "ignore: [snare, hat], decide: argmax"})
    configure(project, {"drums": "min_support: 21"})
    run = pull_request(project)
    assert [regression(run, "drums", name)["ranking_drop"] for name in ("kick", "snare", "hat")] == [0, 0, 0]
    assert "drums / kick: it has the rows of kicks / kick, and is compared with that" in run.report["review"]


def test_a_class_that_another_layer_still_gates_has_not_moved(project):
    merge(project, WHOLE)
    write(BAD, "small.csv")
    configure(project, WHOLE | {"small": "scores: small.csv"})
    assert regression(pull_request(project), "small")["state"] == "new"


@pytest.mark.parametrize(("separation", "status"), [(GOOD, 0), (BAD, 1)])
def test_renamed_layers_with_the_same_rows_are_told_apart_by_their_files(project, separation, status):
    write(BAD, "small.csv")
    merge(project, {"edge": "scores: small.csv", "server": ""})
    write(separation)
    configure(project, {"edge_2": "scores: small.csv", "server_2": ""})
    run = pull_request(project)
    assert run.ret == status
    assert regression(run, "edge_2")["state"] == "same"
    assert "server_2: it has the rows of server" in run.text


def test_where_nothing_tells_them_apart_each_is_compared_with_the_best(project):
    write(BAD, "small.csv")
    merge(project, {"edge": "scores: small.csv", "server": ""})
    write(BAD, "one.csv")
    configure(project, {"one": "scores: one.csv"})
    run = pull_request(project)
    assert run.ret == 1
    assert "If it was 'edge', say so" in run.text
    configure(project, {"one": "scores: one.csv, renamed_from: edge"})
    assert pull_request(project).ret == 0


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


def test_a_class_that_moves_is_held_to_the_margin_and_the_waiver_that_it_had(project):
    waiver = "classes: {snare: {waive: {reason: smaller, checks: [regression]}}}"
    merge(project, {"drums": waiver})
    write(BAD)
    configure(project, SPLIT | {"snares": f"ignore: [kick, hat], regression_margin: 0.99, {waiver}"})
    run = pull_request(project)
    assert run.ret == 1
    assert regression(run, "snares")["state"] == "dropped"
    assert "give the waiver a new reason" in run.text


def test_a_layer_whose_rename_is_declared_is_not_taken_for_a_new_one_too(project):
    merge(project, WHOLE)
    write(BAD, "small.csv")
    configure(project, {"server": "renamed_from: drums", "edge": "scores: small.csv"})
    run = pull_request(project)
    assert [regression(run, layer)["state"] for layer in ("server", "edge")] == ["same", "new"]


def test_a_class_moves_out_of_a_layer_that_is_renamed_in_the_same_change(project):
    merge(project, WHOLE)
    write(BAD)
    configure(project, {"rest": "renamed_from: drums, ignore: [snare]", "snares": SPLIT["snares"]})
    assert regression(pull_request(project), "snares")["state"] == "dropped"


TWINS = {"edge": "scores: small.csv", "drums": ""}


def states(run):
    return {
        layer["name"]: {c["name"]: c["regression"]["state"] for c in layer["classes"]} for layer in run.report["layers"]
    }


@pytest.mark.parametrize(("separation", "status"), [(GOOD, 0), (BAD, 1)])
@pytest.mark.parametrize("files", [("small.csv", "drums.csv"), ("one.csv", "two.csv")], ids=["same files", "new files"])
def test_a_class_moves_in_two_models_that_share_their_rows(project, files, separation, status):
    write(BAD, "small.csv")
    merge(project, TWINS)
    write(BAD, files[0])
    write(separation, files[1])
    moved = {name: f"scores: {file}, ignore: [kick, hat]" for name, file in zip(("one", "two"), files, strict=True)}
    configure(project, {"edge": "scores: small.csv, ignore: [snare]", "drums": "ignore: [snare]"} | moved)
    run = pull_request(project)
    assert run.ret == status
    assert regression(run, "one")["state"] == "same"
    assert not [item for item in run.report["review"] if "removed" in item]


def test_a_class_that_keeps_its_file_is_not_taken_for_that_of_a_weaker_model_which_is_gone(project):
    write(BAD, "small.csv")
    merge(project, TWINS)
    write(BAD)
    configure(project, SPLIT)
    run = pull_request(project)
    assert regression(run, "snares")["state"] == "dropped"
    assert "edge: layer removed" in run.report["review"]


def test_the_best_is_found_class_by_class(project):
    write(BAD, "small.csv")
    merge(project, TWINS | {"drums": "ignore: [kick, hat]"})
    write(BAD, "one.csv")
    configure(project, {"one": "scores: one.csv"})
    assert states(pull_request(project)) == {"one": {"hat": "same", "kick": "same", "snare": "dropped"}}


def test_a_split_under_two_new_names_removes_nothing_and_needs_no_key(project):
    merge(project, WHOLE)
    configure(project, {"rest": SPLIT["drums"], "snares": SPLIT["snares"]})
    run = pull_request(project)
    assert states(run) == {"rest": {"hat": "same", "kick": "same"}, "snares": {"snare": "same"}}
    assert not [item for item in run.report["review"] if "removed" in item or "renamed_from" in item]


@pytest.mark.parametrize(
    ("then", "now", "title"),
    [
        ({"drums": "min_recall: 0.5"}, {"kit": ""}, "kit"),
        ({"drums": "min_recall: 0.5"}, SPLIT | {"drums": "ignore: [snare], min_recall: 0.5"}, "snares"),
        (SPLIT | {"snares": "ignore: [kick, hat], min_recall: 0.5"}, WHOLE, "drums / snare"),
    ],
    ids=["renamed", "split", "merged"],
)
def test_the_reviewer_sees_a_limit_that_is_lost_on_the_way(project, then, now, title):
    merge(project, then)
    configure(project, now)
    lost = [item for item in pull_request(project).report["review"] if "min_recall" in item]
    assert lost == [f"{title}: `min_recall` went from 0.5 to none"]


def test_the_reviewer_sees_a_class_that_moves_under_a_waiver(project):
    merge(project, SPLIT | {"drums": "ignore: [snare], waive: {reason: new}"})
    configure(project, {"drums": "waive: {reason: new}"})
    assert "The waiver of drums now covers it" in " ".join(pull_request(project).report["review"])


def test_a_layer_s_spent_waiver_accepts_no_drop_after_a_merge(project):
    waiver = "waive: {reason: smaller, checks: [regression]}"
    merge(project, SPLIT | {"snares": f"ignore: [kick, hat], {waiver}"})
    write(BAD)
    configure(project, {"drums": waiver})
    assert pull_request(project).classes["snare"]["status"] == "fail"


def test_old_scores_are_stale_for_a_class_that_moves_to_a_new_model(project):
    project.write("old.bin", "1")
    project.write("new.bin", "2")
    merge(project, {"drums": "model: old.bin"})
    configure(project, {"drums": "ignore: [snare], model: old.bin", "snares": "ignore: [kick, hat], model: new.bin"})
    assert {name: entry["failed"] for name, entry in pull_request(project).classes.items() if entry["failed"]} == {
        "snare": ["stale"]
    }


def test_the_reviewer_is_told_of_a_class_that_may_have_moved_with_other_rows(project):
    merge(project, WHOLE)
    drums(BAD, size=2999).write_csv("other.csv")
    configure(project, SPLIT | {"snares": "scores: other.csv, ignore: [kick, hat]"})
    (item,) = (item for item in pull_request(project).report["review"] if item.startswith("snares / snare"))
    assert "not compared. If it was drums / snare (" in item


@pytest.mark.parametrize(("separation", "status"), [(GOOD, 0), (BAD, 1)])
@pytest.mark.parametrize(
    "now",
    [
        {"legacy": "scores: small.csv, renamed_from: edge", "edge": "renamed_from: drums"},
        {"drums": "scores: small.csv, renamed_from: edge", "edge": "renamed_from: drums"},
        {"edge": "renamed_from: drums"},
    ],
    ids=["shifted", "swapped", "replaced"],
)
def test_a_layer_takes_a_name_that_was_in_use(project, now, separation, status):
    write(BAD, "small.csv")
    merge(project, TWINS)
    write(separation)
    configure(project, now)
    run = pull_request(project)
    assert run.ret == status
    assert regression(run, "edge")["state"] == ("dropped" if status else "same")
    assert ("edge: layer removed" in run.report["review"]) == (len(now) == 1)
    project.commit()
    assert {state for layer in states(pull_request(project)).values() for state in layer.values()} == {"same"}


def test_two_classes_swap_their_names(project):
    configure(project, WHOLE)
    write(BAD)
    project.run("--shipgate-update")
    project.commit()
    swap = {"kick": "snare", "snare": "kick"}
    rows = pl.read_csv("drums.csv").with_columns(pl.col("label").replace(swap))
    rows.rename({f"p_{old}": f"p_{new}" for old, new in swap.items()}).write_csv("drums.csv")
    configure(project, {"drums": "classes: {kick: {renamed_from: snare}, snare: {renamed_from: kick}}"})
    run = pull_request(project)
    assert [regression(run, "drums", name)["ranking_drop"] for name in swap] == [0, 0]


def test_a_key_cannot_set_a_layer_beside_a_weaker_one_that_is_still_there(project):
    write(BAD, "small.csv")
    merge(project, TWINS)
    write(BAD)
    configure(project, TWINS | {"drums": "renamed_from: edge"})
    assert regression(pull_request(project), "drums")["state"] == "dropped"


def test_a_class_whose_key_names_nothing_is_found_by_its_rows(project):
    merge(project, WHOLE)
    rows = drums(BAD, size=3000).with_columns(pl.col("label").replace("snare", "rim"))
    rows.rename({"p_snare": "p_rim"}).write_csv("drums.csv")
    configure(project, {"drums": "classes: {rim: {renamed_from: Snare}}"})
    assert regression(pull_request(project), "drums", "rim")["state"] == "dropped"


def test_a_class_keeps_its_own_settings_when_another_is_split_from_it(project):
    merge(project, {"drums": "regression_margin: 0.9, classes: {snare: {regression_margin: 0.01, min_recall: 0.1}}"})
    rows = drums(BAD, size=3000)
    rim = pl.when((pl.col("label") == "kick") & (pl.int_range(3000) % 2 == 0))
    rows.with_columns(label=rim.then(pl.lit("rim")).otherwise("label"), p_rim="p_kick").write_csv("drums.csv")
    configure(project, {"drums": "regression_margin: 0.9, classes: {rim: {renamed_from: snare}}"})
    run = pull_request(project)
    assert regression(run, "drums")["state"] == "dropped"
    assert "drums / snare: `min_recall` went from 0.1 to none" in run.report["review"]


def test_a_rename_is_followed_without_an_update_where_the_old_name_goes_on(project):
    merge(project, WHOLE)
    write(BAD, "small.csv")
    configure(project, WHOLE | {"small": "scores: small.csv, renamed_from: drums"})
    assert regression(project.run("--shipgate-against=main"), "small")["state"] == "dropped"


def test_the_reviewer_sees_what_a_class_loses_of_its_old_layer(project):
    project.write("model.bin", "1")
    merge(project, SPLIT | {"snares": "ignore: [kick, hat], slices: [fold], model: model.bin"})
    configure(project, WHOLE)
    assert [item for item in pull_request(project).report["review"] if "came from" in item] == [
        "drums, for the classes that came from snares: `model` no longer has model.bin",
        "drums, for the classes that came from snares: no longer sliced by fold",
    ]


@pytest.mark.parametrize("now", ["", "columns: {weight: w}, min_support: 21"], ids=["dropped", "kept"])
def test_a_class_that_moves_is_measured_with_the_weights_of_its_old_layer(project, now):
    merge(project, SPLIT | {"snares": "ignore: [kick, hat], columns: {weight: w}"})
    configure(project, {"drums": now})
    run = pull_request(project)
    assert [regression(run, "drums", name)["ranking_drop"] for name in ("kick", "snare", "hat")] == [0, 0, 0]


def test_a_merged_layer_has_spent_the_waivers_of_both(project):
    waived = ", waive: {reason: %s, checks: [regression]}"
    merge(project, {name: keys + waived % name for name, keys in SPLIT.items()})
    write(BAD)
    configure(project, {"drums": "min_support: 20" + waived % "snares"})
    assert pull_request(project).classes["snare"]["status"] == "fail"


def test_a_class_that_moves_is_tested_at_the_confidence_that_it_had(project):
    merge(project, SPLIT | {"drums": "ignore: [snare], confidence: 0.999999, precision: 0.8"})
    drums((GOOD[0], GOOD[1] - 0.35, GOOD[2]), size=3000, seed=1).write_csv("drums.csv")
    configure(project, {"drums": "confidence: 0.999999, precision: 0.8"})
    assert regression(pull_request(project), "drums")["state"] == "dropped"


def test_a_class_that_is_behind_moves_by_adoption(project):
    configure(project, {"drums": "min_recall: 0.9"})
    write(BAD)
    project.run("--shipgate-adopt")
    project.commit()
    configure(project, {name: f"{keys}, min_recall: 0.9" for name, keys in SPLIT.items()})
    assert project.run("--shipgate-update").ret == 1
    project.run("--shipgate-adopt")
    run = project.run("--shipgate-against=main")
    assert (run.ret, regression(run, "snares")["state"]) == (0, "same")


def mistaken(run):
    return [item for item in run.report["review"] if "but is more like" in item]


@pytest.mark.parametrize("size", [3000, 2999], ids=["by its file", "by its rows"])
@pytest.mark.parametrize(("name", "key"), [("kit", "renamed_from: edge"), ("edge", "")], ids=["key", "name"])
def test_the_reviewer_is_told_of_a_layer_that_is_more_like_one_that_is_gone(project, name, key, size):
    drums(BAD, size=size).write_csv("small.csv")
    merge(project, TWINS)
    file = "drums.csv" if size == 3000 else "other.csv"
    write(BAD, file)
    configure(project, {name: f"scores: {file}, {key}"})
    assert mistaken(pull_request(project)) == [
        f"{name}: it is compared with edge, but is more like drums, which is gone. "
        "If it was that, write `renamed_from: drums`"
    ]
    configure(project, {name: f"scores: {file}, renamed_from: drums"})
    run = pull_request(project)
    assert regression(run, name)["state"] == "dropped"
    assert not mistaken(run)


def test_the_reviewer_is_told_of_a_class_whose_key_names_the_wrong_one(project):
    merge(project, WHOLE)
    rows = drums(GOOD, size=3000).with_columns(pl.col("label").replace("snare", "rim"))
    rows.rename({"p_snare": "p_rim"}).write_csv("drums.csv")
    configure(project, {"drums": "ignore: [hat], classes: {rim: {renamed_from: hat}}"})
    assert mistaken(pull_request(project)) == [
        "drums / rim: it is compared with hat, but is more like snare, which is gone. "
        "If it was that, write `renamed_from: snare`"
    ]


@pytest.mark.parametrize("twin", ["scores: small.csv", "min_support: 21"], ids=["other file", "same file"])
def test_the_removal_of_a_twin_casts_no_doubt_on_the_layer_that_stays(project, twin):
    write(BAD, "small.csv")
    merge(project, {"edge": twin, "drums": ""})
    configure(project, WHOLE)
    assert pull_request(project).report["review"] == ["edge: layer removed"]
