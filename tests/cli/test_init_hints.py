"""`init` never settles on a wrong reading, and the options that it shows lead to the right one."""

import shlex
import textwrap
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml

from pytest_shipgate.cli import main
from pytest_shipgate.cli.init_hints import named_options
from pytest_shipgate.cli.options import READING, as_typed
from pytest_shipgate.config.parse import load_config
from pytest_shipgate.read.layer import read_layer
from tests.cli.hints import follow
from tests.read.reading import positives_of

pytestmark = pytest.mark.usefixtures("without_fragility")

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
def test_the_options_that_are_shown_lead_to_the_right_keys(capsys, columns, keys):
    pl.DataFrame(columns).write_csv("s.csv")
    assert main(["init", "s.csv"]) == 1
    answers = as_typed({key if key in READING else f"columns.{key}": value for key, value in keys.items()})
    code, said = follow(["init", "s.csv"], capsys, answers)
    assert code == 0, said
    assert written() == keys


QUESTIONS = {
    "a submission": ({"id": ROW, "proba": SCORE, "label": CUT}, "--score proba", "--truth FILE"),
    "a submission from a sure model": ({"score": 0.1 * SCORE + 0.9 * CUT, "label": CUT}, "", "--truth FILE"),
    "two columns of classes": ({"Left": TRUTH, "Label": CUT, "Score": TOP}, "", "--class COLUMN"),
    "no score but a row number": ({"n": ROW, "label": np.sort(TRUTH)}, "--score n", "--score COLUMN"),
    "stacked models": (
        {"id": ROW % 150, "model": ROW // 150 + 7, "label": TRUTH[ROW % 150], "score": SCORE},
        "",
        "--where COLUMN=VALUE",
    ),
    "numbers for named classes": ({"label": ROW % 3, "cat": SCORE, "dog": TOP, "fox": TOP}, "", "--class-names NAMES"),
    "a class's number as its score": (
        {"label": np.array(list("abc"))[ROW % 3], "guess": np.array(list("abc"))[ROW // 7 % 3], "n": ROW // 7 % 3},
        "--score n --positive c",
        "--prediction COLUMN",
    ),
    "a label that no row has": ({"label": WORDS[TRUTH], "score": SCORE}, "--positive eggs", "--positive VALUE"),
}


@pytest.mark.parametrize(("columns", "typed", "asked"), QUESTIONS.values(), ids=QUESTIONS)
def test_what_the_file_does_not_tell_is_asked(capsys, columns, typed, asked):
    pl.DataFrame(columns).write_csv("s.csv")
    code, said = follow(["init", "s.csv", *typed.split()], capsys)
    assert code == 1
    assert f"\n  {asked}  " in said


def test_a_perfect_model_goes_on_once_its_label_is_named(capsys):
    pl.DataFrame({"score": 0.1 * SCORE + 0.9 * CUT, "label": CUT}).write_csv("s.csv")
    assert main(["init", "s.csv"]) == 1
    assert "name that column yourself with --label" in capsys.readouterr().err
    assert main(["init", "s.csv", "--label", "label"]) == 0
    assert "follows exactly from 'score'" in capsys.readouterr().out


def test_an_id_of_several_columns_is_written_as_a_list(capsys):
    key = {"query": ROW // 30, "doc": ROW % 30}
    pl.DataFrame(key | {"score": SCORE})[:200].write_csv("s.csv")
    pl.DataFrame(key | {"label": TRUTH}).write_csv("t.csv")
    assert follow(["init", "s.csv", "--truth", "t.csv"], capsys, "--id query,doc --blank-scores unscored")[0] == 0
    assert written()["id"] == ["query", "doc"]


@pytest.mark.parametrize(
    ("columns", "typed", "keys"),
    [
        ({"label": TRUTH, "score": CUT}, "", {"prediction": "score"}),
        ({"label": TRUTH, "p_0": 1.0 - CUT, "p_1": 1.0 * CUT}, "", {"score": "p_{class}"}),
        ({"label": TRUTH, "score": CUT}, "--threshold 1", {"score": "score"}),
        ({"label": TRUTH, "score": [*CUT[1:].astype(float), 0.5]}, "", {"score": "score"}),
        (
            {"label": WORDS[TRUTH], "score": 1 - CUT},
            "--positive ham",
            {"prediction": "score", "positive": "ham", "class_names": ["spam", "ham"]},
        ),
    ],
)
def test_scores_of_only_0_and_1_are_hard_labels_where_that_fires_on_the_same_rows(columns, typed, keys):
    pl.DataFrame(columns).write_csv("s.csv")
    assert main(["init", "s.csv", *typed.split()]) == 0
    assert written() == {"label": "label"} | keys


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_no_value_of_an_id_or_of_free_text_is_shown(capsys, suffix):
    private = {
        "sample": [f"secret{n}" for n in ROW],
        "visit": [f"secret{n // 6}" for n in ROW],
        "patientName": [f"secret{n % 3}" for n in ROW],
        "ward": [f"secret{n % 4}" for n in ROW],
        "remark": [f"this is secret number {n % 2}" for n in ROW],
        "contact": [f"secret{n % 2}@example.org" for n in ROW],
        "number": 7_654_000 + ROW,
        "mostly": ["secret", *["usual"] * 150, *["plain"] * 149],
    }
    frame = pl.DataFrame(private | {"gold": WORDS[TRUTH], "out": SCORE})
    if suffix != "csv":
        frame = frame.with_columns(inner=pl.struct("sample", "patientName"))
    getattr(frame, f"write_{suffix.replace('jsonl', 'ndjson')}")(f"s.{suffix}")
    assert main(["init", f"s.{suffix}", "--group", "ward"]) == 1
    said = capsys.readouterr().err
    assert all(f"  {name!r} " in said for name in frame.columns)
    assert "'ham', 'spam'" in said
    assert not any(part in said for part in ("secret", "7654", "7.654"))


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "parquet"])
def test_the_function_to_start_from_runs_once_its_capitals_are_filled_in(capsys, suffix):
    frame, name = pl.DataFrame({"label": TRUTH / 4, "score": SCORE}), f"it's.{suffix}"
    getattr(frame, f"write_{suffix.replace('jsonl', 'ndjson')}")(name)
    assert main(["init", name]) == 1
    code = textwrap.dedent("\n".join(line for line in capsys.readouterr().err.splitlines() if line.startswith("    ")))
    names = {"__file__": str(Path("scores.py").absolute())}
    exec(code.replace("COLUMN", "label", 1).replace("COLUMN", "score"), names)
    assert pl.DataFrame(names["load"]()).cast(pl.Float64).equals(frame)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("`columns: {id: ['a b', 'c']}`", ["--id", "a b,c"]),
        ("`columns: {id: 'a,b'}`", ["--id", '"a,b"']),
        ("`where: {'model': '2'}`", ["--where", "model=2"]),
        ("`unlabelled: [-100]`", ["--unlabelled=-100"]),
        ("`header: [NAME, ...]`", ["--header", "NAMES"]),
        ("`columns: {count: 'a\\tb'}`", ["--count", "COLUMN"]),
        ("`columns: {count: 'it's'}`", []),
    ],
)
def test_a_key_in_a_message_becomes_an_option_with_that_value_or_a_placeholder(message, shown):
    assert shlex.split(" ".join(map(as_typed, named_options(message)))) == shown


