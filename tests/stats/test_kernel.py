import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores, Population
from pytest_shipgate.stats.frozen import hashing, replicates
from pytest_shipgate.stats.goals import PRECISION, Goal
from pytest_shipgate.stats.kernel import head
from pytest_shipgate.stats.kernel.calibration import Calibrator
from tests import oracle
from tests.stats.cases import narrowing

rules = st.builds(
    Rule,
    goal=st.sampled_from([Goal(PRECISION, t) for t in (0.2, 0.5, 0.7, 0.9)]),
    min_support=st.sampled_from([1, 3, 10, 25]),
    method=st.sampled_from(["wilson", "strict"]),
    confidence=st.sampled_from([0.6, 0.8, 0.95]),
    trim=st.booleans(),
)
floors = st.sampled_from([-math.inf, 0.0, 0.5])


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
    score = rng.normal(truth * draw(st.sampled_from([0, 2, 6])) - 1.0)
    score = draw(st.sampled_from([lambda s: s, np.round, lambda s: s.round(1), lambda s: np.exp(4 * s)]))(score)
    score[rng.random(size) < draw(st.sampled_from([0, 0.1]))] = -np.inf
    return score, truth, fold


def column(score, truth, fold, floor, count=None, first=None):
    return ClassScores(score, None, np.flatnonzero(truth), Population(fold, fold.max() + 1, count), floor, first)


def plain(score, truth, fold, rule, floor, folds=None):
    rows = list(zip(score.tolist(), truth.tolist(), fold.tolist(), strict=True))
    options = {"floor": floor, "strict": rule.method == "strict", "confidence": rule.confidence, "trim": rule.trim}
    return oracle.calibrate(rows, rule.goal.level, rule.min_support, folds, **options)


@settings(max_examples=400)
@given(data_sets(), rules, floors, st.booleans())
def test_the_kernel_equals_the_plain_implementation(data, rule, floor, narrowed):
    with narrowing(on=narrowed):
        found = Calibrator(column(*data, floor)).calibrate(rule)
    expected = plain(*data, rule, floor)
    assert found.threshold == expected["threshold"]
    assert found.fold_thresholds == expected["fold_thresholds"]
    assert found.held_out[:2] == (expected["held_out_tp"], expected["held_out_fp"])
    assert (found.recall_swing or 0) == expected["swing_positives"] / max(data[1].sum(), 1)


@settings(max_examples=200)
@given(data_sets(sizes=(500, 4000)), rules, floors)
def test_narrowing_never_changes_a_result(data, rule, floor):
    bits = hashing.replicate_bits(hashing.hash_positions(len(data[0])))

    def run():
        recalls = replicates.replicate_recalls(column(*data, floor), rule, bits) if len(bits) < 1000 else np.empty(0)
        calibrator = Calibrator(column(*data, floor))
        return calibrator.calibrate(rule), calibrator.calibrate(rule.at(0.1)), recalls.tolist()

    with narrowing(on=False):
        exact = run()
    assert run() == exact
    with narrowing(on=True):
        assert run() == exact


@given(data_sets(sizes=(300,)), rules, st.floats(-3, 8))
def test_a_wrong_guess_at_the_head_costs_only_time(data, rule, cut):
    with narrowing(on=True):
        guessed = Calibrator(column(*data, -math.inf, first=head.head_over([data[0]], cut))).calibrate(rule)
    assert guessed == Calibrator(column(*data, -math.inf)).calibrate(rule)


@given(data_sets(sizes=(300,)), rules, floors, st.lists(st.integers(0, 300), max_size=4))
def test_a_column_in_pieces_is_the_same_column(data, rule, floor, joints):
    with narrowing(on=True):
        pieces = Calibrator(column(np.split(data[0], sorted(joints)), *data[1:], floor)).calibrate(rule)
    assert pieces == Calibrator(column(*data, floor)).calibrate(rule)


@given(data_sets(sizes=(300,)), floors, st.floats(0.6, 5))
def test_the_next_lower_score_is_found_under_any_head(data, floor, threshold):
    with narrowing(on=True):
        found = column(*data, floor).next_below(threshold)
    assert found == max([floor, *(score for score in data[0] if score < threshold)])


