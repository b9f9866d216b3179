import math

import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import roc_auc_score

from pytest_shipgate.stats import binomial, curves, planning
from pytest_shipgate.stats.advice import labels_to_show, more_labels
from pytest_shipgate.stats.best import best_point
from pytest_shipgate.stats.bounds import Rule, allowed_errors
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.evidence import states_at, verify
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Goal
from pytest_shipgate.stats.kernel.calibration import Calibrator
from pytest_shipgate.stats.locked import locked_trials
from pytest_shipgate.stats.population import Population
from tests.stats import design_oracle as oracle
from tests.stats.cases import DESIGNS, RATES, Case, narrowing

every_design = pytest.mark.parametrize("design", DESIGNS)
every_rate = pytest.mark.parametrize("rate", RATES)


def test_the_incomplete_beta_agrees_with_scipy():
    rng = np.random.default_rng(0)
    for a, b, x in zip(10 ** rng.uniform(-3, 6, 500), 10 ** rng.uniform(-1, 6, 500), rng.random(500), strict=True):
        for point in (x, a / (a + b)):
            assert binomial.incomplete_beta(a, b, point) == pytest.approx(special.betainc(a, b, point), abs=1e-8)


@pytest.mark.parametrize("t", [0.01, 0.5, 0.999])
@pytest.mark.parametrize("chance", [0.4, 0.05, 1e-6])
def test_the_shortcut_of_the_exact_test_never_changes_its_answer(t, chance):
    rng = np.random.default_rng(0)
    rows = 10 ** rng.uniform(-1, 6, 1000)
    right = np.clip(rows * t + rng.uniform(-1, 6, 1000) * np.sqrt(rows * t * (1 - t)), 1e-3, rows)
    expected = special.betainc(right, rows - right + 1, t) <= chance
    assert binomial.tail_is_within(right, rows, t, chance).tolist() == expected.tolist()


@pytest.mark.parametrize("rows", [0, 1, 28, 29, 59, 1000, 10**9])
@pytest.mark.parametrize("t", [0.1, 0.9, 0.999])
def test_the_allowed_errors_are_scipys_quantile(rows, t):
    errors = allowed_errors(rows, t, 0.95)
    assert stats.binom.cdf(errors, rows, 1 - t) <= 0.05 < stats.binom.cdf(errors + 1, rows, 1 - t)


def test_error_free_runs_of_the_exact_test():
    assert [planning.error_free_run(Rule(goal, 1)) for goal in (Goal(RECALL, 0.95), Goal(FPR, 0.001))] == [59, 2995]


def shown(case, t, threshold, test="exact"):
    sample = oracle.Sample(case.rows(), case.rule.goal.key, t, case.sampled_by)
    return sample.shows(threshold, test, case.rule.confidence)


@every_design
@every_rate
def test_a_locked_threshold_is_verified_as_the_recounted_rule_does(design, rate):
    for seed in range(12):
        case = Case(seed, design, rate, sizes=(8, 40, 150))
        goal, threshold = case.rule.goal, case.pick(-9.0, -1.0, 0.0, 0.55, 2.0, 99.0)
        with narrowing(on=True):
            found = verify(case.column(), goal, threshold, case.rule.confidence)
        assert found.shown == shown(case, goal.t, threshold)
        t = goal.rate.quoted(found.supports)
        assert t < 1e-6 or shown(case, t - 1e-7, threshold)
        assert not shown(case, t + 1e-7, threshold)
        heaviest = oracle.Sample(case.rows(), rate, goal.t, case.sampled_by).heaviest(threshold)
        if rows := oracle.effective_rows(*oracle.sides(case.rows(), rate, oracle.at(threshold)), heaviest, goal.t):
            assert found.effective_rows == pytest.approx(rows)


@every_design
@every_rate
def test_the_bound_at_many_thresholds_is_that_of_each_threshold_alone(design, rate):
    for seed in range(2):
        case = Case(seed, design, rate, sizes=(400,))
        thresholds, rule = np.linspace(5, -3, 7), case.rule
        alone = [verify(case.column(), rule.goal, each, rule.confidence, rule.bound).supports for each in thresholds]
        together = states_at(case.column(), rule.goal.rate, thresholds).supported(rule.bound, rule.confidence)
        assert rule.goal.rate.quoted(together) == pytest.approx(alone)


@every_design
@every_rate
def test_the_best_point_supports_the_best_level_that_has_a_threshold(design, rate):
    for seed in range(8):
        case = Case(seed, design, rate, sizes=(300,))
        case.floor, kind = min(case.floor, 0), RATES[rate]
        best, calibrator = best_point(case.column(), case.rule), Calibrator(case.column())
        t = kind.quoted(best.supports)
        if t > 0.02 and best.tally.support >= case.rule.min_support:
            assert calibrator.trial(case.rule.at(kind.quoted(t - 0.002))).threshold is not None
            assert t > 0.98 or calibrator.trial(case.rule.at(kind.quoted(t + 0.015))).threshold is None