# What the user must answer.
CORPUS = {
    "20news/news": "",
    "bsep/lgbm": "--label BSEP --score BSEP_prob",
    "clinc/banking": "",
    "commits/kind": "",
    "commits/modules": "--label-separator |",
    "detections/objects": "--correct correct --class class --blank-scores unscored",
    "face-distances/by_recall": "--label decision --score Facenet_cosine",
    "hiv/svm": "--label labels --score predictions",
    "hpc-cv/hpc": "--label obs",
    "imagenet-top1/resnet34": "--label true_label --class pred_label --score confidence",
    "iris-folds/iris": "",
    "log-probabilities/agnews": "",
    "mljar/iris": "--class-names setosa,versicolor,virginica --label target",
    "mljar/tree": "--score prediction",
    "ocean/flags": "--label {class}_label --score {class}_score",
    "pan20/large": "--label same --score value",
    "pan20-excel/large": "--label same --score boenninghoff20-large",
    "segment/logistic": "--label Class",
    "verification/by_fpr": "--positive genuine",
}


def test_every_folder_of_the_corpus_is_tried(corpus):
    assert {name.partition("/")[0] for name in CORPUS} == {path.parent.name for path in corpus.glob("*/shipgate.yaml")}


@pytest.mark.parametrize("name", CORPUS)
def test_a_public_file_is_read_rightly_or_not_at_all(corpus, capsys, name):
    folder, layer = corpus / name.partition("/")[0], name.partition("/")[2]
    right = load_config(folder / "shipgate.yaml", "shipgate.yaml").layers[layer].source
    arguments = ["init", *(str(folder / file) for file in right.scores)]
    arguments += [f"--truth={folder / file}" for file in right.truth]
    arguments += [f"--where={column}={value}" for column, value in right.where.items()]
    arguments += ["--lower-is-better"] if right.lower_is_better else []
    arguments += ["--threshold=0.5"]  # the reading is what is tested, and a search for weak classes is slow
    code, said = follow(arguments, capsys, CORPUS[name])
    assert code == 0, said
    (found,) = load_config(Path("shipgate.yaml").absolute(), "shipgate.yaml").layers.values()
    found, right = read_layer(found.source), read_layer(right)
    assert positives_of(found) == positives_of(right)
    assert (found.scores.layout, found.scores.columns) == (right.scores.layout, right.scores.columns)


