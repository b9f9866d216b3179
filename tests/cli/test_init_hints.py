"""Following the hints ends at the right reading, or at a question that only the user can answer."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml

from pytest_shipgate.cli import main
from pytest_shipgate.config.parse import load_config
from pytest_shipgate.read.layer import read_layer
from tests.cli.hints import follow
from tests.read.reading import positives_of

RNG = np.random.default_rng(0)
ROW, TRUTH = np.arange(300), RNG.integers(0, 2, 300)
SCORE = 1 / (1 + np.exp(-(RNG.normal(size=300) + 2 * TRUTH - 1)))
CUT, TOP = (SCORE > 0.5).astype(int), np.maximum(SCORE, 1 - SCORE)
WORDS = np.array(["ham", "spam"])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written():
    with open("shipgate.yaml", encoding="utf-8") as file:
        (layer,) = yaml.load(file, yaml.BaseLoader)["layers"].values()
    return layer.pop("columns", {}) | {key: value for key, value in layer.items() if key != "scores"}


FILES = {
    "a prediction called Label": (
        {"age": ROW % 40, "Churn": TRUTH, "Label": CUT, "Score": SCORE},
        {"label": "Churn", "score": "Score"},
    ),
    "the same, with the top class's confidence": (
        {"actual": TRUTH, "Label": CUT, "Score": TOP},
        {"label": "actual", "class": "Label", "score": "Score"},
    ),
    "the same, with a score for each class": (
        {"kind": WORDS[TRUTH], "Label": WORDS[CUT], "Score_ham": 1 - SCORE, "Score_spam": SCORE},
        {"label": "kind", "score": "Score_{class}"},
    ),
    "a prediction with no telling name": (
        {"a": CUT, "b": TRUTH, "value": SCORE},
        {"label": "b", "score": "value"},
    ),
    "a pipeline's label in capitals": (
        {"gold": WORDS[TRUTH], "label": np.char.upper(WORDS[CUT]), "score": TOP},
        {"label": "gold", "class": "label", "score": "score"},
    ),
    "top-1 in words": (
        {"y": WORDS[TRUTH], "predicted": WORDS[CUT], "confidence": TOP},
        {"label": "y", "class": "predicted", "score": "confidence"},
    ),
    "a row number beside the score": ({"n": ROW + 1, "label": TRUTH, "out": SCORE}, {"label": "label", "score": "out"}),
    "hard labels": ({"gold": WORDS[TRUTH], "verdict": WORDS[CUT]}, {"label": "gold", "prediction": "verdict"}),
    "sorted by a truth that has no telling name": (
        {"sick": np.arange(3000) >= 2000, "out": np.tile(SCORE, 10)},
        {"label": "sick", "score": "out"},
    ),
    "top-1 of many classes": (
        {"true": ROW % 10, "pred": (ROW + ROW // 250) % 10, "conf": SCORE},
        {"label": "true", "class": "pred", "score": "conf"},
    ),
    "judged detections": (
        {"class": WORDS[ROW % 2], "score": SCORE, "correct": TRUTH},
        {"class": "class", "score": "score", "correct": "correct"},
    ),
    "a column of labels for each class": (
        {"a_true": TRUTH, "b_true": 1 - TRUTH, "p_a": SCORE, "p_b": TOP},
        {"label": "{class}_true", "score": "p_{class}"},
    ),
    "a row for each class": (
        {"id": ROW // 2, "label": TRUTH[ROW // 2], "class": ROW % 2, "score": SCORE},
        {"id": "id", "label": "label", "class": "class", "score": "score"},
    ),
    "rows of one patient": (
        {"id": ROW // 3, "label": TRUTH, "score": SCORE},
        {"id": "none", "group": "id", "label": "label", "score": "score"},
    ),
    "several things at once": (
        {"actual": [None, *TRUTH[1:].tolist()], "prob": [*SCORE[:-1].tolist(), None], "fold": 0},
        {"label": "actual", "score": "prob", "fold": "none", "blank_labels": "skip", "blank_scores": "unscored"},
    ),
    "an index to ignore": (
        {"label": np.where(ROW % 9, TRUTH, -100), "p_0": 1 - SCORE, "p_1": SCORE},
        {"label": "label", "score": "p_{class}", "unlabelled": "-100"},
    ),
    "names that a shell or YAML would act on": (
        {"-it's: $(true)": TRUTH, "a, `b` #c": SCORE},
        {"label": "-it's: $(true)", "score": "a, `b` #c"},
    ),
}


@pytest.mark.parametrize(("columns", "keys"), FILES.values(), ids=FILES)
def test_one_pasted_command_gives_the_right_keys(capsys, columns, keys):
    pl.DataFrame(columns).write_csv("s.csv")
    code, said = follow(["init", "s.csv"], capsys)
    assert code == 0, said
    assert said.count("  pytest-shipgate init ") == 1
    assert written() == keys


QUESTIONS = {
    "a submission": ({"id": ROW, "proba": SCORE, "label": CUT}, "--truth FILE"),
    "a submission from a sure model": ({"score": 0.1 * SCORE + 0.9 * CUT, "label": CUT}, "--truth FILE"),
    "two columns of classes": ({"Left": TRUTH, "Label": CUT, "Score": TOP}, "--label COLUMN --class COLUMN"),
    "no score but a row number": ({"n": ROW, "label": np.sort(TRUTH)}, "--score COLUMN"),
    "each setting of a tuning run": (
        {"id": [f"Fold{n % 5}" for n in ROW], ".config": ROW // 150, "label": TRUTH, "score": SCORE},
        "--where COLUMN=VALUE --fold id --id none",
    ),
    "repeated cross-validation": (
        {"id": [f"Repeat{n // 150}" for n in ROW], "label": TRUTH, "score": SCORE},
        "--where COLUMN=VALUE --id none",
    ),
    "stacked models": (
        {"id": ROW % 150, "model": ROW // 150 + 7, "label": TRUTH[ROW % 150], "score": SCORE},
        "--where COLUMN=VALUE",
    ),
    "a right column with a bad cell": ({"label": TRUTH, "a": [*map(str, SCORE[1:]), "?"], "b": TOP}, "--score COLUMN"),
    "numbers for named classes": ({"label": ROW % 3, "cat": SCORE, "dog": TOP, "fox": TOP}, "--class-names NAMES"),
}


@pytest.mark.parametrize(("columns", "asked"), QUESTIONS.values(), ids=QUESTIONS)
def test_what_the_file_does_not_tell_is_asked(capsys, columns, asked):
    pl.DataFrame(columns).write_csv("s.csv")
    code, said = follow(["init", "s.csv"], capsys)
    assert code == 1
    assert f" {asked}\n" in said


def test_a_perfect_model_goes_on_once_its_label_is_named(capsys):
    pl.DataFrame({"label": CUT, "score": SCORE}).write_csv("s.csv")
    assert main(["init", "s.csv"]) == 1
    assert "name that column yourself with --label" in capsys.readouterr().err
    assert main(["init", "s.csv", "--label", "label"]) == 0
    assert "follows exactly from 'score'" in capsys.readouterr().out


def test_a_hint_never_names_a_doubted_label_for_the_user(capsys):
    pl.DataFrame({"decision": CUT, "score": SCORE}).write_csv("s.csv")
    assert follow(["init", "s.csv"], capsys)[0] == 1


def test_an_id_of_several_columns_is_offered_and_written_as_a_list(capsys):
    key = {"query": ROW // 30, "doc": ROW % 30}
    pl.DataFrame(key | {"score": SCORE})[:200].write_csv("s.csv")
    pl.DataFrame(key | {"label": TRUTH}).write_csv("t.csv")
    assert follow(["init", "s.csv", "--truth", "t.csv"], capsys)[0] == 0
    assert written()["id"] == ["query", "doc"]
    assert written()["blank_scores"] == "unscored"


# What the user must answer.
CORPUS = {
    "20news/news": {},
    "bsep/lgbm": {"--label": "BSEP"},
    "detections/objects": {},
    "hiv/svm": {},
    "hpc-cv/hpc": {},
    "imagenet-top1/resnet34": {},
    "iris-folds/iris": {},
    "log-probabilities/agnews": {},
    "mljar/iris": {"--class-names": "setosa,versicolor,virginica"},
    "mljar/tree": {},
    "ocean/flags": {"--score": "{class}_score"},
    "pan20/large": {},
    "pan20-excel/large": {"--label": "same", "--score": "boenninghoff20-large"},
    "segment/logistic": {},
}


@pytest.mark.parametrize("name", CORPUS)
def test_the_hints_lead_to_the_right_reading_of_a_public_file(corpus, capsys, name):
    folder, layer = corpus / name.partition("/")[0], name.partition("/")[2]
    config = yaml.load((folder / "shipgate.yaml").read_text(), yaml.BaseLoader)
    keys = config.get("defaults", {}) | config["layers"][layer]
    files = [keys["scores"]] if isinstance(keys["scores"], str) else keys["scores"]
    arguments = ["init", *(str(folder / file) for file in files)]
    arguments += [f"--truth={folder / keys['truth']}"] if "truth" in keys else []
    arguments += [f"--where={column}={value}" for column, value in keys.get("where", {}).items()]
    arguments += ["--label=target"] if name == "mljar/iris" else []  # a model that is perfect on its 150 rows
    code, said = follow(arguments, capsys, CORPUS[name])
    assert code == 0, said
    (found,) = load_config(Path("shipgate.yaml").absolute(), "shipgate.yaml").layers.values()
    right = load_config(folder / "shipgate.yaml", "shipgate.yaml").layers[layer]
    found, right = read_layer(found.source), read_layer(right.source)
    assert positives_of(found) == positives_of(right)
    assert (found.scores.layout, found.scores.columns) == (right.scores.layout, right.scores.columns)


@pytest.mark.parametrize("beside", [{"judge": "j1"}, {"seconds": 1.5}])
def test_a_score_inside_an_object_is_offered_by_its_path(capsys, beside):
    pl.DataFrame({"label": TRUTH, "result": [beside | {"score": score} for score in SCORE]}).write_ndjson("s.jsonl")
    assert follow(["init", "s.jsonl"], capsys)[0] == 0
    assert written()["score"] == "result.score"


def test_two_columns_that_pandas_headed_0_are_read(capsys):
    pl.DataFrame({"0": SCORE}).write_csv("s.csv")
    pl.DataFrame({"0": TRUTH}).write_csv("t.csv")
    code, said = follow(["init", "s.csv", "--truth", "t.csv"], capsys)
    assert code == 0, said
    assert "300 rows" in said


def test_predictions_for_samples_that_a_list_of_positives_lacks_are_not_skipped(capsys):
    pl.DataFrame({"id": ROW, "guess": WORDS[ROW % 2], "score": SCORE}).write_csv("s.csv")
    pl.DataFrame({"id": ROW, "label": WORDS[ROW % 2]}).filter(TRUTH == 1).write_csv("t.csv")
    code, said = follow(["init", "s.csv", "--truth", "t.csv", "--class", "guess"], capsys)
    assert code == 1
    assert "If they belong to no class" in said
