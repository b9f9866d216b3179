"""Scores that are no better than chance meet no goal of recall or false-positive rate."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import fisher_exact

from pytest_shipgate import calibrate
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.shares import beats_chance
from tests.checks.rows import bells, judged

pytestmark = pytest.mark.usefixtures("without_fragility")


@pytest.mark.parametrize(
    "goal", ["recall: 0.9", "fpr: 0.05", "recall: 0.8\nthreshold: -1.5", "fpr: 0.2\nthreshold: 1.5"]
)
def test_random_scores_fail_and_get_no_suggestion(project, goal):
    truth, score = bells(0)
    pl.DataFrame({"label": truth, "score": score}).write_csv("s.csv")
    project.write("shipgate.yaml", "layers: {m: {scores: s.csv, " + goal.replace("\n", ", ") + "}}")
    run = project.run()
    found = run.classes["positive"]
    assert (run.ret, found["failed"], found["suggestion"]) == (1, ["reach"], None)
    assert "is no better than chance" in found["message"]


@pytest.mark.parametrize("keys", [{"recall": 0.9}, {"fpr": 0.1}, {"recall": 0.9, "prevalence": 0.01}])
def test_random_scores_fail_on_other_rows_too_and_modest_ones_pass(keys):
    assert not any(calibrate(*bells(0, seed=seed), **keys).passed for seed in range(10))
    assert all(calibrate(*bells(1, seed=seed), **keys).passed for seed in range(5))


@pytest.mark.parametrize(("share", "keys"), [(0.97, {"recall": 0.9}), (1, {"recall": 0.9}), (0.03, {"fpr": 0.1})])
def test_random_hard_labels_fail(share, keys):
    truth, predictions = np.arange(2000) < 500, np.random.default_rng(0).random(2000) < share
    assert calibrate(truth, predictions=predictions, **keys).failed == ["reach"]


def test_a_goal_that_only_firing_on_every_row_meets_gets_the_level_that_beats_chance():
    rows = (800, 1, 0.9), (200, 1, 0.1), (1000, 0, 0.1)
    found = judged(*rows, precision=None, recall=0.9)
    assert (found.failed, found.suggestion.recall) == (["reach"], 0.77)
    assert judged(*rows, precision=None, recall=0.77).passed


def test_scores_that_rank_backwards_are_named_under_a_recall_goal():
    assert calibrate(*bells(-2), recall=0.9).diagnosis.cause == "reversed"


def test_copies_of_random_rows_are_no_evidence_against_chance():
    truth, score = bells(0.15, 100, 100, seed=1)
    copied = np.tile(truth, 50), np.tile(score, 50)
    assert "no better than chance" in calibrate(*copied, recall=0.5, groups=np.arange(10_000) % 200).message


def test_the_test_agrees_with_fishers_away_from_its_level():
    rng = np.random.default_rng(0)
    for _ in range(400):
        positives, negatives = rng.integers(5, 80), rng.integers(5, 2000)
        tp, fp = rng.integers(0, positives + 1), rng.integers(0, negatives + 1)
        p = fisher_exact([[tp, positives - tp], [fp, negatives - fp]], alternative="greater").pvalue
        if not 0.0025 < p < 0.01:
            assert beats_chance(Counts(tp, fp, positives - tp, negatives - fp), 0.95) == (p < 0.005)
