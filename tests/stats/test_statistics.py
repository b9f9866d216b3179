import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_shipgate.stats import paired, planning
from pytest_shipgate.stats.arrays import one_ahead
from pytest_shipgate.stats.bounds import Rule, log_evidence, wilson_lower, wilson_of_counts, wilson_upper, z_score
from pytest_shipgate.stats.frozen import hashing
from pytest_shipgate.stats.frozen.draws import Draws, half_binomial
from pytest_shipgate.stats.goals import PRECISION, Goal
from pytest_shipgate.stats.portable import portable_threshold
from tests import oracle


@pytest.mark.parametrize(
    ("tp", "fired", "bound"), [(19, 20, 0.80397), (190, 200, 0.91810), (51, 51, 0.94961), (52, 52, 0.95054), (0, 0, 0)]
)
def test_known_lower_bounds(tp, fired, bound):
    assert wilson_lower(tp, fired, z_score(0.95)) == pytest.approx(bound, abs=5e-6)


@given(st.integers(1, 5000), st.floats(0, 1), st.sampled_from([0.8, 0.95, 0.999]))
def test_bounds_agree_with_scipy(fired, share, confidence):
    tp, z = round(share * fired), z_score(confidence)
    interval = stats.binomtest(tp, fired).proportion_ci(2 * stats.norm.cdf(z) - 1, method="wilson")
    assert z == pytest.approx(stats.norm.ppf(confidence), abs=5e-4)
    assert (wilson_lower(tp, fired, z), wilson_upper(tp, fired, z)) == pytest.approx(interval, abs=1e-9)
    assert Rule(Goal(PRECISION, 0.7), 1, confidence=confidence).clears(tp, fired) == (interval.low >= 0.7)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize(("most_tp", "most_fired"), [(0, 0), (47, 1399), (48, 1399), (47, 1400)])
def test_a_bound_that_is_looked_up_has_the_very_bits_of_the_formula(most_tp, most_fired, dtype):
    tp, fired = (counts.astype(dtype) for counts in np.triu_indices(most_tp + 1, m=most_fired + 1))
    for z in (z_score(0.95), z_score(0.8)):
        assert np.array_equal(wilson_of_counts(tp, fired, z), wilson_lower(tp, fired, z))


@pytest.mark.parametrize(("tp", "fp", "evidence"), [(38, 0, 19.294), (39, 0, 21.048), (190, 10, 9.812)])
def test_known_strict_evidence(tp, fp, evidence):
    assert np.exp(log_evidence(tp, fp, 0.9)) == pytest.approx(evidence, abs=5e-4)


def test_strict_evidence_does_not_overflow():
    assert Rule(Goal(PRECISION, 0.9), 1, method="strict").clears(
        np.array([10**9, 10**6]), np.array([10**9, 10**9])
    ).tolist() == [1, 0]


def test_error_free_runs():
    assert [planning.error_free_run(Rule(Goal(PRECISION, t), 1)) for t in (0.9, 0.95, 0.99)] == [25, 52, 268]
    assert planning.error_free_run(Rule(Goal(PRECISION, 0.9), 1, method="strict")) == 39


@given(st.floats(-12, 12))
def test_the_t_tail_agrees_with_scipy(t):
    assert paired.t_tail(t) == pytest.approx(stats.t.sf(t, 63), abs=1e-13)


def test_the_critical_t_agrees_with_scipy():
    assert paired.t_critical(0.0025) == pytest.approx(stats.t.isf(0.0025, 63))


def test_holm_steps_down_and_stops():
    assert paired.holm([0.04, 0.012, 0.016, 0.03], 0.05) == [False, True, True, False]


def test_without_noise_only_a_drop_past_the_margin_counts():
    assert [paired.p_value(drop, 0.01, 0) for drop in (0, 0.8 - 0.79, 0.011)] == [1, 1, 0]


