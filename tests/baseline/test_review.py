"""What a green change leaves unprotected is listed for its reviewer."""

import polars as pl

from tests.baseline.projects import AGAINST, BAD, GOOD, TOP, pull_request, update
from tests.conftest import CONFIG, drums


def review(project):
    run = project.run(AGAINST)
    assert run.ret == 0
    return run.report["review"]


def test_a_baseline_from_a_worse_model_than_the_one_committed(branch):
    branch.scores(BAD, size=3000)
    update(branch)
    branch.scores(GOOD, size=3000)
    (item,) = review(branch)
    assert item.startswith("drums / snare: the baseline now records worse scores than today's")
    update(branch)
    assert review(branch) == []


def test_an_equally_good_retrain_after_the_update_is_no_item(branch):
    for seed in (1, 3, 5):
        branch.scores(GOOD, size=3000, seed=seed)
        update(branch)
        branch.scores(GOOD, size=3000, seed=seed + 1)
        assert branch.run(AGAINST).report["review"] == []


def test_a_better_model_needs_no_update(branch):
    branch.scores((5, 5, 5), size=3000)
    assert review(branch) == []


def test_a_layer_that_the_baseline_lacks(branch):
    branch.write("shipgate.yaml", TOP + CONFIG + "  more: {scores: drums.csv, precision: 0.8}\n")
    lacks = "The baseline lacks 'kick', 'snare', 'hat', so no drop there can be caught. Run `pytest --shipgate-update`"
    assert review(branch) == [f"more: {lacks}"]
    assert lacks in branch.run().text
    assert "The baseline lacks" not in branch.run("--shipgate-update").text
    assert review(branch) == []


def test_weights_that_changed_under_the_same_rows(project):
    project.configure("columns: {weight: weight}", top=TOP)
    frame = drums(GOOD, size=3000).with_columns(weight=1.5)
    frame.write_csv("drums.csv")
    update(project)
    project.commit()
    frame.reverse().write_csv("drums.csv")
    assert review(project) == []
    frame.with_columns(weight=pl.when(label="hat").then(1.51).otherwise(1.5)).write_csv("drums.csv")
    changed = "drums / hat: the weights of its positives and negatives changed, from 1,500 and 3,000 to 1,510 and 3,000"
    assert changed in review(project)


def test_deleted_rows_are_listed_with_their_counts(branch):
    frame = drums(GOOD, size=3000)
    frame.filter((pl.col("label") != "snare") | (pl.col("p_snare") > 0.5)).write_csv("drums.csv")
    left = (frame.filter(label="snare")["p_snare"] > 0.5).sum()
    item = f"from 1,000 positives and 2,000 negatives to {left} positives and 2,000 negatives"
    assert f"drums / snare: its evaluation rows or labels changed, {item}" in pull_request(branch).report["review"]
