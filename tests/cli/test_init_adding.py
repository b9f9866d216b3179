"""`init` beside a config that exists."""

import pytest

from pytest_shipgate.cli import main
from tests.conftest import drums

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
