"""A class follows its past by its name or by `renamed_from`: across a rename, and from one layer to another."""

import polars as pl
import pytest

from tests.baseline.projects import (
    AGAINST,
    BAD,
    GOOD,
    configure,
    entry_of,
    merge,
    pull_request,
    regression,
    states,
    update,
    write,
)
from tests.conftest import drums

FROM_DRUMS = "classes: {snare: {renamed_from: {layer: drums, class: snare}}}"
FROM_SNARES = "classes: {snare: {renamed_from: {layer: snares, class: snare}}}"
WHOLE = {"drums": ""}
SPLIT = {"drums": "ignore: [snare]", "snares": "ignore: [kick, hat]"}
MOVED_OUT = {"drums": "ignore: [snare]", "snares": f"ignore: [kick, hat], {FROM_DRUMS}"}
TWINS = {"edge": "scores: small.csv", "drums": ""}
good_or_bad = pytest.mark.parametrize(("separation", "state"), [(GOOD, "same"), (BAD, "dropped")], ids=["good", "bad"])


@good_or_bad
@pytest.mark.parametrize(
    ("then", "now", "layer", "name"),
    [
        (WHOLE, {"drums": "classes: {rim: {renamed_from: snare}}"}, "drums", "rim"),
        (WHOLE, {"kit": "renamed_from: drums"}, "kit", "snare"),
        (WHOLE, MOVED_OUT, "snares", "snare"),
        (WHOLE, {"rest": "renamed_from: drums, ignore: [snare]", "snares": MOVED_OUT["snares"]}, "snares", "snare"),
        (SPLIT, {"drums": FROM_SNARES}, "drums", "snare"),
        (
            SPLIT,
            {"kit": "renamed_from: drums, classes: {rim: {renamed_from: {layer: snares, class: snare}}}"},
            "kit",
            "rim",
        ),
    ],
    ids=["class", "layer", "split", "split and renamed", "merged", "merged and renamed"],
)
def test_a_key_carries_the_past_with_or_without_a_ref_or_an_update(project, then, now, layer, name, separation, state):
    merge(project, then)
    configure(project, now)
    write(separation, snare=name)
    for run in (project.run(), project.run(AGAINST), pull_request(project)):
        assert run.ret == (state == "dropped")
        assert states(run) == {"kick": "same", name: state, "hat": "same"}
        assert regression(run, layer, name)["state"] == state
    assert not [item for item in run.report["review"] if "class removed" in item]


def test_a_key_is_followed_although_the_rows_changed_too(project):
    merge(project, WHOLE)
    write(BAD, size=2999)
    configure(project, MOVED_OUT)
    run = pull_request(project)
    assert regression(run, "snares")["state"] == "dropped"
    assert "snares / snare: renamed from drums / snare" in run.report["review"]


def test_a_merged_key_does_nothing_more(project):
    merge(project, WHOLE)
    configure(project, MOVED_OUT)
    update(project)
    project.commit()
    run = project.run(AGAINST)
    assert (run.ret, run.report["review"], set(states(run).values())) == (0, [], {"same"})


def test_an_update_shows_what_a_renamed_or_moved_class_lost(project):
    merge(project, SPLIT)
    write(BAD, snare="rim", kick="bass")
    keys = "classes: {bass: {renamed_from: kick}, rim: {renamed_from: {layer: snares, class: snare}}}"
    configure(project, {"kit": f"renamed_from: drums, {keys}"})
    accepted = project.run("--shipgate-update").text.split("which accepts:")[1]
    assert "kit: renamed from drums" in accepted
    assert "kit / bass: renamed from kick" in accepted
    assert "kit / rim: renamed from snares / snare" in accepted
    assert "kit / rim: recall 9" in accepted
    assert "kit / bass: recall" not in accepted
    assert "new," not in accepted
    assert "removed" not in accepted
    assert "is unchanged" in project.run("--shipgate-update").text


def test_both_parts_of_a_split_layer_may_name_it(project):
    merge(project, WHOLE)
    configure(project, {f"new_{name}": f"{keys}, renamed_from: drums" for name, keys in SPLIT.items()})
    run = pull_request(project)
    assert (run.ret, set(states(run).values())) == (0, {"same"})
    assert not [item for item in run.report["review"] if "removed" in item]


def test_a_class_that_stays_behind_in_a_removed_layer_has_vanished(project):
    merge(project, WHOLE)
    configure(project, {"snares": MOVED_OUT["snares"]})
    run = project.run()
    assert (run.ret, "This layer is in the baseline and has vanished" in run.text) == (1, True)


def test_each_class_of_a_merged_layer_is_measured_under_the_settings_that_it_had(project):
    merge(project, SPLIT | {"snares": "ignore: [kick, hat], decide: argmax, columns: {weight: w}"})
    configure(project, {"drums": f"min_support: 21, {FROM_SNARES}"})
    run = pull_request(project)
    assert [regression(run, "drums", name)["ranking_drop"] for name in ("kick", "snare", "hat")] == [0, 0, 0]


def test_a_class_that_moves_is_held_to_the_margin_and_the_waiver_that_it_had(project):
    waiver = "waive: {reason: smaller, checks: [regression]}"
    merge(project, {"drums": f"classes: {{snare: {{{waiver}}}}}"})
    write(BAD)
    keys = FROM_DRUMS.replace("renamed_from", f"{waiver}, renamed_from")
    configure(project, SPLIT | {"snares": f"ignore: [kick, hat], regression_margin: 0.99, {keys}"})
    run = pull_request(project)
    assert (run.ret, regression(run, "snares")["state"]) == (1, "dropped")
    assert "give the waiver a new reason" in run.text