@every_design
def test_the_curve_and_its_area_agree_with_the_rows(design):
    for seed in range(6):
        case = Case(seed, design, "precision", sizes=(90,))
        rows, curve = case.rows(), curves.curve_of(case.column())
        score, truth, _, _, weight = map(np.array, zip(*rows, strict=True))
        assert curve.tp.tolist() == [(truth & (score >= each)).sum() for each in curve.threshold]
        assert curve.fp_weight == pytest.approx([weight[~truth & (score >= each)].sum() for each in curve.threshold])
        assert curves.auc(case.column()) == pytest.approx(roc_auc_score(truth, score.clip(-99), sample_weight=weight))


@pytest.mark.parametrize("design", ["plain", "copies", "groups and weights"])
@every_rate
def test_a_locked_threshold_is_verified_on_each_half_sample(design, rate):
    for seed in range(6):
        case = Case(seed, design, rate, sizes=(60,))
        rule, fires = case.rule, oracle.at(1.0)
        trials = locked_trials(case.column(), [rule], 1.0, case.halves())
        heaviest = oracle.Sample(case.rows(), rate, rule.goal.t, case.sampled_by).heaviest(1.0)
        for replicate in range(0, 64, 9):
            rows, trial = case.rows(replicate), trials[replicate]
            met = oracle.shows(*oracle.sides(rows, rate, fires), heaviest, rule.goal.t, "exact", rule.confidence)
            assert (trial.threshold == 1.0) == (met and oracle.support(rows, fires) >= rule.min_support)
            assert list(trial.held_out) == pytest.approx(
                [oracle.weights_in(rows, o, fires).total() for o in oracle.CELLS], abs=1e-9
            )


def separated(positives, negatives, gap=9.0, negative_weight=None, copies=1, unscored=0):
    truth = np.arange(positives + negatives) < positives
    score = np.random.default_rng(0).normal(truth * gap)
    score[:unscored] = -np.inf
    group = np.arange(len(truth)).repeat(copies)
    weights = None if negative_weight is None else np.where(truth, 1.0, negative_weight)[group]
    population = Population(group % 5, 5, groups=group, weights=weights)
    return ClassScores(score[group], None, np.flatnonzero(truth[group]), population, -math.inf)


def passes(column, rule):
    return None not in Calibrator(column).trial(rule).fold_thresholds


def test_with_sampled_negatives_the_advice_is_more_negatives_and_it_works():
    rule = Rule(Goal(PRECISION, 0.95), 20)
    more, kind = more_labels(separated(500, 1000, negative_weight=50), rule, 0.1)
    assert not passes(separated(500, 1000, negative_weight=50), rule)
    assert kind == "negatives"
    assert passes(separated(500, 1000 + more, negative_weight=50_000 / (1000 + more)), rule)


def test_with_copies_the_advice_is_more_groups_and_it_works():
    rule = Rule(Goal(PRECISION, 0.9), 20)
    more, kind = more_labels(separated(10, 90, copies=10), rule, 0.1)
    assert kind == "groups"
    assert passes(separated(10 + more // 10, 90, copies=10), rule)


def test_a_recall_goal_asks_for_the_error_free_run_with_room_for_uneven_folds():
    assert more_labels(separated(30, 100), Rule(Goal(RECALL, 0.95), 20), 0.1) == (54, "positives")


def test_a_false_positive_goal_asks_for_negatives_or_for_support():
    assert more_labels(separated(100, 1000), Rule(Goal(FPR, 0.001), 20), 0.1) == (2900, "negatives")
    assert more_labels(separated(5, 1000), Rule(Goal(FPR, 0.01), 20), 0.1) == (20, "positives")


@pytest.mark.parametrize(
    ("goal", "options"),
    [
        (Goal(RECALL, 0.9), {"unscored": 100}),
        (Goal(FPR, 0.001), {"gap": 0.0}),
        (Goal(PRECISION, 0.9), {"gap": 0.5, "negative_weight": 3}),
    ],
)
def test_no_labels_are_advised_for_a_poor_model(goal, options):
    assert more_labels(separated(500, 5000, **options), Rule(goal, 20), 0.1) is None


def test_the_labels_for_a_locked_threshold_show_it_about_four_times_in_five():
    goal = Goal(RECALL, 0.9)
    more, _ = labels_to_show(separated(100, 100, unscored=6), goal, 4.5, 0.95)
    assert stats.binom.cdf(allowed_errors(100 + more, 0.9, 0.95), 100 + more, 0.06) == pytest.approx(0.8, abs=0.06)
    assert labels_to_show(separated(100, 100, unscored=10), goal, 4.5, 0.95) is None


@every_design
@every_rate
def test_advice_is_given_for_any_small_class(design, rate):
    for seed in range(15):
        case = Case(seed, design, rate, sizes=(3, 12, 60))
        for advice in (
            more_labels(case.column(), case.rule, 0.1),
            labels_to_show(case.column(), case.rule.goal, 1, 0.9),
        ):
            assert advice is None or advice.more > 0
        best = best_point(case.column(), case.rule)
        assert (best is None) == (not (case.score[case.known] > case.floor).any())


@pytest.mark.parametrize("misses", [0, 1, 2])
def test_ten_rows_at_a_locked_threshold_neither_blame_nor_flatter_the_model(misses):
    more, _ = labels_to_show(separated(10, 100, unscored=misses), Goal(RECALL, 0.9), 4.5, 0.95)
    assert stats.binom.cdf(allowed_errors(10 + more, 0.9, 0.95), 10 + more, 0.05) >= 0.8
