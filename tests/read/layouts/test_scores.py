"""What becomes of a score on its way in."""

import numpy as np
import polars as pl
import pytest

from pytest_shipgate.config.source import Source
from pytest_shipgate.read.arrays import Arrays, read_arrays
from tests.read.reading import read, refusal, scores_of

pytestmark = pytest.mark.usefixtures("here")

SHAPES = {
    "binary": (lambda x: pl.DataFrame({"score": x}), ""),
    "wide": (lambda x: pl.DataFrame({"p_1": x, "p_0": 0.5}), ""),
    "matrix": (lambda x: pl.DataFrame({"p": [[0.5, value] for value in x]}), ""),
    "long": (lambda x: pl.DataFrame({"guess": 1, "score": x}), "columns: {class: guess}"),
}


def scored(shape, values, keys):
    make, columns = SHAPES[shape]
    frame = make(values).with_columns(label=pl.int_range(len(values)) % 2, fold=pl.int_range(len(values)))
    return read(frame, f"{keys}, {columns}", suffix="parquet")


def own(data):
    return scores_of(data).get("1") or scores_of(data)["positive"]


@pytest.mark.parametrize("shape", SHAPES)
def test_distances_are_negated_and_blanks_stay_unscored(shape):
    data = scored(shape, [0.25, np.inf, None, np.nan, -2.0], "lower_is_better: true, blank_scores: unscored")
    assert data.lower_is_better
    assert own(data) == [-0.25, None, None, None, 2]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_distance_that_would_always_fire_is_refused(shape):
    with pytest.raises(ValueError, match=r"row 2: the score .* is -inf.*write \+inf"):
        scored(shape, [0.25, -np.inf], "lower_is_better: true")


@pytest.mark.parametrize("shape", SHAPES)
def test_nan_is_unscored_and_counted_only_on_request(shape):
    data = scored(shape, [0.25, np.nan, None], "blank_scores: unscored")
    assert own(data) == [0.25, None, None]
    assert sum(batch.blanks for batch in data.scores.batches()) == 2
    with pytest.raises(ValueError, match="`blank_scores: unscored`"):
        scored(shape, [0.25, np.nan], "blank_scores: error")


def test_the_caller_s_array_is_left_alone():
    scores = np.array([0.25, np.nan])
    source = Source(lower_is_better=True, blank_scores="unscored")
    assert own(read_arrays(Arrays([1, 0], scores, folds=[1, 2]), source)) == [-0.25, None]
    np.testing.assert_array_equal(scores, [0.25, np.nan])


TOP = "label,top_1,conf_1,top_2,conf_2,top_note,fold\ncat,cat,0.9,dog,0.1,x,1\ndog,dog,1,,,x,2\n"
NUMBERED = 'columns: {class: "top_{k}", score: "conf_{k}"}'


def test_numbered_columns_are_pairs_and_a_blank_rank_is_none():
    data = read(TOP, NUMBERED)
    assert scores_of(data) == {"cat": [0.9, None], "dog": [0.1, 1]}
    assert data.unused_columns == []


@pytest.mark.parametrize(
    ("text", "keys", "said"),
    [
        (TOP.replace("dog,0.1", "dog,"), NUMBERED, "s.csv:2: the score of class 'dog' is blank"),
        (TOP.replace("dog,0.1", ",0.1"), NUMBERED, "s.csv:2: this score has no class"),
        (TOP.replace("dog,0.1", "cat,0.1"), NUMBERED, "conflicting scores for class 'cat'"),
        (TOP.replace("conf_2", "conf_3"), NUMBERED, "must fit columns with the same numbers"),
        (TOP, 'columns: {class: top_1, score: "conf_{k}"}', "{k} stands once in both"),
    ],
)
def test_numbered_columns_that_do_not_pair_up_are_refused(text, keys, said):
    assert said in refusal(text, keys)


def test_files_that_list_their_classes_in_other_orders_are_refused():
    for fold, classes in enumerate((["cat", "dog"], ["dog", "cat"])):
        np.savez(f"s.{fold}.npz", label=["cat", "dog", "cat"], score=np.eye(3, 2), classes=classes, fold=[fold] * 3)
    said = refusal(None, suffix="*.npz")
    assert "s.1.npz: its classes are 'dog', 'cat', and those of s.0.npz are 'cat', 'dog'." in said
