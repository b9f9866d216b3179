"""Odd sources give their right result through keys or a short function, and no plainer config misreads them."""

import shutil
from pathlib import Path

import pytest

from tests.read.reading import load, said, scores_of

pytestmark = pytest.mark.usefixtures("without_fragility")

CASES = Path(__file__).parent
# A class's positives, and its true and false positives at a probability of one half.
ONE = (96, 93, 5)
TOXIC = {"TOXICITY": (146, 140, 5), "INSULT": (138, 135, 6)}
TREES = {"ash": (81, 76, 2), "elm": (83, 76, 4), "oak": (76, 74, 1)}
HEART = {"AF": (54,), "SB": (77,), "ST": (70,)}
TOP = "logprobs.content[0].top_logprobs[{k}]"
BY_CLASS = "columns: {label: '{class}'}"
VERIFIED = "scores: s.csv, columns: {correct: Verified, score: Confidence, class: Com_Name}"
BY_PATH = "scores: preds.csv, truth: truth.csv, columns: {id: path, truth_id: Image Index}"

RIGHT = [
    (
        "blank-means-negative",
        f"scores: preds.csv, truth: truth.csv, {BY_CLASS}, unlabelled: -1, blank_labels: negative",
        {"Edema": (136, 130, 4), "Fracture": (125, 123, 4)},
    ),
    (
        "class-inside-a-path",
        "scores: perspective.jsonl, columns: {score: 'attributeScores.{class}.summaryScore.value'}",
        TOXIC,
    ),
    (
        "class-inside-a-path",
        "scores: moderation.jsonl, columns: {label: labels, score: 'response.results[0].category_scores.{class}'}",
        TOXIC,
    ),
    (
        "class-missing-from-matrix",
        "scores: p.npy, truth: y.npy, class_names: [0, 2, 3]",
        {"0": (163,), "1": (6, 0, 0), "2": (131,), "3": (100,)},
    ),
    ("correct-in-words", f"{VERIFIED}, positive: correct", {"Great Tit": (217, 145, 1), "Willow Tit": (122, 111, 25)}),
    ("fasttext-tuples", "scores: table.py::load", TREES),
    ("graded-truth", "scores: table.py::load", {"positive": (102, 92, 6)}),
    ("graded-truth", "scores: s.csv, positive: [1, 0.8, 0.6]", {"1": (102, 92, 6)}),
    (
        "hard-labels-with-index-columns",
        "scores: s.csv, columns: {label: true_label, prediction: predicted_label}",
        {name: counts[:1] for name, counts in TREES.items()},
    ),
    ("id-named-differently", f"{BY_PATH}, blank_scores: skip", {"positive": ONE}),
    (
        "label-object",
        "scores: s.jsonl, columns: {label: 'label.{class}'}, blank_labels: skip",
        {"BILLING": (97, 93, 4), "BUG": (94, 92, 1)},
    ),
    (
        "llm-top-logprobs",
        f"scores: s.jsonl, columns: {{class: '{TOP}.token', score: '{TOP}.logprob'}}",
        {"Yes": ONE, "No": (144,)},
    ),
    ("lm-eval-samples", "scores: s.jsonl, columns: {score: 'filtered_resps[{class}][0]'}", {"0": (144,), "1": ONE}),
    ("multi-hot-truth-file", f"scores: preds.csv, truth: gold.csv, {BY_CLASS}", HEART),
    ("multi-hot-truth-file", f"scores: model.npy, truth: gold.csv, {BY_CLASS}, class_names: [AF, SB, ST]", HEART),
    (
        "nested-top1-confidence",
        "scores: s.json, columns: {label: intent, score: intent_prediction.confidence, class: intent_prediction.name}",
        {"ash": (81, 80, 2), "elm": (83, 81, 1), "oak": (76, 74, 2)},
    ),
    (
        "records-under-a-key",
        "scores: table.py::load, columns: {label: vars.expected, prediction: response.output}, positive: error",
        {"error": ONE},
    ),
    ("repeated-unused-column", "scores: s.csv", {"positive": ONE}),
    (
        "text-in-score-cell",
        f"scores: preds.csv, truth: test.csv, {BY_CLASS}, blank_scores: unscored",
        {"tox_a": (146, 139, 5), "tox_b": (138, 134, 6)},
    ),
    ("zero-one-scores", "scores: s.csv", {"positive": (28, 26, 4)}),
    ("zero-one-scores", "scores: s.csv, columns: {prediction: score}", {"positive": (28, 26, 4)}),
]
# What a user tries first, or next, and the words that name the cause or the way on.
REFUSED = [
    ("blank-means-negative", "scores: preds.csv, truth: truth.csv", '"{class}"'),
    ("blank-means-negative", f"scores: preds.csv, truth: truth.csv, {BY_CLASS}", "both 0 and -1"),
    ("blank-means-negative", f"scores: preds.csv, truth: truth.csv, {BY_CLASS}, unlabelled: -1", "labels: negative"),
    ("class-inside-a-path", "scores: perspective.jsonl", "{class} for the class"),
    ("class-inside-a-path", "scores: moderation.jsonl", "the true class is unknown"),
    ("class-missing-from-matrix", "scores: p.npy, truth: y.npy", "columns may be shifted"),
    ("correct-in-words", "scores: s.csv", "correct: NAME"),
    ("correct-in-words", VERIFIED, "words that mean right under `positive`"),
    ("fasttext-tuples", "scores: tuples.csv", "is sorted"),
    ("fasttext-tuples", "scores: tuples.csv, class_names: [ash, elm, oak]", "FILE.py::FUNCTION"),
    ("fasttext-tuples", "scores: lists.csv, class_names: [ash, elm, oak]", "is sorted"),
    ("fasttext-tuples", "scores: tuples.csv, columns: {score: pred_probs, class: pred_labels}", "is not a number"),
    ("graded-truth", "scores: s.csv", "a list of them"),
    ("hard-labels-with-index-columns", "scores: s.csv", "the true class is unknown"),
    ("hard-labels-with-index-columns", "scores: s.csv, columns: {label: true_label}", "prediction: NAME"),
    ("id-named-differently", "scores: preds.csv, truth: truth.csv", "lengths are unequal"),
    ("id-named-differently", "scores: preds.csv, truth: truth.csv, columns: {id: path}", "`truth_id`"),
    ("id-named-differently", "scores: preds.csv, truth: truth.csv, columns: {id: Image Index}", "`truth_id`"),
    ("id-named-differently", BY_PATH, "`blank_scores: skip`"),
    ("label-object", "scores: s.jsonl", "'label.{class}'"),
    ("label-object", "scores: s.jsonl, columns: {label: 'label.{class}'}", "the label is blank"),
    ("llm-top-logprobs", "scores: s.jsonl", "{k} for the rank"),
    ("lm-eval-samples", "scores: s.jsonl", "no column is called score"),
    ("multi-hot-truth-file", "scores: model.npy, truth: gold.csv", '"{class}"'),
    ("multi-hot-truth-file", f"scores: model.npy, truth: gold.csv, {BY_CLASS}", "`class_names`"),
    ("nested-top1-confidence", "scores: s.json", "the true class is unknown"),
    ("records-under-a-key", "scores: out.json", "The records may lie deeper"),
    ("text-in-score-cell", f"scores: preds.csv, truth: test.csv, {BY_CLASS}", "`blank_scores: unscored`"),
]


