"""What the plots are drawn from, against counting the rows one threshold at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta

from pytest_shipgate import calibrate
from pytest_shipgate.measure.decimals import shortest
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL
from pytest_shipgate.threshold import Threshold, safe

SCORES = st.one_of(
    st.floats(allow_nan=False, allow_infinity=False),
    st.floats(-2, 2, width=32),
    st.integers(-3000, 3000).map(lambda whole: whole / 1000),
    st.integers(0, 10**6).map(lambda steps: 1 - steps * 2**-53),
)
SHAPES = {
    "normal": lambda x: x,
    "thirds": lambda x: np.round(x) / 3,
    "saturated": lambda x: 1 - 1e-9 * np.exp(-x),
    "negative": lambda x: -np.exp(-x),
    "single": lambda x: (1 / (1 + np.exp(-x))).astype(np.float32).astype(float),
    "huge": lambda x: x * 1e307,
}


def sample(size=3000, shape="normal"):
    rng = np.random.default_rng(0)
    truth = np.arange(size) % 3 == 0
    return truth, SHAPES[shape](rng.normal(3 * truth))


def pictured(*arrays, **keys):
    result = calibrate(*arrays, **keys)._pictured()
    return result, result.picture


@settings(max_examples=300)
@given(st.lists(SCORES, min_size=2, max_size=12, unique=True))
def test_many_thresholds_are_shortened_as_one_is(scores):
    scores = np.sort(scores)
    below = np.append(-np.inf, scores[:-1])
    expected = [Threshold(*pair).shortest for pair in zip(scores.tolist(), below.tolist(), strict=True)]
    assert shortest(scores, below).tolist() == expected


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_threshold_drawn_decides_the_rows_as_its_step_says(shape, side):
    truth, score = sample(shape=shape)
    result, picture = pictured(truth, side * score, precision=0.8, lower_is_better=side < 0)
    fired = score >= side * picture.thresholds[:, None]
    assert (fired & truth).sum(axis=1).tolist() == picture.tp.tolist()
    assert (fired & ~truth).sum(axis=1).tolist() == picture.fp.tolist()
    assert float(safe(result.threshold)) in picture.thresholds
    assert (picture.positives.sum(), picture.negatives.sum()) == (1000, 2000)
    assert len(picture.thresholds) < 170


def test_the_curve_of_a_rare_class_keeps_its_shape():
    rng = np.random.default_rng(0)
    truth = np.arange(200_000) < 60
    _, picture = pictured(truth, rng.normal(3.5 * truth), precision=0.5)
    assert np.diff(picture.tp).max() <= 2
    assert np.abs(np.diff(picture.rates[PRECISION][picture.tp > 10])).max() < 0.1


def test_rates_are_those_of_production_and_counts_those_of_the_sample():
    truth, score = sample()
    weights = np.random.default_rng(1).uniform(1, 5, len(truth))
    _, picture = pictured(truth, score, precision=0.5, weights=weights, prevalence=0.05)
    fired = score >= picture.thresholds[:, None]
    recall, fpr = (np.average(fired[:, own], axis=1, weights=weights[own]) for own in (truth, ~truth))
    assert picture.rates[RECALL] == pytest.approx(recall)
    assert picture.rates[FPR] == pytest.approx(fpr)
    assert picture.rates[PRECISION] == pytest.approx(0.05 * recall / (0.05 * recall + 0.95 * fpr))
    assert picture.tp.tolist() == fired[:, truth].sum(axis=1).tolist()
    assert picture.chance == pytest.approx(0.05)


@pytest.mark.parametrize(
    "keys", [{"method": "strict"}, {"groups": np.arange(3000) // 12}, {"prevalence": 0.1}], ids=str
)
def test_the_bound_drawn_is_the_one_that_chose_the_threshold(keys):
    result, picture = pictured(*sample(), precision=0.8, **keys)
    step = picture.scores.tolist().index(result.threshold)
    assert 0.8 <= round(picture.bounds[PRECISION][step], 4) < 0.81
    assert picture.bounds[PRECISION][step + 1 :].max() < 0.8


def test_a_locked_threshold_reads_as_typed_and_each_goal_has_its_exact_bound():
    _, picture = pictured(*sample(300), threshold=1.23456, precision=0.6, fpr=0.2)
    step = picture.thresholds.tolist().index(1.23456)
    tp, fp = picture.tp[step], picture.fp[step]
    assert picture.bounds[PRECISION][step] == pytest.approx(beta.ppf(0.05, tp, fp + 1), abs=5e-4)
    assert picture.bounds[FPR][step] == pytest.approx(beta.ppf(0.95, fp + 1, 200 - fp), abs=5e-4)


def test_a_few_extreme_scores_stay_off_the_axis_and_in_the_counts():
    truth, score = sample(300)
    usual = score[3:].min(), score[3:].max()
    score[:3] = 1e6, -9999, 5e5
    _, picture = pictured(truth, score, precision=0.8)
    assert (picture.edges[0], picture.edges[-1]) == usual
    assert picture.extremes == (-9999, 1e6)
    assert (picture.positives.sum(), picture.negatives.sum()) == (100, 200)


def test_the_few_positives_of_a_rare_class_are_not_taken_for_extremes():
    score = np.append([0.9] * 5, np.linspace(0, 0.001, 5000))
    assert pictured(score > 0.5, score, precision=0.9)[1].edges[-1] == 0.9
