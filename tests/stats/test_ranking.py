import math

import numpy as np
import pytest
from scipy import stats

from pytest_shipgate.stats import paired
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.frozen import hashing
from pytest_shipgate.stats.frozen.halves import Halves
from pytest_shipgate.stats.frozen.ranking import Replicated, ranking_score, rates_at
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Goal
from pytest_shipgate.stats.population import Population
from tests.stats import design_oracle as oracle
from tests.stats.cases import DESIGNS, RATES, Case, narrowing


def expected_score(case, goal, replicate=None):
    negatives = [row.weight for row in case.rows() if not row.truth]
    typical = sum(negatives) / max(len(negatives), 1)
    return oracle.ranking_score(case.rows(replicate), goal.key, goal.level, case.floor, typical)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("rate", RATES)
def test_the_ranking_score_equals_its_definition(design, rate):
    for seed in range(12):
        case = Case(seed, design, rate, sizes=(4, 40, 40, 400))
        goal = Goal(RATES[rate], RATES[rate].quoted(case.pick(0.1, 0.6, 0.95, 0.995)))
        with narrowing(on=seed % 2):
            found = ranking_score(case.column(), goal, case.halves())
        assert found.value == pytest.approx(expected_score(case, goal), abs=1e-9)
        for replicate in (0, 63) if design != "counted" else ():
            assert found.replicates[replicate] == pytest.approx(expected_score(case, goal, replicate), abs=1e-9)


def one_class(score, truth, **design):
    population = Population(np.arange(len(score)) % 5, 5, **design)
    halves = Halves(population, hashing.replicate_bits(hashing.hash_positions(len(score))))
    return ClassScores(score, None, np.flatnonzero(truth), population, -math.inf), halves


GOALS = [Goal(PRECISION, 0.9), Goal(RECALL, 0.8), Goal(FPR, 0.002)]


@pytest.mark.parametrize("goal", GOALS, ids=list(RATES))
@pytest.mark.parametrize("weighted", [False, True])
def test_reading_only_the_head_never_changes_the_score(goal, weighted):
    rng = np.random.default_rng(0)
    truth = rng.random(30_000) < 0.03
    score = rng.normal(truth * 1.5)
    design = {"weights": np.where(score > 0, 1.0, 30.0)} if weighted else {}
    column, halves = one_class(score, truth, **design)
    with narrowing(on=False):
        expected = ranking_score(column, goal, halves)
    assert ranking_score(column, goal, halves) == expected
    assert 0 < expected.value < 1


@pytest.mark.parametrize("goal", GOALS, ids=list(RATES))
def test_counted_rows_vary_as_their_expanded_rows_do(goal):
    rng = np.random.default_rng(1)
    truth = rng.random(600) < 0.3
    score, counts = rng.normal(truth * 2.0).round(1), rng.integers(1, 100, 600)
    column, halves = one_class(score, truth, counts=counts)
    counted = ranking_score(column, goal, halves)
    column, halves = one_class(score.repeat(counts), truth.repeat(counts))
    expanded = ranking_score(column, goal, halves)
    assert counted.value == pytest.approx(expanded.value, abs=1e-9)
    assert np.std(counted.replicates) == pytest.approx(np.std(expanded.replicates), rel=0.35)


@pytest.mark.parametrize("design", ["plain", "groups and weights"])
def test_the_rates_at_a_locked_threshold_equal_those_of_the_rows(design):
    for seed in range(10):
        case = Case(seed, design, "recall")
        threshold = case.pick(-1.0, 1.0, 99.0)
        for rate, found in zip(("recall", "precision"), rates_at(case.column(), threshold, case.halves()), strict=True):
            for replicate, value in ((None, found.value), (7, found.replicates[7])):
                right, wrong = (side.total() for side in oracle.sides(case.rows(replicate), rate, oracle.at(threshold)))
                assert value == pytest.approx(right / (right + wrong or 1), abs=1e-9)


def test_the_paired_test_is_students_on_the_spread_about_the_drop():
    before, now = Replicated(0.9, (0.93, 0.91) * 32), Replicated(0.85, (0.85, 0.87) * 32)
    found, noise = paired.difference(before, now), math.sqrt((0.03**2 + 0.01**2) / 2)
    assert found == pytest.approx((0.05, noise))
    assert found.p == pytest.approx(stats.t.sf(0.05 / noise, 63))
    assert found.reversed().p == pytest.approx(1 - found.p)
    assert found.detectable(1e-6) == pytest.approx(noise * stats.t.isf(1e-6, 63))


def test_without_noise_any_drop_is_certain():
    same, lower = Replicated(0.9, (0.9,) * 64), Replicated(0.8, (0.8,) * 64)
    assert [paired.difference(*pair).p for pair in ((same, lower), (same, same), (lower, same))] == [0, 1, 1]


def test_classes_are_pooled_by_their_weights():
    found = paired.pooled([Replicated(1.0, (0.0, 1.0)), Replicated(0.0, (1.0, 1.0))], [3, 1])
    assert found == (0.75, (0.25, 1.0))


def pinned(design):
    """Scores from the fixed hashes, since NumPy's random streams may change."""
    hashes = hashing.splitmix64(hashing.hash_positions(3000))
    truth = hashes % np.uint64(5) == 0
    score = (hashes >> np.uint64(54)) / 1024 + 0.7 * truth
    amounts = 1 + np.arange(3000) % 3
    return one_class(score, truth, **{design: amounts} if design else {})


def test_the_stored_figures_are_pinned():
    """Baselines of format 2 depend on these values. They may never change."""
    found = {}
    for design in (None, "counts", "weights"):
        column, halves = pinned(design)
        figures = [*(ranking_score(column, goal, halves) for goal in GOALS), *rates_at(column, 0.9, halves)]
        found[design] = [round(value, 6) for figure in figures for value in (figure.value, figure.replicates[63])]
    assert found == {
        None: [0.792887, 0.790688, 0.811995, 0.806762, 0.720984, 0.714022, 0.805042, 0.805825, 0.670868, 0.66756],
        "counts": [0.79648, 0.791954, 0.81868, 0.813476, 0.724034, 0.715509, 0.806828, 0.814876, 0.679047, 0.668022],
        "weights": [0.79648, 0.801288, 0.81868, 0.827809, 0.724311, 0.723205, 0.806828, 0.814173, 0.679047, 0.686587],
    }
