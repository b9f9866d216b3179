"""The layouts and producers of the manual are read as it says."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.read.layer import read_layer
from tests.conftest import ROOT
from tests.pages import blocks
from tests.read.reading import positives_of

PAGE = "docs/score-files.md"
PETS = {"cat": [0, 2], "dog": [1]}
POSITIVES = [
    {"spam": [0]},
    PETS,
    {"cat": [0], "dog": [1], "fox": []},
    {"cat": [0], "dog": [1], "fox": [2]},
    PETS,
    PETS,
    {"owl": [0, 1], "frog": [1]},
    {"safe": [0], "unsafe": [1, 2]},
    {"frog": [2, 4], "owl": [0, 3]},
    {"positive": [0, 3]},
]


@pytest.mark.usefixtures("here")
def test_each_layout_reads_its_sample_rows():
    found = []
    for _, title, text in blocks(PAGE):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        else:
            (layer,) = parse_config(text.encode(), Path("c.yaml").absolute(), PAGE).layers.values()
            found.append(positives_of(read_layer(layer.source)))
    assert found == POSITIVES


Y, P = np.arange(40) % 2, np.linspace(0.5, 0.9, 40)
ROW = np.arange(40)


def frame(columns, suffix="csv"):
    getattr(pl.DataFrame(columns), "write_csv" if suffix == "csv" else f"write_{suffix}")(f"s.{suffix}")
    return f"scores: s.{suffix}"


def two_files(scores, truth, **style):
    pl.DataFrame(scores).write_csv("s.txt", **style)
    pl.DataFrame(truth).reverse().write_csv("t.txt", **style)
    return "scores: s.txt, truth: t.txt"


def arrays():
    np.savez("s.npz", predictions=np.stack([1 - P, P], 1), label_ids=Y)
    return "scores: s.npz"


BARE = {"separator": " ", "include_header": False}
WORDS = np.array(["a", "b"])[Y]
VECTORS = [{"type": 1, "size": None, "indices": None, "values": [1 - p, p]} for p in P]
VECTOR = pl.Struct({"type": pl.Int8, "size": pl.Int32, "indices": pl.List(pl.Int32), "values": pl.List(pl.Float64)})
PRODUCERS = {
    "scikit-learn": lambda: frame({"y": WORDS, "a": 1 - P, "b": P}),
    "Hugging Face pipeline": lambda: frame(
        {"y": WORDS, "output": [[{"label": "b", "score": p}, {"label": "a", "score": 1 - p}] for p in P]}, "json"
    ),
    "Hugging Face `Trainer`": arrays,
    "PyCaret": lambda: frame({"y": WORDS, "prediction_label": WORDS[::-1], "prediction_score": P}),
    "PyCaret, `raw_score=True`": lambda: frame({"y": WORDS, "prediction_score_a": 1 - P, "prediction_score_b": P}),
    "tidymodels": lambda: frame({".pred_a": 1 - P, ".pred_b": P, "id": [f"Fold{n % 5}" for n in ROW], "y": WORDS}),
    "Spark ML": lambda: frame({"label": Y * 1.0, "probability": pl.Series(VECTORS, dtype=VECTOR)}, "parquet"),
    "Kaggle": lambda: two_files({"id": ROW, "target": P}, {"id": ROW, "target": Y}),
    "TREC": lambda: two_files(
        {"q": ROW // 8, "q0": "Q0", "d": ROW % 8, "r": ROW % 8, "s": P, "run": "mine"},
        {"q": ROW // 8, "i": 0, "d": ROW % 8, "y": Y},
        **BARE,
    ),
    "speaker verification": lambda: two_files(
        {"a": ROW // 8, "b": ROW % 8, "s": P},
        {"a": ROW // 8, "b": ROW % 8, "y": np.array(["nontarget", "target"])[Y]},
        **BARE,
    ),
    "an LLM judge": lambda: frame({"y": WORDS, "verdict": WORDS[::-1]}),
}
TABLE = (ROOT / PAGE).read_text(encoding="utf-8").partition("## From producer")[2].partition("\n## ")[0]


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize(("producer", "keys"), re.findall(r"^\| (.*?) \| .* \| `(.*)` \|$", TABLE, re.MULTILINE))
def test_each_producer_s_file_is_read_with_its_keys(producer, keys):
    text = f"layers: {{a: {{precision: 0.9, {PRODUCERS[producer]()}, {keys}}}}}"
    data = read_layer(parse_config(text.encode(), Path("c.yaml").absolute(), PAGE).layers["a"].source)
    assert positives_of(data)[max(data.classes)] == list(range(1, 40, 2))
    assert sorted(data.scores.names) == sorted(data.classes)
    assert data.doubts == []
