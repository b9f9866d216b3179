"""`init`, in an empty folder and beside a config that exists."""

import numpy as np
import polars as pl
import pytest
import yaml

from pytest_shipgate.cli import main
from pytest_shipgate.cli.options import COLUMNS, OPTIONS
from pytest_shipgate.config.parse import LAYER_KEYS
from pytest_shipgate.config.source import ROLES
from tests.conftest import drums


@pytest.fixture
def empty(project):
    (project.path / "shipgate.yaml").unlink()
    return project


def test_init_writes_a_config_that_gates_as_it_showed(empty, capsys):
    empty.scores((5, 1, 5))
    assert main(["init", "drums.csv"]) == 0
    shown = capsys.readouterr().out
    assert "label: label, score: p_{class}, fold: fold" in shown
    assert "  The true class of each row is in 'label'.\n" in shown
    assert "  Positives of each class: 'kick' 300, 'snare' 300, 'hat' 300.\n" in shown
    assert "min_recall: 0.5" in empty.read("shipgate.yaml")
    result = empty.run()
    result.assert_outcomes(passed=2, failed=1)
    table = [line for line in shown.splitlines() if " 90% " in line and "cannot" not in line]
    assert len(table) == 3
    assert set(table) <= set(result.outlines)


def test_init_never_overwrites(project, capsys):
    before = project.read("shipgate.yaml")
    assert main(["init", "drums.csv"]) == 1
    assert (project.read("shipgate.yaml"), "never overwritten" in capsys.readouterr().err) == (before, True)


def test_init_lists_the_columns_and_leaves_the_choice_to_the_user(empty, capsys):
    kick = pl.col("label") == "kick"
    drums().select(
        **{"is: it": pl.when(kick).then(pl.lit("#1")).otherwise(pl.lit("no")), "prob": "p_kick", "other": "p_hat"}
    ).write_csv("a b.csv")
    assert main(["init", "a b.csv"]) == 1
    said = capsys.readouterr().err.splitlines()
    assert "  pytest-shipgate init 'a b.csv' --label COLUMN" in said
    assert "  'is: it'  text: '#1', 'no'" in said
    assert [line.split()[:2] for line in said if "from " in line] == [["'prob'", "numbers:"], ["'other'", "numbers:"]]
    assert not (empty.path / "shipgate.yaml").exists()
    assert main(["init", "a b.csv", "--label", "is: it", "--score", "prob", "--positive", "#1"]) == 0
    assert empty.run().classes["#1"]["status"] == "pass"


def test_init_takes_a_truth_file_and_writes_paths_from_the_config(empty):
    np.save("logits.npy", drums()[:, 3:].to_numpy())
    np.save("y.npy", np.arange(900) % 3)
    assert main(["init", "logits.npy", "--truth", "y.npy", "--config", "gates/g.yaml", "--precision", "0.8"]) == 0
    result = empty.run("--shipgate-config=gates/g.yaml")
    assert [(name, entry["target"]["precision"]) for name, entry in result.classes.items()] == [
        (name, 0.8) for name in "012"
    ]


def test_a_red_outlook_gives_a_command_that_turns_it_green(empty, capsys):
    empty.scores((5, 1, 5))
    assert main(["init", "drums.csv"]) == 0
    assert capsys.readouterr().out.endswith("\n  pytest --shipgate-adopt\n")
    assert empty.run("--shipgate-adopt").ret == 0
    assert empty.run().ret == 0


@pytest.mark.parametrize(
    ("options", "written"),
    [
        ("--recall 0.8", {"recall": 0.8, "max_fpr": 0.5}),
        ("--recall 0.8 --min-precision 0.2", {"recall": 0.8, "min_precision": 0.2}),
        ("--fpr 0.1 --prevalence 0.01", {"fpr": 0.1, "prevalence": 0.01, "min_recall": 0.5}),
        ("--threshold 0.7 --recall 0.8 --fpr 0.1", {"threshold": 0.7, "recall": 0.8, "fpr": 0.1}),
    ],
)
def test_init_writes_the_goal_that_it_is_given_and_no_precision(empty, options, written):
    assert main(["init", "drums.csv", *options.split()]) == 0
    assert yaml.safe_load(empty.read("shipgate.yaml"))["defaults"] == written | {"min_support": 20}
    assert empty.run().ret == 0


def test_a_score_without_skill_does_not_pass_a_first_goal_for_recall(empty):
    empty.scores((0, 0, 0))
    assert main(["init", "drums.csv", "--recall", "0.9"]) == 0
    assert [entry["status"] for entry in empty.run().classes.values()] == ["fail"] * 3


