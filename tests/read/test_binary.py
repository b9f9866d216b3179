"""Parquet, Arrow, NumPy and Excel files that hold more, or less, than they seem to."""

import base64
import io
import json
import sys
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from tests.conftest import drums
from tests.helpers import by_name, gate
from tests.read.reading import load, said, scores_of

SMALL = pl.DataFrame({"label": [1, 0, 1], "score": [0.9, 0.1, 0.8], "fold": [1, 2, 2]})


TRUTH = {"t.csv": "label,fold\n0,1\n1,2\n"}


def test_an_npy_that_was_appended_to_is_refused():
    with open("s.npy", "wb") as file:
        np.save(file, np.eye(2))
        np.save(file, np.eye(2))
    assert "s.npy: more follows its first array" in said("scores: s.npy, truth: t.csv", TRUTH)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_npz_that_was_appended_to_is_refused():
    np.savez("s.npz", score=np.eye(2))
    with zipfile.ZipFile("s.npz", "a") as archive:
        archive.writestr("score.npy", archive.read("score.npy"))
    assert "s.npz: more follows its first array" in said("scores: s.npz, truth: t.csv", TRUTH)


def test_an_arrow_stream_that_was_appended_to_is_refused():
    SMALL.write_ipc_stream(stream := io.BytesIO())
    assert "more follows its first Arrow stream" in said("scores: s.arrows", {"s.arrows": stream.getvalue() * 2})


@pytest.mark.parametrize("shape", [(10**12, 3), (2**62, 2**62), (10**30,), (10**15, 0), (-1, 2)], ids=str)
@pytest.mark.parametrize("name", ["s.npy", "s.npz"])
def test_a_header_with_a_huge_shape_gets_a_message(shape, name):
    np.lib.format.write_array_header_1_0(head := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": shape})
    Path("s.npy").write_bytes(head.getvalue())
    with zipfile.ZipFile("s.npz", "w") as archive:
        archive.write("s.npy")
    assert said(f"scores: {name}, truth: t.csv", TRUTH).startswith(name)


def with_range_index(name, stop):
    index = {"kind": "range", "name": name, "start": 10, "stop": stop, "step": 2}
    SMALL.write_parquet("s.parquet", metadata={"pandas": json.dumps({"index_columns": [index]})})


def test_a_named_range_index_is_a_column():
    with_range_index("id", 16)
    data = load("scores: s.parquet, truth: t.csv", {"t.csv": "id,label\n14,1\n10,1\n12,0\n"})
    assert data.truth.positives("positive").tolist() == [0, 2]


@pytest.mark.parametrize(("name", "stop"), [(None, 16), ("id", 100)], ids=["unnamed", "of a larger table"])
def test_another_range_index_is_not(name, stop):
    with_range_index(name, stop)
    assert "id" not in load("scores: s.parquet").roles


def test_an_unused_column_that_polars_cannot_read_does_no_harm():
    SMALL.with_columns(at=pl.lit(datetime(2020, 1, 1)).dt.replace_time_zone("Asia/Tokyo")).write_parquet("s.parquet")
    note = pl.read_parquet_metadata("s.parquet")["ARROW:schema"].encode()
    unknown = base64.b64encode(base64.b64decode(note).replace(b"Asia", b"Mars"))
    Path("s.parquet").write_bytes(Path("s.parquet").read_bytes().replace(note, unknown))
    with pytest.raises((pl.exceptions.PolarsError, pl.exceptions.PanicException)):
        pl.read_parquet("s.parquet", columns=["score"])
    assert scores_of(load("scores: s.parquet")) == {"positive": [0.9, 0.1, 0.8]}


FRAME = drums(size=300, names=("kick", "NA", "Mönch")).with_columns(pl.col("^p_.*$").round(3))


def test_a_sheet_keeps_exact_numbers_under_a_title_and_beside_text(tmp_path):
    frame = FRAME.with_columns(pl.col("^p_.*$") / 3e7)
    frame.write_csv(tmp_path / "clean.csv")
    with xlsxwriter.Workbook(tmp_path / "s.xlsx") as book:
        book.add_worksheet("about").write(0, 0, "Read me")
        sheet = book.add_worksheet("run")
        sheet.write(1, 1, "Scores")
        for index, row in enumerate([frame.columns, *frame.rows()]):
            sheet.write_row(3 + index, 1, list(map(str, row)) if index == 7 else row)
    clean, found = (by_name(gate(tmp_path, f"scores: {name}")) for name in ("clean.csv", "s.xlsx"))
    for name, entry in clean.items():
        assert found[name]["held_out"] == entry["held_out"]
        assert found[name]["threshold"] == pytest.approx(entry["threshold"], rel=1e-14, abs=0)
    assert "Did you mean 'run'?" in gate(tmp_path, "scores: s.xlsx\nsheet: runs")["error"]


def test_two_sheets_of_scores_need_a_choice_and_a_bad_cell_its_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "s.xlsx") as book:
        for name in "ab":
            sheet = book.add_worksheet(name)
            for index, row in enumerate([("label", "score", "fold"), (True, 0.5, 1), (False, "oops", 2)]):
                sheet.write_row(2 + index, 0, row)
    assert "Set `sheet` to one of 'a', 'b'" in gate(tmp_path, "scores: s.xlsx")["error"]
    assert "sheet 'b', row 5: 'oops'" in gate(tmp_path, "scores: s.xlsx\nsheet: b")["error"]


def test_a_missing_extra_names_the_install_command(tmp_path, monkeypatch):
    FRAME.write_excel(tmp_path / "s.xlsx")
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    assert 'pip install "pytest-shipgate[excel]"' in gate(tmp_path, "scores: s.xlsx")["error"]
