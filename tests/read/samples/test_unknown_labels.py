"""Labels that are blank or marked as not known."""

import numpy as np
import pytest

from pytest_shipgate.config.source import Source
from pytest_shipgate.read.arrays import Arrays, read_arrays
from tests.read.reading import hidden_of, positives_of, read, refusal, scores_of

pytestmark = pytest.mark.usefixtures("here")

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
