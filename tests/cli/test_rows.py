import csv
import io
import json
import shlex

import polars as pl
import pytest

from pytest_shipgate.cli import main
from tests.conftest import drums


@pytest.fixture
def command(project, capsys):
    def run(*arguments):
        capsys.readouterr()
        status = main(list(arguments))
        out, err = capsys.readouterr()
        return out if status == 0 else err

    return run


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def mistakes(project, frame):
    frame.write_csv("drums.csv")
    thresholds = {name: entry["threshold"] for name, entry in project.run().classes.items()}
    return {
        (row["id"], name): "miss" if row["label"] == name else "false_positive"
        for row in frame.rows(named=True)
        for name, threshold in thresholds.items()
        if (row[f"p_{name}"] >= threshold) != (row["label"] == name)
    }


def test_the_rows_are_the_mistakes_at_the_threshold_to_ship(project, command):
    expected = mistakes(project, drums((3, 3, 3)))
    text = command("rows", "drums", "--show", "fold")
    assert text.startswith("id,class,kind,score,label,fold\n")
    assert {(row["id"], row["class"]): row["kind"] for row in table(text)} == expected
    assert {row["class"] for row in table(command("rows", "drums", "hat"))} == {"hat"}


def test_a_wrong_label_comes_first(project, command):
    frame = drums((4, 4, 4))
    frame[300, "label"] = "hat"
    frame.write_csv("drums.csv")
    first, second, *_ = table(command("rows", "drums"))
    assert (first["id"], first["class"], first["kind"], first["label"]) == ("clip300", "kick", "false_positive", "hat")
    assert (second["id"], second["kind"], float(second["score"])) == ("clip300", "miss", frame[300, "p_hat"])


def test_before_lists_what_a_change_broke_or_fixed(project, command):
    old = drums((3, 3, 3), seed=1)
    old.reverse().write_csv("old.csv")
    before, now = mistakes(project, old), mistakes(project, drums((3, 3, 3)))
    expected = {key: kind for key, kind in now.items() if key not in before} | dict.fromkeys(
        before.keys() - now, "fixed"
    )
    assert {
        (row["id"], row["class"]): row["kind"] for row in table(command("rows", "drums", "--before", "old.csv"))
    } == expected


def test_text_does_not_become_a_formula_or_a_control_code(project, command):
    texts = ["=1+1", "+x", "-x", "@x", " =1", "\t=1", "-3.5", "a\x1b[2J", 'a,"b"\nc']
    drums((1, 1, 1)).with_columns(text=pl.Series(texts * 100)).write_parquet("drums.parquet")
    project.write("shipgate.yaml", "layers: {drums: {scores: drums.parquet, precision: 0.9}}")
    shown = {row["text"] for row in table(command("rows", "drums", "--show", "text"))}
    assert {"'=1+1", "'+x", "'-x", "'@x", "-3.5", "a\\x1b[2J", 'a,"b"\nc'} <= shown
    assert not [text for text in shown if text.strip().startswith("=")]


def test_the_command_in_a_failure_works(project, command):
    project.scores((5, 1, 5), names=("kick", "-a b", "hat"))
    line = project.run().classes["-a b"]["message"].partition("To see the rows: pytest-shipgate ")[2].splitlines()[0]
    assert {row["class"] for row in table(command(*shlex.split(line)))} == {"'-a b"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("rows", "drum"), "Did you mean 'drums'?"),
        (("rows", "drums", "snair"), "Did you mean 'snare'?"),
        (("rows", "drums", "--show", "text"), "no column 'text'"),
        (("rows", "drums", "--before", "absent.csv"), "absent.csv"),
        (("compare", "drums", "drums.csv", "absent.csv"), "absent.csv"),
    ],
)
def test_a_wrong_name_is_a_message(command, arguments, said):
    assert said in command(*arguments)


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


def test_a_rename_alone_changes_no_row(project, command):
    project.configure("classes: {side: {renamed_from: snare}}")
    drums((3, 3, 3)).write_csv("old.csv")
    drums((3, 3, 3), names=("kick", "side", "hat")).write_csv("drums.csv")
    assert table(command("rows", "drums", "side"))
    assert command("rows", "drums", "--before", "old.csv").split() == ["id,class,kind,score,label"]


def test_compare_does_not_rank_a_candidate_that_lacks_the_hard_rows(project, command):
    frame = drums((3, 3, 3), size=3000)
    frame.write_csv("full.csv")
    frame.filter((pl.col("label") != "hat") | (pl.col("p_hat") > 0.7)).write_csv("easy.csv")
    assert "has other rows or labels than #1" in command("compare", "drums", "full.csv", "easy.csv")
