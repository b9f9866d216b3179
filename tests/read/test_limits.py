"""Limits act before the work that they guard against."""

import gzip
import random

import polars as pl
import pytest

from pytest_shipgate.read import files, limits
from tests.read.reading import load, said


@pytest.mark.parametrize("classes", [100_001, 400_000])
@pytest.mark.parametrize("separator", [",", " "], ids=repr)
def test_a_very_wide_file_is_refused_from_its_header(classes, separator):
    head = separator.join(["label", *(f"c{index}" for index in range(classes))])
    text = f"{head}\nc0{(separator + '0') * classes}\n"
    assert "classes is over the limit of 100,000. A file has a column" in said("scores: s.csv", {"s.csv": text})


def test_a_label_pattern_allows_two_columns_for_each_class(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CLASSES", 2)
    text = "fold,is_a,is_b,p_a,p_b\n1,1,0,.9,.1\n2,0,1,.1,.9\n"
    assert load("scores: s.csv, columns: {label: 'is_{class}'}", {"s.csv": text}).classes == ["a", "b"]


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("csv", "s.csv:202: this line"),
        ("ndjson", "s.ndjson:201: this line"),
        ("parquet", "row 201: the cell in 'label'"),
    ],
)
def test_a_huge_cell_is_refused(monkeypatch, kind, message):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 1000)
    getattr(pl.DataFrame({"label": ["a"] * 200 + ["b" * 1001], "score": 0.5}), f"write_{kind}")(f"s.{kind}")
    assert f"{message} is over the limit" in said(f"scores: s.{kind}")


@pytest.mark.parametrize(
    "cell", ["1" * 500_000 + "x", "[" * 500_000, "[" + "1 " * 100_000, "['" + "\\\\" * 100_000], ids=len
)
def test_a_long_odd_cell_gets_a_message(cell):
    """A pattern that backtracked would take hours over these."""
    assert said("scores: s.csv", {"s.csv": f"label,score\n1,{cell}\n"}).startswith("s.csv:2: ")


def test_a_huge_heading_is_refused():
    text = f"label,{'1 ' * 6000}x\n1,0.5\n"
    assert "s.csv:1: 12,001 characters in a column's name is over the limit" in said("scores: s.csv", {"s.csv": text})


@pytest.fixture
def small_gzip_limit(monkeypatch):
    monkeypatch.setattr(files, "_GZIP_SAMPLE", 2**20)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 40 * 2**20)


def test_a_gzip_is_refused_long_before_its_end(small_gzip_limit):
    member = gzip.compress(random.Random(0).randbytes(10_000) + bytes(2**20), 1)
    damaged_within_the_limit = member * 20 + b"damage" + member * 80
    assert "decompresses to over the limit" in said("scores: s.csv.gz", {"s.csv.gz": damaged_within_the_limit})


def test_a_gzip_whose_start_packs_well_is_not_refused(small_gzip_limit, here):
    content = b"a" * (5 * 2**20) + random.Random(0).randbytes(2 * 2**20).hex().encode()
    (here / "s.gz").write_bytes(gzip.compress(content, 1))
    assert files.utf8_content(files.Request(here / "s.gz", "s.gz")) == content
