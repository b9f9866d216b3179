import json

import pytest

from pytest_shipgate import evaluate
from tests.conftest import CONFIG, drums
from tests.helpers import FIGURES

FED = CONFIG.replace("drums.csv", "fixture")
TEST = """
    import polars as pl

    def test_model(shipgate):
        rows = pl.read_csv("drums.csv")
        shipgate.check("drums", rows["label"], rows[:, 3:].to_numpy(), classes=["kick", "snare", "hat"], ids=rows["id"])
"""


@pytest.fixture
def fed(project):
    project.write("shipgate.yaml", FED)
    project.write("test_model.py", TEST)
    return project


@pytest.mark.parametrize("flags", [(), ("-n", "2")])
def test_api_fixture_and_plugin_give_identical_figures(fed, flags):
    frame = drums((3, 1, 5))
    frame.write_csv(fed.path / "drums.csv")
    fed.write(
        "shipgate.yaml",
        "baseline: base.json\n" + FED + "  file: {scores: drums.csv, precision: 0.9, columns: {fold: none}}\n",
    )
    result = fed.run("--shipgate-update", "-m", "shipgate", *flags)
    result.assert_outcomes(passed=2, failed=2)
    from_fixture, from_file = (
        [{key: entry[key] for key in FIGURES} for entry in layer["classes"]] for layer in result.report["layers"]
    )
    many = evaluate(frame["label"], frame[:, 3:], classes=["kick", "snare", "hat"], ids=frame["id"], precision=0.9)
    from_api = [
        {key: getattr(one, key) for key in FIGURES}
        | {"held_out": {name: getattr(one.held_out, name) for name in ("tp", "fp", "fn", "tn")}}
        for one in many.values()
    ]
    assert from_fixture == from_file == from_api
    stored = json.loads(fed.read("base.json"))["layers"]
    assert stored["drums"] == stored["file"]


@pytest.mark.parametrize("flags", [(), ("-n", "2")])
def test_a_fed_layer_is_held_to_its_baseline(fed, flags):
    fed.write("shipgate.yaml", "baseline: base.json\n" + FED)
    fed.scores(size=3000)
    fed.run("--shipgate-update")
    fed.scores((5, 2.6, 5), size=3000)
    result = fed.run(*flags)
    result.assert_outcomes(failed=1)
    assert result.classes["snare"]["failed"] == ["regression"]


def test_without_the_flag_the_targets_still_hold(fed):
    fed.pytester.runpytest_inprocess().assert_outcomes(passed=1)
    fed.scores((5, 1, 5))
    result = fed.pytester.runpytest_inprocess()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["drums / snare cannot hold 90% precision*"])


def test_a_layer_that_no_test_feeds_is_incomplete(fed):
    fed.write("test_other.py", "def test_other():\n    assert True is not False\n")
    for flags in (("-m", "not shipgate"), ("test_other.py",)):
        result = fed.run(*flags)
        result.assert_outcomes(passed=1)
        assert (result.ret, result.report["verdict"], "no test fed it" in result.text) == (1, "incomplete", True)


@pytest.mark.parametrize("flags", [(), ("-n", "2", "--dist=loadfile")])
def test_a_layer_fed_twice_fails(fed, flags):
    fed.write("test_again.py", TEST)
    result = fed.run(*flags)
    assert (result.ret, result.report["verdict"]) == (1, "fail")
    assert "test_again.py::test_model, test_model.py::test_model" in result.report["layers"][0]["error"]


@pytest.mark.parametrize(
    "fault", [lambda fed: fed.scores((5, 1, 5)), lambda fed: fed.write("drums.csv", "id,label,fold,a\n1,kick,1,\n")]
)
def test_an_xfail_on_the_test_is_no_waiver(fed, fault):
    fault(fed)
    fed.write("test_model.py", TEST.replace("    def", "    import pytest\n    @pytest.mark.xfail\n    def"))
    result = fed.run()
    result.assert_outcomes(xfailed=1)
    assert (result.ret, result.report["verdict"]) == (1, "fail")


def test_a_waiver_is_an_xfail_that_hides_nothing_else(fed):
    fed.scores((5, 1, 5))
    fed.write("shipgate.yaml", FED + "    classes: {snare: {waive: {reason: known}}}\n")
    result = fed.run()
    result.assert_outcomes(xfailed=1)
    assert result.ret == 0
    fed.write("test_model.py", TEST + "        pytest_fails_here\n")
    fed.run().assert_outcomes(failed=1)


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (FED.replace("drums", "drum"), "Did you mean 'drum'?"),
        (CONFIG, "Set `scores: fixture`"),
        (FED + "    slices: [site]\n", "Pass `slices="),
    ],
)
def test_a_call_that_does_not_fit_the_config_fails(fed, config, said):
    fed.write("shipgate.yaml", config)
    result = fed.run()
    assert (result.ret, said in result.text) == (1, True)
