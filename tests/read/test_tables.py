"""Several files as one table."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pytest_shipgate.config.source import FileSettings
from pytest_shipgate.read.files import ExpectedColumns
from pytest_shipgate.read.tables import open_tables
from tests.read.reading import load, positives_of

SCORED = "score,fold\n0.9,1\n0.1,2\n0.8,2\n"


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
@pytest.mark.parametrize("labels", [[1, 0, 1], [1.0, 0.0, 1.0], ["yes", "no", "yes"], [True, False, True]], ids=str)
def test_a_truth_series_that_pandas_headed_0(labels, index):
    pd.Series(labels).to_csv("t.csv", index=index)
    assert positives_of(load("scores: s.csv, truth: t.csv", {"s.csv": SCORED})) == {"positive": [0, 2]}


def test_a_first_label_of_0_stays_a_label():
    data = load("scores: s.csv, truth: t.csv", {"s.csv": SCORED, "t.csv": "0\n1\n1\n"})
    assert positives_of(data) == {"positive": [1, 2]}


def test_a_dropped_heading_is_reported():
    data = load("scores: s.csv, truth: t.csv", {"s.csv": SCORED, "t.csv": "0\n1\n0\n1\n"})
    assert data.left_out == {"first lines of the truth, 0, taken as pandas' heading": 1}


def table_of(name):
    expected = ExpectedColumns(frozenset({"label", "fold"}), frozenset({"score"}))
    return open_tables([name], [], FileSettings(), expected, "score", False)[0]


def test_the_head_of_a_table_spans_its_files():
    for part in range(3):
        pl.DataFrame({"score": [2 * part, 2 * part + 1]}).write_parquet(f"s{part}.parquet")
    assert table_of("s*.parquet").take(np.array([1, 2, 5])).head(2).cells("score").to_list() == [1, 2]
