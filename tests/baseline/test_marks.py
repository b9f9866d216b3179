"""The window and the mark: what an update keeps, and what moves them."""

import json

import numpy as np
import polars as pl
import pytest

from pytest_shipgate.baseline.reference import load_reference
from pytest_shipgate.config.parse import load_config
from pytest_shipgate.gate import run_gate
from pytest_shipgate.measure.one_class import ReportNeeds
from tests.baseline import oracle
from tests.baseline.projects import AGAINST, TOP, update
from tests.conftest import CONFIG, drums

NAMES = ("kick", "snare", "hat")


def retrain(project, skills, seed, size=1500):
    """Write the scores of one of many models, any two of which are correlated 0.9."""
    label = np.arange(size) % 3
    common, own = (np.random.default_rng(each).normal(size=(size, 3)) for each in (1000, seed))
    scores = 10 + 0.9**0.5 * common + 0.1**0.5 * own + (label[:, None] == np.arange(3)) * np.array(skills)
    columns = {f"p_{name}": scores[:, index] for index, name in enumerate(NAMES)}
    pl.DataFrame({"id": np.arange(size), "label": np.array(NAMES)[label], **columns}).write_csv("drums.csv")


def entries(project):
    return json.loads(project.read("base.json"))["layers"]["drums"]


def judged(project):
    config = load_config(project.path / "shipgate.yaml", "shipgate.yaml")
    return run_gate(config, load_reference(config, False, None), ReportNeeds(advice=False)).layers[0]


def as_arrays(snapshot):
    return {key: np.array([figure.value, *figure.replicates]) for key, figure in snapshot.tracked.items()}


@pytest.fixture
def started(project):
    project.configure(top=TOP)
    retrain(project, (3, 3, 3), 0)
    update(project)
    return project


def test_a_long_series_of_updates_gets_the_oracle_s_verdicts(started):
    rng, skills, seen = np.random.default_rng(0), np.array([3.0, 3.0, 3.0]), set()
    for step in range(1, 25):
        skills += rng.choice([-0.3, -0.08, -0.08, -0.05, 0, 0.3], 3)
        retrain(started, skills, step)
        stored, layer = entries(started), judged(started)
        today = {result.name: as_arrays(result.change.now) for result in layer.classes}
        last, marks = ({name: oracle.figures(stored[name], mark) for name in NAMES} for mark in (False, True))
        fell, whole = oracle.verdicts(last, marks, today)
        assert ({result.name for result in layer.classes if result.dropped}, layer.change.state == "dropped") == (
            fell,
            whole,
        )
        seen |= {(result.change.state, result.change.since_mark) for result in layer.classes}
        update(started)
        for name, entry in entries(started).items():
            if whole or name in fell or oracle.dropped(today[name], marks[name], 0.01 / 3):
                assert "mark" not in entry
            elif "mark" in entry:
                assert entry["window"] == stored[name]["window"]
                assert oracle.figures(entry, mark=True)["near"].tolist() == marks[name]["near"].tolist()
        text = started.read("base.json")
        update(started)
        assert started.read("base.json") == text
    assert seen == {("same", False), ("improved", False), ("dropped", False), ("dropped", True)}


def test_the_reported_figures_follow_from_the_two_baselines(started):
    before = oracle.figures(entries(started)["snare"])
    retrain(started, (3, 2.95, 3), 1)
    found = started.run("--shipgate-update").classes["snare"]["regression"]
    now = oracle.figures(entries(started)["snare"])
    drop, noise = oracle.drop_and_noise(before["near"], now["near"])
    assert [found[key] for key in ("before", "now", "drop", "noise")] == pytest.approx(
        [before["near"][0], now["near"][0], drop, noise]
    )
    assert found["ranking_drop"] == pytest.approx(before["ranking"][0] - now["ranking"][0])
    assert found["p_value"] == pytest.approx(min(oracle.p_value(before[key], now[key]) for key in oracle.FIGURES))
    assert found["detectable"] == pytest.approx(oracle.stats.t.isf(0.2 * 0.05 / 3, 63) * noise)
    assert (found["tested"], found["figure"]) == ("recall at the same false positives", "recall")


def slide(project):
    """Let `snare` lose a little with each update, up to the step that fails."""
    for step in range(1, 12):
        retrain(project, (3, 3 - 0.05 * step, 3), step)
        if judged(project).classes[1].dropped:
            return step
        update(project)
    raise AssertionError("The drops never added up.")


def test_small_drops_add_up_and_an_update_accepts_them(started):
    first = entries(started)["snare"]
    assert slide(started) > 2
    entry = entries(started)["snare"]
    assert (entry["window"], entry["mark"]["tracked"]) == (first["window"], first["tracked"])
    assert len(started.read("base.json")) < 3 * 4200
    run = started.run()
    found = run.classes["snare"]["regression"]
    assert (run.ret, found["since_mark"], found["before"]) == (1, True, first["tracked"]["near"])
    assert "added up over several updates" in run.classes["snare"]["message"]
    update(started)
    assert "mark" not in entries(started)["snare"]
    assert entries(started)["snare"]["window"] != first["window"]
    assert started.run().ret == 0


def test_against_a_ref_its_mark_counts_and_a_fresh_baseline_hides_nothing(started):
    slide(started)
    started.commit()
    (started.path / "base.json").unlink()
    update(started)
    assert started.run(AGAINST).classes["snare"]["regression"]["since_mark"]


def test_the_reviewer_is_told_of_a_mark_that_was_reset(started):
    step = slide(started) - 1
    retrain(started, (3, 3 - 0.05 * step, 3), step)
    started.commit()
    assert started.run(AGAINST).report["review"] == []
    (started.path / "base.json").unlink()
    update(started)
    assert any(item.startswith("drums / snare: its mark was reset") for item in started.run(AGAINST).report["review"])


@pytest.mark.parametrize("why", ["clearly better", "other settings"])
def test_the_mark_moves_to_today(started, why):
    retrain(started, (3, 3, 3), 1)
    update(started)
    assert all("mark" in entry for entry in entries(started).values())
    if why == "clearly better":
        retrain(started, (3, 3.8, 3), 2)
    else:
        started.configure("classes: {snare: {precision: 0.8}}", top=TOP)
    update(started)
    assert "mark" not in entries(started)["snare"]
    assert why == "clearly better" or "mark" in entries(started)["kick"]


def test_a_locked_threshold_has_a_mark_too(project):
    project.write("shipgate.yaml", TOP + CONFIG.replace("precision: 0.9", "recall: 0.5\n    threshold: 12"))
    retrain(project, (3, 3, 3), 0)
    update(project)
    slide(project)
    found = project.run().classes["snare"]["regression"]
    assert (found["tested"], found["since_mark"]) == ("recall", True)


def test_few_groups_give_few_degrees(project):
    drums((3, 3, 3)).drop("fold").with_columns(take=np.arange(900) // 45).write_csv("drums.csv")
    for keys in ("", "\nindependent_rows: true"):
        project.configure("columns: {group: take}" + keys, top=TOP)
        update(project)
        assert {entry["degrees"] for entry in entries(project).values()} == {19}