@given(data_sets(sizes=(300, 6000)), floors, st.lists(st.floats(0.6, 5), min_size=1, max_size=4))
def test_the_next_lower_scores_of_several_thresholds_are_found_together(data, floor, thresholds):
    scores = column(*data, floor)
    scores.top(3000)
    expected = [data[0][data[0] < threshold].max(initial=floor) for threshold in sorted(thresholds)]
    assert scores.next_below_each(sorted(thresholds)) == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("wanted", [900, 2500])
def test_one_pass_over_a_matrix_finds_each_columns_head(dtype, wanted):
    matrix = np.random.default_rng(0).normal(size=(70_000, 40)).round(2).astype(dtype)
    for index, found in enumerate(head.first_heads(matrix.T, np.full(40, wanted))):
        expected = np.flatnonzero(matrix[:, index].astype(float) > found.cut)
        assert 0 < len(expected) < 5000
        assert found.entry.tolist() == expected.tolist()
        assert found.score.tolist() == matrix[expected, index].tolist()


@given(data_sets(), rules, floors, st.integers(0, 99))
def test_row_order_never_changes_a_result(data, rule, floor, seed):
    order = np.random.default_rng(seed).permutation(len(data[0]))
    shuffled = Calibrator(column(*(part[order] for part in data), floor)).calibrate(rule)
    assert repr(shuffled) == repr(Calibrator(column(*data, floor)).calibrate(rule))


@given(data_sets(), rules, floors, st.booleans())
def test_counts_equal_the_expanded_rows(data, rule, floor, narrowed):
    count = np.random.default_rng(0).integers(1, 200, len(data[0]))
    with narrowing(on=narrowed):
        weighted = Calibrator(column(*data, floor, count)).calibrate(rule)
    assert weighted == Calibrator(column(*(part.repeat(count) for part in data), floor)).calibrate(rule)


@settings(max_examples=25)
@given(data_sets(sizes=(40,)), rules, st.booleans())
def test_each_replicate_is_the_plain_calibration_of_a_doubled_half(data, rule, narrowed):
    bits = hashing.replicate_bits(hashing.hash_positions(40))
    with narrowing(on=narrowed):
        recalls = replicates.replicate_recalls(column(*data, 0.0), rule, bits)
    for b in range(0, 64, 7):
        weight = [2 * (oracle.replicate_bits(str(row)) >> b & 1) for row in range(40)]
        half = [part.repeat(weight) for part in data]
        found = plain(*half, rule, 0.0, folds=sorted(set(data[2].tolist())))["held_out_tp"]
        assert recalls[b] == found / max(half[1].sum(), 1)


def test_tied_scores_fire_together():
    score, truth = np.array([0.9] * 60 + [0.5] * 40), np.arange(100) < 80
    assert (
        Calibrator(column(score, truth, np.arange(100) % 2, 0.0)).calibrate(Rule(Goal(PRECISION, 0.9), 5)).threshold
        == 0.9
    )


def test_the_lowest_qualifying_score_may_lie_under_a_stretch_that_does_not_qualify():
    truth = np.array([True] * 30 + [False] * 8 + [True] * 300 + [False] * 200)
    found = Calibrator(column(np.arange(538, 0.0, -1), truth, np.arange(538) % 2, 0.0)).calibrate(
        Rule(Goal(PRECISION, 0.9), 5)
    )
    assert found.all_rows.tp == 330


@pytest.mark.parametrize("scale", [1e308, 1e-320])
def test_extreme_scores_are_calibrated_like_any_others(scale):
    rank = np.linspace(-1, 1, 1001).repeat(4)
    fold = np.arange(len(rank)) % 3
    extreme = Calibrator(column(rank * scale, rank > -0.8, fold, -math.inf)).calibrate(Rule(Goal(PRECISION, 0.95), 5))
    usual = Calibrator(column(rank, rank > -0.8, fold, -math.inf)).calibrate(Rule(Goal(PRECISION, 0.95), 5))
    assert extreme.all_rows == usual.all_rows
