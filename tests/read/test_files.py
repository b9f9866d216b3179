"""Finding files, where every entry of a folder is read, refused or listed, and reading their bytes."""

import gzip
import os
from pathlib import Path

import polars as pl
import pytest

from tests.read.reading import load, said, scores_of, write

A, B = "label,score,kfold\n1,0.9,1\n0,0.1,2\n", "label,score,kfold\n1,0.8,1\n0,0.2,2\n"


BOTH = {"positive": [0.9, 0.1, 0.8, 0.2]}


def test_a_linked_subfolder_is_read():
    write({"out/a.csv": A, "elsewhere/b.csv": B})
    Path("out/more").symlink_to("../elsewhere")
    assert scores_of(load("scores: out")) == BOTH


def test_a_data_file_may_start_with_an_underscore():
    assert scores_of(load("scores: out", {"out/_a.csv": A, "out/_more/b.csv": B})) == BOTH


@pytest.mark.parametrize("pattern", ["out", "out/*", "out/*/s.csv", "out/**/*.csv"])
def test_a_dangling_link_is_refused(pattern):
    write({"out/a/s.csv": A})
    Path("out/b").symlink_to("../cache/ab12")
    assert "out/b: it links to ../cache/ab12, which does not exist" in said(f"scores: '{pattern}'")


@pytest.mark.parametrize("pattern", ["out", "out/*/s.csv", "out/**/*.csv"])
def test_an_unreadable_subfolder_is_refused(pattern, monkeypatch):
    write({"out/a/s.csv": A, "out/b/s.csv": B})
    listdir = os.listdir

    def denied(path):  # permissions do not bind a test that runs as root
        if Path(path).name == "b":
            raise PermissionError(13, "Permission denied", "out/b")
        return listdir(path)

    monkeypatch.setattr(os, "listdir", denied)
    assert "out/b: cannot be opened (Permission denied)" in said(f"scores: '{pattern}'")


def test_a_circle_of_links_is_refused():
    write({"out/a.csv": A})
    Path("out/again").symlink_to(".")
    assert "out/again: this link leads back" in said("scores: out")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_rather_than_waited_for():
    write({"out/a.csv": A})
    os.mkfifo("out/b.csv")
    assert "out/b.csv: it is neither a file nor a folder" in said("scores: out")


@pytest.mark.parametrize("pattern", ["out", "out/*", "out/**"])
def test_bookkeeping_is_passed_over(pattern):
    kept = dict.fromkeys(["_SUCCESS", "_committed_12", ".a.csv.crc", ".DS_Store", "~$a.xlsx"], "x")
    data = load(f"scores: '{pattern}'", {"out/a.csv": A, "out/b.csv": B} | {f"out/{n}": x for n, x in kept.items()})
    assert scores_of(data) == BOTH
    assert data.left_out == {}


def test_whatever_else_is_skipped_is_listed():
    data = load("scores: out", {"out/a.csv": A, "out/.b.csv": B, "out/_temporary/0/part-0.csv": B})
    assert data.left_out == {"hidden or temporary files and folders ('out/.b.csv', 'out/_temporary')": 2}


def test_a_hidden_folder_that_the_user_names_is_read():
    assert scores_of(load("scores: '.out/*.csv'", {".out/a.csv": A, ".out/b.csv": B})) == BOTH


@pytest.mark.parametrize("pattern", ["t", "t/data", "t/data/*.csv", "'**/*.csv'"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [("_delta_log/00.json", "Delta Lake"), (".hoodie/a", "Hudi"), ("metadata/v2.metadata.json", "Iceberg")],
)
def test_a_table_with_a_log_is_refused(pattern, log, kind):
    message = said(f"scores: {pattern}", {"t/data/a.csv": A, f"t/{log}": "{}"})
    assert f"{kind} table" in message
    assert "export the current rows" in message


@pytest.mark.parametrize("empty", [b"", gzip.compress(b"")], ids=["plain", "gzip"])
def test_an_empty_part_is_listed(empty):
    data = load("scores: out", {"out/part-00000.csv": empty, "out/part-00001.csv": A, "out/part-00002.csv": B})
    assert scores_of(data) == BOTH
    assert data.left_out == {"empty parts ('part-00000.csv')": 1}


def test_an_empty_file_that_is_no_part_is_refused():
    assert "out/fold2.csv: the file is empty" in said("scores: out", {"out/fold1.csv": A, "out/fold2.csv": ""})


def test_a_folder_of_empty_parts_is_refused():
    assert "the file is empty" in said("scores: out", {"out/part-00000.csv": "", "out/part-00001.csv": ""})


@pytest.mark.parametrize("kind", ["csv", "ndjson", "json", "parquet", "ipc"])
def test_folder_names_are_columns_in_every_format(kind):
    for fold, text in ((7, A), (8, B)):
        Path(f"out/fold={fold}").mkdir(parents=True)
        getattr(pl.read_csv(text.encode()).drop("kfold"), f"write_{kind}")(f"out/fold={fold}/s.{kind}")
    data = load("scores: out")
    assert data.roles["fold"] == "fold"
    assert data.samples.population.fold.tolist() == [0, 0, 1, 1]


def test_a_folder_that_holds_every_text_file_names_no_fold():
    rows = "label,score\n" + "1,0.9\n0,0.1\n" * 20
    assert "fold" not in load("scores: fold=0/s.csv", {"fold=0/s.csv": rows}).roles


TRUTH = {"t.csv": "label,fold\n0,1\n1,2\n"}


def test_running_out_of_memory_gets_a_message(monkeypatch):
    def exhausted(_):
        raise MemoryError

    monkeypatch.setattr(Path, "read_bytes", exhausted)
    assert "t.csv: there is not enough memory" in said("scores: t.csv", TRUTH)


REGULAR = '{"id": "a", "label": 1, "score": 0.5, "object": {"x": 0.5}}\n' * 150


REGULAR_ROWS = "id,label,score,note\n" + "a,1,0.5,x\n" * 150


@pytest.mark.parametrize("name", ["s.csv", "s.jsonl"])
def test_a_block_of_nul_bytes_is_refused(name):
    text = REGULAR_ROWS if name == "s.csv" else REGULAR
    lines = text.splitlines(keepends=True)
    lines[120] = lines[120].replace("a", "a" + "\0" * 4096, 1)
    assert f"{name}:121: this line holds NUL bytes" in said(f"scores: {name}", {name: "".join(lines)})


def test_a_stray_nul_in_a_cell_does_no_harm():
    text = "label,score,fold,note\n1,0.9,1,a\0b\n0,0.1,2,c\n"
    assert load("scores: s.csv", {"s.csv": text}).classes == ["positive"]


def test_utf_16_without_a_byte_order_mark_points_to_the_key():
    assert "`encoding`" in said("scores: s.csv", {"s.csv": REGULAR_ROWS.encode("utf-16-le")})
