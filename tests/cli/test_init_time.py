"""`init` and columns of times."""

import shutil
from pathlib import Path

import polars as pl
import pytest
import yaml

from pytest_shipgate.cli.main import main

pytestmark = pytest.mark.usefixtures("without_fragility")

CASE = Path(__file__).parent.parent / "cases" / "time-series-runs"


def init(project, monkeypatch, *arguments):
    (project.path / "shipgate.yaml").unlink()
    monkeypatch.chdir(project.path)
    assert main(["init", *arguments]) == 0
    return next(iter(yaml.safe_load(project.read("shipgate.yaml"))["layers"].values()))["columns"]


def test_three_incidents_are_too_little_evidence(project, monkeypatch, capsys):
    shutil.copy(CASE / "with_day.csv", project.path)
    assert init(project, monkeypatch, "with_day.csv")["time"] == "timestamp"
    assert "'timestamp' is the `time` of each row" in capsys.readouterr().out
    found = project.run("--shipgate").classes["positive"]
    assert (found["failed"], found["diagnosis"]["cause"]) == (["reach"], "labels")


@pytest.mark.parametrize(
    ("name", "cells", "taken"),
    [
        ("created_at", 1_700_000_000 + pl.int_range(900), True),
        ("Date", pl.date(2024, 1, 1 + pl.int_range(900) % 30), True),
        ("time", pl.int_range(900) / 7, False),  # how long the model took
        ("birth_date", pl.date(1950 + pl.int_range(900) % 50, 1, 1), False),
        ("date", pl.date(2024, 1, 1 + pl.int_range(900) % 2), False),
    ],
)
def test_only_a_column_that_is_plainly_the_time_is_taken(project, monkeypatch, name, cells, taken):
    pl.read_csv(project.path / "drums.csv").with_columns(cells.alias(name)).write_csv(project.path / "drums.csv")
    assert init(project, monkeypatch, "drums.csv").get("time") == (name if taken else None)
