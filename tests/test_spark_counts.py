"""What docs/score-files.md says of counts like those of its Spark job. These tests need no Spark."""

import polars as pl
import pytest

from pytest_shipgate.cli import main
from tests.conftest import CONFIG, drums


def configure_counts(project, columns="", keys=""):
    pairs = drums().unpivot(pl.selectors.starts_with("p_"), index=["label", "fold"])
    pairs = pairs.with_columns(name=pl.col("variable").str.slice(2), score=(pl.col("value") * 64).floor() / 64)
    counts = pairs.group_by("name", "fold", "score", correct=pl.col("name") == pl.col("label")).len("count")
    counts.with_columns(extra=pl.col("fold") + 1).write_parquet("counts.parquet")
    columns = f"{{class: name, correct: correct, count: count, {columns}}}"
    project.write(
        "shipgate.yaml", f"{CONFIG}  model: {{scores: counts.parquet, precision: 0.9, columns: {columns}, {keys}}}"
    )


@pytest.mark.parametrize(
    ("columns", "keys", "status", "said"),
    [
        ("weight: extra", "sampled_by: label", 4, "`count` and `weight` cannot be combined"),
        ("", "decide: argmax", 1, "before counting"),
        ("", "after: {layer: drums, class: kick}", 1, "has no ids"),
        ("group: extra", "", 0, "groups only keep folds apart"),
    ],
)
def test_a_key_that_needs_rows_is_not_taken_in_silence(project, columns, keys, status, said):
    configure_counts(project, columns, keys)
    result = project.run()
    assert result.ret == status
    assert said in result.text


@pytest.mark.parametrize("command", ["rows model", "compare model counts.parquet other.parquet"])
def test_a_command_that_needs_rows_refuses_counts(project, capsys, command):
    configure_counts(project)
    pl.read_parquet("counts.parquet").write_parquet("other.parquet")
    assert main(command.split()) == 1
    assert "needs the rows themselves" in capsys.readouterr().err


def test_the_counts_of_other_classes_are_not_negatives_of_this_one(project):
    configure_counts(project)
    for entry in project.run().report["layers"][1]["classes"]:
        assert entry["held_out"]["fp"] + entry["held_out"]["tn"] == 600
