"""What cells mean as names, numbers and flags."""

import numpy as np
import polars as pl
import pytest

from pytest_shipgate.read.cells import as_numbers
from tests.read.reading import positives_of, read, refusal, save, table_of


@pytest.mark.parametrize("kind", ["ndjson", "parquet", "csv"])
def test_a_list_of_one_is_a_number(kind):
    save(kind, one=[[0.9], [0.1], [0.8]], more=[[0.9], [0.1], [0.8, 0.2]])
    table = table_of(f"s.{kind}")
    assert [table.wraps_one_number(column) for column in ("one", "more", "fold")] == [True, False, False]
    assert as_numbers(table.cells("one"), table.place)[0].tolist() == [0.9, 0.1, 0.8]


@pytest.mark.parametrize(("yes", "no"), [("Y", "N"), ("y", "no"), ("T", "F")])
def test_letters_are_flags(yes, no):
    data = read(f"label,score,fold\n{no},0.1,1\n{yes},0.9,2\n")
    assert positives_of(data) == {"positive": [1]}
    assert data.negative_is_stand_in


def test_letters_of_different_kinds_stay_classes():
    text = "label,score,fold\nN,0.1,1\nF,0.9,2\nT,0.5,2\n"
    assert positives_of(read(text, "positive: N")) == {"N": [0]}
    assert "set `positive`" in refusal(text)


def test_a_name_with_a_thousands_comma_is_not_a_smaller_number():
    data = read('label,class,score,fold\n10,10,0.9,1\n"10,000","10,000",0.8,2\n', "columns: {class: class}")
    assert positives_of(data) == {"10": [0], "10,000": [1]}


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([7, -3, 7, 10], pl.Int8),
        ([255, 1, 1, 9], pl.Int64),
        ([1, 0, 2, 1], pl.Int32),
        ([2**63 + 1, 0, 2**63, 0], pl.UInt64),
        (list(range(300, 0, -1)), pl.Int64),
    ],
)
def test_integer_labels_of_any_size_keep_their_rows(labels, dtype):
    frame = pl.DataFrame({"label": pl.Series(labels, dtype=dtype), "guess": "x", "fold": np.arange(len(labels)) % 2})
    found = positives_of(read(frame, "columns: {prediction: guess}", suffix="parquet"))
    assert found == {str(label): [row for row, other in enumerate(labels) if other == label] for label in labels}
