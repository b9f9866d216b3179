"""Paths, printed lists and Spark vectors reach the later stages as plain columns."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_shipgate.read.nested import parse_literal, parse_path
from pytest_shipgate.read.overview import describe_columns
from tests.read.reading import load, positives_of, said, save, scores_of, table_of

MATRIX = np.array([[0.75, 0.25], [0.0, 1.0], [0.5, 0.5]])


SCORES = {"0": [0.75, 0.0, 0.5], "1": [0.25, 1.0, 0.5]}


def reviews(*scores):
    return [
        [{"verdict": {"judge": "j1", "score": score}}, {"verdict": {"judge": "j2", "score": 0.5}}] for score in scores
    ]


@pytest.mark.parametrize("kind", ["ndjson", "json", "parquet", "csv"])
@pytest.mark.parametrize("path", ["reviews[0].verdict.score", "Reviews[-2].verdict.score"])
def test_paths_name_the_score_and_the_label(kind, path):
    keys = save(kind, reviews=reviews(0.9, 0.1, 0.8), gold=[{"ok": True}, {"ok": False}, {"ok": True}])
    data = load(f"{keys}, columns: {{score: '{path}', label: gold.ok}}")
    assert scores_of(data) == {"positive": [0.9, 0.1, 0.8]}
    assert positives_of(data) == {"positive": [0, 2]}


@pytest.mark.parametrize("kind", ["ndjson", "parquet", "csv"])
@pytest.mark.parametrize(("cells", "path"), [(MATRIX.tolist(), "p[1]"), ([{"a": a, "b": b} for a, b in MATRIX], "p.b")])
def test_a_path_picks_one_score_of_several(kind, cells, path):
    data = load(f"{save(kind, label=[0, 1, 1], p=cells)}, columns: {{score: '{path}'}}")
    assert scores_of(data) == {"positive": SCORES["1"]}


@pytest.mark.parametrize(("kind", "place"), [("ndjson", "s.ndjson:2"), ("parquet", "s.parquet, row 2")])
def test_a_row_that_lacks_the_path_is_blank(kind, place):
    keys = save(kind, label=[1, 0, 1], r=[*reviews(0.9), [], *reviews(0.8)])
    assert f"{place}: the score in 'r[0].verdict.score' is blank" in said(
        f"{keys}, columns: {{score: 'r[0].verdict.score'}}"
    )


@pytest.mark.parametrize("kind", ["ndjson", "parquet"])
def test_a_path_that_leads_nowhere_is_no_column(kind):
    keys = save(kind, label=[1, 0, 1], r=reviews(0.9, 0.1, 0.8))
    assert "there is no column 'r[0].score'" in said(
        f"{keys}, blank_scores: unscored, columns: {{score: 'r[0].score'}}"
    )


def test_a_dotted_name_is_no_path_into_the_plain_text_of_the_truth():
    keys = save("csv", **{"pred.yes": [0.9, 0.1, 0.8]})
    truth = {"t.csv": "label,pred\n1,a b\n0,c d\n1,e f\n"}
    assert load(f"{keys}, truth: t.csv, columns: {{score: pred.yes}}", truth).classes == ["positive"]


def test_a_class_in_brackets_stays_a_name_beside_printed_scores():
    keys = save("csv", label=["[A]", "[B]", "[B]"], score=MATRIX.tolist())
    assert positives_of(load(f"{keys}, class_names: ['[A]', '[B]']")) == {"[A]": [0], "[B]": [1, 2]}


def test_a_column_wins_over_a_path():
    keys = save("parquet", label=[1, 0, 1], p=[{"b": 0.5}] * 3, **{"p.b": [0.9, 0.1, 0.8]})
    assert scores_of(load(f"{keys}, columns: {{score: p.b}}")) == {"positive": [0.9, 0.1, 0.8]}


@pytest.mark.parametrize("kind", ["ndjson", "parquet"])
def test_the_paths_into_a_column_are_described(kind):
    save(kind, r=reviews(0.9, 0.1, 0.8))
    kinds = {column.name: column.kind for column in describe_columns(table_of(f"s.{kind}"), [])}
    assert kinds["r[0].verdict.score"] == "numbers"


@given(st.lists(st.integers(-99, 99) | st.text("ab _-1", min_size=1), min_size=1))
def test_a_written_path_is_read_back(steps):
    assert parse_path("".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)) == steps


SPELLINGS = {
    "list": lambda row: row.tolist(),
    "NumPy": str,
    "NumPy's repr": lambda row: repr(row.astype(np.float32)),
    "NumPy's scalars": lambda row: list(row.astype(np.float32)),
    "batch of one": lambda row: str(row[None]),
    "wrapped lines": lambda row: np.array2string(row, max_line_width=5),
    "tensor": lambda row: f"tensor({row.tolist()}, device='cuda:0')",
    "records": lambda row: [{"label": str(index), "score": score} for index, score in enumerate(row)],
    "JSON object": lambda row: json.dumps(dict(enumerate(row))),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize("column", ["score", "probs"])
def test_printed_lists_are_read(spell, column):
    assert scores_of(load(save("csv", label=[0, 1, 1], **{column: list(map(spell, MATRIX))}))) == SCORES


def test_printed_classes_may_stand_beside_printed_scores():
    keys = save("csv", label=list("abb"), top=[np.array(["b", "a"])] * 3, score=MATRIX.tolist())
    assert scores_of(load(f"{keys}, columns: {{class: top}}")) == {"a": SCORES["1"], "b": SCORES["0"]}


def test_a_bad_list_in_an_unused_column_does_no_harm():
    keys = save("csv", label=list("abb"), a=MATRIX[:, 0], b=MATRIX[:, 1], vector=["[0.5 ... 0.5]"] * 3)
    assert load(keys).classes == ["a", "b"]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("[0.5 ... 0.5]", "NumPy left out its middle"),
        ("[0.5, 0.5", "cut short"),
        ("[0,5 0,5]", "some items are parted by commas"),
        ("[0.5, , 0.5]", "out of place"),
        ("[0.5, 0.5] [0.5, 0.5]", "follows its end"),
        ("[0.5, high]", "'high' in 'score' is not a number"),
        ("[0.5, nan]", "is NaN"),
        ("[0.5]", "this row has 1 score"),
        ("{'0': 0.5, '0': 0.7}", "twice"),
    ],
)
def test_a_bad_printed_list_is_refused_with_its_line(cell, cause):
    message = said(save("csv", label=[0, 1, 1], score=["[0.5, 0.5]", cell, "[0.5, 0.5]"]))
    assert message.startswith("s.csv:3: ")
    assert cause in message


VALUES = st.recursive(
    st.none() | st.booleans() | st.text(max_size=8) | st.floats() | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)


@given(VALUES, st.sampled_from([repr, json.dumps]))
def test_a_printed_value_is_read_back(value, spell):
    names = {"NaN": "nan", "Infinity": "inf", "-Infinity": "-inf"} if spell is repr else {}
    expected = json.loads(json.dumps(value), parse_float=str, parse_int=str, parse_constant=lambda c: names.get(c, c))
    assert parse_literal(spell(value)) == expected


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=30))
def test_a_printed_array_is_read_back(values):
    printed = np.array2string(np.array(values), floatmode="unique")
    assert list(map(float, parse_literal(printed))) == values


@given(st.text("[]{}(),:'\"\\ 01.a", max_size=12))
def test_any_text_is_read_or_refused(text):
    with suppress(ValueError):
        assert isinstance(parse_literal(text), str | list | dict)


def dense(*values):
    return {"type": 1, "size": None, "indices": None, "values": list(values)}


def sparse(size, indices, values):
    return {"type": 0, "size": size, "indices": indices, "values": values}


@pytest.mark.parametrize("kind", ["ndjson", "parquet"])
@pytest.mark.parametrize("second", [dense(0.0, 1.0), sparse(2, [1], [1.0])], ids=["dense", "sparse"])
def test_spark_vectors_are_a_matrix(kind, second):
    assert scores_of(load(save(kind, label=[0.0, 1.0, 1.0], p=[dense(0.75, 0.25), second, dense(0.5, 0.5)]))) == SCORES


def test_an_unused_vector_is_never_unpacked():
    keys = save("parquet", label=[0, 1, 1], score=MATRIX.tolist(), features=[sparse(2**31 - 1, [5], [1.0])] * 3)
    assert scores_of(load(keys)) == SCORES


@pytest.mark.parametrize(
    "bad", [sparse(2, [2], [1.0]), sparse(2, [1, 1], [0.5, 0.5]), sparse(2, [0], []), sparse(3, [0], [1.0])], ids=str
)
def test_a_bad_sparse_vector_is_refused_with_its_row(bad):
    keys = save("parquet", label=[0, 1, 1], score=[dense(0.5, 0.5), sparse(2, [0], [1.0]), bad])
    assert said(keys).startswith("s.parquet, row 3: the vector in 'score'")
