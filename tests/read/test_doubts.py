"""A config that probably reads its file wrongly gets a note, and a sound one gets none."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from pytest_shipgate.config.source import Source
from pytest_shipgate.read import dense
from pytest_shipgate.read.arrays import Arrays, read_arrays
from tests.cli.hints import follow
from tests.conftest import drums
from tests.helpers import by_name, gate
from tests.read.reading import read, refusal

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


@pytest.mark.parametrize("seed", range(6))
def test_an_error_in_any_column_of_a_wide_file_clears_the_labels(seed):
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
        {"label": CHANCE, "score": SCORE, "site": TAGS},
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
        ({"verified": CHANCE, "score": SCORE, "bird": TAGS}, "columns: {label: verified}", "share one threshold"),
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


ONCE = drums((2, 2, 2), size=300).drop("id")


def doubts_of_rows(*arguments, **keywords):
    return " ".join(doubt.message for doubt in read(*arguments, **keywords).doubts)


def repeats(**columns):
    return pl.concat(
        drums((2, 2, 2), 300, seed).drop("id").with_columns(**{k: pl.lit(v[seed]) for k, v in columns.items()})
        for seed in range(3)
    )


def test_repeated_cross_validation():
    assert "scored 3 times" in doubts_of_rows(repeats(repeat=[1, 2, 3]))
    assert "scored 3 times" in doubts_of_rows(repeats(fold=["Repeat1", "Repeat2", "Repeat3"]))
    assert doubts_of_rows(repeats(repeat=[1, 2, 3]), "where: {repeat: 2}") == ""
    assert (
        doubts_of_rows(repeats(repeat=[1, 2, 3]).with_columns(clip=np.arange(900) % 300), "columns: {group: clip}")
        == ""
    )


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
    assert sign in doubts_of_rows(scores, keys, pl.concat([truth, other]))
    assert sign not in doubts_of_rows(scores, keys, pl.concat([truth, other]).unique())
    assert sign not in doubts_of_rows(scores, keys, pl.concat([truth, truth]))


def test_no_remedy_leads_to_skipping_the_rows_of_no_class(capsys):
    rng = np.random.default_rng(0)
    tags = np.resize(["owl", "frog", "owl|frog", ""], 400)
    frame = pl.DataFrame({"id": range(400), "label": tags, "p_owl": rng.random(400), "p_frog": rng.random(400)})
    assert "skip" not in refusal(frame.drop("label"), "label_separator: '|'", frame.select("id", "label")[3:])
    frame.write_csv("tags.csv")
    code, said = follow(["init", "tags.csv"], capsys, "--label-separator |")
    assert (code, "400 rows" in said) == (0, True)


KEYS = "columns: {class: guess}"


SIGN = "seem to be one sample"


def ranked(samples=600, classes=6, skill=3.0):
    """Every class of every sample, the best first."""
    rng = np.random.default_rng(0)
    label = rng.integers(classes, size=samples)
    score = rng.normal(5, size=(samples, classes)) + skill * (label[:, None] == np.arange(classes))
    guess = (-score).argsort(axis=1)
    return pl.DataFrame(
        {
            "clip": np.arange(samples).repeat(classes),
            "label": label.repeat(classes),
            "guess": guess.ravel(),
            "score": np.take_along_axis(score, guess, 1).ravel(),
            "rank": np.tile(np.arange(classes), samples),
        }
    )


TOP = ranked().filter(pl.col("rank") < 3)


BEST = TOP.filter(rank=0)


RAGGED = TOP.filter(pl.col("score") > 5.5)


def doubts_of_long(frame, keys=KEYS, **files):
    return [doubt for doubt in read(frame, keys, **files).doubts if SIGN in doubt.message]


@pytest.mark.parametrize(
    ("frame", "keys"),
    [
        (TOP, KEYS),
        (TOP.with_columns(pl.format("{}.wav", "clip")), KEYS),
        (TOP.sample(fraction=1, shuffle=True, seed=0), KEYS),
        (RAGGED, KEYS),
        (RAGGED.with_row_index("id"), KEYS),
        (pl.concat([TOP, TOP[:10]]), KEYS),
        (ranked(2000).sort("guess", "clip"), KEYS),
        (TOP, "columns: {class: guess, group: clip}"),
    ],
    ids=["top-k", "text", "shuffled", "ragged", "numbered rows", "repeats", "melted", "as a group"],
)
def test_the_column_that_names_the_samples_is_found(frame, keys):
    (doubt,) = doubts_of_long(frame, keys)
    assert "`columns: {id: 'clip'}`" in doubt.message


def test_two_columns_may_name_a_sample():
    frame = RAGGED.with_columns(file=pl.col("clip") // 20, start=pl.col("clip") % 20 * 2.5).drop("clip")
    (doubt,) = doubts_of_long(frame, "columns: {class: guess, group: file}")
    assert "`columns: {id: ['file', 'start']}`" in doubt.message


def test_the_labels_may_be_written_in_any_way():
    flags = RAGGED.with_columns(**{f"is_{name}": pl.col("label") == name for name in range(6)}).drop("label")
    lists = RAGGED.with_columns(pl.concat_list(pl.format("c{}", "label"), pl.lit("any")))
    assert doubts_of_long(flags, 'columns: {class: guess, label: "is_{class}"}')
    assert doubts_of_long(lists.with_columns(guess=pl.format("c{}", "guess")), suffix="parquet")
    assert doubts_of_long(RAGGED.drop("label"), truth=RAGGED.select("label"))


@pytest.mark.parametrize(
    "frame",
    [
        TOP.drop("clip"),
        TOP.sort("rank", "clip").drop("clip"),
        ranked(30, 120).sample(fraction=1, shuffle=True, seed=0).drop("clip"),
        RAGGED.rename({"clip": "Unnamed: 0"}),
    ],
    ids=["together", "rank by rank", "melted", "pandas' index"],
)
def test_without_such_a_column_the_rows_show_it(frame):
    (doubt,) = doubts_of_long(frame)
    assert "Add a column `id`" in doubt.message


def test_an_unused_column_that_cannot_be_read_is_no_key(tmp_path):
    BEST.with_columns(at=pl.datetime(2020, 1, 1)).write_parquet("a.parquet")
    BEST.head(300).with_columns(at=pl.datetime(2020, 1, 1, time_zone="UTC")).write_parquet("b.parquet")
    assert len(by_name(gate(tmp_path, f"scores: [b.parquet, a.parquet]\n{KEYS}"))) == 6


def test_counts_of_every_pair_need_correct():
    counted = ranked().group_by("label", "guess", pl.col("score").round(), fold=pl.col("clip") % 5).len()
    (doubt,) = doubts_of_long(counted, "columns: {class: guess, count: len}")
    assert "`correct`" in doubt.message
    best = BEST.group_by("label", "guess", pl.col("score").round(), fold=pl.col("clip") % 5).len()
    assert doubts_of_long(best, "columns: {class: guess, count: len}") == []


@pytest.mark.parametrize(
    ("frame", "keys"),
    [
        (BEST, KEYS),
        (BEST.sort("label"), KEYS),
        (BEST.with_row_index("id").with_row_index("Unnamed: 0"), KEYS),
        (BEST.group_by("guess").head(50), KEYS),
        (BEST.with_columns(speaker=pl.col("clip") // 2, folder=pl.col("label")), KEYS),
        (ranked(skill=0).filter(rank=0).sort("label").with_columns(site=pl.col("clip") % 300), KEYS),
        (TOP, f"{KEYS}, where: {{rank: 0}}"),
        (TOP, "columns: {class: guess, id: clip}"),
        (TOP, "columns: {class: guess, id: none}"),
    ],
)
def test_a_row_for_each_sample_is_not_doubted(frame, keys):
    assert doubts_of_long(frame, keys) == []


@pytest.mark.parametrize(
    "goal",
    ["fpr: 0.02", "max_fpr: 0.02", "classes: {1: {max_fpr: 0.02}}", "slices: {rank: {max_fpr: 0.5}}"],
)
def test_no_false_positive_rate_is_judged_on_them(tmp_path, goal):
    TOP.write_csv(tmp_path / "top.csv")
    assert SIGN in gate(tmp_path, f"scores: top.csv\n{KEYS}\n{goal}")["error"]


def test_a_precision_is_still_judged(tmp_path):
    TOP.write_csv(tmp_path / "top.csv")
    assert len(by_name(gate(tmp_path, f"scores: top.csv\n{KEYS}"))) == 6


def test_init_leads_to_the_id(capsys):
    TOP.write_csv("top.csv")
    code, said = follow(["init", "top.csv", "--class", "guess", "--fpr", "0.02"], capsys, "--id clip")
    assert (code, "--id clip" in said) == (0, True)
    assert "600 rows" in said
