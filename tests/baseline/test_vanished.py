"""Against a ref, a `renamed_from` that is missing or wrong fails, and the message gives the key to write."""

import re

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

WHOLE = {"drums": ""}
SPLIT = {"drums": "ignore: [snare]", "snares": "ignore: [kick, hat]"}


def remedy(entry):
    return entry["message"].splitlines()[-1].strip().partition(" (shipgate.yaml")[0]


def follow_remedy(project, layers, layer, entry):
    """Paste the printed key into the config, where the message says that it goes."""
    key = re.search("`(renamed_from: .*?)`", remedy(entry))[1]
    if remedy(entry).startswith("Under `classes`"):
        key = f"classes: {{'{entry['name']}': {{{key}}}}}"
    configure(project, layers | {layer: f"{key}, {layers[layer]}"})


@pytest.mark.parametrize("updated", [True, False], ids=["updated", "not updated"])
@pytest.mark.parametrize(
    ("then", "now", "layer", "name", "said"),
    [
        (WHOLE, WHOLE, "drums", "rim", "Under `classes`, give 'rim' the key `renamed_from: snare`"),
        (WHOLE, {"kit": ""}, "kit", "snare", "Give the layer 'kit' the key `renamed_from: drums`"),
        (WHOLE, SPLIT, "snares", "snare", "give 'snare' the key `renamed_from: {layer: drums, class: snare}`"),
        (SPLIT, WHOLE, "drums", "rim", "give 'rim' the key `renamed_from: {layer: snares, class: snare}`"),
        (SPLIT, {"kit": "renamed_from: drums"}, "kit", "snare", "`renamed_from: {layer: snares, class: snare}`"),
    ],
    ids=["class", "layer", "split", "merged", "merged into a renamed layer"],
)
def test_a_forgotten_key_fails_and_the_printed_one_shows_the_drop(project, then, now, layer, name, said, updated):
    merge(project, then)
    configure(project, now)
    write(BAD, snare=name)
    run = pull_request(project) if updated else project.run(AGAINST)
    entry = entry_of(run, layer, name)
    assert (run.ret, entry["failed"], entry["regression"]["state"]) == (1, ["regression"], "new")
    assert remedy(entry).endswith(said)
    assert said in run.text
    follow_remedy(project, now, layer, entry)
    assert states(pull_request(project)) == {"kick": "same", name: "dropped", "hat": "same"}


def test_a_forgotten_key_fails_an_equal_model_too_and_no_waiver_excuses_it(project):
    merge(project, WHOLE)
    write(GOOD, snare="rim")
    configure(project, {"drums": "waive: {reason: renamed, checks: [regression]}"})
    run = pull_request(project)
    assert {name: entry["status"] for name, entry in run.classes.items()} == {
        "kick": "pass",
        "rim": "fail",
        "hat": "pass",
    }


def test_a_printed_key_quotes_a_name_that_yaml_would_misread(project):
    configure(project, WHOLE)
    write(GOOD, snare="snare, #2: {dry")
    update(project)
    project.commit()
    write(GOOD)
    follow_remedy(project, WHOLE, "drums", pull_request(project).classes["snare"])
    run = pull_request(project)
    assert (run.ret, states(run)["snare"]) == (0, "same")


def test_where_two_vanished_layers_have_the_rows_both_keys_are_offered_and_either_is_believed(project):
    write(BAD, "small.csv")
    merge(project, {"edge": "scores: small.csv", "server": ""})
    configure(project, {"one": "scores: small.csv"})
    assert remedy(pull_request(project).classes["snare"]).endswith("`renamed_from: edge` or `renamed_from: server`")
    for former, status in (("edge", 0), ("server", 1)):
        configure(project, {"one": f"scores: small.csv, renamed_from: {former}"})
        assert pull_request(project).ret == status