def test_a_class_that_moves_is_tested_at_the_confidence_that_it_had(project):
    lenient = "confidence: 0.999999, precision: 0.8"
    merge(project, SPLIT | {"drums": f"ignore: [snare], {lenient}"})
    drums((GOOD[0], GOOD[1] - 0.5, GOOD[2]), size=3000, seed=1).write_csv("drums.csv")
    configure(project, {"drums": f"{lenient}, {FROM_SNARES}"})
    found = regression(pull_request(project), "drums")
    assert (found["state"], found["p_value"] > 1e-6) == ("dropped", True)


def test_a_merged_layer_has_spent_the_waivers_of_both(project):
    waived = ", waive: {reason: %s, checks: [regression]}"
    merge(project, {name: keys + waived % name for name, keys in SPLIT.items()})
    write(BAD)
    configure(project, {"drums": FROM_SNARES + waived % "snares"})
    assert pull_request(project).classes["snare"]["status"] == "fail"


@pytest.mark.parametrize(
    ("then", "now", "title"),
    [
        ({"drums": "min_recall: 0.5"}, {"kit": "renamed_from: drums"}, "kit"),
        ({"drums": "min_recall: 0.5"}, MOVED_OUT | {"drums": "ignore: [snare], min_recall: 0.5"}, "snares"),
        (SPLIT | {"snares": "ignore: [kick, hat], min_recall: 0.5"}, {"drums": FROM_SNARES}, "drums / snare"),
    ],
    ids=["renamed", "split", "merged"],
)
def test_the_reviewer_sees_a_limit_that_is_lost_on_the_way(project, then, now, title):
    merge(project, then)
    configure(project, now)
    lost = [item for item in pull_request(project).report["review"] if "min_recall" in item]
    assert lost == [f"{title}: `min_recall` went from 0.5 to none"]


def test_the_reviewer_sees_what_a_class_loses_of_its_old_layer_and_the_waiver_that_it_gains(project):
    project.write("model.bin", "1")
    waiver = "waive: {reason: new}"
    merge(
        project,
        {"drums": f"ignore: [snare], {waiver}", "snares": "ignore: [kick, hat], slices: [fold], model: model.bin"},
    )
    configure(project, {"drums": f"{waiver}, {FROM_SNARES}"})
    assert [item for item in pull_request(project).report["review"] if "came from" in item] == [
        "drums, for the classes that came from snares: `model` no longer has model.bin",
        "drums, for the classes that came from snares: no longer sliced by fold",
        "drums, for the classes that came from snares: the layer's waiver now covers them (new)",
    ]


def test_old_scores_are_stale_for_a_class_that_moves_to_a_new_model(project):
    project.write("old.bin", "1")
    project.write("new.bin", "2")
    merge(project, {"drums": "model: old.bin"})
    configure(project, {"drums": "ignore: [snare], model: old.bin", "snares": f"{MOVED_OUT['snares']}, model: new.bin"})
    failed = {name: entry["failed"] for name, entry in pull_request(project).classes.items()}
    assert failed == {"kick": [], "hat": [], "snare": ["stale"]}


def test_a_class_that_is_behind_stays_so_when_it_moves(project):
    configure(project, {"drums": "min_recall: 0.9"})
    write(BAD)
    project.run("--shipgate-adopt")
    project.commit()
    configure(project, {name: f"{keys}, min_recall: 0.9" for name, keys in MOVED_OUT.items()})
    assert project.run("--shipgate-update").ret == 0
    run = project.run(AGAINST)
    assert (run.ret, regression(run, "snares")["state"], entry_of(run, "snares")["behind"]) == (0, "same", True)


@good_or_bad
@pytest.mark.parametrize(
    "now",
    [
        {"legacy": "scores: small.csv, renamed_from: edge", "edge": "renamed_from: drums"},
        {"drums": "scores: small.csv, renamed_from: edge", "edge": "renamed_from: drums"},
        {"edge": "renamed_from: drums"},
    ],
    ids=["shifted", "swapped", "replaced"],
)
def test_a_layer_takes_a_name_that_was_in_use(project, now, separation, state):
    write(BAD, "small.csv")
    merge(project, TWINS)
    write(separation)
    configure(project, now)
    run = pull_request(project)
    assert (run.ret, regression(run, "edge")["state"]) == (state == "dropped", state)
    assert ("edge: layer removed" in run.report["review"]) == (len(now) == 1)
    project.commit()
    layers = project.run(AGAINST).report["layers"]
    assert {entry["regression"]["state"] for layer in layers for entry in layer["classes"]} == {"same"}


def test_two_classes_swap_their_names(project):
    merge(project, WHOLE)
    write(GOOD, kick="snare", snare="kick")
    configure(project, {"drums": "classes: {kick: {renamed_from: snare}, snare: {renamed_from: kick}}"})
    run = pull_request(project)
    assert run.ret == 0
    assert [regression(run, "drums", name)["ranking_drop"] for name in ("kick", "snare")] == [0, 0]


@pytest.mark.parametrize("key", ["renamed_from: edge", "classes: {snare: {renamed_from: {layer: edge, class: snare}}}"])
def test_a_key_cannot_take_the_past_of_a_weaker_model_that_is_still_there(project, key):
    write(BAD, "small.csv")
    merge(project, TWINS)
    write(BAD)
    configure(project, TWINS | {"drums": key})
    assert regression(pull_request(project), "drums")["state"] == "dropped"
    project.write("shipgate.yaml", project.read("shipgate.yaml").replace("baseline: base.json", ""))
    assert regression(project.run(AGAINST), "drums")["state"] == "dropped"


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
