import json
import shutil
import signal
import sys

import polars as pl
import pytest

from tests.conftest import CONFIG, ROOT, drums

TOP = "baseline: base.json\n"
GOOD, BAD = (3.5, 3.5, 3.5), (3.5, 2.4, 3.5)


@pytest.fixture
def tracked(project):
    project.configure(top=TOP)
    project.scores(GOOD, size=3000)
    assert project.run("--shipgate-update").ret == 0
    return project


def states(result):
    return {name: entry["regression"]["state"] for name, entry in result.classes.items()}


def test_an_update_is_small_sorted_and_repeatable(tracked):
    text = tracked.read("base.json")
    assert (json.loads(text)["format"], list(json.loads(text)["layers"]["drums"])) == (2, ["hat", "kick", "snare"])
    assert len(text) < 3 * 1100
    assert "clip" not in text
    drums(GOOD, size=3000).reverse().write_csv(tracked.path / "drums.csv")
    assert "base.json is unchanged" in tracked.run("--shipgate-update").text
    assert tracked.read("base.json") == text


def test_a_drop_fails_until_an_update_accepts_it(tracked):
    tracked.scores(BAD, size=3000)
    before = json.loads(tracked.read("base.json"))["layers"]["drums"]["snare"]
    dropped = tracked.run()
    assert (dropped.ret, dropped.classes["snare"]["failed"]) == (1, ["regression"])
    assert states(dropped) == {"kick": "same", "snare": "dropped", "hat": "same"}
    assert "The threshold moved from" in dropped.text
    update = tracked.run("--shipgate-update")
    assert update.ret == 0
    assert f"drums / snare: recall {before['recall']:.1%} -> " in update.text
    tracked.scores(GOOD, size=3000)
    improved = tracked.run()
    assert (improved.ret, "Lock it in: pytest --shipgate-update" in improved.text) == (0, True)


def test_the_margin_and_the_cap_move_the_line(tracked):
    tracked.scores(BAD, size=3000)
    tracked.configure("regression_margin: 0.5", top=TOP)
    assert tracked.run().ret == 0
    tracked.configure("regression_margin: 0.5\nmax_recall_drop: 0.1", top=TOP)
    assert "`max_recall_drop` allows 10.0" in tracked.run().classes["snare"]["message"]


def test_reshuffled_folds_are_noise_and_changed_rows_are_said(tracked):
    frame = drums(GOOD, size=3000)
    frame.with_columns(pl.col("fold").shuffle(seed=3)).write_csv(tracked.path / "drums.csv")
    reshuffled = tracked.run()
    assert (reshuffled.ret, "rows or labels changed" in reshuffled.text) == (0, False)
    frame.head(2990).write_csv(tracked.path / "drums.csv")
    fewer = tracked.run()
    assert (fewer.ret, "rows or labels changed" in fewer.text) == (0, True)


def test_counted_rows_are_tracked_too(project):
    def aggregate(separation):
        frame = drums(separation, size=6000).select(
            "fold", label=pl.col("label") == "snare", score=pl.col("p_snare").round(2)
        )
        frame.group_by(pl.all()).len().write_csv(project.path / "drums.csv")

    project.configure("columns: {count: len}", top=TOP)
    aggregate(GOOD)
    project.run("--shipgate-update")
    aggregate(GOOD)
    assert project.run().classes["positive"]["regression"]["noise"] == 0
    aggregate(BAD)
    assert project.run().classes["positive"]["failed"] == ["regression"]


def test_an_update_needs_the_key_and_a_complete_run_and_hides_no_failure(project):
    refused = project.run("--shipgate-update")
    assert (refused.ret, "needs the `baseline` key" in refused.text) == (4, True)
    project.configure(top=TOP)
    assert project.run("--shipgate-update", "--shipgate-partial", "-k", "kick").ret == 0
    assert not (project.path / "base.json").exists()
    project.scores((5, 1, 5))
    assert project.run("--shipgate-update").ret == 1
    assert "snare" in project.read("base.json")


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: None, "the baseline is missing"),
        (lambda text: text[:500], "corrupt"),
        (lambda text: "", "corrupt"),
        (lambda text: '{"format": 1, "layers": {}}', "corrupt"),
        (lambda text: text.replace('"replicates": [[', '"replicates": [[0.5,'), "corrupt at 'drums' / 'hat'"),
        (lambda text: text.replace('"tp": ', '"tp": 1'), "corrupt at"),
        (lambda text: text.replace("{\n", "{\n<<<<<<< HEAD\n", 1), "base.json:2: it has an unresolved merge conflict"),
    ],
)
def test_a_damaged_baseline_is_an_error_that_an_update_mends(tracked, damage, said):
    whole = tracked.read("base.json")
    (tracked.path / "base.json").unlink()
    if (text := damage(whole)) is not None:
        tracked.write("base.json", text)
    result = tracked.run()
    assert (result.ret, said in result.text, "--shipgate-update" in result.text) == (4, True, True)
    assert tracked.run("--shipgate-update").ret == 0
    assert tracked.read("base.json") == whole


