"""What pandas, R, Kaggle and Hugging Face write by default, and look-alikes that must not be misread."""

import json
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pytest_shipgate import ShipgateError, calibrate, evaluate
from tests.conftest import drums
from tests.helpers import by_name, gate

NAMES = ["kick", "snare", "hat"]


SCORE = drums()[:, 3:].to_numpy()


CODE = np.random.default_rng(0).permutation(900)


SCORE, CODE = SCORE[CODE], CODE % 3


LABEL, HOT = np.array(NAMES)[CODE], np.eye(3, dtype=int)[CODE]


WIDE = pd.DataFrame({"label": LABEL} | {f"p_{name}": SCORE[:, index] for index, name in enumerate(NAMES)})


RIGHT = [(300, one.threshold) for one in evaluate(CODE, SCORE, precision=0.9).values()]


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Each class's positives and threshold, which do not depend on folds; or the error."""
    monkeypatch.chdir(tmp_path)

    def read(keys, order=None):
        if (layer := gate(tmp_path, keys))["error"]:
            return layer["error"]
        found = by_name(layer)
        assert order is None or set(order) == set(found)
        return [(found[name]["positives"], found[name]["threshold"]) for name in order or found]

    return read


@pytest.mark.parametrize("cell", [np.ndarray.tolist, lambda row: row.astype(float), lambda row: row > 0])
def test_printed_one_hot_rows_are_flags_and_not_the_classes_0_and_1(read, cell):
    pd.DataFrame(SCORE).add_prefix("p_").assign(label=[str(cell(row)) for row in HOT]).to_csv("s.csv")
    assert read("scores: s.csv") == RIGHT


def test_one_hot_truth_of_two_classes_never_makes_every_row_positive(read):
    two = np.eye(2, dtype=int)[HOT[:, 0]]
    many = evaluate(two, pd.DataFrame(SCORE[:, [1, 0]], columns=["a", "b"]), classes=["a", "b"], precision=0.9)
    assert [one.positives for one in many.values()] == [600, 300]
    np.savez("s.npz", label=two, score=SCORE[:, 0])
    assert "has 2 flags a row, and there is one score" in read("scores: s.npz")


@pytest.mark.parametrize("prefix", ["", "is_"])
def test_dummies_of_the_label_are_not_taken_for_scores(read, prefix):
    pd.DataFrame(HOT, columns=NAMES).add_prefix(prefix).assign(label=LABEL, score=SCORE[:, 0]).to_csv("s.csv")
    assert "as a copy of the truth would. The others are 'score'" in read("scores: s.csv")


def test_other_columns_are_not_taken_for_classes(read):
    pd.DataFrame(SCORE).add_prefix("p").assign(label=CODE, pred=CODE).to_csv("s.csv")
    assert read("scores: s.csv") == RIGHT
    WIDE[["label"]].assign(score=SCORE[:, 0], kick_count=SCORE[:, 1]).to_csv("s.csv")
    assert "fit only some labels" in read("scores: s.csv")


def test_a_lone_column_keeps_its_header_beside_an_index(read):
    pd.Series(SCORE[:, 0], name="score").to_csv("s.csv")
    pd.Series(LABEL, name="label").to_csv("t.csv")
    assert read("scores: s.csv\ntruth: t.csv\npositive: kick") == RIGHT[:1]
    pd.Series(SCORE[:, 0]).to_csv("s.csv")
    assert read("scores: s.csv\ntruth: t.csv\npositive: kick\ncolumns: {score: 0}") == RIGHT[:1]


def test_a_comma_between_numbered_classes_is_no_decimal_comma(read):
    pd.DataFrame({"label": ["1,0", "1", "0"] * 100, "p_0": 0.5, "p_1": 0.5}).to_csv("s.csv")
    assert [positives for positives, _ in read('scores: s.csv\nlabel_separator: ","')] == [200, 200]


def test_escapes_in_a_printed_list_are_read(read):
    pd.DataFrame({"label": [json.dumps(["café"]), repr(["it's"])] * 9, "café": 0.5, "it's": 0.5}).to_csv("s.csv")
    assert read("scores: s.csv", ["café", "it's"]) == [(9, None)] * 2


@pytest.mark.parametrize(
    ("labels", "keys"), [(HOT[:, 0] * 1.0, ""), (HOT[:, 0] * 1.0, "positive: 1"), (LABEL, "positive: kick")]
)
def test_na_is_a_blank_label_in_a_binary_file(read, labels, keys):
    frame = pd.DataFrame({"label": [*labels, *[None] * 99], "score": [*SCORE[:, 0], *[0.99] * 99]})
    frame.to_csv("s.csv", na_rep="NA")
    assert read(f"scores: s.csv\nblank_labels: skip\n{keys}") == RIGHT[:1]


def test_files_may_spell_yes_differently(read):
    for index, kind in enumerate((int, bool)):
        pd.DataFrame({"label": HOT[index::2, 0].astype(kind), "score": SCORE[index::2, 0]}).to_csv(f"s{index}.csv")
    assert read("scores: s*.csv\npositive: 1") == RIGHT[:1]


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_a_shuffled_index_is_noticed_and_can_join_the_files(read, suffix):
    getattr(WIDE.drop(columns="label").sample(frac=1, random_state=0), f"to_{suffix}")(f"s.{suffix}")
    WIDE[["label"]].to_csv("t.csv")
    keys = f"scores: s.{suffix}\ntruth: t.csv\n"
    assert "Join them with `columns: {id: '(unnamed column 1)'}`" in read(keys)
    assert read(keys + "columns: {id: '(unnamed column 1)'}") == RIGHT