def test_each_option_is_a_key_of_the_config():
    assert {key.partition(".")[0] for key in OPTIONS} <= set(LAYER_KEYS)
    assert {f"columns.{role}" for role in ROLES} <= set(COLUMNS)


@pytest.mark.parametrize(("options", "status"), [([], 1), (["--label", "gold"], 0)])
def test_a_function_is_called_once_whether_or_not_init_stops(empty, options, status):
    empty.write(
        "made.py",
        "def rows():\n"
        "    with open('calls', 'a') as calls:\n"
        "        calls.write('.')\n"
        "    return {'gold': [0, 1, 1, 0] * 50, 'score': [0.1, 0.9, 0.3, 0.4] * 50}\n",
    )
    assert main(["init", "made.py::rows", "--config", "gates/g.yaml", *options]) == status
    assert empty.read("calls") == "."
    if status == 0:
        assert empty.run("--shipgate-config=gates/g.yaml").classes["positive"]["positives"] == 100


def test_init_does_not_name_an_id_that_the_truth_lacks(empty):
    frame = drums()
    frame.select("id", score="p_kick").write_csv("s.csv")
    frame.select(label=pl.col("label") == "kick").write_csv("t.csv")
    assert main(["init", "s.csv", "--truth", "t.csv"]) == 0
    empty.run().assert_outcomes(passed=1)


def test_init_does_not_write_a_pattern_that_takes_in_another_column(empty):
    frame = drums(names=("0", "1", "2")).rename(lambda name: name.replace("_", ""))
    frame.with_columns(pred=pl.int_range(pl.len()) % 2).write_csv("s.csv")
    assert main(["init", "s.csv"]) == 0
    assert list(empty.run().classes) == ["0", "1", "2"]


CONFIGS = {
    "comments all round": (
        "# ours\nlayers:\n  drums:  # first\n    scores: drums.csv\n    precision: 0.9\n    # ignore: [hat]\n",
        "\n# about the floor\ndefaults: {min_support: 10}\n",
    ),
    "deep indents and no last newline": ("layers:\n    drums: {scores: drums.csv, precision: 0.9}", ""),
    "from Windows": ("\ufefflayers:\r\n  drums: {scores: drums.csv}\r\n", "defaults:\r\n  precision: 0.9\r\n"),
    "with document markers": ("---\nlayers:\n  drums: {scores: drums.csv, precision: 0.9}\n", "...\n"),
}


@pytest.fixture
def two_files(project):
    drums((3, 3, 3)).write_csv(project.path / "more.csv")
    return project


@pytest.mark.parametrize(("start", "end"), CONFIGS.values(), ids=CONFIGS)
def test_a_layer_is_added_and_every_other_byte_stays(two_files, start, end):
    config = two_files.path / "shipgate.yaml"
    config.write_bytes((start + end).encode())
    assert main(["init", "more.csv"]) == 0
    text = config.read_bytes().decode()
    assert text.startswith(start)
    assert text.endswith(end)
    assert text.count("\r\n") in (0, text.count("\n"))
    assert [layer["name"] for layer in two_files.run().report["layers"]] == ["drums", "more"]


@pytest.mark.parametrize(("options", "precision"), [([], 0.7), (["--precision", "0.8"], 0.8)])
def test_the_new_layer_takes_the_default_goal_unless_given_one(two_files, options, precision):
    two_files.write("shipgate.yaml", "defaults: {precision: 0.7}\nlayers:\n  drums: {scores: drums.csv}\n")
    assert main(["init", "more.csv", *options]) == 0
    assert [layer["classes"][0]["target"]["precision"] for layer in two_files.run().report["layers"]] == [
        0.7,
        precision,
    ]


def test_a_name_that_is_taken_gets_a_number(two_files):
    (two_files.path / "new").mkdir()
    (two_files.path / "more.csv").rename(two_files.path / "new/drums.csv")
    assert main(["init", "new/drums.csv"]) == 0
    assert [layer["name"] for layer in two_files.run().report["layers"]] == ["drums", "drums_2"]


@pytest.mark.parametrize(
    ("text", "file", "said"),
    [
        ("layers: {drums: {scores: drums.csv, precision: 0.9}}\n", "more.csv", "Write them one a line"),
        ("services: {web: {}}\n", "more.csv", "not a pytest-shipgate config"),
        ("layers:\n  drums: {scores: drums.csv, precision: 0.9}\n", "none.csv", "shipgate.yaml was not changed"),
    ],
)
def test_a_refusal_leaves_the_config_alone(two_files, capsys, text, file, said):
    two_files.write("shipgate.yaml", text)
    assert main(["init", file]) == 1
    assert said in capsys.readouterr().err
    assert two_files.read("shipgate.yaml") == text
