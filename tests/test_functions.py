"""A layer whose rows come from `FILE.py::FUNCTION`, through real pytest runs and the commands."""

import json
import sys
from pathlib import Path

import pytest

from pytest_shipgate.cli import main
from tests.conftest import CONFIG, drums

pytestmark = pytest.mark.usefixtures("without_fragility")

BASELINE = "baseline: baseline.json\n"
LOAD = """
import polars as pl

def load():
    print("loading")
    with open("calls.txt", "a") as calls:
        calls.write("x")
    return pl.read_csv("drums.csv")
"""


def configure(project, more="", top="", scores="rows.py::load"):
    project.write("shipgate.yaml", top + CONFIG.replace("drums.csv", scores) + more)


def calls(project):
    return len(project.read("calls.txt"))


@pytest.fixture
def project(project):
    project.write("rows.py", LOAD)
    project.write("calls.txt", "")
    configure(project)
    return project


def error_of(project):
    result = project.run()
    assert result.ret == 1
    return result.report["layers"][0]["error"]


def test_it_gives_the_result_of_the_file_and_is_called_once_for_all_layers(project):
    again = "  again: {scores: ./rows.py::load, truth: rows.py::load, precision: 0.9}\n"
    configure(project, again + "  file: {scores: drums.csv, precision: 0.9}\n")
    result = project.run()
    result.assert_outcomes(passed=9)
    figures = [[(c["threshold"], c["held_out"]) for c in layer["classes"]] for layer in result.report["layers"]]
    assert figures[0] == figures[1] == figures[2]
    assert calls(project) == 1
    project.scores((5, 5, 1))
    project.run().assert_outcomes(passed=6, failed=3)  # nothing is kept from one run to the next


def test_under_xdist_it_is_called_once_and_sees_what_conftest_has_set(project):
    project.write(
        "conftest.py", "import os, sys\nos.environ['SCORES'] = 'drums.csv'\nsys.path.append(os.path.abspath('lib'))"
    )
    project.write("lib/reader.py", "import os\nNAME = os.environ['SCORES']")
    project.write("rows.py", "from reader import NAME\n" + LOAD.replace('"drums.csv"', "NAME"))
    project.pytester.runpytest_subprocess("--shipgate", "-n2", "-p", "no:hypothesispytest").assert_outcomes(passed=3)
    assert calls(project) == 1


def test_a_listing_and_a_run_without_the_gate_do_not_call_it(project):
    listing = project.pytester.runpytest_inprocess("--shipgate", "--collect-only", "-q")
    assert (listing.ret, listing.outlines[0]) == (0, "shipgate.yaml::drums")
    project.pytester.runpytest_inprocess()
    assert calls(project) == 0
    project.run(listing.outlines[0]).assert_outcomes(passed=3)


