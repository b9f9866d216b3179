"""Text files as people save them give the clean result, and the rest get a message."""

import csv
import gzip
import io
import pickle
import unicodedata
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.files import Request
from pytest_shipgate.read.text import read_delimited
from tests.conftest import drums
from tests.helpers import by_name, figures, gate
from tests.read.reading import said

FOREIGN = {
    "ARFF": "% made by Weka\n@RELATION r\n@attribute p numeric\n@data\n0.5\n",
    "starred": "inst#,actual,predicted,error,distribution,\n1,1:no,1:no,,*0.58,0.42\n",
    "Vowpal Wabbit": "1:0.25 2:0.75\n1:0.5 2:0.5\n",
    "fastText": "__label__a 0.75 __label__b 0.25\n__label__b 0.5 __label__a 0.5\n",
    "several lengths": "id\tlabel\n" + "t\tcalm\nu\tcalm\tdark\n" * 4,
}


@pytest.mark.parametrize(("kind", "text"), FOREIGN.items(), ids=FOREIGN)
def test_another_format_is_refused_by_name(kind, text):
    message = said("scores: s.txt", {"s.txt": text})
    assert kind in message
    assert "not supported" in message
    assert '"Other formats" in docs/score-files.md' in message


FRAME = drums(size=300, names=("kick", "NA", "Mönch")).with_columns(pl.col("^p_.*$").round(3))


CLEAN = FRAME.write_csv()


HEAD, *ROWS = CLEAN.splitlines()


QUOTED = FRAME.write_csv(quote_style="always")


def lines(*rows):
    return "\n".join(rows) + "\n"


