"""The `slices` check."""

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import calibrate
from tests import oracle
from tests.checks.rows import NEGATIVES, bells, write
from tests.conftest import drums
from tests.helpers import by_name, gate

pytestmark = pytest.mark.usefixtures("without_fragility")


def test_a_slice_counts_the_rows_that_tie_with_the_threshold(project):
    write(project, [(200, 1, 0.9), (5, 0, 0.9), NEGATIVES], "slices: [site]")
    (cell,) = project.run().classes["positive"]["slices"]
    assert (cell["tp"], cell["fp"], cell["fn"]) == (200, 5, 0)


@pytest.mark.parametrize(("wrong", "status"), [(20, "fail"), (19, "inconclusive")])
def test_a_slice_is_judged_from_exactly_min_support_rows(project, wrong, status):
    write(project, [(wrong, 0, 0.9), (1000, 1, 0.9), NEGATIVES], "slices: [site]", ["bad"] * wrong + ["good"] * 1500)
    cells = {cell["value"]: cell["status"] for cell in project.run().classes["positive"]["slices"]}
    assert cells == {"bad": status, "good": "pass"}


@pytest.mark.parametrize(
    ("keys", "failed"),
    [
        ("", []),
        ("classes: {positive: {confidence: 0.6}}", []),
        ("confidence: 0.6\nclasses: {positive: {confidence: 0.95}}", ["slices"]),
    ],
)
def test_a_slice_is_judged_by_its_upper_bound_at_the_confidence_of_the_layer(project, keys, failed):
    runs = [(15, 0, 0.9), (1085, 1, 0.9), NEGATIVES]
    write(project, runs, f"slices: [site]\n{keys}", ["doubtful"] * 100 + ["good"] * 1500)
    assert project.run().classes["positive"]["failed"] == failed


def test_slices_are_judged_held_out_with_a_shared_error_budget(tmp_path):
    row = pl.int_range(pl.len())
    frame = drums(size=6000).with_columns(site=pl.when(row < 15).then(pl.lit("rare")).otherwise(row // 600))
    planted = (pl.col("site") == "4") & (row % 9 == 1)
    frame = frame.with_columns(p_kick=pl.when(planted).then(0.99).otherwise("p_kick"))
    frame.write_csv(tmp_path / "s.csv")
    found = by_name(gate(tmp_path, "scores: s.csv\nslices: [site]"))
    assert [entry["failed"] for entry in found.values()] == [["slices"], [], []]
    cells = {cell["value"]: cell for cell in found["kick"]["slices"]}
    assert [cells[value]["status"] for value in ("4", "5", "rare")] == ["fail", "pass", "inconclusive"]
    thresholds = found["kick"]["fold_thresholds"]
    fired = [
        r["label"] == "kick"
        for r in frame.rows(named=True)
        if r["site"] == "4" and r["p_kick"] >= thresholds[r["fold"]]
    ]
    assert (cells["4"]["tp"], cells["4"]["fp"]) == (sum(fired), len(fired) - sum(fired))
    assert cells["4"]["upper"] == pytest.approx(oracle.wilson(sum(fired), len(fired), 1 - 0.05 / 30, side=1))


def sites(tmp_path, deaf_rows, keys="slices: {site: {min_recall: 0.85}}"):
    truth, score = bells(5, 1000, 1000)
    site = np.where(np.arange(2000) < deaf_rows, "deaf", (np.arange(2000) % 4).astype(str))
    score[:deaf_rows] = -1
    pl.DataFrame({"label": truth, "score": score, "site": site}).write_csv(tmp_path / "s.csv")
    return by_name(gate(tmp_path, f"scores: s.csv\n{keys}"))["positive"]


@pytest.mark.parametrize("rows", [8, 100])
def test_a_site_that_has_gone_deaf_fails_however_small(tmp_path, rows):
    found = sites(tmp_path, rows)
    assert found["failed"] == ["slices"]
    assert f"Where 'site' is 'deaf': 0 of {rows} positives found" in found["message"]


def test_a_slice_too_small_to_judge_is_said_to_be(tmp_path):
    assert [cell["status"] for cell in sites(tmp_path, 1)["slices"]] == [*["pass"] * 4, "inconclusive"]


def test_slices_follow_the_goal_and_a_locked_threshold(tmp_path):
    found = sites(tmp_path, 100, "slices: [site]\nrecall: 0.8\nthreshold: 2.5")
    assert found["failed"] == ["slices"]
    assert sum(cell["tp"] for cell in found["slices"]) == found["held_out"]["tp"]


def test_many_small_slices_at_their_floor_seldom_alarm():
    alarms = 0
    for seed in range(40):
        truth = np.arange(3000) < 2000
        found = truth & (np.random.default_rng(seed).random(3000) < 0.85)
        alarms += (
            "slices" in calibrate(truth, predictions=found, recall=0.85, slices={"s": np.arange(3000) % 100}).failed
        )
    assert alarms <= 2


def two_sites(found, missed, found_elsewhere=800, missed_elsewhere=200, **keys):
    sizes = [found, missed, found_elsewhere, missed_elsewhere, 3000]
    truth, score = np.repeat([1, 1, 1, 1, 0], sizes), np.repeat([0.9, 0, 0.9, 0, 0], sizes)
    site = np.repeat(["here", "here", "there", "there", "there"], sizes)
    return calibrate(truth, score, slices={"site": site}, **{"precision": 0.9} | keys)


def test_a_slice_in_which_none_of_many_positives_is_found_fails_without_any_key(project):
    runs, site = [(60, 1, 0.0), (240, 1, 0.9), NEGATIVES], ["deaf"] * 60 + ["good"] * 740
    write(project, runs, "slices: [site]", site)
    run = project.run()
    assert (run.ret, run.classes["positive"]["failed"]) == (1, ["slices"])
    assert "Where 'site' is 'deaf': 0 of 60 positives found, and the other slices have 100.0% recall." in run.text
    write(project, runs, "slices: {site: {min_recall: 0}}", site)
    assert project.run().ret == 0


@pytest.mark.parametrize(
    ("counts", "failed"),
    [
        ((0, 10), ["slices"]),
        ((0, 9), []),  # too few
        ((1, 300), ["slices"]),  # next to none
        ((60, 240), []),  # low, which is for `min_recall` to judge
        ((0, 20, 100, 900), []),  # at 10% recall, that happens in one slice of eight
        ((0, 300, 100, 900), ["slices"]),
    ],
)
@pytest.mark.parametrize("keys", [{}, {"precision": None, "fpr": 0.01}, {"prevalence": 0.2}])
def test_a_missed_slice_is_tested_against_the_recall_elsewhere(counts, failed, keys):
    assert two_sites(*counts, **keys).failed == failed


def test_one_missed_group_is_no_missed_slice():
    assert two_sites(0, 50, groups=np.maximum(np.arange(4050), 49), max_recall_swing=None).failed == []
