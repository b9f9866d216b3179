"""Rows that are there more than once."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.cli.hints import follow
from tests.conftest import drums
from tests.helpers import gate
from tests.read.reading import read, refusal

pytestmark = pytest.mark.usefixtures("here")
ONCE = drums((2, 2, 2), size=300).drop("id")


def doubts(*arguments, **keywords):
    return " ".join(doubt.message for doubt in read(*arguments, **keywords).doubts)


def repeats(**columns):
    return pl.concat(
        drums((2, 2, 2), 300, seed).drop("id").with_columns(**{k: pl.lit(v[seed]) for k, v in columns.items()})
        for seed in range(3)
    )


def test_repeated_cross_validation():
    assert "scored 3 times" in doubts(repeats(repeat=[1, 2, 3]))
    assert "scored 3 times" in doubts(repeats(fold=["Repeat1", "Repeat2", "Repeat3"]))
    assert doubts(repeats(repeat=[1, 2, 3]), "where: {repeat: 2}") == ""
    assert doubts(repeats(repeat=[1, 2, 3]).with_columns(clip=np.arange(900) % 300), "columns: {group: clip}") == ""


def test_a_copied_file(tmp_path):
    Path("scores").mkdir()
    ONCE.write_csv("scores/a.csv")
    ONCE.reverse().write_csv("scores/b.csv")
    assert "byte for byte" not in " ".join(gate(tmp_path, "scores: scores")["notes"])
    shutil.copy("scores/b.csv", "scores/b (1).csv")
    assert "'b (1).csv' and 'b.csv' are the same byte for byte" in " ".join(gate(tmp_path, "scores: scores")["notes"])


def test_a_part_of_an_earlier_write(tmp_path):
    Path("scores").mkdir()
    ONCE.write_csv("scores/part-new.csv")
    Path("scores/_committed_2").write_text(json.dumps({"added": ["part-new.csv"], "removed": ["part-old.csv"]}))
    assert gate(tmp_path, "scores: scores")["rows"] == 300
    ONCE.reverse().write_csv("scores/part-old.csv")
    assert "part-old.csv: _committed_2 lists it as removed" in gate(tmp_path, "scores: scores")["error"]


def test_a_truth_file_of_several_opinions():
    frame = drums(size=300)
    scores, truth = frame.select("id", guess="label", score="p_kick"), frame.select("id", "label")
    other = truth.with_columns(label=pl.when(pl.int_range(pl.len()) < 30).then(pl.lit("kick")).otherwise("label"))
    keys, sign = "columns: {class: guess}", "labels most samples more than once"
    assert sign in doubts(scores, keys, pl.concat([truth, other]))
    assert sign not in doubts(scores, keys, pl.concat([truth, other]).unique())
    assert sign not in doubts(scores, keys, pl.concat([truth, truth]))


def test_no_remedy_leads_to_skipping_the_rows_of_no_class(capsys):
    rng = np.random.default_rng(0)
    tags = np.resize(["owl", "frog", "owl|frog", ""], 400)
    frame = pl.DataFrame({"id": range(400), "label": tags, "p_owl": rng.random(400), "p_frog": rng.random(400)})
    assert "skip" not in refusal(frame.drop("label"), "label_separator: '|'", frame.select("id", "label")[3:])
    frame.write_csv("tags.csv")
    code, said = follow(["init", "tags.csv"], capsys)
    assert (code, "400 rows" in said) == (0, True)