def test_it_runs_in_the_folder_of_the_config_and_leaves_nothing_behind(project, monkeypatch):
    (elsewhere := project.path / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    search_path = list(sys.path)
    assert main(["rows", "drums", "--config", "../shipgate.yaml"]) == 0
    assert (Path.cwd(), sys.path, "rows" in sys.modules) == (elsewhere, search_path, False)


def test_each_folder_has_its_own_neighbours(project):
    drums((5, 5, 1)).write_csv(project.path / "weak.csv")
    body = "\nimport polars as pl\ndef load():\n    return pl.read_csv(NAME)"
    for folder, name in {"a": "drums.csv", "b": "weak.csv", "pack/sub": "drums.csv"}.items():
        project.write(f"{folder}/neighbour.py", f"NAME = {name!r}")
        project.write(f"{folder}/rows.py", f"from {'.' if '/' in folder else ''}neighbour import NAME{body}")
    project.write("pack/__init__.py", "")
    project.write("pack/sub/__init__.py", "")
    more = "  b: {scores: b/rows.py::load, precision: 0.9}\n  c: {scores: pack/sub/rows.py::load, precision: 0.9}\n"
    configure(project, more, scores="a/rows.py::load")
    layers = project.run().report["layers"]
    assert [[c["status"] for c in layer["classes"]].count("pass") for layer in layers] == [3, 2, 3]
    assert not list(project.path.glob("*/**/__pycache__"))


def test_two_functions_share_one_import_of_their_file(project):
    on_import = "with open('calls.txt', 'a') as calls: calls.write('i')"
    project.write("code/json.py", f"{on_import}{LOAD}\ndef truth():\n    return load()[['id', 'label']]")
    configure(project, "    truth: code/json.py::truth\n", scores="code/json.py::load")
    project.run().assert_outcomes(passed=3)
    assert project.read("calls.txt") == "ixx"
    assert sys.modules["json"] is json


def test_an_exception_fails_its_layers_with_the_user_s_frames_alone(project):
    project.write("parsing.py", "import json\ndef parse():\n    return json.loads('{')")
    project.write("rows.py", "import parsing\n" + LOAD.replace('pl.read_csv("drums.csv")', "parsing.parse()"))
    configure(
        project, "  again: {scores: rows.py::load, precision: 0.9}\n  file: {scores: drums.csv, precision: 0.9}\n"
    )
    result = project.run()
    result.assert_outcomes(passed=3, failed=2)
    error = result.report["layers"][0]["error"]
    assert error.startswith("rows.py::load raised JSONDecodeError: Expecting")
    assert error.endswith(
        "last: rows.py:9 in load: `return parsing.parse()` > parsing.py:3 in parse: `return json.loads('{')`"
    )
    assert calls(project) == 1


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import sys\ndef load(): sys.exit(0)", "raised SystemExit: 0"),
        ("import pytest\ndef load(): pytest.skip('no GPU')", "raised Skipped: no GPU"),
        ("def load():\n    yield {'label': 1}\n    1 / 0", "rows.py:3 in load"),
        ("def load(:", "SyntaxError"),
        ("import not_installed", "rows.py:1 in <module>"),
        ("def loads(): pass", "no function 'load'. Did you mean"),
        ("def load(split): pass", "called without arguments"),
        ("async def load(): pass", "`asyncio.run`"),
        ("def load(): pass", "it returned nothing"),
        ("def load(): return []", "it has no rows"),
    ],
)
def test_a_function_that_gives_no_table_fails_with_the_cause(project, source, cause):
    project.write("rows.py", source)
    assert cause in error_of(project)


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ("rows.py", "as in rows.py::load"),
        ("rows.py:load", "FILE.py::FUNCTION"),
        ("rows.py::load()", "FILE.py::FUNCTION"),
        ("rows::load", "FILE.py::FUNCTION"),
        ("row.py::load", "row.py: no such file"),
    ],
)
def test_a_misspelt_name_is_explained(project, scores, cause):
    configure(project, scores=scores)
    assert cause in error_of(project)


def test_the_commands_give_what_they_give_for_the_file(project, capsys):
    def output(*arguments):
        project.write("calls.txt", "")
        assert main(arguments) == 0
        assert calls(project) <= 1
        return capsys.readouterr().out

    drums(seed=1).write_csv(project.path / "old.csv")
    rows, changed = output("rows", "drums"), output("rows", "drums", "--before", "old.csv")
    compared = json.loads(output("compare", "drums", "old.csv", "rows.py::load", "drums.csv", "--json"))["candidates"]
    assert compared[1]["classes"] == compared[2]["classes"]
    configure(project, scores="drums.csv")
    assert (rows, changed) == (output("rows", "drums"), output("rows", "drums", "--before", "old.csv"))
    assert len(rows.splitlines()) > 1

    (project.path / "shipgate.yaml").unlink()
    output("init", "rows.py::load", "--precision", "0.9")
    assert "rows.py::load" in project.read("shipgate.yaml")


