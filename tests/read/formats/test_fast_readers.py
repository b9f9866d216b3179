"""Polars reads regular text, and gives what the standard library's readers give."""

import csv
import io
import json
from pathlib import Path
from unittest import mock

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.formats import delimited
from pytest_shipgate.read.formats.json_lines import read_regular_lines
from pytest_shipgate.read.formats.json_records import read_any_json
from pytest_shipgate.read.formats.source import Request
from tests.read.formats.files import load, said

pytestmark = pytest.mark.usefixtures("here")
NAMES = frozenset({"id", "label"})
JSON = Request(Path("s.jsonl"), "s.jsonl", text_columns=NAMES, known_columns=NAMES | {"score"})
CSV = JSON._replace(path=Path("s.csv"), name="s.csv")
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


ROW = st.tuples(TEXT, st.sampled_from("01"), st.sampled_from(["0.5", "", "NA"]), TEXT | st.just(""))


def read_csv(rows, ending):
    csv.writer(text := io.StringIO(), lineterminator=ending).writerows([["id", "label", "score", "note"], *rows])
    Path("s.csv").write_bytes(text.getvalue().encode())
    return delimited.read_delimited(CSV)


@settings(max_examples=60)
@given(st.lists(ROW, max_size=6), st.sampled_from(["\n", "\r\n"]))
def test_csv_cells_are_those_that_were_written(rows, ending):
    rows = [("a", "1", "0.5", "")] * 25 + rows
    found = read_csv(rows, ending).frame.cast(pl.String).fill_null("").rows()
    assert [[cell.strip() for cell in row] for row in found] == [[cell.strip() for cell in row] for row in rows]


@settings(max_examples=60)
@given(st.lists(ROW, max_size=4), ROW, st.integers(2, 3), st.lists(ROW | st.just(()) | st.just([""] * 4), max_size=4))
def test_a_short_row_is_found_among_blank_last_cells(before, short, width, after):
    with pytest.raises(DataError, match=f"this row has {width} fields where 4 are expected"):
        read_csv([("a", "1", "0.5", "")] * 25 + [*before, short[:width], *after], "\n")


ROWS = "id,label,score,note\n" + "a,1,0.5,x\n" * 150


@pytest.mark.parametrize(
    "text",
    [ROWS + 'b,0,0.5,\nc,0,0.5,"x,y"\n\n', ROWS + "b,0,NA,x\n", ROWS.replace("\n", "\r"), ROWS.replace(",", "   ")],
    ids=["blank last cell", "late NA", "CR", "runs of spaces"],
)
def test_polars_reads_csv_with_the_usual_blemishes(text):
    Path("s.csv").write_bytes(text.encode())
    with mock.patch.object(delimited, "read_line_by_line", side_effect=AssertionError):
        assert delimited.read_delimited(CSV).height >= 150


@pytest.mark.parametrize("name", ["s.csv", "s.jsonl"])
def test_a_block_of_nul_bytes_is_refused(name):
    text = ROWS if name == "s.csv" else REGULAR
    lines = text.splitlines(keepends=True)
    lines[120] = lines[120].replace("a", "a" + "\0" * 4096, 1)
    assert f"{name}:121: this line holds NUL bytes" in said(f"scores: {name}", {name: "".join(lines)})


def test_a_stray_nul_in_a_cell_does_no_harm():
    text = "label,score,fold,note\n1,0.9,1,a\0b\n0,0.1,2,c\n"
    assert load("scores: s.csv", {"s.csv": text}).classes == ["positive"]


def test_utf_16_without_a_byte_order_mark_points_to_the_key():
    assert "`encoding`" in said("scores: s.csv", {"s.csv": ROWS.encode("utf-16-le")})


def test_the_csv_module_is_left_as_it_was():
    before = csv.field_size_limit()
    read_csv([("a" * (before + 1), "1", "0.5", "")], "\n")
    assert csv.field_size_limit() == before
