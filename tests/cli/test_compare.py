import json

import polars as pl
import pytest

from tests.conftest import drums

pytestmark = pytest.mark.usefixtures("without_fragility")


def test_compare_tells_a_worse_candidate_from_an_equal_one(project, command):
    first = drums((3.5, 3.5, 3.5), size=3000)
    first.write_csv("full.csv")
    first.with_columns(pl.col("^p_.*$").round(2)).reverse().write_csv("int8.csv")
    drums((3.5, 2.4, 3.5), size=3000).write_csv("small.csv")
    arguments = ("compare", "drums", "full.csv", "int8.csv", "small.csv")
    text = " ".join(command(*arguments).split())
    assert "#2 int8.csv: no worse than #1, within noise." in text
    assert "#3 small.csv: worse than #1, in the layer as a whole and in 'snare'." in text
    found = json.loads(command(*arguments, "--json"))["candidates"]
    assert [entry["regression"]["state"] for entry in found[2]["classes"]] == ["same", "dropped", "same"]


@pytest.mark.parametrize(("separation", "answer"), [(3.5, "no worse than #1"), (2.4, "and in 'side'.")])
def test_compare_pairs_a_renamed_class_with_its_old_name(project, command, separation, answer):
    project.configure("classes: {side: {renamed_from: snare}}")
    drums((3.5, 3.5, 3.5), size=3000).write_csv("old.csv")
    drums((3.5, separation, 3.5), size=3000, names=("kick", "side", "hat")).write_csv("new.csv")
    text = " ".join(command("compare", "drums", "old.csv", "new.csv").split())
    assert answer in text
    assert "snare" not in text
    assert "no worse than #1" in command("compare", "drums", "old.csv", "old.csv")
    assert "in 'side'" not in command("compare", "drums", "new.csv", "old.csv")


@pytest.mark.parametrize("labels", ["beside the scores", "in a file that has today's names"])
def test_a_candidate_from_before_a_rename_is_reported_as_if_it_had_todays_names(project, command, labels):
    apart = labels != "beside the scores"
    project.configure("classes: {side: {renamed_from: snare}}" + "\ntruth: labels.csv" * apart)
    drums(size=3000, names=("kick", "side", "hat")).select("id", "label").write_csv("labels.csv")
    reports = []
    for name in ("snare", "side"):
        for file, separation in (("good.csv", 3.5), ("poor.csv", 1.5)):
            frame = drums((3.5, separation, 3.5), size=3000, names=("kick", name, "hat"))
            frame.drop(["label"] * apart).write_csv(file)
        reports.append(json.loads(command("compare", "drums", "good.csv", "poor.csv", "--json")))
    assert reports[1]["candidates"][1]["classes"][1]["regression"]["state"] == "dropped"
    assert reports[0] == reports[1]


def test_compare_does_not_rank_a_candidate_that_lacks_the_hard_rows(project, command):
    frame = drums((3, 3, 3), size=3000)
    frame.write_csv("full.csv")
    frame.filter((pl.col("label") != "hat") | (pl.col("p_hat") > 0.7)).write_csv("easy.csv")
    assert "has other rows or labels than #1" in command("compare", "drums", "full.csv", "easy.csv")


def test_compare_shows_the_figure_that_the_gate_tests(project, command):
    drums((3.5, 3.5, 3.5), size=3000).write_csv("full.csv")
    drums((3.5, 2.4, 3.5), size=3000).write_csv("small.csv")
    arguments = ("compare", "drums", "full.csv", "small.csv")
    found = json.loads(command(*arguments, "--json"))["candidates"][1]["classes"][1]["regression"]
    text = " ".join(command(*arguments).split())
    assert text.startswith("Recall at the same false positives.")
    change = f"({-100 * found['drop']:.1f} ±{100 * found['noise']:.1f})"
    assert f"snare {found['before']:.1%} DROPPED {found['now']:.1%} {change}" in text
