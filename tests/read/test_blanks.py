"""`blank_labels: negative`, `blank_scores: skip`, and words in place of scores, in every layout."""

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import evaluate
from tests.read.reading import hidden_of, positives_of, read, refusal, scores_of

NEGATIVE, SKIP = "blank_labels: negative", "blank_scores: skip"
FOLD = {"fold": [1, 2, 1, 2]}


def frame(**columns):
    return pl.DataFrame(columns | FOLD, strict=False)


def size(data):
    return len(data.samples.population.fold)


@pytest.mark.parametrize(
    ("labels", "keys", "name"),
    [
        (["1", None, "0", "NA"], "", "positive"),
        (["Y", None, None, None], "", "positive"),
        ([True, None, None, False], "", "positive"),
        ([1.0, float("nan"), None, 0.0], "class_names: [ham, spam]", "spam"),
        (["spam", None, "ham", None], "positive: spam", "spam"),
        (["0", None, "1", None], "positive: 0", "0"),
        (["spam", None, None, None], "positive: spam, class_names: [ham, spam]", "spam"),
    ],
)
def test_a_blank_beside_one_score_is_a_negative(labels, keys, name):
    data = read(frame(label=labels, score=[0.9, 0.8, 0.2, 0.1]), f"{NEGATIVE}, {keys}", suffix="parquet")
    assert (size(data), positives_of(data), hidden_of(data)) == (4, {name: [0]}, {name: []})
    assert data.left_out["rows with a blank label, taken as negative"] >= 2


@pytest.mark.parametrize(
    ("labels", "keys"),
    [
        ({"label": ["a", None, "b", None]}, ""),
        ({"label": [0, None, 1, None]}, "class_names: [a, b]"),
        ({"label": [["a"], None, ["b", ""], []]}, ""),
        ({"label": ["a", None, "b", ""]}, "label_separator: '|'"),
        ({"label": [[1, 0], None, [None, 1], [0, 0]]}, "class_names: [a, b]"),
        ({"is_a": [1, None, None, 0], "is_b": [None, None, 1, 0]}, "columns: {label: 'is_{class}'}"),
    ],
)
def test_a_blank_among_several_classes_belongs_to_none(labels, keys):
    data = read(frame(**labels, p_a=[0.9] * 4, p_b=[0.1] * 4), f"{NEGATIVE}, {keys}", suffix="parquet")
    assert (size(data), positives_of(data), hidden_of(data)) == (4, {"a": [0], "b": [2]}, {"a": [], "b": []})


def test_a_blank_is_a_negative_for_hard_labels_and_for_detections():
    hard = read(frame(label=[1, None, None, 1], guess=[1, 1, 0, 0]), f"{NEGATIVE}, columns: {{prediction: guess}}")
    assert (scores_of(hard), positives_of(hard)) == ({"positive": [1, 1, None, None]}, {"positive": [0, 3]})
    assert not any("abstention" in note for note in hard.notes)
    rows = frame(ok=["x", None, None, "x"], kind=["a"] * 4, score=[0.9] * 4)
    judged = read(rows, f"{NEGATIVE}, positive: x, columns: {{correct: ok, class: kind}}")
    assert (positives_of(judged), judged.truth.judged("a").tolist()) == ({"a": [0, 3]}, [0, 1, 2, 3])


def test_an_unlabelled_value_is_still_left_out():
    data = read(frame(label=["1", "-1", None, "NA"], score=[0.9, 0.8, 0.2, 0.1]), f"{NEGATIVE}, unlabelled: -1")
    assert (scores_of(data), positives_of(data)) == ({"positive": [0.9, 0.2, 0.1]}, {"positive": [0]})


@pytest.mark.parametrize("more", ["", "9,1\n"])
def test_a_truth_may_list_only_what_is_present(more):
    scores = frame(id=[1, 2, 3, 4], score=[0.9, 0.8, 0.2, 0.1])
    data = read(scores, f"{NEGATIVE}, {SKIP}", truth=f"id,label\n4,1\n{more}2,1\n", suffix="parquet")
    assert (size(data), positives_of(data)) == (4, {"positive": [1, 3]})
    assert data.left_out["rows with a blank label, taken as negative"] == 2
    assert data.left_out.get("samples without a score", 0) == len(more.split())
    assert "No id is in both" in refusal(scores, f"{NEGATIVE}, {SKIP}", truth="id,label\nx,1\n")


