"""Predicted classes in place of scores."""

import numpy as np
import pytest

from pytest_shipgate.config.source import Source
from pytest_shipgate.read.arrays import Arrays, read_arrays
from tests.read.reading import positives_of, read, refusal, scores_of

HARD = "columns: {prediction: said}"


PETS = {"cat": [1, None, None], "dog": [None, 1, None]}


def test_a_predicted_class_scores_one_and_any_other_word_abstains():
    data = read("label,said,fold\ncat,cat,1\ncat,dog,1\ndog,ERROR,2\n", HARD)
    assert data.hard_labels
    assert scores_of(data) == PETS
    assert positives_of(data) == {"cat": [0, 1], "dog": [2]}
    assert "1 abstention in 'said': 'ERROR'" in data.notes[0]


@pytest.mark.parametrize(
    ("yes", "no", "said_yes", "said_no", "keys", "name"),
    [
        ("1", "0", "1.0", "0.0", "", "positive"),
        ("True", "False", "yes", "no", "", "positive"),
        ("spam", "ham", "spam", "ham", "positive: spam", "spam"),
    ],
)
def test_one_class(yes, no, said_yes, said_no, keys, name):
    text = f"label,said,fold\n{yes},{said_yes},1\n{no},{said_no},1\n{yes},timeout,2\n{no},{said_yes},2\n{yes},,2\n"
    data = read(text, f"{HARD}, {keys}")
    assert scores_of(data) == {name: [1, None, None, 1, None]}
    assert positives_of(data) == {name: [0, 2, 4]}
    assert data.notes[0].startswith("2 abstentions")


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("label,said,fold\ncat|dog,cat|cat,1\ncat,dog|fox,1\ndog,,2\n", f"{HARD}, label_separator: '|'"),
        ("label,said,fold\n['cat' 'dog'],['cat'],1\n['cat'],['dog' 'fox'],1\n['dog'],[],2\n", HARD),
        (
            "cat,dog,cat_hat,dog_hat,fold\n1,1,1,0,1\n1,0,ERROR,1,1\n0,1,0,0,2\n",
            'columns: {label: "{class}", prediction: "{class}_hat", fold: fold}',
        ),
    ],
)
def test_several_labels_a_row(text, keys):
    data = read(text, keys)
    assert scores_of(data) == PETS
    assert positives_of(data) == {"cat": [0, 1], "dog": [0, 2]}
    assert data.notes[-1].startswith("1 abstention")


def test_the_truth_may_be_another_file_and_the_predictions_called_label():
    keys = "columns: {prediction: label}, blank_scores: unscored"
    data = read("id,label\na,cat\nb,dog\n", keys, "id,label,fold\nc,dog,2\nb,cat,1\na,cat,1\n")
    assert scores_of(data) == PETS
    assert positives_of(data) == {"cat": [0, 1], "dog": [2]}


@pytest.mark.parametrize(
    ("truth", "said", "classes"),
    [
        (["cat", "cat", "dog"], ["cat", "dog", None], None),
        ([0, 0, 1], np.array([0, 1, -1]), ["cat", "dog"]),
        (np.array([[1, 0], [1, 0], [0, 1]]), np.eye(3, 2), ["cat", "dog"]),
    ],
)
def test_arrays(truth, said, classes):
    assert scores_of(read_arrays(Arrays(truth, said, classes, [1, 1, 2], predictions=True), Source())) == PETS


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("columns: {prediction: label, label: label}", "cannot be both `label` and `prediction`"),
        ("columns: {prediction: said, score: fold}", "both give the model's output"),
        (f"{HARD}, lower_is_better: true", "`lower_is_better` is about scores"),
    ],
)
def test_contradictions_are_refused(keys, said):
    assert said in refusal("label,said,fold\ncat,cat,1\ndog,cat,2\n", keys)


def test_a_prediction_in_another_letter_case_is_pointed_out():
    data = read("label,said,fold\ncat,cat,1\ndog,Cat,2\n", HARD)
    assert "Only letter case keeps 'Cat' from being a label." in " ".join(data.notes)
