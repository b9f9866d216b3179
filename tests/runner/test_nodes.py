"""The gate's tests, and how they are collected and selected."""

import pytest

from tests.conftest import CONFIG

NAMES = [f"c{index}" for index in range(20)]
NODE = "shipgate.yaml::drums::(layer)"
LAX = "defaults: {max_recall_swing: none}\nbaseline: base.json\n" + CONFIG.replace("0.9", "0.6")
FED = f"""
    import polars as pl

    def test_drums(shipgate):
        table = pl.read_csv("drums.csv")
        shipgate.check("drums", table["label"], table[:, 3:].to_numpy(), classes={NAMES}, ids=table["id"])
"""
WAIVER = "    waive: {reason: a smaller model, checks: [regression]}\n"


def drop(project, config):
    project.write("shipgate.yaml", config)
    project.scores([3.0] * 20, size=3000, names=NAMES)
    assert project.run("--shipgate-update").ret == 0
    project.scores([2.8] * 20, size=3000, names=NAMES, seed=1)  # too little to show in any one class


@pytest.mark.parametrize("flags", [(), ("-n", "1")])
def test_it_fails_as_one_more_test(project, flags):
    drop(project, LAX)
    result = project.run(*flags)
    result.assert_outcomes(passed=20, failed=1)
    assert f"FAILED {NODE}" in result.text
    assert result.report["verdict"] == "fail"


def test_it_can_be_selected_and_cannot_be_deselected_unseen(project):
    drop(project, LAX)
    project.run(NODE).assert_outcomes(failed=1)
    without = project.run("--deselect", NODE)
    assert without.ret == 1
    assert without.report["layers"][0]["not_judged"] == ["(layer)"]
    assert project.run("shipgate.yaml::drums", "--deselect", NODE).ret == 1
    assert project.run("shipgate.yaml::drums::c0").ret == 0


def test_the_layers_waiver_makes_it_an_xfail(project):
    drop(project, LAX)
    project.write("shipgate.yaml", LAX + WAIVER)
    result = project.run()
    result.assert_outcomes(passed=20, xfailed=1)
    assert result.ret == 0


def test_a_class_that_fails_for_another_reason_does_not_stand_in_for_it(project):
    drop(project, LAX)
    project.write("shipgate.yaml", LAX + "    classes: {c0: {min_recall: 0.99}}\n")
    result = project.run()
    assert (result.classes["c0"]["regression"]["state"], result.classes["c0"]["status"]) == ("same", "fail")
    assert f"FAILED {NODE}" in result.text


def test_it_fails_the_test_that_feeds_it(project):
    project.write("test_drums.py", FED)
    drop(project, LAX.replace("drums.csv", "fixture"))
    project.run().assert_outcomes(failed=1)
    project.write("shipgate.yaml", LAX.replace("drums.csv", "fixture") + WAIVER)
    project.run().assert_outcomes(xfailed=1)


def test_a_class_of_that_name_has_another_node_id(project):
    project.scores(names=("(layer)", "snare", "hat"))
    assert list(project.run("shipgate.yaml::drums::%28layer%29").classes) == ["(layer)"]


def test_the_drop_of_the_only_class_that_is_compared_is_not_the_layer_s(project):
    project.write("shipgate.yaml", LAX + "    classes: {snare: {waive: {reason: rare, checks: [regression]}}}\n")
    project.scores((3, 3), names=("kick", "snare"))
    project.run("--shipgate-update")
    project.scores((1.5, 3), names=("kick", "snare"))
    result = project.run()
    assert "Dropped since the baseline: 'drums / kick'." in result.text
    assert "as a whole" not in result.text.lower()


UNIT = "def test_unit():\n    assert 1 + 1 == 2\n"


@pytest.mark.parametrize(
    ("arguments", "passed"),
    [
        ((), 4),
        (("tests",), 4),
        (("tests/test_unit.py::test_unit",), 4),
        ((".",), 4),
        (("shipgate.yaml",), 3),
        (("tests", "shipgate.yaml"), 4),
        ((".", "shipgate.yaml"), 4),
        (("-m", "shipgate"), 3),
    ],
)
def test_the_gate_runs_once_beside_any_paths(project, arguments, passed):
    if arguments == (".", "shipgate.yaml") and pytest.version_tuple < (9,):
        pytest.skip("pytest 8 drops a folder that is named together with a file in it")
    project.write("pytest.ini", "[pytest]\ntestpaths = tests\n")
    project.write("tests/test_unit.py", UNIT)
    result = project.run(*arguments)
    result.assert_outcomes(passed=passed)
    assert result.ret == 0


def test_the_gate_runs_from_a_subdirectory(project, monkeypatch):
    project.write("pytest.ini", "[pytest]\n")
    project.write("tests/test_unit.py", UNIT)
    monkeypatch.chdir("tests")
    project.run().assert_outcomes(passed=4)


def test_awkward_names_can_be_selected(project):
    project.scores(names=("a::b", "c[1]", "50%"))
    listing = project.run("--collect-only", "-q")
    assert listing.ret == 0
    assert listing.outlines[:3] == [f"shipgate.yaml::drums::{name}" for name in ("a%3A%3Ab", "c%5B1%5D", "50%25")]
    for node, name in zip(listing.outlines[:3], ("a::b", "c[1]", "50%"), strict=True):
        assert list(project.run(node).classes) == [name]
