"""Long files, ranked columns, and lists or objects of scores."""

import pytest

from tests.read.reading import read, refusal, scores_of


def test_the_keys_of_objects_may_too():
    text = '{"label":"cat","p":{"CAT":0.9,"DOG":0.1},"fold":1}\n{"label":"dog","p":{"DOG":0.8},"fold":2}\n'
    assert scores_of(read(text, suffix="jsonl")) == {"cat": [0.9, None], "dog": [0.1, 0.8]}


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_numbered_columns_of_classes_keep_their_spelling(suffix):
    rows = [("1.1", "1.10", 1), ("1.10", "1.1", 2)]
    lines = {
        "csv": ["label,top_1,conf_1,fold", *(f"{label},{top},0.9,{fold}" for label, top, fold in rows)],
        "jsonl": [f'{{"label": {label}, "top_1": {top}, "conf_1": 0.9, "fold": {fold}}}' for label, top, fold in rows],
    }
    data = read("\n".join(lines[suffix]), 'columns: {class: "top_{k}", score: "conf_{k}"}', suffix=suffix)
    assert scores_of(data) == {"1.1": [None, 0.9], "1.10": [0.9, None]}


TOP = "label,top_1,conf_1,top_2,conf_2,top_note,fold\ncat,cat,0.9,dog,0.1,x,1\ndog,dog,1,,,x,2\n"


NUMBERED = 'columns: {class: "top_{k}", score: "conf_{k}"}'


def test_numbered_columns_are_pairs_and_a_blank_rank_is_none():
    data = read(TOP, NUMBERED)
    assert scores_of(data) == {"cat": [0.9, None], "dog": [0.1, 1]}
    assert data.unused_columns == []


@pytest.mark.parametrize(
    ("text", "keys", "said"),
    [
        (TOP.replace("dog,0.1", "dog,"), NUMBERED, "s.csv:2: the score of class 'dog' is blank"),
        (TOP.replace("dog,0.1", ",0.1"), NUMBERED, "s.csv:2: this score has no class"),
        (TOP.replace("dog,0.1", "cat,0.1"), NUMBERED, "conflicting scores for class 'cat'"),
        (TOP.replace("conf_2", "conf_3"), NUMBERED, "must fit columns with the same numbers"),
        (TOP, 'columns: {class: top_1, score: "conf_{k}"}', "{k} stands once in both"),
    ],
)
def test_numbered_columns_that_do_not_pair_up_are_refused(text, keys, said):
    assert said in refusal(text, keys)
