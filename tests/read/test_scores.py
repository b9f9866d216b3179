"""The check that every score passes."""

import numpy as np
import polars as pl
import pytest

from tests.read.reading import read, refusal, scores_of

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


def probabilities_with(value, row, dtype):
    scores = np.linspace(0.1, 0.9, 4, dtype=dtype)
    scores[row] = value
    return pl.DataFrame({"label": [0, 1, 0, 1], "fold": [1, 1, 2, 2], "score": scores})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("value", "signed"), [(0.0, False), (-0.0, False), (3e38, False), (-np.inf, False), (-1e-45, True), (-3e38, True)]
)
def test_only_a_finite_score_under_zero_makes_a_column_signed(value, signed, dtype):
    (batch,) = read(probabilities_with(value, 3, dtype), suffix="parquet").scores.batches()
    assert batch.signed == signed


def test_a_negative_score_is_found_beside_an_unscored_one():
    (batch,) = read(probabilities_with([-np.inf, -0.5], [0, 3], np.float64), suffix="parquet").scores.batches()
    assert batch.signed


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("row", [0, 3])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.nan, "NaN"), (np.inf, "+inf")])
def test_a_bad_score_is_refused_with_its_row(value, word, row, dtype):
    message = refusal(probabilities_with(value, row, dtype), suffix="parquet")
    assert message.startswith(f"s.parquet, row {row + 1}: the score in 'score' is {word}")
