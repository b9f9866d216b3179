"""Where a class's misses went, against a plain count."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from tests.conftest import drums

NAMES = ("kick", "snare", "hat")


def plain_misses(rows, entry):
    """Each positive under its fold's threshold goes to the first other class by name that has the highest score."""
    name, lost = entry["name"], Counter()
    for row in rows.filter(pl.col("label") == name).iter_rows(named=True):
        threshold = entry["fold_thresholds"][row["fold"]]
        winner = max(sorted(NAMES), key=lambda other: row[f"p_{other}"])
        if row[f"p_{winner}"] > row[f"p_{name}"] and (threshold is None or row[f"p_{name}"] < threshold):
            lost[winner] += 1
    return lost


@pytest.mark.parametrize("layout", ["wide", "long", "distances"])
def test_each_miss_goes_to_the_class_with_the_highest_score(project, layout):
    rows = drums((3, 2.5, 1)).with_columns(pl.col("^p_.*$").round(1))  # so that some tie
    saved = rows
    if layout == "long":
        saved = rows.unpivot(index=["id", "label", "fold"], variable_name="class", value_name="score")
        saved = saved.with_columns(pl.col("class").str.strip_prefix("p_"))
    if layout == "distances":
        saved = rows.with_columns(-pl.col("^p_.*$"))
        project.configure("lower_is_better: true")
    saved.write_csv("drums.csv")
    for entry in project.run().classes.values():
        if layout == "distances":
            entry["fold_thresholds"] = [found and -found for found in entry["fold_thresholds"]]
        assert entry["misses"] == plain_misses(rows, entry) != {}
        assert list(entry["misses"].values()) == sorted(entry["misses"].values(), reverse=True)


@pytest.mark.parametrize("keys", ["decide: argmax", "columns: {prediction: said}"], ids=["argmax", "hard labels"])
def test_a_failure_says_where_its_rows_went(project, keys):
    label = np.repeat(["wolf", "fox", "dog"], 1000)
    said = np.concatenate([np.repeat(["fox", "dog", "wolf"], [450, 50, 500]), label[1000:]])
    scores = {f"p_{name}": np.where(said == name, 0.8, 0.1) for name in ("wolf", "fox", "dog")}
    pl.DataFrame({"label": label} | (scores if "argmax" in keys else {"said": said})).write_csv("drums.csv")
    project.configure(f"min_recall: 0.8\n{keys}")
    run = project.run()
    assert (run.classes["wolf"]["misses"], run.classes["fox"]["misses"]) == ({"fox": 450, "dog": 50}, {})
    assert "'wolf' lost 450 of its 1,000 rows to 'fox', and 50 to 'dog'." in run.classes["wolf"]["message"]


def test_rows_with_several_labels_have_no_winner(project):
    rows = drums((3, 3, 1)).with_columns(label=pl.concat_list("label", pl.lit("kick")).list.unique())
    rows.write_parquet("drums.parquet")
    project.write("shipgate.yaml", "layers: {drums: {scores: drums.parquet, precision: 0.9}}")
    assert [entry["misses"] for entry in project.run().classes.values()] == [None] * 3
