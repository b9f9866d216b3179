"""Every goal with counts, groups, weights and a prevalence, against a rule that is recounted from the rows."""

import importlib.util

import numpy as np
import pytest

from pytest_shipgate import calibrate
from tests.stats import design_oracle as oracle
from tests.stats.cases import Case, every_design, every_rate, gate_cases, level_of

pytestmark = pytest.mark.usefixtures("without_fragility")


@every_design
@every_rate
def test_a_calibration_equals_the_recounted_rule(project, design, rate):
    cases = [Case(seed, design, rate) for seed in range(16)]
    results = gate_cases(project, cases)
    for case, found in zip(cases, results, strict=True):
        expected = case.expected()
        assert found["threshold"] == expected["threshold"]
        assert found["fold_thresholds"] == expected["fold_thresholds"]
        assert found["recall_swing"] == pytest.approx(expected["recall_swing"])
        assert ("held_out" in found["failed"]) == (expected["refuted"] and found["threshold"] is not None)
        fires = oracle.held_out(expected["fold_thresholds"])
        assert found["held_out"] == oracle.counts(case.rows(), fires)
        assert {key: found[key] for key in oracle.SIDES} == pytest.approx(oracle.rates(case.rows(), fires))
    assert sum(found["threshold"] is not None for found in results) >= 2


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
    for seed in range(100, 106):
        case = Case(seed, design, rate, sizes=(40,))
        case.trim = False
        found, level = case.calibrate(), level_of(rate, case.t)
        rows = [reference.Row(row.truth, row.score, row.group, row.weight) for row in case.rows()]
        options = {"strict": case.test == "strict", "confidence": case.confidence, "floor": case.floor}
        options |= {"sampled_by": case.sampled_by, "min_support": case.min_support}
        folds = {row.group: row.fold for row in case.rows()}
        thresholds, refuted = reference.out_of_fold(rows, folds, case.folds, rate, level, **options)
        if case.test != "wilson":  # the reference has no anchored search
            assert found.threshold == reference.operating_point(rows, rate, level, **options)
        assert found.fold_thresholds == thresholds
        assert ("held_out" in found.failed) == (refuted and found.threshold is not None)


@pytest.mark.parametrize(("rate", "level"), [("precision", 0.9), ("recall", 0.8), ("fpr", 0.1)])
def test_a_large_class_whose_weights_are_all_but_equal_gets_the_plain_thresholds(rate, level):
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < 0.3
    score = rng.normal(2.5 * truth)
    weighted = calibrate(truth, score, weights=rng.uniform(1, 1 + 1e-10, 20_000), **{rate: level})
    plain = calibrate(truth, score, **{rate: level})
    assert (weighted.threshold, weighted.fold_thresholds) == (plain.threshold, plain.fold_thresholds)


@pytest.mark.parametrize("copies", [1, 10])
def test_copies_add_no_evidence(copies):
    group = np.arange(207).repeat(copies)
    design = {"groups": group, "folds": group % 5, "min_support": 5}
    found = [calibrate(group < 7, (group < 7) + 1.0, precision=level, **design).threshold for level in (0.6, 0.7)]
    assert found == [2.0, None]


@pytest.mark.parametrize("unit", [1e-48, 1e48])
def test_only_the_ratios_of_weights_matter(unit):
    case = Case(1, "groups and weights", "precision", sizes=(900,))
    case.t = 0.3
    expected = case.calibrate()
    case.weights = case.weights * unit
    found = case.calibrate()
    assert expected.threshold is not None
    assert (found.threshold, found.fold_thresholds) == (expected.threshold, expected.fold_thresholds)
