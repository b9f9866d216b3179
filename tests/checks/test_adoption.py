"""Which classes are in the policy from one run to the next: kept, behind, or failing for having left it."""

import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest

from pytest_shipgate.policy import load_policy
from tests.baseline.projects import AGAINST, TOP

POLICY = "--shipgate-report=policy:live.json"
# Of 100 positives, `fraud` finds 60 at a score of 0.9, with so many false positives. The others score as negatives do.
SHOWN, LIKELY, UNLIKELY = 0, 3, 6
# The ranking may fall as far as it likes, so that only leaving the policy can fail `regression`.
LAYER = "scores: rows.csv, precision: 0.9, regression_margin: 0.99"


def score(errors, found=60):
    rows = range(1000)
    fraud = [0.9 if row < found or 500 <= row < 500 + errors else 0.1 for row in rows]
    spam = [0.9 if 100 <= row < 300 else 0.1 for row in rows]
    label = ["fraud" if row < 100 else "spam" if row < 300 else "other" for row in rows]
    columns = {"id": rows, "label": label, "fold": [row % 5 for row in rows], "p_fraud": fraud, "p_spam": spam}
    pl.DataFrame(columns).write_csv("rows.csv")


def configure(project, keys="", layer=LAYER, more=""):
    project.write("shipgate.yaml", f"{TOP}layers:\n  mail: {{{layer}, ignore: [other], {keys}}}\n{more}")


def start(project, flag, keys="", errors=SHOWN, **config):
    configure(project, keys, **config)
    score(errors)
    assert project.run(flag).ret == 0


def stored(project):
    entry = json.loads(project.read("base.json"))["layers"]["mail"]["fraud"]
    return entry.get("behind", False), entry["shipped"]


def standing(run):
    entry = run.classes["fraud"]
    return run.ret, entry["status"], entry["kept"], entry["behind"]


def served():
    return load_policy("live.json").thresholds("mail")


KEPT, BEHIND, RED = (0, "waived", True, False), (0, "waived", False, True), (1, "fail", False, False)


def test_an_adopted_gate_keeps_a_class_whose_goal_is_still_likely(project):
    start(project, "--shipgate-adopt")
    assert stored(project) == (False, True)
    score(LIKELY)
    run = project.run(POLICY)
    assert (standing(run), run.classes["fraud"]["failed"]) == (KEPT, ["reach"])
    assert "though not shown today: 'mail / fraud'." in run.text
    assert run.classes["fraud"]["threshold"] == 0.9
    assert load_policy("live.json").fired("mail", {"fraud": 0.9, "spam": 0.1}) == ["fraud"]
    assert standing(project.run("--shipgate-update")) == standing(project.run()) == KEPT


def test_a_new_class_that_fails_has_not_left_the_policy(project):
    start(project, "--shipgate-update")
    project.write("rows.csv", project.read("rows.csv").replace("fraud", "theft").replace("0.9,0.1", "0.1,0.1"))
    assert project.run().classes["theft"]["failed"] == ["reach"]


def test_a_class_that_is_kept_within_its_budget_fails_no_other_check(project):
    def crowd(negatives):
        doubtful = pl.col("id").is_between(56, 75) | pl.col("id").is_between(500, 499 + negatives)
        score(0, found=56)
        pl.read_csv("rows.csv").with_columns(p_fraud=pl.when(doubtful).then(0.5).otherwise("p_fraud")).write_csv(
            "rows.csv"
        )

    configure(project, "classes: {fraud: {recall: 0.5, max_fire_rate: 0.1}}")
    crowd(0)
    assert project.run("--shipgate-adopt").classes["fraud"]["threshold"] == 0.5
    crowd(100)
    run = project.run()
    assert (standing(run), run.classes["fraud"]["failed"]) == (KEPT, ["fire_rate"])
    assert run.classes["fraud"]["threshold"] == 0.9


def test_a_gate_that_was_not_adopted_keeps_nothing(project):
    start(project, "--shipgate-update")
    score(LIKELY)
    run = project.run()
    assert (standing(run), run.classes["fraud"]["failed"]) == (RED, ["reach", "regression"])
    assert standing(project.run("--shipgate-update")) == RED