LABELS = ["a", "b", "a", "b"]
A, B = [0.9, None, None, 0.2], [0.1, None, 0.3, 0.8]
LAYOUTS = {
    "wide": (frame(label=LABELS, p_a=A, p_b=B), ""),
    "words": (frame(label=LABELS, p_a=["0.9", "ERROR", "Timed out.", "0.2"], p_b=B), "columns: {score: 'p_{class}'}"),
    "matrix": (frame(label=LABELS, score=[[0.9, 0.1], None, [float("nan"), 0.3], [0.2, 0.8]]), "class_names: [a, b]"),
    "lists": (
        frame(
            label=LABELS,
            names=[["a", "b"], None, ["a", "b"], ["a", "b"]],
            score=[[0.9, 0.1], None, [None, 0.3], [0.2, 0.8]],
        ),
        "columns: {class: names}",
    ),
    "long": (
        pl.DataFrame(
            {"id": [0, 1, 2, 3] * 2, "label": LABELS * 2, "of": [*"aaaabbbb"], "score": A + B, "fold": [1, 2] * 4}
        ),
        "columns: {class: of}",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sample_without_scores_is_skipped_and_one_blank_hides_it_from_that_class_alone(layout):
    rows, keys = LAYOUTS[layout]
    data = read(rows, f"{SKIP}, {keys}", suffix="parquet")
    assert scores_of(data) == {"a": [0.9, None, 0.2], "b": [0.1, 0.3, 0.8]}
    assert (positives_of(data), hidden_of(data)) == ({"a": [0], "b": [2]}, {"a": [1], "b": []})
    assert data.left_out == {"samples without a score": 1, "blank scores, hidden from their class": 1}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_under_unscored_the_same_samples_stay_as_misses(layout):
    rows, keys = LAYOUTS[layout]
    data = read(rows, f"blank_scores: unscored, {keys}", suffix="parquet")
    assert (scores_of(data), positives_of(data)) == ({"a": A, "b": B}, {"a": [0, 2], "b": [1, 3]})


def test_an_empty_list_and_minus_infinity_are_answers_and_are_not_skipped():
    found = [{"label": "a", "score": 0.9}]
    assert size(read(frame(label=["a"] * 4, score=[found, [], found, None]), SKIP, suffix="parquet")) == 3
    assert size(read(frame(label=[1, 1, 0, 0], score=[0.9, -np.inf, 0.1, None]), SKIP)) == 3


def test_skipping_gives_each_class_the_result_of_its_own_scored_rows():
    rng = np.random.default_rng(0)
    truth, folds = rng.integers(3, size=900), np.arange(900) % 5
    scores = rng.normal(size=(900, 3)) + 4 * np.eye(3)[truth]
    scores[rng.random(scores.shape) < 0.3] = np.nan
    together = evaluate(truth, scores, precision=0.9, folds=folds, blank_scores="skip")
    for name, result in together.items():
        kept = ~np.isnan(scores[:, int(name)])
        alone = evaluate(truth[kept], np.nan_to_num(scores[kept]), precision=0.9, folds=folds[kept])[name]
        assert (result.threshold, result.held_out) == (alone.threshold, alone.held_out)


@pytest.mark.parametrize("key", ["skip", "unscored"])
@pytest.mark.parametrize("cell", ["95%", "<0.001", "1 234", "p=0.9", "0.9f", "1/2", "\u00bd", "\u0669", "True", "one"])
def test_a_number_that_is_spelt_another_way_is_never_a_blank(key, cell):
    rows = frame(label=[1, 0, 1, 0], score=["0.9", "ERROR", cell, "0.1"])
    assert f"s.csv:4: '{cell}' in 'score' is not a number" in refusal(rows, f"blank_scores: {key}")


@pytest.mark.parametrize(
    "word", ["Invalid SMILES", "No answer, sorry.", "#DIV/0!", "#VALUE!", "-", "?", "\u9519\u8bef"]
)
def test_a_word_needs_the_key(word):
    rows = frame(label=[1, 0, 1, 0], score=[word, word, "0,9", "0,1"])
    assert scores_of(read(rows, SKIP)) == {"positive": [0.9, 0.1]}
    assert "`blank_scores: unscored`" in refusal(rows)


@pytest.mark.parametrize("key", ["skip", "unscored"])
def test_a_column_of_words_alone_holds_no_scores(key):
    assert "is not a number" in refusal(frame(label=[1, 0, 1, 0], score=["high", "low"] * 2), f"blank_scores: {key}")


def test_the_run_counts_the_rows_and_the_reviewer_sees_the_keys(project):
    project.configure(top="baseline: baseline.json\n")
    project.run("--shipgate-update")
    project.commit()
    project.write("drums.csv", project.read("drums.csv") + "late,kick,0,,,\nquiet,,0,0.01,0.01,0.01\n")
    project.configure(f"{SKIP}\n{NEGATIVE}", top="baseline: baseline.json\n")
    report = project.run("--shipgate-against=main").report
    assert report["layers"][0]["left_out"] == {
        "samples without a score": 1,
        "rows with a blank label, taken as negative": 1,
    }
    assert {"drums: `blank_labels` is now negative", "drums: `blank_scores` is now skip"} <= set(report["review"])


@pytest.mark.parametrize("labels", [["1.0", "NaN", "0.0", "0.0"], ["1E+00", "n/a", "0E+00", "0E-01"]])
@pytest.mark.parametrize(("column", "keys"), [("label", ""), ("is_positive", "columns: {label: 'is_{class}'}")])
def test_flags_keep_their_meaning_beside_a_word_for_a_blank(labels, column, keys):
    rows = frame(**{column: labels, "p_positive" if keys else "score": [0.9, 0.8, 0.2, 0.1]})
    data = read(rows, f"blank_labels: skip, {keys}")
    assert (scores_of(data), positives_of(data)) == ({"positive": [0.9, 0.2, 0.1]}, {"positive": [0]})


def test_nan_among_grades_is_a_blank_and_no_negative():
    assert "s.csv:3: the label is blank" in refusal(frame(label=["3", "NaN", "2", "0"], score=A), "positive: [2, 3]")


def test_empty_rows_of_a_truth_without_ids_are_named():
    scores = frame(p_a=[0.9] * 4, p_b=[0.1] * 4)
    assert "2 empty rows" in refusal(scores, f"{NEGATIVE}, columns: {{label: '{{class}}'}}", "a,b\n1,\n,\n,1\n,\n")
