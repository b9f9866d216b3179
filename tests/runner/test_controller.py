"""Whole gated runs: their verdict and their exit status."""

import json
import subprocess
import sys

import pytest

from tests.conftest import CONFIG, ROOT, drums

IDS = [f"shipgate.yaml::drums::{name}" for name in ("kick", "snare", "hat")]
UNIT = "def test_unit():\n    assert 1 + 1 == 2\n"


def test_each_class_is_a_test(project):
    project.scores((5, 1, 5))
    result = project.run()
    result.assert_outcomes(passed=2, failed=1)
    assert result.ret == 1
    assert result.report["verdict"] == "fail"
    assert {name: entry["failed"] for name, entry in result.classes.items()} == {
        "kick": [],
        "snare": ["reach"],
        "hat": [],
    }
    result.stdout.fnmatch_lines(
        [
            "drums / snare cannot hold 90% precision: *",
            "*waive it (shipgate.yaml:2).",
            "  snare  FAIL*",
            "  kick   pass*",
            "shipgate: FAIL (1 failed, 2 passed)",
        ]
    )
    assert "Traceback" not in result.text
    assert ".py:" not in result.text


def test_the_gate_is_off_without_a_flag(project):
    project.write("test_light.py", """
        import sys

        def test_nothing_heavy_is_loaded():
            watched = ("numpy", "polars", "yaml", "tabulate", "pytest_shipgate")
            loaded = {name for name in sys.modules if name.startswith(watched)}
            light = ("", ".errors", ".plugin", ".runner", ".runner.state")
            assert loaded == {"pytest_shipgate" + name for name in light}
    """)  # fmt: skip
    project.pytester.runpytest_subprocess("-p", "no:hypothesispytest").assert_outcomes(passed=1)


@pytest.mark.parametrize(("node", "passed"), [(IDS[0], 1), ("shipgate.yaml::drums", 3)])
def test_named_node_ids_may_exit_zero(project, node, passed):
    result = project.run(node)
    result.assert_outcomes(passed=passed)
    assert result.ret == 0


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, file names are always Unicode")
def test_any_name_is_judged_where_the_locale_is_not_utf8(project, monkeypatch):
    project.scores(names=("Mönch", "鼓", "hat"))
    project.configure(top="baseline: base.json\n")
    project.run("--shipgate-update")
    project.commit("Mönch")
    for name, value in {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)
    result = project.pytester.runpytest_subprocess("--shipgate-against=main")
    result.assert_outcomes(passed=3)
    history = subprocess.check_output([sys.executable, "-m", "pytest_shipgate", "history", "--json"])
    assert "鼓" in str(json.loads(history))
    project.configure("truth: Mönch.csv")
    result = project.pytester.runpytest_subprocess("--shipgate")
    assert (result.ret, "Set PYTHONUTF8=1" in str(result.stderr)) == (4, True)


