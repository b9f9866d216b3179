"""No file that a run leaves behind is greener than its verdict, or replaces an input."""

import json
import ntpath
import os
import stat
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_shipgate.files import relative_name
from tests.conftest import CONFIG

JUNIT = "--junitxml=junit.xml"
STRICT = ("-o", "junit_family=xunit2")
FED = """
    import polars as pl

    def test_drums(shipgate):
        table = pl.read_csv("drums.csv")
        names = ["kick", "snare", "hat"]
        shipgate.check("drums", table["label"], table.select(f"p_{n}" for n in names).to_numpy(), classes=names)
"""
EARLY_ENDS = {
    "a broken conftest": ((), {"conftest.py": "import no_such_module"}),
    "an unknown flag": (("--no-such-flag",), {}),
    "a conftest that fails to configure": ((), {"conftest.py": "def pytest_configure():\n    raise KeyError"}),
    "a bad config": ((), {"shipgate.yaml": CONFIG + "typo: 1"}),
    "a bad ref": (("--shipgate-against=nowhere",), {}),
    "an exit": ((), {"conftest.py": "import pytest\ndef pytest_sessionstart():\n    pytest.exit('', returncode=0)"}),
}
LATE_ENDS = {
    "-k": (("-k", "kick"), {}),
    "a missing path": (("nowhere.py",), {}),
    "a test that does not import": ((), {"test_a.py": "import no_such_module"}),
    "a rewritten score file": ((), {"test_a.py": "def test_a():\n    open('drums.csv', 'w').close()"}),
    "an unwritable report": (
        ("--shipgate-report=md:gate.md",),
        {"test_a.py": "import os\ndef test_a():\n    os.mkdir('gate.md')"},
    ),
}
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and file modes")


def suite(project):
    return ElementTree.parse(project.path / "junit.xml").find("testsuite")


def properties(element):
    return {entry.get("name"): entry.get("value") for entry in element.findall("properties/property")}


def rerun(project, arguments, files):
    assert project.run(JUNIT).ret == 0
    for name, text in files.items():
        project.write(name, text)
    return project.run(JUNIT, *arguments)


@pytest.mark.parametrize(("arguments", "files"), EARLY_ENDS.values(), ids=EARLY_ENDS)
def test_a_run_that_ends_early_leaves_nothing_green(project, arguments, files):
    result = rerun(project, arguments, files)
    assert result.ret != 0
    assert result.report is None
    assert [case.get("name") for case in suite(project).iter("testcase")] == ["verdict"]
    assert suite(project).get("failures") == "1"


@pytest.mark.parametrize(("arguments", "files"), LATE_ENDS.values(), ids=LATE_ENDS)
def test_junit_holds_a_failure_when_the_gate_is_red_and_no_class_is(project, arguments, files):
    assert rerun(project, arguments, files).ret != 0
    assert len(suite(project).findall("testcase/failure")) == 1
    assert suite(project).get("failures") == "1"


def test_junit_says_why_the_gate_is_red(project):
    project.run(JUNIT, "-k", "kick")
    assert "--shipgate-partial" in suite(project).find("testcase/failure").text
    project.configure("min_recal: 0.5")
    project.run(JUNIT)
    assert "unknown key 'min_recal'" in suite(project).find("testcase/failure").text


@pytest.mark.parametrize("flags", [(), ("--shipgate-partial", "-k", "kick"), ("-n", "1")])
def test_junit_has_no_failure_when_the_gate_exits_0(project, flags):
    assert project.run(JUNIT, *STRICT, *flags).ret == 0
    assert suite(project).find("testcase/failure") is None
    assert properties(suite(project))["drums / kick: status"] == "pass"


def test_listing_the_tests_removes_no_report(project):
    project.run()
    assert project.run("--collect-only").report["verdict"] == "pass"


def test_a_broken_conftest_does_not_cost_an_input(project):
    project.write("conftest.py", "import no_such_module")
    project.run("--shipgate-report=md:drums.csv")
    assert (project.path / "drums.csv").exists()


@pytest.mark.parametrize("feed", ["files", "fixture", "fixture without the gate"])
def test_where_xunit2_is_asked_for_the_figures_are_the_suites(project, feed):
    project.write("pytest.ini", "[pytest]\njunit_family = xunit2\n")
    project.scores((5, 1, 5))
    if feed != "files":
        project.write("shipgate.yaml", CONFIG.replace("drums.csv", "fixture"))
        project.write("test_drums.py", FED)
    kick = project.run(JUNIT, "-W", "error").classes["kick"]
    if feed == "fixture without the gate":
        project.pytester.runpytest_inprocess(JUNIT)
    assert float(properties(suite(project))["drums / kick: threshold"]) == kick["threshold"]
    assert suite(project).find("testcase/properties") is None
    assert len(suite(project).findall("testcase/failure")) == 1
    assert "drums / snare cannot hold" in suite(project).find("testcase/failure").get("message")


