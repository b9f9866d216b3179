"""`truth_id`, a list for `positive`, patterns inside paths, and repeated headings."""

import json

import polars as pl
import pytest

from tests.read.reading import hidden_of, load, positives_of, read, refusal, scores_of

SCORES = "id,part,score,fold\na,1,0.9,1\nb,1,0.2,2\nc,2,0.8,2\n"


@pytest.mark.parametrize(
    ("columns", "truth"),
    [
        ("truth_id: image", "image,label\nc,1\nb,0\na,0\n"),
        ("id: id, truth_id: Image", "id,image,label\na,c,1\nb,b,0\nc,a,0\n"),
        ("id: [id, part], truth_id: [image, page]", "page,image,label\n2,c,1\n1,b,0\n1,a,0\n"),
    ],
)
def test_the_truth_is_joined_by_its_own_id(columns, truth):
    assert positives_of(read(SCORES, f"columns: {{{columns}}}", truth)) == {"positive": [2]}


@pytest.mark.parametrize(
    ("columns", "truth", "cause"),
    [
        ("truth_id: image", None, "Add that file"),
        ("truth_id: imgae", "image,label\na,1\n", "which `columns: truth_id` names. Did you mean"),
        ("id: none, truth_id: image", "image,label\na,1\n", "need an id of 1 column"),
        ("truth_id: [image, label]", "image,label\na,1\n", "need an id of 2 columns"),
    ],
)
def test_a_truth_id_that_cannot_join_is_refused(columns, truth, cause):
    assert cause in refusal(SCORES, f"columns: {{{columns}}}", truth)


GRADES = "label,score,guess,fold\n3,0.9,2,1\n2.0,0.8,3,2\n1,0.3,0,1\n0,0.1,1,2\n"


def test_several_labels_are_one_class_that_the_first_names():
    data = read(GRADES, "positive: [2, 3, 4]")
    assert positives_of(data) == {"2": [0, 1]}
    assert "In 'label', '2', '3', '4' count as the class '2', and '0', '1' do not." in data.notes
    assert positives_of(read(GRADES, "positive: [top, 2], class_names: [no, low, high, top]")) == {"top": [0, 1]}
    assert scores_of(read(GRADES, "positive: [2, 3], columns: {prediction: guess}")) == {"2": [1, 1, None, None]}
    assert "empty list" in refusal(GRADES, "positive: []")


def test_a_listed_prediction_fires_although_no_row_has_it_as_its_label():
    data = read("label,guess,fold\nspam,scam,1\nham,scam,2\n", "positive: [spam, scam], columns: {prediction: guess}")
    assert scores_of(data) == {"spam": [1, 1]}


def test_positive_names_the_right_words_of_a_correct_column():
    rows = "id,kind,score,seen,fold\n1,owl,0.9,sure,1\n2,owl,0.8,likely,2\n3,owl,0.7,wrong,1\n4,owl,0.6,unsure,2\n"
    columns = "columns: {class: kind, correct: seen}, unlabelled: unsure"
    data = read(rows, f"positive: [sure, likely], {columns}")
    assert (scores_of(data), positives_of(data)) == ({"owl": [0.9, 0.8, 0.7]}, {"owl": [0, 1]})
    assert "no cell of 'seen' is 'shure'" in refusal(rows, f"positive: shure, {columns}")
    assert "conflicting" in refusal(rows + "1,owl,0.9,wrong,1\n", f"positive: sure, {columns}")
    assert "blank" in refusal(rows + "5,owl,0.9,,1\n", f"positive: sure, {columns}")


def record(label, a, b, fold):
    ranked = sorted([{"name": "a", "p": a}, {"name": "b.c", "p": b}], key=lambda pair: -pair["p"])
    return {
        "label": label,
        "fold": fold,
        "deep": [{"a": {"p": a}, "b.c": {"p": b}}],
        "flat": {"p_a": a, "p_b.c": b, "time": 0.5},
        "of_a": {"p": a},
        "of_b.c": {"p": b},
        "top": ranked,
        "pairs": [{"label": pair["name"], "score": pair["p"]} for pair in ranked],
        "top_1": ranked[0],
        "top_2": ranked[1],
    }


