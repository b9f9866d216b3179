"""Layers that a test feeds, alone and in a cascade."""

import json
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import evaluate
from tests.conftest import CONFIG, drums
from tests.helpers import FIGURES, figures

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


def test_api_fixture_and_plugin_give_identical_figures(fed):
    frame = drums((3, 1, 5))
    frame.write_csv(fed.path / "drums.csv")
    fed.write(
        "shipgate.yaml",
        "baseline: base.json\n" + FED + "  file: {scores: drums.csv, precision: 0.9, columns: {fold: none}}\n",
    )
    result = fed.run("--shipgate-update", "-m", "shipgate")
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


@pytest.mark.parametrize("flags", [(), ("-n", "1")])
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


CASCADE = """
    defaults: {{precision: 0.8}}
    layers:
      fine: {{scores: {fine}, after: {{layer: coarse, class: kick}}}}
      coarse: {{scores: {coarse}}}
"""
FEED = """
import polars as pl

def feed(shipgate, name):
    rows = pl.read_csv(f"{name}.csv")
    scores = rows.select("^p_.*$").rename(lambda column: column[2:])
    shipgate.check(name, rows["label"], scores, ids=rows["id"], folds=rows["fold"])

def test_layers(shipgate):
"""


@pytest.fixture
def cascade(project):
    coarse = drums((2.5, 3, 3), size=3000)
    coarse.write_csv(project.path / "coarse.csv")
    label = np.where(coarse["label"] == "kick", np.resize(["soft", "hard"], 3000), "other")
    noise = np.random.default_rng(1).normal(size=(2, 3000))
    scores = {f"p_{name}": (noise[i] + 4 * (label == name)).round(4) for i, name in enumerate(("soft", "hard"))}
    pl.DataFrame({"id": coarse["id"], "fold": coarse["fold"], "label": label} | scores).write_csv("fine.csv")
    return project


def feed(project, *names):
    sources = {name: "fixture" if name in names else f"{name}.csv" for name in ("coarse", "fine")}
    project.write("shipgate.yaml", CASCADE.format(**sources))
    project.write("test_feed.py", FEED + "".join(f"    feed(shipgate, {name!r})\n" for name in names) + "    pass\n")


@pytest.mark.parametrize(("fed", "flags"), [(["fine"], ()), (["fine"], ("-n", "1")), (["coarse", "fine"], ())])
def test_a_fed_cascade_has_the_figures_of_its_files(cascade, fed, flags):
    feed(cascade)
    expected = cascade.run()
    assert expected.classes["soft"]["held_out"]["fn"] > 10  # lost upstream
    feed(cascade, *fed)
    result = cascade.run(*flags)
    assert result.ret == 0
    assert list(map(figures, result.report["layers"])) == list(map(figures, expected.report["layers"]))


def test_a_cascade_is_followed_without_the_gate_too(cascade):
    feed(cascade, "fine")
    cascade.pytester.runpytest_inprocess().assert_outcomes(passed=1)
    (cascade.path / "coarse.csv").unlink()
    assert "which cannot be judged" in str(cascade.pytester.runpytest_inprocess().stdout)


def test_a_layer_fed_before_its_upstream_says_so(cascade):
    feed(cascade, "fine", "coarse")
    result = cascade.run()
    assert result.ret == 1
    assert "Feed it first" in result.text


@pytest.mark.parametrize(
    ("columns", "keys", "arguments"),
    [
        ("{prediction: guess}", "precision: 0.9", "predictions=rows['guess']"),
        ("{score: 'p_{class}', weight: w}", "recall: 0.9", "rows[:, 3:6].to_numpy(), classes=NAMES, weights=rows['w']"),
    ],
)
def test_hard_labels_and_weights_may_be_fed(project, columns, keys, arguments):
    frame = drums()
    guess = np.array(["kick", "snare", "hat"])[frame[:, 3:].to_numpy().argmax(axis=1)]
    frame.with_columns(guess=guess, w=np.resize([1.0, 2.5], 900)).write_csv("drums.csv")
    project.write("shipgate.yaml", f"""
        defaults: {{{keys}}}
        layers:
          file: {{scores: drums.csv, columns: {columns}}}
          fed: {{scores: fixture}}
    """)  # fmt: skip
    project.write("test_feed.py", f"""
        import polars as pl

        NAMES = ["kick", "snare", "hat"]

        def test_layer(shipgate):
            rows = pl.read_csv("drums.csv")
            shipgate.check("fed", rows["label"], {arguments}, ids=rows["id"], folds=rows["fold"])
    """)  # fmt: skip
    from_file, from_test = project.run().report["layers"]
    assert figures(from_test) == figures(from_file)


