"""A review tier through real runs: the policy, waivers, adoption, the baseline and cascades."""

import json

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import calibrate
from pytest_shipgate.policy import load_policy

pytestmark = pytest.mark.usefixtures("without_fragility")

TIER = "review: {recall: 0.9}\n"
BASELINE = "baseline: base.json\n"
POLICY = "--shipgate-report=policy:live.json"


def write(project, buried=0, crowd=0, name="drums.csv"):
    """Of 500 positives, 300 are clear and 200 lie among 100 negatives. `buried` of those sink under all others.

    `crowd` more of the 2,000 negatives join the 100.
    """
    runs = [(300, 1, 0.9), (200 - buried, 1, 0.5), (buried, 1, 0), (100 + crowd, 0, 0.5), (1900 - crowd, 0, 0.1)]
    rows = [(label, score) for size, label, score in runs for _ in range(size)]
    frame = pl.DataFrame(rows, schema={"label": int, "score": float}, orient="row").with_row_index("id")
    frame.with_columns(fold=pl.col("id") % 5).write_csv(project.path / name)


@pytest.fixture
def gate(project):
    write(project)
    project.configure(TIER, BASELINE)
    return project


def only(run):
    return run.classes["positive"]


def decided(score, **options):
    return load_policy("live.json", **options).decide("drums", {"positive": score})


def test_a_run_ships_both_thresholds_half_way_and_grades_that_policy_later(gate):
    gate.configure(TIER + "max_review_rate: 0.12")
    run = gate.run(POLICY)
    assert run.ret == 0
    assert only(run)["review"] == {"threshold": 0.5, "rate": pytest.approx(0.12), "precision": 5 / 6, "recall": 1}
    assert run.report["layers"][0]["review_rate"] == pytest.approx(0.12)
    assert "12.0% go to review" in run.text
    assert [decided(score) for score in (0.7, 0.69, 0.3, 0.29)] == [
        [("positive", "act")],
        *[[("positive", "review")]] * 2,
        [],
    ]
    gate.configure(TIER + "shipped_policy: live.json")
    assert only(gate.run())["shipped"]["threshold"] == 0.7


def test_the_review_tier_in_production_is_held_to_its_goal_and_its_budget(gate):
    def message(keys):
        gate.configure(keys + "shipped_policy: live.json")
        return only(gate.run())["message"]

    gate.configure(TIER)
    gate.run(POLICY)
    assert message(TIER) is None
    assert "It sends 12.0% of the rows to review" in message("review: {recall: 0.5}\nmax_review_rate: 0.1\n")
    rows = pl.read_csv(gate.path / "drums.csv")
    rows.with_columns(pl.col("score").replace(0.5, 0.2)).write_csv(gate.path / "drums.csv")
    assert "With review from 0.3 it has 300 of 500 positives found" in message(TIER)
    assert message("") is None
    assert "Production sends rows of 'positive' to review" in gate.run().text


def test_a_gate_without_these_keys_says_nothing_of_them(gate):
    gate.configure()
    run = gate.run("-v", "--shipgate-report=md:out.md")
    assert only(run)["review"] is None
    assert "review" not in run.text + gate.read("out.md")


def test_the_reports_give_both_thresholds_and_the_plots_shade_the_band_between_them(gate):
    gate.configure(TIER + "max_review_rate: 0.1")
    run = gate.run("--shipgate-report=md:out.md", "--shipgate-report=html:out.html")
    assert "positive recall 90% 0.9 0.5 12.0% 10% 83.3% 100.0%" in run.text
    assert "| 0.9 | 0.5 | 12.0% | 10% |" in " ".join(gate.read("out.md").split())
    assert "12.0% of the rows go to review" in gate.read("out.html")
    rows = pl.read_csv(gate.path / "drums.csv")
    figure = calibrate(rows["label"], rows["score"], precision=0.9, review={"recall": 0.9}).plot()
    assert [trace.x for trace in figure.data if getattr(trace, "fill", None)] == [(0.5, 0.5, 0.9, 0.9)] * 2


def test_a_waived_tier_is_left_out_of_a_policy_that_still_acts_and_that_must_be_loaded_as_partial(gate):
    gate.configure(TIER + "max_review_rate: 0.1\nwaive: {reason: too few people}")
    run = gate.run(POLICY)
    assert (run.ret, only(run)["failed"], json.loads(gate.read("live.json"))["format"]) == (0, ["review"], 1)
    assert "leaves out the review tier of 'positive'" in run.text
    assert (decided(0.9, partial=True), decided(0.5, partial=True)) == ([("positive", "act")], [])
    with pytest.raises(ValueError, match="the review tier of 'positive'"):
        decided(0.9)


def test_a_class_over_its_budget_does_not_ship_and_production_is_held_to_the_budget_too(gate):
    gate.configure("max_fire_rate: 0.1\nwaive: {reason: busy}")
    assert gate.run(POLICY).ret == 0
    assert json.loads(gate.read("live.json"))["layers"] == {"drums": {}}
    gate.configure("max_fire_rate: 0.2\nshipped_threshold: 0.5")
    assert "It fires on 24.0% of the rows, and `max_fire_rate` is 20%" in only(gate.run())["message"]
    gate.configure("max_fire_rate: 0.25\nshipped_threshold: 0.5")
    assert "max_fire_rate" not in only(gate.run())["message"]
    gate.configure("max_fire_rate: 0.1")
    assert "At 90% precision, it fires on 12.0% of the rows" in only(gate.run())["message"]