def test_a_class_must_show_its_goal_to_enter_and_is_behind_only_while_it_is_out(project):
    start(project, "--shipgate-adopt", errors=LIKELY)
    assert (standing(project.run(POLICY)), stored(project), list(served())) == (BEHIND, (True, False), ["spam"])
    score(SHOWN)
    run = project.run()
    assert (standing(run), "so that it stays in the policy" in run.text) == ((0, "pass", False, False), True)
    assert "no longer behind; enters the policy" in project.run("--shipgate-update").text
    score(LIKELY)
    assert standing(project.run()) == KEPT


def test_leaving_the_policy_fails_until_it_is_accepted_like_any_drop(project):
    start(project, "--shipgate-adopt")
    project.commit()
    score(UNLIKELY)
    run = project.run()
    assert (standing(run), run.classes["fraud"]["regression"]["state"]) == (RED, "same")
    assert run.classes["fraud"]["message"].startswith("mail / fraud has left the policy since the baseline.")
    assert "Nothing has dropped" not in run.text
    update = project.run("--shipgate-update")
    assert (standing(update), "now behind; leaves the policy" in update.text) == (BEHIND, True)
    assert "has left the policy since main" in project.run(AGAINST).classes["fraud"]["message"]
    configure(project, "classes: {fraud: {waive: {reason: retired, checks: [regression]}}}")
    assert (standing(project.run(AGAINST, POLICY)), list(served())) == (BEHIND, ["spam"])


def test_an_old_waiver_cannot_take_a_class_out(project):
    start(project, "--shipgate-update", "waive: {reason: a prototype}")
    score(LIKELY)
    run = project.run()
    assert standing(run) == RED
    assert "does not cover this failure of regression" in run.text
    assert project.run("--shipgate-update").ret == project.run().ret == 0


@pytest.mark.parametrize(("found", "expected"), [(56, KEPT), (40, RED)])
def test_a_kept_class_may_miss_a_limit_but_not_refute_it(project, found, expected):
    start(project, "--shipgate-adopt", "min_recall: 0.6")
    score(0, found)
    run = project.run()
    assert (standing(run), "recall" in run.classes["fraud"]["failed"]) == (expected, True)


def test_a_class_that_dropped_is_kept_only_once_the_drop_is_waived(project):
    layer = "scores: rows.csv, precision: 0.9, max_recall_drop: 0.01"
    start(project, "--shipgate-adopt", layer=layer)
    score(LIKELY)
    assert standing(project.run()) == RED
    configure(project, "waive: {reason: smaller, checks: [regression]}", layer)
    assert (standing(project.run(POLICY)), "fraud" in served()) == (KEPT, True)


@pytest.mark.parametrize(("errors", "expected"), [(LIKELY, KEPT), (UNLIKELY, RED)])
def test_a_locked_threshold_is_kept_while_its_goal_is_likely(project, errors, expected):
    start(project, "--shipgate-adopt", "threshold: 0.5")
    score(errors)
    assert standing(project.run()) == expected


def test_a_harder_goal_must_be_shown(project):
    start(project, "--shipgate-adopt")
    configure(project, layer=LAYER.replace("0.9,", "0.96,"))
    assert standing(project.run("--shipgate-update")) == BEHIND


@pytest.mark.parametrize("harder", ["confidence: 0.999", "method: strict", "prevalence: 0.09"])
def test_a_class_is_not_kept_under_settings_that_it_never_met(project, harder):
    start(project, "--shipgate-adopt")
    score(LIKELY)
    assert standing(project.run()) == KEPT
    configure(project, harder)
    assert standing(project.run("--shipgate-update")) == BEHIND


def test_a_kept_class_passes_rows_on_in_a_cascade(project):
    later = "  kind: {scores: later.csv, precision: 0.8, regression_margin: 0.99, after: {layer: mail, class: fraud}}\n"
    rows = {"id": range(1000), "label": [row < 100 for row in range(1000)]}
    pl.DataFrame(rows).with_columns(score=0.1 + 0.7 * pl.col("label")).write_csv("later.csv")
    start(project, "--shipgate-adopt", more=later)
    project.commit()
    score(LIKELY)
    run = project.run(POLICY)
    assert (standing(run), run.classes["positive"]["held_out"]["tp"]) == (KEPT, 60)
    assert load_policy("live.json").after("mail", "fraud") == ["kind"]
    # After an edit upstream, the later layer is tested on the rows that the kept threshold passed on at the ref.
    configure(project, "min_support: 21", more=later.replace("0.99", "0.99, max_recall_drop: 0.01"))
    assert project.run("--shipgate-update").ret == 0
    run = project.run(AGAINST)
    assert (standing(run), run.classes["positive"]["regression"]["drop"]) == (KEPT, 0)