SAVED = {
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "  "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces after separators": CLEAN.replace(",", ", "),
    "padded cells": CLEAN.replace(",", " , "),
    "quoted": QUOTED,
    "quoted after spaces": QUOTED.replace(",", ", "),
    "title": "Scores of run 7, March\n\n" + CLEAN,
    "padded title": "Scores,,,,,\nexported,2026-03-01,,,,\n,,,,,\n" + CLEAN,
    "comment": "# model: v2\n" + CLEAN,
    "empty rows": lines(HEAD, "", *ROWS[:50], "", ",,,,,", "  ", *ROWS[50:], "", ""),
    "index column": lines("," + HEAD, *(f"{index},{row}" for index, row in enumerate(ROWS))),
    "R row names": lines(HEAD, *(f"{index + 1},{row}" for index, row in enumerate(ROWS))),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "other letter case": lines(HEAD.replace("label", "Label").replace("fold", "FOLD").replace("id", "ID"), *ROWS),
    "multi-line cells": lines(HEAD + ",text", *(f'{row},"a, ""b""\nc"' for row in ROWS)),
    "decomposed accents": lines(HEAD, *(unicodedata.normalize("NFD", row) for row in ROWS[:99]), *ROWS[99:]),
    "decomposed header": lines(unicodedata.normalize("NFD", HEAD), *ROWS),
    "stray quotes": lines(HEAD + ",text", *(f'{row},5" disk' for row in ROWS)),
    "blank last column": lines(HEAD + ",text", *(f"{row}," for row in ROWS)),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_saved_file_gives_the_clean_result(tmp_path, text):
    (tmp_path / "clean.csv").write_bytes(CLEAN.encode())
    (tmp_path / "s.csv").write_bytes(text.encode())
    assert figures(gate(tmp_path, "scores: s.csv")) == figures(gate(tmp_path, "scores: clean.csv"))


def test_whole_numbers_may_open_a_column_of_floats(tmp_path):
    rows = [f"0,0,{row % 2}" for row in range(500)] + [f"1,0.5,{row % 2}" for row in range(100)]
    (tmp_path / "s.csv").write_text(lines("label,score,fold", *rows))
    assert by_name(gate(tmp_path, "scores: s.csv"))["positive"]["threshold"] == 0.5


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_key(tmp_path, encoding):
    (tmp_path / "s.csv").write_bytes(CLEAN.encode(encoding))
    assert "s.csv:1: this is not UTF-8" in (error := gate(tmp_path, "scores: s.csv")["error"])
    assert "`encoding`" in error
    assert "Mönch" in by_name(gate(tmp_path, f"scores: s.csv\nencoding: {encoding}"))


def saved(save, *args, **kwargs):
    save(buffer := io.BytesIO(), *args, **kwargs)
    return buffer.getvalue()


BINARY = "id,label,score,fold\na,1,0.9,1\nb,0,0.1,2\nc,1,0.8,2\n"


LONG = "id,label,guess,score,fold\na,x,x,0.9,1\nb,y,y,0.8,2\n"


MATRIX = saved(np.save, np.eye(3))


REFUSED = {
    "NaN": ({"s.csv": BINARY.replace("0.1", "NaN")}, "", "s.csv:3: the score in 'score' is NaN"),
    "+inf though blanks are allowed": (
        {"s.csv": BINARY.replace("0.1", "inf")},
        "blank_scores: unscored",
        "s.csv:3: the score in 'score' is +inf",
    ),
    "inf": ({"s.csv": BINARY.replace("0.8", "inf")}, "", "s.csv:4: the score in 'score' is +inf"),
    "blank score": ({"s.csv": BINARY.replace("0.1", "")}, "", "s.csv:3: the score in 'score' is blank"),
    "text score": ({"s.csv": BINARY.replace("0.1", "high")}, "", "s.csv:3: 'high' in 'score' is not a number"),
    "line after breaks": (
        {"s.csv": "t\n\n" + BINARY.replace("a,", '"a\n\na",').replace("\nb", "\n\nb").replace("0.1", "NaN")},
        "",
        "s.csv:8:",
    ),
    "thousands": (
        {"s.csv": 'label,score\n1,"1,234"\n0,12\n'},
        "",
        "s.csv:2: '1,234' in 'score' may have a decimal comma",
    ),
    "mixed decimals": ({"s.csv": "label;score\n1;1.234\n0;0,5\n"}, "", "s.csv:3: '0,5' in 'score' has a comma"),
    "blank label": ({"s.csv": BINARY.replace("b,0", "b,")}, "", "s.csv:3: the label is blank"),
    "R's blank label": ({"s.csv": BINARY.replace("b,0", "b,NA")}, "", "s.csv:3: the label is blank"),
    "third label": ({"s.csv": BINARY.replace("b,0", "b,2")}, "", "s.csv:3: '2' in 'label' is not one of"),
    "0 and -1": ({"s.csv": BINARY.replace("c,1", "c,-1")}, "", "s.csv:4: 'label' holds both 0 and -1"),
    "blank fold": ({"s.csv": BINARY.replace("0.1,2", "0.1,")}, "", "s.csv:3: the fold in 'fold' is blank"),
    "blank id": ({"s.csv": BINARY.replace("b,", ",")}, "", "s.csv:3: the id in 'id' is blank"),
    "single fold": ({"s.csv": BINARY.replace(",2\n", ",1\n")}, "", "s.csv: every row is in a single fold"),
    "unknown column": (
        {"s.csv": BINARY},
        "columns: {label: lable}",
        "no column 'lable', which `columns: label` names. Did you mean 'label'?",
    ),
    "no label": ({"s.csv": BINARY.replace("label", "class")}, "", "`columns: {label: NAME}`"),
    "no score": ({"s.csv": BINARY.replace("score", "pred")}, "", "The columns are 'id', 'label', 'pred'"),
    "two labels": ({"s.csv": BINARY.replace("id", "truth")}, "", "more than one column could be the label"),
    "label as score": ({"s.csv": BINARY}, "columns: {label: label, score: label}", "cannot be both"),
    "two patterns": ({"s.csv": "label,is_a,is_b,p_a,p_b\na,1,0,.5,.5\nb,0,1,.5,.5\n"}, "", "'p_{class}', 'is_{class}'"),
    "repeated id": ({"s.csv": BINARY.replace("c,", "a,")}, "", "s.csv:4: this row's id is repeated from s.csv:2"),
    "repeated column": ({"s.csv": BINARY.replace("fold", "score")}, "", "s.csv:1: the header has 'score' twice"),
    "repeated header": ({"s.csv": BINARY + BINARY}, "", "s.csv:5: the header is repeated"),
    "short row": (
        {"s.csv": BINARY[:-4]},
        "",
        "s.csv:4: this row has 3 fields where 4 are expected. The file may be truncated",
    ),
    "long row": ({"s.csv": BINARY.replace("0.1", "0,1")}, "", "s.csv:3: this row has 5 fields"),
    "cut in a quote": ({"s.csv": BINARY + 'd,1,0.5,"2'}, "", "s.csv:5: a quote is unclosed"),
    "late bad bytes": (
        {"s.csv": lines("label,score", *["1,0.5"] * 9000).encode() + b"\xf6,1\n"},
        "",
        "s.csv:9002: this is not UTF-8",
    ),
    "empty": ({"s.csv": ""}, "", "s.csv: the file is empty"),
    "only a header": ({"s.csv": "label,score\n"}, "", "s.csv: it has no rows"),
    "LFS pointer": ({"s.parquet": "version https://git-lfs.github.com/spec/v1\noid sha256:0\n"}, "", "git lfs pull"),
    "cut gzip": ({"s.csv.gz": gzip.compress(CLEAN.encode())[:-30]}, "", "truncated"),
    "cut Parquet": ({"s.parquet": saved(FRAME.write_parquet)[:-30]}, "", "truncated"),
    "cut Arrow": ({"s.arrow": saved(FRAME.write_ipc)[:-30]}, "", "truncated"),
    "cut npy": ({"s.npy": MATRIX[:-9]}, "", "truncated"),
    "cut npz": ({"s.npz": saved(np.savez, a=np.eye(3))[:-30]}, "", "truncated"),
    "cut xlsx": ({"s.xlsx": saved(FRAME.write_excel)[:-30]}, "", "truncated"),
    "cut JSON Lines": ({"s.jsonl": '{"label": 1, "score": 0.5}\n{"label": 0, "sc'}, "", "s.jsonl:2: not valid JSON"),
    "repeated key": (
        {"s.jsonl": '{"label": 1, "score": {"a": 1, "a": 0}}'},
        "",
        "s.jsonl:1: an object has the same key twice",
    ),
    "JSON NaN": (
        {"s.jsonl": '{"label": 1, "score": 1, "fold": 1}\n\n{"label": 0, "score": NaN, "fold": 2}'},
        "",
        "s.jsonl:3: the score in 'score' is NaN",
    ),
    "pickle": ({"s.npy": pickle.dumps([1])}, "", "pickles never are"),
    "object array": ({"s.npz": saved(np.savez, label=np.array([{}, {}]))}, "", "pickled Python objects"),
    "matrix alone": ({"s.npy": MATRIX}, "", "Name their file with `truth`"),
    "NaN in a matrix": (
        {"s.npy": saved(np.save, np.array([[0, 1], [np.nan, 1]])), "t.csv": "label,fold\n0,1\n1,2\n"},
        "truth: t.csv",
        "s.npy, index 1: the score of class '0' is NaN",
    ),
    "unequal lengths": ({"s.npy": MATRIX, "t.txt": "0\n1\n"}, "truth: t.txt", "s.npy has 3 rows and t.txt has 2"),
    "labels from 1": ({"s.npy": MATRIX, "t.txt": "1\n2\n3\n"}, "truth: t.txt", "the labels run from 1 to 3"),
    "unnamed matrix": ({"s.npy": MATRIX, "t.txt": "a\nb\na\n"}, "truth: t.txt", "`class_names`"),
    "too few names": (
        {"s.npy": MATRIX, "t.txt": "0\n1\n1\n"},
        "truth: t.txt\nclass_names: [a, b]",
        "3 score columns, with 2 class names",
    ),
    "narrow truth": (
        {"s.npy": MATRIX, "t.npy": saved(np.save, np.eye(3)[:, :2])},
        "truth: t.npy",
        "the truth has 2 columns",
    ),
    "soft truth": ({"s.npy": MATRIX, "t.npy": saved(np.save, np.eye(3) / 2)}, "truth: t.npy", "t.npy, index 0: '0.5'"),
    "id not in truth": (
        {"s.csv": BINARY, "t.csv": "id,label\na,1\nb,0\n"},
        "truth: t.csv",
        "s.csv:4: this row's id is missing from t.csv",
    ),
    "id not in scores": (
        {"s.csv": BINARY, "t.csv": "id,label\na,1\nb,0\nc,1\nd,1\n"},
        "truth: t.csv",
        "t.csv:5: this row's id is missing from s.csv",
    ),
    "id that one model lacks": (
        {"s.csv": "id,m,score\na,1,.5\na,2,.5\nb,2,.5\n", "t.csv": "id,label\na,1\nb,0\n"},
        "truth: t.csv\nwhere: {m: 1}",
        "t.csv:3: this row's id is missing",
    ),
    "unnamed ids out of order": (
        {"s.csv": "file,score\na,.9\nb,.1\n", "t.csv": "file,label\nb,0\na,1\n"},
        "truth: t.csv",
        "the values of 'file' in another order",
    ),
    "top-1 as binary": (
        {"s.json": '[{"label": 0, "score": 0.9}, {"label": 1, "score": 0.8}]', "t.txt": "1\n1\n"},
        "truth: t.txt",
        "`columns: {class: NAME}`",
    ),
    "conflicting scores": (
        {"s.csv": LONG + "a,x,x,0.5,1\n"},
        "columns: {class: guess}",
        "s.csv:4: this sample has conflicting scores for class 'x', here and at s.csv:2",
    ),
    "conflicting labels": (
        {"s.csv": LONG + "a,y,y,0.5,1\n"},
        "columns: {class: guess}",
        "s.csv:4: this row's id has another 'label'",
    ),
    "conflicting folds": (
        {"s.csv": LONG + "a,x,y,0.5,2\n"},
        "columns: {class: guess}",
        "s.csv:4: this row's id has another 'fold'",
    ),
    "straddling group": (
        {"s.csv": BINARY.replace("b,", "a,").replace("id", "who")},
        "columns: {group: who}",
        "s.csv:3: this row's group straddles folds",
    ),
    "unlike files": (
        {"s*.csv": None, "s1.csv": BINARY, "s2.csv": BINARY.replace("fold", "cv")},
        "",
        "s2.csv: its columns differ from those of s1.csv; only one has 'cv', 'fold'",
    ),
    "where keeps nothing": ({"s.csv": LONG}, "where: {guess: xx}", "`where` keeps no row"),
    "count without folds": ({"s.csv": "label,score,n\n1,.5,2\n0,.4,3\n"}, "columns: {count: n}", "Add a `fold` column"),
    "count of 1.000": (
        {"s.csv": "label,score,n,fold\n1,.5,2,1\n0,.4,1.000,2\n"},
        "columns: {count: n}",
        "s.csv:3: '1.000' in 'n' is not a count",
    ),
    "all ignored": ({"s.csv": BINARY}, 'ignore: ["*"]', "the gate is empty"),
    "too many folds": (
        {"s.csv": lines("label,score,fold", *(f"1,.5,{fold}" for fold in range(1001)))},
        "",
        "1,001 folds is over the limit of 1,000",
    ),
    "too many classes": (
        {"s.csv": lines("label,score", *(f"c{name},.5" for name in range(100_001)))},
        "",
        "100,001 classes is over the limit of 100,000",
    ),
}


@pytest.mark.parametrize(("files", "keys", "said"), REFUSED.values(), ids=REFUSED)
def test_bad_input_is_refused_with_its_place(tmp_path, files, keys, said):
    for name, content in files.items():
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert said in gate(tmp_path, f"scores: {next(iter(files))}\n{keys}")["error"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.csv.gz", gzip.compress(CLEAN.encode())),
        ("s.npz", saved(np.savez_compressed, a=np.zeros(999))),
        ("s.xlsx", saved(FRAME.write_excel)),
    ],
    ids=["gzip", "npz", "xlsx"],
)
def test_decompressed_size_is_limited(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 5000)
    (tmp_path / name).write_bytes(content)
    assert "decompresses to over the limit" in gate(tmp_path, f"scores: {name}")["error"]


