"""On files that have misled `init`, it writes the right reading or none, and what it shows leads to the right one."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from pytest_shipgate.config.parse import load_config
from pytest_shipgate.read.layer import read_layer
from tests.cli.hints import follow
from tests.read.reading import scores_of

pytestmark = pytest.mark.usefixtures("without_fragility")

CASES = Path(__file__).parent.parent / "cases"
HALF, LOG_HALF = 0.5, -0.693
ONE = (96, 93, 5)
TOXIC = {"TOXICITY": (146, 140, 5), "INSULT": (138, 135, 6)}
TREES = {"ash": (81,), "elm": (83,), "oak": (76,)}
HEART = {"AF": (54,), "SB": (77,), "ST": (70,)}
TOP_LOGPROBS = "logprobs.content[0].top_logprobs[{k}]"

# By folder and files: the right options, and each class's positives, with its true and false positives at one half.
RIGHT = {
    "blank-means-negative preds.csv --truth truth.csv": (
        "--label {class} --unlabelled -1 --blank-labels negative",
        {"Edema": (136, 130, 4), "Fracture": (125, 123, 4)},
    ),
    "class-inside-a-path perspective.jsonl": ("--score attributeScores.{class}.summaryScore.value", TOXIC),
    "class-inside-a-path moderation.jsonl": ("--label labels --score response.results[0].category_scores", TOXIC),
    "class-missing-from-matrix p.npy --truth y.npy": (
        "--class-names 0,2,3",
        {"0": (163,), "1": (6, 0, 0), "2": (131,), "3": (100,)},
    ),
    "correct-in-words s.csv": (
        "--correct Verified --class Com_Name --score Confidence --positive correct",
        {"Great Tit": (217, 145, 1), "Willow Tit": (122, 111, 25)},
    ),
    "graded-truth s.csv": ("--positive 0.6,0.8,1", {"0.6": (102, 92, 6)}),
    "hard-labels-with-index-columns s.csv": ("--label true_label --prediction predicted_label", TREES),
    "id-named-differently preds.csv --truth truth.csv": (
        "--id path --truth-id 'Image Index' --blank-scores skip",
        {"positive": ONE},
    ),
    "label-object s.jsonl": (
        "--label label.{class} --score cats --blank-labels skip",
        {"BILLING": (97, 93, 4), "BUG": (94, 92, 1)},
    ),
    "llm-top-logprobs s.jsonl": (
        f"--score {TOP_LOGPROBS}.logprob --class {TOP_LOGPROBS}.token",
        {"Yes": ONE, "No": (144,)},
    ),
    "lm-eval-samples s.jsonl": ("--score filtered_resps[{class}][0]", {"0": (144,), "1": ONE}),
    "multi-hot-truth-file preds.csv --truth gold.csv": ("--label {class}", HEART),
    "multi-hot-truth-file model.npy --truth gold.csv": ("--label {class} --class-names AF,SB,ST", HEART),
    "nested-top1-confidence s.json": (
        "--label intent --score intent_prediction.confidence --class intent_prediction.name",
        TREES,
    ),
    "precision-drop-not-shown after.csv": ("--prediction decision", {"positive": (7, 5, 38)}),
    "repeated-cv-row-ids pred.csv": ("--group row_ids", {"Yes": (150,), "No": (350,)}),
    "repeated-unused-column s.csv": ("", {"positive": ONE}),
    "stacked-models s.csv": ("--where model_id=1", {"positive": (73,)}),
    "text-in-score-cell preds.csv --truth test.csv": (
        "--label {class} --blank-scores unscored",
        {"tox_a": (146, 139, 5), "tox_b": (138, 134, 6)},
    ),
    "time-series-runs with_day.csv --group day": ("", {"positive": (300,)}),
    "zero-one-scores s.csv": ("", {"positive": (28, 26, 4)}),
}
# Options that were once suggested, and gave a wrong gate.
WRONG = [
    "class-missing-from-matrix p.npy --truth y.npy",
    "correct-in-words s.csv --label Verified --score Confidence --positive correct",
    "fasttext-tuples tuples.csv --class-names ash,elm,oak",
    "fasttext-tuples lists.csv --score pred_probs --class pred_labels",
    "graded-truth s.csv --positive 1",
    "hard-labels-with-index-columns s.csv --label true_label --score predicted_label_idx --class predicted_label",
    "llm-top-logprobs s.jsonl --score logprobs.content[0].logprob",
    "lm-eval-samples s.jsonl --score doc.label",
    "multi-hot-truth-file model.npy --truth gold.csv --label AF",
    "multi-hot-truth-file model.npy --truth gold.csv --label AF --class-names AF,SB,ST",
    "nested-top1-confidence s.json --label intent --score intent_prediction.confidence --positive elm",
    "repeated-cv-row-ids pred.csv",
    "stacked-models s.csv",
]
# The body of a function, for files that no option fits.
FUNCTIONS = {
    "records-under-a-key out.json": (
        """rows = json.loads(path.read_bytes())["results"]["results"]
    return [{"label": row["vars"]["expected"], "guess": row["response"]["output"]} for row in rows]""",
        "--prediction guess",
        {"error": ONE, "clean": (144,)},
    ),
    "fasttext-tuples tuples.csv": (
        """rows = list(csv.DictReader(path.read_text().splitlines()))
    pairs = [zip(re.findall("__label__(\\\\w+)", r["pred_labels"]), r["pred_probs"][1:-1].split()) for r in rows]
    return [{"label": row["label"], **dict(scores)} for row, scores in zip(rows, pairs)]""",
        "",
        {"ash": (81, 76, 2), "elm": (83, 76, 4), "oak": (76, 74, 1)},
    ),
}


@pytest.fixture
def init(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(case, answers=""):
        folder, *arguments = shlex.split(case)
        shutil.copytree(CASES / folder, tmp_path, ignore=shutil.ignore_patterns("*.yaml"), dirs_exist_ok=True)
        return follow(["init", *arguments], capsys, answers)

    return run


def check_reading(right):
    (layer,) = load_config(Path("shipgate.yaml").absolute(), "shipgate.yaml").layers.values()
    data = read_layer(layer.source)
    scores, found = scores_of(data), {}
    for name in data.classes:
        score = np.array(scores.get(name, []), float)
        fired = set(np.flatnonzero(score >= (LOG_HALF if (score < 0).any() else HALF)))
        positives = set(data.truth.positives(name))
        false = fired - positives - set(data.truth.hidden(name))
        found[name] = (len(positives), len(fired & positives), len(false))[: len(right.get(name, ()))]
    assert found == right


@pytest.mark.parametrize("case", RIGHT)
def test_what_init_shows_ends_at_the_right_reading(init, case):
    answers, right = RIGHT[case]
    code, said = init(case, answers)
    assert code == 0, said
    check_reading(right)
    printed = " ".join(said.split())
    assert all(f"{name!r} {counts[0]}" in printed for name, counts in right.items())


@pytest.mark.parametrize("case", WRONG)
def test_a_wrong_reading_is_not_written(init, case):
    code, said = init(case)
    assert (code, Path("shipgate.yaml").exists()) == (1, False), said


def test_stacked_models_are_offered_by_their_column(init):
    said = init("stacked-models s.csv")[1]
    assert "\n  --where model_id=VALUE " in said
    assert "among '1', '2', '3'" in said


@pytest.mark.parametrize("case", FUNCTIONS)
def test_where_no_option_fits_a_function_is_offered_and_read(init, case):
    (body, answers, right), (folder, file) = FUNCTIONS[case], case.split()
    code, said = init(case)
    assert (code, "def load():" in said) == (1, True), said
    Path("own.py").write_text(
        f"import csv, json, pathlib, re\ndef load():\n    path = pathlib.Path({file!r})\n    {body}\n"
    )
    code, said = init(f"{folder} own.py::load", answers)
    assert code == 0, said
    check_reading(right)