def test_a_kept_class_mends_the_deployed_policy_too(project):
    start(project, "--shipgate-adopt", "classes: {fraud: }")
    configure(project, "classes: {fraud: {shipped_threshold: 0.05}}")
    score(LIKELY)
    assert project.run(POLICY).classes["fraud"]["failed"] == ["reach", "shipped"]
    assert json.loads(project.read("live.json"))["layers"]["mail"]["fraud"]["kept"] is True


@pytest.mark.parametrize(("recall", "off"), [(0.9, "the class 'fraud' of 'mail'"), (0.999, "the whole layer 'mail'")])
def test_a_policy_without_a_detector_or_a_layer_is_partial(project, recall, off):
    configure(project, layer=f"scores: rows.csv, recall: {recall}, max_fpr: 0.1")
    score(SHOWN)
    run = project.run("--shipgate-adopt", POLICY)
    assert (run.ret, "Warning, mail:" in run.text) == (0, True)
    with pytest.raises(ValueError, match=f"leaves off {off}.*partial=True"):
        load_policy("live.json")
    assert load_policy("live.json", partial=True).fired("mail", {"fraud": 1}) == []
    older = json.loads(project.read("live.json"))
    del older["off"]
    project.write("live.json", json.dumps(older))
    assert "fraud" not in served()


def test_a_failure_suggests_one_target_and_that_one_is_steady(project):
    project.scores((5, 2.2, 5))
    project.configure("min_recall: 0.7")
    entry = project.run().classes["snare"]
    (level,) = set(re.findall(r"(?:target of|today is|`precision` to) (0\.\d+)", entry["message"]))
    assert float(level) < entry["suggestion"]["precision"]
    project.configure(f"min_recall: 0.7\nclasses: {{snare: {{precision: {level}}}}}")
    run = project.run()
    assert (run.ret, run.classes["snare"]["fragile"]) == (0, False)


@pytest.mark.parametrize("check", ["regression", "stale"])
def test_a_waiver_must_name_a_drop_or_stale_scores_and_then_leaves_the_class_in_the_policy(project, check):
    layer = "scores: rows.csv, precision: 0.9, model: model.bin"
    project.write("model.bin", "one")
    start(project, "--shipgate-update", "waive: {reason: old}", layer=layer)
    if check == "stale":
        project.write("model.bin", "two")
    else:
        score(SHOWN, found=40)
    run = project.run()
    assert (standing(run), run.classes["fraud"]["failed"]) == (RED, [check])
    configure(project, f"waive: {{reason: new, checks: [{check}]}}", layer)
    assert (standing(project.run(POLICY)), "fraud" in served()) == ((0, "waived", False, False), True)


def released_baseline(project):
    """Start from a baseline that the last release wrote when it adopted these rows. It marks `fraud` as behind."""
    shutil.copyfile(Path(__file__).with_name("adopted_format_2.json"), project.path / "base.json")


def test_a_fragile_pass_that_format_2_marked_counts_as_shipped(project):
    released_baseline(project)
    configure(project, "min_recall: 0.6")
    for errors, expected in [(SHOWN, (0, "pass", False, False)), (LIKELY, KEPT), (UNLIKELY, (1, "fail", False, True))]:
        score(errors)
        assert standing(project.run()) == expected


def test_a_class_whose_figures_in_format_2_miss_a_limit_never_shipped(project):
    released_baseline(project)
    configure(project, "min_recall: 0.61")
    score(SHOWN)
    assert standing(project.run()) == BEHIND


def test_a_class_that_failed_folds_in_format_2_stays_behind_on_the_same_scores(project):
    shutil.copyfile(Path(__file__).with_name("behind_format_2.json"), project.path / "base.json")
    configure(project)
    score(0, found=31)
    assert standing(project.run()) == standing(project.run("--shipgate-update")) == BEHIND
