"""The threshold search on independent rows, against a plain implementation, scikit-learn and SciPy."""

import math

import numpy as np
import polars as pl
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, binomtest
from sklearn.metrics import roc_curve

from pytest_shipgate import calibrate, evaluate
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.goals import PRECISION, Goal
from pytest_shipgate.stats.scores import ClassScores, Population
from pytest_shipgate.stats.search import Search
from tests import oracle

pytestmark = pytest.mark.usefixtures("without_fragility")

targets = st.fixed_dictionaries(
    {
        "precision": st.sampled_from([0.2, 0.5, 0.7, 0.9]),
        "min_support": st.sampled_from([1, 3, 10, 25]),
        "method": st.sampled_from(["wilson", "strict"]),
        "confidence": st.sampled_from([0.6, 0.8, 0.95]),
        "trim": st.booleans(),
        "floor": st.sampled_from([None, 0.0, 0.5]),
    }
)


@st.composite
def data_sets(draw, sizes=(6, 30, 120)):
    """Ties, signed and unscored values, uneven folds, and folds without a positive."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, folds = draw(st.sampled_from(sizes)), draw(st.integers(2, 5))
    fold = rng.choice(folds, size, p=rng.dirichlet(np.full(folds, draw(st.sampled_from([0.4, 20])))))
    fold[:folds] = range(folds)
    truth = rng.random(size) < draw(st.sampled_from([0.05, 0.3, 0.6]))
    if draw(st.booleans()):
        truth[fold == 0] = False
    truth[:2] = False, True
    score = rng.normal(truth * draw(st.sampled_from([0, 2, 6])) - 1.0)
    score = draw(st.sampled_from([lambda s: s, np.round, lambda s: s.round(1), lambda s: np.exp(4 * s)]))(score)
    score[rng.random(size) < draw(st.sampled_from([0, 0.1]))] = -np.inf
    return truth, score, fold


def figures(result):
    counts = result.held_out
    return result.threshold, result.fold_thresholds, counts.tp, counts.fp, counts.fn, counts.tn, result.failed


@settings(max_examples=300)
@given(data_sets(), targets)
def test_a_calibration_equals_the_plain_implementation(data, keys):
    truth, score, fold = data
    found = calibrate(truth, score, folds=fold, **keys)
    rows = list(zip(score.tolist(), truth.tolist(), fold.tolist(), strict=True))
    options = {"strict": keys["method"] == "strict", "confidence": keys["confidence"], "trim": keys["trim"]}
    floor = -math.inf if keys["floor"] is None else keys["floor"]
    expected = oracle.calibrate(rows, keys["precision"], keys["min_support"], floor=floor, **options)
    assert found.threshold == expected["threshold"]
    assert found.fold_thresholds == expected["fold_thresholds"]
    assert (found.held_out.tp, found.held_out.fp) == (expected["held_out_tp"], expected["held_out_fp"])
    assert (found.recall_swing or 0) == expected["swing_positives"] / truth.sum()


@settings(max_examples=50)
@given(data_sets(sizes=(30, 500)), targets, st.integers(0, 99))
def test_row_order_never_changes_a_result(data, keys, seed):
    truth, score, fold = data
    order = np.random.default_rng(seed).permutation(len(truth))
    shuffled = calibrate(truth[order], score[order], folds=fold[order], ids=order, **keys)
    expected = calibrate(truth, score, folds=fold, ids=np.arange(len(truth)), **keys)
    assert repr(figures(shuffled)) == repr(figures(expected))  # `repr` tells -0.0 from 0.0


@settings(max_examples=50)
@given(data_sets(sizes=(30, 500)), targets)
def test_distances_are_calibrated_as_their_negated_scores_are(data, keys):
    truth, score, fold = data
    score, keys = score.clip(-99), keys | {"floor": None}
    expected = calibrate(truth, score, folds=fold, **keys)
    found = calibrate(truth, -score, folds=fold, lower_is_better=True, **keys)
    assert figures(found)[2:] == figures(expected)[2:]
    assert [threshold and -threshold for threshold in found.fold_thresholds] == expected.fold_thresholds


def test_counts_equal_the_expanded_rows(project):
    rng, layers = np.random.default_rng(0), {}
    truth = rng.random(300) < 0.3
    frame = pl.DataFrame({"label": truth, "score": rng.normal(2.5 * truth).round(1), "fold": np.arange(300) % 4})
    frame.with_columns(n=rng.integers(1, 200, 300)).write_parquet("counted.parquet")
    frame[np.arange(300).repeat(pl.read_parquet("counted.parquet")["n"])].write_parquet("expanded.parquet")
    goals = [{"precision": 0.8}, {"precision": 0.9, "method": "strict", "trim": True}, {"recall": 0.9}, {"fpr": 0.05}]
    for index, goal in enumerate(goals):
        layers[f"counted{index}"] = {"scores": "counted.parquet", "columns": {"count": "n"}, **goal}
        layers[f"expanded{index}"] = {"scores": "expanded.parquet", **goal}
    project.write("shipgate.yaml", yaml.safe_dump({"layers": layers}))
    found = {layer["name"]: layer["classes"][0] for layer in project.run().report["layers"]}
    for index in range(len(goals)):
        for field in ("threshold", "fold_thresholds", "held_out", "recall_swing", "effective_rows", "failed"):
            assert found[f"counted{index}"][field] == found[f"expanded{index}"][field]


def operating_point(truth, score, rate, level):
    """The threshold at a confidence of 0.95, from scikit-learn's counts."""
    fpr, recall, thresholds = (values[1:] for values in roc_curve(truth, score, drop_intermediate=False))
    tp, fp = np.rint(recall * truth.sum()), np.rint(fpr * (~truth).sum())
    if rate == "recall":
        return thresholds[tp > binom.isf(0.05, truth.sum(), level)].max()
    if rate == "fpr":
        return thresholds[fp < binom.ppf(0.05, (~truth).sum(), level)].min()
    lower = (tp + 1.645**2 / 2 - 1.645 * np.sqrt(tp * fp / (tp + fp) + 1.645**2 / 4)) / (tp + fp + 1.645**2)
    return thresholds[lower >= level].min()