def test_a_cascade_is_routed_as_with_files(project):
    def routed(scores):
        after = f"  fine: {{scores: {scores}, precision: 0.9, after: {{layer: drums, class: kick}}}}\n"
        configure(project, after, scores=scores)
        layer = project.run().report["layers"][1]
        return [(entry["name"], entry["held_out"]) for entry in layer["classes"]]

    assert routed("rows.py::load") == routed("drums.csv") != []
    assert calls(project) == 1


def test_a_new_model_with_the_same_table_is_stale(project):
    project.write("model.bin", "one")
    configure(project, "    model: model.bin\n", BASELINE)
    assert project.run("--shipgate-update").ret == 0
    project.write("model.bin", "two")
    project.write("rows.py", LOAD + "# an edit is no new score")
    assert project.run().classes["kick"]["failed"] == ["stale"]
    drums().with_columns(p_kick=drums()["p_kick"] * 0.99).write_csv(project.path / "drums.csv")
    assert project.run().ret == 0
    assert calls(project) == 3


def test_against_a_ref_only_today_s_code_runs_and_its_changes_are_listed(project):
    project.write("neighbour.py", "VERSION = 1")
    project.write("rows.py", "import neighbour\n" + LOAD)
    configure(project, top=BASELINE)
    project.run("--shipgate-update")
    project.commit()
    assert project.run("--shipgate-against=main").report["review"] == []

    project.write("calls.txt", "")
    project.write("neighbour.py", "VERSION = 2")
    project.write("rows.py", "import neighbour\n" + LOAD.replace('"x"', '"y"'))
    configure(project, "    columns: {fold: none}\n", BASELINE)  # so the rows are read again with the ref's columns
    review = project.run("--shipgate-against=main").report["review"]
    assert project.read("calls.txt") == "y"
    assert [item for item in review if "code" in item] == [
        f"drums: its rows come from code in {name}, which changed since main" for name in ("neighbour.py", "rows.py")
    ]


def test_no_report_replaces_its_file(project):
    assert project.run("--shipgate-report=markdown:rows.py").ret == pytest.ExitCode.USAGE_ERROR
    assert project.read("rows.py") == LOAD


@pytest.mark.parametrize(("file", "status"), [("rows.py", 1), ("drums.csv", 0)])
def test_a_test_that_rewrites_an_input_causes_no_second_call(project, file, status):
    configure(project, "  file: {scores: drums.csv, precision: 0.9}\n")
    project.write("test_edit.py", f"import os\ndef test_edit():\n    os.utime({file!r}, (1, 1))")
    assert project.run().ret == status
    assert calls(project) == 1


def test_what_a_library_prints_stays_out_of_a_command_s_answer(project, capfd):
    project.write("rows.py", "import os\nos.write(1, b'noise')" + LOAD)
    assert main(["rows", "drums"]) == 0
    printed = capfd.readouterr()
    assert ("noise" in printed.out, "noise" in printed.err) == (False, True)


LABELS = '"label": [["calm"], ["calm", "dark"], ["dark"], []] * 100'
CALM, DARK = [0.97, 0.91, 0.04, 0.03], [0.02, 0.88, 0.95, 0.01]
TABLES = {
    "text parsed into objects": f"""{{
        {LABELS},
        "score": [{{"calm": str(a), "dark": str(b)}} for a, b in zip({CALM}, {DARK})] * 100,
    }}""",
    "a Hugging Face pipeline's output": f"""{{
        {LABELS},
        "score": [[dict(label="dark", score=b), dict(label="calm", score=a)] for a, b in zip({CALM}, {DARK})] * 100,
    }}""",
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_cells_that_hold_classes_and_scores_need_no_keys(project, table):
    project.write("rows.py", f"def load():\n    return {table}")
    project.write("shipgate.yaml", "layers: {moods: {scores: rows.py::load, precision: 0.9}}")
    result = project.run()
    assert result.ret == 0
    assert {name: entry["threshold"] for name, entry in result.classes.items()} == {"calm": 0.91, "dark": 0.88}
