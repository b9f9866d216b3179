"""Stored files of each format. Never regenerate them."""

import json
import shutil

import pytest

from pytest_shipgate.policy import load_policy
from tests.conftest import ROOT


@pytest.fixture
def stored(project):
    def use(version):
        shutil.copytree(ROOT / f"tests/format_{version}", project.path, dirs_exist_ok=True)
        return project

    return use


def entries(run):
    return [entry for layer in run.report["layers"] for entry in layer["classes"]]


def test_format_2_pairs_exactly_with_today_s_figures(stored):
    run = stored(2).run()
    assert run.ret == 0
    assert len(entries(run)) == 12
    for entry in entries(run):
        assert [entry["regression"][key] for key in ("state", "drop", "noise", "rows_changed")] == ["same", 0, 0, False]
    assert [entry["name"] for entry in entries(run) if entry["behind"]] == ["rain"]


def test_format_2_still_knows_its_model(stored):
    project = stored(2)
    assert load_policy("policy.json", models={"top": "model.bin"})
    project.write("model.bin", "another")
    assert project.run().report["layers"][0]["classes"][0]["failed"] == ["stale"]


def test_a_policy_of_format_2_is_served_by_its_rules():
    policy = load_policy(ROOT / "tests/format_2/policy.json")
    assert policy.fired("top", {"owl": 0.98, "wren": 0.99, "rain": 0.1}) == ["wren"]
    assert policy.after("top", "owl") == ["next"]
    assert [policy.fired("distance", {"owl": far}) for far in (0.001, 0.9)] == [["owl"], []]
    assert [policy.fired("locked", {"wren": score}) for score in (0.5, 0.499)] == [["wren"], []]
    assert policy.fired("hard", {"owl": 1}) == ["owl"]


def test_format_1_is_named_once_and_an_update_moves_it_on_without_a_drop(stored):
    project = stored(1)
    assert project.run().text.count("The baseline has format 1") == 1
    project.commit()
    assert project.run("--shipgate-update").ret == 0
    assert json.loads(project.read("baseline.json"))["format"] == 2
    assert "format 1" not in project.run().text
    against = project.run("--shipgate-against=main")
    assert against.ret == 0
    assert against.report["review"] == []
    assert {entry["regression"]["drop"] for entry in entries(against)} == {0}