def test_ids_under_two_names_are_noticed_and_can_join_the_files(read):
    WIDE.drop(columns="label").rename_axis("id")[::-1].to_csv("s.csv")
    WIDE[["label"]].rename_axis("image").to_csv("t.csv")
    assert "{id: 'image'}" in read("scores: s.csv\ntruth: t.csv")
    assert read("scores: s.csv\ntruth: t.csv\ncolumns: {id: image}") == RIGHT


def test_sorted_scores_go_with_their_list_of_classes(read, tmp_path):
    order = np.argsort(-SCORE, axis=1)
    rows = {
        "label": LABEL,
        "labels": np.array(NAMES)[order].tolist(),
        "scores": np.take_along_axis(SCORE, order, 1).tolist(),
    }
    pl.DataFrame(rows).write_ndjson("s.jsonl")
    assert "is sorted, so another list" in read(
        "scores: s.jsonl\ncolumns: {score: scores}\nclass_names: [kick, snare, hat]"
    )
    assert read("scores: s.jsonl\ncolumns: {class: labels}", NAMES) == RIGHT


def test_a_matrix_follows_the_class_order_that_its_file_states(read):
    np.savetxt("s.txt", SCORE[:, ::-1], header="hat snare kick")
    np.save("t.npy", LABEL)
    assert read("scores: s.txt\ntruth: t.npy", NAMES) == RIGHT
    assert read("scores: s.txt\ntruth: t.npy\nclass_names: [kick, snare, hat]", NAMES) == RIGHT
    np.savez("s.npz", label=CODE, score=SCORE[:, ::-1], classes=[2, 1, 0])
    assert read("scores: s.npz", "012") == RIGHT


def test_a_kaggle_submission_and_solution(read):
    pd.DataFrame({"target": SCORE[:, 0]}).rename_axis("id").to_csv("s.csv")
    pd.DataFrame({"target": HOT[:, 0], "Usage": "Public"}).rename_axis("id").to_csv("t.csv")
    assert read("scores: s.csv\ntruth: t.csv\ncolumns: {score: target}") == RIGHT[:1]
    pd.DataFrame(SCORE, columns=NAMES).rename_axis("id").to_csv("s.csv")
    pd.DataFrame(HOT, columns=NAMES).assign(Usage="Public").rename_axis("id").to_csv("t.csv")
    assert read('scores: s.csv\ntruth: t.csv\ncolumns: {label: "{class}"}') == RIGHT


def test_text_around_the_scores_changes_nothing(read, tmp_path):
    WIDE.assign(code="a = 1;\nb = 2;\nc = 3;").to_csv("code.csv", index=False)
    (tmp_path / "comment.csv").write_text("# model: x, score cutoff, label\n" + WIDE.to_csv(index=False))
    WIDE.rename(index="row{}".format).to_csv("r.txt", sep=" ", index_label=False)
    WIDE.to_json("index.json", orient="index")
    for name in ("code.csv", "comment.csv", "r.txt", "index.json"):
        assert read(f"scores: {name}") == RIGHT, name


def test_any_type_of_column_can_be_a_key_or_a_filter(read):
    frame = pl.DataFrame(WIDE.to_dict("list")).with_columns(
        id=pl.Series([uuid.UUID(int=(2**127) + row).bytes for row in range(900)]),
        lag=pl.duration(seconds=pl.int_range(900)),
        rate=1e-5,
        day=pl.datetime(2024, 1, 1),
    )
    frame.write_parquet("s.parquet")
    assert read("scores: s.parquet\ncolumns: {group: lag}\nwhere: {rate: 1e-5, day: 2024-01-01}") == RIGHT


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("0,35\n0,071\n", "one column with decimal commas"),
        ("label,score,fold\n1,0.5,1\n0,0.5,2\n0,0.5,NA\n", "s.csv:4: the fold in 'fold' is blank"),
    ],
)
def test_a_look_alike_is_refused(read, tmp_path, text, said):
    (tmp_path / "s.csv").write_text(text)
    assert said in read("scores: s.csv")


def test_text_in_an_object_of_scores_is_refused(read):
    pl.DataFrame({"label": ["a", "b"], "fold": [1, 2], "score": [{"a": "35%", "b": "1"}] * 2}).write_parquet(
        "s.parquet"
    )
    assert "'35%'" in read("scores: s.parquet")


def test_everyday_pandas_objects_are_taken():
    ids = pd.MultiIndex.from_product([range(30), range(30)]).map(str)
    many = evaluate(
        pd.Categorical(LABEL),
        WIDE.drop(columns="label"),
        precision=0.9,
        ids=ids,
        slices={"bin": pd.cut(SCORE[:, 0], 1)},
    )
    assert [(one.positives, one.threshold) for one in many.values()] == RIGHT
    labels = pd.array([*(HOT[:, 0] > 0), None], dtype="boolean")
    assert calibrate(labels, [*SCORE[:, 0], 0.9], precision=0.9, blank_labels="skip").threshold == RIGHT[0][1]
    with pytest.raises(ShipgateError, match="`slices` takes"):
        calibrate(HOT[:, 0], SCORE[:, 0], precision=0.9, slices=LABEL)