SILENT_PASSES = {
    "marker in addopts": ((), {"pytest.ini": "[pytest]\nmarkers = unit\naddopts = -m unit\n"}),
    "node id in addopts": ((), {"pytest.ini": f"[pytest]\naddopts = {IDS[0]}\n"}),
    "-k": (("-k", "kick"), {}),
    "the whole file beside a node id": (("shipgate.yaml", IDS[0], "-k", "kick"), {}),
    "-k that keeps nothing": (("-k", "nothing"), {}),
    "--deselect by prefix": (("--deselect", "shipgate.yaml::drums::sn"), {}),
    "--setup-only": (("--setup-only",), {}),
    "skip": ((), {"conftest.py": "import pytest\ndef pytest_runtest_setup(item):\n    pytest.skip()\n"}),
    "skip of a named id": (
        (IDS[0], IDS[1]),
        {"conftest.py": "def pytest_collection_modifyitems(items):\n    items[0].add_marker('skip')\n"},
    ),
    "dropped items": ((), {"conftest.py": "def pytest_collection_modifyitems(items):\n    del items[-1]\n"}),
    "early exit": ((), {"test_a.py": "import pytest\ndef test_a():\n    pytest.exit('done', returncode=0)\n"}),
    "status reset": (
        ("-k", "nothing"),
        {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"},
    ),
}


@pytest.mark.parametrize(("arguments", "files"), SILENT_PASSES.values(), ids=SILENT_PASSES)
def test_a_run_that_skips_a_class_ends_red(project, arguments, files):
    project.write("test_unit.py", "import pytest\n@pytest.mark.unit\n" + UNIT if "pytest.ini" in files else UNIT)
    for name, text in files.items():
        project.write(name, text)
    project.write("policy.json", "stale")
    result = project.run("--shipgate-report=policy:policy.json", *arguments)
    assert (result.ret, result.report["verdict"]) == (1, "incomplete")
    assert "--shipgate-partial" in result.text
    assert not (project.path / "policy.json").exists()


def test_scores_rewritten_by_a_test_do_not_pass_on_the_old_file(project):
    project.write("test_a.py", "import shutil\ndef test_a():\n    shutil.copyfile('new.csv', 'drums.csv')\n")
    drums().write_csv("new.csv")
    assert project.run().ret == 0
    drums((5, 1, 5)).write_csv("new.csv")
    result = project.run("--shipgate-report=policy:policy.json")
    assert (result.ret, "changed during the run" in result.text) == (1, True)
    assert not (project.path / "policy.json").exists()


def test_a_conftest_may_write_the_scores_as_the_session_starts(project):
    drums((5, 1, 5)).write_csv("new.csv")
    project.write(
        "conftest.py", "import shutil\ndef pytest_sessionstart():\n    shutil.copyfile('new.csv', 'drums.csv')\n"
    )
    project.run().assert_outcomes(passed=2, failed=1)


def test_a_run_that_stops_early_says_so(project):
    project.write("test_a.py", "def test_a():\n    raise ValueError\n")
    assert "stopped before every class was judged" in project.run("-x").text


def test_an_exit_before_the_session_ends_red(project):
    project.write("conftest.py", "import pytest\ndef pytest_sessionstart():\n    pytest.exit('done', returncode=0)\n")
    assert project.run().ret == 1


def test_last_failed_reruns_the_failure_and_stays_red(project):
    project.scores((5, 1, 5))
    project.run()
    project.scores()
    result = project.run("--lf")
    result.assert_outcomes(passed=1)
    assert (result.ret, list(result.classes)) == (1, ["snare"])
    assert project.run().ret == 0


def test_partial_allows_a_part_but_not_a_failure_or_nothing(project):
    project.scores((5, 1, 5))
    part = project.run("--shipgate-partial", "-k", "kick")
    assert (part.ret, part.report["verdict"]) == (0, "incomplete")
    assert part.report["layers"][0]["not_judged"] == ["snare", "hat"]
    failure = project.run("--shipgate-partial", "-k", "snare")
    assert (failure.ret, failure.report["verdict"]) == (1, "fail")
    assert project.run("--shipgate-partial", "-k", "nothing").ret == 1


def test_an_xfail_from_a_conftest_is_no_waiver(project):
    project.scores((5, 1, 5))
    project.write("conftest.py", "def pytest_itemcollected(item):\n    item.add_marker('xfail')\n")
    assert project.run().ret == 1


def test_a_broken_layer_is_one_failure_and_the_others_are_judged(project):
    waived = "classes: {a: {waive: {reason: anything}}}"
    project.write("shipgate.yaml", CONFIG + f"  gone: {{scores: drum.csv, precision: 0.9, {waived}}}\n")
    result = project.run("--shipgate-report=policy:policy.json")
    result.assert_outcomes(passed=3, failed=1)
    assert "FAILED shipgate.yaml::gone" in result.text
    assert "drum.csv: no such file" in result.report["layers"][1]["error"]
    assert "Did you mean 'drums.csv'?" in result.text
    assert not (project.path / "policy.json").exists()
    named = project.run("shipgate.yaml::gone::a")
    assert (named.ret, "no such file" in named.text) == (1, True)


@pytest.mark.parametrize(
    ("waiver", "outcome", "said"),
    [
        ("{reason: few clips}", "xfailed", "snare fails reach, waived: few clips"),
        ("{reason: few clips, until: 2999-01-01, checks: [reach]}", "xfailed", "waived until 2999-01-01"),
        ("{reason: few clips, until: 2001-01-01}", "failed", "waiver expired on 2001-01-01"),
        ("{reason: few clips, checks: [swing]}", "failed", "does not cover this failure of reach"),
    ],
)
def test_waivers(project, waiver, outcome, said):
    project.scores((5, 1, 5))
    project.configure(f"classes:\n  snare: {{waive: {waiver}}}\n  kick: {{waive: {{reason: old}}}}\n")
    result = project.run()
    result.assert_outcomes(passed=2, **{outcome: 1})
    assert result.ret == (outcome == "failed")
    assert said in result.text
    assert "kick: It passes, so its waiver is no longer needed" in result.text


def test_xdist_gives_the_same_report(project):
    project.scores((5, 1, 1))
    project.configure("classes: {hat: {waive: {reason: known}}}")
    alone, shared = project.run(), project.run("-n", "2")
    shared.assert_outcomes(passed=1, failed=1, xfailed=1)
    assert shared.report == alone.report
    partial = project.run("-n", "1", "-k", "kick")
    assert (partial.ret, partial.report["verdict"]) == (1, "incomplete")


def test_a_bad_config_exits_4_and_leaves_no_stale_report(project):
    assert project.run().report["verdict"] == "pass"
    project.configure("min_recal: 0.5")
    result = project.run()
    assert (result.ret, result.report) == (4, None)
    assert "shipgate.yaml:5: unknown key 'min_recal'" in result.text
    assert project.run("--help").ret == 0


def test_the_json_report_is_strict(project):
    project.configure("classes: {cowbell: }")
    project.run()
    report = json.loads(project.read("out/report.json"), parse_constant=pytest.fail)
    cowbell = report["layers"][0]["classes"][-1]
    assert (cowbell["threshold"], cowbell["precision"], cowbell["recall"]) == (None, None, None)
    assert (cowbell["fold_thresholds"], cowbell["held_out"]) == ([None] * 5, {"tp": 0, "fp": 0, "fn": 0, "tn": 900})


@pytest.mark.parametrize(
    ("config", "status", "ending"),
    [("shipgate.yaml", 0, "PASS (10 passed, 1 waived)"), ("examples/failing.yaml", 1, "FAIL (2 failed, 8 passed)")],
)
def test_the_repositorys_own_gates(project, config, status, ending):
    result = project.run(f"--shipgate-config={ROOT / config}", str(ROOT / config), "-p", "no:cacheprovider")
    assert (result.ret, f"shipgate: {ending}" in result.text) == (status, True)


def test_reruns_change_no_result_of_a_layer_that_reads_files(project):
    project.scores((5, 1, 1))
    project.configure("classes: {hat: {waive: {reason: known}}}")
    once, again = project.run(), project.run("--reruns=2")
    assert again.parseoutcomes() == {"passed": 1, "failed": 1, "xfailed": 1, "rerun": 2}
    assert (again.ret, again.report) == (1, once.report)