@pytest.mark.parametrize("updated", [True, False], ids=["updated", "not updated"])
@pytest.mark.parametrize(
    ("renamed", "keys", "said"),
    [
        ({"snare": "rim"}, "ignore: [hat], classes: {rim: {renamed_from: hat}}", "leads to drums / hat, but"),
        ({"snare": "rim", "hat": "top"}, "classes: {rim: {renamed_from: hat}, top: {renamed_from: snare}}", "leads to"),
        ({"snare": "rim"}, "classes: {rim: {renamed_from: kick}}", "leads to drums / kick, but"),
        ({"snare": "rim"}, "classes: {rim: {renamed_from: Snare}}", "is new"),
    ],
    ids=["another vanished class", "two keys mixed up", "a class that is still there", "no class"],
)
def test_a_wrong_key_fails_and_names_the_class_that_fits(project, renamed, keys, said, updated):
    merge(project, WHOLE)
    write(GOOD, **renamed)
    configure(project, {"drums": keys})
    run = pull_request(project) if updated else project.run(AGAINST)
    entry = run.classes["rim"]
    assert (run.ret, entry["failed"]) == (1, ["regression"])
    assert said in entry["message"]
    assert "those of drums / snare." in entry["message"]
    assert remedy(entry) == "Under `classes`, give 'rim' the key `renamed_from: snare`"


def test_a_key_on_a_class_that_was_not_renamed_must_go(project):
    merge(project, WHOLE)
    configure(project, {"drums": "ignore: [hat], classes: {snare: {renamed_from: hat}}"})
    entry = pull_request(project).classes["snare"]
    assert (entry["status"], remedy(entry)) == ("fail", "Remove that key")


def test_a_layer_s_wrong_key_fails_and_names_the_layer_that_fits(project):
    write(BAD, "small.csv", size=2999)
    merge(project, {"edge": "scores: small.csv", "drums": ""})
    write(BAD)
    configure(project, {"kit": "renamed_from: edge"})
    run = pull_request(project)
    assert run.ret == 1
    assert remedy(run.classes["snare"]) == "Give the layer 'kit' the key `renamed_from: drums`"


def test_the_reviewer_is_told_of_a_class_that_keeps_a_name_and_has_another_s_rows(project):
    merge(project, WHOLE)
    write(GOOD, snare="hat", hat="other")
    configure(project, {"drums": "ignore: [other]"})
    assert (
        "drums / hat: it is compared by its name, but has the rows and labels of drums / snare, which has vanished. "
        "If it was that, write `renamed_from: snare`"
    ) in pull_request(project).report["review"]


@pytest.mark.parametrize(
    ("now", "name", "said"),
    [(WHOLE, "rim", "If it was snare (9"), (SPLIT, "snare", "add `renamed_from: {layer: drums, class: snare}`")],
    ids=["renamed", "moved"],
)
def test_a_new_class_with_other_rows_is_only_listed_beside_what_vanished(project, now, name, said):
    merge(project, WHOLE)
    write(BAD, size=2999, snare=name)
    configure(project, now)
    run = pull_request(project)
    assert (run.ret, states(run)[name]) == (0, "new")
    assert [item for item in run.report["review"] if "and not compared" in item and said in item]


@pytest.mark.parametrize("old", [WHOLE, {"server": "renamed_from: drums"}], ids=["kept", "renamed"])
def test_a_second_model_on_the_same_rows_is_simply_new(project, old):
    merge(project, WHOLE)
    write(BAD, "small.csv")
    configure(project, old | {"edge": "scores: small.csv"})
    run = pull_request(project)
    assert (run.ret, regression(run, "edge")["state"]) == (0, "new")


def test_the_removal_of_one_model_casts_no_doubt_on_another_with_its_rows(project):
    write(BAD, "small.csv")
    merge(project, {"edge": "scores: small.csv", "drums": ""})
    configure(project, WHOLE)
    run = pull_request(project)
    assert (run.ret, run.report["review"]) == (0, ["edge: layer removed"])


@pytest.mark.parametrize(
    ("now", "name", "said"),
    [(WHOLE, "rim", "give 'rim' the key `renamed_from: snare`"), ({"kit": ""}, "snare", "layer `renamed_from: drums`")],
)
def test_without_a_ref_the_vanished_one_fails_and_suggests_the_key(project, now, name, said):
    merge(project, WHOLE)
    write(GOOD, snare=name)
    configure(project, now)
    run = project.run()
    assert (run.ret, said in run.text) == (1, True)


def test_another_layer_s_wrong_key_does_not_hide_a_forgotten_one(project):
    merge(project, WHOLE)
    write(BAD, snare="rim")
    write(GOOD, "other.csv", size=2999)
    claim = "scores: other.csv, ignore: [kick, hat], classes: {snare: {renamed_from: {layer: drums, class: snare}}}"
    configure(project, WHOLE | {"other": claim})
    entry = pull_request(project).classes["rim"]
    assert (entry["status"], remedy(entry)) == ("fail", "Under `classes`, give 'rim' the key `renamed_from: snare`")
