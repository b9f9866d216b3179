"""A config that probably reads its file wrongly gets a note, and a sound one gets none."""

import numpy as np
import polars as pl
import pytest

from pytest_shipgate.config.source import Source
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.read.layouts import dense
from tests.read.reading import read

pytestmark = pytest.mark.usefixtures("here")

RNG = np.random.default_rng(0)
SCORE, CHANCE = RNG.random(300), RNG.integers(0, 2, 300)
MATRIX = RNG.dirichlet([1, 1, 1], 300)
WIDE = {f"p_{index}": MATRIX[:, index] for index in range(3)}
CUT = (SCORE > 0.5).astype(int)
COUNTED = pl.DataFrame({"label": CHANCE, "score": SCORE.round(1)}).group_by("label", "score").len("count")
TAGS = np.resize(["owl", "frog", "owl|frog"], 300)


def doubts(columns, keys=""):
    data = read(pl.DataFrame(columns), keys)
    assert data.notes[: len(data.doubts)] == [doubt.message for doubt in data.doubts]
    return " ".join(doubt.message for doubt in data.doubts)


@pytest.mark.parametrize(
    ("columns", "keys"),
    [
        ({"label": CUT, "score": SCORE}, ""),
        ({"label": CUT, "score": SCORE.round(2)}, ""),
        ({"label": (SCORE > 0.9).astype(int), "score": SCORE}, ""),
        ({"label": 1 - CUT, "score": SCORE}, "lower_is_better: true"),
        ({"label": MATRIX.argmax(1)} | WIDE, ""),
        ({"label": MATRIX.argmax(1), "guess": MATRIX.argmax(1), "score": MATRIX.max(1)}, "columns: {class: guess}"),
        ({f"is_{i}": MATRIX[:, i] > 0.3 for i in range(3)} | WIDE, 'columns: {label: "is_{class}"}'),
        ({"label": CHANCE, "said": CHANCE}, "columns: {prediction: said}"),
    ],
)
def test_a_label_that_follows_from_the_scores_is_doubted(columns, keys):
    assert "may be the model's own prediction" in doubts(columns, keys)


@pytest.mark.parametrize("row", [0, 5000, 69_999])
def test_one_error_anywhere_clears_the_label(row):
    score = np.random.default_rng(1).random(70_000)
    label = score > 0.5
    label[row], score[row] = False, 0.99
    assert read_arrays(Arrays(label, score), Source()).doubts == []


@pytest.mark.parametrize("rival", [1, 31, 32, 69])
def test_every_column_of_a_file_that_is_read_in_parts_counts(monkeypatch, rival):
    monkeypatch.setattr(dense, "BATCH_BYTES", 1)
    matrix = np.random.default_rng(1).random((300, 70))
    matrix[0, 0] = 1
    label = {"label": matrix.argmax(1)}
    assert "own prediction" in doubts(label | {f"p_{index}": matrix[:, index] for index in range(70)})
    matrix[0, rival] = 2
    assert doubts(label | {f"p_{index}": matrix[:, index] for index in range(70)}) == ""


@pytest.mark.parametrize("seed", range(12))
def test_a_glimpse_of_a_very_wide_file_changes_no_doubt(monkeypatch, seed):
    """The labels follow by rank or by thresholds, but for ties or an error in the first columns or the later ones."""
    rng = np.random.default_rng(seed)
    matrix = rng.random((200, 48)).round(3)
    truth = matrix > 0.9 if seed % 2 else np.eye(48, dtype=bool)[matrix.argmax(1)]
    row = truth[:, 0].argmax()
    if seed % 3:
        matrix[[row, (truth[:, 0] | truth[:, 1]).argmin()], [[0], [1, 0], [40, 0]][seed % 3]] = 2
    labels = [",".join(map(str, np.flatnonzero(flags))) for flags in truth]
    columns = {"label": labels} | {f"p_{index}": matrix[:, index] for index in range(48)}
    whole = doubts(columns, 'label_separator: ","')
    monkeypatch.setattr(dense, "_MANY", 1)
    assert doubts(columns, 'label_separator: ","') == whole
    assert ("own prediction" in whole) == (seed % 3 == 0)


@pytest.mark.parametrize(
    "columns",
    [
        {"label": CHANCE, "score": np.full(300, 0.5)},
        {"label": CHANCE, "p_0": np.full(300, 0.5), "p_1": np.full(300, 0.5)},
        {"label": np.ones(300, int), "score": SCORE},
        {"label": CHANCE, "score": 1 + CHANCE + RNG.integers(0, 2, 300)},
        {"label": CHANCE, "score": SCORE, "pred": CUT},
        {"label": CHANCE, "score": 0.5 + SCORE / 2, "pred": CUT},
        {"label": CHANCE, "score": RNG.permutation(300)},
        {"label": CHANCE, "score": SCORE, "size": np.arange(300) % 9, "colour": CUT},
        {"label": CHANCE, "score": SCORE, "size": RNG.integers(200, 4000, 300)},
        {"label": CHANCE, "score": SCORE.round(1), "len": RNG.integers(200, 4000, 300)},
        {"label": CHANCE, "score": SCORE, "seed": np.arange(300) % 3},
        {"label": TAGS, "p_owl": SCORE, "p_frog": SCORE, "p_owl|frog": SCORE},
        {"label": CHANCE, "score": SCORE, "word_count": np.arange(300) % 9},
        {"label": CHANCE, "score": SCORE, "freq": 440 * SCORE},
        {"label": np.tile(CHANCE, 40), "score": np.linspace(1, 0, 12_000), "other": np.tile(CUT, 40)},
    ],
)
def test_sound_files_are_not_doubted(columns):
    assert doubts(columns) == ""


@pytest.mark.parametrize(
    ("columns", "keys", "said"),
    [
        ({"label": CHANCE, "score": np.maximum(SCORE, 1 - SCORE), "pred": CUT}, "", "confidence of the predicted"),
        ({"label": CHANCE, "score": 100 * MATRIX.max(1).clip(0.5), "pred": CUT}, "", "never under 50"),
        ({"label": np.arange(300) % 3, "score": MATRIX.max(1), "top": MATRIX.argmax(1)}, "positive: 2", "under 0.33"),
        ({"label": CHANCE, "score": SCORE, "pred": CUT}, "columns: {class: pred}", "only 'score' cut in two"),
        ({"label": CHANCE, "inst": np.arange(300) % 30}, "columns: {score: inst}", "like a row number"),
        (COUNTED.to_dict(), "", "`columns: {count: 'count'}`"),
        ({"label": TAGS, "score": SCORE}, "positive: owl", "`label_separator: '|'`"),
        (
            {"label": np.where(CUT, "", TAGS), "p_owl": SCORE, "p_frog": SCORE},
            "label_separator: '|', blank_labels: skip",
            "If that means no class",
        ),
        ({"label": np.where(CUT, -100, CHANCE)} | WIDE, "", "`unlabelled: [-100]`"),
    ],
)
def test_other_misreadings_are_doubted(columns, keys, said):
    assert said in doubts(columns, keys)
