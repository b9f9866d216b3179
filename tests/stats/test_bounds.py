import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from pytest_shipgate import calibrate
from pytest_shipgate.stats.bounds import (
    incomplete_beta,
    log_evidence,
    tail_is_within,
    wilson_lower,
    wilson_upper,
    z_score,
)


@pytest.mark.parametrize(
    ("tp", "fired", "bound"), [(19, 20, 0.80397), (190, 200, 0.91810), (51, 51, 0.94961), (52, 52, 0.95054), (0, 0, 0)]
)
def test_known_lower_bounds(tp, fired, bound):
    assert wilson_lower(tp, fired, z_score(0.95)) == pytest.approx(bound, abs=5e-6)


@given(st.integers(1, 5000), st.floats(0, 1), st.sampled_from([0.8, 0.95, 0.999]))
def test_bounds_agree_with_scipy(fired, share, confidence):
    tp, z = round(share * fired), z_score(confidence)
    interval = stats.binomtest(tp, fired).proportion_ci(2 * stats.norm.cdf(z) - 1, method="wilson")
    assert z == pytest.approx(stats.norm.ppf(confidence), abs=5e-4)
    assert (wilson_lower(tp, fired, z), wilson_upper(tp, fired, z)) == pytest.approx(interval, abs=1e-9)


@pytest.mark.parametrize(("tp", "fp", "evidence"), [(38, 0, 19.294), (39, 0, 21.048), (190, 10, 9.812)])
def test_known_strict_evidence(tp, fp, evidence):
    assert np.exp(log_evidence(tp, fp, 0.9)) == pytest.approx(evidence, abs=5e-4)


@pytest.mark.parametrize(("right", "wrong", "threshold"), [(10**8, 0, 0.9), (10**5, 10**8, None)])
def test_strict_evidence_does_not_overflow(project, right, wrong, threshold):
    rows = "".join(f"{fold},1,0.9,{right}\n{fold},0,0.9,{wrong or 1}\n{fold},0,0.1,{10**8}\n" for fold in (0, 1))
    project.write("drums.csv", "fold,label,score,n\n" + rows)
    project.configure("columns: {count: n}\nmethod: strict")
    assert project.run().classes["positive"]["threshold"] == threshold


def test_the_incomplete_beta_agrees_with_scipy():
    rng = np.random.default_rng(0)
    for a, b, x in zip(10 ** rng.uniform(-3, 6, 500), 10 ** rng.uniform(-1, 6, 500), rng.random(500), strict=True):
        for point in (x, a / (a + b)):
            assert incomplete_beta(a, b, point) == pytest.approx(special.betainc(a, b, point), abs=1e-8)


@pytest.mark.parametrize("t", [0.01, 0.5, 0.999])
@pytest.mark.parametrize("chance", [0.4, 0.05, 1e-6])
def test_the_exact_test_agrees_with_scipy(t, chance):
    rng = np.random.default_rng(0)
    rows = 10 ** rng.uniform(-1, 6, 1000)
    right = np.clip(rows * t + rng.uniform(-1, 6, 1000) * np.sqrt(rows * t * (1 - t)), 1e-3, rows)
    expected = special.betainc(right, rows - right + 1, t) <= chance
    assert tail_is_within(right, rows, t, chance).tolist() == expected.tolist()


@pytest.mark.parametrize("positives", [28, 29, 59, 1000, 10**9])
@pytest.mark.parametrize("recall", [0.1, 0.9, 0.999])
def test_the_misses_that_a_locked_threshold_is_allowed_are_scipys_quantile(project, positives, recall):
    too_many, layers = int(stats.binom.ppf(0.05, positives, 1 - recall)), ""
    for misses in range(max(too_many - 1, 0), too_many + 1):
        rows = f"1,0.9,{positives - misses},0\n1,0.1,{misses},1\n0,0.1,50,0\n0,0.1,50,1\n"
        project.write(f"{misses}.csv", "label,score,n,fold\n" + rows)
        layers += f"  misses {misses}: {{scores: {misses}.csv, columns: {{count: n}}}}\n"
    project.write("shipgate.yaml", f"defaults: {{recall: {recall}, threshold: 0.5, min_support: 1}}\nlayers:\n{layers}")
    found = [layer["classes"][0]["status"] for layer in project.run().report["layers"]]
    assert found == (["pass", "fail"] if too_many else ["fail"])


@pytest.mark.parametrize(
    ("keys", "fewest"),
    [
        ({"precision": 0.9}, 29),
        ({"precision": 0.95}, 59),
        ({"precision": 0.99}, 299),
        ({"precision": 0.9, "method": "strict"}, 39),
        ({"recall": 0.95}, 59),
        ({"fpr": 0.001}, 2995),
    ],
    ids=str,
)
def test_the_fewest_rows_with_which_a_perfect_model_has_a_threshold(keys, fewest):
    for rows, expected in ((fewest - 1, None), (fewest, 0.9)):
        truth = np.arange(2 * rows) < rows
        assert calibrate(truth, np.where(truth, 0.9, 0.1), **keys).threshold == expected
