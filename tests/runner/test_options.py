"""The flags, and how a run or a command finds and edits its config."""

import hashlib
import json

import pytest

from pytest_shipgate.runner.options import find_config
from tests.conftest import CONFIG

COMMENTED = "# Mönch's gate\n# baseline: base.json\n" + CONFIG


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_it_uncomments_the_key_and_changes_nothing_else(project, ending):
    config = project.path / "shipgate.yaml"
    config.write_bytes(COMMENTED.replace("\n", ending).encode())
    result = project.run("--shipgate-adopt", "--shipgate-report=policy:policy.json")
    assert "Turned on `baseline` in shipgate.yaml" in result.text
    assert config.read_bytes() == COMMENTED.replace("# baseline", "baseline").replace("\n", ending).encode()
    hashes = json.loads(project.read("policy.json"))["sha256"]
    assert hashes["shipgate.yaml"] == hashlib.sha256(config.read_bytes()).hexdigest()
    assert project.run().classes["kick"]["regression"]["state"] == "same"


@pytest.mark.parametrize(
    "flags", [("--shipgate-adopt", "-k", "kick"), ("--shipgate-adopt", "--co"), ("--shipgate-update",)]
)
def test_a_run_that_adopts_nothing_leaves_the_config(project, flags):
    project.write("shipgate.yaml", COMMENTED)
    project.run(*flags)
    assert project.read("shipgate.yaml") == COMMENTED
    assert not (project.path / "base.json").exists()


@pytest.mark.parametrize("top", ["", "# baseline: not for now\n"])
def test_without_that_comment_it_asks_for_the_key(project, top):
    project.configure(top=top)
    result = project.run("--shipgate-adopt")
    assert result.ret == 4
    assert "--shipgate-adopt needs the `baseline` key" in result.text


def test_it_is_refused_beside_a_ref(project):
    project.configure(top="baseline: base.json\n")
    assert "--shipgate-adopt accepts the changes" in project.run("--shipgate-adopt", "--shipgate-against=main").text


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pytest.ini", "[pytest]\nshipgate_config = ml/gate.yaml\n"),
        ("pyproject.toml", '[tool.pytest.ini_options]\nshipgate_config = "ml/gate.yaml"\n'),
        ("setup.cfg", "[tool:pytest]\naddopts = --shipgate-config=ml/gate.yaml --shipgate-report=md:gate.md\n"),
    ],
)
def test_pytests_settings_name_the_config(project, file, text):
    project.write(file, text)
    project.write("ml/gate.yaml", CONFIG.replace("drums:", "kit:"))
    project.write("gate.md", "kept")
    project.write("conftest.py", "import no_such_module")
    assert list(find_config(None).layers) == ["kit"]
    assert list(find_config(project.path / "shipgate.yaml").layers) == ["drums"]
    assert project.read("gate.md") == "kept"


def test_without_a_setting_it_is_the_nearest_one(project, monkeypatch):
    project.write("deep/down/notes.txt", "")
    monkeypatch.chdir("deep/down")
    assert find_config(None).path == project.path / "shipgate.yaml"


def test_two_typed_configs_are_refused_and_one_overrides_addopts(project):
    project.write("other.yaml", CONFIG)
    both = project.run("--shipgate-config=shipgate.yaml", "--shipgate-config", "other.yaml")
    assert both.ret == 4
    assert "Run pytest once for each" in both.text
    project.write("pytest.ini", "[pytest]\naddopts = --shipgate-config=shipgate.yaml\n")
    assert "other.yaml::drums::kick PASSED" in project.run("-v", "--shipgate-config=other.yaml").text


def test_another_config_is_named_by_flag_or_ini(project, tmp_path):
    project.write("gates/other.yaml", CONFIG.replace("drums.csv", "../drums.csv"))
    assert "gates/other.yaml::drums::kick PASSED" in project.run("-v", "--shipgate-config=gates/other.yaml").text
    project.write("pytest.ini", "[pytest]\nshipgate_config = gates/other.yaml\n")
    assert "gates/other.yaml::drums::kick PASSED" in project.run("-v").text
    assert project.pytester.runpytest_inprocess().ret == pytest.ExitCode.NO_TESTS_COLLECTED
    (tmp_path / "far.yaml").write_text(CONFIG.replace("drums.csv", str(project.path / "drums.csv")))
    project.run("--rootdir=.", f"--shipgate-config={tmp_path / 'far.yaml'}").assert_outcomes(passed=3)


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--shipgate-report=jsno:x", "Did you mean 'json'"),
        ("--shipgate-report=json", "KIND:PATH"),
        ("--shipgate-report=md:.", "cannot write"),
        ("--shipgate-config=none.yaml", "pytest-shipgate init"),
        ("--shipgate-config=", "cannot read"),
    ],
)
def test_a_bad_flag_exits_4(project, flag, said):
    result = project.run(flag)
    assert (result.ret, said in result.text) == (4, True)
