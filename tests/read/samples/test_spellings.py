"""Labels and classes that mean the same and are spelt differently."""

import polars as pl
import pytest

from tests.read.reading import positives_of, read, refusal, scores_of

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize(("yes", "no"), [("Y", "N"), ("y", "no"), ("T", "F")])
def test_letters_are_flags(yes, no):
    data = read(f"label,score,fold\n{no},0.1,1\n{yes},0.9,2\n")
    assert positives_of(data) == {"positive": [1]}
    assert data.negative_is_stand_in


def test_letters_of_different_kinds_stay_classes():
    text = "label,score,fold\nN,0.1,1\nF,0.9,2\nT,0.5,2\n"
    assert positives_of(read(text, "positive: N")) == {"N": [0]}
    assert "set `positive`" in refusal(text)


def test_a_real_class_called_negative_is_no_stand_in():
    assert not read("label,score,fold\nnegative,0.1,1\npositive,0.9,2\n", "positive: positive").negative_is_stand_in


@pytest.mark.parametrize(
    ("text", "suffix", "keys"),
    [
        ("label,p_0,p_1,fold\nTrue,0.1,0.9,1\nFalse,0.8,0.2,2\n", "csv", ""),
        ("label,p_0,p_1,fold\nyes,0.1,0.9,1\nno,0.8,0.2,2\n", "csv", 'columns: {score: "p_{class}"}'),
        ("label,0,1,fold\nTRUE,0.1,0.9,1\nFALSE,0.8,0.2,2\n", "csv", 'columns: {score: "{class}"}'),
        ('{"label":true,"p":[0.1,0.9],"fold":1}\n{"label":false,"p":[0.8,0.2],"fold":2}\n', "jsonl", ""),
    ],
)
def test_true_and_false_are_the_columns_1_and_0(text, suffix, keys):
    assert positives_of(read(text, keys, suffix=suffix)) == {"0": [1], "1": [0]}


def test_true_is_the_second_of_two_class_names():
    data = read("label,score,fold\nTrue,0.9,1\nFalse,0.2,2\n", "class_names: [ham, spam]")
    assert positives_of(data) == {"spam": [0]}


@pytest.mark.parametrize(
    ("header", "keys"),
    [("CAT,Dog", ""), ("p_Cat,p_Dog", ""), ("p_cat,p_Dog", ""), ("Cat,Dog", 'columns: {score: "{class}"}')],
)
def test_headers_may_differ_from_the_labels_by_case(header, keys):
    data = read(f"label,{header},fold\ncat,0.9,0.1,1\ndog,0.2,0.8,2\n", keys)
    assert scores_of(data) == {"cat": [0.9, 0.2], "dog": [0.1, 0.8]}


def test_the_keys_of_objects_may_too():
    text = '{"label":"cat","p":{"CAT":0.9,"DOG":0.1},"fold":1}\n{"label":"dog","p":{"DOG":0.8},"fold":2}\n'
    assert scores_of(read(text, suffix="jsonl")) == {"cat": [0.9, None], "dog": [0.1, 0.8]}


def test_case_is_not_overlooked_where_two_labels_fit():
    data = read("label,p_CAT,p_dog,fold\ncat,0.9,0.1,1\nCat,0.2,0.8,2\ndog,0.2,0.8,2\n")
    assert data.classes == ["CAT", "dog", "Cat", "cat"]


def test_class_names_that_are_the_labels_give_only_the_order_of_the_columns():
    rows = [{"label": label, "p": [0.1, 0.2, 0.7], "fold": label} for label in (0, 1, 2)]
    data = read(pl.DataFrame(rows), "class_names: [0, 2, 1]", suffix="jsonl")
    assert positives_of(data) == {"0": [0], "2": [2], "1": [1]}
    assert scores_of(data)["1"] == [0.7] * 3


def test_a_higher_grade_that_counts_as_negative_is_pointed_out():
    data = read("label,score,fold\n0,0.1,1\n1,0.5,2\n2,0.9,2\n", "positive: 1")
    assert data.notes == ["Every label but '1' counts as negative, '2' too."]


def test_a_name_with_a_thousands_comma_is_not_a_smaller_number():
    data = read('label,class,score,fold\n10,10,0.9,1\n"10,000","10,000",0.8,2\n', "columns: {class: class}")
    assert positives_of(data) == {"10": [0], "10,000": [1]}


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_numbered_columns_of_classes_keep_their_spelling(suffix):
    rows = [("1.1", "1.10", 1), ("1.10", "1.1", 2)]
    lines = {
        "csv": ["label,top_1,conf_1,fold", *(f"{label},{top},0.9,{fold}" for label, top, fold in rows)],
        "jsonl": [f'{{"label": {label}, "top_1": {top}, "conf_1": 0.9, "fold": {fold}}}' for label, top, fold in rows],
    }
    data = read("\n".join(lines[suffix]), 'columns: {class: "top_{k}", score: "conf_{k}"}', suffix=suffix)
    assert scores_of(data) == {"1.1": [None, 0.9], "1.10": [0.9, None]}


@pytest.mark.parametrize(("stored", "noted"), [("1.1", True), ("1.10", False)])
def test_where_says_when_it_takes_a_version_for_a_number(stored, noted):
    data = read(f"label,score,fold,v\n0,0.1,1,{stored}\n1,0.9,2,{stored}\n1,0.9,2,1.9\n", "where: {v: 1.10}")
    assert ("`where` asks for '1.10', and took the rows whose 'v' is '1.1'." in data.notes) == noted
