"""The baseline file. Those in `tests/format_*` were written by releases: never regenerate them."""

import json
import shutil
import signal
import sys

import pytest

from pytest_shipgate.policy import load_policy
from tests.baseline.projects import BAD, GOOD, TOP
from tests.conftest import ROOT, drums


def test_an_update_is_small_sorted_and_repeatable(tracked):
    text = tracked.read("base.json")
    assert (json.loads(text)["format"], list(json.loads(text)["layers"]["drums"])) == (3, ["hat", "kick", "snare"])
    assert len(text) < 3 * 2300
    assert "clip" not in text
    drums(GOOD, size=3000).reverse().write_csv(tracked.path / "drums.csv")
    assert "base.json is unchanged" in tracked.run("--shipgate-update").text
    assert tracked.read("base.json") == text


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
    tracked.write("base.json", newer := tracked.read("base.json").replace('"format": 3', '"format": 4'))
    for flags in ((), ("--shipgate-update",)):
        result = tracked.run(*flags)
        assert (result.ret, "Upgrade pytest-shipgate" in result.text) == (4, True)
    assert tracked.read("base.json") == newer
    tracked.write("notes.txt", "mine")
    tracked.write("metrics.json", '{"f1": 0.93}')
    for name in ("drums.csv", "notes.txt", "metrics.json"):
        tracked.configure(top=f"baseline: {name}\n")
        assert tracked.run("--shipgate-update").ret == 4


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


@pytest.fixture
def stored(project):
    def use(version):
        shutil.copytree(ROOT / f"tests/format_{version}", project.path, dirs_exist_ok=True)
        return project

    return use


def entries(run):
    return [entry for layer in run.report["layers"] for entry in layer["classes"]]


@pytest.mark.parametrize(("version", "classes"), [(2, 12), (3, 14)])
def test_a_stored_baseline_pairs_exactly_with_today_s_figures(stored, version, classes):
    run = stored(version).run()
    assert run.ret == 0
    assert len(entries(run)) == classes
    for entry in entries(run):
        assert [entry["regression"][key] for key in ("state", "drop", "noise", "rows_changed")] == ["same", 0, 0, False]
    assert [entry["name"] for entry in entries(run) if entry["behind"]] == ["rain"]


def test_an_update_of_format_3_keeps_every_byte_with_its_marks(stored):
    project = stored(3)
    before = project.read("baseline.json")
    assert project.run("--shipgate-update").ret == 0
    assert (project.read("baseline.json"), before.count('"mark":')) == (before, 3)


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_baseline_still_knows_its_model(stored, version):
    project = stored(version)
    assert load_policy("policy.json", models={"top": "model.bin"})
    project.write("model.bin", "another")
    assert project.run().report["layers"][0]["classes"][0]["failed"] == ["stale"]


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_policy_is_served_by_its_rules(version):
    policy = load_policy(ROOT / f"tests/format_{version}/policy.json")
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
    assert json.loads(project.read("baseline.json"))["format"] == 3
    assert "format 1" not in project.run().text
    against = project.run("--shipgate-against=main")
    assert against.ret == 0
    assert against.report["review"] == []
    assert {entry["regression"]["drop"] for entry in entries(against)} == {0}


def test_the_tests_shortcut_writes_what_a_real_update_does(tracked):
    whole = tracked.read("base.json")
    (tracked.path / "base.json").unlink()
    assert tracked.run("--shipgate-update").ret == 0
    assert tracked.read("base.json") == whole
