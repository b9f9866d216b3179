"""Several rows for each sample, in a file whose id is missing or has another name."""

import numpy as np
import polars as pl
import pytest

from tests.cli.hints import follow
from tests.helpers import by_name, gate
from tests.read.reading import read

pytestmark = pytest.mark.usefixtures("here")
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


def doubts(frame, keys=KEYS, **files):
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
    (doubt,) = doubts(frame, keys)
    assert [(fix.key, fix.candidates) for fix in doubt.fixes] == [("columns.id", ["clip"])]


def test_two_columns_may_name_a_sample():
    frame = RAGGED.with_columns(file=pl.col("clip") // 20, start=pl.col("clip") % 20 * 2.5).drop("clip")
    (doubt,) = doubts(frame, "columns: {class: guess, group: file}")
    assert "`columns: {id: ['file', 'start']}`" in doubt.message


def test_the_labels_may_be_written_in_any_way():
    flags = RAGGED.with_columns(**{f"is_{name}": pl.col("label") == name for name in range(6)}).drop("label")
    lists = RAGGED.with_columns(pl.concat_list(pl.format("c{}", "label"), pl.lit("any")))
    assert doubts(flags, 'columns: {class: guess, label: "is_{class}"}')
    assert doubts(lists.with_columns(guess=pl.format("c{}", "guess")), suffix="parquet")
    assert doubts(RAGGED.drop("label"), truth=RAGGED.select("label"))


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
    (doubt,) = doubts(frame)
    assert "Add a column `id`" in doubt.message


def test_an_unused_column_that_cannot_be_read_is_no_key(tmp_path):
    BEST.with_columns(at=pl.datetime(2020, 1, 1)).write_parquet("a.parquet")
    BEST.head(300).with_columns(at=pl.datetime(2020, 1, 1, time_zone="UTC")).write_parquet("b.parquet")
    assert len(by_name(gate(tmp_path, f"scores: [b.parquet, a.parquet]\n{KEYS}"))) == 6


def test_counts_of_every_pair_need_correct():
    counted = ranked().group_by("label", "guess", pl.col("score").round(), fold=pl.col("clip") % 5).len()
    (doubt,) = doubts(counted, "columns: {class: guess, count: len}")
    assert "`correct`" in doubt.message
    best = BEST.group_by("label", "guess", pl.col("score").round(), fold=pl.col("clip") % 5).len()
    assert doubts(best, "columns: {class: guess, count: len}") == []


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
    assert doubts(frame, keys) == []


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
    code, said = follow(["init", "top.csv", "--class", "guess", "--fpr", "0.02"], capsys)
    assert (code, "--id clip" in said) == (0, True)
    assert "600 rows" in said
