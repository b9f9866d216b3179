"""Against a ref, a class keeps its baseline when it moves to another layer, or between files and the fixture."""

import numpy as np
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
