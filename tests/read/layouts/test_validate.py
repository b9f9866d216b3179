import numpy as np
import polars as pl
import pytest

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.layouts.settings import LayoutSettings
from pytest_shipgate.read.layouts.validate import read_column

SETTINGS = LayoutSettings(None, (), None, False, None, blanks_allowed=False, lower_is_better=False)
pytestmark = [pytest.mark.parametrize("dtype", [np.float32, np.float64]), pytest.mark.parametrize("row", [0, 299_999])]


def probabilities_with(value, row, dtype):
    scores = np.random.default_rng(0).random(300_000).astype(dtype)
    scores[row] = value
    return pl.Series("p", scores)


@pytest.mark.parametrize(
    ("value", "signed"), [(0.0, False), (-0.0, False), (3e38, False), (-np.inf, False), (-1e-45, True), (-3e38, True)]
)
def test_only_a_finite_score_under_zero_makes_a_column_signed(value, signed, row, dtype):
    assert read_column(probabilities_with(value, row, dtype), str, SETTINGS)[1] == signed


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.nan, "NaN"), (np.inf, r"\+inf")])
def test_one_bad_score_among_many_is_found(value, word, row, dtype):
    with pytest.raises(DataError, match=f"^{row}: the score in 'p' is {word}"):
        read_column(probabilities_with(value, row, dtype), str, SETTINGS)
