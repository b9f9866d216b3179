"""What is read off a class's curve: locked and shipped thresholds, slices, and the best point of a diagnosis."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_curve

from tests.stats import design_oracle as oracle
from tests.stats.cases import Case, every_design, every_rate, gate_cases, level_of

pytestmark = pytest.mark.usefixtures("without_fragility")


@every_design
@every_rate
def test_a_locked_threshold_is_verified_as_the_recounted_rule_does(project, design, rate):
    cases = [Case(seed, design, rate, sizes=(8, 40, 100)) for seed in range(12)]
    for case in cases:
        case.locked = case.pick(-9.0, -1.0, 0.0, 0.55, 0.55, 2.0, 99.0)
        case.min_support = case.pick(1, 4)
    cases.append(easy := Case(12, design, rate, sizes=(100,)))
    easy.locked, easy.t = 0.0, 0.1
    results = gate_cases(project, cases)
    for case, found in zip(cases, results, strict=True):
        rows, fires = case.rows(), oracle.at(case.locked)
        sample = oracle.Sample(rows, rate, case.t, case.sampled_by)
        shown = sample.shows(case.locked, "exact", case.confidence)
        shown = shown and (rate == "precision" or oracle.beats_chance(rows, fires, case.confidence))
        assert (found["failed"] == []) == (shown and oracle.support(rows, fires) >= case.min_support)
        assert found["held_out"] == oracle.counts(rows, fires)
        if worth := oracle.effective_rows(*oracle.sides(rows, rate, fires), sample.heaviest(case.locked), case.t):
            assert found["effective_rows"] == pytest.approx(worth)
    assert {found["status"] for found in results} == {"pass", "fail"}


@every_design
def test_a_shipped_threshold_is_counted_on_all_rows(project, design):
    cases = [Case(seed, design, "precision") for seed in range(8)]
    for case in cases:
        case.extra = {"shipped_threshold": case.pick(-1.0, 0.0, 1.0, 2.5, 99.0)}
    for case, found in zip(cases, gate_cases(project, cases), strict=True):
        fires = oracle.at(case.extra["shipped_threshold"])
        expected = oracle.counts(case.rows(), fires) | oracle.rates(case.rows(), fires)
        assert {key: found["shipped"][key] for key in expected} == pytest.approx(expected)


@every_design
@every_rate
def test_each_slice_is_counted_and_bounded_as_its_own_rows_are(project, design, rate):
    cases, compared = [Case(seed, design, rate, sizes=(90,)) for seed in range(8)], 0
    for case in cases:
        case.extra, case.t, case.min_support = {"slices": ["site"]}, 0.53, 1
    for case, found in zip(cases, gate_cases(project, cases), strict=True):
        fires, test = oracle.held_out(found["fold_thresholds"]), "wilson" if rate == "precision" else "exact"
        for cell in found["slices"]:
            sites = case.site[case.samples()]
            own = [row for row, site in zip(case.rows(), sites, strict=True) if str(site) == cell["value"]]
            expected = oracle.counts(own, fires) | oracle.rates(own, fires)
            assert {key: cell[key] for key in expected} == pytest.approx(expected)
            if cell["upper"] is not None:
                # The slices of a layer share one allowance for false alarms.
                tested = sum(other["upper"] is not None for other in found["slices"])
                confidence = 1 - (1 - case.confidence) / tested
                right, wrong = oracle.sides(own, rate, fires)
                best = level_of(rate, cell["upper"])
                assert not oracle.refutes(right, wrong, best - 1e-6, test, confidence)
                assert best > 1 - 1e-6 or oracle.refutes(right, wrong, best + 1e-6, test, confidence)
                compared += 1
    assert compared >= 6


@pytest.mark.parametrize("goal", ["recall: 0.5", "fpr: 0.5"])
def test_the_best_case_of_a_slice_is_scipys_exact_interval(project, goal):
    sizes = [80, 30, 20, 870]
    rows = {"label": np.repeat([1, 0, 1, 0], sizes), "score": np.repeat([0.9, 0.9, 0.1, 0.1], sizes), "site": "east"}
    pl.DataFrame(rows).write_csv("s.csv")
    project.write("shipgate.yaml", f"layers: {{m: {{scores: s.csv, threshold: 0.5, slices: [site], {goal}}}}}")
    found = project.run().classes["positive"]["slices"][0]["upper"]
    recall, fpr = binomtest(80, 100).proportion_ci(0.9), binomtest(30, 900).proportion_ci(0.9)
    assert found == pytest.approx(recall.high if "recall" in goal else fpr.low)


@every_design
@every_rate
def test_the_best_point_supports_the_best_level_that_has_a_threshold(project, design, rate):
    cases, compared = [Case(seed, design, rate, sizes=(300,)) for seed in range(5)], 0
    for case in cases:
        case.floor, case.t, case.min_support = min(case.floor, 0), 0.9999, 1
    for case, found in zip(cases, gate_cases(project, cases), strict=True):
        best = level_of(rate, found["diagnosis"]["best"]["supports"])
        if best > 0.02:
            assert case.calibrate(**{rate: level_of(rate, best - 0.002)}).threshold is not None
            assert best > 0.98 or case.calibrate(**{rate: level_of(rate, best + 0.015)}).threshold is None
            compared += 1
    assert compared >= 2


@every_design
def test_the_curve_agrees_with_scikit_learn(design):
    for seed in range(6):
        case = Case(seed, design, "precision", sizes=(90,))
        case.score = case.score.clip(-99)
        score, truth, _, _, weight = map(np.array, zip(*case.rows(), strict=True))
        expected = precision_recall_curve(truth, score, sample_weight=weight)
        for ours, theirs in zip(case.calibrate().curve(), expected, strict=True):
            assert ours == pytest.approx(theirs)


def test_the_best_point_of_a_class_that_no_score_finds_does_not_follow_the_order_of_rows(project):
    rng = np.random.default_rng(0)
    truth = np.arange(20_000) < 5
    frame = pl.DataFrame({"id": np.arange(20_000), "label": truth, "score": rng.random(20_000) * ~truth})
    project.write("shipgate.yaml", "layers: {m: {scores: s.parquet, recall: 0.9}}")
    for order in (np.arange(20_000), rng.permutation(20_000)):
        frame[order].write_parquet("s.parquet")
        assert project.run().classes["positive"]["diagnosis"]["best"]["threshold"] == frame["score"][5:].min()
