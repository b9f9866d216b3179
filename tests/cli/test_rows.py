import csv
import io
import shlex

import polars as pl
import pytest

from tests.conftest import drums

pytestmark = pytest.mark.usefixtures("without_fragility")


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


def test_a_rename_alone_changes_no_row(project, command):
    project.configure("classes: {side: {renamed_from: snare}}")
    drums((3, 3, 3)).write_csv("old.csv")
    drums((3, 3, 3), names=("kick", "side", "hat")).write_csv("drums.csv")
    assert table(command("rows", "drums", "side"))
    assert command("rows", "drums", "--before", "old.csv").split() == ["id,class,kind,score,label"]