RECORDS = [record("a", 0.9, 0.1, 1), record("b.c", 0.3, 0.7, 2)]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
@pytest.mark.parametrize(
    "columns",
    [
        "score: 'deep[0].{class}.p'",
        "score: 'flat.p_{class}'",
        "score: 'of_{class}.p'",
        "class: 'top[{k}].name', score: 'top[{k}].p'",
        "class: 'pairs[{k}].label', score: 'pairs[{k}].score'",
        "class: 'top_{k}.name', score: 'top_{k}.p'",
    ],
)
def test_a_pattern_stands_anywhere_in_a_path(columns, suffix):
    rows = RECORDS
    if suffix == "csv":
        rows = [{key: cell if isinstance(cell, str) else json.dumps(cell) for key, cell in row.items()} for row in rows]
    data = read(pl.DataFrame(rows), f"columns: {{{columns}}}", suffix=suffix)
    assert (scores_of(data), positives_of(data)) == ({"a": [0.9, 0.3], "b.c": [0.1, 0.7]}, {"a": [0], "b.c": [1]})


def test_a_key_that_some_rows_or_files_lack_is_a_blank():
    lines = [{"y": {"a": 1}, "score": {"a": 0.9, "b": 0.2}}, {"y": {"a": 0, "b": 1}, "score": {"a": 0.1, "b": 0.8}}]
    files = {f"{index}.jsonl": json.dumps(line) for index, line in enumerate(lines)}
    data = load("scores: '*.jsonl', folds: files, columns: {label: 'y.{class}'}, blank_labels: skip", files)
    assert (positives_of(data), hidden_of(data)) == ({"a": [0], "b": [1]}, {"a": [], "b": [0]})


def test_a_pattern_that_fits_no_key_is_refused():
    assert "no column of numbers fits" in refusal(
        pl.DataFrame(RECORDS), "columns: {score: 'flat.q_{class}'}", suffix="jsonl"
    )


def repeating(heading):
    rows = '1,a,0.9,0.1,1,s,"{""g"": 1}",0.5\n2,b,0.2,0.8,2,s,"{""g"": 2}",0.5\n'
    return f"id,label,p_a,p_b,fold,site,x,{heading}\n{rows}"


@pytest.mark.parametrize("heading", ["site", "x"])
def test_a_repeated_heading_that_nothing_uses_is_no_error(heading):
    assert scores_of(read(repeating(heading))) == {"a": [0.9, 0.2], "b": [0.1, 0.8]}
    assert "7 fields where 8" in refusal(repeating(heading) + "3,a,0.9,1,s,x,0.5\n")


@pytest.mark.parametrize(
    ("heading", "keys"),
    [
        *((heading, "") for heading in ("id", "label", "p_a", "fold")),
        ("site", "slices: site"),
        ("site", "where: {site: s}"),
        ("x", "columns: {group: x.g}"),
    ],
)
def test_a_repeated_heading_that_is_used_is_refused(heading, keys):
    assert f"s.csv:1: the header has '{heading}' twice" in refusal(repeating(heading), keys)


@pytest.mark.parametrize(
    "grades", [("0,8", "1,0", "0,2"), ("8E-01", "1E+00", "2E-01"), ("\uff10\uff0e\uff18", "1", "0.2")]
)
def test_a_listed_grade_is_found_however_the_file_spells_it(grades):
    rows = pl.DataFrame({"label": grades, "score": [0.9, 0.8, 0.1], "fold": [1, 2, 2]})
    assert positives_of(read(rows, "positive: [1, 0.8]")) == {"1": [0, 1]}


@pytest.mark.parametrize("word", ["Correct", "correct.", "\uff23orrect"])
def test_a_right_word_in_another_spelling_is_not_counted_as_wrong(word):
    rows = f"kind,score,seen,fold\nowl,0.9,correct,1\nowl,0.8,{word},2\nowl,0.7,incorrect,1\n"
    assert f"s.csv:3: '{word}' in 'seen' is nearly" in refusal(
        rows, "positive: correct, columns: {class: kind, correct: seen}"
    )