NAMES = frozenset({"id", "label"})


JSON = Request(Path("s.jsonl"), "s.jsonl", text_columns=NAMES, known_columns=NAMES | {"score"})


CSV = JSON._replace(path=Path("s.csv"), name="s.csv")


TEXT = st.text('ab:", \\\n{}é', max_size=6)


ROW = st.tuples(TEXT, st.sampled_from("01"), st.sampled_from(["0.5", "", "NA"]), TEXT | st.just(""))


def read_csv(rows, ending):
    csv.writer(text := io.StringIO(), lineterminator=ending).writerows([["id", "label", "score", "note"], *rows])
    Path("s.csv").write_bytes(text.getvalue().encode())
    return read_delimited(CSV)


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


REGULAR_ROWS = "id,label,score,note\n" + "a,1,0.5,x\n" * 150


@pytest.mark.parametrize(
    "text",
    [
        REGULAR_ROWS + 'b,0,0.5,\nc,0,0.5,"x,y"\n\n',
        REGULAR_ROWS + "b,0,NA,x\n",
        REGULAR_ROWS.replace("\n", "\r"),
        REGULAR_ROWS.replace(",", "   "),
    ],
    ids=["blank last cell", "late NA", "CR", "runs of spaces"],
)
def test_polars_reads_csv_with_the_usual_blemishes(text):
    Path("s.csv").write_bytes(text.encode())
    with mock.patch("pytest_shipgate.read.text._read_line_by_line", side_effect=AssertionError):
        assert read_delimited(CSV).height >= 150


def test_the_csv_module_is_left_as_it_was():
    before = csv.field_size_limit()
    read_csv([("a" * (before + 1), "1", "0.5", "")], "\n")
    assert csv.field_size_limit() == before
