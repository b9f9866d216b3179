"""A baseline with a merge conflict, from two real branches."""

import json
import shutil
import subprocess

import pytest

from tests.baseline.projects import TOP
from tests.conftest import ROOT, drums

GOOD, WEAK = 3.5, 1.2


def score(file, snare, seed=0):
    drums((GOOD, snare, GOOD), size=1500, seed=seed).write_csv(file)


def configure(project, *layers):
    lines = "".join(f"  {name}: {{scores: {name}.csv}}\n" for name in layers)
    project.write("shipgate.yaml", f"{TOP}defaults: {{precision: 0.9, min_recall: 0.5}}\nlayers:\n{lines}")


def merge(project, change_left, change_right, style="merge"):
    """Change two branches, adopt on each, and merge them."""
    project.write(".gitignore", "out\n")
    configure(project, "base")
    score("base.csv", GOOD)
    project.run("--shipgate-update")
    project.commit()
    for branch, change in (("left", change_left), ("right", change_right)):
        project.git("checkout", "-b", branch, "main")
        change()
        assert project.run("--shipgate-adopt").ret == 0
        project.commit()
    with pytest.raises(subprocess.CalledProcessError):
        project.git("-c", f"merge.conflictStyle={style}", "merge", "left")
    assert "<<<<<<<" in project.read("base.json")


def behind(project):
    layers = json.loads(project.read("base.json"))["layers"]
    return [(layer, name) for layer, classes in layers.items() for name in classes if classes[name].get("behind")]


@pytest.mark.parametrize(("style", "committed"), [("merge", False), ("merge", True), ("diff3", True)])
def test_an_update_keeps_what_each_side_adopted(project, style, committed):
    def add(layer, seed):
        configure(project, "base", layer)
        score(f"{layer}.csv", WEAK, seed)

    merge(project, lambda: add("left", 1), lambda: add("right", 2), style)
    configure(project, "base", "left", "right")
    if committed:
        project.commit()
    stopped = project.run()
    assert (stopped.ret, "Take neither side" in stopped.text) == (4, True)
    assert project.run("--shipgate-update").ret == project.run().ret == 0
    assert behind(project) == [("left", "snare"), ("right", "snare")]


@pytest.mark.parametrize("worse", ["left", "right"])
def test_a_drop_since_either_side_stays_red_until_a_second_update(project, worse):
    skill = {"left": 5, "right": 5} | {worse: 3}
    merge(project, lambda: score("base.csv", skill["left"]), lambda: score("base.csv", skill["right"]))
    score("base.csv", 3)
    for run in (project.run("--shipgate-update"), project.run()):
        assert (run.ret, run.classes["snare"]["failed"]) == (1, ["regression"])
    assert project.run("--shipgate-update").ret == project.run().ret == 0


def test_a_drop_that_one_side_accepted_is_not_met_again(project):
    def retrain(kick, snare):
        drums((kick, snare, GOOD), size=1500).write_csv("base.csv")

    merge(project, lambda: retrain(GOOD + 0.1, WEAK), lambda: retrain(GOOD + 0.2, GOOD))
    retrain(GOOD + 0.2, WEAK)
    assert project.run("--shipgate-update").ret == 0
    assert behind(project) == [("base", "snare")]


def test_a_conflict_whose_sides_cannot_be_read_is_not_overwritten(tracked):
    damaged = f"<<<<<<< HEAD\n{tracked.read('base.json')}=======\n{{\n>>>>>>> other\n"
    tracked.write("base.json", damaged)
    run = tracked.run("--shipgate-update")
    assert (run.ret, tracked.read("base.json")) == (4, damaged)


def test_a_side_that_is_still_in_format_2_keeps_its_marks(project):
    shutil.copytree(ROOT / "tests/format_2", project.path, dirs_exist_ok=True)
    older = project.read("baseline.json")
    project.run("--shipgate-update")
    upgraded = project.read("baseline.json")
    unmarked = upgraded.replace('"behind": true,', "")
    assert unmarked != upgraded
    project.write("baseline.json", f"<<<<<<< HEAD\n{unmarked}=======\n{older}>>>>>>> older\n")
    project.run("--shipgate-update")
    assert project.read("baseline.json") == upgraded