def test_junit_has_the_goal_and_its_level(project):
    project.configure("classes: {kick: {fpr: 0.05}}")
    kick = project.run("--junitxml=junit.xml").classes["kick"]
    case = ElementTree.parse(project.path / "junit.xml").find(".//testcase[@name='kick']")
    found = {entry.get("name"): entry.get("value") for entry in case.iter("property")}
    assert found["goal"] == "fpr"
    assert found["target"] == "0.05"
    assert float(found["fpr"]) == kick["fpr"]
    assert int(found["tn"]) == kick["held_out"]["tn"]


@pytest.mark.parametrize("order", [("coarse", "fine"), ("fine", "coarse")])
def test_a_cascade_fed_by_two_tests_fails_in_either_order(cascade, order):
    feed(cascade, *order)
    tests = "".join(f"def test_{name}(shipgate):\n    feed(shipgate, {name!r})\n" for name in order)
    cascade.write("test_feed.py", FEED.replace("def test_layers(shipgate):\n", tests))
    result = cascade.run()
    assert result.ret == 1
    assert "Feed it first, in the same test." in result.text


def test_naming_the_config_beside_a_skipped_feeder_does_not_excuse_its_layer(cascade):
    feed(cascade, "fine")
    cascade.write("test_feed.py", "import pytest\ndef test_layers(shipgate):\n    pytest.skip('no model')\n")
    assert cascade.run("shipgate.yaml", "test_feed.py").ret == 1
    assert cascade.run("shipgate.yaml::coarse", "test_feed.py").ret == 0


def test_naming_only_the_config_does_not_excuse_a_layer_that_no_test_fed(cascade):
    feed(cascade, "fine")
    result = cascade.run("shipgate.yaml")
    assert (result.ret, result.report["verdict"]) == (1, "incomplete")
    assert "no test fed 'fine'" in result.text
    assert cascade.run("shipgate.yaml", "--shipgate-partial").ret == 0


RERUN = """
    import polars as pl

    attempts = iter({attempts})

    def test_model(shipgate):
        file, ends_well = next(attempts)
        rows = pl.read_csv(file)
        shipgate.check("drums", rows["label"], rows[:, 3:].to_numpy(), classes=["kick", "snare", "hat"])
        assert ends_well
"""


@pytest.mark.parametrize(
    ("attempts", "flags", "snare"),
    [
        ([("drums.csv", False), ("drums.csv", True)], (), "pass"),
        ([("drums.csv", False), ("drums.csv", True)], ("-n", "1"), "pass"),
        ([("poor.csv", True), ("drums.csv", True)], (), "fail"),
        ([("drums.csv", False), ("poor.csv", True)], (), "fail"),
    ],
)
def test_a_rerun_is_no_second_feed_and_lifts_no_failure(fed, attempts, flags, snare):
    drums((5, 1, 5)).write_csv("poor.csv")
    fed.write("test_model.py", RERUN.format(attempts=attempts))
    result = fed.run("--reruns=1", "--junitxml=junit.xml", *flags)
    assert result.parseoutcomes() == {"rerun": 1, f"{snare}ed": 1}
    assert (result.ret, result.report["verdict"], result.classes["snare"]["status"]) == (snare == "fail", snare, snare)
    last = ElementTree.parse("junit.xml").findall(".//testcase")[-1]
    assert [found.get("value") for found in last.findall(".//property[@name='drums / snare: status']")] == [snare]


def test_a_rerun_lifts_no_failure_without_the_gate_either(fed):
    drums((5, 1, 5)).write_csv("poor.csv")
    fed.write("test_model.py", RERUN.format(attempts=[("poor.csv", True), ("drums.csv", True)]))
    assert fed.pytester.runpytest_inprocess("--reruns=1").parseoutcomes() == {"rerun": 1, "failed": 1}


@pytest.mark.parametrize("flags", [(), ("--reruns=1",)])
def test_a_layer_fed_twice_by_one_test_fails(fed, flags):
    fed.write("test_model.py", TEST + TEST.splitlines(keepends=True)[-1])
    result = fed.run(*flags)
    assert (result.ret, result.report["verdict"]) == (1, "fail")
    assert "fed more than once" in result.report["layers"][0]["error"]