@pytest.mark.parametrize("beside", [{"judge": "j1"}, {"seconds": 1.5}])
def test_a_score_inside_an_object_is_listed_by_its_path(capsys, beside):
    pl.DataFrame({"label": TRUTH, "result": [beside | {"score": score} for score in SCORE]}).write_ndjson("s.jsonl")
    code, said = follow(["init", "s.jsonl"], capsys, "--score result.score")
    assert (code, "\n  'result.score' " in said) == (0, True)
    assert written()["score"] == "result.score"


def test_an_object_that_was_printed_into_a_cell_is_listed_by_a_path_that_works(capsys):
    pl.DataFrame({"gold": TRUTH, "payload": [f'{{"tox": {score}}}' for score in SCORE]}).write_csv("s.csv")
    code, said = follow(["init", "s.csv"], capsys, "--label gold --score payload.tox")
    assert (code, "\n  'payload.tox' " in said, "payload[0]" in said) == (0, True, False)


def test_two_columns_that_pandas_headed_0_are_read(capsys):
    pl.DataFrame({"0": SCORE}).write_csv("s.csv")
    pl.DataFrame({"0": TRUTH}).write_csv("t.csv")
    code, said = follow(["init", "s.csv", "--truth", "t.csv"], capsys, "--score 0")
    assert code == 0, said
    assert "300 rows" in said


def test_predictions_for_samples_that_a_list_of_positives_lacks_are_not_skipped(capsys):
    pl.DataFrame({"id": ROW, "guess": WORDS[ROW % 2], "score": SCORE}).write_csv("s.csv")
    pl.DataFrame({"id": ROW, "label": WORDS[ROW % 2]}).filter(TRUTH == 1).write_csv("t.csv")
    code, said = follow(["init", "s.csv", "--truth", "t.csv", "--class", "guess"], capsys)
    assert code == 1
    assert "\n  --blank-labels negative " in said