def hash_texts(keys):
    encoded = [key.encode() for key in keys]
    return hashing.hash_texts(np.frombuffer(b"".join(encoded), np.uint8), np.array([len(key) for key in encoded]))


@given(st.lists(st.text(max_size=40), min_size=1))
def test_hashes_equal_the_plain_implementation(keys):
    assert hashing.fold_of(hash_texts(keys), 7).tolist() == [oracle.fold_of(key, 7) for key in keys]
    assert hashing.replicate_bits(hash_texts(keys)).tolist() == [oracle.replicate_bits(key) for key in keys]


@pytest.mark.parametrize("size", [1, 10, 11, 100, 101, 999, 20_001])
def test_a_position_hashes_as_its_text(size):
    assert hashing.hash_positions(size).tolist() == [oracle.fnv1a(str(position)) for position in range(size)]


def test_the_hashes_are_pinned():
    """Stored baselines depend on these values. The first two lines are the algorithms' published test values."""
    assert hash_texts(["a", "foobar"]).tolist() == [0xAF63DC4C8601EC8C, 0x85944171F73967E8]
    assert hashing.splitmix64(np.zeros(1, np.uint64)).tolist() == [0xE220A8397B1DCDAF]
    keys = hash_texts(["0", "7", "clip-001", "Mönch"])
    assert hashing.fold_of(keys, 1000).tolist() == [231, 550, 543, 166]
    assert hashing.replicate_bits(keys).tolist()[2:] == [703791343354942107, 9080377330014836413]
    assert half_binomial(np.array([1, 9, 64, 10**6]), keys)[:, :3].tolist() == [
        [0, 0, 1],
        [6, 3, 4],
        [33, 26, 31],
        [500090, 500964, 500534],
    ]


@pytest.mark.parametrize("count", [1, 5, 64, 65, 10**6])
def test_counted_rows_draw_half_binomials(count):
    draws = half_binomial(np.full(2000, count), hashing.hash_positions(2000))
    assert 0 <= draws.min() <= draws.max() <= count
    assert draws.mean() == pytest.approx(count / 2, abs=0.02 * count**0.5)
    assert draws.var(axis=1, ddof=1).mean() == pytest.approx(count / 4, rel=0.02)


@given(st.floats(-1e30, 1e30), st.floats(1e-9, 1))
def test_a_portable_threshold_parts_two_scores_in_every_arithmetic(threshold, gap):
    below = threshold - gap * max(abs(threshold), 1e-3)
    portable = portable_threshold(threshold, below)
    assert portable is not None or gap < 1e-6
    for cast_score in (float, np.float32) if portable is not None else ():
        for cast_threshold in (float, np.float32):
            assert float(cast_score(below)) < float(cast_threshold(portable)) < float(cast_score(threshold))


def test_a_portable_threshold_is_short_or_absent():
    assert portable_threshold(0.6, 8 / 15) == 0.599999
    assert portable_threshold(0.6, 0.6 - 1e-12) is None


@pytest.mark.parametrize("size", [301, 255 * 128, 70_001])
def test_the_halves_of_many_rows_are_counted_bit_by_bit(size):
    bits = np.random.default_rng(0).integers(0, 2**64, size, np.uint64) | np.uint64(1 << 40)
    expected = [2 * np.count_nonzero(bits >> np.uint64(bit) & np.uint64(1)) for bit in range(64)]
    assert Draws(np.zeros(size), bits, None, None).total().tolist() == [size, *expected]


def test_reading_ahead_keeps_the_order_and_raises_in_its_place():
    results = one_ahead(lambda number: 6 // number, [1, 2, 0, 3])
    assert [next(results), next(results)] == [6, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_reading_ahead_that_is_given_up_leaves_no_thread():
    before = set(threading.enumerate())
    results = one_ahead(str, range(5))
    next(results)
    for thread in set(threading.enumerate()) - before:
        thread.join(timeout=30)
        assert not thread.is_alive()
