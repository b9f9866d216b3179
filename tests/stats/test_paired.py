"""The paired test of a class against its baseline."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_shipgate.stats import paired
from pytest_shipgate.stats.ranking import Replicated


@given(st.floats(-12, 12), st.integers(1, 63))
def test_the_t_tail_agrees_with_scipy(t, degrees):
    assert paired.t_tail(t, degrees) == pytest.approx(stats.t.sf(t, degrees), abs=1e-8 if degrees == 1 else 1e-13)


@pytest.mark.parametrize("degrees", [1, 2, 19, 63])
def test_the_critical_t_agrees_with_scipy(degrees):
    assert paired.t_critical(0.0025, degrees) == pytest.approx(stats.t.isf(0.0025, degrees))


def test_holm_steps_down_and_stops():
    assert paired.holm([0.04, 0.012, 0.016, 0.03], 0.05) == [False, True, True, False]


def test_without_noise_only_a_drop_past_the_margin_counts():
    assert [paired.p_value(drop, 0.01, 0) for drop in (0, 0.8 - 0.79, 0.011)] == [1, 1, 0]


def shifted(drop, spread, degrees=63):
    """The difference from a figure that is `drop` higher, and whose half samples differ by `spread` more."""
    halves = np.linspace(0.4, 0.6, 64)
    before = Replicated(0.5 + drop, tuple(halves + drop + np.resize(spread, 64)))
    return paired.difference(before, Replicated(0.5, tuple(halves)), degrees)


@pytest.mark.parametrize(("drop", "degrees"), [(0.01, 63), (-0.01, 63), (0.05, 4)])
def test_the_paired_test_is_students_on_the_spread_about_the_drop(drop, degrees):
    found, noise = shifted(drop, [-0.03, 0.01], degrees), math.sqrt((0.03**2 + 0.01**2) / 2)
    assert (found.drop, found.noise) == pytest.approx((drop, noise))
    assert found.p == pytest.approx(stats.t.sf(drop / noise, degrees))


@pytest.mark.parametrize(("drop", "p_value"), [(0, 1), (-0.02, 1), (0.02, 0)])
def test_without_noise_any_drop_is_certain(drop, p_value):
    assert shifted(drop, [0]).p == p_value