@pytest.fixture(autouse=True)
def folder(case, tmp_path, monkeypatch):
    shutil.copytree(CASES / case, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("case", "keys", "expected"), RIGHT, ids=[case for case, *_ in RIGHT])
def test_the_right_config_gives_the_right_counts(case, keys, expected):
    data = load(keys)
    half, scores = -0.693 if case.startswith(("llm", "lm")) else 0.5, scores_of(data)
    assert sorted(data.classes) == sorted(expected)
    for name, counts in expected.items():
        positives = set(data.truth.positives(name).tolist())
        fired = {row for row, score in enumerate(scores.get(name, [])) if score is not None and score >= half}
        fired -= set(data.truth.hidden(name).tolist())
        assert (len(positives), len(fired & positives), len(fired - positives))[: len(counts)] == counts, name
    assert [doubt.message for doubt in data.doubts if doubt.flatters] == []
    assert all(len(path.read_text().splitlines()) <= 10 for path in Path().glob("*.py"))


@pytest.mark.parametrize(("case", "keys", "cause"), REFUSED, ids=[case for case, *_ in REFUSED])
def test_a_plainer_config_is_refused_with_the_cause(case, keys, cause):
    assert cause in said(keys)


@pytest.mark.parametrize("case", ["zero-one-scores"])
def test_scores_of_only_0_and_1_are_named_as_hard_labels(case):
    assert any("`columns: {prediction: 'score'}`" in note for note in load("scores: s.csv").notes)
