"""JSON and JSON Lines. Polars must give what the `json` module would."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_shipgate.read.files import Request
from pytest_shipgate.read.json import read_any_json, read_regular_lines
from tests.read.reading import load, scores_of

SPARK = "out/part-0000{}-3f2a9c1e-77aa-4d0b-9c55-0e1f6a7b8c9d-c000.json"


@pytest.mark.parametrize("name", [SPARK, "out/part-0000{}.json"])
def test_a_json_part_may_hold_one_record_and_omit_a_null(name):
    first = '{"label":0,"score":[0.9,0.1],"note":"x"}\n{"label":1,"score":[0.2,0.8],"note":"y"}\n'
    data = load("scores: out", {name.format(0): first, name.format(1): '{"label":1,"score":[0.3,0.7]}\n'})
    assert scores_of(data) == {"0": [0.9, 0.2, 0.3], "1": [0.1, 0.8, 0.7]}


def test_a_lone_flat_object_is_a_record_under_any_name():
    files = {"out/a.json": '{"label": 1, "score": 0.9}', "out/b.json": '{"label": 0, "score": 0.1}'}
    assert scores_of(load("scores: out", files)) == {"positive": [0.9, 0.1]}


NAMES = frozenset({"id", "label"})


JSON = Request(Path("s.jsonl"), "s.jsonl", text_columns=NAMES, known_columns=NAMES | {"score"})


TEXT = st.text('ab:", \\\n{}é', max_size=6)


NUMBER = st.floats(allow_nan=False, allow_infinity=False)


CELLS = {
    "id": TEXT,
    "label": st.integers(-5, 5),
    "score": NUMBER,
    "a:b": TEXT,
    "list": st.lists(NUMBER, max_size=3),
    "pairs": st.lists(st.fixed_dictionaries({"label": TEXT, "score": NUMBER}), max_size=2),
    "object": st.builds(lambda x, y: {"x": x, "y": y}, NUMBER, NUMBER),
}


FIRST = {"id": "a", "label": 1, "score": 0.5, "list": [0.5], "pairs": [{"label": "a", "score": 0.5}]}


FIRST |= {"a:b": "x", "object": {"x": 0.5, "y": 0.5}}


RECORD = st.fixed_dictionaries({}, optional={key: st.none() | cells for key, cells in CELLS.items()})


def cells_of(file, like):
    return file.frame.cast(like.frame.schema).to_dicts()


@given(st.lists(RECORD, max_size=6), st.booleans(), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_both_json_readers_agree(records, ascii_only, ending):
    content = "".join(json.dumps(record, ensure_ascii=ascii_only) + ending for record in [FIRST, FIRST, *records])
    slow = read_any_json(content.encode(), JSON)
    fast = read_regular_lines(content.encode(), JSON)
    assert fast.frame.to_dicts() == cells_of(slow, fast)
    assert fast.locate(fast.height - 1) == slow.locate(slow.height - 1)


@pytest.mark.parametrize("key", FIRST)
@pytest.mark.parametrize("last", ["{}", '{"score": null, "id": "a:\\"b\\""}'])
def test_polars_reads_each_usual_kind_of_cell(key, last):
    line = json.dumps({"id": "a", "score": 0.5, key: FIRST[key]})
    assert read_regular_lines(f"{line}\n{line}\n{last}\n".encode(), JSON).height == 3


REGULAR = '{"id": "a", "label": 1, "score": 0.5, "object": {"x": 0.5}}\n' * 150


IRREGULAR = {
    "repeated key": '{"score": 0.5, "score": 0.7}',
    "repeated after null": '{"score": null, "score": 0.7}',
    "repeated as null": '{"score": 0.7, "score": null}',
    "repeated with an escape": '{"score": 0.7, "sc\\u006fre": 0.1}',
    "repeated inside": '{"object": {"x": 0.5, "x": 0.7}}',
    "late key": '{"p_cat": 0.5}',
    "late class": '{"object": {"y": 0.5}}',
    "number as a name": '{"id": 1.10}',
    "fraction among whole names": '{"label": 1.10}',
    "long whole name": '{"label": 9007199254740993}',
    "list as a name": '{"id": ["a"]}',
    "text as a score": '{"score": "high"}',
    "true as a score": '{"score": true}',
    "number as an object": '{"object": 0.5}',
    "half a surrogate pair": '{"id": "\\ud800"}',
    "NaN": '{"score": NaN}',
    "two on a line": '{"score": 0.5}{"score": 0.5}',
    "no object": "5",
    "cut": '{"score": 0.',
}


@pytest.mark.parametrize("line", IRREGULAR.values(), ids=IRREGULAR)
def test_what_polars_would_misread_goes_to_the_slow_reader(line):
    assert read_regular_lines((REGULAR + line + "\n").encode(), JSON) is None


def test_true_and_false_are_spelt_as_the_slow_reader_does():
    rows = '{"label": true, "score": {"True": 0.5}}\n{"label": false, "score": {"True": 0.5}}\n'
    assert load("scores: s.jsonl", {"s.jsonl": rows * 20}).classes == ["True", "False"]


def test_numbers_stay_the_names_that_were_written():
    rows = [f'{{"label": {label}, "score": {{"1": 0.5}}}}\n' for label in ["1"] * 150 + ["1.1", "1.10"]]
    assert load("scores: s.jsonl", {"s.jsonl": "".join(rows)}).classes == ["1", "1.1", "1.10"]
