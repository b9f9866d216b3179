import numpy as np
import pytest

from pytest_shipgate.stats.arrays import grouped, sum_by


# Few and many codes, and on both sides of where a code and its position stop fitting in 32 bits.
@pytest.mark.parametrize("rows", [0, 1, 1000, (1 << 18) - 1, 1 << 18, (1 << 19) - 1])
@pytest.mark.parametrize("size", [1, 256, 257, 8191, 8192, 70_000])
def test_grouping_is_a_stable_sort(rows, size):
    codes = np.random.default_rng(0).integers(size, size=rows).astype(np.min_scalar_type(size - 1))
    codes[-1:] = size - 1
    given = codes.copy()
    order, edges = grouped(codes, size)
    assert np.array_equal(order, given.argsort(kind="stable"))
    assert np.array_equal(edges, np.append(0, np.bincount(given, minlength=size).cumsum()))
    assert np.array_equal(codes, given)


@pytest.mark.parametrize(("lowest", "size"), [(0, 1), (0, 5), (1, 5), (0, 16), (0, 17)])
def test_counting_few_codes_equals_bincount(lowest, size):
    codes = np.random.default_rng(0).integers(lowest, size, size=20_000).astype(np.uint8)
    assert sum_by(codes, size, None).tolist() == [np.bincount(codes, minlength=size).tolist()]
