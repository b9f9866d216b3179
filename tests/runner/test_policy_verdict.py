"""Only a run that is green as a whole leaves a policy that can be served."""

import errno
import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_shipgate.policy import load_policy
from tests.conftest import CONFIG

POLICY = "--shipgate-report=policy:policy.json"
TEST = "import pytest\ndef test_a():\n    {}\n"
RED_RUNS = {
    "another test fails": {"test_a.py": TEST.format("assert False")},
    "Ctrl-C after the gate's tests": {"test_a.py": TEST.format("raise KeyboardInterrupt")},
    "an exit with status 0": {"test_a.py": TEST.format("pytest.exit('enough', returncode=0)")},
    "a plugin sets the status last": {
        "conftest.py": "import pytest\n@pytest.hookimpl(trylast=True)\n"
        "def pytest_sessionfinish(session):\n    session.exitstatus = 7\n"
    },
    "another report cannot be written": {"test_a.py": TEST.format("import os; os.mkdir('gate.md')")},
}


@pytest.fixture
def green(project):
    project.write("test_a.py", TEST.format("pass"))
    assert project.run(POLICY).ret == 0
    assert load_policy("policy.json").verdict == "pass"
    return project


@pytest.mark.parametrize("files", RED_RUNS.values(), ids=RED_RUNS)
def test_the_policy_of_a_run_that_is_not_green_is_refused(green, files):
    for name, text in files.items():
        green.write(name, text)
    arguments = (POLICY, "--shipgate-report=md:gate.md", "shipgate.yaml", "test_a.py")
    result = green.pytester.runpytest_inprocess(*arguments, no_reraise_ctrlc=True)
    assert result.parseoutcomes()["passed"] >= 3
    with pytest.raises(ValueError, match="its verdict is 'fail'"):
        load_policy("policy.json")


def test_the_run_says_why_a_passing_gate_has_no_policy_to_serve(green):
    assert "will refuse it" not in green.run(POLICY).text
    green.write("test_a.py", TEST.format("assert False"))
    assert "`load_policy` will refuse it" in green.run(POLICY).text


@pytest.mark.parametrize("conftest", ["os._exit(9)", "def pytest_unconfigure():\n    os._exit(9)"])
def test_a_run_that_is_killed_first_or_last_leaves_no_passing_policy(green, conftest):
    green.write("conftest.py", f"import os\n{conftest}\n")
    assert green.pytester.runpytest_subprocess(POLICY, "shipgate.yaml").ret == 9
    with pytest.raises(ValueError, match="its verdict is 'fail'"):
        load_policy("policy.json")


@pytest.mark.parametrize("line", ["shipped_policy: live/policy.json", "# CI writes policy.json"])
def test_a_broken_config_that_mentions_a_like_name_leaves_no_old_policy(green, line):
    green.write("shipgate.yaml", f"{CONFIG}    {line}\ntypo: 1\n")
    assert green.run(POLICY).ret == 4
    assert not Path("policy.json").exists()


@pytest.mark.parametrize("name", ["policy.json", "my policies/policy.json", "live"])
@pytest.mark.parametrize("rest", ["", "typo: 1\n"])
def test_the_deployed_policy_is_never_touched(green, name, rest):
    deployed = green.read("policy.json")
    green.write(name, deployed)
    green.write("shipgate.yaml", f"{CONFIG}    shipped_policy: {name}\n{rest}")
    assert green.run(f"--shipgate-report=policy:{name}").ret == 4
    assert green.read(name) == deployed


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_a_deployed_policy_that_the_config_names_through_a_link_is_not_touched(green):
    Path("live").symlink_to("policy.json")
    green.configure("shipped_policy: live")
    assert green.run(POLICY).ret == 4
    assert load_policy("live").verdict == "pass"


def test_listing_the_tests_leaves_the_policy(green):
    green.run(POLICY, "--collect-only")
    assert load_policy("policy.json").verdict == "pass"


def test_an_old_policy_that_cannot_be_removed_is_emptied(green, monkeypatch):
    def read_only_folder(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", read_only_folder)
        patch.setattr(Path, "unlink", read_only_folder)
        result = green.pytester.runpytest_inprocess(POLICY, "-p", "no:cacheprovider")
    assert (result.ret, "cannot write" in str(result.stderr), green.read("policy.json")) == (4, True, "")


@pytest.mark.parametrize(
    ("file", "earlier_writes"), [("policy.json", 0), ("policy.json", 1), ("gate.md", 0), ("base.json", 0)]
)
def test_a_full_disk_is_a_clear_error_and_a_red_run(project, monkeypatch, file, earlier_writes):
    replace, writes = os.replace, []

    def full_disk(draft, target):
        writes.append(Path(target).name)
        if writes[-1] == file and writes.count(file) > earlier_writes:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(draft, target)

    monkeypatch.setattr(os, "replace", full_disk)
    project.configure(top="baseline: base.json\n")
    result = project.run(POLICY, "--shipgate-report=md:gate.md", "--shipgate-update", "--junitxml=junit.xml")
    assert result.ret == 1
    assert f"shipgate: ERROR: cannot write {project.path / file} (No space left on device)" in result.text
    assert ("shipgate: PASS" in result.text) == bool(earlier_writes)
    assert file in ElementTree.parse("junit.xml").find(".//failure").text
    with pytest.raises((ValueError, FileNotFoundError)):
        load_policy("policy.json")


@pytest.mark.parametrize("files", RED_RUNS.values(), ids=RED_RUNS)
def test_no_report_of_a_run_that_is_not_green_says_pass(green, files):
    for name, text in files.items():
        green.write(name, text)
    reports = [f"--shipgate-report={report}" for report in ("json:gate.json", "md:first.md", "md:gate.md")]
    result = green.pytester.runpytest_inprocess(*reports, "shipgate.yaml", "test_a.py", no_reraise_ctrlc=True)
    report = json.loads(green.read("gate.json"))
    assert (report["verdict"], [entry["status"] for entry in report["layers"][0]["classes"]]) == ("fail", ["pass"] * 3)
    assert green.read("first.md").startswith("## shipgate: FAIL\n\n3 passed, but ")
    assert report["run_failure"] in green.read("first.md")
    assert "shipgate: PASS" not in result.stdout.str()


def test_the_last_line_and_the_page_say_that_another_test_failed(green):
    green.write("test_a.py", TEST.format("assert False"))
    assert "shipgate: FAIL (3 passed, but 1 other test failed)" in green.run("--shipgate-report=html:gate.html").text
    assert "<title>shipgate: FAIL</title>" in green.read("gate.html")
    assert "3 passed, but 1 other test failed" in green.read("gate.html")