def test_by_default_the_figures_are_each_tests(project):
    kick = project.run(JUNIT, "-W", "error").classes["kick"]
    figures = properties(suite(project).find("testcase[@name='kick']"))
    assert float(figures["threshold"]) == kick["threshold"]
    assert float(figures["recall"]) == kick["recall"]


@posix
def test_a_report_is_written_through_a_link_and_keeps_its_mode(project):
    project.write("deploy/policy.json", "old")
    link, target = project.path / "policy.json", project.path / "deploy/policy.json"
    link.symlink_to("deploy/policy.json")
    target.chmod(0o640)
    project.scores((5, 1, 5))
    project.run("--shipgate-report=policy:policy.json")
    assert link.is_symlink()
    assert json.loads(target.read_text())["verdict"] == "fail"
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    project.run("--shipgate-report=policy:policy.json", "-k", "kick")
    assert link.is_symlink()
    assert not target.exists()


@posix
def test_a_loop_of_links_is_refused_as_a_report(project):
    (project.path / "loop").symlink_to("loop")
    assert "cannot write a file" in project.run("--shipgate-report=md:loop").text


def test_a_file_on_another_drive_keeps_its_whole_path(monkeypatch):
    path = Path("/data/scores.csv").absolute()
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("D:/data/scores.csv", "C:/project"))
        name = relative_name(path, Path("/project"))
    assert name == path.as_posix()


def test_a_report_never_replaces_the_model(project):
    project.write("model/weights.bin", "weights")
    project.configure("model: model")
    assert "is also an input" in project.run("--shipgate-report=policy:model/policy.json").text


def test_the_html_report_names_its_commit(project):
    assert project.run("--shipgate-report=html:gate.html").ret == 0  # outside git
    (project.path / "gate.html").unlink()
    project.commit()
    commit = project.git("rev-parse", "--short", "HEAD").strip()
    project.configure("min_recall: 0.1")
    project.run("--shipgate-report=html:gate.html")
    assert f"{commit} with uncommitted changes" in project.read("gate.html")


def test_a_score_file_that_is_only_touched_still_gives_its_html_report(project):
    project.write("test_a.py", "import os\ndef test_a():\n    os.utime('drums.csv', (1, 1))\n")
    assert project.run("--shipgate-report=html:gate.html").ret == 0
    assert "snare" in project.read("gate.html")


@pytest.mark.parametrize("model", ["model", "model/weights.bin"])
def test_a_model_that_a_test_rewrites_does_not_pass_on_the_old_scores(project, model):
    project.write("model/weights.bin", "weights")
    project.configure(f"model: {model}")
    project.write(
        "test_a.py", "import pathlib\ndef test_a():\n    pathlib.Path('model/weights.bin').write_text('new')\n"
    )
    result = project.run()
    assert result.ret == 1
    assert "changed during the run" in result.text


@pytest.mark.parametrize(
    ("config", "flags"),
    [(CONFIG.replace("drums.csv", '"s/*"') + "typo: 1", ()), (CONFIG, ("--shipgate-report=markdown:x",))],
)
def test_no_usage_error_leaves_a_stale_report(project, config, flags):
    project.run()
    project.write("shipgate.yaml", config)
    result = project.run(*flags)
    assert (result.ret, result.report) == (4, None)


@pytest.mark.parametrize("scores", ["out", '"out/*"', '"**/*.json"'])
def test_a_report_is_not_written_where_it_would_be_read_as_scores(project, scores):
    project.write("shipgate.yaml", CONFIG.replace("drums.csv", scores))
    assert "is also an input" in project.run().text


def test_a_bad_config_does_not_cost_an_input(project):
    project.configure("min_recal: 0.5")
    assert project.run("--shipgate-report=md:drums.csv").ret == 4
    assert (project.path / "drums.csv").exists()


@pytest.mark.parametrize("path", ["shipgate.yaml", "drums.csv", "./x/../base.json", "live.json", "out/report.json"])
def test_a_report_never_replaces_an_input(project, path):
    project.configure("shipped_policy: live.json", top="baseline: base.json\n")
    before = project.read("drums.csv"), project.read("shipgate.yaml")
    result = project.run(f"--shipgate-report=md:{path}")
    assert (result.ret, "is also an input" in result.text) == (4, True)
    assert (project.read("drums.csv"), project.read("shipgate.yaml")) == before
