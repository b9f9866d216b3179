"""Wide files and matrices."""

import numpy as np
import pytest

from tests.read.reading import positives_of, read, refusal, scores_of


@pytest.mark.parametrize(
    ("text", "suffix", "keys"),
    [
        ("label,p_0,p_1,fold\nTrue,0.1,0.9,1\nFalse,0.8,0.2,2\n", "csv", ""),
        ("label,p_0,p_1,fold\nyes,0.1,0.9,1\nno,0.8,0.2,2\n", "csv", 'columns: {score: "p_{class}"}'),
        ("label,0,1,fold\nTRUE,0.1,0.9,1\nFALSE,0.8,0.2,2\n", "csv", 'columns: {score: "{class}"}'),
        ('{"label":true,"p":[0.1,0.9],"fold":1}\n{"label":false,"p":[0.8,0.2],"fold":2}\n', "jsonl", ""),
    ],
)
def test_true_and_false_are_the_columns_1_and_0(text, suffix, keys):
    assert positives_of(read(text, keys, suffix=suffix)) == {"0": [1], "1": [0]}


@pytest.mark.parametrize(
    ("header", "keys"),
    [("CAT,Dog", ""), ("p_Cat,p_Dog", ""), ("p_cat,p_Dog", ""), ("Cat,Dog", 'columns: {score: "{class}"}')],
)
def test_headers_may_differ_from_the_labels_by_case(header, keys):
    data = read(f"label,{header},fold\ncat,0.9,0.1,1\ndog,0.2,0.8,2\n", keys)
    assert scores_of(data) == {"cat": [0.9, 0.2], "dog": [0.1, 0.8]}


def test_files_that_list_their_classes_in_other_orders_are_refused():
    for fold, classes in enumerate((["cat", "dog"], ["dog", "cat"])):
        np.savez(f"s.{fold}.npz", label=["cat", "dog", "cat"], score=np.eye(3, 2), classes=classes, fold=[fold] * 3)
    said = refusal(None, suffix="*.npz")
    assert "s.1.npz: its classes are 'dog', 'cat', and those of s.0.npz are 'cat', 'dog'." in said
