import importlib.util
import math

import numpy as np
import pytest
from scipy.stats import binomtest

from pytest_shipgate.stats import decisions
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Goal
from pytest_shipgate.stats.kernel.calibration import Calibrator
from pytest_shipgate.stats.population import Population
from pytest_shipgate.stats.tally import Tally
from tests.stats import design_oracle as oracle
from tests.stats.cases import DESIGNS, RATES, Case, narrowing

SEEDS = 20
every_design = pytest.mark.parametrize("design", DESIGNS)
every_rate = pytest.mark.parametrize("rate", RATES)


def assert_equal(found, outcomes, expected):
    assert found.threshold == expected["threshold"]
    assert found.fold_thresholds == expected["fold_thresholds"]
    assert found.recall_swing == pytest.approx(expected["recall_swing"])
    assert found.refuted == expected["refuted"]
    assert list(outcomes) == pytest.approx(expected["held_out"], abs=1e-9)


@every_design
@every_rate
def test_a_calibration_equals_the_recounted_rule(design, rate):
    thresholds = 0
    for seed in range(SEEDS):
        case = Case(seed, design, rate)
        expected = case.expected(case.rows())
        for narrowed in (False, True):
            with narrowing(on=narrowed):
                found, trial = (
                    Calibrator(case.column()).calibrate(case.rule),
                    Calibrator(case.column()).trial(case.rule),
                )
            assert_equal(found, found.held_out.outcomes, expected)
            assert_equal(trial, trial.held_out, expected)
        thresholds += found.threshold is not None
    assert thresholds >= 2


