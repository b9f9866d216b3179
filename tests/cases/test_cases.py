"""Small made-up files, one folder for each kind that misleads a reader, and the right result of each.

A folder has a `shipgate.yaml`, or in `command.txt` an `init` as a new user might type it, mistakes included.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from pytest_shipgate.cli.options import OPTIONS, flag
from tests.cli.hints import follow

pytestmark = pytest.mark.usefixtures("without_fragility")

CASES = Path(__file__).parent
ONE, TWO = [(70, 0.3174)], [(70, 0.251), (70, 0.3174)]
THREE = [(47, 0.2467), (47, 0.4843), (46, 0.7392)]
TREC = "--header query,q0,doc,rank,score,run --truth-header query,round,doc,label "
TREC += "--id query,doc --blank-scores unscored"
TOP_1 = "--label outcome --score prediction_score --class prediction_label"

# The classes, their positives and thresholds, and the options that the user picks from those that `init` shows.
PASSING = {
    "bool-labels-numbered-columns": ("0 1", TWO, ""),
    "class-names-reorder-integers": ("0 1 2", THREE, ""),
    "correct-y-n": ("wren", ONE, ""),
    "headerless-id-score": ("positive", ONE, "--header id,score --truth-header id,label --label="),
    "headerless-label-score": ("positive", ONE, "--header label,score"),
    "int-labels-named-scores": ("LABEL_0 LABEL_1", TWO, "--class-names LABEL_0,LABEL_1"),
    "list-cells-in-csv": ("0 1 2", THREE, ""),
    "nested-json-score": ("positive", ONE, "--score reviews[0].verdict.score"),
    "score-wrapped-in-list": ("positive", ONE, ""),
    "spark-vector": ("0 1 2", THREE, ""),
    "target-nontarget-header": ("target", ONE, "--positive target"),
    "tidymodels-fold-in-id": ("no yes", TWO, "--label outcome --fold id --id none --group="),
    "top1-confidence-as-binary": ("0 1", [(70, 0.568), (70, 0.6347)], TOP_1),
    "topk-numbered-columns": ("fern moss reed", THREE, "--score conf_{k} --class top_{k}"),
    "trec-run-qrels": ("positive", ONE, TREC),
    "truth-file-class-hint": ("positive", [(70, 0.3563)], "--score proba --class="),
}
REFUSED = {
    "arff": "ARFF",
    "class-score-pairs-text": "Vowpal Wabbit",
    "ragged-tag-truth": "several lengths",
    "weka-distribution": "Weka",
}


class Case:
    def __init__(self, project, capsys):
        self.project, self.capsys = project, capsys

    def copy(self, name):
        (self.project.path / "shipgate.yaml").unlink()
        shutil.copytree(CASES / name, self.project.path, dirs_exist_ok=True)

    def init(self, name, answers="", bare=False):
        """A `bare` command has only the files."""
        self.copy(name)
        arguments = shlex.split(self.project.read("command.txt"))[1:]
        if bare:
            arguments = arguments[: 4 if "--truth" in arguments else 2]
        return follow(arguments, self.capsys, answers)

    def run(self, name, answers="", bare=False):
        if (CASES / name / "shipgate.yaml").exists():
            self.copy(name)
        else:
            code, said = self.init(name, answers, bare)
            assert code == 0, said
        return self.project.run()

    def run_with(self, old, new):
        self.project.write("shipgate.yaml", self.project.read("shipgate.yaml").replace(old, new))
        return self.project.run()


@pytest.fixture
def case(project, capsys):
    return Case(project, capsys)


def figures(result):
    return {name: (entry["positives"], entry["threshold"]) for name, entry in result.classes.items()}


def statuses(result):
    return {name: entry["status"] for name, entry in result.classes.items()}


def test_every_folder_is_tested():
    text = "".join(path.read_text(encoding="utf-8") for path in CASES.parent.rglob("test_*.py"))
    folders = [path.name for path in CASES.iterdir() if path.is_dir() and path.name != "__pycache__"]
    assert [name for name in folders if not re.search(f'"{name}[" ]', text)] == []


@pytest.mark.parametrize("name", PASSING)
def test_the_hints_end_at_the_right_result(case, name):
    classes, expected, answers = PASSING[name]
    result = case.run(name, answers)
    assert figures(result) == dict(zip(classes.split(), expected, strict=True))
    assert result.ret == 0


@pytest.mark.parametrize(
    "name",
    [
        "bool-labels-numbered-columns",
        "headerless-id-score",
        "list-cells-in-csv",
        "target-nontarget-header",
        "tidymodels-fold-in-id",
        "top1-confidence-as-binary",
        "topk-numbered-columns",
        "truth-file-class-hint",
    ],
)
def test_so_they_do_from_the_files_alone(case, name):
    classes, expected, answers = PASSING[name]
    result = case.run(name, answers, bare=True)
    assert figures(result) == dict(zip(classes.split(), expected, strict=True))


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("name", REFUSED)
def test_a_format_that_is_not_read_is_refused_by_name(case, name, bare):
    code, said = case.init(name, bare=bare)
    assert code == 1
    assert REFUSED[name] in said
    assert "def load():" in said


@pytest.mark.parametrize("file", ["numpy.csv", "records.csv"])
def test_lists_in_other_spellings(case, file):
    case.run("list-cells-in-csv")
    assert figures(case.run_with("list.csv", file)) == dict(zip("012", THREE, strict=True))


def test_the_model_s_own_folds_are_kept(case):
    result = case.run("tidymodels-fold-in-id", PASSING["tidymodels-fold-in-id"][2])
    assert result.report["layers"][0]["folds"] == [f"Fold{n}" for n in range(1, 6)]


def test_a_hint_names_only_flags_that_exist(case):
    said = case.init("hint-bogus-flag")[1]
    assert {"--positive", "--class"} <= set(re.findall("--[a-z-]+", said)) <= set(map(flag, OPTIONS))


def test_a_prediction_is_not_taken_for_the_truth(case):
    result = case.run("predicted-label-as-truth", "--label Left")
    assert figures(result) == {"positive": (70, None)}
    assert "follows exactly from 'Score'" in case.run_with("label: Left", "label: Label").text


def test_a_blank_for_one_class_saves_no_other(case):
    assert statuses(case.run("blank-drops-other-classes"))["owl"] == "fail"
    result = case.run_with("blank_labels: skip", "blank_labels: skip\n    ignore: [frog]")
    assert statuses(result) == {"owl": "fail"}


def test_a_blank_for_one_class_fails_no_other(case):
    result = case.run("sparse-multilabel")
    assert figures(result)["a"] == (66, 0.1572)
    assert statuses(result)["a"] == "pass"
    assert result.classes["b"]["positives"] == 18


def test_rows_marked_to_ignore_are_left_out(case):
    assert "`unlabelled: [-100]`" in case.run("ignore-index-labels").text
    result = case.run_with("ignore:", "unlabelled:")
    assert figures(result) == {"0": (34, 0.2467), "1": (44, 0.0727), "2": (42, 0.2741)}
    assert result.ret == 0


def test_a_sample_without_a_detection_is_a_miss(case):
    assert "`blank_scores: unscored`" in case.run("samples-without-detections").text
    result = case.run_with("precision:", "blank_scores: unscored, precision:")
    assert figures(result) == {"owl": (70, 0.3174)}
    assert result.classes["owl"]["held_out"]["tp"] <= 38
    assert "recall" in result.classes["owl"]["failed"]


def test_copies_of_seven_positives_are_too_few(case):
    result = case.run("clustered-rows")
    assert statuses(result) == {"positive": "fail"}
    assert "independent_rows" in result.text


def test_a_class_without_negatives_fails(case):
    assert statuses(case.run("no-negatives")) == {"positive": "fail"}


def test_a_threshold_that_fires_on_everything_passes_and_says_so(case):
    result = case.run("fires-on-everything")
    assert result.ret == 0
    assert "every row" in result.text


def test_a_score_that_ranks_backwards_is_named(case):
    assert case.run("inverted-scores").classes["positive"]["diagnosis"]["cause"] == "reversed"


def test_columns_in_the_wrong_order_are_named(case):
    result = case.run("permuted-matrix-columns")
    assert [result.classes[name]["diagnosis"]["cause"] for name in "12"] == ["swapped", "swapped"]


def test_a_printed_threshold_fires_on_the_same_rows(case):
    result = case.run("printed-threshold-rounds-up")
    assert figures(result) == {"positive": (70, 2 / 3)}
    lines = case.project.run("-v").outlines
    (row,) = [line.split() for line in lines if line.split()[:2] == ["positive", "pass"]]
    assert 1 / 3 < float(row[4]) <= 2 / 3
