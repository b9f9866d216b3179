"""Parquet, Arrow and NumPy files that hold more, or less, than they seem to."""

import base64
import io
import json
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.read.formats.files import load, said
from tests.read.reading import scores_of

pytestmark = pytest.mark.usefixtures("here")
FRAME = pl.DataFrame({"label": [1, 0, 1], "score": [0.9, 0.1, 0.8], "fold": [1, 2, 2]})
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
    FRAME.write_ipc_stream(stream := io.BytesIO())
    assert "more follows its first Arrow stream" in said("scores: s.arrows", {"s.arrows": stream.getvalue() * 2})


@pytest.mark.parametrize("shape", [(10**12, 3), (2**62, 2**62), (10**30,), (10**15, 0), (-1, 2)], ids=str)
@pytest.mark.parametrize("name", ["s.npy", "s.npz"])
def test_a_header_with_a_huge_shape_gets_a_message(shape, name):
    np.lib.format.write_array_header_1_0(head := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": shape})
    Path("s.npy").write_bytes(head.getvalue())
    with zipfile.ZipFile("s.npz", "w") as archive:
        archive.write("s.npy")
    assert said(f"scores: {name}, truth: t.csv", TRUTH).startswith(name)


def test_running_out_of_memory_gets_a_message(monkeypatch):
    def exhausted(_):
        raise MemoryError

    monkeypatch.setattr(Path, "read_bytes", exhausted)
    assert "t.csv: there is not enough memory" in said("scores: t.csv", TRUTH)


def with_range_index(name, stop):
    index = {"kind": "range", "name": name, "start": 10, "stop": stop, "step": 2}
    FRAME.write_parquet("s.parquet", metadata={"pandas": json.dumps({"index_columns": [index]})})


def test_a_named_range_index_is_a_column():
    with_range_index("id", 16)
    data = load("scores: s.parquet, truth: t.csv", {"t.csv": "id,label\n14,1\n10,1\n12,0\n"})
    assert data.truth.positives("positive").tolist() == [0, 2]


@pytest.mark.parametrize(("name", "stop"), [(None, 16), ("id", 100)], ids=["unnamed", "of a larger table"])
def test_another_range_index_is_not(name, stop):
    with_range_index(name, stop)
    assert "id" not in load("scores: s.parquet").roles


def test_an_unused_column_that_polars_cannot_read_does_no_harm():
    FRAME.with_columns(at=pl.lit(datetime(2020, 1, 1)).dt.replace_time_zone("Asia/Tokyo")).write_parquet("s.parquet")
    note = pl.read_parquet_metadata("s.parquet")["ARROW:schema"].encode()
    unknown = base64.b64encode(base64.b64decode(note).replace(b"Asia", b"Mars"))
    Path("s.parquet").write_bytes(Path("s.parquet").read_bytes().replace(note, unknown))
    with pytest.raises((pl.exceptions.PolarsError, pl.exceptions.PanicException)):
        pl.read_parquet("s.parquet", columns=["score"])
    assert scores_of(load("scores: s.parquet")) == {"positive": [0.9, 0.1, 0.8]}
