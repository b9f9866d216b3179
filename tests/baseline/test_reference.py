"""`--shipgate-against`: what comes from the ref, and what from the working tree."""

import re

import pytest

from tests.baseline.projects import AGAINST, BAD, TOP, states, update
from tests.conftest import CONFIG


def merge(project):
    project.commit()
    project.git("branch", "-f", "main")


@pytest.mark.parametrize(
    "config",
    [TOP + CONFIG, CONFIG, "baseline: moved.json\n" + CONFIG, TOP + CONFIG + "    regression_margin: 0.9\n"],
    ids=["rewritten", "switched off", "moved", "wider margin"],
)
def test_a_change_cannot_move_its_own_goalposts(branch, config):
    branch.scores(BAD, size=3000)
    branch.write("shipgate.yaml", config)
    branch.run("--shipgate-update")  # refused where the config has no baseline
    assert branch.run().ret == 0
    result = branch.run(AGAINST)
    assert (result.ret, result.classes["snare"]["failed"]) == (1, ["regression"])
    assert len(result.report["review"]) == (config != TOP + CONFIG)


def test_a_new_waiver_accepts_a_drop_and_a_merged_one_does_not(branch):
    waiver = "classes: {{snare: {{waive: {{reason: {}, checks: [regression]}}}}}}"
    branch.scores((3.5, 2.8, 3.5), size=3000)
    branch.configure(waiver.format("smaller model"), top=TOP)
    assert "every later change will meet this drop again" in branch.run(AGAINST).text
    update(branch)
    accepted = branch.run(AGAINST)
    assert (accepted.ret, accepted.classes["snare"]["status"]) == (0, "waived")
    assert accepted.report["review"] == ["drums / snare: waiver added for regression (smaller model)"]
    merge(branch)
    branch.scores((3.5, 2.2, 3.5), size=3000)
    later = branch.run(AGAINST)
    assert (later.ret, "already in main" in later.text) == (1, True)
    branch.configure(waiver.format("smaller still"), top=TOP)
    assert branch.run(AGAINST).ret == 0


@pytest.mark.parametrize("checks", ["", "checks: [reach]"])
def test_a_merged_waiver_does_not_hide_a_collapse(branch, checks):
    branch.configure(f"classes: {{snare: {{waive: {{reason: it swings, {checks}}}}}}}", top=TOP)
    merge(branch)
    branch.scores((3.5, 0, 3.5), size=3000)
    assert branch.run(AGAINST).classes["snare"]["status"] == "fail"


@pytest.mark.parametrize(
    ("config", "listed"),
    [
        (CONFIG + "    ignore: [hat]\n", ["drums: now ignores hat", "drums / hat: class removed"]),
        (
            CONFIG + "    classes: {hat: {precision: 0.8}}\n",
            [
                "drums / hat: `precision` went from 0.9 to 0.8",
                "drums / hat: tested under the settings of main, since `precision` went from 0.9 to 0.8",
            ],
        ),
    ],
)
def test_a_removal_or_new_setting_is_accepted_and_listed_once_it_is_recorded(branch, config, listed):
    branch.write("shipgate.yaml", TOP + config)
    unrecorded = branch.run(AGAINST)
    assert (unrecorded.ret, "--shipgate-update" in unrecorded.text) == (1, True)
    update(branch)
    recorded = branch.run(AGAINST)
    assert recorded.ret == 0
    assert [re.sub(r"[\d.]+% -> [\d.]+%", "*", item) for item in recorded.report["review"]] == listed
    assert "For the reviewer, since main" in recorded.text


@pytest.mark.parametrize("with_config", [True, False])
def test_a_ref_without_a_baseline_makes_every_class_new(project, with_config):
    if not with_config:
        (project.path / "shipgate.yaml").unlink()
    project.commit()
    project.configure(top=TOP)
    update(project)
    if not with_config:
        assert "base.json is not in git" in project.run(AGAINST).text
        project.git("add", "-A")
    result = project.run(AGAINST)
    assert (result.ret, set(states(result).values())) == (0, {"new"})
    assert "main has no baseline yet" in result.text


def test_a_config_in_a_subfolder_is_found_at_the_ref(branch):
    (branch.path / "ml").mkdir()
    branch.git("mv", "shipgate.yaml", "base.json", "drums.csv", "ml")
    merge(branch)
    assert set(states(branch.run(AGAINST, "--shipgate-config=ml/shipgate.yaml")).values()) == {"same"}


def test_moving_the_config_does_not_end_the_comparison(branch):
    branch.scores(BAD, size=3000)
    update(branch)
    (branch.path / "ml").mkdir()
    branch.git("mv", "shipgate.yaml", "ml/gate.yaml")
    branch.git("mv", "base.json", "drums.csv", "ml")
    result = branch.run(AGAINST, "--shipgate-config=ml/gate.yaml")
    assert (result.classes["snare"]["failed"], result.report["review"]) == (
        ["regression"],
        ["the config moved from shipgate.yaml"],
    )


def test_a_bad_merge_on_the_ref_can_be_mended_but_not_exploited(branch):
    branch.write("base.json", "<<<<<<< HEAD\n" + branch.read("base.json"))
    merge(branch)
    assert branch.run(AGAINST).ret == 4
    update(branch)
    mended = branch.run(AGAINST)
    assert (mended.ret, "the baseline at main is damaged" in mended.report["review"][0]) == (0, True)
    branch.scores(BAD, size=3000)
    assert branch.run(AGAINST).classes["snare"]["failed"] == ["regression"]
