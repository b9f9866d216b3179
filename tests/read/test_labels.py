"""Labels as they are written: lists, flags, other spellings, blanks and unknowns."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_shipgate.config.source import Source
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.read.labels import parse_label_lists
from tests.read.reading import hidden_of, positives_of, read, refusal, scores_of

TAGS = "a_is,b_is,p_a,p_b,fold\n1,,0.9,0.1,1\n,,0.8,0.2,1\n0,1,0.3,0.7,2\n,0,0.4,0.6,2\n"


PATTERN = 'columns: {label: "{class}_is"}'


def test_a_blank_hides_a_row_from_its_own_class_alone():
    data = read(TAGS, f"{PATTERN}, blank_labels: skip")
    assert positives_of(data) == {"a": [0], "b": [1]}
    assert hidden_of(data) == {"a": [2], "b": [0]}
    assert data.left_out == {"rows with a blank label": 1, "labels of one class that are not known": 2}


def test_a_blank_for_one_class_is_refused_unless_allowed():
    assert "s.csv:2: the label is blank (3 such rows)" in refusal(TAGS, PATTERN)


def test_a_marker_hides_a_row_from_its_class_and_allows_no_blank():
    marked = "a_is,b_is,p_a,p_b,fold\n1,-1,0.9,0.1,1\n-1,-1,0.8,0.2,1\n0,1,0.3,0.7,2\n-1,0,0.4,0.6,2\n"
    assert hidden_of(read(marked, f"{PATTERN}, unlabelled: [-1]")) == {"a": [2], "b": [0]}
    assert "the label is blank" in refusal(TAGS, f"{PATTERN}, unlabelled: [-1]")


@pytest.mark.parametrize(("marker", "keys"), [(np.nan, {"blank_labels": "skip"}), (-100, {"unlabelled": ("-100",)})])
def test_a_multi_hot_matrix_hides_by_column_under_the_names_of_its_classes(marker, keys):
    truth = np.array([[1, marker], [0, 1], [marker, 0]])
    data = read_arrays(Arrays(truth, np.eye(3, 2), ["x", "y"], [1, 2, 2]), Source(**keys))
    assert hidden_of(data) == {"x": [2], "y": [0]}
    assert positives_of(data) == {"x": [0], "y": [1]}


def test_an_unjudged_detection_leaves_the_other_detections_of_its_sample():
    text = "id,guess,ok,score,fold\na,x,,0.9,1\na,y,0,0.8,1\nb,x,1,0.7,2\nc,y,,0.6,2\n"
    data = read(text, "columns: {class: guess, correct: ok}, blank_labels: skip")
    assert hidden_of(data) == {"x": [0], "y": []}
    assert scores_of(data)["y"] == [0.8, None]


@pytest.mark.parametrize("keys", ["", "class_names: [x, y]"])
@pytest.mark.parametrize("marker", ["-100", "-100.0"])
def test_unlabelled_rows_are_left_out_and_counted(marker, keys):
    data = read(f"label,p_0,p_1,fold\n0,0.9,0.1,1\n{marker},0.8,0.2,1\n1,0.3,0.7,2\n", f"unlabelled: -100, {keys}")
    assert list(positives_of(data).values()) == [[0], [1]]
    assert data.left_out == {"rows with an `unlabelled` value": 1}


def test_a_marker_beside_flags_leaves_a_binary_file():
    text = "label,score,fold\n1,0.9,1\n-1,0.8,1\n0,0.3,2\n"
    assert "list it under `unlabelled`" in refusal(text)
    assert scores_of(read(text, "unlabelled: [-1]")) == {"positive": [0.9, 0.3]}


def test_a_file_with_nothing_labelled_is_refused():
    assert "every row has an `unlabelled` value" in refusal("label,score\n?,0.9\n?,0.1\n", "unlabelled: ['?']")


def test_a_row_judged_for_one_class_is_no_negative_of_another():
    text = "guess,ok,score,fold\n0,1,0.9,1\n1,0,0.8,1\n0,0,0.7,2\n"
    truth = read(text, "columns: {class: guess, correct: ok}, class_names: [x, y]").truth
    assert truth.judged("x").tolist() == [0, 2]
    assert truth.judged("y").tolist() == [1]


@pytest.mark.parametrize(
    ("words", "keys", "rows"),
    [
        (["None", ""], "", 3),
        (["none"], "", 3),
        (["N/A", ""], "", 3),
        (["NA"], "", 2),
        (["None", "NA"], "", 3),
        (["None", ""], "unlabelled: [None]", 2),
    ],
)
def test_skipping_blanks_keeps_a_class_that_is_called_like_one(words, keys, rows):
    text = "label,score\nsevere,0.9\nmild,0.2\n" + "".join(f"{word},0.8\n" for word in words)
    data = read(text, f"positive: severe, blank_labels: skip, {keys}")
    assert data.samples.population.rows == rows
    assert any("list it under `unlabelled`" in note for note in data.notes) == (rows == 3)


NAMES = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=6)


@pytest.mark.parametrize("printed", [repr, json.dumps, lambda names: str(np.array(names))])
@given(st.lists(st.lists(NAMES, max_size=4), min_size=1, max_size=4))
def test_a_printed_list_gives_back_its_names(printed, lists):
    assert parse_label_lists([printed(names) for names in lists]) == lists


@given(st.lists(st.integers(-99, 99), max_size=40))
def test_numbers_are_read_however_numpy_pads_and_wraps_them(numbers):
    assert parse_label_lists([str(np.array(numbers, float))]) == [list(map(str, numbers))]


@pytest.mark.parametrize(
    "cell",
    ["[PAD]", "[1, 2", "['a''b']", "[1 ... 9]", "[" + "1 " * 50_000 + "x]", "[" + " " * 99_000],
    ids=lambda cell: cell[:9],
)
def test_anything_else_is_one_name(cell):
    assert parse_label_lists([cell]) is None


def test_a_name_in_python_s_double_quotes_loses_its_escapes():
    assert parse_label_lists([str(["'\x1f"])]) == [["'\x1f"]]


def test_a_real_class_called_negative_is_no_stand_in():
    assert not read("label,score,fold\nnegative,0.1,1\npositive,0.9,2\n", "positive: positive").negative_is_stand_in


def test_true_is_the_second_of_two_class_names():
    data = read("label,score,fold\nTrue,0.9,1\nFalse,0.2,2\n", "class_names: [ham, spam]")
    assert positives_of(data) == {"spam": [0]}


def test_case_is_not_overlooked_where_two_labels_fit():
    data = read("label,p_CAT,p_dog,fold\ncat,0.9,0.1,1\nCat,0.2,0.8,2\ndog,0.2,0.8,2\n")
    assert data.classes == ["CAT", "dog", "Cat", "cat"]


def test_class_names_that_are_the_labels_give_only_the_order_of_the_columns():
    rows = [{"label": label, "p": [0.1, 0.2, 0.7], "fold": label} for label in (0, 1, 2)]
    data = read(pl.DataFrame(rows), "class_names: [0, 2, 1]", suffix="jsonl")
    assert positives_of(data) == {"0": [0], "2": [2], "1": [1]}
    assert scores_of(data)["1"] == [0.7] * 3
