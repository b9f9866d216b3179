"""The way from a notebook to a policy gives what a pytest run gives."""

import json

import pytest

from pytest_shipgate import ShipgateError, calibrate, evaluate
from pytest_shipgate.policy import load_policy
from tests.conftest import drums

NAMES = ["kick", "snare", "hat"]


def evaluated(frame, **keys):
    scores = frame.select(f"p_{name}" for name in NAMES).to_numpy()
    return evaluate(frame["label"], scores, classes=NAMES, folds=frame["fold"], ids=frame["id"], **keys)


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        ("classes: {kick: {recall: 0.9}}\nignore: [hat]", {"targets": {"kick": {"recall": 0.9}}, "ignore": ["hat"]}),
        ("decide: argmax\nignore: h*", {"decide": "argmax", "ignore": "h*"}),
        ("classes: {hat: {waive: {reason: weak}}}", {"targets": {"hat": {"waive": {"reason": "weak"}}}}),
    ],
)
def test_a_saved_policy_is_the_gates(project, typed, keys):
    project.scores((5, 4, 1))
    project.configure(typed)
    assert project.run("--shipgate", "--shipgate-report=policy:gate.json").ret == 0
    evaluated(drums((5, 4, 1)), precision=0.9, **keys).save_policy("notebook.json", layer="drums")
    assert json.loads(project.read("notebook.json")) == json.loads(project.read("gate.json")) | {"sha256": {}}
    assert list(load_policy("notebook.json").thresholds("drums")) == ["kick", "snare"]


def test_a_failed_result_leaves_no_policy_that_loads(tmp_path):
    path = tmp_path / "policy.json"
    evaluated(drums(), precision=0.9).save_policy(path, layer="drums")
    assert load_policy(path).layers == ["drums"]
    evaluated(drums((5, 5, 1)), precision=0.9).save_policy(path, layer="drums")
    with pytest.raises(ValueError, match="verdict is 'fail'"):
        load_policy(path)


def test_one_class_saves_its_policy_only_when_it_is_the_whole_layer(tmp_path):
    frame = drums()
    calibrate(frame["label"], frame["p_kick"], positive="kick", precision=0.9).save_policy(tmp_path / "p.json", "one")
    assert load_policy(tmp_path / "p.json").fired("one", {"kick": 0.99}) == ["kick"]
    with pytest.raises(ShipgateError, match="whole layer"):
        evaluated(frame, precision=0.9)["kick"].save_policy(tmp_path / "p.json", "one")


def test_the_frame_has_the_figures_and_the_advice_of_a_pytest_run(project):
    project.scores((5, 4, 1.5))
    run = project.run("--shipgate")
    result = evaluated(drums((5, 4, 1.5)), precision=0.9)
    rows = result.to_frame().to_dicts()
    assert [row["name"] for row in rows] == NAMES
    for row in rows:
        entry = run.classes[row["name"]]
        assert {key: row[key] for key in ("status", "failed", "threshold")} == {
            key: entry[key] for key in ("status", "failed", "threshold")
        }
        assert {key: row[key] for key in entry["held_out"]} == entry["held_out"]
    assert rows[2]["cause"] == run.classes["hat"]["diagnosis"]["cause"]
    advice = f"lower `precision` to {rows[2]['suggested_target']}"
    assert advice in run.text
    assert advice in result["hat"].message


def test_each_class_may_bring_its_own_goal():
    result = evaluated(drums(), targets={"kick": {"fpr": 0.05}, "snare": {"recall": 0.8}}, ignore=["hat"])
    assert result.to_frame().select("name", "goal", "target").rows() == [
        ("kick", "fpr", 0.05),
        ("snare", "recall", 0.8),
    ]


def test_a_target_for_a_class_that_the_data_lacks_fails():
    result = evaluated(drums(), precision=0.9, targets={"kik": {"precision": 0.99}})
    assert not result
    assert "Did you mean" in result["kik"].message


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"precision": 0.9, "targets": {"kick": 0.99}}, "^`targets` maps each class to its own keys"),
        ({"precision": 0.9, "targets": {"kick": {"precison": 0.99}}}, "^unknown key 'precison'"),
        ({"precision": 0.9, "targets": {"kick": {}}, "ignore": ["kick"]}, "both `ignore` and `targets`"),
        ({"precision": 0.9, "ignore": ["*"]}, "^every class is ignored"),
        ({"targets": {"kick": {"precision": 0.9}}}, "^no goal is set for"),
    ],
)
def test_bad_targets_are_refused(keys, message):
    with pytest.raises(ShipgateError, match=message):
        evaluated(drums(), **keys)


def test_a_call_can_waive_rows_that_only_look_misread():
    frame = drums((3, 3, 3))
    doubled = frame.vstack(frame.with_columns(id=frame["id"] + "b"))
    failed = evaluated(doubled, precision=0.8)
    assert failed["kick"].failed == ["reading"]
    assert 'pass `waive={"reason": ..., "checks": ["reading"]}`' in failed["kick"].message
    assert not evaluated(doubled, precision=0.8, waive={"reason": "names no check"})
    assert evaluated(doubled, precision=0.8, waive={"reason": "really so", "checks": ["reading"]})
