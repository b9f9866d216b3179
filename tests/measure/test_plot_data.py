"""What a plot's hover says at each threshold, against counting the rows one threshold at a time."""

import numpy as np
import pytest
from scipy.stats import beta

from pytest_shipgate import calibrate

SHAPES = {
    "normal": lambda x: x,
    "thirds": lambda x: np.round(x) / 3,
    "saturated": lambda x: 1 - 1e-9 * np.exp(-x),
    "negative": lambda x: -np.exp(-x),
    "single": lambda x: (1 / (1 + np.exp(-x))).astype(np.float32).astype(float),
    "huge": lambda x: x * 1e307,
}
HOVER = ("threshold", "tp", "fp", "fn", "precision", "precision at least", "recall", "fpr", "fpr at most")


def sample(size=3000, shape="normal"):
    rng = np.random.default_rng(0)
    truth = np.arange(size) % 3 == 0
    return truth, SHAPES[shape](rng.normal(3 * truth))


def trace(figure, name):
    return next(trace for trace in figure.data if trace.name == name)


def steps(figure):
    """The columns of the curve's hover. The last two exist only where a goal or a limit is on `fpr`."""
    return dict(zip(HOVER, np.array(trace(figure, "curve").customdata, float).T, strict=False))


def histogram_totals(figure):
    return sum(trace(figure, "positives").y), sum(trace(figure, "negatives").y)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_threshold_drawn_decides_the_rows_as_its_step_says(shape, side):
    truth, score = sample(shape=shape)
    result = calibrate(truth, side * score, precision=0.8, lower_is_better=side < 0)
    figure = result.plot()
    drawn = steps(figure)
    fired = score >= side * drawn["threshold"][:, None]
    assert (fired & truth).sum(axis=1).tolist() == drawn["tp"].tolist()
    assert (fired & ~truth).sum(axis=1).tolist() == drawn["fp"].tolist()
    assert (score >= side * result.threshold).sum() in fired.sum(axis=1)
    assert histogram_totals(figure) == (1000, 2000)
    assert len(fired) < 170


def test_the_curve_of_a_rare_class_keeps_its_shape():
    truth = np.arange(200_000) < 60
    drawn = steps(calibrate(truth, np.random.default_rng(0).normal(3.5 * truth), precision=0.5).plot())
    assert np.diff(drawn["tp"]).max() <= 2
    assert np.abs(np.diff(drawn["precision"][drawn["tp"] > 10])).max() < 0.1


def test_rates_are_those_of_production_and_counts_those_of_the_sample():
    truth, score = sample()
    weights = np.random.default_rng(1).uniform(1, 5, len(truth))
    figure = calibrate(truth, score, precision=0.5, max_fpr=0.9, weights=weights, prevalence=0.05).plot()
    drawn = steps(figure)
    fired = score >= drawn["threshold"][:, None]
    recall, fpr = (np.average(fired[:, own], axis=1, weights=weights[own]) for own in (truth, ~truth))
    assert drawn["recall"] == pytest.approx(recall, abs=1e-4)
    assert drawn["fpr"] == pytest.approx(fpr, abs=1e-4)
    assert drawn["precision"] == pytest.approx(0.05 * recall / (0.05 * recall + 0.95 * fpr), abs=1e-4)
    assert drawn["tp"].tolist() == fired[:, truth].sum(axis=1).tolist()
    assert trace(figure, "chance 5.0%").y == pytest.approx((0.05, 0.05))


@pytest.mark.parametrize(
    "keys",
    [{"method": "strict"}, {"groups": np.arange(3000) // 12}, {"prevalence": 0.1}],
    ids=["strict", "groups", "prevalence"],
)
def test_the_bound_drawn_is_the_one_that_chose_the_threshold(keys):
    truth, score = sample()
    result = calibrate(truth, score, precision=0.8, **keys)
    drawn = steps(result.plot())
    step = (drawn["tp"] + drawn["fp"]).tolist().index((score >= result.threshold).sum())
    assert 0.8 <= drawn["precision at least"][step] < 0.81
    assert drawn["precision at least"][step + 1 :].max() < 0.8


def test_a_locked_threshold_reads_as_typed_and_each_goal_has_its_exact_bound():
    drawn = steps(calibrate(*sample(300), threshold=1.23456, precision=0.6, fpr=0.2).plot())
    step = drawn["threshold"].tolist().index(1.23456)
    tp, fp = drawn["tp"][step], drawn["fp"][step]
    assert drawn["precision at least"][step] == pytest.approx(beta.ppf(0.05, tp, fp + 1), abs=5e-4)
    assert drawn["fpr at most"][step] == pytest.approx(beta.ppf(0.95, fp + 1, 200 - fp), abs=5e-4)


def test_a_few_extreme_scores_stay_off_the_axis_and_in_the_counts():
    truth, score = sample(300)
    low, high = score[3:].min(), score[3:].max()
    score[:3] = 1e6, -9999, 5e5
    figure = calibrate(truth, score, precision=0.8).plot()
    axis = figure.layout.xaxis3
    assert low - 1 < axis.range[0] <= low < high <= axis.range[1] < high + 1
    assert "a few reach -9999 and 1e+06" in axis.title.text
    assert histogram_totals(figure) == (100, 200)


def test_the_few_positives_of_a_rare_class_are_not_taken_for_extremes():
    score = np.append([0.9] * 5, np.linspace(0, 0.001, 5000))
    assert calibrate(score > 0.5, score, precision=0.9).plot().layout.xaxis3.range[1] >= 0.9
