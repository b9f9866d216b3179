"""Arrays and data frames in place of files."""

import numpy as np

from pytest_shipgate.config.source import Source
from pytest_shipgate.read.arrays import Arrays, read_arrays
from tests.read.reading import scores_of


def own(data):
    return scores_of(data).get("1") or scores_of(data)["positive"]


def test_the_caller_s_array_is_left_alone():
    scores = np.array([0.25, np.nan])
    source = Source(lower_is_better=True, blank_scores="unscored")
    assert own(read_arrays(Arrays([1, 0], scores, folds=[1, 2]), source)) == [-0.25, None]
    np.testing.assert_array_equal(scores, [0.25, np.nan])