def test_adoption_excuses_a_tier_that_is_behind_until_it_gets_worse(gate):
    gate.configure(TIER + "max_review_rate: 0.05", BASELINE)
    assert "--shipgate-adopt" in gate.run("--shipgate-update").text
    assert gate.run("--shipgate-adopt").ret == 0
    assert gate.run(POLICY).ret == 0
    assert (decided(0.9, partial=True), decided(0.5, partial=True)) == ([("positive", "act")], [])
    write(gate, crowd=300)
    run = gate.run()
    assert (run.ret, only(run)["failed"]) == (1, ["review", "regression"])


def test_an_adopted_gate_keeps_a_tier_whose_goal_is_likely_and_fails_one_that_it_loses(gate):
    gate.configure(TIER + "regression_margin: 0.5", BASELINE)
    write(gate, buried=30)
    assert only(gate.run("--shipgate-adopt"))["status"] == "pass"
    write(gate, buried=41)  # 459 of 500 do not show 90%
    run = gate.run(POLICY)
    assert (run.ret, only(run)["failed"], decided(0.5)) == (0, ["review"], [("positive", "review")])
    assert "review tier is kept" in run.text
    write(gate, buried=60)
    run = gate.run()
    assert run.ret == 1
    assert "has lost its review tier since the baseline" in only(run)["message"]
    assert gate.run("--shipgate-update").ret == 0
    assert gate.run().ret == 0


def test_a_tier_is_not_kept_under_a_harder_goal_than_it_showed(gate):
    gate.configure(TIER, BASELINE)
    write(gate, buried=30)
    assert gate.run("--shipgate-adopt").ret == 0
    gate.configure("review: {recall: 0.925}", BASELINE)  # 470 of 500 make that likely, and do not show it
    run = gate.run("--shipgate-update", POLICY)
    assert ("review tier is kept" in run.text, decided(0.5, partial=True)) == (False, [])


def test_a_tier_that_fails_after_a_drop_is_not_told_to_label_more(gate):
    assert gate.run("--shipgate-update").ret == 0
    write(gate, buried=150)
    message = only(gate.run())["message"]
    assert ("Deal with the drop first" in message, "Label more" in message) == (True, False)


def test_a_tier_that_fails_without_a_drop_is_told_its_cause(gate):
    write(gate, buried=41)
    message = only(gate.run("--shipgate-update"))["message"]
    assert ("too few labels" in message, "Deal with the drop" in message) == (True, False)


@pytest.mark.parametrize(("crowd", "status"), [(10, 0), (60, 1)])
def test_an_adopted_gate_keeps_a_tier_until_its_budget_is_refuted(gate, crowd, status):
    gate.configure(TIER + "max_review_rate: 0.12\nregression_margin: 0.5", BASELINE)
    assert gate.run("--shipgate-adopt").ret == 0
    write(gate, crowd=crowd)
    run = gate.run()
    assert (run.ret, only(run)["failed"]) == (status, ["review", "regression"][: 1 + status])


@pytest.mark.parametrize("lock", ["", "threshold: 0.8\n"])
def test_recall_that_is_lost_only_at_the_review_threshold_fails_regression(gate, lock):
    gate.configure(lock + TIER, BASELINE)
    assert gate.run("--shipgate-update").ret == 0
    stored = gate.read("base.json")
    assert (gate.run().ret, gate.run("--shipgate-update").ret, gate.read("base.json")) == (0, 0, stored)
    write(gate, buried=30)
    run = gate.run()
    assert only(run)["failed"] == ["regression"]
    assert only(run)["regression"]["tested"].startswith("recall with review")


def test_removing_the_key_fails_against_a_ref_until_the_loss_is_waived(gate):
    gate.run("--shipgate-update")
    gate.commit()
    gate.configure(top=BASELINE)
    assert gate.run("--shipgate-update").ret == 0
    run = gate.run("--shipgate-against=main")
    assert only(run)["failed"] == ["regression"]
    assert "has lost its review tier since main" in only(run)["message"]
    assert "drums: `review` went from {recall: 0.9} to none" in run.report["review"]
    gate.configure("waive: {reason: no reviewers, checks: [regression]}", BASELINE)
    assert gate.run("--shipgate-against=main").ret == 0


def test_an_easier_review_goal_hides_no_drop_from_a_ref(gate):
    gate.run("--shipgate-update")
    gate.commit()
    gate.configure("review: {recall: 0.5}", BASELINE)
    write(gate, buried=30)
    gate.run("--shipgate-update")
    assert only(gate.run("--shipgate-against=main"))["regression"]["state"] == "dropped"


def test_a_cascade_passes_on_only_the_rows_that_are_acted_on(gate):
    rows = pl.read_csv(gate.path / "drums.csv")
    rows.with_columns(score=np.where(rows["label"], 0.8, 0.2)).write_csv(gate.path / "later.csv")
    later = "  later: {scores: later.csv, precision: 0.9, after: {layer: drums, class: positive}}\n"
    gate.configure(TIER)
    gate.write("shipgate.yaml", gate.read("shipgate.yaml") + later)
    assert gate.run().report["layers"][1]["classes"][0]["held_out"] == {"tp": 300, "fp": 0, "fn": 200, "tn": 2000}