@pytest.mark.parametrize(
    ("size", "share", "decimals", "dtype", "folds"),
    [
        (40_000, 0.5, 9, float, 5),
        (40_000, 0.5, 9, np.float32, 5),
        (40_000, 0.5, 1, float, 5),
        (150_000, 0.01, 9, float, 2),
        (3000, 0.5, 9, float, 130),
    ],
    ids=["balanced", "float32", "ties", "rare", "many folds"],
)
@pytest.mark.parametrize(("rate", "level"), [("precision", 0.9), ("recall", 0.8), ("fpr", 0.1)])
def test_a_large_class_gets_the_thresholds_of_scikit_learns_counts(rate, level, size, share, decimals, dtype, folds):
    rng = np.random.default_rng(0)
    truth, fold = rng.random(size) < share, rng.integers(folds, size=size)
    score = (rng.normal(10, size=size) + 3.2 * truth).round(decimals).astype(dtype)
    found = calibrate(truth, score, folds=fold, **{rate: level})
    by_fold = [operating_point(truth[fold != left], score[fold != left], rate, level) for left in range(folds)]
    fired = score >= np.array(by_fold)[fold]
    assert found.threshold == operating_point(truth, score, rate, level)
    assert found.fold_thresholds == by_fold
    assert (found.held_out.tp, found.held_out.fp) == ((fired & truth).sum(), (fired & ~truth).sum())


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("rate", "level", "t"), [("recall", 0.9, 0.9), ("fpr", 0.05, 0.95)])
def test_a_threshold_is_the_last_that_scipys_exact_test_accepts(seed, rate, level, t):
    rng = np.random.default_rng(seed)
    truth = rng.random(int(rng.integers(300, 9000))) < 0.4
    score = rng.normal(2.0 * truth).round(3)
    threshold = calibrate(truth, score, **{rate: level}).threshold
    own = score[truth == (rate == "recall")]

    def p_value(threshold):
        right = (own >= threshold) == (rate == "recall")
        return binomtest(int(right.sum()), len(own), t, alternative="greater").pvalue

    further = own[own > threshold].min() if rate == "recall" else score[score < threshold].max()
    assert p_value(threshold) <= 0.05
    assert p_value(further) > 0.05