def test_a_newer_baseline_or_another_file_is_never_overwritten(tracked):
    tracked.write("base.json", newer := tracked.read("base.json").replace('"format": 2', '"format": 3'))
    for flags in ((), ("--shipgate-update",)):
        result = tracked.run(*flags)
        assert (result.ret, "Upgrade pytest-shipgate" in result.text) == (4, True)
    assert tracked.read("base.json") == newer
    tracked.write("notes.txt", "mine")
    tracked.write("metrics.json", '{"f1": 0.93}')
    for name in ("drums.csv", "notes.txt", "metrics.json"):
        tracked.configure(top=f"baseline: {name}\n")
        assert tracked.run("--shipgate-update").ret == 4


@pytest.mark.parametrize("keys", ["", "classes: {hat: {waive: {reason: x}}}"])
def test_a_vanished_class_fails_whatever_the_waiver_and_a_new_one_is_marked(tracked, keys):
    tracked.scores(GOOD, size=3000, names=("kick", "snare", "tom"))
    tracked.configure(keys, top=TOP)
    result = tracked.run()
    assert (result.ret, result.classes["hat"]["status"]) == (1, "fail")
    assert states(result) == {"kick": "same", "snare": "same", "tom": "new", "hat": "removed"}
    assert tracked.run("--shipgate-update").ret == tracked.run().ret == 0


def test_an_ignored_class_and_a_renamed_layer_have_vanished_too(tracked):
    tracked.configure("ignore: [hat]", top=TOP)
    assert "is now ignored" in tracked.run().classes["hat"]["message"]
    tracked.write("shipgate.yaml", TOP + CONFIG.replace("drums:", "percussion:"))
    result = tracked.run()
    result.assert_outcomes(passed=3, failed=1)
    assert "FAILED shipgate.yaml::drums" in result.text


@pytest.mark.parametrize(
    "keys",
    [
        "min_support: 30",
        "trim: true",
        "floor: none",
        "method: strict",
        "confidence: 0.9",
        "columns: {id: none}",
        "columns: {fold: none}",
    ],
)
def test_a_changed_setting_asks_for_an_update(tracked, keys):
    tracked.configure(keys, top=TOP)
    result = tracked.run()
    assert [entry["failed"] for entry in result.classes.values()] == [["regression"]] * 3
    assert "--shipgate-update" in result.classes["kick"]["message"]


def test_format_1_is_read_and_paired_with(project):
    """These files were written by the first release. Never regenerate them."""
    shutil.copytree(ROOT / "tests/format_1", project.path, dirs_exist_ok=True)
    result = project.run()
    assert result.ret == 0
    entries = [entry for layer in result.report["layers"] for entry in layer["classes"]]
    assert len(entries) == 4
    for entry in entries:
        assert [entry["regression"][key] for key in ("state", "drop", "noise", "rows_changed")] == ["same", 0, 0, False]
    policy = json.loads(project.read("policy.json"))["layers"]
    for layer in result.report["layers"]:
        for entry in layer["classes"]:
            stored = policy[layer["name"]][entry["name"]]
            assert stored["threshold"] == entry["threshold"]
            assert entry["shipped"]["threshold"] == stored["portable_threshold"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_killed_update_leaves_the_old_baseline_whole(tracked, step):
    whole = tracked.read("base.json")
    tracked.scores(BAD, size=3000)
    tracked.write("conftest.py", f"""
        import os, signal

        def pytest_runtest_call():
            os.{step} = lambda *arguments: os.kill(os.getpid(), signal.SIGKILL)
    """)  # fmt: skip
    assert tracked.pytester.runpytest_subprocess("--shipgate-update").ret == -signal.SIGKILL
    assert list(tracked.path.glob(".base.json.*"))
    assert tracked.read("base.json") == whole