@pytest.mark.parametrize("design", ["plain", "groups", "copies", "groups and weights"])
@every_rate
def test_each_half_sample_is_the_calibration_of_its_rows_twice_over(design, rate):
    compared = 0
    for seed in range(SEEDS // 2):
        case = Case(seed, design, rate, sizes=(50,))
        if case.weights is not None:  # the heaviest row is that of the whole file, so let each half have it
            case.weights[:] = np.where(case.truth, 1, 2.5)
            case.sampled_by = None
            case.population = Population(case.fold, case.folds, None, case.population.groups, case.weights)
        with narrowing(on=seed % 2):
            trials = list(Calibrator(case.column(), case.halves()).trials(case.rule))
        for replicate in (0, 29, 63):
            rows = case.rows(replicate)
            if all(len({row.fold for row in rows if row.truth == truth}) > 1 for truth in (False, True)):
                assert_equal(trials[replicate], trials[replicate].held_out, case.expected(rows))
                compared += 1
    assert compared >= 3


@every_rate
def test_counted_half_samples_are_the_same_at_their_own_prevalence(rate):
    for seed in range(4):
        case = Case(seed, "counted", rate, sizes=(90,), prevalences=(None,))
        column = case.column()
        plain = list(Calibrator(column, case.halves()).trials(case.rule))
        case.prevalence = column.positive_count / (column.positive_count + column.negative_count)
        weighed = Calibrator(case.column(), case.halves()).trials(case.rule)
        for found, expected in zip(weighed, plain, strict=True):
            assert_equal(found, found.held_out, expected._asdict())


@every_design
@every_rate
def test_narrowing_and_reuse_never_change_a_large_calibration(design, rate):
    for seed in range(2):
        case = Case(seed, design, rate, sizes=(6000,))
        shared = Calibrator(case.column())
        for t in (0.95, 0.6, 0.8):
            rule = case.rule.at(RATES[rate].quoted(t))
            with narrowing(on=False):
                expected = Calibrator(case.column()).trial(rule)
            found = shared.trial(rule)
            assert_equal(found, found.held_out, expected._asdict())


@pytest.mark.parametrize("design", ["plain", "counted", "groups"])
@every_rate
def test_levels_that_are_tried_together_come_out_as_they_do_alone(design, rate):
    for seed in range(6):
        case = Case(seed, design, rate, sizes=(30, 300, 3000), prevalences=(None,))
        case.truth &= case.rng.random(len(case.truth)) < case.pick(1, 0.05)
        levels = [RATES[rate].quoted(t / 100) for t in range(99, 0, -7 if design == "groups" else -3)]
        alone = [Calibrator(case.column()).trial(case.rule.at(level)) for level in levels]
        for found, expected in zip(Calibrator(case.column()).trials_at(case.rule, levels), alone, strict=True):
            assert_equal(found, found.held_out, expected._asdict())


@every_rate
def test_half_samples_that_are_used_again_come_out_as_fresh_ones(rate):
    for seed in range(6):
        case = Case(seed, "plain", rate, sizes=(200,), prevalences=(None,))
        shared = Calibrator(case.column(), case.halves())
        for t in (0.4, 0.99, 0.8, 0.6):
            rule = case.rule.at(RATES[rate].quoted(t))
            assert list(shared.trials(rule)) == list(Calibrator(case.column(), case.halves()).trials(rule))


@pytest.fixture
def reference(corpus):
    if not (path := corpus.parent / "reference.py").exists():
        pytest.skip("there is no reference.py beside the corpus")
    spec = importlib.util.spec_from_file_location("reference", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.mark.parametrize("design", ["plain", "groups", "copies", "weights", "groups and weights"])
@every_rate
def test_a_calibration_equals_the_reference(reference, design, rate):
    for seed in range(100, 100 + SEEDS // 3):
        case = Case(seed, design, rate, sizes=(40,))
        rule, rows = case.rule._replace(trim=False), case.rows()
        theirs = [reference.Row(row.truth, row.score, row.group, row.weight) for row in rows]
        options = {"strict": rule.method == "strict", "confidence": rule.confidence, "floor": case.floor}
        options |= {"sampled_by": case.sampled_by, "min_support": rule.min_support}
        folds = {row.group: row.fold for row in rows}
        found = Calibrator(case.column()).calibrate(rule)
        assert found.threshold == reference.operating_point(theirs, rate, rule.goal.level, **options)
        expected = reference.out_of_fold(theirs, folds, case.folds, rate, rule.goal.level, **options)
        assert (found.fold_thresholds, found.refuted) == expected


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("goal", [Goal(RECALL, 0.9), Goal(FPR, 0.05)], ids=["recall", "fpr"])
def test_a_threshold_is_the_last_that_scipys_exact_test_accepts(seed, goal):
    rng = np.random.default_rng(seed)
    truth = rng.random(size := int(rng.integers(300, 9000))) < 0.4
    score = rng.normal(2.0 * truth).round(3)
    column = ClassScores(score, None, np.flatnonzero(truth), Population(np.arange(size) % 5, 5), -math.inf)
    threshold = Calibrator(column).calibrate(Rule(goal, 20)).threshold
    own = score[truth == (goal.rate == RECALL)]

    def p_value(threshold):
        right = (own >= threshold) == (goal.rate == RECALL)
        return binomtest(int(right.sum()), len(own), goal.t, alternative="greater").pvalue

    further = own[own > threshold].min() if goal.rate == RECALL else score[score < threshold].max()
    assert p_value(threshold) <= 0.05
    assert p_value(further) > 0.05


@every_design
def test_each_slice_is_tallied_as_its_own_rows_are(design):
    for seed in range(SEEDS):
        case = Case(seed, design, "precision")
        codes = case.rng.permutation(len(case.score)) % 3
        thresholds = [case.pick(None, -0.5, 1.0, 1.0) for _ in range(case.folds)]
        tallies = decisions.tally_slices(case.column(), thresholds, decisions.Slicing(case.population, codes, 3))
        rows, fires = case.rows(), oracle.held_out(thresholds)
        for code, tally in enumerate(tallies):
            own = [row for row, sample in zip(rows, case.samples, strict=True) if codes[sample] == code]
            cells = oracle.CELLS.values()
            assert list(tally[:4]) == [sum((row.truth, fires(row)) == cell for row in own) for cell in cells]
            assert tally.support == oracle.support(own, fires)
            assert list(tally.outcomes) == pytest.approx(
                [oracle.weights_in(own, o, fires).total() for o in oracle.CELLS]
            )
            for key, rate in RATES.items():
                test = "wilson" if rate == PRECISION else "exact"
                for t in (0.53, 0.91):
                    expected = oracle.refutes(*oracle.sides(own, key, fires), t, test, 0.8)
                    assert tally.refutes(Goal(rate, rate.quoted(t)), 0.8) == expected


@every_design
@every_rate
def test_the_best_case_is_where_refuting_begins(design, rate):
    for seed in range(5):
        case = Case(seed, design, rate)
        tally, kind = decisions.tally_at(case.column(), 1.0), RATES[rate]
        t = kind.quoted(tally.best_case(kind, 0.9))
        assert not tally.refutes(Goal(kind, kind.quoted(t - 1e-6)), 0.9)
        assert t == 1 or tally.refutes(Goal(kind, kind.quoted(t + 1e-6)), 0.9)


def test_the_best_case_of_counts_is_scipys_exact_interval():
    tally = Tally(tp=80, fp=30, fn=20, tn=870, support=110)
    assert tally.best_case(RECALL, 0.95) == pytest.approx(binomtest(80, 100).proportion_ci(0.9).high)
    assert tally.best_case(FPR, 0.95) == pytest.approx(binomtest(30, 900).proportion_ci(0.9).low)


def test_copies_add_no_evidence():
    truth = np.arange(207) < 7
    found = []
    for copies in (1, 10):
        group = np.arange(207).repeat(copies)
        population = Population(group % 5, 5, groups=group)
        column = ClassScores(truth[group] + 1.0, None, np.flatnonzero(truth[group]), population, 0.0)
        found.append([Calibrator(column).calibrate(Rule(Goal(PRECISION, t), 5)).threshold for t in (0.7, 0.9)])
    assert found == [[2.0, None], [2.0, None]]


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_only_the_ratios_of_weights_matter(unit):
    case = Case(1, "groups and weights", "precision", sizes=(900,))
    rule = Rule(Goal(PRECISION, 0.3), 5)
    expected = Calibrator(case.column()).calibrate(rule)
    case.population = Population(case.fold, case.folds, None, case.group, case.weights * unit, case.sampled_by)
    assert expected.threshold is not None
    assert Calibrator(case.column()).calibrate(rule)[:2] == expected[:2]


@every_design
def test_a_class_that_no_sample_is_judged_for_has_nothing(design):
    case = Case(0, design, "precision")
    case.known[:] = False
    found = Calibrator(case.column()).calibrate(case.rule)
    assert found.threshold is None
    assert found.held_out[:5] == (0, 0, 0, 0, 0)
