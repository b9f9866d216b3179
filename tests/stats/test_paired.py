"""The paired test of a class against its baseline."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_shipgate.stats import paired


@given(st.floats(-12, 12))
def test_the_t_tail_agrees_with_scipy(t):
    assert paired.t_tail(t) == pytest.approx(stats.t.sf(t, 63), abs=1e-13)


def test_the_critical_t_agrees_with_scipy():
    assert paired.t_critical(0.0025) == pytest.approx(stats.t.isf(0.0025, 63))


def test_holm_steps_down_and_stops():
    assert paired.holm([0.04, 0.012, 0.016, 0.03], 0.05) == [False, True, True, False]


def test_without_noise_only_a_drop_past_the_margin_counts():
    assert [paired.p_value(drop, 0.01, 0) for drop in (0, 0.8 - 0.79, 0.011)] == [1, 1, 0]


def against_shifted_baseline(project, drop, spread):
    """Compare `kick` with a baseline whose ranking score is `drop` higher, and whose half samples differ by more."""
    project.scores((3, 3, 3))
    project.configure("ignore: [snare, hat]", top="baseline: base.json\n")
    project.run("--shipgate-update")
    baseline = json.loads(project.read("base.json"))
    entry = baseline["layers"]["drums"]["kick"]
    entry["tracked"]["ranking"] += drop
    entry["replicates"] = (np.array(entry["replicates"]) + drop + np.resize(spread, 64)).tolist()
    project.write("base.json", json.dumps(baseline))
    return project.run().classes["kick"]["regression"]


@pytest.mark.parametrize("drop", [0.01, -0.01])
def test_the_paired_test_is_students_on_the_spread_about_the_drop(project, drop):
    found, noise = against_shifted_baseline(project, drop, [-0.03, 0.01]), math.sqrt((0.03**2 + 0.01**2) / 2)
    assert (found["ranking_drop"], found["noise"]) == pytest.approx((drop, noise))
    assert found["p_value"] == pytest.approx(stats.t.sf(drop / noise, 63))


@pytest.mark.parametrize(("drop", "p_value"), [(0, 1), (-0.02, 1), (0.02, 0)])
def test_without_noise_any_drop_is_certain(project, drop, p_value):
    assert against_shifted_baseline(project, drop, [0])["p_value"] == pytest.approx(p_value, abs=1e-9)