def test_tied_scores_fire_together():
    score, truth = np.array([0.9] * 60 + [0.5] * 40), np.arange(100) < 80
    assert calibrate(truth, score, folds=np.arange(100) % 2, precision=0.9, min_support=5).threshold == 0.9


def test_the_first_rows_of_a_tie_are_not_taken_for_the_whole():
    label = np.arange(400) // 50
    found = evaluate(label, np.ones((400, 8)), precision=0.3, min_support=1)
    assert [result.threshold for result in found.values()] == [None] * 8


@pytest.mark.parametrize("scale", [1, 100])
def test_the_lowest_qualifying_score_may_lie_under_a_stretch_that_does_not_qualify(scale):
    truth = np.repeat([True, False, True, False], np.array([30, 8, 300, 200]) * scale)
    score = np.arange(len(truth), 0.0, -1)
    threshold = calibrate(truth, score, precision=0.9, min_support=5).threshold
    assert truth[score >= threshold].sum() == 330 * scale


@pytest.mark.parametrize("scale", [1e308, 1e-320])
def test_extreme_scores_are_calibrated_like_any_others(scale):
    rank = np.linspace(-1, 1, 1001).repeat(4)
    truth = (rank > -0.8) ^ (np.arange(len(rank)) % 101 == 0)
    extreme, usual = (calibrate(truth, score, precision=0.95) for score in (rank * scale, rank))
    assert figures(extreme)[2:] == figures(usual)[2:]
    assert extreme.threshold == usual.threshold * scale


@pytest.mark.parametrize(
    "keys",
    [
        {"precision": 0.9},
        {"precision": 0.9, "confidence": 0.51, "min_support": 4},
        {"precision": 0.8, "method": "strict", "trim": True},
        {"recall": 0.9},
        {"fpr": 0.001, "min_recall": 0.5},
    ],
    ids=str,
)
def test_a_layer_is_judged_and_advised_as_its_classes_would_be_alone(keys):
    rng = np.random.default_rng(0)
    label = np.append(np.arange(20), rng.choice(20, 1500, p=rng.dirichlet(np.ones(20))))
    scores = rng.normal(size=(len(label), 20)) + (label[:, None] == np.arange(20)) * rng.uniform(0, 7, 20)
    scores[:, ::3] = scores[:, ::3].round(1)
    together = evaluate(label, scores, **keys)
    for index in range(20):
        alone = calibrate(label == index, scores[:, index], **keys)
        assert figures(together[index]) == figures(alone)
        assert together[index].suggestion == alone.suggestion
    assert sum(result.suggestion is not None for result in together.values()) >= 3


@pytest.mark.parametrize("seed", range(30))
def test_a_kept_threshold_runs_from_the_strongest_evidence_while_the_goal_is_likely(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random(150) < 0.4
    score = np.round(rng.normal(1 + rng.uniform(0.5, 2.5) * truth), rng.choice([1, 4]))
    options = sorted({value for value in score if value > 0 and (score >= value).sum() >= 20}, reverse=True)
    p_values = [oracle.p_value(truth[score >= value].sum(), (score >= value).sum(), 0.85) for value in options]
    expected, place = None, p_values.index(min(p_values))
    while place < len(options) and p_values[place] <= 0.2:
        expected, place = options[place], place + 1
    scores = ClassScores(score, np.flatnonzero(truth), Population(np.arange(150) % 5, 5))
    assert Search(scores).kept_threshold(Rule(Goal(PRECISION, 0.85), 20)) == expected


def test_a_lucky_stretch_past_a_burst_of_errors_is_not_shipped():
    # A pure head, a burst of errors, and then a run that just lifts the lower bound over the target again.
    truth = np.repeat([True, False, True, False], [100, 30, 280, 600])
    found = calibrate(truth, 1 - np.arange(len(truth)) / 2000, precision=0.9)
    assert oracle.wilson(380, 410) > 0.9
    assert found.threshold == 1 - 104 / 2000
